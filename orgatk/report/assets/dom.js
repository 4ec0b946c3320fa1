// Elements, lists and numbers. Users' text enters the page as text nodes, never as markup.

const $ = (selector) => document.querySelector(selector);

/** Attributes that are functions become event handlers, and those that are false are left out. */
function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node[name] = value;
    else if (value !== false) node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child) node.append(child);
  return node;
}

const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const classes = (flags) => Object.keys(flags).filter((name) => flags[name]).join(" ");
const rgb = (parts) => `rgb(${parts})`;

function refill(selector, ...children) {
  $(selector).replaceChildren();
  filled($(selector), {}, children);
}

function fillOrHide(selector, content) {
  $(selector).hidden = !content;
  refill(selector, content);
}

const range = (length) => [...Array(length).keys()];
const sum = (list, value) => list.reduce((total, each) => total + value(each), 0);
const highest = (values) => values.reduce((most, value) => Math.max(most, value), -Infinity);
const lowest = (values) => values.reduce((least, value) => Math.min(least, value), Infinity);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const distinct = (values) => [...new Set(values)];

function grouped(list, keyOf) {
  const groups = new Map();
  for (const each of list) {
    const key = keyOf(each);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(each);
  }
  return groups;
}

const collator = new Intl.Collator("en", { numeric: true });
/** Puts day2 before day10, and 0.15 before 0.3. */
const naturally = (a, b) => a - b || collator.compare(a, b);

/** Between the two nearest of the sorted values, as numpy has it. */
function quantile(sorted, share) {
  const place = share * (sorted.length - 1), below = sorted[Math.floor(place)];
  return below + (sorted[Math.ceil(place)] - below) * (place % 1);
}

const numberFormat = (options) => new Intl.NumberFormat("en", options).format;
const allDigits = numberFormat({ maximumSignificantDigits: 8, maximumFractionDigits: 0, roundingPriority: "morePrecision" });
/** As the tables have it. */
const exact = (value) => (typeof value === "number" ? allDigits(value) : String(value ?? "NA"));
/** For a median or a bin's edge. No digit before the point is lost. */
const brief = numberFormat({ maximumSignificantDigits: 3, maximumFractionDigits: 1, roundingPriority: "morePrecision" });
const compact = numberFormat({ notation: "compact", maximumSignificantDigits: 2 });
const plural = (count, noun) => `${exact(count)} ${noun}${count === 1 ? "" : "s"}`;
