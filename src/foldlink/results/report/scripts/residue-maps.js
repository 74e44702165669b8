// A folded chain's contact map and distance map: the prediction above the diagonal, the model below.
import { PICKED_COLOUR, linkColours } from "./colouring.js";
import { angstroms, html, svg } from "./dom.js";
import { pickedLink, shownLinks } from "./links.js";
import { INK, figure, label, linearScale, xAxis, yAxis } from "./plotting.js";
import { selection } from "./selection.js";

const CONTACT_DISTANCE = 8; // Å between Cβ atoms
const DARKEST = [40, 48, 60]; // Red, green, blue. The maps are grey so that links stand out on them.
const [LEFT, TOP] = [52, 6]; // px

/** Return the least Cβ distance in the selected model between the residues of two cells. */
function modelDistance(folded, row, column) {
  const positions = folded.betaCarbons[selection.model - 1];
  const inCell = (k) => positions.slice(k * folded.perCell, (k + 1) * folded.perCell);
  let least = Infinity;
  for (const a of inCell(row))
    for (const b of inCell(column))
      least = Math.min(least, Math.hypot(a[0] - b[0], a[1] - b[1], a[2] - b[2]));
  return least;
}

/** Return an image whose cells are from white to dark as `darkness(row, column)` is from 0 to 1. */
function picture(columns, rows, darkness) {
  const image = new ImageData(columns, rows);
  for (let k = 0; k < columns * rows; k++) {
    const share = Math.max(darkness(Math.floor(k / columns), k % columns), 0);
    image.data.set([...DARKEST.map((level) => 255 - share * (255 - level)), 255], 4 * k);
  }
  const canvas = html("canvas", { width: columns, height: rows });
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas.toDataURL();
}

function image(href, box) {
  const element = svg("image", {
    ...box,
    preserveAspectRatio: "none",
    style: "image-rendering: pixelated",
  });
  element.setAttributeNS("http://www.w3.org/1999/xlink", "xlink:href", href); // Illustrator needs the old name.
  return [element, svg("rect", { ...box, fill: "none", stroke: INK })];
}

const pictures = new Map(); // By kind, chain and model. A map is slow to paint, and picks redraw it often.

/** Plot a chain's "contacts" or "distances", with its links as dots in the model's half. */
export function residueMap(kind, chain, folded, width) {
  const length = chain.residues.length;
  const cells = Math.ceil(length / folded.perCell);
  const predicted = (name, row, column) =>
    folded[name][row * cells - (row * (row + 1)) / 2 + column - row - 1];
  const darkness = (row, column) => {
    if (kind === "contacts")
      return column > row
        ? predicted(kind, row, column)
        : +(modelDistance(folded, row, column) < CONTACT_DISTANCE);
    return (
      1 -
      (column > row ? predicted(kind, row, column) : modelDistance(folded, row, column)) /
        folded.reach
    );
  };
  const key = [kind, chain.index, selection.model].join();
  if (!pictures.has(key)) pictures.set(key, picture(cells, cells, darkness));

  const side = Math.min(width - LEFT - 14, 340);
  const first = parseInt(chain.residues[0].number);
  const span = [first - 0.5, first - 0.5 + cells * folded.perCell];
  const [x, y] = [linearScale(span, [LEFT, LEFT + side]), linearScale(span, [TOP, TOP + side])];
  const dots = shownLinks()
    .filter((link) => link.ends.every((end) => end.chain === chain))
    .map((link) => {
      const [low, high] = link.ends.map((end) => parseInt(end.number)).sort((a, b) => a - b);
      const ring =
        link === pickedLink()
          ? { class: "picked", stroke: PICKED_COLOUR, "stroke-width": 3, r: 5.5 }
          : { stroke: "white", r: 3.5 };
      return svg("circle", {
        cx: x(low),
        cy: y(high),
        fill: linkColours[link.status],
        "data-link": link.link,
        ...ring,
      });
    });
  const [scaleName, from, to] =
    kind === "contacts"
      ? ["Contact probability", "0", "1"]
      : ["Cβ distance (Å)", `≥${folded.reach}`, "0"];
  const keyTop = TOP + side + 40;
  return figure({
    name: `${kind}_${chain.label}_model_${selection.model}`,
    caption: `${kind === "contacts" ? `Contacts within ${CONTACT_DISTANCE} Å` : "Distances"} in ${chain.label}: predicted above the diagonal, model ${selection.model} below.`,
    width: LEFT + side + 14,
    height: keyTop + 14,
    marks: [
      image(pictures.get(key), { x: LEFT, y: TOP, width: side, height: side, class: kind }),
      dots,
      xAxis(x, TOP + side, "Residue"),
      yAxis(y, LEFT, "Residue"),
      label(LEFT + 86, keyTop + 9, scaleName, { "text-anchor": "end" }),
      label(LEFT + 116, keyTop + 9, from, { "text-anchor": "end" }),
      image(
        picture(20, 1, (_, k) => k / 19),
        { x: LEFT + 120, y: keyTop, width: 70, height: 10 },
      ),
      label(LEFT + 198, keyTop + 9, to),
    ],
    keys: dots.length
      ? Object.entries(linkColours).map(([status, colour]) => [`${status} link`, colour])
      : [],
    describe(point) {
      const numbers = [x.invert(point.x), y.invert(point.y)].map(Math.round).sort((a, b) => a - b);
      const [row, column] = numbers.map((number) => Math.floor((number - first) / folded.perCell));
      if (row < 0 || column >= cells || row === column) return "";
      const distance = predicted("distances", row, column);
      return [
        `${folded.perCell > 1 ? "The nearest pair around residues" : "Residues"} ${numbers.join(" and ")}`,
        `Contact probability ${predicted("contacts", row, column).toFixed(2)}`,
        `Predicted ${distance < folded.reach ? angstroms(distance) : `over ${folded.reach} Å`}`,
        `Model ${selection.model}: ${angstroms(modelDistance(folded, row, column))}`,
      ].join("\n");
    },
  });
}
