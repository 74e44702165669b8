"""In which conditions each link of a quantitative experiment was seen.

A table says so in words, by ratios between conditions, or by a column for each run. The first of
these that it has decides, since authors who summarize their ratios know their own thresholds.
"""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from foldlink.core.errors import InputError, blame
from foldlink.core.names import fold
from foldlink.formats.tables.cells import BLANKS
from foldlink.formats.tables.header import Layout, normalize
from foldlink.formats.tables.numbers import parse_number, read_numbers
from foldlink.formats.tables.workbooks import require_computed
from foldlink.formats.tables.writer import without_quote

Conditions = tuple[str, ...]  # In the order of their names. None at all stands for every one.
Rows = Mapping[int, Sequence[str]]  # Every cell of each row, by its line.

_LEAST_CHANGE = 1.0  # log2 of the twofold change that quantitative studies commonly ask for.
_SIGNIFICANT = 0.05  # The p-value that goes with it.
_UNNAMED = ("sample", "reference")  # The two sides of a ratio whose header names neither.
_LONGEST_NAME = 200  # Characters of a header or a cell that names conditions.
_NO_STATE = BLANKS - {"none"}  # "none" may well be the sample without a ligand.
_IN_ALL = frozenset({"shared", "common", "both", "all", "unchanged"})
_IN_ONE = re.compile(
    r"(?:only in|unique to) (.+)|(.+?)[ _-](?:only|unique|specific)", re.IGNORECASE
)
_IN_SOME = re.compile(r"(.+?) (?:shared|common)", re.IGNORECASE)
_BETWEEN_NAMES = r"[,/|&]| and "
_NAME = r"\([^()]+\)|[^\s()/]+"
_RATIO_HEADER = re.compile(
    r"(?:abundance )?(?:(?P<log>log ?[2₂])[ _]?(?:ratio|fc|fold[ _-]?change)?"
    r"|(?:ratio|fold[ _-]?change)(?P<log_after> \(log2\))?)[ _:]*"
    r"(?:[(\[](?P<a>[^()/]+?)(?:/| vs\.? )(?P<b>[^()/]+)[)\]]"
    rf"|(?P<c>{_NAME})(?: ?/ ?|[ _]vs\.?[ _])(?P<d>{_NAME}))(?P<normalized> normalized)?",
    re.IGNORECASE,
)
_RATIO_HINT = re.compile(r"(?<![a-z])(ratio|log2|fold[ _-]?change)", re.IGNORECASE)
_FOOTNOTE = re.compile(r"(?:[*†‡]|\[\d+\])+$")


class Ratio(NamedTuple):
    """A column that compares two conditions.

    Attributes:
        column: Its index.
        names: The conditions above and below the line; None if the header does not name them.
        is_log: Whether it holds logarithms to base 2.
        p_value: The index of the column that says whether a change is significant, if there is one.
    """

    column: int
    names: tuple[str, str] | None
    is_log: bool
    p_value: int | None = None


class ConditionColumns:
    """The columns of one table that speak of conditions."""

    def __init__(self, layout: Layout) -> None:
        self._layout, self._ratios = layout, _find_ratios(layout)
        self._state = layout.columns.get("state")

    @property
    def indices(self) -> set[int]:
        """Those that are read, or that a better one stands for."""
        runs = (index for columns in self._layout.runs.values() for index in columns)
        ratios = (index for ratio in self._ratios for index in (ratio.column, ratio.p_value))
        return {index for index in (self._state, *ratios, *runs) if index is not None}

    def read(self, rows: Rows, decimal_mark: str) -> tuple[dict[int, Conditions], list[str]]:
        """Return the conditions of each row by its line, and notices of how they were found.

        Raises:
            InputError: A cell cannot be read.
        """
        header, runs = self._layout.header, self._layout.runs
        ratios = ", ".join(repr(header[ratio.column]) for ratio in self._ratios)
        states = {} if self._state is None else _column(rows, self._state, _NO_STATE)
        is_chosen = self._layout.chosen & {"ratio", "log2_ratio"}
        if runs:
            return _from_runs(rows, runs), []
        if self._state is not None and states and not is_chosen:
            notice = f"The column {header[self._state]!r} gives the conditions, and not {ratios}."
            named = {name for ratio in self._ratios for name in ratio.names or ()}
            return _from_words(states, named), [notice] * bool(ratios)
        if self._ratios:
            tested = any(ratio.p_value is not None for ratio in self._ratios)
            notice = (
                f"The conditions follow from {ratios}: a link is left out of one in which it is at "
                f"least twice as rare{f', with p ≤ {_SIGNIFICANT}' * tested}."
            )
            return self._from_ratios(rows, decimal_mark), [notice]
        return {}, self._unread_notices()

    def _from_ratios(self, rows: Rows, decimal_mark: str) -> dict[int, Conditions]:
        """A link is in each condition that it was compared in, unless it is rare there."""
        compared = {line: set[str]() for line in rows}
        rare = {line: set[str]() for line in rows}
        sides = [self._layout.columns.get(role) for role in ("experiment", "reference")]
        samples, references = (_column(rows, index, _NO_STATE) for index in sides)
        for ratio in self._ratios:
            cells = _column(rows, ratio.column)
            with blame(f"the column {self._layout.header[ratio.column]!r}"):
                changes = _changes(cells, ratio, decimal_mark)
            p_cells = _column(rows, ratio.p_value)
            p_values = read_numbers(p_cells, usual_mark=".", percent=False).values
            for line, change in changes.items():
                top, bottom = ratio.names or (
                    samples.get(line, _UNNAMED[0]),
                    references.get(line, _UNNAMED[1]),
                )
                compared[line] |= {top, bottom}
                is_sure = math.isinf(change) or p_values.get(line, 0.0) <= _SIGNIFICANT
                if abs(change) >= _LEAST_CHANGE and is_sure:
                    rare[line].add(bottom if change > 0 else top)
        return {line: tuple(sorted(compared[line] - rare[line])) for line in rows}

    def _unread_notices(self) -> list[str]:
        taken, header = self._layout.columns.values(), self._layout.header
        hinted = [
            cell for k, cell in enumerate(header) if k not in taken and _RATIO_HINT.search(cell)
        ]
        return [
            f"The column {cell!r} is not read; if it compares two conditions, give "
            "--column log2_ratio=HEADER, or ratio=HEADER."
            for cell in hinted[:1]
        ]


def _find_ratios(layout: Layout) -> list[Ratio]:
    """Take the ratio that the user names, or else all whose headers name two conditions."""
    header, columns = layout.header, layout.columns
    parsed = [_RATIO_HEADER.fullmatch(" ".join(cell[:_LONGEST_NAME].split())) for cell in header]
    best: dict[tuple[str, str], tuple[tuple[bool, bool], Ratio]] = {}
    names: dict[int, tuple[str, str]] = {}
    for index, found in enumerate(parsed):
        if not found:
            continue
        top, bottom = (name.strip("() ") for name in found.group("a", "b", "c", "d") if name)
        names[index], is_log = (top, bottom), bool(found["log"] or found["log_after"])
        # MaxQuant gives a ratio raw and normalized, and Proteome Discoverer with its logarithm.
        merit = bool(found["normalized"]), is_log
        if (top, bottom) not in best or merit > best[top, bottom][0]:
            best[top, bottom] = merit, Ratio(index, (top, bottom), is_log)
    ratios = [ratio for _, ratio in best.values()]
    for role in ("log2_ratio", "ratio"):
        if role in layout.chosen or (role in columns and not ratios):
            ratios = [Ratio(columns[role], names.get(columns[role]), role == "log2_ratio")]
    alone = columns.get("p_value") if len(ratios) == 1 else None
    return [one._replace(p_value=_own_p_value(header, one, alone)) for one in ratios]


def _own_p_value(header: Sequence[str], ratio: Ratio, otherwise: int | None) -> int | None:
    """Find the p-value whose header names the conditions of a ratio; the adjusted one if any."""
    words, names = list(map(normalize, header)), normalize("".join(ratio.names or ()))
    wanted = (f"{a}{b}pvalue{names}" for b in ("adj", "") for a in ("abundanceratio", ""))
    return next((words.index(word) for word in wanted if names and word in words), otherwise)


def _column(rows: Rows, index: int | None, blanks: Collection[str] = BLANKS) -> dict[int, str]:
    """Return the filled cells of a column, by line."""
    if index is None:
        return {}
    cells = {line: row[index] for line, row in rows.items() if index < len(row)}
    require_computed(cells.values())
    return {line: without_quote(x) for line, x in cells.items() if x.lower() not in blanks}


def _changes(cells: Mapping[int, str], ratio: Ratio, decimal_mark: str) -> dict[int, float]:
    """Read each cell as a log2 ratio. One such as "apo only" is infinite."""
    changes, numbers = {}, {}
    sides = dict(zip(map(fold, ratio.names or ()), (math.inf, -math.inf), strict=False))
    for line, cell in cells.items():
        if (name := fold(_lone_name(" ".join(cell[:_LONGEST_NAME].split())))) in sides:
            changes[line] = sides[name]
        else:
            numbers[line] = _FOOTNOTE.sub("", cell[:_LONGEST_NAME])
    # No ratio has thousands separators, so a mark is a decimal one even in 1,234.
    mark = "," if any("," in cell for cell in numbers.values()) else decimal_mark or "."
    column = read_numbers(numbers, usual_mark=mark, percent=False)
    if column.problem:
        raise InputError(column.problem)
    for line, value in column.values.items():
        if value < 0 and not ratio.is_log:
            raise InputError(
                f"line {line}: a ratio cannot be {value:g}. For logarithms, give "
                "--column log2_ratio=HEADER"
            )
        changes[line] = value if ratio.is_log else math.log2(value) if value else -math.inf
    return changes


def _from_runs(rows: Rows, runs: Mapping[str, Sequence[int]]) -> dict[int, Conditions]:
    """A link was seen in a condition if any of its runs has a score, count or intensity for it."""
    seen = {
        name: {
            line
            for index in columns
            for line, cell in _column(rows, index, BLANKS | {"false", "no"}).items()
            if parse_number(cell.replace(",", ".")) != 0
        }
        for name, columns in runs.items()
    }
    return {line: tuple(sorted(name for name in seen if line in seen[name])) for line in rows}


def _from_words(cells: Mapping[int, str], named: Collection[str]) -> dict[int, Conditions]:
    """Read cells such as "apo", "apo;holo", "C3 Unique", "C3b-iC3 shared" and "Common".

    Args:
        cells: By line.
        named: The conditions that the table's other headers name.
    """
    parts = {
        cell: [" ".join(part.split())[:_LONGEST_NAME] for part in cell.split(";") if part.strip()]
        for cell in set(cells.values())
    }
    lone = {_lone_name(part) for listed in parts.values() for part in listed}
    known = set(map(fold, lone | set(named)))
    meanings: dict[str, Conditions] = {}
    for cell, listed in parts.items():
        names = {name for part in listed for name in _listed_names(part, known)}
        meanings[cell] = () if _IN_ALL & set(map(fold, names)) else tuple(sorted(names))
    return {line: meanings[cell] for line, cell in cells.items()}


def _lone_name(text: str) -> str:
    found = _IN_ONE.fullmatch(text)
    return (found[1] or found[2]) if found else text


def _listed_names(text: str, known: Collection[str]) -> list[str]:
    """Split a list of names. A name may hold a separator, so one parts only known names."""
    shared = _IN_SOME.fullmatch(text)
    text = shared[1] if shared else _lone_name(text)
    separators = f"{_BETWEEN_NAMES}|[-–]" if shared else _BETWEEN_NAMES
    pieces = re.split(f"({separators})", text)
    names, start = [], 0
    for end in range(1, len(pieces) + 1, 2):
        name = "".join(pieces[start:end]).strip()
        if fold(name) in known:
            names.append(name)
            start = end + 1
    if start > len(pieces):
        return names
    return [piece.strip() for piece in pieces[::2] if piece.strip()] if shared else [text]
