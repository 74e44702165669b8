// What the 3D view holds: the selected model, the overlaid one, and the links.
import {
  GREY,
  OVERLAY_COLOUR,
  PICKED_COLOUR,
  linkColours,
  overlayColour,
  residueColour,
} from "./colouring.js";
import { FLEXIBLE, atoms, chains, coordinatesOf, data, positionsIn, residues } from "./data.js";
import { angstroms } from "./dom.js";
import { isInner } from "./links.js";
import { selection } from "./selection.js";
import { gapBetween, spotOf } from "./spots.js";

const SAME_PLACE = 1; // Å. What lies closer than this is not drawn twice.
const OVERLAP = 4; // Residues by which an overlaid stretch runs on, to meet the model.
const LONGEST_STEP = 4.5; // Å between Cα atoms. Past that, the cartoon breaks.
const SPOT_OPACITY = 0.65; // Of the chains that a spot is on, through which its balls must show.
const BACKGROUND_OPACITY = 0.6; // Of the other chains.
const LABEL_DETAIL = 4; // A label is painted so much larger than it is shown, to stay sharp in a PNG.
const CYLINDERS_PER_SHAPE = 40; // The library's time for a shape grows with the square of this.
// Points for each residue of a cartoon. Fewer keep a large complex quick to turn.
const QUALITY = residues.length > 10_000 ? 3 : residues.length > 2_500 ? 5 : 10;
// Links are thicker in a large complex, which is seen from farther away.
const THICKNESS = Math.max(1, Math.cbrt(residues.length / 1500));

/** Describe a model's atoms as 3Dmol.js wants them. */
function libraryAtoms(rank, isDrawn, styleOf) {
  const { ofAtoms, ofResidues } = positionsIn(rank);
  const secondary = coordinatesOf(rank).secondary;
  // The library joins residues whose numbers follow each other.
  let number = 0;
  const numbers = ofResidues.map(
    (here, k) =>
      (number +=
        here && ofResidues[k - 1] && gapBetween(here, ofResidues[k - 1]) < LONGEST_STEP ? 1 : 2),
  );
  const hasOxygen = new Set(
    atoms.filter((atom, k) => atom.name === "O" && ofAtoms[k]).map((atom) => atom.chain),
  );
  const described = atoms.map((atom, index) => {
    if (!ofAtoms[index] || !isDrawn(chains[atom.chain], atom)) return null;
    const residue = residues[atom.residue];
    return {
      ...ofAtoms[index],
      index,
      chain: String(atom.chain),
      resi: residue ? numbers[residue.index] : atom.number,
      resn: atom.residue_name,
      atom: atom.name,
      elem: atom.element,
      hetflag: atom.kind === "ligand",
      ss: residue && residue.body !== FLEXIBLE ? secondary[residue.index] : "c",
      bonds: [],
      // A chain of Cα atoms alone has no direction for a ribbon.
      style: styleOf(atom, residue, residue && !hasOxygen.has(atom.chain) ? "trace" : "rectangle"),
    };
  });
  for (const [a, b] of data.bonds) {
    described[a]?.bonds.push(b);
    described[b]?.bonds.push(a);
  }
  return described.filter(Boolean);
}

function addAtoms(viewer, described) {
  // The library joins a trace to the end of a nucleic acid that comes before it, so they go apart.
  for (const isTrace of [false, true]) {
    const some = described.filter((atom) => (atom.style.cartoon?.style === "trace") === isTrace);
    if (some.length) viewer.addModel("", "xyz", { cartoonQuality: QUALITY }).addAtoms(some);
  }
}

function usualStyle(atom, residue, style, opacity) {
  if (atom.kind === "ligand") return { stick: { radius: 0.22 }, sphere: { scale: 0.22 } };
  const ofChain = selection.colouring === "protein" ? chains[atom.chain].colour : GREY;
  const color = residue ? residueColour(residue) : ofChain;
  return { cartoon: { color, style, arrows: true, opacity } };
}

/** Draw the selected model. With a spot, its residues are balls, and the other chains fade. */
export function drawModel(viewer) {
  const draw = (isDrawn, styleOf) =>
    addAtoms(viewer, libraryAtoms(selection.model, isDrawn, styleOf));
  const spot = spotOf(selection);
  if (!spot) return draw(() => true, usualStyle);
  const marked = new Set(spot.marked);
  const isOnSpot = (chain) => spot.chains.includes(chain);
  draw(isOnSpot, (atom, residue, style) => ({
    ...usualStyle(atom, residue, style, SPOT_OPACITY),
    ...(atom.name === "CA" &&
      marked.has(residue) && { sphere: { radius: 1.5, color: residueColour(residue) } }),
  }));
  draw(
    (chain) => chain.isPolymer && !isOnSpot(chain),
    () => ({
      cartoon: { color: GREY, style: "trace", thickness: 0.15, opacity: BACKGROUND_OPACITY },
    }),
  );
}

/** Draw the stretches of chain, and the other molecules, that an overlaid model has elsewhere. */
export function drawOverlay(viewer, rank) {
  const [own, other] = [selection.model, rank].map((one) => positionsIn(one).ofAtoms);
  const hasMoved = (k) => other[k] && (!own[k] || gapBetween(own[k], other[k]) > SAME_PLACE);
  const moved = atoms.filter((_, k) => hasMoved(k));
  const movedChains = new Set(moved.map((atom) => atom.chain));
  const isShown = new Uint8Array(residues.length);
  for (const { residue } of moved.filter((atom) => atom.kind === "protein"))
    isShown.fill(1, Math.max(residue - OVERLAP, 0), residue + OVERLAP + 1);
  addAtoms(
    viewer,
    libraryAtoms(
      rank,
      (chain, atom) =>
        movedChains.has(chain.index) && (atom.kind !== "protein" || isShown[atom.residue]),
      (atom, _, style) =>
        atom.kind === "ligand"
          ? { stick: { radius: 0.15, color: OVERLAY_COLOUR } }
          : { cartoon: { color: overlayColour(rank), style, arrows: true, opacity: 0.75 } },
    ),
  );
}

export const endsOf = (link, rank = selection.model) =>
  link.ends.map((end) => positionsIn(rank).ofResidues[end.index]);

/** Draw links as rods, and return their shapes. */
export function drawLinks(viewer, links) {
  const shapes = [];
  for (const [status, color] of Object.entries(linkColours)) {
    links
      .filter((link) => link.status === status)
      .forEach((link, k) => {
        if (k % CYLINDERS_PER_SHAPE === 0) shapes.push(viewer.addShape({ color }));
        const [start, end] = endsOf(link);
        shapes
          .at(-1)
          .addCylinder({ start, end, radius: THICKNESS * (isInner(link) ? 0.13 : 0.28) });
      });
  }
  return shapes;
}

/** Draw the picked link in a model, thick and with its distance, and return its shapes. */
export function drawPickedLink(viewer, link, rank) {
  const [start, end] = endsOf(link, rank);
  const isOverlay = rank !== selection.model;
  const rod = viewer.addCylinder({
    start,
    end,
    radius: 0.6 * THICKNESS,
    color: isOverlay ? OVERLAY_COLOUR : linkColours[link.status],
  });
  const balls = [start, end].map((center) =>
    viewer.addSphere({ center, radius: 1.4 * THICKNESS, color: PICKED_COLOUR }),
  );
  const share = isOverlay ? 0.75 : 0.4; // Along the link, so that two labels do not cover each other.
  const position = Object.fromEntries(
    ["x", "y", "z"].map((axis) => [axis, start[axis] + share * (end[axis] - start[axis])]),
  );
  const colours = {
    fontColor: "black",
    backgroundColor: isOverlay ? GREY : PICKED_COLOUR,
    backgroundOpacity: 0.95,
  };
  const size = { fontSize: 14 * LABEL_DETAIL, padding: 3 * LABEL_DETAIL, alignment: "center" };
  const label = viewer.addLabel(
    angstroms(link.distance),
    { position, ...colours, ...size, inFront: true },
    undefined,
    true,
  );
  label.sprite.scale.multiplyScalar(1 / LABEL_DETAIL);
  return [rod, ...balls];
}
