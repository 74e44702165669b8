// The colour of each residue, which the 3D view and the plots share.
import {
  ALL_STATES,
  FLEXIBLE,
  chains,
  confidenceOf,
  data,
  isInInterface,
  proteinChains,
  referenceOf,
  remembered,
  residueName,
  residues,
} from "./data.js";
import { byId, options } from "./dom.js";
import { selection } from "./selection.js";

export const GREY = "#c3c8ce"; // For what a colouring says nothing of.
export const OVERLAY_COLOUR = "#8b939c";
export const PICKED_COLOUR = "#ffd400";
export const linkColours = data.colours.links;

export const STATUS_KEYS = Object.entries(linkColours).map(([status, colour]) => [
  `${status} link`,
  colour,
]);

export const paler = remembered((colour) =>
  colour.replace(/\w\w/g, (level) =>
    Math.round((parseInt(level, 16) + 1.4 * 255) / 2.4).toString(16),
  ),
);
const hasFlexible = residues.some((residue) => residue.body === FLEXIBLE);
const chainKeys = chains
  .filter((chain) => chain.isPolymer)
  .map((chain) => [chain.label, chain.colour]);
const bands = data.colours.confidence;
export const CONFIDENCE_KEYS = bands.map(([low, colour], k) => [
  `${k ? "" : "confidence "}${low}–${bands[k + 1]?.[0] ?? 100}`,
  colour,
]);

export const bodyColour = (body) => (body === FLEXIBLE ? GREY : data.bodies[body].colour);
export const confidenceColour = (value) =>
  value === undefined ? GREY : bands.findLast(([low]) => value >= low)[1];
export const isDivided = hasFlexible || data.bodies.some((body) => body.number);

const movedColours = new Map(
  data.moved.flatMap(({ residues: own, colour }) => own.map((index) => [index, colour])),
);

/** An overlay is grey, but several states at once have a colour each. */
export const overlayColour = (rank) =>
  selection.overlay === ALL_STATES ? referenceOf(rank).colour : GREY;

// Each has its name in the menu, whether this result has it, a residue's colour, and [text, colour] keys.
const COLOURINGS = {
  protein: {
    name: "protein",
    offered: true,
    of: ({ chain, body }) => (body === FLEXIBLE ? paler(chain.colour) : chain.colour),
    keys: [...chainKeys, ...(hasFlexible ? [["pale: flexible", paler(chains[0].colour)]] : [])],
  },
  confidence: {
    name: "confidence",
    offered: chains.some((chain) => chain.hasConfidence),
    of: (residue) => confidenceColour(confidenceOf(residue, selection.model)),
    keys: [
      ...CONFIDENCE_KEYS,
      ...(proteinChains.every((chain) => chain.hasConfidence) ? [] : [["not predicted", GREY]]),
    ],
  },
  body: {
    name: "rigid body",
    offered: isDivided,
    of: (residue) => bodyColour(residue.body),
    keys: [
      ...data.bodies.map(({ name }, k) => [name, bodyColour(k)]),
      ...(hasFlexible ? [["flexible", GREY]] : []),
    ],
  },
  moved: {
    name: "what moves",
    offered: data.moved.length > 0,
    of: (residue) => movedColours.get(residue.index) ?? data.colours.still,
    keys: [
      ...data.moved.map(({ label, colour }) => [`moves: ${label}`, colour]),
      ["still", data.colours.still],
    ],
  },
  interface: {
    name: "interface",
    offered: data.isComplex && data.interfaces.length > 0,
    of: (residue) => (isInInterface(residue, selection.model) ? residue.chain.colour : GREY),
    keys: [...chainKeys, ["not in an interface", GREY]],
  },
};

export const residueColour = (residue) => COLOURINGS[selection.colouring].of(residue);
export const colourKeys = () => COLOURINGS[selection.colouring].keys;

/** Say all that the colourings can show of a residue, for a tooltip. */
export function describeResidue(residue) {
  const confidence = confidenceOf(residue, selection.model);
  return [
    `${residueName(residue)}${residue.letter && `, ${residue.letter}`}`,
    confidence !== undefined && `Confidence ${confidence} of 100`,
    isDivided &&
      (residue.body === FLEXIBLE
        ? "In a flexible segment"
        : `Rigid body: ${data.bodies[residue.body].name}`),
    isInInterface(residue, selection.model) && "In an interface",
  ]
    .filter(Boolean)
    .join("\n");
}

const offered = Object.entries(COLOURINGS).filter(([, colouring]) => colouring.offered);
byId("colouring").append(...options(offered.map(([key, { name }]) => [key, name])));
