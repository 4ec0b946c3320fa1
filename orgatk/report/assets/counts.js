// What counts at the chosen threshold, by the rules of `orgatk measure`.

const level = () => report.thresholds.indexOf(state.threshold);

/** `switches` are the levels at which a flag goes on, off, on again, and so on. */
const isOn = (switches, at) => switches.filter((each) => each <= at).length % 2 === 1;

function verdictOf(find, image, at) {
  if (find.lastLevel < at) return "under";
  if (report.hasTruth && !image.truths) return "unjudged";
  if (image.truths && isOn(find.false, at)) return "false";
  return "parent" in find ? "unmixed" : "found";
}

/** An image's finds that count, and how many have each verdict. */
function tallyOf(image) {
  if (image.tally?.threshold !== state.threshold) {
    const at = level(), finds = image.finds.filter((find) => find.lastLevel >= at);
    image.tally = {
      threshold: state.threshold,
      finds,
      under: image.finds.length - finds.length,
      unmixed: sum(finds, (find) => "parent" in find),
      mended: sum(finds, (find) => Boolean(find.mended)),
      false: sum(finds, (find) => verdictOf(find, image, at) === "false"),
      missed: sum(image.truths ?? [], (truth) => isOn(truth.missed, at)),
    };
  }
  return image.tally;
}

const findsOf = (image) => tallyOf(image).finds;

/** Its area over that of its track's first find, or nothing if it does not count or has no track. */
function areaFoldOf(find, image) {
  if (!("track" in find) || find.lastLevel < level()) return null;
  const points = tracksOf(framesOf(image)).find(([first]) => first.find.track === find.track);
  return points && areaOf(find, image) / points[0].area;
}

/** The 0 of an image that is full of something, but has no outline, is no count. */
const isCounted = (image) => image.status === "counted" && (!image.unexplained || findsOf(image).length > 0);

/** A sum that lacks an image would pass for a sparser well, so it is null. */
const totalOf = (list, value) =>
  (list.every(isCounted) ? sum(list, (image) => sum(findsOf(image), (find) => value(find, image))) : null);

const sortedValues = (list, value) =>
  Float64Array.from(list.flatMap((image) => findsOf(image).map((find) => value(find, image))))
    .filter(Number.isFinite).sort();

function tallyText(list) {
  const count = (key) => sum(list, (image) => tallyOf(image)[key]);
  const notes = [plural(sum(list, (image) => findsOf(image).length), "object")];
  for (const key of ["unmixed", "mended", "false", "missed"]) {
    if (count(key)) notes.push(`${exact(count(key))} ${key}`);
  }
  if (state.under && count("under")) notes.push(`${exact(count("under"))} under the threshold`);
  return notes.join(", ");
}

function totalsText(list) {
  const notes = Object.entries({
    "not counted": (image) => !isCounted(image),
    "with much left unexplained": (image) => Boolean(image.unexplained),
    "not judged": (image) => report.hasTruth && !image.truths,
  }).flatMap(([note, test]) => (list.some(test) ? `${exact(sum(list, test))} ${note}` : []));
  return `${plural(list.length, "image")}${notes.length ? ` (${notes.join(", ")})` : ""}, ${tallyText(list)}`;
}
