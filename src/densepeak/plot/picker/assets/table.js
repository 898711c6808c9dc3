// The size of each cluster, and its mean in each column.

const MOST_LISTED = 200;
const [BELOW, ABOVE] = [
  [47, 111, 183],
  [222, 96, 40],
];

function profileTable(picker) {
  const { scene, cut } = picker;
  const { names, means, spreads, total } = scene.columns;
  const [noise, ...clusters] = cut.groups;
  const largest = clusters.toSorted((a, b) => b.size - a.size).slice(0, MOST_LISTED);
  const listed = [...largest.sort((a, b) => a.label - b.label), ...(noise.size ? [noise] : [])];
  const most = Math.max(...listed.map((group) => group.size));

  const mean = (group, c) => {
    if (!group.size) return html("td");
    const score = group.sums[c] / group.size;
    const style = `background:${rgb(score < 0 ? BELOW : ABOVE, Math.min(Math.abs(score), 2) / 5)}`;
    return html(
      "td",
      { style },
      written(means[c] + score * spreads[c], spreads[c] / 100 || undefined),
    );
  };
  const line = (group) => {
    const color = `background:${rgb(picker.color(group.label))}`;
    const bar = html("i", { style: `${color};width:${(100 * group.size) / most}%` });
    return html(
      "tr",
      {},
      html(
        "th",
        { scope: "row" },
        html("i", { style: color }),
        group.label < 0 ? "noise" : group.label,
      ),
      html("td", { class: "size" }, whole(group.size)),
      html("td", {}, group.size ? percent(group.size / scene.total) : ""),
      html("td", { class: "bar" }, bar),
      ...names.map((_, c) => mean(group, c)),
    );
  };
  const heads = ["Cluster", "Rows", "Share", "", ...names].map((name) =>
    html("th", { title: name }, name),
  );
  const notes = [
    names.length && "Column means: orange is above the mean of all rows, and blue below.",
    names.length &&
      names.length < total &&
      `Of ${whole(total)} columns, these differ most between the fitted clusters.`,
    largest.length < clusters.length && `Only the ${MOST_LISTED} largest clusters are listed.`,
  ];
  const table = html(
    "table",
    {},
    html("thead", {}, html("tr", {}, ...heads)),
    html("tbody", {}, ...listed.map(line)),
  );
  return [
    html("header", {}, html("h2", {}, names.length ? "Sizes and profiles" : "Sizes")),
    html("div", { class: "scroll" }, table),
    html("p", { class: "caption" }, notes.filter(Boolean).join(" ")),
  ];
}
