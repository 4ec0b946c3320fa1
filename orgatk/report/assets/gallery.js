// The chosen images, a page at a time.

const PER_PAGE = 24;

/** Those on the page, by their images. They are kept while they stay on it. */
let cards = new Map();

function newCard(image) {
  const details = detailsOf(image), caption = html("figcaption", {});
  const onclick = (event) => openSearched(image, findAt(event));
  const onkeydown = (event) => event.key === "Enter" && event.target.click();
  const pictures = html("div",
    { class: "pictures", tabindex: 0, role: "button", "aria-label": `Open ${image.name}`, onclick, onkeydown },
    picturesOf(image, details));
  return { details, pictures, caption, figure: html("figure", {}, pictures, caption) };
}

function drawGallery(chosen) {
  state.page = clamp(state.page, 0, Math.max(Math.ceil(chosen.length / PER_PAGE) - 1, 0));
  const first = PER_PAGE * state.page;
  const shown = inOrder(chosen).slice(first, first + PER_PAGE), before = [...cards.keys()];
  cards = new Map(shown.map((image) => [image, cards.get(image) ?? newCard(image)]));
  for (const [image, { details, pictures, caption }] of cards) {
    redrawMarks(pictures, image, details);
    caption.replaceChildren();
    filled(caption, {}, captionOf(image));
  }
  if (shown.length !== before.length || shown.some((image, n) => image !== before[n])) {
    refill("main", [...cards.values()].map(({ figure }) => figure));
  }
  $("#position").textContent = shown.length
    ? `${exact(first + 1)} to ${exact(first + shown.length)} of ${exact(chosen.length)}` : "No image matches";
  $("#previous").disabled = !first;
  $("#next").disabled = first + PER_PAGE >= chosen.length;
}

function turnPage(step) {
  go({ page: state.page + step });
  $("#gallery").scrollIntoView();
}
