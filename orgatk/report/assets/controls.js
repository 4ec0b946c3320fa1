// The controls. They only change the state, and are set from it, so the two cannot disagree.

const TOGGLES = ["outlines", "ids", "under", "tracks"];
const MENUS = { order: ORDERS, shade: SHADES, by: GROUPINGS };
const PAN_STEP = 120;

const toggle = (key) => go({ [key]: !state[key] }, { isNewStep: false });

const KEYS = {
  o: () => toggle("outlines"),
  i: () => toggle("ids"),
  u: () => toggle("under"),
  t: () => hasTracks && toggle("tracks"),
};
const VIEWER_KEYS = {
  ...KEYS,
  escape: closeViewer,
  arrowleft: ({ shiftKey }) => (shiftKey ? panBy(-PAN_STEP, 0) : stepImage(-1)),
  arrowright: ({ shiftKey }) => (shiftKey ? panBy(PAN_STEP, 0) : stepImage(1)),
  arrowup: () => panBy(0, -PAN_STEP),
  arrowdown: () => panBy(0, PAN_STEP),
  ",": () => stepTime(-1),
  ".": () => stepTime(1),
  "+": () => zoomBy(ZOOM_STEP),
  "=": () => zoomBy(ZOOM_STEP),
  "-": () => zoomBy(1 / ZOOM_STEP),
  0: () => moveCamera({ zoom: null }),
  1: () => moveCamera({ zoom: 1 }),
};
const BUTTONS = {
  previous: () => turnPage(-1),
  next: () => turnPage(1),
  everything: () => go({ search: "", only: {}, plate: null, frame: null, page: 0 }),
  "threshold-reset": () => go({ threshold: DEFAULTS.threshold }),
  "all-times": () => go({ frame: null, page: 0 }),
  close: closeViewer,
  "previous-image": () => stepImage(-1),
  "next-image": () => stepImage(1),
  "zoom-in": VIEWER_KEYS["+"],
  "zoom-out": VIEWER_KEYS["-"],
  fit: VIEWER_KEYS[0],
  "actual-size": VIEWER_KEYS[1],
};

function onKey(event) {
  const key = event.key.toLowerCase(), { target } = event;
  const isTheControls = target.matches("#search, select") || (target.type === "range" && key.startsWith("arrow"));
  const action = (state.image === null ? KEYS : VIEWER_KEYS)[key];
  if (!action || isTheControls || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action(event);
}

/** A whole drag is one step for Back. After it, the arrow keys go through the images again. */
function listenToSlider(slider, changesAt) {
  slider.oninput = () => preview(changesAt(slider.valueAsNumber));
  slider.onchange = () => go({});
  slider.onpointerup = () => state.image !== null && setTimeout(() => slider.blur());
}

function listenToSearch(box) {
  box.oninput = () => {
    const isTypingOn = state.search && box.value && state.image === null;
    go({ search: box.value, page: 0, image: null }, { isNewStep: !isTypingOn });
  };
  box.onkeydown = ({ key }) => {
    const [image] = key === "Enter" ? inOrder(chosenImages()) : [];
    if (!image) return;
    openSearched(image);
    box.blur();
  };
}

function filterMenu([name, values]) {
  const onchange = ({ target }) => {
    const only = Object.entries({ ...state.only, [name]: target.value }).filter(([, value]) => value);
    go({ only: Object.fromEntries(only), plate: null, page: 0 });
  };
  return html("label", {}, name, html("select", { "data-field": name, onchange },
    html("option", { value: "" }, "all"), values.map((value) => html("option", { value }, value))));
}

function setUpControls() {
  for (const [id, action] of Object.entries(BUTTONS)) $(`#${id}`).onclick = action;
  for (const key of TOGGLES) $(`#${key}`).onchange = () => toggle(key);
  for (const [key, entries] of Object.entries(MENUS)) {
    refill(`#${key}`, [...entries].map(([value, { name }]) => html("option", { value }, name)));
    $(`#${key}`).onchange = ({ target }) => go({ [key]: target.value, page: 0 });
  }
  refill("#filters", [...fields].map(filterMenu));
  listenToSearch($("#search"));
  $("#threshold").min = report.thresholds.find((score) => Math.round(100 * score) / 100 === score) ?? 0;
  listenToSlider($("#threshold"), (threshold) => ({ threshold }));
  listenToSlider($("#time"), (frame) =>
    (state.image === null ? { frame, page: 0 } : toFrame(framesOf(images[state.image])[frame])));
  // With all times shown, the handle rests on the first, and a click on it changes no value.
  $("#time").onclick = () => state.image === null && go({ frame: $("#time").valueAsNumber, page: 0 });
  document.onkeydown = onKey;

  $("#threshold-control").hidden = !hasScores;
  $("#under").parentNode.hidden = !hasScores;
  $("#no-low-scores").hidden = !lacksLowScores;
  $("#tracks").parentNode.hidden = !hasTracks;
  $("#by").parentNode.hidden = GROUPINGS.size === 1;
  for (const node of document.querySelectorAll(".timed")) node.hidden = !times.length;
}

/** In the viewer it goes through one series, and otherwise through the whole experiment. */
function drawTimeControl() {
  const image = images[state.image], steps = image ? framesOf(image).map(({ time }) => time) : times;
  const time = image ? image.time : times[state.frame];
  $("#time-control").hidden = steps.length < 2;
  $("#time").max = steps.length - 1;
  $("#time").value = Math.max(steps.indexOf(time), 0);
  $("#time-value").textContent = time === undefined ? "all" : `${exact(time)} ${report.timeUnit ?? ""}`;
  $("#all-times").hidden = Boolean(image);
  $("#all-times").disabled = state.frame === null;
}

function drawLegend() {
  const byVerdict = !state.tracks;
  const isDrawn = {
    found: byVerdict,
    unmixed: byVerdict && hasUnmixed,
    false: byVerdict && report.hasTruth,
    missed: report.hasTruth,
    unjudged: byVerdict && report.hasTruth && images.some((image) => !image.truths),
    under: state.under,
  };
  const key = (name, colour = [255, 255, 255]) => html("span", { style: `color: ${rgb(colour)}` }, name);
  refill("#legend",
    Object.entries(report.verdicts).map(([verdict, { name, colour }]) => isDrawn[verdict] && key(name, colour)),
    hasMended && key("dashed: mended"),
    report.contourClasses && ["Contours:", Object.entries(report.contourClasses).map((entry) => key(...entry))]);
}

function drawControls() {
  for (const key of TOGGLES) $(`#${key}`).checked = state[key];
  for (const key of [...Object.keys(MENUS), "search", "threshold"]) $(`#${key}`).value = state[key];
  for (const menu of $("#filters").querySelectorAll("select")) menu.value = state.only[menu.dataset.field] ?? "";
  $("#threshold-value").textContent = exact(state.threshold);
  $("#threshold-reset").disabled = state.threshold === DEFAULTS.threshold;
  $("#under").disabled = lacksLowScores && level() === 0;
  $("#everything").hidden = !isFiltered() || state.image !== null;
  drawTimeControl();
  drawLegend();
}
