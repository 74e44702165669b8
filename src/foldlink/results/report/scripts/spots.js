// The spot that a Show button marks in the 3D view: an interface, a group of violations, a motion or a binding site.
import {
  chains,
  data,
  isCarried,
  linkRows,
  measured,
  positionsIn,
  remembered,
  residues,
} from "./data.js";
import { counted } from "./dom.js";

export const gapBetween = (a, b) => Math.hypot(a.x - b.x, a.y - b.y, a.z - b.z);
const presentIn = (rank, some) => some.filter(({ index }) => positionsIn(rank).ofResidues[index]);

function interfaceSpot(names, rank) {
  const pair = names.map((name) => chains.find((chain) => chain.name === name));
  const positions = positionsIn(rank).ofResidues;
  const present = pair.map((chain) => presentIn(rank, chain.residues));
  const touch = (a, b) => gapBetween(positions[a.index], positions[b.index]) <= data.touchWithin;
  const sides = present.map((own, k) => own.filter((a) => present[1 - k].some((b) => touch(a, b))));
  const marked = sides.flat();
  return {
    name: `Interface ${pair[0].label} – ${pair[1].label}`,
    words: marked.length
      ? `balls mark its ${counted(marked.length, "residue")}.`
      : `they do not touch in model ${rank}.`,
    chains: pair,
    marked,
    framed: marked.length ? marked : present.flat(),
    sides: marked.length ? sides : present,
  };
}

function groupSpot(number, rank) {
  const group = data.groups[number - 1];
  const marked = presentIn(
    rank,
    group.residues.map((k) => residues[k]),
  );
  const ends = linkRows
    .filter((row) => row.violation_group === number)
    .flatMap((row) => measured(row, rank)?.ends ?? []);
  const framed = [...marked, ...ends];
  return {
    name: `Group ${number}, ${group.cause}`,
    words: `balls mark ${group.label}.`,
    chains: framed.map((residue) => residue.chain),
    marked,
    framed,
    sides: [marked, ends.filter((end) => !marked.includes(end))],
  };
}

function motionSpot(number, rank) {
  const motion = data.motions[number - 1];
  const [moved, marked] = [motion.residues, motion.hinges].map((some) =>
    presentIn(
      rank,
      some.map((k) => residues[k]),
    ),
  );
  return {
    name: `Motion ${number}`,
    words: marked.length ? `balls mark its hinges, ${motion.label}.` : "it has no hinge.",
    chains,
    marked,
    framed: presentIn(rank, residues), // Its links may end anywhere.
    sides: [moved, presentIn(rank, residues)],
  };
}

function siteSpot(site, rank) {
  const marked = presentIn(
    rank,
    site.residues.map((k) => residues[k]),
  );
  const around = [...new Set(marked.map((residue) => residue.chain))];
  return {
    name: site.name,
    words: `balls mark ${site.label}.`,
    chains, // Any of them may cover it.
    marked,
    framed: marked,
    sides: [
      marked,
      presentIn(
        rank,
        around.flatMap((chain) => chain.residues),
      ),
    ],
  };
}

const SPOTS = new Map([
  ...data.touching.map((names, k) => [`interface ${k + 1}`, (rank) => interfaceSpot(names, rank)]),
  ...data.groups.map((_, k) => [`group ${k + 1}`, (rank) => groupSpot(k + 1, rank)]),
  ...data.motions.map((_, k) => [`motion ${k + 1}`, (rank) => motionSpot(k + 1, rank)]),
  ...data.bindingSites.map((site, k) => [`site ${k + 1}`, (rank) => siteSpot(site, rank)]),
]);
const spotsIn = remembered((rank) => remembered((key) => SPOTS.get(key)(rank)));

export const isSpot = (key) => SPOTS.has(key);

/**
 * Return the spot of a selection, if it has one: its `name` and `words`, the `chains` that it is on,
 * the residues that are `marked` and that are `framed` by the view, and two `sides` to see apart.
 */
export const spotOf = ({ spot, model }) =>
  spot && isCarried(model) ? spotsIn(model)(spot) : undefined;
