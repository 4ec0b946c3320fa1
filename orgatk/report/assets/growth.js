// Each organoid's growth curve, beside the image in the viewer and beside the wells' curves.

const GROWTH = { width: 300, height: 220 };
const MOST_GROWTH_CURVES = 300;
const MOST_GROWTH_SERIES = 16;

/** The tracks of a series, each as its points in order of time. */
function tracksOf(frames) {
  const points = frames.flatMap((frame, step) => findsOf(frame)
    .filter((find) => "track" in find)
    .map((find) => ({ find, frame, step, area: areaOf(find, frame) })));
  return [...grouped(points, ({ find }) => find.track).values()];
}

/** Dashed where the track bridges a frame in which it was not found. */
function growthLines(points, place) {
  const line = (isGap) => points.slice(1)
    .map((point, n) => ((point.step > points[n].step + 1) === isGap ? `M${place(points[n])}L${place(point)}` : ""))
    .join("");
  return [false, true].filter(line).map((gap) => svg("path", { class: classes({ curve: true, gap }), d: line(gap) }));
}

function growthPoint(point, [x, y]) {
  const { find, frame, area } = point, isLeft = x < GROWTH.width / 2;
  const notes = [`${timeName(frame.time)}: ${exact(area)} ${lengthUnit}²`, ...trackNotes(find)];
  const onclick = () => go({ ...toFrame(frame), object: find.id });
  return [
    svg("circle",
      { class: classes({ mended: find.mended }), cx: x, cy: y, r: 4, fill: find.mended ? "#1c2530" : find.colour, onclick },
      svg("title", {}, notes.join("\n"))),
    find.events && svg("text",
      { class: "event", x, y: y < 40 ? y + 18 : y - 9, "text-anchor": isLeft ? "start" : "end" }, find.events.join(", ")),
  ];
}

function growthCurve(points, place, { now, selected }) {
  const [{ find }] = points, isSelected = points === selected;
  const nearest = points.find(({ frame }) => frame.time >= now) ?? points.at(-1);
  const onclick = () => showObject(nearest.frame, nearest.find);
  return svg("g",
    { class: classes({ selected: isSelected, faded: selected && !isSelected }), stroke: find.colour, "data-track": find.track },
    svg("g", { onclick }, svg("title", {}, `Track ${labelOf(find)}`), growthLines(points, place)),
    isSelected && points.map((point) => growthPoint(point, place(point))));
}

/** The parts of a panel, or nothing if these series have no tracks. `now` and `track` are optional. */
function growthPanel(someSeries, size, now, track) {
  const largest = (points) => highest(points.map(({ area }) => area));
  const all = someSeries.flatMap(tracksOf).sort((a, b) => largest(b) - largest(a));
  if (!all.length) return null;
  const selected = all.find(([{ find }]) => find.track === track);
  const curves = all.filter((points) => points.length > 1);
  // Beside a selected track, larger ones would squeeze it flat.
  const y = roundAxis(`Area in ${lengthUnit}²`, 0, largest(selected ?? curves[0] ?? all[0]));
  const others = curves.filter((points) => points !== selected && largest(points) <= y.high).slice(0, MOST_GROWTH_CURVES);
  const x = timeAxis(someSeries.flat().map(({ time }) => time));
  const note = selected ? "A hollow point is a mended find. A dashed line bridges a gap."
    : `${others.length < curves.length ? `The largest ${others.length} are drawn. ` : ""}Click a curve to see its organoid.`;
  return [
    html("h2", {}, selected ? `Growth of ${labelOf(selected[0].find)}` : `Growth of ${plural(curves.length, "track")}`),
    chart({ ...size, x, y, label: "Growth curves" }, (toX, toY) => [
      now !== undefined && nowLine(toX(now), size.height),
      [...others, selected].filter(Boolean).map((points) =>
        growthCurve(points, ({ frame, area }) => [toX(frame.time), toY(area)], { now: now ?? -Infinity, selected })),
    ]),
    html("p", { class: "hint", style: `max-width: ${size.width}px` }, note),
  ];
}

/** The tracks of a whole plate would be a tangle, so this waits until few fields are chosen. */
function drawChosenGrowth() {
  const chosen = distinct(chosenAtAnyTime().map(framesOf)).filter((frames) => frames.length);
  const size = plateMaps.length ? { ...CURVES, width: GROWTH.width } : CURVES;
  fillOrHide("#chosen-growth", chosen.length <= MOST_GROWTH_SERIES && growthPanel(chosen, size, times[state.frame]));
}
