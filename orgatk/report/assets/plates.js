// A map for each plate and time. A well's number is that of `orgatk measure --by well`.

const MOST_WELLS_DRAWN = 4000;

function medianArea(members) {
  const areas = sortedValues(members, areaOf);
  return areas.length ? quantile(areas, 0.5) : null;
}

const SHADES = new Map([
  ["count", { name: "Objects", short: exact, valueOf: (members) => totalOf(members, () => 1) }],
  ["area", { name: `Summed area in ${lengthUnit}²`, short: compact, valueOf: (members) => totalOf(members, areaOf) }],
  ["median", { name: `Median area in ${lengthUnit}²`, short: compact, valueOf: medianArea }],
]);

const rowName = (row) => (row < 26 ? "" : "A") + String.fromCharCode(65 + row % 26);
const wellName = ([row, column]) => rowName(row) + String(column + 1).padStart(2, "0");

const placed = images.filter((image) => image.well);
/** From the first that is used to the last. */
const [plateRows, plateColumns] = [0, 1].map((axis) => {
  const used = placed.map(({ well }) => well[axis]);
  return range(Math.max(highest(used) + 1, 0)).slice(lowest(used));
});
const plateMaps = [...grouped(placed, (image) => JSON.stringify([image.plate, image.timePoint])).values()]
  .sort(([a], [b]) => naturally(a.plate, b.plate) || a.timePoint - b.timePoint)
  .map((members) => ({ first: members[0], wells: grouped(members, (image) => wellName(image.well)) }));

/** Goes to the images of this one's well. */
function chooseWell({ plate, fields: { well } }) {
  go({ plate, only: { well }, search: "", page: 0 });
  $("#gallery").scrollIntoView();
}

function wellCell(members, value, most, chosen) {
  const name = wellName(members[0].well), share = value / most || 0;
  const isUnexplained = members.some((image) => image.unexplained);
  const title = `${name}: ${exact(value)}\n${totalsText(members)}`;
  const text = value === null ? "NA" : SHADES.get(state.shade).short(value) + (isUnexplained ? "?" : "");
  return html("td",
    {
      class: classes({ missing: value === null, faded: !members.some((image) => chosen.has(image)) }),
      style: value !== null && `background: hsl(207 65% ${95 - 62 * share}%); color: ${share > 0.65 ? "#fff" : "#000"}`,
    },
    html("button", { title, onclick: () => chooseWell(members[0]) }, text));
}

function plateTable({ first, wells }, cellOf) {
  const title = [first.plate, first.timePoint !== null && timeName(first.timePoint)].filter(Boolean).join(" · ");
  const cell = (members) => (members ? cellOf(members) : html("td", {}));
  return html("div", {}, html("h3", {}, title), html("table", { class: "plate" },
    html("tr", {}, html("th", {}), plateColumns.map((column) => html("th", {}, String(column + 1)))),
    plateRows.map((row) => html("tr", {}, html("th", {}, rowName(row)),
      plateColumns.map((column) => cell(wells.get(wellName([row, column]))))))));
}

/** All maps share one scale of colour, so that days and plates can be compared. */
function drawPlates(chosenList) {
  const { valueOf } = SHADES.get(state.shade), chosen = new Set(chosenList);
  const values = new Map(plateMaps.flatMap(({ wells }) => [...wells.values()].map((m) => [m, valueOf(m)])));
  const most = highest([...values.values()]);
  const holdsChosen = ({ wells }) => [...wells.values()].flat().some((image) => chosen.has(image));
  const maps = plateMaps.filter(holdsChosen);
  const shown = maps.slice(0, MOST_WELLS_DRAWN / (plateRows.length * plateColumns.length));
  refill("#plates",
    shown.map((map) => plateTable(map, (members) => wellCell(members, values.get(members), most, chosen))),
    shown.length < maps.length
      && html("p", { class: "note" }, `Choose a time or a plate to see the other ${maps.length - shown.length}.`));
}
