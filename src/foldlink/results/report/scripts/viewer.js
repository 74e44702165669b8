// The 3D view: it redraws what a change of the selection touches, and keeps its subject in sight.
import {
  connectCamera,
  fillsView,
  fitView,
  isInView,
  resetRotation,
  turnSideways,
} from "./camera.js";
import { CLOUD_KEYS, cloudPoints, drawCloud, shownClouds } from "./clouds.js";
import { isCarried, linkRows, measured, modelName, overlaidBy, positionsIn } from "./data.js";
import { byId } from "./dom.js";
import { LINK_KEYS, pickedLink, shownLinks } from "./links.js";
import { drawLinks, drawModel, drawOverlay, drawPickedLink, endsOf } from "./molecules.js";
import { connectPicking } from "./picking.js";
import { selection, watch } from "./selection.js";
import { savePng } from "./snapshot.js";
import { spotOf } from "./spots.js";

const SURROUNDINGS = 8; // Å that are seen around a link or a spot.
const element = byId("viewer");
const stale = new Set(); // The layers to redraw, and "view" if the models may have left it.
const shapes = { links: [], clouds: [], picked: [] };
let viewer;
let links = [];
let hasBeenFitted = false;

const wantedRanks = () => [selection.model, ...overlaidBy(selection.overlay)];
const shownRanks = () =>
  isCarried(selection.model) ? wantedRanks().filter(isCarried) : [];
const shownPoints = () =>
  shownRanks()
    .flatMap((rank) => positionsIn(rank).ofAtoms)
    .filter(Boolean)
    .concat(shownClouds().flatMap(cloudPoints));

const placesOf = (some) => some.map(({ index }) => positionsIn(selection.model).ofResidues[index]);
const withSurroundings = (points) =>
  points.flatMap(({ x, y, z }) =>
    [-SURROUNDINGS, SURROUNDINGS].map((shift) => ({ x: x + shift, y: y + shift, z: z + shift })),
  );

/** What the view is of: the marked spot, or else all that is shown. */
function subjectPoints() {
  const spot = spotOf(selection);
  return spot ? withSurroundings(placesOf(spot.framed)) : shownPoints();
}

function fit(points = subjectPoints()) {
  if (points.length && element.clientHeight)
    fitView(viewer, points, element.clientWidth / element.clientHeight, shownPoints());
}

function resetView() {
  const spot = spotOf(selection);
  if (spot) turnSideways(viewer, spot.sides.map(placesOf));
  else resetRotation(viewer);
  fit();
}

/** Leave the camera as it is if the models fit it, so that a fixed subunit stays put. */
function keepInView() {
  if (!hasBeenFitted || !fillsView(viewer, subjectPoints(), element)) fit();
  hasBeenFitted ||= element.clientHeight > 0;
}

const pickedEnds = () => (pickedLink() && isCarried(selection.model) ? endsOf(pickedLink()) : []);

export function zoomToLink() {
  if (viewer) fit(withSurroundings(pickedEnds()));
}

function replaceShapes(layer, draw) {
  for (const shape of shapes[layer].toReversed()) viewer.removeShape(shape);
  shapes[layer] = draw();
}

function redraw() {
  if (!stale.size) return;
  const ranks = shownRanks();
  if (stale.has("models")) {
    viewer.removeAllModels();
    if (ranks.length) drawModel(viewer);
    for (const rank of ranks.slice(1)) drawOverlay(viewer, rank);
    const missing = wantedRanks().find((rank) => !isCarried(rank));
    byId("viewer-note").textContent = missing
      ? `This page has no room for model ${missing}'s atoms. They are in model_${missing}.cif, in the result folder.`
      : "";
  }
  if (stale.has("links")) {
    links = ranks.length && selection.showLinks ? shownLinks() : [];
    replaceShapes("links", () => drawLinks(viewer, links));
  }
  if (stale.has("clouds"))
    replaceShapes("clouds", () => shownClouds().flatMap((cloud) => drawCloud(viewer, cloud)));
  if (shapes.picked.length) viewer.removeAllLabels(); // It draws a frame, even with none to remove.
  replaceShapes("picked", () =>
    ranks.flatMap((rank) => {
      const link = measured(linkRows[selection.link], rank);
      return link ? drawPickedLink(viewer, link, rank) : [];
    }),
  );
  viewer.render();
  if (stale.has("spot") && selection.spot) resetView();
  if (stale.has("view")) keepInView();
  if (stale.has("picked") && !isInView(viewer, pickedEnds(), element)) zoomToLink();
  stale.clear();
  const drawnResidues = ranks.length
    ? positionsIn(selection.model).ofResidues.filter(Boolean).length
    : 0;
  Object.assign(element.dataset, {
    models: ranks.join(" "),
    surfaces: shapes.clouds.length,
    drawn: `${drawnResidues} residues, ${links.length} links`,
  });
  element.ariaBusy = "false";
}

/** Redraw once the rest of the page has been painted, and only once for many quick changes. */
function invalidate(layer) {
  stale.add(layer);
  element.ariaBusy = "true";
  setTimeout(redraw, 20);
}

export function startViewer() {
  try {
    viewer = $3Dmol.createViewer(element, {
      backgroundColor: "white",
      antialias: true,
      disableFog: true,
    });
    resetRotation(viewer);
  } catch {
    viewer = undefined;
    byId("viewer-note").textContent =
      "This browser cannot draw in 3D, which needs WebGL. Open a model's file in your own viewer.";
    element.parentElement.querySelector(".tools").hidden = true;
    return;
  }
  connectCamera(viewer, resetView);
  connectPicking(viewer, () => (stale.size ? [] : links));
  const fileName = (rank) => (rank > 0 ? rank : modelName(rank).replace(/\W+/g, "_"));
  byId("save-png").onclick = () =>
    savePng(viewer, `model_${shownRanks().map(fileName).join("_over_")}.png`);
  // Its height alone changes with the words below it, which must not undo a zoom.
  let width = element.clientWidth;
  new ResizeObserver(() => {
    if (element.dataset.drawn && (width !== element.clientWidth || !hasBeenFitted)) keepInView();
    width = element.clientWidth;
  }).observe(element);
  watch(["model", "overlay", "colouring", "spot"], () => invalidate("models"));
  watch(["model", "overlay", "density", "showMap", "spot"], () => invalidate("view"));
  watch(["spot"], () => invalidate("spot"));
  watch(CLOUD_KEYS, () => invalidate("clouds"));
  watch([...LINK_KEYS, "showLinks"], () => invalidate("links"));
  watch(["link"], () => invalidate("picked"));
}
