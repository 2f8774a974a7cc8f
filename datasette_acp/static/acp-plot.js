// The geometry of a scatter plot that the server drew, and its zoom in the browser.
"use strict";

// Zooming moves the marks apart and redraws labels and ticks: nothing changes size.
class AcpPlot {
  static MAX_ZOOM = 64;
  static MAX_LABELS = 80;
  static HIT_RADIUS = 9; // in the figure's units

  static clamp = (value, low, high) => Math.min(Math.max(value, low), high);

  static appendElement(parent, name, attributes, text = "") {
    const element = document.createElementNS(parent.namespaceURI, name);
    for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
    element.textContent = text;
    return parent.appendChild(element);
  }

  zoom = 1;
  dx = 0;
  dy = 0;
  isSearching = false;

  constructor(svg) {
    const parseNumbers = (text) => text.match(/-?[\d.]+(e[-+]?\d+)?/g).map(Number);
    const readPoint = (element, [x, y]) => {
      const [name] = element.firstElementChild.textContent.split("\n");
      return { element, name, x, y };
    };
    const { frame, domain, fullDomain, rowUrl, keyPlaceholder } = svg.dataset;
    this.svg = svg;
    [this.left, this.top, this.right, this.bottom] = parseNumbers(frame);
    this.domain = parseNumbers(domain);
    // The server can draw any viewport of a map. Other plots zoom in the browser only.
    this.isMap = Boolean(fullDomain);
    this.hasViewport = this.isMap && fullDomain !== domain;
    this.limits = this.#computeLimits(parseNumbers(fullDomain ?? domain));
    this.marks = [...svg.querySelectorAll(".plot .marks > a")].map((link) =>
      readPoint(link, ["x", "y"].map((axis) => Number(link.children[1].getAttribute(axis)))),
    );
    this.pins = [...svg.querySelectorAll(".pin")].map((pin) =>
      readPoint(pin, parseNumbers(pin.getAttribute("transform"))),
    );
    this.overlay = AcpPlot.appendElement(svg, "g", { class: "acp-overlay", "aria-hidden": "true" });
    for (const link of svg.querySelectorAll("a[data-key]")) {
      link.setAttribute("href", rowUrl.replace(keyPlaceholder, link.dataset.key));
      link.setAttribute("tabindex", -1);
    }
    svg.classList.toggle("acp-zoomed", this.isZoomed);
  }

  // The pixels that panning stays within: the whole plot, and the frame.
  #computeLimits([fullX0, fullY0, fullX1, fullY1]) {
    const { left, top, right, bottom } = this;
    const [x0, y0, x1, y1] = this.domain;
    const [xUnit, yUnit] = [(right - left) / (x1 - x0), (bottom - top) / (y1 - y0)];
    return {
      left: left - Math.max(x0 - fullX0, 0) * xUnit,
      right: right + Math.max(fullX1 - x1, 0) * xUnit,
      top: top - Math.max(fullY1 - y1, 0) * yUnit,
      bottom: bottom + Math.max(y0 - fullY0, 0) * yUnit,
    };
  }

  get minZoom() {
    const { left, top, right, bottom } = this.limits;
    return Math.min((this.right - this.left) / (right - left), (this.bottom - this.top) / (bottom - top));
  }

  // A viewport's frame can differ by a few pixels from that of the whole map.
  get isZoomed() {
    return this.zoom > this.minZoom * (this.hasViewport ? 1.1 : 1);
  }

  get isTransformed() {
    return this.zoom !== 1 || this.dx !== 0 || this.dy !== 0;
  }

  // x0, y0, x1, y1, in data units.
  get visibleDomain() {
    return [...this.toData([this.left, this.bottom]), ...this.toData([this.right, this.top])];
  }

  getPosition({ x, y }) {
    return [x * this.zoom + this.dx, y * this.zoom + this.dy];
  }

  getPointerPosition({ clientX, clientY }) {
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(this.svg.getScreenCTM().inverse());
    return [x, y];
  }

  containsPosition([x, y]) {
    return x >= this.left && x <= this.right && y >= this.top && y <= this.bottom;
  }

  toData([x, y]) {
    const [x0, y0, x1, y1] = this.domain;
    const xFraction = ((x - this.dx) / this.zoom - this.left) / (this.right - this.left);
    const yFraction = ((y - this.dy) / this.zoom - this.top) / (this.bottom - this.top);
    return [x0 + xFraction * (x1 - x0), y1 - yFraction * (y1 - y0)];
  }

  #findCheapestMark(computeCost, maxCost = Infinity) {
    let best;
    for (const mark of this.marks) {
      const cost = computeCost(mark);
      if (cost < maxCost) [best, maxCost] = [mark, cost];
    }
    return best;
  }

  findNearestMark([x, y]) {
    if (!this.containsPosition([x, y])) return undefined;
    const measureDistance = (mark) => Math.hypot(...this.getPosition(mark).map((v, axis) => v - [x, y][axis]));
    return this.#findCheapestMark(measureDistance, AcpPlot.HIT_RADIUS);
  }

  // The nearest mark in a direction. Perpendicular distance counts double.
  findNextMark(origin, [ux, uy]) {
    return this.#findCheapestMark(({ x, y }) => {
      const distance = (x - origin.x) * ux + (y - origin.y) * uy;
      return distance > 0 ? distance + 2 * Math.abs((x - origin.x) * uy - (y - origin.y) * ux) : Infinity;
    });
  }

  zoomBy(factor, [x, y] = [(this.left + this.right) / 2, (this.top + this.bottom) / 2]) {
    const zoom = AcpPlot.clamp(this.zoom * factor, this.minZoom, AcpPlot.MAX_ZOOM);
    const ratio = zoom / this.zoom;
    this.zoom = zoom;
    this.panBy((this.dx - x) * (ratio - 1), (this.dy - y) * (ratio - 1));
  }

  panBy(x, y) {
    const { limits, zoom } = this;
    this.dx = AcpPlot.clamp(this.dx + x, this.right - limits.right * zoom, this.left - limits.left * zoom);
    this.dy = AcpPlot.clamp(this.dy + y, this.bottom - limits.bottom * zoom, this.top - limits.top * zoom);
    this.frameRequest ||= requestAnimationFrame(() => this.redraw());
  }

  highlightMatches(text) {
    const query = text.trim().toLowerCase();
    for (const mark of this.marks) {
      mark.isMatch = Boolean(query) && mark.name.toLowerCase().includes(query);
      mark.element.classList.toggle("acp-match", mark.isMatch);
    }
    this.isSearching = this.marks.some((mark) => mark.isMatch);
    this.redraw();
  }

  redraw() {
    const { svg, isTransformed, isSearching } = this;
    this.frameRequest = 0;
    svg.classList.toggle("acp-zoomed", this.isZoomed);
    svg.classList.toggle("acp-transformed", isTransformed);
    svg.classList.toggle("acp-searching", isSearching);
    svg.querySelector(".scaled").setAttribute("transform", `translate(${this.dx} ${this.dy}) scale(${this.zoom})`);
    for (const mark of this.marks) {
      const [x, y] = this.getPosition(mark);
      for (const use of mark.element.querySelectorAll("use")) {
        use.setAttribute("x", x);
        use.setAttribute("y", y);
      }
    }
    for (const pin of this.pins) pin.element.setAttribute("transform", `translate(${this.getPosition(pin)})`);
    this.overlay.replaceChildren();
    if (isTransformed) this.#drawTicks();
    if (isSearching || (isTransformed && !this.isMap)) this.#drawLabels();
  }

  #drawTicks() {
    const { left, top, right, bottom, visibleDomain } = this;
    for (const [axis, [start, end]] of [[left, right], [bottom, top]].entries()) {
      const [low, high] = [visibleDomain[axis], visibleDomain[axis + 2]];
      const unit = (end - start) / (high - low);
      const minStep = 60 / Math.abs(unit);
      const power = 10 ** Math.floor(Math.log10(minStep));
      const step = power * [1, 2, 5, 10].find((factor) => factor * power >= minStep);
      const notation = step < 1e-5 || step >= 1e6 ? "scientific" : "standard";
      const { format } = new Intl.NumberFormat(this.svg.getAttribute("lang"), { notation, maximumSignificantDigits: 6 });
      for (let index = Math.ceil(low / step); index * step <= high; index++) {
        const pixel = start + (index * step - low) * unit;
        const [x, y, anchor] = axis ? [left - 4, pixel + 4, "end"] : [pixel, bottom + 16, "middle"];
        const label = format(index * step + 0).replace("-", "−");
        const text = AcpPlot.appendElement(this.overlay, "text", { x, y, "text-anchor": anchor, class: "tick" }, label);
        const maxWidth = axis ? left - 24 : Math.min(56, 2 * (right + 11 - pixel));
        if (text.getComputedTextLength() > maxWidth) {
          text.setAttribute("textLength", maxWidth);
          text.setAttribute("lengthAdjust", "spacingAndGlyphs");
        }
      }
    }
  }

  // A label is drawn only where its own marker is the nearest.
  #drawLabels() {
    const [centreX, centreY] = [(this.left + this.right) / 2, (this.top + this.bottom) / 2];
    const measureRadius = ({ x, y }) => Math.hypot(x - centreX, y - centreY);
    const measureDistance = ([l, t, r, b], [x, y]) => Math.hypot(Math.max(l - x, x - r, 0), Math.max(t - y, y - b, 0));
    const isVisible = (point) => this.containsPosition(this.getPosition(point));
    const marks = this.marks.filter(isVisible).sort((a, b) => measureRadius(b) - measureRadius(a));
    const pins = this.pins.filter(isVisible).reverse();
    const points = this.isSearching ? marks.filter((mark) => mark.isMatch) : [...pins, ...marks];
    const positions = points.map((point) => this.getPosition(point));
    const boxes = [];
    const isFree = ([l, t, r, b]) =>
      this.containsPosition([l, t]) && this.containsPosition([r, b]) &&
      !boxes.some((box) => l < box[2] && r > box[0] && t < box[3] && b > box[1]);
    const isNearest = (box, anchor) =>
      positions.every((other) => other === anchor || measureDistance(box, other) > measureDistance(box, anchor) + 2);
    for (const [index, point] of points.slice(0, AcpPlot.MAX_LABELS).entries()) {
      const label = point.name.length > 24 ? `${point.name.slice(0, 13)}…${point.name.slice(-10)}` : point.name;
      const css = pins.includes(point) ? "label bold" : "label";
      const text = AcpPlot.appendElement(this.overlay, "text", { class: css }, label);
      const width = text.getComputedTextLength() + 2;
      const [x, y] = positions[index];
      const box = [[7, -8], [-7 - width, -8], [-width / 2, -22], [-width / 2, 6]]
        .map(([dx, dy]) => [x + dx, y + dy, x + dx + width, y + dy + 16])
        .find((candidate) => isFree(candidate) && isNearest(candidate, positions[index]));
      if (!box) {
        text.remove();
        continue;
      }
      boxes.push(box);
      text.setAttribute("x", box[0] + 1);
      text.setAttribute("y", box[1] + 12);
    }
  }
}
