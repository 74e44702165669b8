// The section that plots chains: all of a few, or one of many.
import { chains, data, proteinChains } from "./data.js";
import { byId, html, options } from "./dom.js";
import { LINK_KEYS, pickedLink } from "./links.js";
import { columnWidth } from "./plotting.js";
import { residueMap } from "./residue-maps.js";
import { select, selection, watch } from "./selection.js";
import { sequencePlot } from "./sequence-plot.js";

const SHOWS_ALL = proteinChains.length <= 3;

function drawSequences() {
  const section = byId("sequences");
  const [width, before] = [columnWidth(section), [...section.children]];
  // The old plots go last, so that the page never gets shorter and loses its place.
  for (const chain of SHOWS_ALL ? proteinChains : [chains[selection.chain]]) {
    const folded = data.folded.find((one) => one.chain === chain.name);
    section.append(sequencePlot(chain, folded?.depth, width));
    if (!folded) continue;
    const grid = section.appendChild(html("div", { class: "plots" }, html("div"), html("div")));
    const side = columnWidth(grid);
    grid.replaceChildren(
      ...["contacts", "distances"].map((kind) => residueMap(kind, chain, folded, side)),
    );
  }
  for (const plot of before) plot.remove();
}

function followPickedLink() {
  const touched = pickedLink()?.ends.map((end) => end.chain.index);
  if (touched && !touched.includes(selection.chain)) select({ chain: touched[0] });
}

export function startSequences() {
  byId("chain").append(...options(proteinChains.map((chain) => [chain.index, chain.label])));
  byId("chain").closest(".controls").hidden = SHOWS_ALL;
  if (!SHOWS_ALL) watch(["link"], followPickedLink);
  watch([...LINK_KEYS, "link", "chain", "colouring", "width"], drawSequences);
}
