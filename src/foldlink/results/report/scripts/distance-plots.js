// Plots of Cα distances: how those of all links are spread, and those of one link in every model.
import { OVERLAY_COLOUR, PICKED_COLOUR, linkColours, paler } from "./colouring.js";
import { data, measured, modelName, ranks } from "./data.js";
import { angstroms, byId, counted, svg } from "./dom.js";
import { LINK_KEYS, endNames, isInner, pickedLink, shownLinks } from "./links.js";
import {
  INK,
  columnWidth,
  figure,
  label,
  line,
  linearScale,
  pickedKey,
  xAxis,
  yAxis,
} from "./plotting.js";
import { select, selection, watch } from "./selection.js";

const MOST_BINS = 30;
const BIN_WIDTHS = [2, 5, 10, 20, 50, 100, 1000]; // Å
const [LEFT, TOP, BOTTOM] = [52, 18, 36]; // Margins, px.
const DASHED = { "stroke-dasharray": "4 3" };
const DOUBTED_COLOURS = { satisfied: "#8f7fc4", violated: "#5c1a00" };
const largest = (values) => values.reduce((a, b) => Math.max(a, b), 0);

// What a bar is stacked from. A tethered link is pale, since the bound that is drawn is not its own.
const KINDS = Object.entries(linkColours).flatMap(([status, colour]) => [
  { status, name: status, colour },
  { status, name: `${status}, tethered`, colour: paler(colour) },
  { status, name: `${status}, may be false`, colour: DOUBTED_COLOURS[status] },
]);
const kindOf = ({ status, row }) =>
  status + (row.suspect ? ", may be false" : row.tethered ? ", tethered" : "");

/** List the kinds that some links are of, each with its `number` of them. */
const kindsAmong = (links) =>
  KINDS.map((kind) => ({
    ...kind,
    number: links.filter((link) => kindOf(link) === kind.name).length,
  })).filter(({ number }) => number);

function histogram(where, links, overlaid, width, height) {
  const longest = largest(
    [...links, ...overlaid].map((link) => Math.max(link.distance, link.bound)),
  );
  const size = BIN_WIDTHS.find((one) => longest / one <= MOST_BINS);
  const bins = Array.from({ length: Math.floor(longest / size) + 2 }, () => ({
    links: [],
    overlaid: 0,
  }));
  // A bin holds its upper edge, as a bound does.
  const binOf = (distance) => Math.max(Math.ceil(distance / size) - 1, 0);
  for (const link of links) bins[binOf(link.distance)].links.push(link);
  for (const link of overlaid) bins[binOf(link.distance)].overlaid++;

  const x = linearScale([0, size * bins.length], [LEFT, width - 12]);
  const tallest = largest(bins.map((bin) => Math.max(bin.links.length, bin.overlaid)));
  const y = linearScale([0, tallest], [height - BOTTOM, TOP]);
  const stack = (bin, k) => {
    let top = 0;
    return kindsAmong(bin.links).map(({ status, colour, number }) => {
      top += number;
      return svg("rect", {
        class: status,
        x: x(k * size) + 0.5,
        width: x(size) - LEFT - 1,
        y: y(top),
        height: y(top - number) - y(top),
        fill: colour,
      });
    });
  };
  const bounds = [...new Set(links.map((link) => link.row.bound))];
  const tethered = links.filter((link) => link.row.tethered).length;
  const picked = links.find((link) => link === pickedLink());
  const outline = { stroke: OVERLAY_COLOUR, "stroke-width": 2 };
  const pickedStroke = { stroke: PICKED_COLOUR, "stroke-width": 3 };
  return figure({
    name: `distances_${where}_model_${selection.model}`,
    caption: `${counted(links.length, "link")} ${where}, in model ${selection.model}.`,
    notes: [tethered > 0 && `Tethered, and so with a wider bound: ${counted(tethered, "link")}.`],
    width,
    height,
    marks: [
      bins.map(stack),
      overlaid.length > 0 &&
        line(
          `M${LEFT},${y(0)}${bins.map((bin, k) => `V${y(bin.overlaid)}H${x((k + 1) * size)}`).join("")}`,
          { class: "overlaid", ...outline },
        ),
      bounds.length <= 4 &&
        bounds.map((bound) => [
          line(`M${x(bound)},${TOP - 4}V${y(0)}`, DASHED),
          label(x(bound), TOP - 7, bounds.length > 1 ? String(bound) : `bound, ${bound} Å`, {
            "font-size": 11,
          }),
        ]),
      picked && line(`M${x(picked.distance)},${TOP}V${y(0)}`, { class: "picked", ...pickedStroke }),
      xAxis(x, y(0), "Cα–Cα distance (Å)"),
      yAxis(y, LEFT, "Links"),
    ],
    keys: [
      ...kindsAmong(links).map(({ name, colour }) => [name, colour]),
      ...(overlaid.length ? [[modelName(selection.overlay), outline]] : []),
      ...(picked ? [pickedKey(picked)] : []),
    ],
    describe(point) {
      const k = Math.floor(x.invert(point.x) / size);
      if (!bins[k] || point.y > y(0)) return "";
      return [
        `${k * size} to ${(k + 1) * size} Å`,
        ...kindsAmong(bins[k].links).map(({ name, number }) => `${number} ${name}`),
        ...(overlaid.length ? [`${bins[k].overlaid} in ${modelName(selection.overlay)}`] : []),
      ].join("\n");
    },
  });
}

function drawHistograms() {
  const groups = data.isComplex
    ? { "between subunits": false, "within subunits": true }
    : { [data.chains.length > 1 ? "within the protein" : "within the chain"]: false };
  const crosslinks = (rank, inner) =>
    shownLinks(rank).filter((link) => link.row.fate !== "contact" && isInner(link) === inner);
  const present = Object.entries(groups).filter(
    ([, inner]) => crosslinks(selection.model, inner).length,
  );
  const width = Math.min(columnWidth(byId("histograms")), 520);
  const plots = present.map(([where, inner]) =>
    histogram(
      where,
      crosslinks(selection.model, inner),
      crosslinks(selection.overlay, inner),
      width,
      present.length > 1 ? 150 : 260,
    ),
  );
  byId("histograms").replaceChildren(...plots);
}

/** Plot one link's distance in every model. A click on a bar shows that model. */
export function distanceByModel(row, width) {
  const height = 140;
  const links = ranks.map((rank) => measured(row, rank));
  const { bound } = measured(row, selection.model) ?? row;
  const x = linearScale(
    [0.5, ranks.length + 0.5],
    [LEFT, Math.min(width - 48, LEFT + 44 * ranks.length)],
  );
  const y = linearScale(
    [0, 1.05 * largest([bound, ...links.map((link) => link?.distance ?? 0)])],
    [height - BOTTOM, 8],
  );
  const bar = (link, k) =>
    link &&
    svg("rect", {
      x: x(k + 0.65),
      width: x(k + 1.35) - x(k + 0.65),
      y: y(link.distance),
      height: y(0) - y(link.distance),
      fill: linkColours[link.status],
      opacity: [selection.model, selection.overlay].includes(k + 1) ? 1 : 0.45,
      "data-picks": "model",
      onclick: () => select({ model: k + 1 }),
    });
  return figure({
    name: `link_${endNames(row).join("_")}`,
    caption: `${endNames(row).join(" – ")} in every model.`,
    notes: [
      row.tethered && "It is tethered, which widens its bound.",
      row.suspect && "It may be false.",
      "The models that are not shown in 3D are pale.",
    ],
    ignoresFilters: true,
    keys: Object.entries(linkColours),
    width,
    height,
    marks: [
      links.map(bar),
      line(`M${LEFT},${y(bound)}H${x.end}`, { stroke: INK, ...DASHED }),
      label(x.end + 4, y(bound) + 4, "bound", { "text-anchor": "start" }),
      xAxis(x, y(0), "Model"),
      yAxis(y, LEFT, "Cα–Cα (Å)"),
    ],
    describe(point) {
      const rank = Math.round(x.invert(point.x));
      return (
        links[rank - 1] &&
        `Model ${rank}: ${angstroms(links[rank - 1].distance)}, ${links[rank - 1].status}`
      );
    },
  });
}

export function startHistograms() {
  watch([...LINK_KEYS, "overlay", "link", "width"], drawHistograms);
}
