"""The linked sites of a row of xTract, which names them in one cell as xQuest's uxID does."""

import itertools
import re

from foldlink.core.crosslinks import End, RowKind
from foldlink.core.errors import InputError
from foldlink.core.limits import MAX_CANDIDATES, require_at_most
from foldlink.formats.tables.cells import parse_residue
from foldlink.formats.tables.sites import Pairs

# xQuest leaves out the position of a link to the first residue.
_SITES = re.compile(r"(.+):((?:\d+(?:\+\d+)*)?)")


def parse_link(cell: str, stated: RowKind | None) -> tuple[RowKind, Pairs]:
    """Read "A:12:x:B:30", where ":|:" is between proteins and "+" between positions to choose from.

    Raises:
        InputError: The cell is in another form, as in a table of peptides.
    """
    sides = [_candidates(side, cell) for side in cell.split(":x:", 1)]
    if len(sides) == 1:
        return RowKind.MONOLINK, tuple((end, end) for end in sides[0])
    require_at_most(len(sides[0]) * len(sides[1]), MAX_CANDIDATES, "candidate pairs")
    return stated or RowKind.LINK, tuple(itertools.product(sides[0], sides[1]))


def _candidates(side: str, cell: str) -> list[End]:
    ends = []
    for protein in side.split(":|:"):
        if not (found := _SITES.fullmatch(protein)):
            raise InputError(
                f"{cell[:80]!r} is no link such as A:12:x:B:30. Have xTract group by uxID"
            )
        ends += [End(found[1], parse_residue(one or "1")) for one in found[2].split("+")]
    return ends
