// Zoom and pan in the viewer.

const MOST_ZOOM = 32;
const ZOOM_STEP = Math.SQRT2;
const DRAG_START = 4;

/** The point of the image at the middle of the stage. A zoom of null fits the whole image. */
const camera = { x: 0, y: 0, zoom: null };

const stageFrames = () => [...$("#stage").querySelectorAll("svg")];

function fittingZoom() {
  const { width, height } = stageFrames()[0].getBoundingClientRect(), { size } = images[state.image];
  return Math.min(width / size[0], height / size[1]);
}

const currentZoom = () => camera.zoom ?? fittingZoom();

/** An image that is larger than the stage always fills it, and a smaller one is centred. */
function moveCamera(changes = {}) {
  const frames = stageFrames();
  if (state.image === null || !frames.length) return;
  Object.assign(camera, changes);
  const zoom = currentZoom(), { size } = images[state.image], stage = frames[0].getBoundingClientRect();
  const width = stage.width / zoom, height = stage.height / zoom;
  const held = (centre, seen, whole) => (seen >= whole ? whole / 2 : clamp(centre, seen / 2, whole - seen / 2));
  camera.x = held(camera.x, width, size[0]);
  camera.y = held(camera.y, height, size[1]);
  for (const frame of frames) {
    frame.setAttribute("viewBox", [camera.x - width / 2, camera.y - height / 2, width, height].join(" "));
    frame.style.setProperty("--dot", 1.1 / zoom);
  }
  $("#stage").classList.toggle("close-up", zoom >= 6);
  $("#zoom").textContent = `${Math.round(100 * zoom)}%`;
}

/** What is at `offset` from the middle of the stage, in the screen's pixels, stays there. */
function zoomBy(factor, offset = [0, 0]) {
  if (!stageFrames().length) return;
  const before = currentZoom(), zoom = clamp(before * factor, Math.min(fittingZoom(), 1), MOST_ZOOM);
  const shift = 1 / before - 1 / zoom;
  moveCamera({ zoom, x: camera.x + offset[0] * shift, y: camera.y + offset[1] * shift });
}

function panBy(across, down) {
  if (stageFrames().length) moveCamera({ x: camera.x + across / currentZoom(), y: camera.y + down / currentZoom() });
}

function centreOn(box) {
  const [x, y] = centreOf(box);
  moveCamera({ x, y });
}

/** So that the object is about a quarter of the stage's height, with its neighbours in sight. */
function zoomTo(box) {
  const wanted = $("#stage").clientHeight / (4 * Math.max(box[2] - box[0], box[3] - box[1]));
  camera.zoom = Math.max(Math.min(wanted, 5), fittingZoom());
  centreOn(box);
}

function offsetOf({ target, clientX, clientY }) {
  const { left, top, right, bottom } = (target.closest("svg") ?? target).getBoundingClientRect();
  return [clientX - (left + right) / 2, clientY - (top + bottom) / 2];
}

/** `onClick` is for a press that did not become a drag. */
function listenToStage(onClick) {
  const stage = $("#stage");
  let last = null, isDragging = false;
  stage.onpointerdown = (event) => {
    if (event.isPrimary && event.button === 0) [last, isDragging] = [event, false];
  };
  stage.onpointermove = (event) => {
    if (!last || !event.isPrimary || !event.buttons) return;
    const across = last.clientX - event.clientX, down = last.clientY - event.clientY;
    isDragging ||= Math.hypot(across, down) >= DRAG_START;
    if (!isDragging) return;
    stage.setPointerCapture(event.pointerId);
    panBy(across, down);
    last = event;
  };
  stage.onpointerup = (event) => {
    if (last && !isDragging) onClick(event);
    last = null;
  };
  stage.ondblclick = (event) => zoomBy(2, offsetOf(event));
  stage.addEventListener("wheel", (event) => {
    event.preventDefault();
    // A pinch on a trackpad comes as small steps with Ctrl.
    zoomBy(Math.exp(-clamp(event.deltaY * (event.ctrlKey ? 5 : 1), -200, 200) / 400), offsetOf(event));
  }, { passive: false });
  new ResizeObserver(() => moveCamera()).observe(stage);
}
