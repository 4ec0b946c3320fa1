"use strict";

// Users' text reaches the page only as text nodes and attributes, never as markup.
const PER_PAGE = 24;
const BINS = 24;
const PLATES = [[2, 3], [4, 6], [8, 12], [16, 24], [32, 48]];
const VERDICTS = { found: "found", unmixed: "unmixed", false: "false find", missed: "missed" };

const $ = (selector) => document.querySelector(selector);
const embedded = (kind) =>
  [...document.querySelectorAll(`script.${kind}`)].map((node) => JSON.parse(node.textContent));
const [summary] = embedded("summary");
const images = embedded("image");
const state = { page: 0, well: null };

const count = (image, ...verdicts) => image.objects.filter((o) => verdicts.includes(o.verdict)).length;
const finds = (image) => count(image, "found", "unmixed", "false");
const total = (list, value) => list.reduce((sum, each) => sum + value(each), 0);
const number = (value) => value.toLocaleString("en", { maximumSignificantDigits: 4 });
const rgb = (parts) => `rgb(${parts})`;
const column = (name) => summary.columns.findIndex((each) => each.startsWith(name));

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children.flat()) node.append(child);
  return node;
}
const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function histogram(title, values) {
  const sorted = Float64Array.from(values).sort();
  const low = sorted[0], span = sorted.at(-1) - low || 1, bins = Array(BINS).fill(0);
  for (const value of sorted) bins[Math.min(Math.floor((value - low) / span * BINS), BINS - 1)]++;
  const tallest = Math.max(...bins), edge = (bin) => number(low + span * bin / BINS);
  const bars = bins.map((n, bin) => svg(
    "rect", { x: 12 * bin, y: 90 - 90 * n / tallest, width: 11, height: 90 * n / tallest },
    svg("title", {}, `${edge(bin)} to ${edge(bin + 1)}: ${n}`),
  ));
  const ticks = ["start", "middle", "end"].map((anchor, n) =>
    svg("text", { x: 6 * BINS * n, y: 104, "text-anchor": anchor }, edge(n * BINS / 2)));
  const median = (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
  return html("div", {}, html("h2", {}, `${title}, median ${number(median)}`),
    svg("svg", { class: "chart", width: 12 * BINS, height: 108 }, bars, ticks));
}

function drawCharts() {
  const objects = images.flatMap((image) => image.objects).filter((o) => o.numbers.length);
  const unit = summary.unit === "um" ? "µm" : "px";
  const of = (name) => objects.map((o) => o.numbers[column(name)]);
  const charts = [
    [`Diameter in ${unit}`, of("equivalent_diameter")],
    [`Area in ${unit}²`, of("area")],
    ["Objects an image", images.filter((image) => image.status === "counted").map(finds)],
    ["Score", objects.map((o) => o.score).filter((score) => score !== null)],
  ];
  $("#charts").append(...charts.filter(([, values]) => values.length > 1).map((c) => histogram(...c)));
}

const rowName = (row) => (row < 26 ? "" : "A") + String.fromCharCode(65 + row % 26);
const wellName = ([row, col]) => rowName(row) + String(col + 1).padStart(2, "0");

function grouped(list, key) {
  const groups = new Map();
  for (const each of list) (groups.get(key(each)) ?? groups.set(key(each), []).get(key(each))).push(each);
  return groups;
}

function wellCell(plate, members, most) {
  if (!members) return html("td", {});
  const counted = members.filter((image) => image.status === "counted");
  const mean = total(counted, finds) / counted.length, share = mean / most || 0;
  const name = wellName(members[0].well);
  const button = html("button", { title: `${name}: ${counted.length} of ${members.length} images counted` },
    (counted.length ? String(Math.round(mean)) : "NA") + (members.some((i) => i.unexplained) ? "?" : ""));
  button.onclick = () => show({ well: { name: `${plate} ${name}`, members } });
  const ink = share > 0.55 ? "#fff" : "#000";
  return html("td", { style: `background: hsl(207 65% ${94 - 62 * share}%); color: ${ink}` }, button);
}

function drawPlates() {
  const placed = images.filter((image) => image.well);
  const most = placed.reduce((highest, image) => Math.max(highest, finds(image)), 0);
  const [rows, columns] = PLATES.find(([r, c]) => placed.every(({ well }) => well[0] < r && well[1] < c));
  const across = [...Array(columns).keys()];
  for (const [plate, members] of grouped(placed, (image) => image.plate)) {
    const wells = grouped(members, (image) => wellName(image.well));
    const body = [...Array(rows).keys()].map((row) => html("tr", {}, html("th", {}, rowName(row)),
      across.map((col) => wellCell(plate, wells.get(wellName([row, col])), most))));
    const head = html("tr", {}, html("th", {}), across.map((col) => html("th", {}, String(col + 1))));
    $("#plates").append(html("div", {}, html("h2", {}, `${plate || "Plate"}: objects an image`),
      html("table", { class: "plate" }, head, body)));
  }
}

function description(object, image) {
  if (object.verdict === "missed") return `Missed: object ${object.id} of the truth`;
  const lines = [`${summary.categories[object.category]} ${object.id}`];
  if (object.verdict === "false") lines.push("False find");
  if (object.parent !== null) {
    const kept = image.objects.some((other) => other.id === object.parent && other.verdict !== "missed");
    lines.push(`${kept ? "Found beside" : "Split from"} ${object.parent}`);
  }
  if (object.score !== null) lines.push(`score: ${object.score.toFixed(2)}`);
  object.numbers.forEach((value, n) => {
    lines.push(`${summary.columns[n]}: ${typeof value === "number" ? number(value) : value ?? "NA"}`);
  });
  return lines.join("\n");
}

function outline(object, image) {
  const stroke = rgb(summary.colours[object.verdict]), tip = $("#tip");
  const path = svg("path", { d: object.path, stroke, class: object.verdict, "data-id": object.id });
  path.onpointermove = ({ clientX, clientY }) => {
    tip.textContent = description(object, image);
    tip.togglePopover(true);
    tip.style.left = `${clientX + (clientX > innerWidth / 2 ? -tip.offsetWidth - 16 : 16)}px`;
    tip.style.top = `${Math.max(Math.min(clientY, innerHeight - tip.offsetHeight - 4), 0)}px`;
  };
  path.onpointerleave = () => tip.togglePopover(false);
  return path;
}

function panels(image) {
  const [width, height] = image.size;
  if (!width) return html("p", {}, image.status);
  // Outlines run through pixels' centres.
  const frame = (href, ...over) => svg("svg", { viewBox: `0 0 ${width} ${height}` },
    href ? svg("image", { href, width, height, preserveAspectRatio: "none" }) : [],
    svg("g", { transform: "translate(.5 .5)" }, ...over));
  // Small objects go on top, so that one inside another can be pointed at.
  const area = column("area");
  const largestFirst = [...image.objects].sort((a, b) => (b.numbers[area] ?? 0) - (a.numbers[area] ?? 0));
  const size = Math.min(width / 30, 24);
  const ids = image.objects.filter((o) => o.numbers.length).map((o) =>
    svg("text", { x: o.at[0], y: o.at[1], "font-size": size, "stroke-width": size / 5 }, String(o.id)));
  const ignored = svg("path", { d: image.ignored, class: "ignored" });
  const picture = frame(image.picture, ignored, largestFirst.map((o) => outline(o, image)), ids);
  return image.sketch ? [picture, frame(image.sketch)] : picture;
}

function tally(list) {
  const notes = [`${total(list, finds).toLocaleString("en")} objects`];
  for (const verdict of ["unmixed", "false", "missed"]) {
    const sum = total(list, (image) => count(image, verdict));
    if (sum) notes.push(`${sum} ${verdict}`);
  }
  return notes.join(", ");
}

function figure(image) {
  const note = image.status === "counted" ? tally([image]) : image.status;
  const warning = image.unexplained
    ? html("strong", {}, ` ${Math.round(100 * image.unexplained)}% of what stands out has no outline`) : [];
  return html("figure", {}, html("div", { class: "panels" }, panels(image)),
    html("figcaption", {}, image.name, " ", html("span", {}, note), warning));
}

const ORDERS = {
  "Least certain first": (image) => (image.status === "unreadable" ? Infinity : image.doubt),
  ...(summary.judged && { "Most errors first": (image) => count(image, "false", "missed") }),
  ...(images.some((i) => count(i, "unmixed")) && { "Most unmixed first": (i) => count(i, "unmixed") }),
  "Most objects first": finds,
  "As in the file": () => 0,
};

function show(change) {
  Object.assign(state, { page: 0 }, change);
  const rank = ORDERS[$("#order").value], text = $("#search").value.toLowerCase();
  const chosen = (state.well?.members ?? images)
    .filter((image) => image.name.toLowerCase().includes(text))
    .map((image) => [rank(image), image])
    .sort((a, b) => b[0] - a[0] || 0);
  const first = state.page * PER_PAGE, shown = chosen.slice(first, first + PER_PAGE);
  $("main").replaceChildren(...shown.map(([, image]) => {
    const card = figure(image);
    card.firstChild.onclick = () => {
      $("#tip").togglePopover(false);
      $("dialog").replaceChildren(figure(image));
      $("dialog").showModal();
    };
    return card;
  }));
  $("#position").textContent = `${shown.length && first + 1} to ${first + shown.length} of ${chosen.length}`;
  $("#previous").disabled = !first;
  $("#next").disabled = first + PER_PAGE >= chosen.length;
  $("#everything").hidden = !state.well;
  $("#everything").textContent = `${state.well?.name} ✕`;
}

function drawLegend() {
  const key = (name, colour) => html("span", { style: `color: ${rgb(colour)}` }, name);
  for (const [verdict, name] of Object.entries(VERDICTS)) {
    if (images.some((image) => count(image, verdict))) $("#legend").append(key(name, summary.colours[verdict]));
  }
  if (images.some((image) => image.sketch)) {
    $("#legend").append(" Contours: ", ...Object.entries(summary.classes).map((entry) => key(...entry)));
    $("main").style.setProperty("--card", "600px");
  }
}

document.title = $("h1").textContent = summary.title;
const uncounted = images.filter((image) => image.status !== "counted").length;
const unexplained = images.filter((image) => image.unexplained).length;
$("#totals").textContent = `${images.length.toLocaleString("en")} images`
  + (uncounted ? ` (${uncounted} not counted)` : "")
  + (unexplained ? ` (${unexplained} with much left unexplained)` : "") + `, ${tally(images)}`
  + (summary.threshold === null ? "" : `, at a score of ${summary.threshold} or more`);
$("#order").append(...Object.keys(ORDERS).map((name) => html("option", {}, name)));
$("#order").onchange = $("#search").oninput = () => show({});
$("#everything").onclick = () => show({ well: null });
$("#previous").onclick = () => show({ page: state.page - 1 });
$("#next").onclick = () => show({ page: state.page + 1 });
$("#outlines").onchange = ({ target }) => document.body.classList.toggle("bare", !target.checked);
$("#ids").onchange = ({ target }) => document.body.classList.toggle("with-ids", target.checked);
$("dialog").onclick = () => $("dialog").close();
drawCharts();
drawPlates();
drawLegend();
show({});
