// Axes that zoom and pan, with a canvas for many points, an SVG layer for a few, and a tooltip.

const MARGIN = { left: 62, right: 14, top: 12, bottom: 44 };

class Axis {
  // A logarithmic axis starts no lower than `least`.
  constructor(name, columns, log = false, least = 0) {
    Object.assign(this, { name, log, length: 1 });
    let [low, high] = [Infinity, -Infinity];
    for (const column of columns) {
      for (const value of column) {
        const at = log ? Math.log10(value) : value;
        if (Number.isFinite(at)) [low, high] = [Math.min(low, at), Math.max(high, at)];
      }
    }
    if (low > high) [low, high] = [0, 1];
    if (log) low = clamp(Math.log10(least), low, high);
    this.endless = columns.some((column) => column.includes(Infinity));
    if (this.endless) high += 0.1 * (high - low) || 1;
    this.top = high;
    const pad = 0.05 * (high - low) || 0.05 * Math.abs(high) || 1;
    this.home = [low - pad, high + pad];
    [this.low, this.high] = this.home;
  }

  // Pixels from the axis' start. Infinity lies a little beyond the other values.
  place(value) {
    let at = this.log ? Math.log10(Math.max(value, Number.MIN_VALUE)) : value;
    if (at === Infinity) at = this.top;
    return ((at - this.low) / (this.high - this.low)) * this.length;
  }

  value(pixel) {
    const at = this.low + (pixel / this.length) * (this.high - this.low);
    return this.log ? 10 ** at : at;
  }

  // How much one pixel is worth at this place.
  step(pixel) {
    return this.value(pixel + 1) - this.value(pixel);
  }

  zoom(pixel, factor) {
    const span = this.high - this.low;
    this.low += (pixel / this.length) * span * (1 - factor);
    this.high = this.low + span * factor;
  }

  pan(pixels) {
    const shift = (pixels / this.length) * (this.high - this.low);
    this.low -= shift;
    this.high -= shift;
  }

  ticks(room) {
    const ticks = this.roundTicks(room);
    if (!this.endless) return ticks;
    const end = this.place(Infinity);
    const finite = ticks.filter(([value]) => this.place(value) < end - 16);
    return end >= 0 && end <= this.length ? [...finite, [Infinity, "∞"]] : finite;
  }

  roundTicks(room) {
    const [low, high] = [this.value(0), this.value(this.length)];
    const range = (from, to) =>
      Array.from({ length: clamp(to - from + 1, 0, 40) }, (_, i) => from + i);
    if (this.log && this.high - this.low > 1) {
      const leads = this.high - this.low > 3 ? [1] : [1, 2, 5];
      const every = Math.ceil((this.high - this.low) / 10);
      return range(magnitude(low), magnitude(high))
        .filter((power) => power % every === 0)
        .flatMap((power) => leads.map((lead) => lead * 10 ** power))
        .filter((value) => value >= low && value <= high)
        .map((value) => [value, written(value, value)]);
    }
    const least = (high - low) / Math.max(this.length / room, 2);
    const step = [1, 2, 5, 10].map((lead) => lead * 10 ** magnitude(least)).find((s) => s >= least);
    const counts = range(Math.ceil(low / step), Math.floor(high / step));
    return counts.map((i) => [i * step, written(i * step, step)]);
  }
}

// A subclass sets the axes and has `paint`. It may have `describe`, `click` and `grab` of a point.
class Chart {
  constructor(title) {
    this.canvas = html("canvas");
    this.frame = svg("svg", { class: "frame", "aria-hidden": true });
    this.marks = svg("svg", { class: "marks", role: "img", "aria-label": title });
    this.tip = html("div", { class: "tip", hidden: "" });
    this.area = html("div", { class: "area" }, this.canvas, this.marks);
    this.box = html("div", { class: "chart" }, this.frame, this.area, this.tip);
    this.reset = button("Reset view", () => this.home());
    this.tools = html("span", { class: "tools" }, this.reset);
    this.caption = html("p", { class: "caption" });
    const header = html("header", {}, html("h2", {}, title), this.tools);
    this.element = html("section", {}, header, this.box, this.caption);
    this.listen();
    new ResizeObserver(() => this.home()).observe(this.box);
  }

  home() {
    const { x, y } = this;
    for (const axis of [x, y]) [axis.low, axis.high] = axis.home;
    y.length = Math.max(this.box.clientHeight - MARGIN.top - MARGIN.bottom, 1);
    const widest = Math.max(0, ...y.ticks(50).map(([, text]) => text.length));
    this.left = Math.max(MARGIN.left, 36 + 6.5 * widest) | 0;
    x.length = Math.max(this.box.clientWidth - this.left - MARGIN.right, 1);
    if (this.equal) {
      const step = Math.max(x.step(0), y.step(0));
      for (const axis of [x, y]) axis.zoom(axis.length / 2, step / axis.step(0));
    }
    this.scale = 1;
    this.moved = false;
    this.draw();
  }

  // A point of the data in pixels from the top left of the plotting area.
  place(x, y) {
    return [this.x.place(x), this.y.length - this.y.place(y)];
  }

  draw() {
    if (!this.scale) return;
    const { x, y, left } = this;
    const { top } = MARGIN;
    const bottom = top + y.length;
    this.area.style.cssText = `left:${left}px;top:${top}px;width:${x.length}px;height:${y.length}px`;
    const text = (content, at) => svg("text", at, content);
    const room = Math.max(70, 10 * (x.ticks(70).at(-1)?.[1].length ?? 0));
    const across = x.ticks(room).flatMap(([value, label]) => {
      const at = left + x.place(value);
      return [
        svg("path", { d: `M${at} ${top}V${bottom}` }),
        text(label, { x: at, y: bottom + 17 }),
      ];
    });
    const upwards = (y.name ? y.ticks(50) : []).flatMap(([value, label]) => {
      const at = bottom - y.place(value);
      const line = svg("path", { d: `M${left} ${at}h${x.length}` });
      return [line, text(label, { class: "end", x: left - 7, y: at + 4 })];
    });
    this.frame.replaceChildren(
      ...across,
      ...upwards,
      svg("path", { class: "spine", d: `M${left} ${top}V${bottom}h${x.length}` }),
      text(x.name, { class: "name", x: left + x.length / 2, y: bottom + 38 }),
      text(y.name, { class: "name", transform: `translate(14 ${top + y.length / 2}) rotate(-90)` }),
    );
    this.reset.hidden = !this.moved;
    this.paint();
  }

  // Discs, blended by hand: the canvas' own calls are too slow for 100,000 colours in turn.
  scatter(xs, ys, colorOf, radius, opacity) {
    const ratio = window.devicePixelRatio;
    const width = (this.canvas.width = Math.ceil(this.x.length * ratio));
    const height = (this.canvas.height = Math.ceil(this.y.length * ratio));
    const image = new ImageData(width, height);
    const { data } = image;
    const reach = radius * ratio + 0.5;
    for (let i = 0; i < xs.length; i++) {
      const cx = this.x.place(xs[i]) * ratio - 0.5;
      const cy = height - this.y.place(ys[i]) * ratio - 0.5;
      const color = colorOf(i);
      for (let y = Math.max(Math.ceil(cy - reach), 0); y < cy + reach && y < height; y++) {
        for (let x = Math.max(Math.ceil(cx - reach), 0); x < cx + reach && x < width; x++) {
          const cover = opacity * Math.min(reach - Math.sqrt((x - cx) ** 2 + (y - cy) ** 2), 1);
          if (cover <= 0) continue;
          const at = 4 * (y * width + x);
          const alpha = cover + (data[at + 3] / 255) * (1 - cover);
          for (let c = 0; c < 3; c++) data[at + c] += ((color[c] - data[at + c]) * cover) / alpha;
          data[at + 3] = 255 * alpha;
        }
      }
    }
    this.canvas.getContext("2d").putImageData(image, 0, 0);
  }

  // The position in the two columns of the point nearest to a pixel, or -1 if none is close.
  nearest(xs, ys, [px, py]) {
    let [best, least] = [-1, 9 ** 2];
    for (let i = 0; i < xs.length; i++) {
      const gap = (this.x.place(xs[i]) - px) ** 2 + (this.y.length - this.y.place(ys[i]) - py) ** 2;
      if (gap < least) [best, least] = [i, gap];
    }
    return best;
  }

  hover(point) {
    const lines = this.describe(point);
    this.tip.hidden = !lines;
    if (!lines) return;
    this.tip.replaceChildren(...lines.map((line) => html("div", {}, line)));
    const side = point[0] > this.x.length / 2 ? -this.tip.offsetWidth - 12 : 14;
    this.tip.style.left = `${this.left + point[0] + side}px`;
    this.tip.style.top = `${Math.max(MARGIN.top + point[1] - this.tip.offsetHeight - 8, 0)}px`;
  }

  listen() {
    const { area } = this;
    const pointOf = (event) => {
      const { left, top } = area.getBoundingClientRect();
      return [event.clientX - left, event.clientY - top];
    };
    const pan = (to, from) => {
      this.x.pan(to[0] - from[0]);
      this.y.pan(from[1] - to[1]);
      this.moved = true;
      this.draw();
    };
    let drag = null;
    area.addEventListener("pointerdown", (event) => {
      if (event.button) return;
      area.setPointerCapture(event.pointerId);
      drag = { last: pointOf(event), move: this.grab?.(pointOf(event)) ?? pan };
    });
    area.addEventListener("pointermove", (event) => {
      const point = pointOf(event);
      if (!drag) return this.hover(point);
      drag.begun ||= Math.hypot(point[0] - drag.last[0], point[1] - drag.last[1]) > 3;
      if (!drag.begun) return;
      this.tip.hidden = true;
      drag.move(point, drag.last);
      drag.last = point;
    });
    area.addEventListener("pointerup", (event) => {
      if (drag?.begun) this.release?.();
      else if (drag) this.click?.(drag.last);
      drag = null;
      this.hover(pointOf(event));
    });
    area.addEventListener("pointercancel", () => (drag = null));
    area.addEventListener("pointerleave", () => (this.tip.hidden = true));
    area.addEventListener("wheel", (event) => {
      const factor = Math.exp(clamp(event.deltaY, -120, 120) / 400);
      if (factor >= 1 && !this.moved) return; // With all in view, the wheel scrolls the page.
      event.preventDefault();
      if (this.scale * factor >= 1) return this.home();
      if (this.scale * factor < 1e-6) return;
      const [x, y] = pointOf(event);
      this.x.zoom(x, factor);
      this.y.zoom(this.y.length - y, factor);
      this.scale *= factor;
      this.moved = true;
      this.tip.hidden = true;
      this.draw();
    });
  }
}
