"""The restraint lists of DisVis, AlphaLink and CombFold, which have no header."""

import itertools
import re
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from foldlink.core.crosslinks import End, Table, TableRow
from foldlink.core.errors import InputError, blame
from foldlink.formats.tables.cells import (
    check_bound,
    parse_bound,
    parse_number,
    parse_residue,
    reach_from_ca,
)

_FIELDS = {
    "r": r"-?\d+[A-Za-z]?",
    "c": r"\w{1,20}",
    "a": r"[A-Za-z]\w{0,3}",
    "f": r"0?\.\d+|[01](\.0*)?|[\d.]+[eE]-\d+",
    "x": r"(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?",
}
_TITLE_LINES = 5


class _Format(NamedTuple):
    name: str
    fields: str  # Each a key of _FIELDS: residue, chain, atom, share or number.
    naming: Literal["name", "file", "order"]
    read: Callable[[list[str]], dict[str, Any]]

    def fits(self, words: list[str]) -> bool:
        fields = zip(self.fields, words, strict=False)
        return len(words) == len(self.fields) and all(
            re.fullmatch(_FIELDS[k], w) for k, w in fields
        )


def _disvis(words: list[str]) -> dict[str, Any]:
    ends = (
        End(f"fixed/{words[0]}", parse_residue(words[1])),
        End(f"scanning/{words[3]}", parse_residue(words[4])),
    )
    bound = float(words[7]) + reach_from_ca(words[2]) + reach_from_ca(words[5])
    return {"pairs": (ends,), "max_distance": check_bound(bound)}


def _alphalink1(words: list[str]) -> dict[str, Any]:
    ends = tuple(End("query", parse_residue(word)) for word in words[:2])
    return {"pairs": (ends,), "fdr": parse_number(words[2])}


def _alphalink2(words: list[str]) -> dict[str, Any]:
    ends = tuple(End(words[k + 1], parse_residue(words[k])) for k in (0, 2))
    return {"pairs": (ends,), "fdr": parse_number(words[4])}


def _combfold(words: list[str]) -> dict[str, Any]:
    """Each letter of a chain field is one copy that the link may end on."""
    ends = ([End(chain, parse_residue(words[k])) for chain in words[k + 1]] for k in (0, 2))
    pairs = tuple(itertools.product(*ends))
    return {"pairs": pairs, "max_distance": parse_bound(words[5]), "score": parse_number(words[6])}


_FORMATS = (
    _Format("DisVis", "cracraxx", "file", _disvis),
    _Format("AlphaLink", "rrf", "order", _alphalink1),
    _Format("AlphaLink2", "rcrcf", "order", _alphalink2),
    _Format("CombFold", "rcrcxxx", "name", _combfold),
)


def read_headerless(lines: list[str]) -> Table | None:
    split = (
        (k, re.findall(r'[^\s,;"]+', line.partition("#")[0])) for k, line in enumerate(lines, 1)
    )
    filled = [(number, words) for number, words in split if words]
    for start, (_, words) in enumerate(filled[:_TITLE_LINES]):
        if kind := next((kind for kind in _FORMATS if kind.fits(words)), None):
            rows = [_read_row(kind, *line) for line in filled[start:]]
            return Table(format=kind.name, rows=rows, naming=kind.naming)
        # Words can be a title, but a row of numbers must not be passed over.
        if sum(word.isdecimal() for word in words) >= 2:
            break
    return None


def _read_row(kind: _Format, number: int, words: list[str]) -> TableRow:
    with blame(f"line {number}"):
        if not kind.fits(words):
            raise InputError(
                f"it does not have the {len(kind.fields)} fields of {kind.name}'s rows"
            )
        return TableRow(line=number, **kind.read(words))
