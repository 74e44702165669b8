// The one selection that the 3D view, the tables and the plots all follow.
//
// It is kept in the address, so it survives Back and a reload, and can be sent to someone else.
import { chains, data, linkRows, proteinChains } from "./data.js";
import { isSpot } from "./spots.js";

export const NO_LINK = -1;
export const NO_FILTERS = { status: "", protein: "", partner: "", fate: "", search: "" };

function firstColouring() {
  if (data.opensOnComparison && data.moved.length) return "moved";
  return !data.isComplex && chains[0].hasConfidence ? "confidence" : "protein";
}

const DEFAULTS = {
  model: 1,
  overlay: data.opensOnComparison ? data.mainReference : 0, // A second model, a reference, or 0.
  link: NO_LINK, // An index into linkRows.
  chain: proteinChains[0].index, // The one whose sequence is plotted, if there are too many for all.
  colouring: firstColouring(),
  showLinks: true,
  density: "", // "all", or the index of one.
  showMap: Boolean(data.emMap),
  showUnexplained: false,
  contour: data.emMap?.contour ?? 0, // Which of the map's levels, from 1.
  spot: "", // Such as "interface 3" or "group 1".
  pae: 0, // An index into data.paes.
  ...NO_FILTERS,
};

export const selection = { ...DEFAULTS };
const watchers = [];
const controls = [...document.querySelectorAll("[data-selects]")];

/** Call `draw` at the start, and whenever one of these parts of the selection has changed, or the "width". */
export function watch(keys, draw) {
  watchers.push({ keys, draw });
}

/** Change some parts of the selection. */
export function select(changes) {
  const before = { ...selection };
  Object.assign(selection, changes);
  // To choose the overlaid model is to swap the two.
  if (selection.overlay === selection.model)
    selection.overlay = before.model === selection.model ? 0 : before.model;
  showInControls();
  writeAddress();
  for (const { keys, draw } of watchers)
    if (keys.some((key) => selection[key] !== before[key])) draw();
}

/** Pick a link on a click, or drop it if it is the one that is picked. A pick is announced. */
export function togglePick(index, click) {
  select({ link: selection.link === index ? NO_LINK : index });
  // Only a click of a mouse or a finger has a count, in `detail`.
  if (selection.link === index)
    document.dispatchEvent(new CustomEvent("picked", { detail: click.detail }));
}

/** Redraw what is laid out for the page's width. */
export function redrawPlots() {
  for (const { keys, draw } of watchers) if (keys.includes("width")) draw();
}

/** Draw everything for the first time. The controls must have their options by now. */
export function startSelection() {
  for (const control of controls) {
    const key = control.dataset.selects;
    control.oninput = () =>
      select({ [key]: control.type === "checkbox" ? control.checked : parse(key, control.value) });
  }
  addEventListener("hashchange", () => select(readAddress()));
  addEventListener("pageshow", showInControls);
  Object.assign(selection, readAddress());
  select({});
  for (const { draw } of watchers) draw();
}

function parse(key, text) {
  return { number: Number(text), boolean: text === "true", string: text }[typeof DEFAULTS[key]];
}

function showInControls() {
  for (const control of controls) {
    const [property, value] = [
      control.type === "checkbox" ? "checked" : "value",
      selection[control.dataset.selects],
    ];
    if (control[property] !== value) control[property] = value;
  }
  for (const span of document.querySelectorAll("[data-shows]"))
    span.textContent = selection[span.dataset.shows];
}

function isOffered(key, text) {
  if (key === "link") return Boolean(linkRows[Number(text)]?.isLink);
  if (key === "spot") return isSpot(text);
  if (key === "contour") return Boolean(data.emMap?.levels[Number(text) - 1]);
  const control = controls.find((one) => one.dataset.selects === key);
  return (
    Boolean(control) &&
    (!control.options || [...control.options].some((option) => option.value === text))
  );
}

function readAddress() {
  const given = [...new URLSearchParams(location.hash.slice(1))].filter(([key, text]) =>
    isOffered(key, text),
  );
  return {
    ...DEFAULTS,
    ...Object.fromEntries(given.map(([key, text]) => [key, parse(key, text)])),
  };
}

function writeAddress() {
  if (window !== top) return; // A notebook's frame has no address to change.
  const chosen = String(
    new URLSearchParams(
      Object.entries(selection).filter(([key, value]) => value !== DEFAULTS[key]),
    ),
  );
  if (chosen !== location.hash.slice(1)) history.replaceState(null, "", `#${chosen}`);
}
