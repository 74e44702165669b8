// The words around the 3D view: which model it shows, its keys, and the picked link.
import { shownClouds } from "./clouds.js";
import { GREY, colourKeys, linkColours } from "./colouring.js";
import { data, linkRows } from "./data.js";
import { byId, html } from "./dom.js";
import { LINK_KEYS, describeDistances, endNames, isInner, shownLinks } from "./links.js";
import { NO_LINK, select, selection, watch } from "./selection.js";

/** Return the [text, colour] keys of all that the view shows. */
export function stageKeys() {
  const links = selection.showLinks ? shownLinks() : [];
  return [
    ...(links.length
      ? Object.entries(linkColours).map(([status, colour]) => [`${status} link`, colour])
      : []),
    ...(selection.overlay ? [[`model ${selection.overlay}, where it differs`, GREY]] : []),
    ...(shownClouds().length ? [["clear surfaces: where a part may be", "transparent"]] : []),
    ...colourKeys(),
    ...(links.some(isInner) ? [["thin links: within a subunit", "transparent"]] : []),
  ];
}

function showKeys() {
  byId("keys").replaceChildren(
    ...stageKeys().map(([text, colour]) =>
      html("span", { class: "key", style: `--key: ${colour}` }, text),
    ),
  );
  const source = data.sources[selection.model - 1];
  byId("shown").textContent =
    `Model ${selection.model}${selection.overlay ? ` over model ${selection.overlay}` : ""}${source ? ` · ${source}` : ""}`;
}

function showPicked(zoomToLink) {
  const row = linkRows[selection.link];
  const hint = `Drag to turn. Ctrl and scroll, or pinch, to zoom.${data.links.length ? " Click a link to pick it." : ""}`;
  byId("picked").replaceChildren(
    row
      ? html(
          "div",
          {},
          html("strong", {}, endNames(row).join(" – ")),
          html("button", { id: "zoom-to-link", onclick: zoomToLink }, "Zoom to it"),
          html("button", { onclick: () => select({ link: NO_LINK }) }, "Clear"),
          html("div", {}, describeDistances(row)),
        )
      : html("span", { class: "quiet" }, hint),
  );
}

export function startStage(zoomToLink) {
  watch([...LINK_KEYS, "overlay", "colouring", "showLinks", "density"], showKeys);
  watch(["model", "overlay", "link"], () => showPicked(zoomToLink));
}
