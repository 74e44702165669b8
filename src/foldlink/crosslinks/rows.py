"""From one row of a table to a link between residues of the subunits, or to why there is none."""

import itertools
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from foldlink.core.crosslinks import End, Link, RowKind, Site, TableRow, Tether
from foldlink.core.footprints import Monolink
from foldlink.core.reagents import Reagent, find_reagent, require_reagent
from foldlink.core.sequence import letters_differ
from foldlink.crosslinks.match import Match
from foldlink.crosslinks.proteins import Proteins
from foldlink.molecule.residues import residue_names


class Fate(StrEnum):
    """What became of a row. docs/crosslinks.md explains each."""

    USED = "used"
    WITHIN = "within one subunit"
    DUPLICATE = "duplicate"
    DECOY = "decoy"
    FILTERED = "filtered"
    MONOLINK = "monolink"
    LINEAR = "not crosslinked"
    SAME_RESIDUE = "residue to itself"
    OTHER_PROTEIN = "other protein"
    UNRESOLVED = "unresolved residue"
    OUT_OF_RANGE = "out of range"
    WRONG_RESIDUE = "wrong residue"
    UNTESTABLE = "not testable"
    UNPLACED = "unplaced subunit"
    OTHER_STATE = "other state"


@dataclass(frozen=True, slots=True)
class MappedRow:
    """A row of a table and what became of it.

    Attributes:
        row: The row as it was read.
        fate: What became of it.
        link: Its restraint, if both ends are residues of the subunits or tethered to them, and it
            is testable.
        reagent: Its reagent, if that is known.
        remark: What is wrong with its positions or its residues' types, or why it tests nothing.
        impossible: The remark proves that the table's numbering is not that of the inputs.
        monolink: For a row with one site, its resolved residues.
        states: The conditions of all the rows that report its link. None stands for all.
    """

    row: TableRow
    fate: Fate
    link: Link | None = None
    reagent: Reagent | None = None
    remark: str = ""
    impossible: bool = False
    monolink: Monolink | None = None
    states: tuple[str, ...] = ()


class _Candidate(NamedTuple):
    """An end of a link, on one of the chains that its protein may be."""

    end: End
    match: Match
    site: Site | None  # None if the chain neither has the residue nor holds it by a tether.
    tether: Tether | None = None

    def residue_type(self) -> str:
        """Return the residue's letter, with "^" or "$" if it can be a terminus."""
        residue = self.match.residue(self.end.residue)
        first, last = self.match.chain.span
        # The second residue is the N-terminus once methionine is cut off.
        is_first = residue == first or self.end.residue.number + self.match.shift in (1, 2)
        return (
            (self.match.letter(self.end.residue) or "X") + "^" * is_first + "$" * (residue == last)
        )


_Pair = tuple[_Candidate, _Candidate]


def reagent_of(row: TableRow, linker: str) -> Reagent | None:
    """Return a row's reagent if it is a known one. `linker` stands in only for a blank cell."""
    return find_reagent(row.linker or linker)


def contradiction(end: End, match: Match) -> str:
    """Say how the letter that a table gives differs from the protein's, if it does."""
    stated, found = end.letter, match.letter(end.residue)
    if not letters_differ(stated, found):
        return ""
    source = "the search's sequence" if match.sequence else f"chain {match.chain.name}"
    return (
        f"the table gives a site of {end.protein} as {stated}{end.residue} "
        f"({_name(stated)}), but {source} has {found}{end.residue} ({_name(found)})"
    )


def out_of_range(end: End, match: Match) -> str:
    """Say that a position lies outside its protein."""
    return f"{end.protein} has no residue {end.residue}: {match.extent()}"


def map_row(row: TableRow, proteins: Proteins, linker: str) -> MappedRow:
    """Find every pair of residues that a crosslink may join, or each that a mono-link may be on.

    Args:
        row: A crosslink, a looplink or a mono-link.
        proteins: The chains of the table's proteins.
        linker: The reagent of a row that names none.

    Raises:
        InputError: The link maps, but has neither a bound nor a known reagent.
    """
    candidates = _candidate_pairs(row, proteins)
    if not candidates:
        return MappedRow(row, Fate.OTHER_PROTEIN)
    contradictions = [
        contradiction(a.end, a.match) or contradiction(b.end, b.match) for a, b in candidates
    ]
    if all(contradictions):
        return MappedRow(row, Fate.WRONG_RESIDUE, remark=contradictions[0], impossible=True)
    candidates = [pair for pair, wrong in zip(candidates, contradictions, strict=True) if not wrong]
    if row.kind is RowKind.MONOLINK:
        return _map_monolink(row, candidates, reagent_of(row, linker))

    pairs: dict[frozenset[Site], tuple[Site, Site]] = {}
    tethers: dict[Site, Tether] = {}
    types, joins_subunits = set(), False
    for a, b in candidates:
        if (one := a.site) and (other := b.site) and not _two_repeats_on_one(a, b):
            types.add((a.residue_type(), b.residue_type()))
            if one != other and (
                row.kind is not RowKind.BETWEEN_COPIES or one.chain != other.chain
            ):
                pairs[frozenset([one, other])] = one, other
                tethers |= {c.tether.site: c.tether for c in (a, b) if c.tether}
                joins_subunits |= a.match.subunit is not b.match.subunit
    if not types:
        return _unmapped(row, candidates)
    if not pairs:
        return MappedRow(row, Fate.SAME_RESIDUE)
    reagent = reagent_of(row, linker)
    bound = row.max_distance or (reagent or require_reagent(row.linker)).bound
    name = reagent.name if reagent else ""
    link = Link(tuple(pairs.values()), bound, tethers=tuple(tethers.values()), reagent=name)
    remark = ""
    if reagent and not any(reagent.links(*pair) for pair in types):
        remark = f"{reagent.name} does not link {min(types)[0][0]} to {min(types)[1][0]}"
    for end, match, site, _ in itertools.chain.from_iterable(
        candidates if len(row.pairs) > 1 else ()
    ):
        if not site and match.length and not match.holds(end.residue):
            remark = f"its candidate {end.protein} {end.residue} is out of range"
    return MappedRow(row, Fate.USED if joins_subunits else Fate.WITHIN, link, reagent, remark)


def _map_monolink(row: TableRow, candidates: list[_Pair], reagent: Reagent | None) -> MappedRow:
    """A residue without coordinates has no surface to be reached on, so it is never tethered."""
    resolved = {one.site: one for one, _ in candidates if one.site and not one.tether}
    if not resolved:
        is_held = any(one.tether for one, _ in candidates)
        return MappedRow(row, Fate.UNRESOLVED) if is_held else _unmapped(row, candidates)
    types, remark = {one.residue_type() for one in resolved.values()}, ""
    if reagent and not any(map(reagent.reacts_with, types)):
        remark = f"{reagent.name} does not react with {min(types)[0]}"
    monolink = Monolink(tuple(sorted(resolved)), reagent.name if reagent else "")
    return MappedRow(row, Fate.MONOLINK, reagent=reagent, remark=remark, monolink=monolink)


def _candidate_pairs(row: TableRow, proteins: Proteins) -> list[_Pair]:
    if row.kind is RowKind.MONOLINK:
        return [(one, one) for end, _ in row.pairs for one in _candidates(end, proteins)]
    return [
        (a, b)
        for first, second in row.pairs
        for a, b in itertools.product(_candidates(first, proteins), _candidates(second, proteins))
        if row.kind is not RowKind.LOOP or a.match.chain is b.match.chain
    ]


def _candidates(end: End, proteins: Proteins) -> list[_Candidate]:
    """Look for an end on each chain of its protein."""
    matches = proteins.find(end.protein)
    resolving = [match for match in matches if match.residue(end.residue)]
    found = []
    for match in matches:
        if residue := match.residue(end.residue):
            found.append(_Candidate(end, match, Site(match.chain.name, residue)))
            continue
        tether = match.tether(end.residue)
        # A copy may lack what another has. But if another domain has it, it is not a tail of this.
        if tether and resolving and not match.is_copy_of(resolving[0]):
            tether = None
        found.append(_Candidate(end, match, tether.site if tether else None, tether))
    return [
        _Candidate(end, one.match, None) if _is_held_nearer(one, found) else one for one in found
    ]


def _is_held_nearer(one: _Candidate, others: list[_Candidate]) -> bool:
    """Say whether a missing residue is of another chain that its subunit's protein is cut into."""
    return any(
        one.tether
        and other.tether
        and other.match.subunit is one.match.subunit
        and other.tether.anchors[0].separation < one.tether.anchors[0].separation
        and other.match.chain is not one.match.chain
        and not other.match.is_copy_of(one.match)
        for other in others
    )


def _name(letter: str) -> str:
    return residue_names(letter)[0].capitalize()


def _two_repeats_on_one(a: _Candidate, b: _Candidate) -> bool:
    """Say whether a pair takes one stretch of a chain for two repeats of a protein at once."""
    one, other = a.match.numbering, b.match.numbering
    if a.match is b.match or a.match.chain is not b.match.chain or not (one and other):
        return False
    return a.end.protein == b.end.protein and one.shared_residues(other) > 0


def _unmapped(row: TableRow, candidates: list[_Pair]) -> MappedRow:
    outside = [[c for c in pair if not c.match.holds(c.end.residue)] for pair in candidates]
    if not all(outside):
        return MappedRow(row, Fate.UNRESOLVED)
    end, match, *_ = max(outside[0], key=lambda candidate: candidate.match.length)
    remark = out_of_range(end, match)
    # After a shift, a position beyond the ends is in the tag that caused it.
    impossible = bool(match.length) and not match.shift
    return MappedRow(row, Fate.OUT_OF_RANGE, remark=remark, impossible=impossible)
