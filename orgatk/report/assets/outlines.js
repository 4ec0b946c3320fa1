// An image with its outlines, for the gallery and the viewer.

const centreOf = ([left, top, right, bottom]) => [(left + right) / 2, (top + bottom) / 2];

/** Its finds and misses at the chosen threshold, in the order in which they are drawn. */
function objectsOf(image, details) {
  const at = level(), drawn = (n) => ({ image, details, path: details.paths[n], box: details.boxes[n] });
  const finds = image.finds.map((find, n) => ({ find, verdict: verdictOf(find, image, at), ...drawn(n) }));
  const misses = (image.truths ?? [])
    .map((truth, n) => ({ truth, verdict: "missed", ...drawn(finds.length + n) }))
    .filter(({ truth }) => isOn(truth.missed, at));
  return [...misses, ...finds.sort((a, b) => b.find.pixels - a.find.pixels)];
}

function outline(object, marked) {
  const { find, truth, verdict, path } = object;
  const stroke = (state.tracks && verdict !== "under" && find?.colour) || rgb(report.verdicts[verdict].colour);
  const node = svg("path", {
    d: path, stroke, class: classes({ [verdict]: true, mended: find?.mended, marked }), "data-id": (find ?? truth).id,
  });
  objectOfPath.set(node, object);
  return node;
}

/** The style sheet moves it clear of an object that is too small to hold it, and away from the top edge. */
function label({ find, box, image }) {
  const [x, y] = centreOf(box), side = box[1] < image.size[1] / 20 ? 1 : -1;
  return svg("text", { x, y, style: `--radius: ${y - box[1]}; --side: ${side}px` }, labelOf(find));
}

/** Pale colours would be lost on a bright field. Dashed outlines keep their gaps clear. */
function shadow(objects) {
  const solid = objects.filter(({ find, verdict }) => find && !find.mended && verdict !== "under");
  return svg("path", { d: solid.map(({ path }) => path).join(""), class: "shadow" });
}

/** Shows where a sought or selected object is, however small. A circle would pass for an outline. */
function marker({ box: [left, top, right, bottom] }, margin) {
  const width = right - left + 2 * margin, height = bottom - top + 2 * margin;
  return svg("rect", { class: "marker", x: left - margin - 0.5, y: top - margin - 0.5, width, height });
}

/** A sought or selected find is drawn even when it is under the threshold. */
function marksOver(image, details, selectedId) {
  const isSought = soughtFinds() ?? (() => false);
  const isMarked = ({ find }) => Boolean(find) && (find.id === selectedId || isSought(find));
  const objects = objectsOf(image, details).filter((o) => state.under || o.verdict !== "under" || isMarked(o));
  const finds = objects.filter(({ find }) => find);
  // Outlines run through the centres of pixels.
  return svg("g", { class: "marks", transform: "translate(.5 .5)" },
    state.outlines && [
      svg("path", { d: details.ignored, class: "ignored" }),
      shadow(objects),
      objects.map((object) => outline(object, isMarked(object))),
      finds.filter(isMarked).map((o) => marker(o, o.find.id === selectedId ? 4 : image.size[0] / 40)),
    ],
    state.ids && finds.filter((o) => o.verdict !== "under" || isMarked(o)).map(label));
}

/** The picture, and beside it the generator's contours if there are any. `--dot` is a screen's pixel. */
function picturesOf(image, details) {
  const [width, height] = image.size;
  if (!width || !(details.picture || image.finds.length)) return [html("p", {}, "No picture")];
  const frame = (href) => svg("svg", { viewBox: `0 0 ${width} ${height}`, style: `--dot: ${width / 360}` },
    href && svg("image", { href, width, height, preserveAspectRatio: "none" }), svg("g", { class: "marks" }));
  return [details.picture, ...(details.contours ? [details.contours] : [])].map(frame);
}

/** Leaves the picture in place, so that it does not flicker. */
const redrawMarks = (pictures, image, details, selectedId) =>
  pictures.querySelector(".marks")?.replaceWith(marksOver(image, details, selectedId));

function captionOf(image) {
  const isOutlined = image.status === "counted";
  const warnings = [
    !isOutlined && image.status,
    isOutlined && !image.side && "the picture could not be read",
    isOutlined && report.hasTruth && !image.truths && "not judged",
    image.unexplained && `${Math.round(100 * image.unexplained)}% of what stands out has no outline`,
  ].filter(Boolean);
  const notes = [
    image.time !== null && report.timeUnit && timeName(image.time),
    isOutlined && (isCounted(image) ? tallyText([image]) : "NA"),
  ].filter(Boolean);
  return [
    image.name,
    notes.length && [" ", html("span", { class: "note" }, notes.join(", "))],
    warnings.length && [" ", html("strong", { class: "warning" }, warnings.join(", "))],
  ];
}
