// The 3D view: it redraws what a change of the selection touches, and saves itself as a picture.
import { connectCamera, fillsView, fitView, resetRotation } from "./camera.js";
import { cloudPoints, drawCloud, shownClouds } from "./clouds.js";
import { isCarried, linkRows, measured, positionsIn } from "./data.js";
import { byId, html } from "./dom.js";
import { LINK_KEYS, pickedLink, shownLinks } from "./links.js";
import { drawLinks, drawModel, drawOverlay, drawPickedLink, endsOf } from "./molecules.js";
import { connectPicking } from "./picking.js";
import { layOutKeys } from "./plotting.js";
import { save } from "./saving.js";
import { selection, watch } from "./selection.js";
import { stageKeys } from "./stage.js";

const PNG_SIDE = 3200; // px along the longer side: 27 cm at 300 dots an inch.
const element = byId("viewer");
const stale = new Set(); // The layers to redraw, and "view" if the models may have left it.
const shapes = { links: [], clouds: [], picked: [] };
let viewer;
let links = [];
let hasBeenFitted = false;

const shownRanks = () =>
  isCarried(selection.model) ? [selection.model, selection.overlay].filter(isCarried) : [];
const shownPoints = () =>
  shownRanks()
    .flatMap((rank) => positionsIn(rank).ofAtoms)
    .filter(Boolean)
    .concat(shownClouds().flatMap(cloudPoints));

function fit(points = shownPoints()) {
  if (points.length && element.clientHeight)
    fitView(viewer, points, element.clientWidth / element.clientHeight, shownPoints());
}

/** Leave the camera as it is if the models fit it, so that a fixed subunit stays put. */
function keepInView() {
  if (!hasBeenFitted || !fillsView(viewer, shownPoints(), element)) fit();
  hasBeenFitted ||= element.clientHeight > 0;
}

export function zoomToLink() {
  if (!viewer || !pickedLink() || !isCarried(selection.model)) return;
  const around = (end) =>
    [-8, 8].map((shift) => ({ x: end.x + shift, y: end.y + shift, z: end.z + shift }));
  fit(endsOf(pickedLink()).flatMap(around));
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
    if (ranks.length > 1) drawOverlay(viewer);
    const missing = [selection.model, selection.overlay].find((rank) => rank && !isCarried(rank));
    byId("viewer-note").textContent = missing
      ? `This page has no room for model ${missing}'s atoms. They are in model_${missing}.cif, in the result folder.`
      : "";
  }
  if (stale.has("links")) {
    links = ranks.length && selection.showLinks ? shownLinks() : [];
    replaceShapes("links", () => drawLinks(viewer, links));
  }
  if (stale.has("clouds"))
    replaceShapes("clouds", () => shownClouds().map((cloud) => drawCloud(viewer, cloud)));
  if (shapes.picked.length) viewer.removeAllLabels(); // It draws a frame, even with none to remove.
  replaceShapes("picked", () =>
    ranks.flatMap((rank) => {
      const link = measured(linkRows[selection.link], rank);
      return link ? drawPickedLink(viewer, link, rank) : [];
    }),
  );
  viewer.render();
  if (stale.has("view")) keepInView();
  stale.clear();
  const drawnResidues = ranks.length
    ? positionsIn(selection.model).ofResidues.filter(Boolean).length
    : 0;
  Object.assign(element.dataset, {
    models: ranks.join(" "),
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

/** Save the view, large and with its keys below it. */
function savePng() {
  const { clientWidth: width, clientHeight: height } = element;
  const source = element.querySelector("canvas");
  const scale = PNG_SIDE / Math.max(width, height);
  // The library takes the size of its canvas from this, and scales its labels to match.
  const screenRatio = Object.getOwnPropertyDescriptor(window, "devicePixelRatio");
  Object.defineProperty(window, "devicePixelRatio", { value: scale, configurable: true });
  viewer.resize();
  const keys = layOutKeys(stageKeys(), width - 16);
  const picture = html("canvas", {
    width: source.width,
    height: source.height + scale * (keys.at(-1).y + 24),
  });
  const pen = picture.getContext("2d");
  pen.fillStyle = "white";
  pen.fillRect(0, 0, picture.width, picture.height);
  pen.drawImage(source, 0, 0);
  Object.defineProperty(window, "devicePixelRatio", screenRatio);
  viewer.resize();

  pen.scale(scale, scale);
  pen.font = "12px Helvetica, Arial, sans-serif";
  for (const { text, mark, x, y } of keys) {
    pen.fillStyle = mark;
    pen.fillRect(x + 8, height + y + 4, 10, 10);
    pen.fillStyle = "black";
    pen.fillText(text, x + 22, height + y + 13);
  }
  picture.toBlob((blob) => save(`model_${shownRanks().join("_over_")}.png`, blob));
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
  connectCamera(viewer, () => {
    resetRotation(viewer);
    fit();
  });
  connectPicking(viewer, () => (stale.size ? [] : links));
  byId("save-png").onclick = savePng;
  new ResizeObserver(() => element.dataset.drawn && keepInView()).observe(element);
  watch(["model", "overlay", "colouring"], () => invalidate("models"));
  watch(["model", "overlay", "density"], () => invalidate("view"));
  watch(["density"], () => invalidate("clouds"));
  watch([...LINK_KEYS, "showLinks"], () => invalidate("links"));
  watch(["link"], () => invalidate("picked"));
}
