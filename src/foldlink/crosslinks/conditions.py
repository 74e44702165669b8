"""The conditions of a job's tables, and what is left of the tables for one state."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from foldlink.core.crosslinks import RowKind, Table, TableRow
from foldlink.core.errors import InputError
from foldlink.core.names import fold
from foldlink.core.states import MAX_STATES
from foldlink.crosslinks.rows import Fate, MappedRow

COUNTED = (Fate.USED, Fate.WITHIN)  # The fates of the rows that restrain the models.
_LINKS = (RowKind.LINK, RowKind.BETWEEN_COPIES, RowKind.LOOP)


def with_one_spelling(tables: Sequence[Table]) -> list[Table]:
    """Make "Apo" and "apo" one condition, under the spelling that most rows have."""
    uses = Counter(name for table in tables for row in table.rows for name in row.states)
    usual = {fold(name): name for name in sorted(uses, key=lambda name: (uses[name], name))}
    if len(usual) == len(uses):
        return list(tables)
    return [
        replace(
            table,
            rows=[
                replace(row, states=tuple(sorted({usual[fold(name)] for name in row.states})))
                for row in table.rows
            ],
        )
        for table in tables
    ]


def pooled_conditions(rows: Iterable[TableRow]) -> tuple[str, ...]:
    """Return the conditions of a link that several rows report. None stands for all."""
    stated = [row.states for row in rows]
    return tuple(sorted(set().union(*stated))) if all(stated) else ()


def conditions_of(rows: Iterable[MappedRow]) -> dict[str, int]:
    """Count the distinct links that restrain each condition's models, the one with most first."""
    return _count_links(row.states for row in rows if row.fate in COUNTED)


def conditions_of_rows(rows: Sequence[TableRow]) -> dict[str, int]:
    """As `conditions_of`, for rows that are not yet mapped."""
    links: dict[object, list[TableRow]] = defaultdict(list)
    for row in rows if any(row.states for row in rows) else ():
        if row.kind in _LINKS and not row.decoy:
            links[row.candidates].append(row)
    return _count_links(map(pooled_conditions, links.values()))


def _count_links(stated: Iterable[tuple[str, ...]]) -> dict[str, int]:
    groups, counts = Counter(stated), Counter[str]()
    for names, count in groups.items():
        counts.update(dict.fromkeys(names, count))
    order = sorted(counts, key=lambda name: (-counts[name], name))
    return {name: counts[name] + groups[()] for name in order}


def require_condition(tables: Sequence[Table], condition: str) -> None:
    """Raise InputError if some tables have conditions, but not the one that a user asks for."""
    names = sorted({name for table in tables for row in table.rows for name in row.states})
    if condition and not is_in(condition, names):
        raise InputError(
            f"--condition names {condition!r}, but the tables have "
            + ", ".join(map(repr, names[:MAX_STATES]))
            + " and more" * (len(names) > MAX_STATES),
            field="table_options.condition",
        )


def is_in(condition: str, stated: Sequence[str]) -> bool:
    """Say whether a link that states some conditions, or none, belongs to one."""
    return not stated or fold(condition) in map(fold, stated)


def in_condition(rows: Iterable[MappedRow], condition: str) -> list[MappedRow]:
    """Keep the links and mono-links of one condition, and the shared ones."""
    return in_state(rows, lambda row: is_in(condition, row.states))


def in_state(rows: Iterable[MappedRow], belongs: Callable[[MappedRow], bool]) -> list[MappedRow]:
    """Take their links from the rows that map, but do not belong to a state."""
    return [
        row
        if not (row.link or row.monolink) or belongs(row)
        else replace(row, fate=Fate.OTHER_STATE, link=None, monolink=None)
        for row in rows
    ]
