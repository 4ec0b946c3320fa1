// The frame of a chart: scales, ticks, grid lines and the axes' names.

const MARGIN = { left: 58, right: 16, top: 10, bottom: 34 };
const abbreviated = numberFormat({ notation: "compact", maximumSignificantDigits: 6 });

/** A span that ends on round numbers, with about `count` steps of 1, 2 or 5. */
function roundAxis(name, low, high, { count = 4, whole = false } = {}) {
  const rough = (high - low || Math.abs(high) || 1) / count, power = 10 ** Math.floor(Math.log10(rough));
  const step = Math.max([1, 2, 5, 10].find((each) => each * power >= rough) * power, whole ? 1 : 0);
  const first = Math.floor(low / step + 1e-9), last = Math.max(Math.ceil(high / step - 1e-9), first + 1);
  const ticks = range(last - first + 1).map((n) => (first + n) * step);
  const text = ticks.at(-1) < 10_000 ? exact : abbreviated;
  return { name, low: ticks[0], high: ticks.at(-1), step, ticks: ticks.map((tick) => [tick, text(tick)]) };
}

function timeAxis(values) {
  const low = lowest(values), high = highest(values), whole = values.every(Number.isInteger);
  const { ticks } = roundAxis(timeAxisName, low, high, { count: 6, whole });
  return { name: timeAxisName, low, high, ticks: ticks.filter(([tick]) => tick >= low && tick <= high) };
}

/** `marks` is given functions from values to places, and returns what to draw. */
function chart({ width, height, x, y, label }, marks) {
  const left = MARGIN.left, right = width - MARGIN.right, top = MARGIN.top, bottom = height - MARGIN.bottom;
  const scale = (axis, from, to) => (value) => from + (to - from) * (value - axis.low) / (axis.high - axis.low || 1);
  const toX = scale(x, left, right), toY = scale(y, bottom, top);
  return svg("svg", { class: "chart", width, height, role: "img", "aria-label": label },
    svg("g", { class: "y-axis" },
      y.ticks.map(([value, text]) => [
        svg("line", { class: "grid", x1: left, x2: right, y1: toY(value), y2: toY(value) }),
        svg("text", { x: left - 5, y: toY(value) + 4, "text-anchor": "end" }, text),
      ]),
      svg("text", { transform: `translate(11 ${(top + bottom) / 2}) rotate(-90)`, "text-anchor": "middle" }, y.name)),
    svg("g", { class: "x-axis", "text-anchor": "middle" },
      x.ticks.map(([value, text]) => svg("text", { x: toX(value), y: bottom + 14 }, text)),
      svg("text", { x: (left + right) / 2, y: height - 4 }, x.name)),
    marks(toX, toY));
}

const nowLine = (x, height) => svg("line", { class: "now", x1: x, x2: x, y1: MARGIN.top, y2: height - MARGIN.bottom });
