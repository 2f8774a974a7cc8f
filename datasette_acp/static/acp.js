// Progressive enhancement of the report's forms and tables. Every page works without them.
(() => {
  "use strict";

  const queryAll = (selector, within = document) => [...within.querySelectorAll(selector)];
  const getCurrentUrl = () => location.pathname + location.search;

  // Changing the plane, keeping the scroll position and the focus

  let displayedUrl;
  let abortController;

  async function loadPage(url, addsHistoryEntry) {
    abortController?.abort();
    const { signal } = (abortController = new AbortController());
    const old = document.querySelector("main.acp");
    old.setAttribute("aria-busy", "true");
    try {
      let response = await fetch(url, { signal });
      while (response.status === 202) {
        response = await fetch(response.headers.get("refresh").replace(/^.*?url=/, ""), { signal });
      }
      if (!response.ok) throw new Error(response.statusText);
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      if (addsHistoryEntry) history.pushState(null, "", url);
      replaceMain(old, page.querySelector("main.acp"));
    } catch {
      // A full navigation shows the error page.
      if (!signal.aborted) location.assign(url);
    }
  }

  function replaceMain(old, fresh) {
    const getFormTop = (main) => main.querySelector("#acp-plane")?.getBoundingClientRect().top ?? 0;
    const listControls = (main) => queryAll("#acp-plane :is(select, input[type=text], button)", main);
    const before = getFormTop(old);
    const focused = listControls(old).indexOf(document.activeElement);
    const open = queryAll("details", old).map((details) => details.open);
    queryAll("details", fresh).forEach((details, index) => (details.open = Boolean(open[index])));
    copyEdits(old, fresh);
    old.replaceWith(fresh);
    initialisePage();
    listControls(fresh)[focused]?.focus({ preventScroll: true });
    if (scrollY) scrollBy(0, getFormTop(fresh) - before);
  }

  function preparePlane(form) {
    // Without scripts, these submit the options form, so that its edits are not lost.
    for (const control of queryAll("[form]", form)) control.removeAttribute("form");
    document.querySelector("#acp-drawn-plane")?.removeAttribute("disabled");
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      resolveAxes(form);
      const query = new URLSearchParams(new FormData(form));
      if (!query.get("_find")) query.delete("_find");
      loadPage(`${form.getAttribute("action")}?${query}`, true);
    });
    // On a closed <select>, each arrow key fires "change". Those changes wait for Enter.
    let isKeyDown = false;
    form.addEventListener("keydown", (event) => {
      if (!event.target.matches("select")) return;
      if (event.key === "Enter" && isEdited(event.target)) {
        event.preventDefault();
        form.requestSubmit();
      }
      isKeyDown = true;
      setTimeout(() => (isKeyDown = false));
    });
    form.addEventListener("change", ({ target }) => {
      if (target.matches("select") && !isKeyDown) form.requestSubmit();
    });
  }

  // Makes the unedited axis agree with the edited one: both rotated or neither, and distinct.
  function resolveAxes(form) {
    const axes = queryAll("[name=_x], [name=_y]", form);
    const [edited, other] = isEdited(axes[1]) ? axes.toReversed() : axes;
    const prefix = edited.value.startsWith("rc") ? "rc" : "";
    const candidates = [other.value, getInitialValue(edited), "1", "2"];
    other.value = candidates
      .map((value) => prefix + value.replace("rc", ""))
      .find((value) => value !== edited.value && [...other.options].some((o) => o.value === value));
  }

  // Unsubmitted edits

  function getInitialValue(select) {
    return ([...select.options].find((option) => option.defaultSelected) ?? select.options[0])?.value;
  }

  function isEdited(control) {
    if (control.type === "checkbox") return control.checked !== control.defaultChecked;
    return control.value !== (control.options ? getInitialValue(control) : control.defaultValue);
  }

  function copyEdits(oldMain, freshMain) {
    const indexControls = (main) => {
      const forms = queryAll("form:not(#acp-plane)", main);
      const entries = forms.flatMap((form, formIndex) =>
        queryAll("select, input[name]:not([type=hidden])", form).map((control) => {
          const value = control.type === "checkbox" ? control.value : null;
          // The selects of a scale's form share a name, and differ by their label.
          const label = control.options && control.parentNode.firstChild.textContent;
          return [JSON.stringify([formIndex, control.name, value, label]), control];
        }),
      );
      return new Map(entries);
    };
    const freshControls = indexControls(freshMain);
    for (const [key, control] of indexControls(oldMain)) {
      if (!isEdited(control) || !freshControls.has(key)) continue;
      const property = control.type === "checkbox" ? "checked" : "value";
      freshControls.get(key)[property] = control[property];
    }
  }

  // The table of columns

  function setChecked(checkbox, checked) {
    const headers = checkbox.closest("table").tHead.rows[0].cells;
    const isExclusive = (input) => "exclusive" in headers[input.parentNode.cellIndex].dataset;
    if (checked && isExclusive(checkbox)) {
      for (const other of queryAll("input", checkbox.closest("tr")).filter(isExclusive)) other.checked = false;
    }
    checkbox.checked = checked;
  }

  function prepareColumns(table) {
    table.addEventListener("change", ({ target }) => setChecked(target, target.checked));
    const tools = document.querySelector(".acp-column-tools");
    if (!tools) return;
    tools.hidden = false;
    const search = tools.querySelector("input");
    search.addEventListener("input", () => {
      const query = search.value.toLowerCase();
      for (const row of queryAll("tbody tr", table)) {
        row.hidden = !row.cells[0].textContent.toLowerCase().includes(query);
      }
    });
    search.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
    for (const button of queryAll("button", tools)) {
      button.addEventListener("click", () => {
        const checkboxes = queryAll("tr:not([hidden]) [name=_column]", table);
        for (const checkbox of checkboxes) setChecked(checkbox, button.value === "1");
      });
    }
  }

  // Sortable tables

  function sortTable(table, header) {
    const isNumber = header.matches(".acp-number");
    const currentOrder = header.getAttribute("aria-sort");
    const isDescending = currentOrder ? currentOrder === "ascending" : isNumber;
    for (const other of queryAll("[aria-sort]", table)) other.removeAttribute("aria-sort");
    header.setAttribute("aria-sort", isDescending ? "descending" : "ascending");
    const sign = isDescending ? -1 : 1;
    const collator = new Intl.Collator(table.closest("[lang]").lang, { numeric: true });
    const compare = (first, second) => {
      if (!isNumber) return sign * collator.compare(first.textContent, second.textContent);
      const [a, b] = [Number(first.dataset.value), Number(second.dataset.value)];
      return isNaN(a) - isNaN(b) || sign * (a - b) || 0; // undefined values come last either way
    };
    const [body] = table.tBodies;
    const columnIndex = header.cellIndex;
    body.append(...[...body.rows].sort((a, b) => compare(a.cells[columnIndex], b.cells[columnIndex])));
  }

  function prepareTable(table) {
    for (const header of table.tHead.rows[0].cells) {
      if (!header.textContent.trim()) continue;
      const button = Object.assign(document.createElement("button"), { type: "button" });
      button.append(...header.childNodes);
      button.addEventListener("click", () => sortTable(table, header));
      header.append(button);
    }
  }

  function initialisePage() {
    displayedUrl = getCurrentUrl();
    queryAll("#acp-plane").forEach(preparePlane);
    queryAll(".acp-columns").forEach(prepareColumns);
    queryAll("table[data-sortable]").forEach(prepareTable);
    for (const hint of queryAll(".acp-gestures")) hint.hidden = false;
    document.dispatchEvent(new Event("acp-page"));
  }

  // A progress page's ticket is no part of the analysis, so it stays out of bookmarks.
  const pageUrl = new URL(location);
  if (pageUrl.searchParams.has("_job")) {
    pageUrl.searchParams.delete("_job");
    history.replaceState(null, "", pageUrl);
  }

  addEventListener("popstate", () => {
    if (getCurrentUrl() !== displayedUrl || document.querySelector("main[aria-busy]")) loadPage(getCurrentUrl(), false);
  });

  // A map changes the URL itself when it is zoomed.
  document.addEventListener("acp-location", () => (displayedUrl = getCurrentUrl()));
  document.addEventListener("acp-reload", () => loadPage(getCurrentUrl(), false));

  // A page restored by Back would show the edits that led away from it.
  addEventListener("pageshow", ({ persisted }) => persisted && queryAll(".acp form").forEach((form) => form.reset()));

  // Datasette 0.65 takes every <details> for a menu, and closes it on a click elsewhere.
  let openDetails = [];
  document.addEventListener("click", () => (openDetails = queryAll(".acp details[open]")), { capture: true });
  document.addEventListener("click", () => openDetails.forEach((details) => (details.open = true)));

  // Datasette 0.65 does not say what language its own header and footer are in.
  document.documentElement.lang ||= "en";

  // Closed <details> elements would not be printed.
  addEventListener("beforeprint", () => {
    const closedDetails = queryAll(".acp details:not([open])");
    const setOpen = (open) => closedDetails.forEach((details) => (details.open = open));
    setOpen(true);
    addEventListener("afterprint", () => setOpen(false), { once: true });
  });

  addEventListener("DOMContentLoaded", initialisePage);
})();
