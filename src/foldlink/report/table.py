"""crosslinks.csv: every row of the input table, its fate, and its length in each model."""

import csv
import io
from collections.abc import Mapping

from foldlink.core.arrays import Floats
from foldlink.core.crosslinks import Site
from foldlink.plan.mapping import MappedRow

_COLUMNS = ("line", "protein1", "residue1", "protein2", "residue2", "linker", "max_distance")


def write_link_table(rows: list[MappedRow], models: list[dict[Site, Floats]]) -> bytes:
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    distances = [f"distance_{rank}" for rank in range(1, len(models) + 1)]
    writer.writerow([*_COLUMNS, "decoy", "fate", "chain1", "chain2", *distances])
    for mapped in rows:
        row, link = mapped.row, mapped.link
        writer.writerow(
            [
                row.line,
                *(_as_text(row.protein1), row.residue1, _as_text(row.protein2), row.residue2),
                *(_as_text(row.linker), link.max_distance if link else row.max_distance),
                *(str(row.decoy).lower(), mapped.fate),
                *map(_as_text, (link.first.chain, link.second.chain) if link else ("", "")),
                *(_length(mapped, ca) for ca in models),
            ]
        )
    return buffer.getvalue().encode()


def _length(mapped: MappedRow, ca: Mapping[Site, Floats]) -> str:
    length = mapped.link.length(ca) if mapped.link else None
    return "" if length is None else f"{length:.2f}"


def _as_text(cell: str) -> str:
    """Keep a spreadsheet from running a cell as a formula."""
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@")) else cell
