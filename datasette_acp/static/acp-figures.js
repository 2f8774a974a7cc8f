// Tooltips, zoom, search and selection, on top of the figures that the server drew.
(() => {
  "use strict";

  const ARROW_KEYS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
  const ZOOM_KEYS = { "+": 2, "=": 2, "-": 0.5, 0: 0 };
  const DEBOUNCE_MS = 150;
  const DRAG_THRESHOLD = 5;
  const PAN_STEP = 40;

  const { appendElement, clamp } = AcpPlot;
  const getSearchInput = () => document.querySelector("#acp-plane input[type=text][name=_find]");
  let views = [];

  class Tooltip {
    constructor(figure) {
      this.figure = figure;
      this.box = appendElement(figure, "div", { class: "acp-tip", "aria-hidden": "true", hidden: "" });
    }

    // While the pointer is on it, the <title> is emptied, or the browser would show it as well.
    show(owner, pointer) {
      if (owner !== this.owner) this.hide();
      if (!owner) return;
      if (!this.owner) {
        this.owner = owner;
        this.box.textContent = owner.firstElementChild.textContent;
        if (pointer) owner.firstElementChild.textContent = "";
        owner.classList.add("acp-pointed");
      }
      this.box.hidden = false;
      const frame = this.figure.getBoundingClientRect();
      const { right, bottom } = owner.getBoundingClientRect();
      const [x, y] = pointer ? [pointer.clientX, pointer.clientY] : [right, bottom];
      const left = clamp(x - frame.left + 12, 0, frame.width - this.box.offsetWidth);
      this.box.style.translate = `${left}px ${y - frame.top + 16}px`;
    }

    hide() {
      if (!this.owner) return;
      this.owner.firstElementChild.textContent = this.box.textContent;
      this.owner.classList.remove("acp-pointed");
      this.owner = null;
      this.box.hidden = true;
    }
  }

  // A <figure>, whose SVG is replaced when the viewport of a map changes.
  class FigureView {
    constructor(figure) {
      this.figure = figure;
      this.tooltip = new Tooltip(figure);
      this.selectButton = figure.querySelector(".acp-tools [aria-pressed]");
      this.mountSvg(figure.querySelector(".acp-svg"));
      // Chromium makes any SVG element with a focus listener a tab stop, so the figure listens.
      figure.addEventListener("focusin", ({ target }) => {
        if (!this.svg.contains(target)) return;
        this.tooltip.show(this.findTitled(target));
        this.highlightLevel(target);
      });
      figure.addEventListener("focusout", () => this.clearHighlights());
      if (this.plot) this.enableTools();
    }

    mountSvg(svg) {
      this.svg = svg;
      // As a <title>, the figure's name would appear wherever the pointer rests.
      svg.setAttribute("aria-label", svg.firstElementChild.textContent);
      svg.firstElementChild.remove();
      const plot = (this.plot = svg.dataset.frame && new AcpPlot(svg));
      svg.addEventListener("pointermove", (event) => {
        const findOwner = () =>
          this.findTitled(event.target) ?? (plot && plot.findNearestMark(plot.getPointerPosition(event))?.element);
        this.tooltip.show(event.buttons ? null : findOwner(), event);
      });
      svg.addEventListener("pointerover", ({ target }) => this.highlightLevel(target));
      svg.addEventListener("pointerleave", () => this.clearHighlights());
      svg.addEventListener("keydown", ({ key }) => key === "Escape" && this.tooltip.hide());
      if (plot) for (const addListeners of [handleWheel, handleDrags, handleKeys]) addListeners(this);
    }

    enableTools() {
      const { figure, selectButton } = this;
      figure.querySelector(".acp-viewport-links")?.remove();
      figure.querySelector(".acp-tools").hidden = false;
      for (const button of figure.querySelectorAll("[data-zoom]")) {
        button.addEventListener("click", () => this.zoomBy(Number(button.dataset.zoom)));
      }
      if (!selectButton) return;
      selectButton.addEventListener("click", () => {
        selectButton.ariaPressed = figure.classList.toggle("acp-selecting");
      });
      getSearchInput()?.addEventListener("input", ({ target }) => this.plot.highlightMatches(target.value));
    }

    findTitled(element) {
      if (element === this.svg) return null;
      return element.firstElementChild?.matches("title") ? element : this.findTitled(element.parentNode);
    }

    highlightLevel(target) {
      const level = target?.closest(".key")?.dataset.level;
      for (const element of this.svg.querySelectorAll("[data-level]")) {
        element.classList.toggle("acp-dimmed", level !== undefined && element.dataset.level !== level);
      }
    }

    clearHighlights() {
      this.tooltip.hide();
      this.highlightLevel(null);
    }

    zoomBy(factor, position, delay = 0) {
      this.plot.zoomBy(factor, position);
      this.scheduleLoad(delay);
    }

    cancelLoad() {
      clearTimeout(this.timer);
      this.controller?.abort();
      this.figure.ariaBusy = null;
    }

    // Until the server's map arrives, the transformed one is its preview.
    scheduleLoad(delay = 0) {
      const { plot } = this;
      this.cancelLoad();
      if (!plot.isMap) return;
      this.figure.ariaBusy = true;
      const load = () => {
        const viewport = plot.isZoomed ? AcpViewport.formatBox(plot.visibleDomain) : null;
        const hasChanged = AcpViewport.updateLocation(viewport);
        // Only the page itself can draw the rows that it highlights.
        if ("hasHighlights" in this.svg.dataset) return document.dispatchEvent(new Event("acp-reload"));
        for (const view of hasChanged ? views : [this]) if (view.plot?.isMap) view.loadSvg();
      };
      if (delay) this.timer = setTimeout(load, delay);
      else load();
    }

    async loadSvg() {
      const { signal } = (this.controller = new AbortController());
      try {
        const svg = await AcpViewport.fetchSvg(this.figure, signal);
        if (!signal.aborted) this.replaceSvg(svg);
      } catch {
        // The page shows what went wrong.
        if (!signal.aborted) document.dispatchEvent(new Event("acp-reload"));
      }
    }

    replaceSvg(svg) {
      const focused = this.svg.contains(document.activeElement) && document.activeElement;
      this.tooltip.hide();
      this.svg.replaceWith(svg);
      this.mountSvg(svg);
      this.figure.querySelector("figcaption").textContent = svg.querySelector("desc").textContent;
      this.figure.ariaBusy = null;
      const search = getSearchInput();
      if (search && search.value !== search.defaultValue) this.plot.highlightMatches(search.value);
      if (!focused) return;
      const mark = this.plot.marks.find(({ element }) => element.getAttribute("href") === focused.getAttribute("href"));
      (mark?.element ?? svg).focus({ preventScroll: true });
    }
  }

  // A trackpad's pinch arrives as Ctrl and the wheel. The wheel alone scrolls the page.
  function handleWheel(view) {
    const listener = (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      view.zoomBy(2 ** clamp(-event.deltaY / 100, -1, 1), view.plot.getPointerPosition(event), DEBOUNCE_MS);
    };
    view.svg.addEventListener("wheel", listener, { passive: false });
  }

  function openSelection(plot, start, end) {
    const { base, query } = plot.svg.closest("main.acp").dataset;
    const box = AcpViewport.formatBox([...plot.toData(start), ...plot.toData(end)]);
    location.assign(`${base}/selection?${query}${query && "&"}_box=${box.split(",").map(encodeURIComponent)}`);
  }

  // A drag selects rows, or pans once zoomed. A finger scrolls the page unless Select is pressed.
  function handleDrags(view) {
    const { svg, plot, selectButton } = view;
    let drag;
    let hasDragged;
    const endDrag = () => {
      if (!drag) return;
      drag.outline?.remove();
      drag = null;
      if (plot.isTransformed) view.scheduleLoad();
    };
    svg.addEventListener("dragstart", (event) => event.preventDefault());
    svg.addEventListener("pointerdown", (event) => {
      hasDragged = false;
      const start = plot.getPointerPosition(event);
      if (event.button || !plot.containsPosition(start)) return;
      const isRequested = event.shiftKey || selectButton?.ariaPressed === "true";
      const isSelection = selectButton && (isRequested || (!plot.isZoomed && event.pointerType === "mouse"));
      drag = { start, end: start, isSelection };
      view.cancelLoad(); // a new SVG would interrupt the drag
    });
    svg.addEventListener("pointermove", (event) => {
      if (!drag || !event.buttons) return endDrag();
      const [x, y] = plot.getPointerPosition(event);
      const [x0, y0] = drag.start;
      if (!hasDragged && Math.hypot(x - x0, y - y0) < DRAG_THRESHOLD) return;
      hasDragged = true;
      svg.setPointerCapture(event.pointerId);
      if (!drag.isSelection) {
        plot.panBy(x - drag.end[0], y - drag.end[1]);
        drag.end = [x, y];
        return;
      }
      drag.end = [clamp(x, plot.left, plot.right), clamp(y, plot.top, plot.bottom)];
      drag.outline ??= appendElement(svg, "path", { class: "acp-box" });
      drag.outline.setAttribute("d", `M${x0} ${y0}H${drag.end[0]}V${drag.end[1]}H${x0}z`);
    });
    svg.addEventListener("pointerup", () => {
      const { outline, start, end } = drag ?? {};
      endDrag();
      if (!outline) return;
      view.cancelLoad();
      openSelection(plot, start, end);
    });
    svg.addEventListener("pointercancel", endDrag);
    svg.addEventListener("keydown", ({ key }) => key === "Escape" && endDrag());
    svg.addEventListener("click", (event) => {
      if (hasDragged && event.detail) return event.preventDefault();
      if (event.target.closest("a")) return;
      const href = plot.findNearestMark(plot.getPointerPosition(event))?.element.getAttribute("href");
      if (href) location.assign(href);
    });
  }

  function handleKeys(view) {
    const { svg, plot } = view;
    const panBy = (x, y) => {
      plot.panBy(x, y);
      plot.redraw();
      view.scheduleLoad(DEBOUNCE_MS);
    };
    svg.setAttribute("tabindex", 0);
    svg.addEventListener("keydown", (event) => {
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      const direction = ARROW_KEYS[event.key];
      const current = plot.marks.find((mark) => mark.element === event.target);
      if (event.key in ZOOM_KEYS) {
        view.zoomBy(ZOOM_KEYS[event.key], current && plot.getPosition(current));
      } else if (direction && (current || (!plot.isZoomed && plot.marks.length))) {
        const next = current ? plot.findNextMark(current, direction) : plot.marks.at(-1);
        if (next && !plot.containsPosition(plot.getPosition(next))) {
          panBy((current.x - next.x) * plot.zoom, (current.y - next.y) * plot.zoom);
        }
        if (next) next.element.focus({ preventScroll: true });
        else if (plot.hasViewport) panBy(-PAN_STEP * direction[0], -PAN_STEP * direction[1]);
      } else if (direction && plot.isZoomed) {
        panBy(-PAN_STEP * direction[0], -PAN_STEP * direction[1]);
      } else {
        return;
      }
      event.preventDefault();
    });
  }

  document.addEventListener("acp-page", () => {
    for (const view of views) view.cancelLoad();
    views = [...document.querySelectorAll(".acp-figure")].map((figure) => new FigureView(figure));
  });
})();
