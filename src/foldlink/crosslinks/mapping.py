"""From the rows of a crosslink table to residues of the subunits. Every row gets a fate."""

import functools
import itertools
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum

from foldlink.core.crosslinks import End, Link, RowKind, Site, Table, TableRow
from foldlink.core.errors import InputError, blame
from foldlink.core.limits import MAX_CANDIDATES_IN_ALL, require_at_most
from foldlink.core.reagents import REAGENTS, Reagent, find_reagent
from foldlink.crosslinks.proteins import Match, Proteins
from foldlink.formats.fasta import read_search_sequences
from foldlink.formats.files import InputFile
from foldlink.molecule.subunits import Subunit


class Fate(StrEnum):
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
    UNPLACED = "unplaced subunit"


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    linker: str = ""  # The reagent of rows that name no known one.
    columns: Mapping[str, str] = field(default_factory=dict)
    min_score: float | None = None
    max_score: float | None = None
    max_fdr: float | None = None
    protein_map: Mapping[str, str] = field(default_factory=dict)
    sequences: InputFile | None = None


@dataclass(frozen=True, slots=True)
class MappedRow:
    row: TableRow
    fate: Fate
    link: Link | None = None  # Set when both ends are residues of the subunits.
    reagent: Reagent | None = None
    remark: str = ""  # What is wrong with its positions or its residues' types.
    impossible: bool = False  # It lies past the end of a known sequence.


@dataclass(frozen=True)
class LinkMap:
    table: Table
    rows: list[MappedRow]
    proteins: dict[str, list[Match]]  # For each protein of the rows that were looked up.
    without_values: int  # Rows that a filter left out for having no number in its column.

    def links(self, *fates: Fate) -> list[Link]:
        return [row.link for row in self.rows if row.link and row.fate in fates]

    def fates(self) -> dict[str, int]:
        counts = Counter(row.fate for row in self.rows)
        return {fate.value: counts[fate] for fate in Fate if counts[fate]}


_NOT_LINKS = {
    RowKind.MONOLINK: Fate.MONOLINK,
    RowKind.LINEAR: Fate.LINEAR,
    RowKind.REJECTED: Fate.FILTERED,
}


def map_crosslinks(table: Table, subunits: list[Subunit], options: TableOptions) -> LinkMap:
    check_filters(table, options)
    given = read_search_sequences(options.sequences) if options.sequences else []
    names = (end.protein for row in table.rows for pair in row.pairs for end in pair)
    proteins = Proteins(
        subunits, names, table.naming, options.protein_map, given or list(table.sequences.items())
    )
    rows, seen, candidates = [], dict[str, list[Match]](), 0
    if given and not proteins.sequences:
        raise InputError("none of its proteins is named in the --sequences file")
    known: dict[object, MappedRow] = {}  # Tables of spectra repeat each link many times.
    for row in table.rows:
        if row.decoy or row.kind in _NOT_LINKS or not _passes(row, options):
            rows.append(
                MappedRow(row, Fate.DECOY if row.decoy else _NOT_LINKS.get(row.kind, Fate.FILTERED))
            )
            continue
        with blame(f"line {row.line}"):
            seen.update(
                (end.protein, proteins.find(end.protein)) for pair in row.pairs for end in pair
            )
            if (key := (row.kind, row.pairs, row.linker, row.max_distance)) not in known:
                known[key] = mapped = map_row(row, proteins, options.linker)
                candidates += len(mapped.link.pairs) if mapped.link else 0
        rows.append(replace(known[key], row=row))
        require_at_most(candidates, MAX_CANDIDATES_IN_ALL, "or more candidate pairs in all")
    return LinkMap(table, _mark_duplicates(rows), seen, _unreadable(table, options))


def check_filters(table: Table, options: TableOptions) -> None:
    if options.max_fdr is not None and not 0 <= options.max_fdr <= 1:
        raise InputError(f"--max-fdr {options.max_fdr:g} is not a share from 0 to 1, such as 0.05")
    if options.min_score is not None and table.lower_is_better:
        raise InputError(f"lower scores are better in {table.format}; filter with --max-score")
    filters = {"score": (options.min_score, options.max_score), "fdr": (options.max_fdr,)}
    for role, limits in filters.items():
        asked = any(limit is not None for limit in limits)
        if asked and role in table.unreadable:
            raise InputError(table.unreadable[role])
        if asked and all(getattr(row, role) is None for row in table.rows):
            raise InputError(
                f"the table has no {role} to filter on; name one with --column {role}=HEADER"
            )


def require_reagent(name: str) -> Reagent:
    if reagent := find_reagent(name):
        return reagent
    choices = f"give --linker ({', '.join(reagent.name for reagent in REAGENTS)})"
    problem = f"the reagent {name!r} is unknown" if name else "the link has no bound"
    raise InputError(f"{problem}. Add a max_distance column, or {choices}")


def map_row(row: TableRow, proteins: Proteins, linker: str) -> MappedRow:
    ends = [
        ((first, a), (second, b))
        for first, second in row.pairs
        for a, b in itertools.product(proteins.find(first.protein), proteins.find(second.protein))
        if row.kind is not RowKind.LOOP or a.chain is b.chain
    ]
    if not ends:
        return MappedRow(row, Fate.OTHER_PROTEIN)
    pairs, kinds, across = {}, set(), False
    for (first, a), (second, b) in ends:
        if (x := a.residue(first.residue)) and (y := b.residue(second.residue)):
            one, other = Site(a.chain.name, x), Site(b.chain.name, y)
            kinds.add((_kind(a, first), _kind(b, second)))
            if one != other and (row.kind is not RowKind.BETWEEN_COPIES or a.chain is not b.chain):
                pairs[frozenset([one, other])] = one, other
                across |= a.subunit is not b.subunit
    if not kinds:
        return _unmapped(row, ends)
    if not pairs:
        return MappedRow(row, Fate.SAME_RESIDUE)
    reagent = find_reagent(row.linker) or find_reagent(linker)
    bound = row.max_distance or (reagent or require_reagent(row.linker)).bound
    if row.max_distance and row.linker and not find_reagent(row.linker):
        reagent = None  # Another chemistry than --linker's.
    remark = ""
    if reagent and not any(reagent.links(*kind) for kind in kinds):
        remark = f"{reagent.name} does not link {min(kinds)[0][0]} to {min(kinds)[1][0]}"
    for end, match in (end for pair in ends for end in pair if len(row.pairs) > 1):
        if match.length and not match.holds(end.residue):
            remark = f"its candidate {end.protein} {end.residue} is out of range"
    link = Link(tuple(pairs.values()), bound)
    return MappedRow(row, Fate.USED if across else Fate.WITHIN, link, reagent, remark)


def _kind(match: Match, end: End) -> str:
    """Return a residue's letter, and a mark if it can be a terminus."""
    residue = match.residue(end.residue)
    assert residue
    first, last = match.chain.span
    # The second residue is the N-terminus once methionine is cut off.
    start = residue == first or end.residue.number in (1, 2)
    return match.chain.residues[residue] + "^" * start + "$" * (residue == last)


def _unmapped(row: TableRow, ends: list[tuple[tuple[End, Match], tuple[End, Match]]]) -> MappedRow:
    outside = [[(end, m) for end, m in pair if not m.holds(end.residue)] for pair in ends]
    if not all(outside):
        return MappedRow(row, Fate.UNRESOLVED)
    end, match = max(outside[0], key=lambda found: found[1].length)
    if match.length:
        extent = f"its {match.length} residues are numbered from 1"
    else:
        extent = f"the structure runs from {match.chain.span[0]} to {match.chain.span[1]}"
    remark = f"{end.protein} has no residue {end.residue}: {extent}"
    return MappedRow(row, Fate.OUT_OF_RANGE, remark=remark, impossible=bool(match.length))


def _unreadable(table: Table, options: TableOptions) -> int:
    by_score, by_fdr = (
        (options.min_score, options.max_score) != (None, None),
        options.max_fdr is not None,
    )
    return sum((by_score and r.score is None) or (by_fdr and r.fdr is None) for r in table.rows)


def _passes(row: TableRow, options: TableOptions) -> bool:
    low, high, rate = options.min_score, options.max_score, options.max_fdr
    return (
        (low is None or (row.score is not None and row.score >= low))
        and (high is None or (row.score is not None and row.score <= high))
        and (rate is None or (row.fdr is not None and row.fdr <= rate))
    )


def _mark_duplicates(rows: list[MappedRow]) -> list[MappedRow]:
    """Of the rows that join the same residues, keep the first with the tightest bound."""
    seen, key_of = set(), functools.cache(lambda link: frozenset(map(frozenset, link.pairs)))
    marked = list(rows)
    linked = [(row.link, index) for index, row in enumerate(rows) if row.link]
    for link, index in sorted(linked, key=lambda entry: entry[0].max_distance):
        key = key_of(link)
        if key in seen:
            marked[index] = replace(rows[index], fate=Fate.DUPLICATE)
        seen.add(key)
    return marked
