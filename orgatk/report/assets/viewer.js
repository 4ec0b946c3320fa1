// One image across the whole window.

/** The image that is open, with its details and the track that is being followed. */
let viewed = null;

const boxOf = (find) => viewed.details.boxes[viewed.image.finds.indexOf(find)];

const openImage = (image, find) => go({ image: image.index, object: find?.id ?? null, track: null });

function showObject(image, find) {
  openImage(image, find);
  zoomTo(boxOf(find));
}

/** Close up, if it holds the object that is being searched for. */
function openSearched(image, otherwise) {
  const sought = soughtFinds() && image.finds.find(soughtFinds());
  if (sought) showObject(image, sought);
  else openImage(image, otherwise);
}

/** The images that Previous and Next go through, and the place of the open one among them. */
function neighbours() {
  const image = images[state.image], chosen = inOrder(chosenImages());
  const list = chosen.includes(image) ? chosen : inOrder(images);
  return { list, place: list.indexOf(image) };
}

function stepImage(step) {
  const { list, place } = neighbours(), image = list[place + step];
  if (image) openImage(image);
}

/** The changes that show another frame of the open series, with the same organoid selected. */
function toFrame(image) {
  const track = followedTrack(), find = image.finds.find((each) => track !== null && each.track === track);
  const frame = state.frame === null ? null : times.indexOf(image.timePoint);
  return { image: image.index, object: find?.id ?? null, track, frame };
}

function stepTime(step) {
  const frames = framesOf(images[state.image]), image = frames[frames.indexOf(images[state.image]) + step];
  if (image) go(toFrame(image));
}

const selectedFind = () => images[state.image].finds.find(({ id }) => id === state.object);

/** It is remembered through the frames in which it has no find. */
const followedTrack = () => (selectedFind() ? selectedFind().track ?? null : state.track);

function selectAt(event) {
  go({ object: findAt(event)?.id ?? null, track: null }, { isNewStep: false });
}

function drawSelection(image, details, find) {
  const object = find && { find, image, details, verdict: verdictOf(find, image, level()) };
  fillOrHide("#selection", object && [
    html("h2", {}, headingOf(object)),
    notesOf(object).map((note) => html("p", { class: "warning" }, note)),
    html("dl", {}, allNumbersOf(object).map(([name, value]) => [html("dt", {}, name), html("dd", {}, value)])),
  ]);
}

function shrinkingNote({ side, size }) {
  const whole = Math.max(...size);
  return side && side < whole && [" ", html("strong", { class: "warning" },
    `shrunk to ${exact(side)} of ${exact(whole)} px to keep this file small (see --full-size)`)];
}

function drawViewer() {
  const image = images[state.image], earlier = viewed?.image, find = selectedFind();
  if (image !== earlier) {
    viewed = { image, details: detailsOf(image) };
    refill("#stage", picturesOf(image, viewed.details));
    // Through a series the camera stays where it is, or goes with the selected organoid.
    if (!framesOf(image).includes(earlier)) moveCamera({ zoom: null });
    else if (find) centreOn(boxOf(find));
    else moveCamera();
  }
  redrawMarks($("#stage"), image, viewed.details, state.object);
  refill("#image-caption", captionOf(image), shrinkingNote(image));
  fillOrHide("#growth", growthPanel([framesOf(image)], GROWTH, image.time, followedTrack()));
  drawSelection(image, viewed.details, find);
  const { list, place } = neighbours();
  $("#image-position").textContent = `${exact(place + 1)} of ${exact(list.length)}`;
  $("#previous-image").disabled = place === 0;
  $("#next-image").disabled = place === list.length - 1;
}

const closeViewer = () => go({ image: null, object: null, track: null });
