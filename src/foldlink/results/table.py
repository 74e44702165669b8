"""A result's CSV files: every crosslink row with its fate, and the residues of the interfaces."""

import itertools
from collections.abc import Iterator

from foldlink.core.structure import amino_acids
from foldlink.formats.tables.writer import write_csv
from foldlink.plan.findings import ends_of
from foldlink.results.outcome import Outcome

_GIVEN = ("line", "protein1", "residue1", "protein2", "residue2", "linker", "max_distance", "decoy")
_ASSESSED = (
    "path_length",
    "suspect",
    "false_probability",
    "shift_if_dropped",
    "shift_if_perturbed",
)


def write_link_table(outcome: Outcome) -> bytes:
    distances = [f"distance_{rank}" for rank in range(1, len(outcome.models) + 1)]
    header = [
        *_GIVEN,
        "fate",
        "remark",
        "chain1",
        "site1",
        "chain2",
        "site2",
        *_ASSESSED,
        *distances,
    ]
    return write_csv(itertools.chain([header], _link_rows(outcome)))


def write_interface_table(outcome: Outcome) -> bytes:
    """List each residue that is in some model's interface, with the probability of those models."""
    chances = [model["probability"] for model in outcome.summary["models"]]
    interfaces = list(map(set, outcome.interfaces))
    ranks = (f"model_{rank}" for rank in range(1, len(interfaces) + 1))
    rows: list[list[object]] = [["chain", "residue", "name", "probability", *ranks]]
    for site, residue in amino_acids(outcome.models[0]):
        if any(flags := [site in interface for interface in interfaces]):
            chance = round(sum(itertools.compress(chances, flags)), 3)
            rows.append([*site, residue.name, chance, *map(int, flags)])
    return write_csv(rows)


def _link_rows(outcome: Outcome) -> Iterator[list[object]]:
    for mapped in outcome.rows:
        row, link, assessed = mapped.row, mapped.link, outcome.assessed.get(mapped.row.line, {})
        found = [link and link.shortest(ca) for ca in outcome.alpha_carbons]
        first, second = found[0][1] if found[0] else (("", ""), ("", ""))
        yield [
            *(row.line, *ends_of(row), row.linker, link.max_distance if link else row.max_distance),
            *(row.decoy, mapped.fate, mapped.remark, *first, *second),
            *map(assessed.get, _ASSESSED),
            *(f"{shortest[0]:.2f}" if shortest else "" for shortest in found),
        ]
