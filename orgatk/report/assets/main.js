// Draws the page from the state, and starts it.

function drawOverview() {
  const chosen = chosenImages(), isPart = chosen.length < images.length;
  $("#chosen").textContent = isPart ? `Showing ${state.plate ? `${state.plate}: ` : ""}${totalsText(chosen)}` : "";
  drawCharts(chosen);
  drawPlates(chosen);
  drawCurves();
  drawChosenGrowth();
  drawGallery(chosen);
}

function draw() {
  const isViewing = state.image !== null;
  $("#tip").hidden = true;
  $("#viewer").hidden = !isViewing;
  $("#overview").inert = isViewing;
  $("#totals").textContent = totalsText(images);
  drawControls();
  if (isViewing) {
    drawViewer();
  } else {
    viewed = null;
    $("#stage").replaceChildren();
    drawOverview();
  }
}

function followAddress() {
  readAddress();
  draw();
}

document.title = $("h1").textContent = report.title;
$("#plate-maps").hidden = !plateMaps.length;
if (report.contourClasses) $("main").style.setProperty("--card", "560px");
new ResizeObserver(() => document.documentElement.style.setProperty("--header", `${$("header").offsetHeight}px`))
  .observe($("header"));
document.onpointermove = showTip;
window.onresize = () => state.image === null && drawCharts(chosenImages());
window.onpopstate = followAddress;
setUpControls();
listenToStage(selectAt);
followAddress();
