"""A result's CSV files: every crosslink row with its fate, and the residues of the interfaces."""

import itertools
from collections.abc import Iterator, Sequence

from foldlink.core.states import StateLink
from foldlink.core.structure import amino_acids
from foldlink.formats.tables.writer import READ_BACK_COLUMNS, read_back_cells, site_cells, write_csv
from foldlink.results.candidates import write_candidates
from foldlink.results.outcome import Outcome
from foldlink.results.ranking import round_probability

_GIVEN = ("line", "protein1", "residue1", "protein2", "residue2", "linker", "max_distance", "decoy")
_MAPPED = ("fate", "remark", "chain1", "site1", "chain2", "site2")
# Fields of a MeasuredLink.
_ASSESSED = (
    "path_length",
    "suspect",
    "false_probability",
    "shift_if_dropped",
    "shift_if_perturbed",
)
# Fields of a ModelLink, which only the rows that are counted have.
_COUNTED = ("between_subunits", "satisfied")
# The residues that model 1 lacks, where site1 and site2 are their anchors.
_MISSING = ("missing1", "missing2")


def write_link_table(outcome: Outcome) -> bytes:
    """Write crosslinks.csv: every row of every table, measured in every model."""
    ranks = [model.rank for model in outcome.result.models]
    header = [*_GIVEN, *_MAPPED, *_ASSESSED, *(f"distance_{rank}" for rank in ranks)]
    header += [*_COUNTED, "tethered", *_MISSING, *(f"bound_{rank}" for rank in ranks), "candidates"]
    header += ["violation_group", "likely_cause", "file", "score", "fdr", *READ_BACK_COLUMNS]
    header.append("state")
    if names := _compared_states(outcome):
        header += ["explained_by", *(f"distance_in_{name}" for name in names)]
    return write_csv(itertools.chain([header], _link_rows(outcome)))


def write_interface_table(outcome: Outcome) -> bytes:
    """List each residue that is in some model's interface, with the probability of those models."""
    probabilities = [model.probability or 0.0 for model in outcome.result.models]
    interfaces = list(map(set, outcome.interfaces))
    ranks = (f"model_{model.rank}" for model in outcome.result.models)
    rows: list[list[object]] = [["chain", "residue", "name", "probability", *ranks]]
    for site, residue in amino_acids(outcome.models[0]):
        if any(flags := [site in interface for interface in interfaces]):
            probability = round_probability(sum(itertools.compress(probabilities, flags)), 3)
            rows.append([*site, residue.name, probability, *map(int, flags)])
    return write_csv(rows)


def _link_rows(outcome: Outcome) -> Iterator[list[object]]:
    groups = outcome.result.assessment.violation_groups if outcome.result.assessment else ()
    best, names = outcome.alpha_carbons[0], _compared_states(outcome)
    conditions = sorted({name for mapped in outcome.rows for name in mapped.row.states})
    compared = outcome.result.states.links if outcome.result.states else ()
    in_states = {(link.file, link.line): link for link in compared}
    for mapped in outcome.rows:
        row, link = mapped.row, mapped.link
        assessed, counted = outcome.assessed(mapped), outcome.measured(mapped)
        group = assessed.violation_group if assessed else None
        spans = [link.measure(ca) if link else None for ca in outcome.alpha_carbons]
        first, second = spans[0].pair if spans[0] else (("", ""), ("", ""))
        own = spans[0].ends if spans[0] else None
        yield [
            *(
                row.line,
                *site_cells(row),
                row.linker or (mapped.reagent.name if mapped.reagent else ""),
                link.max_distance if link else row.max_distance,
            ),
            *(row.decoy, mapped.fate, mapped.remark, *first, *second),
            *(getattr(assessed, name) if assessed else None for name in _ASSESSED),
            *(f"{span.distance:.2f}" if span else "" for span in spans),
            *(getattr(counted, name) if counted else None for name in _COUNTED),
            bool(link.tethers) if link else None,
            *(("" if site in best else site.residue for site in own) if own else ("", "")),
            *(round(span.bound, 2) if span else "" for span in spans),
            write_candidates(link, outcome.plan),
            *(group, groups[group - 1].cause if group else ""),
            *(row.file, row.score, row.fdr, *read_back_cells(row, outcome.naming[row.file])),
            ";".join(row.states or conditions),
            *_state_cells(in_states.get((row.file, row.line)), names),
        ]


def _compared_states(outcome: Outcome) -> list[str]:
    states = outcome.result.states.states if outcome.result.states else ()
    return [state.name for state in states] if states[1:] else []


def _state_cells(link: StateLink | None, names: Sequence[str]) -> list[object]:
    """Return a row's cells under explained_by and distance_in_NAME, if there are such columns."""
    distances = [link.distances.get(name) if link else None for name in names]
    return [";".join(link.explained_by if link else ()), *distances] if names else []
