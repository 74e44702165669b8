"""The page's links: every row of the tables, and each link as measured in each model."""

from collections.abc import Mapping, Sequence
from typing import Any

from foldlink.core.crosslinks import Link, RowKind, Site
from foldlink.crosslinks.rows import Fate, MappedRow
from foldlink.formats.tables.writer import site_cells
from foldlink.results.links import ModelLink
from foldlink.results.outcome import Outcome
from foldlink.results.protein_names import ProteinNames
from foldlink.results.wording.motions import list_motions

# Why a row has no distance. docs/crosslinks.md says more.
REASONS = {
    Fate.DUPLICATE: "Another row reports the same residues, with as tight a bound.",
    Fate.DECOY: "The table marks it as a decoy, or names a decoy protein.",
    Fate.FILTERED: "It fails a filter, or the search engine's own threshold.",
    Fate.MONOLINK: "The reagent is attached at one end only, which shows that it reached there.",
    Fate.LINEAR: "The peptide carries no reagent.",
    Fate.SAME_RESIDUE: "It could only join two copies of the protein, and there is one.",
    Fate.OTHER_PROTEIN: "It names a protein that is not among the inputs.",
    Fate.UNRESOLVED: "One of its residues is not in the structure, and cannot be tethered to it.",
    Fate.OUT_OF_RANGE: "One of its positions lies outside the protein.",
    Fate.WRONG_RESIDUE: "The table gives a residue that the protein does not have there.",
    Fate.UNTESTABLE: "It is too loose to test a pose, and is not counted.",
    Fate.UNPLACED: "No testable link joins its subunit to those in the models.",
    Fate.OTHER_STATE: "It belongs to another state or condition.",
}
# Fields of a MeasuredLink that the page shows.
_ASSESSED = (
    "path_length",
    "false_probability",
    "suspect",
    "essential",
    "violation_group",
    "shift_if_dropped",
    "shift_if_perturbed",
)


def link_data(
    links: Sequence[Sequence[ModelLink]],
    residue_index: Mapping[Site, int],
    outcome: Outcome | None = None,
    compared: Sequence[Sequence[ModelLink]] = (),
) -> dict[str, Any]:
    """Return the parts of the page's data that scripts/data.js describes as links.

    Args:
        links: For each model, the links that it can measure.
        residue_index: The place of each residue among the scene's.
        outcome: If given, every row of its tables is listed too.
        compared: The same links in each structure that the models are compared with.
    """
    distinct = list(dict.fromkeys(found.link for model in links for found in model))
    place = {link: k for k, link in enumerate(distinct)}
    unlisted = {(link.file, link.line): k for link, k in place.items() if not link.contact}
    described = list(map(_describe_link, distinct))
    unmeasured = []
    if outcome:
        group_of, only_table = _groups(outcome), next(iter(outcome.naming), "")
        motion_of = {
            (link.file or only_table, link.line): number
            for number, motion in enumerate(list_motions(outcome.result), start=1)
            for link in motion.links
        }
        for mapped in outcome.rows:
            given = _describe_row(mapped, group_of)
            if (k := unlisted.get((mapped.row.file, mapped.row.line))) is None:
                if mapped.link and given["fate"] in (Fate.USED, Fate.WITHIN) and outcome.states:
                    given["fate"] = Fate.OTHER_STATE
                sites = mapped.monolink.sites if mapped.monolink else ()
                labelled = [residue_index[site] for site in sites if site in residue_index]
                unmeasured.append(given | {"labelled": labelled})
                continue
            described[k] |= given
            if motion := motion_of.get((mapped.row.file, mapped.row.line)):
                described[k]["motion"] = motion
            if assessed := outcome.assessed(mapped):
                described[k] |= {name: getattr(assessed, name) for name in _ASSESSED}
    return {
        "links": described,
        "unmeasuredRows": unmeasured,
        "reasons": REASONS,
        "measurements": [_measurements(model, place, residue_index) for model in links],
        "compared": [_measurements(model, place, residue_index) for model in compared],
    }


def _describe_link(link: Link) -> dict[str, Any]:
    return {
        "fate": "contact" if link.contact else Fate.USED,
        "bound": link.max_distance,
        "candidates": len(link.pairs),
        "tethered": bool(link.tethers),
    }


def _describe_row(mapped: MappedRow, group_of: Mapping[str, str]) -> dict[str, Any]:
    row = mapped.row
    protein1, residue1, protein2, residue2 = site_cells(row)
    ends = row.pairs[0][: 1 if row.kind is RowKind.MONOLINK else 2] if row.pairs else ()
    return {
        "file": row.file,
        "line": row.line,
        "given": [[protein1, residue1], [protein2, residue2]],
        "proteins": [group_of.get(end.protein, end.protein) for end in ends],
        "reagent": mapped.reagent.name if mapped.reagent else row.linker,
        "score": row.score,
        "fate": mapped.fate,
        "remark": mapped.remark,
    }


def _groups(outcome: Outcome) -> dict[str, str]:
    """Translate the tables' names of proteins to the page's."""
    names = ProteinNames(outcome.result.subunits)
    proteins = outcome.plan.crosslinks.proteins if outcome.plan.crosslinks else {}
    return {name: names.group(found[0].chain.name) for name, found in proteins.items() if found}


def _measurements(
    links: Sequence[ModelLink], place: Mapping[Link, int], residue_index: Mapping[Site, int]
) -> dict[str, list[Any]]:
    """Write one model's links as columns. `link` says which of the page's links each is."""
    drawn = [one for one in links if one.first in residue_index and one.second in residue_index]
    return {
        "link": [place[found.link] for found in drawn],
        "first": [residue_index[found.first] for found in drawn],
        "second": [residue_index[found.second] for found in drawn],
        # The numbers of its own residues, if it is measured from an anchor.
        "own": [[str(s.residue) for s in one.ends] if one.is_anchored else None for one in drawn],
        "distance": [round(found.distance, 2) for found in drawn],
        "bound": [round(found.bound, 2) for found in drawn],
        "satisfied": [bool(found.satisfied) for found in drawn],
        "between": [found.between_subunits for found in drawn],
    }
