// The words around the 3D view: which model it shows, its keys, the spot, the filters and the picked link.
import { CLOUD_KEYS, levelOf, shownClouds } from "./clouds.js";
import { GREY, STATUS_KEYS, colourKeys, overlayColour } from "./colouring.js";
import { chains, data, linkRows, modelName, overlaidBy } from "./data.js";
import { byId, html } from "./dom.js";
import {
  LINK_KEYS,
  describeDistances,
  describeFilters,
  endNames,
  filteredRows,
  isInner,
  shownLinks,
} from "./links.js";
import { NO_FILTERS, NO_LINK, select, selection, watch } from "./selection.js";
import { spotOf } from "./spots.js";

/** Return the [text, colour] keys of all that the view shows. */
export function stageKeys() {
  const links = selection.showLinks ? shownLinks() : [];
  const spot = spotOf(selection);
  const faded = spot ? chains.filter((one) => one.isPolymer && !spot.chains.includes(one)) : [];
  return [
    ...(links.length ? STATUS_KEYS : []),
    ...overlaidBy(selection.overlay).map((rank) => [
      `${modelName(rank)}, where it differs`,
      overlayColour(rank),
    ]),
    ...shownClouds().flatMap(({ key, color }) => (key ? [[key, color]] : [])),
    ...(selection.density ? [["clear surfaces: where a part may be", "transparent"]] : []),
    ...colourKeys().filter(([text]) => !faded.some((chain) => chain.label === text)),
    ...(faded.length ? [["faint: other chains", GREY]] : []),
    ...(links.some(isInner) ? [["thin links: within a subunit", "transparent"]] : []),
  ];
}

function describeModel() {
  const source = data.sources[selection.model - 1];
  const over = selection.overlay ? ` over ${modelName(selection.overlay)}` : "";
  return `Model ${selection.model}${data.state && ` of ${data.state}`}${over}${source ? ` · ${source}` : ""}`;
}

/** List what is chosen in the view, each with a `name`, `words`, and `controls` for it. */
function choices(zoomToLink) {
  const button = (id, text, onclick) => html("button", { id, onclick }, text);
  const [spot, row, filters] = [spotOf(selection), linkRows[selection.link], describeFilters()];
  const unfilter = (changes) => () => select({ ...NO_FILTERS, ...changes });
  // The filters stay, unless they hide the row.
  const kept = filteredRows().includes(row) ? [...LINK_KEYS, "spot", "link"] : ["link"];
  const toRow = Object.fromEntries(kept.map((key) => [key, selection[key]]));
  return [
    spot && { ...spot, controls: button("clear-spot", "Clear", unfilter({ spot: "" })) },
    filters && { words: filters, controls: button("unfilter", "Show all", unfilter()) },
    row && {
      name: endNames(row).join(" – "),
      words: `${describeDistances(row)}${row.suspect ? ". It may be false." : ""}`,
      controls: [
        button("zoom-to-link", "Zoom to it", zoomToLink),
        button("clear-link", "Clear", () => select({ link: NO_LINK })),
        byId("crosslinks") &&
          html("a", { href: "#crosslinks", "data-select": JSON.stringify(toRow) }, "Its row"),
      ],
    },
  ].filter(Boolean);
}

/** Return the lines of text that say what the view shows. */
export const stageWords = () => [
  describeModel(),
  ...choices().map(({ name, words }) => (name ? `${name}: ${words}` : words)),
];

function showKeys() {
  byId("keys").replaceChildren(
    ...stageKeys().map(([text, colour]) =>
      html("span", { class: "key", style: `--key: ${colour}` }, text),
    ),
  );
  byId("shown").textContent = describeModel();
}

function showLevel() {
  byId("level").value = byId("contour").ariaValueText = levelOf(selection.contour);
}

function showChoices(zoomToLink) {
  const box = byId("picked");
  const hadFocus = box.contains(document.activeElement);
  const hint = `Drag to turn. Ctrl and scroll, or pinch, to zoom.${data.links.length ? " Click a link to pick it." : ""}`;
  const lines = choices(zoomToLink).map(({ name, words, controls }) =>
    html("div", {}, name && [html("strong", {}, name), ": "], words, html("span", {}, controls)),
  );
  box.replaceChildren(...(lines.length ? lines : [html("span", { class: "quiet" }, hint)]));
  if (hadFocus) box.focus({ preventScroll: true }); // Its button has gone.
}

export function startStage(zoomToLink) {
  watch([...LINK_KEYS, ...CLOUD_KEYS, "overlay", "colouring", "showLinks", "spot"], showKeys);
  if (data.emMap) watch(["contour"], showLevel);
  watch([...LINK_KEYS, "overlay", "link", "spot"], () => showChoices(zoomToLink));
}
