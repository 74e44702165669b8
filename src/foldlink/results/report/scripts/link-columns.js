// The columns of the table of links, what the picked row adds to them, and the table as CSV.
import { data, linkRows, measured, modelName, overlaidBy, ranks, residueName } from "./data.js";
import { distanceByModel } from "./distance-plots.js";
import { angstroms, html } from "./dom.js";
import {
  NOT_MEASURED,
  endNames,
  givenNames,
  isInner,
  reasonOf,
  shortNumber,
  statusOf,
} from "./links.js";
import { selection } from "./selection.js";

const isPooled = new Set(linkRows.map((row) => row.file).filter(Boolean)).size > 1;
const has = (field) => data.links.some((row) => row[field] != null);
const small = (text) => text && html("small", {}, text);
const distanceIn = (rank) => (row) => measured(row, rank)?.distance;
const boundIn = (rank) => (row) => measured(row, rank)?.bound;
const satisfiedIn = (row) =>
  row.isLink ? ranks.filter((rank) => measured(row, rank)?.satisfied).length : undefined;
const causeOf = (row) => data.groups[row.violation_group - 1]?.cause;
const percent = (share) =>
  share > 0.99 ? ">99%" : share < 0.01 ? "<1%" : `${Math.round(100 * share)}%`;

/** Return by how much the selected model violates a link, in Å. */
function violatedBy(row) {
  const link = measured(row, selection.model);
  return link && (link.satisfied ? 0 : Number((link.distance - link.bound).toFixed(2)));
}

function lineCell(row) {
  const text = row.line ?? "–";
  const button = () =>
    html(
      "button",
      {
        "aria-label": `Pick ${endNames(row).join(" – ")}`,
        "aria-pressed": row.index === selection.link,
      },
      text,
    );
  return [row.isLink ? button() : text, isPooled && small(row.file)];
}

function statusCell(row) {
  const link = measured(row, selection.model);
  if (!link) return [row.isLink ? NOT_MEASURED : row.fate, small(reasonOf(row))];
  const notes = [
    row.fate === "contact" && "your contact",
    isInner(link) && "within a subunit",
    row.tethered && "tethered",
    row.violation_group && `group ${row.violation_group}: ${causeOf(row)}`,
    row.motion && `demands motion ${row.motion}`,
    row.suspect && "may be false",
    row.remark,
  ];
  const text = link.satisfied
    ? "satisfied"
    : `violated by\u00a0${violatedBy(row).toFixed(1)}\u00a0Å`;
  return [html("span", { class: link.status }, text), small(notes.filter(Boolean).join(", "))];
}

/** From the top: violated links and then satisfied ones, first between subunits, the longest first. */
function violationOrder(row) {
  const link = measured(row, selection.model);
  return link && (link.satisfied ? 0 : 2e6) + (link.between ? 1e6 : 0) + link.distance - link.bound;
}

/**
 * Return the columns for the present selection. Each has a `key`, a `heading`, the `value` that it
 * sorts by, and a `cell`. Rows without a value come last, and then go by `fallback`.
 */
export function linkColumns() {
  const number = (key, heading, value, format = (one) => one.toFixed(1)) => ({
    key,
    heading,
    value,
    class: "number",
    descending: true,
    cell: (row) => (value(row) == null ? "" : format(value(row))),
  });
  const end = (key, heading, side) => ({
    key,
    heading,
    class: "name",
    value: (row) => endNames(row)[side],
    cell: (row) => endNames(row)[side],
  });
  const overlay = selection.overlay;
  return [
    {
      key: "line",
      heading: "Line",
      value: (row) => (isPooled && row.line ? `${row.file} ${row.line}` : row.line),
      cell: lineCell,
    },
    end("from", "From", 0),
    end("to", "To", 1),
    {
      key: "status",
      heading: "Status",
      class: "status",
      value: violationOrder,
      fallback: (row) => row.fate,
      descending: true,
      cell: statusCell,
    },
    number(
      "distance",
      overlay ? `Cα–Cα in ${selection.model} (Å)` : "Cα–Cα (Å)",
      distanceIn(selection.model),
    ),
    ...overlaidBy(overlay).map((rank, k) =>
      number(`overlay${k || ""}`, `Cα–Cα in ${rank > 0 ? rank : modelName(rank)} (Å)`, distanceIn(rank)),
    ),
    number("bound", "Bound (Å)", boundIn(selection.model), shortNumber),
    ranks.length > 1 &&
      number("models", "Satisfied in models", satisfiedIn, (some) => `${some} of ${ranks.length}`),
    has("path_length") && number("sasd", "SASD in 1 (Å)", (row) => row.path_length),
    has("false_probability") &&
      number("false", "Chance false", (row) => row.false_probability, percent),
  ].filter(Boolean);
}

function describeAnchors(row) {
  const link = measured(row, selection.model);
  return link && link.bound > row.bound + 0.01
    ? `It is measured between ${link.ends.map(residueName).join(" and ")}, and the reach of the missing residues widens its bound from ${row.bound} to ${angstroms(link.bound)}.`
    : "A model that has the residue is measured there.";
}

/** Say the rest of what is known of a link, and plot it in every model. */
export function linkDetails(row, width) {
  const sentences = [
    row.given &&
      `${row.file}, line ${row.line}, gives ${givenNames(row).join(" – ")}${row.reagent ? ` with ${row.reagent}` : ""}.`,
    row.score != null && `Its score is ${row.score}.`,
    row.candidates > 1 &&
      `Of ${row.candidates} candidate pairs, each model is measured at its nearest.`,
    row.tethered && `It ends on a missing loop or tail. ${describeAnchors(row)}`,
    row.violation_group &&
      "Model 1 violates it together with others that agree with it, so it is probably true.",
    row.essential && "Part of the model hangs on this link alone.",
    row.shift_if_dropped != null &&
      `Without it, the best pose moves by ${angstroms(row.shift_if_dropped)}.`,
    row.shift_if_perturbed != null &&
      `With its bound 3 Å tighter or looser, by up to ${angstroms(row.shift_if_perturbed)}.`,
  ];
  return [sentences.filter(Boolean).join(" "), ranks.length > 1 && distanceByModel(row, width)];
}

/** Return a heading and rows for a CSV file, with the distance in every model. */
export function linkRecords(rows) {
  const measuredEnds = (row) => measured(row, selection.model)?.ends.map(residueName);
  const fields = {
    file: (row) => row.file,
    line: (row) => row.line,
    given_from: (row) => givenNames(row)?.[0],
    given_to: (row) => givenNames(row)?.[1],
    from: (row) => endNames(row)[0],
    to: (row) => endNames(row)[1],
    reagent: (row) => row.reagent,
    score: (row) => row.score,
    fate: (row) => row.fate,
    reason: reasonOf,
    [`status_${selection.model}`]: statusOf,
    [`violated_by_${selection.model}`]: violatedBy,
    satisfied_in_models: satisfiedIn,
    between_subunits: (row) => measured(row, selection.model)?.between,
    tethered: (row) => row.tethered,
    may_be_false: (row) => (row.isLink ? Boolean(row.suspect) : undefined),
    likely_cause: causeOf,
    candidates: (row) => row.candidates,
    measured_from: (row) => measuredEnds(row)?.[0],
    measured_to: (row) => measuredEnds(row)?.[1],
    max_distance: (row) => row.bound,
    ...Object.fromEntries(ranks.map((rank) => [`distance_${rank}`, distanceIn(rank)])),
    ...Object.fromEntries(ranks.map((rank) => [`bound_${rank}`, boundIn(rank)])),
    ...Object.fromEntries(
      [
        "path_length",
        "false_probability",
        "violation_group",
        "essential",
        "shift_if_dropped",
        "shift_if_perturbed",
      ]
        .filter(has)
        .map((name) => [name, (row) => row[name]]),
    ),
  };
  return [
    Object.keys(fields),
    ...rows.map((row) => Object.values(fields).map((value) => value(row))),
  ];
}
