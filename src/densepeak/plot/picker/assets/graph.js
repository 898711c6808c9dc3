// The decision graph: peaks to click, and thresholds to drag or type.

class DecisionGraph extends Chart {
  constructor(picker) {
    super("Decision graph");
    const { peaks } = picker.scene;
    Object.assign(this, { picker, peaks, graph: peaks.graphs[0] });
    this.element.classList.add("graph");
    this.area.addEventListener("pointerleave", () => picker.map.point(-1));
    const field = (name, onchange, limits = { step: "any" }) => {
      const input = html("input", { type: "number", ...limits, required: "" });
      input.addEventListener("change", () =>
        input.validity.valid ? onchange(input.valueAsNumber) : this.draw(),
      );
      return Object.assign(html("label", {}, html("span", {}, name), input), { input });
    };
    const counts = { min: 1, max: peaks.ranked };
    this.count = field("Clusters", (n_clusters) => picker.choose({ n_clusters }), counts);
    this.least = [
      field("Min density", (value) => this.threshold(value, this.limits[1])),
      field("", (value) => this.threshold(this.limits[0], value)),
    ];
    const restore = button("Restore", () => picker.choose(picker.fitted));
    restore.title = "Back to the centres of the fit";
    this.box.after(html("div", { class: "controls" }, this.count, ...this.least, restore));
    this.log = html("input", {
      type: "checkbox",
      onchange: () => this.show(this.graph, this.log.checked),
    });
    this.tools.append(html("label", {}, this.log, "Log scale"));
    if (peaks.graphs.length > 1) {
      const options = peaks.graphs.map((graph) => html("option", {}, graph.option.slice(4)));
      const onchange = (event) => this.show(peaks.graphs[event.target.selectedIndex]);
      this.tools.append(html("select", { onchange, "aria-label": "Vertical axis" }, ...options));
    }
    this.caption.textContent =
      "Click a peak to add or remove a centre, or drag a dashed line. Scroll to zoom, drag to pan.";
    this.show(this.graph);
  }

  show(graph, log = graph.option === "min_prominence") {
    this.graph = graph;
    this.log.checked = log;
    this.paired = graph.option === "min_delta"; // Only delta goes with a threshold on density.
    const density = this.peaks.density.toSorted();
    const skewed = density[0] > 0 && density[density.length >> 1] < density.at(-1) / 20;
    this.x = new Axis(this.peaks.name, [density, graph.cloud[0]], log && skewed, density[0]);
    const least = this.paired ? Math.max(...graph.height.filter(Number.isFinite)) / 1e5 : 0.1;
    this.y = new Axis(graph.name, [graph.height, log ? graph.cloud[1] : [0]], log, least);
    this.heights = graph.height.map((height) => (height > 0 || this.paired ? height : NaN)); // of peaks
    this.least[0].hidden = !this.paired;
    this.least[1].firstChild.textContent = `Min ${graph.option.slice(4)}`;
    if (this.scale) this.home();
  }

  // Thresholds that give the present centres, or come close: the limits, and whether they do.
  thresholds() {
    const { peaks, graph } = this;
    const { pick, cut } = this.picker;
    if (graph.option in pick) return [[pick.min_density ?? -Infinity, pick[graph.option]], true];
    const chosen = new Set(cut.centers);
    const lowest = (values) => Math.min(...cut.centers.map((i) => values[i]));
    const highest = (values, keep) =>
      Math.max(...values.filter((v, i) => !chosen.has(i) && keep(v, i)));
    const between = (low, high) =>
      rounded((low + high) / 2, (high - low) / 4 || Math.abs(high) * 1e-16);
    const [dense, high] = [lowest(peaks.density), Math.min(lowest(graph.height), Number.MAX_VALUE)];
    const sparse = highest(peaks.density, (value, i) => value < dense && graph.height[i] >= high);
    const density = this.paired
      ? between(Math.max(sparse, Math.min(...peaks.density)), dense)
      : -Infinity;
    const below = highest(graph.height, (value, i) => value < high && peaks.density[i] >= density);
    const low = Math.max(below, floorAt(graph, density), 0);
    const limits = [
      density,
      between(Math.min(low, high), high < Number.MAX_VALUE ? high : 1.1 * low || 1),
    ];
    const same = `${centersOf(peaks, this.pickAt(...limits))}` === `${cut.centers}`;
    return [limits, same && limits[1] > floorAt(graph, density)];
  }

  pickAt(density, height) {
    return { ...(this.paired && { min_density: density }), [this.graph.option]: height };
  }

  // The height stays above the rows that are not candidates, as the page cannot make them centres.
  threshold(density, height, settled = true) {
    const floor = floorAt(this.graph, density);
    const step = Math.abs(floor) / 100 || 1e-12;
    const allowed = height > floor ? height : rounded(floor + step, step);
    this.picker.choose(this.pickAt(density, allowed), settled);
  }

  paint() {
    const { peaks, graph, picker, x, y } = this;
    const { centers } = picker.cut;
    const [limits, hold] = this.thresholds();
    this.limits = limits;
    this.count.input.value = centers.length;
    limits.forEach((limit, i) => (this.least[i].input.value = Number.isFinite(limit) ? limit : ""));
    this.element.classList.toggle("loose", !hold);
    this.scatter(...graph.cloud, () => picker.scene.grey, 1.6, 0.5);

    const [left, low] = this.place(...limits);
    this.lines = [clamp(left, 1, x.length - 1), clamp(low, 1, y.length - 1)];
    const [across, down] = this.lines;
    const dot = (i, attributes) => {
      const [cx, cy] = this.place(peaks.density[i], graph.height[i]);
      return svg("circle", { cx, cy, "data-row": peaks.rows[i], ...attributes });
    };
    const chosen = new Set(centers);
    const others = [...peaks.rows.keys()].filter((i) => !chosen.has(i) && this.heights[i] >= 0);
    const r = centers.length > 40 ? 4 : 6;
    const handle = (name, box) => svg("rect", { class: `handle ${name}`, rx: 3, ...box });
    this.marks.replaceChildren(
      svg("rect", { class: "passing", x: across, width: x.length - across, height: down }),
      ...others.map((i) => dot(i, { class: "peak", r: 2.8 })),
      svg("path", {
        class: "limit",
        d: `M0 ${down}H${x.length}${this.paired ? `M${across} 0V${y.length}` : ""}`,
      }),
      handle("height", { x: 0, y: down - 4, width: 22, height: 8 }),
      this.paired ? handle("density", { x: across - 4, y: 0, width: 8, height: 22 }) : "",
      ...centers
        .map((i, label) => dot(i, { class: "center", r, fill: rgb(picker.color(label)) }))
        .reverse(),
    );
  }

  // Which of the two lines a pixel is on.
  touched([x, y]) {
    return [this.paired && Math.abs(x - this.lines[0]) < 7, Math.abs(y - this.lines[1]) < 7];
  }

  grab(point) {
    const [across, down] = this.touched(point);
    if (!across && !down) return null;
    const read = (axis, pixel) => {
      const inside = clamp(pixel, 0, axis.length);
      return rounded(axis.value(inside), axis.step(inside));
    };
    const [density, height] = this.limits;
    return ([x, y]) =>
      this.threshold(
        across ? read(this.x, x) : density,
        down ? read(this.y, this.y.length - y) : height,
        false,
      );
  }

  release() {
    this.picker.settle();
  }

  click(point) {
    const i = this.nearest(this.peaks.density, this.heights, point);
    if (i < 0 || this.peaks.above[i] < 0) return;
    const centers = new Set(this.picker.cut.centers);
    if (!centers.delete(i)) centers.add(i);
    this.picker.choose({ centers: [...centers].sort((a, b) => a - b) });
  }

  describe(point) {
    const { peaks, picker } = this;
    const i = this.nearest(peaks.density, this.heights, point);
    const cursor = ["", "ew-resize", "ns-resize", "move"][
      this.touched(point).reduce((a, b) => a + 2 * b)
    ];
    this.area.style.cursor = i < 0 ? cursor : "pointer";
    picker.map.point(i);
    if (i < 0) return null;
    const label = picker.cut.centers.indexOf(i);
    const action =
      peaks.above[i] < 0
        ? "Always a centre"
        : `Click to ${label < 0 ? "make it a centre" : "remove"}`;
    return [
      `Row ${peaks.rows[i]}${label < 0 ? "" : `, centre of cluster ${label}`}`,
      `density ${written(peaks.density[i])}`,
      ...peaks.graphs.map((each) => `${each.option.slice(4)} ${written(each.height[i])}`),
      action,
    ];
  }
}
