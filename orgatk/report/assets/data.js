// What the file holds. See entries.py.

const parsed = (node) => JSON.parse(node.textContent);
const report = parsed($("script.report"));
const images = [...document.querySelectorAll("script.summary")].map((node, index) =>
  Object.assign(parsed(node), { index, detailsNode: node.nextElementSibling }));

/** The picture, the outlines and the numbers, which are too large to keep for every image. */
const detailsOf = (image) => parsed(image.detailsNode);

const someFind = (test) => images.some((image) => image.finds.some(test));
const hasScores = report.thresholds.length > 1;
/** `predict` wrote only the finds that count. */
const lacksLowScores = hasScores && report.thresholds[0] > 0 && report.thresholds[0] >= report.recordedThreshold;
const hasTracks = someFind((find) => "track" in find);
const hasUnmixed = someFind((find) => "parent" in find);
const categories = distinct(images.flatMap((image) => image.finds.map((find) => find.category)));
const hasMended = someFind((find) => find.mended);

const timed = images.filter((image) => image.series !== null).sort((a, b) => a.time - b.time);
// Wells that were imaged in one round share a time point, though their clocks differ a little.
for (const image of images) image.timePoint = image.time;
for (const point of report.wells.flatMap((well) => well.points)) {
  for (const index of point.images) images[index].timePoint = point.time;
}
const times = distinct(timed.map((image) => image.timePoint)).sort((a, b) => a - b);
const series = grouped(timed, (image) => image.series);
const framesOf = (image) => series.get(image.series) ?? [];

const lengthUnit = report.unit === "um" ? "µm" : "px";
const areaOf = (find, image) => find.pixels * image.pixelArea;
const diameterOf = (find, image) => 2 * Math.sqrt(areaOf(find, image) / Math.PI);
const labelOf = (find) => ("track" in find ? `T${find.track}` : String(find.id));
const timeName = (time) => (report.timeUnit ? `${exact(time)} ${report.timeUnit}` : `time ${exact(time)}`);
const timeAxisName = report.timeUnit ? `Time (${report.timeUnit})` : "Time point";

/** The fields in which the images differ, each with its values in order. */
const fields = new Map(
  distinct(images.flatMap((image) => Object.keys(image.fields)))
    .map((name) => [name, distinct(images.map((image) => image.fields[name])).filter(Boolean).sort(naturally)])
    .filter(([name, values]) => values.length && images.some((image) => image.fields[name] !== values[0])),
);
