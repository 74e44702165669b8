// Moving the 3D view: fitting it to the models, and the mouse, touch and keys.
import { data } from "./data.js";
import { byId } from "./dom.js";

// 3Dmol.js's camera: where it stands, and the tangent of half its vertical field of view.
const CAMERA_Z = 150;
const HALF_VIEW = Math.tan((10 * Math.PI) / 180);
const RIBBON_REACH = 4; // Å by which a cartoon may stand out from its atoms.
const FILL = 0.9; // The share of the view's height or width that a fitted model takes.
const LEAST_FILL = 0.55; // With less, or with less of a margin than this, a model is fitted anew.
const MARGIN = 0.03;
const ZOOM_STEP = 1.25;
const TURN_STEP = 15; // Degrees for a key.

const extent = (values) => [
  values.reduce((a, b) => Math.min(a, b), Infinity),
  values.reduce((a, b) => Math.max(a, b), -Infinity),
];
// The library's vectors turn the opposite way to the models that it draws.
export const turned = ({ x, y, z }, quaternion) =>
  new $3Dmol.Vector3(x, y, z).applyQuaternion(quaternion.clone().inverse());
export const rotationOf = (viewer) => new $3Dmol.Quaternion(...viewer.getView().slice(4, 8));

/**
 * Move the camera, without turning it, until some points fill the view.
 *
 * `aspect` is the view's width over its height. `everything` is all that must not be clipped in depth.
 */
export function fitView(viewer, points, aspect, everything = points) {
  const rotation = rotationOf(viewer);
  const seen = points.map((point) => turned(point, rotation));
  const middle = (axis) => {
    const [low, high] = extent(seen.map((point) => point[axis]));
    return (low + high) / 2;
  };
  const centre = new $3Dmol.Vector3(middle("x"), middle("y"), middle("z"));
  let distance = 0;
  for (const { x, y, z } of seen) {
    const across = Math.max(
      (Math.abs(x - centre.x) + RIBBON_REACH) / aspect,
      Math.abs(y - centre.y) + RIBBON_REACH,
    );
    distance = Math.max(distance, z - centre.z + across / (FILL * HALF_VIEW));
  }
  const target = turned(centre, rotation.clone().inverse());
  const radius = everything.reduce((most, point) => Math.max(most, target.distanceTo(point)), 0);
  viewer.setSlab(-3 * radius - 50, 3 * radius + 50);
  viewer.setView([
    -target.x,
    -target.y,
    -target.z,
    CAMERA_Z - distance,
    ...viewer.getView().slice(4, 8),
    0,
    0,
  ]);
}

/** Turn the view back to the side from which model 1 is widest. */
export function resetRotation(viewer) {
  viewer.setView([...viewer.getView().slice(0, 4), ...data.orientation]);
}

/** Turn the view until two groups of points lie side by side, so that neither hides the other. */
export function turnSideways(viewer, groups) {
  resetRotation(viewer);
  if (!groups.every((points) => points.length)) return;
  const mean = (points, axis) => points.reduce((sum, one) => sum + one[axis], 0) / points.length;
  const [x, y, z] = ["x", "y", "z"].map((axis) => mean(groups[1], axis) - mean(groups[0], axis));
  const seen = turned({ x, y, z }, rotationOf(viewer));
  // Tip the line between them into the plane of the screen.
  const across = Math.hypot(seen.x, seen.y) || 1;
  const degrees = (Math.atan2(seen.z, across) * 180) / Math.PI;
  turn(viewer, (degrees * seen.x) / across, (-degrees * seen.y) / across);
}

/** Return the points' least and greatest shares of an element's width, and of its height. */
function spansIn(viewer, points, element) {
  const box = element.getBoundingClientRect();
  const onScreen = viewer.modelToScreen(points);
  return [
    extent(onScreen.map(({ x }) => (x - box.left - scrollX) / box.width)),
    extent(onScreen.map(({ y }) => (y - box.top - scrollY) / box.height)),
  ];
}

export const isInView = (viewer, points, element) =>
  spansIn(viewer, points, element).every(([low, high]) => low > MARGIN && high < 1 - MARGIN);

/** Say whether the points all lie inside an element, and take up much of it. */
export const fillsView = (viewer, points, element) =>
  isInView(viewer, points, element) &&
  spansIn(viewer, points, element).some(([low, high]) => high - low > LEAST_FILL);

/** Turn the models by some degrees to the right, and downwards. */
function turn(viewer, right, down) {
  const degrees = Math.hypot(right, down);
  if (degrees)
    viewer.rotate(
      degrees,
      turned({ x: down / degrees, y: right / degrees, z: 0 }, rotationOf(viewer).inverse()),
    );
}

/** Connect the buttons, keys, wheel and touch. Plain scrolling is left to the page. */
export function connectCamera(viewer, reset) {
  const element = byId("viewer");
  const zoom = (steps) => viewer.zoom(ZOOM_STEP ** steps);
  byId("zoom-in").onclick = () => zoom(1);
  byId("zoom-out").onclick = () => zoom(-1);
  byId("reset").onclick = reset;

  const keys = {
    ArrowLeft: () => turn(viewer, -TURN_STEP, 0),
    ArrowRight: () => turn(viewer, TURN_STEP, 0),
    ArrowUp: () => turn(viewer, 0, -TURN_STEP),
    ArrowDown: () => turn(viewer, 0, TURN_STEP),
    "+": () => zoom(1),
    "=": () => zoom(1),
    "-": () => zoom(-1),
    0: reset,
  };
  element.onkeydown = (event) => {
    if (!keys[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    keys[event.key]();
  };

  // The library would take every wheel and touch event for itself, so none is let through to it.
  const intercept = (type, handle = () => {}) =>
    element.addEventListener(
      type,
      (event) => {
        event.stopPropagation();
        handle(event);
      },
      { capture: true, passive: false },
    );
  intercept("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return; // A pinch on a touchpad comes with ctrlKey too.
    event.preventDefault();
    zoom(Math.max(-1, Math.min(1, -event.deltaY / 40)));
  });
  intercept("touchstart");
  intercept("touchmove");
  // The style sheet lets a finger that starts upwards or downwards scroll. Any other turns the view.
  let finger;
  element.addEventListener("pointerdown", (event) => (finger = event));
  element.addEventListener("pointermove", (event) => {
    if (event.pointerType !== "touch" || event.pointerId !== finger?.pointerId) return;
    turn(viewer, (event.clientX - finger.clientX) / 2, (event.clientY - finger.clientY) / 2);
    finger = event;
  });
}
