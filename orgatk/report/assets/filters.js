// Which images the reader has chosen, and in which order.

const errorsOf = (image) => (image.truths ? tallyOf(image).false + tallyOf(image).missed : -1);

/** The highest rank comes first. */
const ORDERS = new Map([
  ["doubt", { name: "Least certain first", rank: (image) => image.doubt }],
  report.hasTruth && ["errors", { name: "Most errors first", rank: errorsOf }],
  hasUnmixed && ["unmixed", { name: "Most unmixed first", rank: (image) => tallyOf(image).unmixed }],
  ["count", { name: "Most objects first", rank: (image) => findsOf(image).length }],
  ["file", { name: "As in the file", rank: () => 0 }],
].filter(Boolean));

/** A test for the finds that a search names: 12 or #12 is an id, and T12 a track. */
function soughtFinds() {
  const [, isTrack, digits] = /^\s*(?:#|(t|track\s*))?(\d+)\s*$/i.exec(state.search) ?? [];
  return digits ? (find) => (isTrack ? find.track : find.id) === Number(digits) : null;
}

function matchesSearch() {
  const isSought = soughtFinds(), text = state.search.trim().toLowerCase();
  return (image) => image.name.toLowerCase().includes(text) || Boolean(isSought && image.finds.some(isSought));
}

const hasChosenFields = (image) =>
  Object.entries(state.only).every(([name, value]) => image.fields[name] === value)
  && (state.plate === null || image.plate === state.plate);
const isAtChosenTime = (image) => state.frame === null || image.timePoint === times[state.frame];
const isFiltered = () => Boolean(state.search || Object.keys(state.only).length) || state.plate !== null;

const chosenAtAnyTime = () => images.filter(hasChosenFields).filter(matchesSearch());
const chosenImages = () => chosenAtAnyTime().filter(isAtChosenTime);

/** Those that hold a sought id come before those that only have its digits in their name. */
function inOrder(list) {
  const { rank } = ORDERS.get(state.order), isSought = soughtFinds();
  return list
    .map((image) => ({ image, holds: Boolean(isSought && image.finds.some(isSought)), rank: rank(image) }))
    .sort((a, b) => b.holds - a.holds || b.rank - a.rank)
    .map(({ image }) => image);
}
