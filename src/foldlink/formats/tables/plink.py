"""pLink's notation: a whole link in one cell, and both of its peptides in another."""

import re
from collections.abc import Iterable
from dataclasses import replace

from foldlink.core.crosslinks import End, ResidueId, RowKind
from foldlink.core.errors import InputError
from foldlink.core.limits import require_at_most
from foldlink.formats.tables.peptides import Peptide, overlap, parse_peptide
from foldlink.formats.tables.sites import Pairs

# A(1)-B(2), A(1)(2) or A(1). Names may hold hyphens, slashes and brackets.
_LINK = re.compile(r"(.+?)\((\d{1,6})\)(?:\((\d{1,6})\)|-(.+?)\((\d{1,6})\))?(?:/|$)")
_PEPTIDES = re.compile(r"([A-Z]+)\((\d{1,3})\)-([A-Z]+)\((\d{1,3})\)")
_LONGEST_CELL = 20_000
_LONGEST_LINK = 1_000


def parse_links(cell: str) -> tuple[RowKind, Pairs]:
    """Read a cell such as A(12)-B(34)/C(5)-B(34)/, which lists a link's candidates."""
    require_at_most(len(cell), _LONGEST_CELL, "characters in a cell")
    pairs, kind, done = [], RowKind.LINK, 0
    while found := _LINK.match(cell, done, done + _LONGEST_LINK):
        protein, first, loop, other, second = found.groups()
        kind = RowKind.LINK if second else RowKind.LOOP if loop else RowKind.MONOLINK
        first_end = End(protein.strip(), ResidueId(int(first)))
        second_end = End((other or protein).strip(), ResidueId(int(second or loop or first)))
        pairs.append((first_end, second_end))
        done = found.end()
    if not pairs or cell[done:].strip():
        raise InputError(f"{cell[:80]!r} is not a link such as A(12)-B(34)")
    return kind, tuple(pairs)


def add_peptides(kind: RowKind, pairs: Pairs, cells: Iterable[str]) -> tuple[RowKind, Pairs]:
    """Return a link's kind and candidates, with what its peptides show.

    pLink does not always list the sites in the order of the peptides, so nothing here relies on it.

    Args:
        kind: The kind of the link so far.
        pairs: Its candidates.
        cells: Those of a spectrum, among which is one such as PEPKR(4)-KPEPR(1).
    """
    found = next(filter(None, map(_PEPTIDES.fullmatch, cells)), None)
    if not found or kind is not RowKind.LINK:
        return kind, pairs
    first, second = (parse_peptide(found[group], int(found[group + 1])) for group in (1, 3))
    if not first or not second:
        return kind, pairs
    self_links = [(a.residue.number, b.residue.number) for a, b in pairs if a.protein == b.protein]
    if self_links and all(_overlap_in_either_order(first, second, *at) for at in self_links):
        kind = RowKind.BETWEEN_COPIES

    def lettered(end: End) -> End:
        one, other = (peptide.letter_at(end.residue.number) for peptide in (first, second))
        return replace(end, letter=one) if one == other else end

    return kind, tuple((lettered(a), lettered(b)) for a, b in pairs)


def _overlap_in_either_order(first: Peptide, second: Peptide, one: int, other: int) -> bool:
    orders = [(a, b) for a, b in ((one, other), (other, one)) if overlap(first, a, second, b)]
    if len(orders) != 1:
        return bool(orders)
    # If that order is the true one, the shared residues are the same in both peptides.
    ours, theirs = first.residues(orders[0][0]), second.residues(orders[0][1])
    return all(ours[position] == theirs[position] for position in ours.keys() & theirs.keys())
