// Keeps `_viewport` in the page's URL and links, and fetches the map that the server draws for it.
"use strict";

class AcpViewport {
  // Six digits of its size, so that a box is as precise at any zoom.
  static formatBox(box) {
    const size = Math.min(Math.abs(box[2] - box[0]), Math.abs(box[3] - box[1]));
    const digits = 6 + Math.ceil(Math.log10(Math.max(...box.map(Math.abs)) / size));
    return box.map((value) => Number(value.toPrecision(AcpPlot.clamp(digits || 6, 6, 17)))).join();
  }

  // `viewport` is null for the whole map. Returns whether the URL changed.
  static updateLocation(viewport) {
    if (new URLSearchParams(location.search).get("_viewport") === viewport) return false;
    const main = document.querySelector("main.acp");
    const replaceViewport = (query) => {
      const parameters = new URLSearchParams(query);
      parameters.delete("_viewport");
      if (viewport) parameters.append("_viewport", viewport);
      return parameters.toString();
    };
    const url = new URL(location);
    url.search = replaceViewport(url.search);
    history.pushState(null, "", url);
    document.dispatchEvent(new Event("acp-location"));
    main.dataset.query = replaceViewport(main.dataset.query);
    const links = ".acp-tabs a, .acp-title a[lang], .acp-figure:has([data-full-domain]) a[download]";
    for (const link of main.querySelectorAll(links)) link.search = replaceViewport(link.search);
    AcpViewport.updateForm(viewport);
    return true;
  }

  static updateForm(viewport) {
    const form = document.querySelector("#acp-plane");
    form?.querySelector("[name=_viewport]")?.remove();
    if (form && viewport) AcpPlot.appendElement(form, "input", { type: "hidden", name: "_viewport", value: viewport });
  }

  // The figure's own download, so that what is on screen is what downloads.
  static async fetchSvg(figure, signal) {
    const response = await fetch(figure.querySelector("a[download]").href, { signal });
    if (!response.ok) throw new Error(response.statusText);
    const svg = new DOMParser().parseFromString(await response.text(), "text/html").querySelector("svg");
    // A file's links are absolute, and behind a proxy their origin may not be the page's.
    const removeOrigin = (url) => url.replace(/^https?:\/\/[^/]+/, "");
    for (const link of svg.querySelectorAll("a[href]")) link.setAttribute("href", removeOrigin(link.getAttribute("href")));
    if (svg.dataset.rowUrl) svg.dataset.rowUrl = removeOrigin(svg.dataset.rowUrl);
    return svg;
  }
}

// A viewport belongs to one plane. This runs before the form submits itself.
document.addEventListener(
  "change",
  ({ target }) => target.matches("#acp-plane :is([name=_x], [name=_y])") && AcpViewport.updateForm(null),
  { capture: true },
);
