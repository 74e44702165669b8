"""How a job's crosslink tables are read and filtered: all alike, or each in its own way."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from typing import Any

from foldlink.core.crosslinks import RowKind, Table
from foldlink.core.errors import InputError
from foldlink.core.names import composed
from foldlink.crosslinks.rows import Fate
from foldlink.formats.files import InputFile

DEFAULT_MAX_FDR = 0.05
KEEP_ANY_FDR = 1.0
_FIELD = "table_options.per_table"
_NOT_LINKS = {RowKind.LINEAR: Fate.LINEAR, RowKind.REJECTED: Fate.FILTERED}


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    """How to read a job's crosslink tables and match their proteins.

    Attributes:
        linker: The reagent of rows that name none.
        columns: The header of each role, for tables in no known format.
        min_score: Rows that score less are left out.
        max_score: Rows that score more are left out.
        max_fdr: Rows with a higher false discovery rate, from 0 to 1, are left out. None stands
            for DEFAULT_MAX_FDR, which keeps the rows that give no rate.
        protein_map: For a protein of a table, the input or the record of `sequences` that it is.
        sequences: The FASTA file of the crosslink search.
        condition: If set, the links that were seen only in other conditions are left out.
        per_table: For a table, by its file, the values that it has in place of those above. Its
            `columns` add to those of all.
    """

    linker: str = ""
    columns: Mapping[str, str] = field(default_factory=dict)
    min_score: float | None = None
    max_score: float | None = None
    max_fdr: float | None = None
    protein_map: Mapping[str, str] = field(default_factory=dict)
    sequences: InputFile | None = None
    condition: str = ""
    per_table: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)

    def own_values(self, names: Sequence[str]) -> dict[str, dict[str, Any]]:
        """Give each of a job's tables, by its name, the values that `per_table` has for it alone.

        Raises:
            InputError: A file does not fit exactly one table, or a table gets two values.
        """
        found: dict[str, dict[str, Any]] = {name: {} for name in names}
        for file, values in self.per_table.items() if names else ():
            name = _table_named(file, names)
            own = found[name]
            for option, value in values.items():
                if option == "columns":
                    value = {**value, **own.get(option, {})}
                    is_new = value.items() >= values[option].items()
                else:
                    is_new = own.get(option, value) == value
                if not is_new:
                    raise InputError(f"{name} is given two values of {option}", field=_FIELD)
                own[option] = value
        return found

    def of(self, own_values: Mapping[str, Any]) -> "TableOptions":
        """Return the options that hold for one table, given the values that it has alone."""
        columns = {**self.columns, **own_values.get("columns", {})}
        return replace(self, **{**own_values, "columns": columns})

    def filtered_roles(self) -> list[str]:
        """Return which of a row's "score" and "fdr" a filter looks at."""
        filtered = {
            "score": (self.min_score, self.max_score) != (None, None),
            "fdr": self.max_fdr not in (None, KEEP_ANY_FDR),
        }
        return [role for role, is_filtered in filtered.items() if is_filtered]

    def fates_unmapped(self, table: Table) -> list[Fate | None]:
        """For each row, give the fate that needs no mapping; None if it is to be mapped."""
        return [
            Fate.DECOY if row.decoy else _NOT_LINKS.get(row.kind, None if kept else Fate.FILTERED)
            for row, kept in zip(table.rows, self.passing(table), strict=True)
        ]

    def passing(self, table: Table) -> list[bool]:
        """Say which rows the filters keep. One that lacks a value that they ask for is left out."""
        own = self.of(table.own_options)
        low = -math.inf if own.min_score is None else own.min_score
        high = math.inf if own.max_score is None else own.max_score
        rate = own.max_fdr
        if rate is None:
            rate = KEEP_ANY_FDR if why_fdr_is_unused(table) else DEFAULT_MAX_FDR
        roles = own.filtered_roles()
        return [
            ("score" not in roles if row.score is None else low <= row.score <= high)
            and ("fdr" not in roles if row.fdr is None else min(row.fdr, KEEP_ANY_FDR) <= rate)
            for row in table.rows
        ]


def _table_named(file: str, names: Sequence[str]) -> str:
    """Find a table by its name, or by the path that it was given as, which ends alike."""

    def shared_parts(name: str) -> int:
        ours, theirs = (PurePosixPath(composed(path)).parts[::-1] for path in (file, name))
        count = min(len(ours), len(theirs))
        return count if ours[:count] == theirs[:count] else 0

    most = max(map(shared_parts, names))
    fitting = [name for name in names if shared_parts(name) == most > 0]
    if file in names or len(fitting) == 1:
        return file if file in names else fitting[0]
    raise InputError(
        f"an option is given for {file!r}, which must name one of the crosslink tables: "
        + ", ".join(map(repr, fitting or names)),
        field=_FIELD,
    )


def check_filters(table: Table, options: TableOptions) -> None:
    """Raise InputError if a table cannot be filtered as its options ask."""
    if options.max_fdr is not None and not 0 <= options.max_fdr <= 1:
        raise InputError(f"--max-fdr {options.max_fdr:g} is not a share from 0 to 1, such as 0.05")
    if options.min_score is not None and table.lower_is_better:
        raise InputError(f"lower scores are better in {table.format}; filter with --max-score")
    for role in options.filtered_roles():
        if role in table.unreadable:
            raise InputError(table.unreadable[role])
        if all(getattr(row, role) is None for row in table.rows):
            raise InputError(
                f"the table has no {role} to filter on; name one with --column {role}=HEADER, "
                "or filter the other tables alone, with FILE=X"
            )


def why_fdr_is_unused(table: Table) -> str:
    """Say why a table's FDRs are no ground for leaving rows out unasked, or return ""."""
    rates = {row.fdr for row in table.rows}
    highest = max((rate for rate in rates if rate is not None), default=math.inf)
    is_setting = table.format.startswith("AlphaLink") and rates == {highest}
    if is_setting and highest > DEFAULT_MAX_FDR:
        return f"every row has {highest:g}, which is taken to be a setting of AlphaLink"
    # Among shares, a cell such as #DIV/0! casts no doubt on the others.
    return table.unreadable.get("fdr", "") if highest > 1 else ""


def fdr_notices(table: Table, options: TableOptions) -> list[str]:
    """Say what the default limit on the FDR does to a table."""
    if options.max_fdr is not None:
        return []
    if why := why_fdr_is_unused(table):
        return [f"No row is left out for its FDR: {why}."]
    links = (row for row in table.rows if not row.decoy and row.kind not in _NOT_LINKS)
    above = sum((row.fdr or 0) > DEFAULT_MAX_FDR for row in links)
    notice = (
        f"Rows with an FDR or q-value above {DEFAULT_MAX_FDR:.0%} are filtered out: {above:,} of "
        f"{len(table.rows):,}. --max-fdr sets another limit, and --max-fdr 1 keeps them all."
    )
    problem = table.unreadable.get("fdr", "")
    kept = f"Rows whose FDR cannot be read are kept. The first is {problem}."
    return [notice] * bool(above) + [kept] * bool(problem)
