// What is said of an object, beside the pointer and in the viewer.

/** The object that each drawn outline stands for. */
const objectOfPath = new WeakMap();

const trackNotes = (find) => [
  find.mended && "Mended: it scores low, but continues a sure track",
  find.events && `Track event: ${find.events.join(", ")}`,
].filter(Boolean);

function headingOf({ find, truth }) {
  if (truth) return `Missed: object ${truth.id} of the truth`;
  return `${report.categories[find.category]} ${find.id}${"track" in find ? `, track ${labelOf(find)}` : ""}`;
}

function notesOf({ find, verdict, image }) {
  if (!find) return [];
  const hasParent = image.finds.some((other) => other.id === find.parent);
  return [
    { false: "False find", unjudged: "Not judged", under: "Under the threshold" }[verdict],
    "parent" in find && `${hasParent ? "Found beside" : "Split from"} ${find.parent}`,
    ...trackNotes(find),
  ].filter(Boolean);
}

/** Pairs of a name and a value, few enough that a tooltip does not cover the image. */
function mainNumbersOf({ find, image }) {
  if (!find) return [];
  const fold = areaFoldOf(find, image);
  return [
    "score" in find && ["score", find.score],
    [`area_${report.unit}2`, areaOf(find, image)],
    [`equivalent_diameter_${report.unit}`, diameterOf(find, image)],
    fold && ["area_fold", fold],
  ].filter(Boolean).map(([name, value]) => [name, exact(value)]);
}

/** A find that did not count at first has only the main ones. */
function allNumbersOf(object) {
  const { numbers, columns } = object.details, measured = numbers[object.find.id] ?? [];
  return [...new Map([...mainNumbersOf(object), ...measured.map((value, n) => [columns[n], exact(value)])])];
}

/** Finds are drawn over misses, and small ones over large, so the first is the likeliest meant. */
const objectsAt = ({ clientX, clientY }) =>
  document.elementsFromPoint(clientX, clientY).map((node) => objectOfPath.get(node)).filter(Boolean);
const findAt = (event) => objectsAt(event).find(({ find }) => find)?.find;

function showTip(event) {
  const tip = $("#tip"), [first, ...others] = objectOfPath.has(event.target) ? objectsAt(event) : [];
  tip.hidden = !first;
  if (!first) return;
  tip.textContent = [
    headingOf(first),
    ...notesOf(first),
    ...mainNumbersOf(first).map((pair) => pair.join(": ")),
    ...(others.length ? ["", "Also here:", ...others.map(headingOf)] : []),
  ].join("\n");
  tip.style.left = `${event.clientX + (event.clientX > innerWidth / 2 ? -tip.offsetWidth - 20 : 20)}px`;
  tip.style.top = `${Math.max(Math.min(event.clientY, innerHeight - tip.offsetHeight - 4), 0)}px`;
}
