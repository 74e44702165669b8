// The page's data, as scene.py, page.py and their neighbours write it. Lengths are in Å.
//
// The scene    chains, bodies, residues, atoms, bonds (of ligands), and for each model
//              that the page carries, coordinates. Residues are amino acids, known by their index.
// Links        links (each distinct one, with its row), unmeasuredRows, reasons (for each fate), and for
//              each model, measurements.
// The rest     colours, folded (chains), clouds (densities), emMap, paes, groups (of violations), touching
//              (pairs of chains), bindingSites, and for each model, sources and interfaces.
//
// Comparisons  references (other states, and the given structure), compared (their measurements),
//              state (the name of the models' own), moved (the parts that differ) and motions.
//
// Models go by their rank, from 1, and references by the numbers from -1 down.
import { byId } from "./dom.js";

/** Return the bytes that an element holds, gzipped and in base64. */
export function unpack(id) {
  const bytes = Uint8Array.from(atob(byId(id).textContent), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));
}

export const data = await unpack("data").json();

/** Turn an object of columns into a list of rows. */
function rowsOf(columns) {
  const names = Object.keys(columns);
  return columns[names[0]].map((_, k) =>
    Object.fromEntries(names.map((name) => [name, columns[name][k]])),
  );
}

/** Wrap a function of one argument, so that it works each answer out once. */
export function remembered(compute) {
  const known = new Map();
  return (key) => {
    if (!known.has(key)) known.set(key, compute(key));
    return known.get(key);
  };
}

export const FLEXIBLE = -1; // A residue's body, if it has none.
export const ranks = data.measurements.map((_, k) => k + 1);
export const ALL_STATES = -1 - data.references.length; // As an overlay.
export const referenceOf = (rank) => data.references[-rank - 1];

/** List the models or references that an overlay stands for. */
export const overlaidBy = (overlay) =>
  overlay === ALL_STATES
    ? data.references.flatMap((one, k) => (one.isState ? [-1 - k] : []))
    : [overlay].filter(Boolean);

/** Name a model or a reference in a sentence. */
export const modelName = (rank) =>
  rank === ALL_STATES ? "the other states" : (referenceOf(rank)?.name ?? `model ${rank}`);

export const atoms = rowsOf(data.atoms);
export const chains = data.chains.map((chain, index) => ({ ...chain, index, residues: [] }));
export const residues = rowsOf(data.residues).map((one, index) => ({
  ...one,
  index,
  chain: chains[one.chain],
}));
for (const residue of residues) residue.chain.residues.push(residue);
for (const atom of atoms) chains[atom.chain].isPolymer ||= atom.kind !== "ligand";
export const proteinChains = chains.filter((chain) => chain.residues.length);

/** Name a residue, as in "HBA 127 (A)". */
export const residueName = ({ chain, number }) =>
  `${chain.protein} ${number}${chain.label.slice(chain.protein.length)}`;

/** The links, and after them the rows that have no distance. `index` is the place in this list. */
export const linkRows = [...data.links, ...data.unmeasuredRows].map((row, index) => ({
  ...row,
  index,
  isLink: index < data.links.length,
}));

const measurementsOf = remembered((rank) => {
  const byLink = [];
  for (const one of rowsOf(rank > 0 ? data.measurements[rank - 1] : data.compared[-rank - 1])) {
    const status = one.satisfied ? "satisfied" : "violated";
    const ends = [residues[one.first], residues[one.second]];
    // A tethered link goes by its own residues, and not by the anchors that it is drawn from.
    const ownEnds = one.own?.map((number, k) => ({ chain: ends[k].chain, number })) ?? ends;
    byLink[one.link] = { ...one, status, row: linkRows[one.link], ends, ownEnds };
  }
  return byLink;
});

/** Return a row's {ends, ownEnds, distance, bound, status, between} in a model, or undefined. */
export const measured = (row, rank) =>
  row && rank && rank !== ALL_STATES ? measurementsOf(rank)[row.index] : undefined;

export const coordinatesOf = (rank) => referenceOf(rank)?.coordinates ?? data.coordinates[rank - 1];

/** Return a model's position {x, y, z} of each atom and of each residue; null for what it lacks. */
export const positionsIn = remembered((rank) => {
  const { steps, absent } = coordinatesOf(rank);
  const [sums, scale] = [[0, 0, 0], data.stepsPerAngstrom];
  const ofAtoms = atoms.map((_, k) => {
    const [x, y, z] = [0, 1, 2].map((axis) => (sums[axis] += steps[3 * k + axis]) / scale);
    return { x, y, z };
  });
  for (const k of absent) ofAtoms[k] = null;
  return {
    ofAtoms,
    ofResidues: ofAtoms.filter((_, k) => atoms[k].kind === "protein" && atoms[k].name === "CA"),
  };
});

/** Whether the page has a model's atoms. It leaves out the last of many large models. */
export const isCarried = (rank) => Boolean(coordinatesOf(rank));

/** Return a residue's confidence in a model, from 0 to 100; undefined if it has none. */
export const confidenceOf = (residue, rank) =>
  residue.chain.hasConfidence ? data.coordinates[rank - 1]?.confidence[residue.index] : undefined;

const interfaceOf = remembered((rank) => new Set(data.interfaces[rank - 1]));
export const isInInterface = (residue, rank) => interfaceOf(rank).has(residue.index);
