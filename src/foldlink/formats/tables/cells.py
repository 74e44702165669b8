"""The values in a table's cells, as people and spreadsheets write them."""

import functools
import math
import re

from foldlink.core.crosslinks import ResidueId
from foldlink.core.errors import InputError

BLANKS = frozenset({"", "-", "na", "n/a", "#n/a", "nan", "none", "null"})
_FLAGS = dict.fromkeys(
    ("true", "yes", "1", "+", "reverse", "decoy", "td", "dt", "dd"), True
) | dict.fromkeys(("false", "no", "0", "forward", "target", "tt", *BLANKS), False)
_PLAUSIBLE_BOUNDS = (4.0, 200.0)  # Å. Neighbouring Cα atoms are 3.8 Å apart; 3.0 would mean nm.
# How much further apart two Cα atoms can be, for each end that a bound measures from another atom.
_FROM_CA = {"CA": 0.0, "CB": 1.5, "NZ": 6.4}


@functools.lru_cache(maxsize=1 << 14)
def parse_residue(cell: str) -> ResidueId:
    if re.fullmatch(r"\d\.\d+[eE]\+0\d", cell) and float(cell).is_integer():
        return ResidueId(int(float(cell)))
    # Spreadsheets write 12 as "12.0" or "12,00". Three zeros could as well be a thousands group.
    found = re.fullmatch(r"([+-]?\d{1,6})(?:[.,](?:00?|0{4,})|([A-Za-z]))?", cell)
    if not found:
        raise InputError(f"{cell!r} is not a residue number such as 12 or 65A")
    return ResidueId(int(found[1]), (found[2] or "").upper())


def parse_number(cell: str) -> float | None:
    """Read a score or a rate, or return None if the cell holds none."""
    digits = cell.lstrip("<≤ ").removesuffix("%")
    # Of a point and a comma, the later one marks the decimals.
    grouping = "," if digits.rfind(".") > digits.rfind(",") else "."
    try:
        value = float(digits.replace(grouping, "").replace(",", "."))
    except ValueError:
        return None
    return None if math.isnan(value) else value / 100 if cell.endswith("%") else value


def parse_bound(cell: str) -> float:
    try:
        return check_bound(float(cell.rstrip("AÅ\N{ANGSTROM SIGN} ").replace(",", ".")))
    except ValueError:
        raise InputError(f"max_distance {cell!r} is not a number") from None


def check_bound(bound: float) -> float:
    low, high = _PLAUSIBLE_BOUNDS
    if not low <= bound <= high:
        raise InputError(f"max_distance {bound:g} is not between {low:g} and {high:g} Å")
    return bound


def reach_from_ca(atom: str) -> float:
    if atom.upper() not in _FROM_CA:
        raise InputError(f"a bound on atom {atom!r} cannot be used; give it on CA, CB or NZ")
    return _FROM_CA[atom.upper()]


def parse_flag(cell: str) -> bool:
    if cell.lower() not in _FLAGS:
        raise InputError(f"decoy is {cell!r}; expected true or false")
    return _FLAGS[cell.lower()]
