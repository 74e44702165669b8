// Which links pass the filters, and how a link is put into words.
import { data, linkRows, measured, modelName, overlaidBy, residueName } from "./data.js";
import { angstroms, count, counted } from "./dom.js";
import { finder } from "./finding.js";
import { NO_FILTERS, selection } from "./selection.js";

/** The parts of the selection that decide which links are shown, and how they measure. */
export const LINK_KEYS = ["model", ...Object.keys(NO_FILTERS)];

export const pickedLink = () => measured(linkRows[selection.link], selection.model);

export const NOT_MEASURED = "not measured";

export const givenNames = (row) => row.given?.map((cells) => cells.join(" ").trim());

/** Name a row's two ends: as the selected model has them, or else as the table gives them. */
export const endNames = (row) =>
  measured(row, selection.model)?.ownEnds.map(residueName) ?? givenNames(row) ?? ["", ""];

export const proteinsOf = (row) =>
  measured(row, selection.model)?.ends.map((end) => end.chain.group) ?? row.proteins ?? [];

export const statusOf = (row) => measured(row, selection.model)?.status ?? NOT_MEASURED;

/** List all that the filter by status can know a row by. */
export const statusesOf = (row) =>
  [
    statusOf(row),
    row.tethered && "tethered",
    row.suspect && "may be false",
    row.motion && `motion ${row.motion}`,
    row.violation_group && `group ${row.violation_group}`,
  ].filter(Boolean);

/** Say why a row has no distance, or what is amiss with one that has. */
export function reasonOf(row) {
  const absent =
    row.isLink && !measured(row, selection.model) && "This model lacks one of its residues.";
  return [absent || data.reasons[row.fate], row.remark && `${row.remark}.`]
    .filter(Boolean)
    .join(" ");
}

function joinsChosenProteins(row) {
  const [first, second] = proteinsOf(row);
  const fits = (one, other) =>
    (!selection.protein || one === selection.protein) &&
    (!selection.partner || other === selection.partner);
  return fits(first, second) || fits(second, first);
}

let last = { key: null, rows: [] };

/** Return the rows that pass the filters. The picked one does only if it passes like any other. */
export function filteredRows() {
  const key = JSON.stringify(LINK_KEYS.map((name) => selection[name]));
  if (key !== last.key) {
    const isFound = finder(selection.search);
    const passes = (row) =>
      (!selection.status || statusesOf(row).includes(selection.status)) &&
      (!selection.fate || row.fate === selection.fate) &&
      joinsChosenProteins(row) &&
      (!selection.search || isFound(row, measured(row, selection.model)?.ownEnds));
    last = { key, rows: linkRows.filter(passes) };
  }
  return last.rows;
}

/** Measure the rows that pass the filters in a model. Those to be drawn on top come last. */
export function shownLinks(rank = selection.model) {
  const prominence = (link) => 2 * link.between + !link.satisfied;
  const links = filteredRows().map((row) => measured(row, rank));
  return links.filter(Boolean).sort((a, b) => prominence(a) - prominence(b));
}

/** Say what the filters leave of the links, and why; "" if there are none. */
export function describeFilters() {
  const { status, protein, partner, fate, search } = selection;
  const filters = [
    status,
    [protein, partner].filter(Boolean).join(" – "),
    fate,
    search && `“${search}”`,
  ];
  if (!filters.some(Boolean)) return "";
  const all = linkRows.filter((row) => measured(row, selection.model)).length;
  const left = shownLinks().length;
  return `The filters (${filters.filter(Boolean).join("; ")}) leave ${left ? count(left) : "none"} of ${counted(all, "link")}.`;
}

/** Whether a link lies within one subunit of a complex, so that it says nothing of the pose. */
export const isInner = (link) => data.isComplex && !link.between;

/** Write a bound to one decimal, or to none if it is whole. */
export const shortNumber = (value) => String(Number(value.toFixed(1)));

/** Give a row's distance in the selected model and in the overlaid one. */
export function describeDistances(row) {
  const inModel = (rank) => {
    const link = measured(row, rank);
    return link
      ? `${angstroms(link.distance)} in ${modelName(rank)}, ${link.status}`
      : `not in ${modelName(rank)}`;
  };
  const distances = [selection.model, ...overlaidBy(selection.overlay)].map(inModel);
  const bound = shortNumber((measured(row, selection.model) ?? row).bound);
  return `${distances.join("; ")} (bound ${bound} Å${row.tethered ? ", tethered" : ""})`;
}

export const describeLink = (row) => `${endNames(row).join(" – ")}\n${describeDistances(row)}`;
