// The rows in the colours of their clusters.

const MOST_NUMBERED = 40;
const MOST_MARKED = 120;

class ClusterMap extends Chart {
  constructor(picker) {
    super("Clusters");
    const { scene } = picker;
    Object.assign(this, { picker, scene, equal: scene.equal });
    this.element.classList.add("map");
    [this.x, this.y] = [0, 1].map(
      (i) => new Axis(scene.names[i], [scene.points[i], scene.centers[i]]),
    );
    this.ring = svg("circle", { class: "ring", r: 0 });
    if (scene.rows.length < scene.total) {
      const shown = `${whole(scene.rows.length)} of the ${whole(scene.total)} rows`;
      this.caption.textContent = `A sample of ${shown}. Sizes and means count them all.`;
    }
  }

  paint() {
    const { scene, picker } = this;
    const { labels, centers } = picker.cut;
    const radius = clamp(16 / (labels.length * this.scale) ** 0.25 - 0.1, 0.8, 4);
    this.scatter(
      ...scene.points,
      (i) => picker.color(labels[i]),
      radius,
      labels.length > 5000 ? 0.65 : 0.9,
    );
    const shown = scene.peaks ? centers : [...scene.centers[0].keys()];
    const marks = shown.flatMap((i, label) => {
      const [cx, cy] = this.place(scene.centers[0][i], scene.centers[1][i]);
      const color = rgb(picker.color(label));
      if (Number.isNaN(cx) || shown.length > MOST_MARKED) return [];
      if (shown.length > MOST_NUMBERED)
        return [svg("circle", { class: "center", cx, cy, r: 3, fill: color })];
      const badge = svg("circle", { class: "badge", cx, cy, r: 8.5, stroke: color });
      return [badge, svg("text", { x: cx, y: cy + 3.5 }, label)];
    });
    this.marks.replaceChildren(...marks, this.ring);
  }

  // Ring a candidate, or none for -1.
  point(i) {
    const [cx, cy] = i < 0 ? [0, 0] : this.place(...this.scene.centers.map((column) => column[i]));
    fill(this.ring, { cx, cy, r: i < 0 ? 0 : 13 }, []);
  }

  describe(point) {
    const { points, rows, names } = this.scene;
    const i = this.nearest(...points, point);
    if (i < 0) return null;
    const label = this.picker.cut.labels[i];
    const where = [this.x, this.y].map(
      (axis, c) => `${names[c]}: ${written(points[c][i], axis.step(0) / 10)}`,
    );
    return [
      `Row ${rows[i]}, ${label < 0 ? "noise" : `cluster ${label}`}`,
      ...where.slice(0, names[1] ? 2 : 1),
    ];
  }
}
