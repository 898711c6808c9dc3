// The scene's data, and the labels that a pick of centres gives. Nothing here touches the page.
// A pick is the keyword arguments of `recut`; its `centers` are positions among the candidates.

async function unpack(value) {
  if (value === null || typeof value !== "object") return value;
  if (Array.isArray(value)) return Promise.all(value.map(unpack));
  if (value.array) {
    const text = atob(value.bytes);
    const bytes = new Uint8Array(text.length);
    for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
    return new globalThis[value.array](await new Response(stream).arrayBuffer());
  }
  if (value.shares) {
    return Float64Array.from(await unpack(value.shares), (share) => value.low + share * value.span);
  }
  const values = await unpack(Object.values(value));
  return Object.fromEntries(Object.keys(value).map((key, i) => [key, values[i]]));
}

// The candidates that a pick makes centres, in the order of their labels.
function centersOf(peaks, pick) {
  const graph = peaks.graphs.find((each) => each.option in pick);
  const known = "n_clusters" in pick ? peaks.counts[pick.n_clusters] : !graph && peaks.automatic;
  const listed = new Set(pick.centers ?? (known || []));
  const passes = (i) => {
    if (listed.size) return listed.has(i);
    if (!graph) return i < pick.n_clusters;
    const dense = peaks.density[i] >= (pick.min_density ?? -Infinity);
    return dense && graph.height[i] >= pick[graph.option];
  };
  return [...peaks.above.keys()].filter((i) => peaks.above[i] < 0 || passes(i));
}

// The shortest pick that gives these centres.
function pickOf(peaks, centers) {
  const n_clusters = centers.length;
  if (`${peaks.automatic}` === `${centers}`) return {};
  const known = n_clusters <= peaks.ranked || n_clusters in peaks.counts;
  return known && `${centersOf(peaks, { n_clusters })}` === `${centers}`
    ? { n_clusters }
    : { centers };
}

// The height that a threshold must exceed, so that it passes no row but the candidates.
function floorAt(graph, density) {
  const [ends, heights] = graph.floor;
  return heights[ends.findIndex((end) => end >= density)] ?? -Infinity;
}

function labelsOfParts(peaks, centers) {
  const cluster = new Int32Array(peaks.above.length).fill(-1);
  centers.forEach((center, label) => (cluster[center] = label));
  for (const start of cluster.keys()) {
    let top = start;
    while (cluster[top] < 0) top = peaks.above[top];
    for (let i = start; cluster[i] < 0; i = peaks.above[i]) cluster[i] = cluster[top];
  }
  const border = Int32Array.from(centers, (center) => peaks.bar[center]);
  const [firsts, seconds, levels] = peaks.borders;
  levels.forEach((level, i) => {
    const sides = [cluster[firsts[i]], cluster[seconds[i]]];
    if (sides[0] !== sides[1])
      for (const side of sides) border[side] = Math.max(border[side], level);
  });
  return Int32Array.from(peaks.basin, (basin, part) =>
    basin < 0 || peaks.level[part] < border[cluster[basin]] ? -1 : cluster[basin],
  );
}

// The labels of the shown rows, and the size and profile of the noise and then of each cluster.
function cutScene(scene, centers) {
  const stored = scene.cuts.find((cut) => `${cut.centers}` === `${centers}`);
  const parts = stored ?? scene.peaks;
  const labelOf = stored
    ? Int32Array.from(stored.size, (_, i) => i - 1)
    : labelsOfParts(parts, centers);
  const width = scene.columns.names.length;
  const groups = Array.from(
    { length: stored ? stored.size.length : centers.length + 1 },
    (_, i) => ({
      label: i - 1,
      size: 0,
      sums: new Float64Array(width),
    }),
  );
  labelOf.forEach((label, part) => {
    const group = groups[label + 1];
    const size = parts.size[part];
    group.size += size;
    for (let c = 0; c < width; c++) group.sums[c] += size * parts.scores[part * width + c];
  });
  const labels = new Int32Array(parts.part.length);
  for (let i = 0; i < labels.length; i++) labels[i] = labelOf[parts.part[i]];
  return { centers, groups, labels, exact: Boolean(stored) || parts.exact };
}

// A pick with its centres as the reader numbers rows.
function withRows(peaks, pick) {
  return pick.centers ? { centers: pick.centers.map((i) => peaks.rows[i]) } : pick;
}
