// All that the reader has chosen. The address holds it, so Back, Forward and bookmarks work.

const DEFAULTS = {
  threshold: report.thresholds[report.startLevel],
  frame: null, // An index into `times`.
  search: "",
  only: {}, // A value for some of the fields.
  plate: null,
  by: "",
  shade: "count",
  order: "doubt",
  page: 0,
  outlines: true,
  ids: false,
  under: false,
  tracks: hasTracks && !report.hasTruth,
  image: null, // The index of the one in the viewer.
  object: null, // The id of the find that is selected there.
  track: null, // The track that is followed there.
};
const state = { ...DEFAULTS };

function address() {
  const changed = Object.entries(state)
    .map(([key, value]) => [key, JSON.stringify(value)])
    .filter(([key, text]) => text !== JSON.stringify(DEFAULTS[key]));
  return `#${new URLSearchParams(changed)}`;
}

/** A link to an earlier version of the report may name what is no longer there. */
function readAddress() {
  const stated = new URLSearchParams(location.hash.slice(1));
  for (const [key, fallback] of Object.entries(DEFAULTS)) {
    try {
      const value = JSON.parse(stated.get(key)) ?? fallback;
      state[key] = fallback === null || typeof value === typeof fallback ? value : fallback;
    } catch {
      state[key] = fallback;
    }
  }
  if (!images[state.image]) state.image = null;
  if (times[state.frame] === undefined) state.frame = null;
  if (!report.thresholds.includes(state.threshold)) state.threshold = DEFAULTS.threshold;
  if (!ORDERS.has(state.order)) state.order = DEFAULTS.order;
  if (!SHADES.has(state.shade)) state.shade = DEFAULTS.shade;
  if (!GROUPINGS.has(state.by)) state.by = DEFAULTS.by;
}

/** Shows a change and leaves the address alone, as while a slider is held. */
function preview(changes) {
  Object.assign(state, changes);
  draw();
}

/** Shows a change as a step that Back undoes, or else as a part of the last step. */
function go(changes, { isNewStep = true } = {}) {
  Object.assign(state, changes);
  if (address() !== (location.hash || "#")) history[isNewStep ? "pushState" : "replaceState"](null, "", address());
  draw();
}
