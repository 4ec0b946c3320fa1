// Distributions over the chosen images: histograms, or a box for each group.

const CHART_WIDTHS = [280, 440];
const CHART_GAP = 16;
const MOST_BOXES = 400;
const LONGEST_LABEL = 16;

/** `groupOf` gives an image's group, or nothing if it has none. */
const GROUPINGS = new Map([
  ["", { name: "nothing" }],
  ...[...fields.keys()].map((name) => [`field ${name}`, { name, groupOf: (image) => image.fields[name] }]),
  distinct(images.map((image) => image.plate)).filter((plate) => plate !== null).length > 1
    && ["plate", { name: "plate map", groupOf: (image) => image.plate }],
  categories.length > 1 && ["category", { name: "category" }],
  times.length && ["time", { name: "time", groupOf: (image) => image.timePoint?.toString() }],
].filter(Boolean));

const countsOf = (list) => Float64Array.from(list.filter(isCounted), (image) => findsOf(image).length).sort();
const QUANTITIES = [
  { name: `Diameter in ${lengthUnit}`, of: "object", valuesOf: (list) => sortedValues(list, diameterOf) },
  { name: `Area in ${lengthUnit}²`, of: "object", valuesOf: (list) => sortedValues(list, areaOf) },
  { name: "Objects an image", of: "image", whole: true, valuesOf: countsOf },
  { name: "Score", of: "object", valuesOf: (list) => sortedValues(list, (find) => find.score) },
];

function histogram({ name, of, whole }, values, width) {
  // With one spheroid in every well, a single bar would fill the chart.
  const [low, high] = whole ? [values[0] - 1, Math.max(values.at(-1) + 1, values[0] + 4)] : [values[0], values.at(-1)];
  const x = roundAxis(name, Math.max(low, 0), high, { whole });
  const binsATick = values.length > 150 ? 10 : 5;
  const step = whole ? Math.ceil(x.step / binsATick) : x.step / binsATick;
  const bins = range(Math.round((x.high - x.low) / step)).fill(0), edge = (bin) => x.low + bin * step;
  for (const value of values) bins[clamp(Math.floor((value - x.low) / step + 1e-9), 0, bins.length - 1)]++;
  const y = roundAxis(`${of}s`, 0, highest(bins), { count: 3, whole: true });
  // A bar of a single count stands on that count.
  const isSingle = whole && step === 1, left = (bin) => edge(bin) - (isSingle ? 0.5 : 0);
  const span = (bin) => (isSingle ? exact(edge(bin)) : `From ${brief(edge(bin))} to under ${brief(edge(bin + 1))}`);
  return chart({ width, height: 140, x: { ...x, low: left(0) }, y, label: name }, (toX, toY) =>
    bins.map((count, bin) => count && svg("rect",
      { class: "bar", x: toX(left(bin)), y: toY(count), width: toX(step) - toX(0) - 1, height: toY(0) - toY(count) },
      svg("title", {}, `${span(bin)}: ${plural(count, of)}`))));
}

/** A box spans the quartiles, and its line goes from the 5th to the 95th percentile. */
function boxPlot({ name, of, whole, valuesOf }, groups, groupName, leastWidth) {
  const boxes = groups.map(([group, members]) => ({ group, values: valuesOf(members) }));
  const cut = (text) => (text.length > LONGEST_LABEL ? `…${text.slice(1 - LONGEST_LABEL)}` : text);
  const ticks = boxes.map(({ group }, n) => [n, cut(group)]);
  const x = { name: groupName, low: -0.5, high: boxes.length - 0.5, ticks };
  const tops = boxes.filter(({ values }) => values.length).map(({ values }) => quantile(values, 0.95));
  const y = roundAxis(name, 0, highest([0, ...tops]), { whole });
  const slot = 6 + 6.5 * highest(ticks.map(([, text]) => text.length));
  const width = Math.max(leastWidth, MARGIN.left + MARGIN.right + slot * boxes.length);
  return chart({ width, height: 170, x, y, label: name }, (toX, toY) => boxes.map(({ group, values }, n) => {
    if (!values.length) return null;
    const [low, first, median, third, high] = [0.05, 0.25, 0.5, 0.75, 0.95].map((s) => quantile(values, s));
    const left = toX(n - 0.3), right = toX(n + 0.3);
    return svg("g", { class: "box" },
      svg("title", {}, `${group}: median ${brief(median)}, quartiles ${brief(first)} and ${brief(third)}, `
        + plural(values.length, of)),
      svg("line", { x1: toX(n), x2: toX(n), y1: toY(low), y2: toY(high) }),
      svg("rect", { x: left, y: toY(third), width: right - left, height: toY(first) - toY(third) }),
      svg("line", { x1: left, x2: right, y1: toY(median), y2: toY(median), "stroke-width": 2 }));
  }));
}

/** Pairs of a name and its images. A category has every image, with only its own finds. */
function comparedGroups(chosen) {
  if (state.by === "category") {
    const part = (image, id) => ({ ...image, finds: image.finds.filter((f) => f.category === id), tally: null });
    return categories.map((id) => [report.categories[id], chosen.map((image) => part(image, id))]);
  }
  const { groupOf } = GROUPINGS.get(state.by);
  return groupOf ? [...grouped(chosen.filter(groupOf), groupOf)].sort(([a], [b]) => naturally(a, b)) : [];
}

function drawCharts(chosen) {
  const groups = comparedGroups(chosen), groupName = GROUPINGS.get(state.by).name;
  const isCompared = groups.length > 0 && groups.length <= MOST_BOXES;
  const known = QUANTITIES.map((each) => [each, each.valuesOf(chosen)]).filter(([, values]) => values.length);
  const width = clamp(Math.floor(($("#charts").clientWidth - CHART_GAP) / known.length) - CHART_GAP, ...CHART_WIDTHS);
  const charts = known.map(([quantity, values]) => html("div", {},
    html("h2", {}, `${quantity.name}, ${isCompared ? `by ${groupName}` : `median ${brief(quantile(values, 0.5))}`}`),
    isCompared ? boxPlot(quantity, groups, groupName, width) : histogram(quantity, values, width)));
  refill("#charts", charts.length ? charts : html("p", { class: "note" }, "There is nothing to chart."),
    groups.length > MOST_BOXES && html("p", { class: "note" }, `Choose at most ${MOST_BOXES} groups to compare.`));
}
