// Each well's summed area relative to its first time point, as `orgatk response --organoids all` has it.

const CURVES = { width: 540, height: 250 };
const GROUP_COLOURS = ["#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#8c6d31", "#333"];

const imagesOfWell = (well) => well.points.flatMap((point) => point.images.map((index) => images[index]));

/** NaN where a total is unknown, and throughout if the first is unknown or 0. */
function foldsOf({ points }) {
  const totals = points.map(({ images: indices, problem }) =>
    (problem ? NaN : totalOf(indices.map((index) => images[index]), areaOf)));
  return totals.map((total) => total / (totals[0] || NaN));
}

/** Numbers, such as doses, go from blue to red. */
function groupColours(groups) {
  const isOrdered = groups.every((group) => Number.isFinite(Number(group))) || groups.length > GROUP_COLOURS.length;
  const along = (n) => `oklch(62% 0.17 ${260 - 235 * n / (groups.length - 1 || 1)})`;
  return new Map(groups.map((group, n) => [group, isOrdered ? along(n) : GROUP_COLOURS[n]]));
}

/** By what is being compared, or else by what a plate is usually laid out by. */
function curveGrouping() {
  const key = [state.by, "field compound", "field dose"]
    .find((each) => each !== "time" && GROUPINGS.get(each)?.groupOf);
  return GROUPINGS.get(key) ?? { groupOf: () => undefined };
}

function wellCurve({ well, first, folds }, colour, toX, toY) {
  // The line breaks at an unknown point.
  const places = folds.map((fold, n) => (Number.isNaN(fold) ? "" : `${toX(well.points[n].time)} ${toY(fold)}`));
  const d = places.map((place, n) => place && `${places[n - 1] ? "L" : "M"}${place}`).join("");
  const dots = places.map((place) => place && `M${place}h0`).join("");
  const lines = well.points.map(({ time, problem }, n) =>
    `${timeName(time)}: ${problem ? `NA (${problem})` : folds[n].toFixed(3)}`);
  const onclick = () => (first.fields.well ? chooseWell(first) : openImage(first));
  return svg("g", { stroke: colour ?? "#2470b399", onclick, "data-well": well.name },
    svg("title", {}, [well.name, ...lines].join("\n")),
    svg("path", { class: "curve", d }),
    svg("path", { class: "dots", d: dots }));
}

function drawCurves() {
  const chosen = new Set(chosenAtAnyTime()), { name: groupName, groupOf } = curveGrouping();
  const curves = report.wells
    .filter((well) => imagesOfWell(well).some((image) => chosen.has(image)))
    .map((well) => ({ well, first: imagesOfWell(well)[0], folds: foldsOf(well) }));
  $("#curves").hidden = !curves.length;
  if (!curves.length) return;
  const drawn = curves.filter(({ folds }) => folds[0]), lacking = curves.filter(({ folds }) => !folds[0]);
  const folds = [1, ...drawn.flatMap((curve) => curve.folds).filter(Number.isFinite)];
  const x = timeAxis(curves.flatMap(({ well }) => well.points.map(({ time }) => time)));
  const y = roundAxis("Area, relative to the first", lowest(folds), highest(folds), { count: 6 });
  const colours = groupColours(distinct(timed.map(groupOf)).filter(Boolean).sort(naturally));
  const key = ([group, colour]) => drawn.some(({ first }) => groupOf(first) === group)
    && html("li", {}, html("span", { class: "swatch", style: `background: ${colour}` }), group);
  refill("#curves",
    html("h2", {}, `Summed area in ${plural(drawn.length, curves[0].first.fields.well ? "well" : "field")}`),
    chart({ ...CURVES, x, y, label: "The wells' curves" }, (toX, toY) => [
      state.frame !== null && nowLine(toX(times[state.frame]), CURVES.height),
      drawn.map((curve) => wellCurve(curve, colours.get(groupOf(curve.first)), toX, toY)),
    ]),
    groupName && html("ul", {}, html("li", { class: "note" }, groupName), [...colours].map(key)),
    lacking.length && html("p", { class: "note" },
      `NA, being empty or uncounted at first: ${lacking.map(({ well }) => well.name).join(", ")}`));
}
