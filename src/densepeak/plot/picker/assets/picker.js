// The picker: the present pick, and the views of it.
// Its host has `code(pick)`, the text that repeats a pick, and `preview`, what to say when the page
// cannot give a pick's true labels. It may have `settle(pick)`, and a `diagnostic` element that
// stands in for the decision graph.

class Picker {
  constructor(root, scene, host) {
    Object.assign(this, { scene, host, slots: new Map() });
    this.map = new ClusterMap(this);
    this.graph = scene.peaks && new DecisionGraph(this);
    this.status = html("h2", { role: "status" });
    this.code = html("code");
    this.warning = html("p", { class: "warning" }, host.preview);
    this.table = html("section", { class: "profiles" });
    const copy = button("Copy command", () => {
      getSelection().selectAllChildren(this.code);
      navigator.clipboard?.writeText(this.code.textContent).catch(() => {});
    });
    this.save = button("Save labels", () => this.download());
    const header = html(
      "header",
      {},
      this.status,
      html("span", { class: "tools" }, this.save, copy),
    );
    const panels = html(
      "div",
      { class: "panels" },
      this.graph?.element ?? host.diagnostic,
      this.map.element,
    );
    const result = html(
      "section",
      { class: "result" },
      header,
      this.warning,
      html("pre", {}, this.code),
    );
    root.classList.add("densepeak");
    root.append(panels, result, this.table);
    this.fitted = scene.peaks ? pickOf(scene.peaks, scene.cuts[0].centers) : {};
    this.choose(this.fitted, false);
  }

  // A pick is not settled while a line is still being dragged.
  choose(pick, settled = true) {
    const { peaks } = this.scene;
    const centers = peaks ? centersOf(peaks, pick) : [];
    const changed = `${centers}` !== `${this.cut?.centers}`;
    this.pick = pick;
    this.unsettled = this.cut !== undefined;
    if (pick === this.fitted) this.slots.clear();
    if (changed || pick === this.fitted) this.recolor(centers);
    this.code.textContent = this.host.code(withRows(peaks, pick));
    this.graph?.draw();
    if (settled) this.settle();
  }

  settle() {
    if (this.unsettled) this.host.settle?.(withRows(this.scene.peaks, this.pick));
    this.unsettled = false;
  }

  recolor(centers) {
    const { scene } = this;
    this.cut = cutScene(scene, centers);
    this.assignColors(centers);
    const [noise, ...clusters] = this.cut.groups;
    const found = counted(clusters.filter((group) => group.size).length, "cluster");
    const rest = noise.size
      ? `, ${counted(noise.size, "row")} of noise (${percent(noise.size / scene.total)})`
      : "";
    this.status.textContent = `${this.cut.exact ? "" : "Preview: "}${found}${rest}`;
    this.warning.hidden = this.cut.exact;
    this.save.hidden = !this.host.saves || !this.cut.exact || scene.rows.length < scene.total;
    this.table.replaceChildren(...profileTable(this));
    this.map.draw();
  }

  // A centre keeps its colour while others come and go.
  assignColors(centers) {
    const kept = new Set(centers.map((i) => this.slots.get(i)));
    let free = -1;
    const next = () => {
      while (kept.has(++free));
      return free;
    };
    this.slots = new Map(centers.map((i) => [i, this.slots.get(i) ?? next()]));
    this.slotOf = [...this.slots.values()];
  }

  color(label) {
    const { palette, grey } = this.scene;
    return label < 0 ? grey : palette[(this.slotOf[label] ?? label) % palette.length];
  }

  download() {
    const lines = Array.from(this.cut.labels, (label, i) => `${this.scene.rows[i]},${label}\n`);
    const href = URL.createObjectURL(new Blob(["row,cluster\n", ...lines], { type: "text/csv" }));
    html("a", { href, download: "labels.csv" }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }
}
