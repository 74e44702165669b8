"""Scores and rates, whose commas and points mean what the rest of their column shows."""

import functools
import math
import re
from collections.abc import Mapping
from typing import NamedTuple

_DECORATION = str.maketrans("\N{MINUS SIGN}", "-", " '\u2019\xa0\u2009\u202f<≤%")
# As 1,234 or 1.234: it has either three decimals or a thousands separator.
_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_IN_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(([.,])\d{3})(\2\d{3})+")  # As 1,234,567.
_OTHER_MARK = {".": ",", ",": "."}


class NumberColumn(NamedTuple):
    """The numbers of one column.

    Attributes:
        values: By line, the number of each cell that could be read.
        problem: Why a cell could not be read, with its line; empty if all could.
    """

    values: dict[int, float]
    problem: str


@functools.lru_cache(maxsize=1 << 14)
def parse_number(cell: str, decimal_mark: str = ".") -> float | None:
    """Read a number, or return None if the cell holds none. 5% is 0.05."""
    digits = cell.translate(_DECORATION)
    whole, _, decimals = digits.partition(decimal_mark)
    if len(groups := whole.split(_OTHER_MARK[decimal_mark])) > 1:
        if any(len(group) != 3 for group in groups[1:]):
            return None
        whole = "".join(groups)
    try:
        value = float(f"{whole}.{decimals}" if decimals else whole)
    except ValueError:
        return None
    return None if math.isnan(value) else value / 100 if cell.endswith("%") else value


def read_numbers(cells: Mapping[int, str], *, usual_mark: str, percent: bool) -> NumberColumn:
    """Read a column by the decimal mark that its own cells show.

    Args:
        cells: The filled cells, by line.
        usual_mark: The decimal mark to assume, in cells that have it, if no cell shows one.
            Empty if the file gives no reason to expect either.
        percent: The header says that the values are percentages.
    """
    shown = {line: _decimal_mark(cell, percent) for line, cell in cells.items()}
    in_column = set(shown.values()) - {"", None}
    values, problem = {}, ""
    for line, cell in cells.items():
        mark = shown[line]
        if mark is None and len(in_column) == 1:
            (mark,) = in_column
        elif mark is None and not in_column and usual_mark and usual_mark in cell:
            mark = usual_mark
        if mark is None:
            digits = cell.translate(_DECORATION)
            problem = problem or (
                f"line {line}: {cell!r} can be {digits.replace(',', '.')} or "
                f"{re.sub('[.,]', '', digits)}, and its column does not show which. Save the "
                "column without thousands separators, and with other than three decimals"
            )
        elif (value := parse_number(cell, mark or ".")) is None:
            problem = problem or f"line {line}: {cell[:40]!r} is not a number"
        else:
            values[line] = value / 100 if percent and not cell.endswith("%") else value
    return NumberColumn(values, problem)


@functools.lru_cache(maxsize=1 << 14)
def _decimal_mark(cell: str, percent: bool) -> str | None:
    """Return the mark that a cell proves: "" if it needs none, and None if it can be either."""
    digits = cell.translate(_DECORATION)
    last = max(digits.rfind("."), digits.rfind(","))
    if last < 0:
        return ""
    if _IN_THOUSANDS.fullmatch(digits):
        return _OTHER_MARK[digits[last]]
    if _AMBIGUOUS.fullmatch(digits) and not percent and not cell.endswith("%"):
        return None
    return digits[last]
