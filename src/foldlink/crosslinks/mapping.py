"""From a job's crosslink tables to residues of its subunits. Every row gets a fate."""

import functools
import itertools
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from foldlink.core.crosslinks import End, Link, RowKind, Table, TableRow
from foldlink.core.errors import InputError, blame
from foldlink.core.limits import MAX_CANDIDATES_IN_ALL, MAX_TABLE_ROWS, MAX_TABLES, require_at_most
from foldlink.core.reagents import require_reagent
from foldlink.crosslinks.match import Match
from foldlink.crosslinks.proteins import Proteins, map_keys
from foldlink.crosslinks.residue_types import judge_residue_types
from foldlink.crosslinks.rows import Fate as Fate
from foldlink.crosslinks.rows import MappedRow as MappedRow
from foldlink.crosslinks.rows import map_row, reagent_of
from foldlink.crosslinks.search_sequences import Records, SearchSequences
from foldlink.formats.fasta import read_search_sequences
from foldlink.formats.files import InputFile
from foldlink.formats.tables.reader import read_crosslinks
from foldlink.molecule.subunits import Subunit

_NOT_LINKS = {
    RowKind.MONOLINK: Fate.MONOLINK,
    RowKind.LINEAR: Fate.LINEAR,
    RowKind.REJECTED: Fate.FILTERED,
}


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    """How to read a job's crosslink tables and match their proteins.

    Attributes:
        linker: The reagent of rows that name no known one.
        columns: The header of each role, for tables in no known format.
        min_score: Rows that score less are left out.
        max_score: Rows that score more are left out.
        max_fdr: Rows with a higher false discovery rate, from 0 to 1, are left out.
        protein_map: For a protein of a table, the input or the record of `sequences` that it is.
        sequences: The FASTA file of the crosslink search.
    """

    linker: str = ""
    columns: Mapping[str, str] = field(default_factory=dict)
    min_score: float | None = None
    max_score: float | None = None
    max_fdr: float | None = None
    protein_map: Mapping[str, str] = field(default_factory=dict)
    sequences: InputFile | None = None

    def filtered_roles(self) -> list[str]:
        """Return which of a row's "score" and "fdr" a filter looks at."""
        limits = {"score": (self.min_score, self.max_score), "fdr": (self.max_fdr, None)}
        return [role for role, pair in limits.items() if pair != (None, None)]

    def passes(self, row: TableRow) -> bool:
        """Say whether the filters keep a row. One without the filtered value is left out."""
        low, high, rate = self.min_score, self.max_score, self.max_fdr
        return (
            (low is None or (row.score is not None and row.score >= low))
            and (high is None or (row.score is not None and row.score <= high))
            and (rate is None or (row.fdr is not None and row.fdr <= rate))
        )


@dataclass(frozen=True, kw_only=True)
class MatchedTable:
    """One table, and what its proteins are.

    Attributes:
        table: The table as it was read.
        proteins: The chains of each protein that has a crosslink; none if it is not an input.
        search: The sequences that its positions count in, if there are any.
        objection: Why the types of its residues forbid its use, or "".
    """

    table: Table
    proteins: dict[str, list[Match]]
    search: SearchSequences
    objection: str


@dataclass(frozen=True, kw_only=True)
class LinkMap:
    """A job's tables, pooled and mapped.

    Attributes:
        tables: In the order given.
        rows: Every row of every table, in that order.
        without_values: How many rows a filter left out for having no number in its column.
        unused_map_keys: The names in --map that no table has.
    """

    tables: list[MatchedTable]
    rows: list[MappedRow]
    without_values: int
    unused_map_keys: list[str]

    @property
    def proteins(self) -> dict[str, list[Match]]:
        """The chains of each protein, as the first table that has it matched them."""
        merged: dict[str, list[Match]] = {}
        for matched in self.tables:
            merged |= {
                name: found for name, found in matched.proteins.items() if not merged.get(name)
            }
        return merged

    def links(self, *fates: Fate) -> list[Link]:
        """Return the links of the rows with any of some fates."""
        return [row.link for row in self.rows if row.link and row.fate in fates]

    def with_subunits(self, successors: Mapping[Subunit, Subunit]) -> "LinkMap":
        """Return the map with each match in its subunit's successor, whose chains are the same."""
        tables = []
        for matched in self.tables:
            proteins = {
                name: [replace(match, subunit=successors[match.subunit]) for match in matches]
                for name, matches in matched.proteins.items()
            }
            tables.append(replace(matched, proteins=proteins))
        return replace(self, tables=tables)

    def fates(self) -> dict[str, int]:
        """Count the rows of each fate that occurs."""
        counts = Counter(row.fate for row in self.rows)
        return {fate.value: counts[fate] for fate in Fate if counts[fate]}

    def where(self, row: TableRow) -> str:
        """Name a row in a message: by its line, and by its file if there are several."""
        return f"{row.file} line {row.line}" if len(self.tables) > 1 else f"line {row.line}"


def read_tables(files: Sequence[InputFile], options: TableOptions) -> list[Table]:
    """Read a job's tables, and mark each row with its table's name, which is made distinct.

    Raises:
        InputError: A table cannot be read, or cannot be filtered as the options ask.
    """
    if options.linker:
        with blame(field="linker"):
            require_reagent(options.linker)
    require_at_most(len(files), MAX_TABLES, "crosslink tables", field="crosslinks")
    tables: list[Table] = []
    for file in files:
        table = read_crosslinks(file, options.columns)
        with file.reading():
            _check_filters(table, options)
            pooled = len(table.rows) + sum(len(earlier.rows) for earlier in tables)
            require_at_most(pooled, MAX_TABLE_ROWS, "rows, with those of the tables before it,")
        name = base = file.filename or file.field or "crosslinks"
        number = 1
        while any(name == earlier.file for earlier in tables):
            number += 1
            name = f"{base} ({number})"
        rows = [replace(row, file=name) for row in table.rows]
        tables.append(replace(table, rows=rows, file=name, request_field=file.field))
    return tables


def map_crosslinks(tables: list[Table], subunits: list[Subunit], options: TableOptions) -> LinkMap:
    """Match each table's proteins and numbering on its own, and pool the rows.

    Raises:
        InputError: A protein's name is ambiguous, a link has no bound, or there are too many.
    """
    chains = [c for unit in subunits if not unit.copy for c in unit.chains if c.residues]
    given: Records = read_search_sequences(options.sequences) if options.sequences else []
    given_search = SearchSequences(given, chains)
    matched, rows, candidates = [], [], 0
    for table in tables:
        search = given_search if given else SearchSequences(list(table.sequences.items()), chains)
        with blame(table.file, field=table.request_field):
            proteins, found = _match_proteins(table, subunits, search, options)
            matched.append(found)
            known: dict[object, MappedRow] = {}  # Tables of spectra repeat each link many times.
            for row in table.rows:
                if fate := _fate_without_link(row, options):
                    rows.append(MappedRow(row, fate))
                    continue
                if mapped := known.get(key := _link_key(row)):
                    mapped = replace(mapped, row=row)
                else:
                    with blame(f"line {row.line}"):
                        known[key] = mapped = map_row(row, proteins, options.linker)
                    candidates += len(mapped.link.pairs) if mapped.link else 0
                    require_at_most(
                        candidates, MAX_CANDIDATES_IN_ALL, "or more candidate pairs in all"
                    )
                rows.append(mapped)
    ends = (end for mapped in rows for pair in mapped.row.pairs for end in pair)
    names = {end.protein for end in ends} if options.protein_map else set()
    used_keys = {key for name in names for key in map_keys(name, options.protein_map)}
    roles = options.filtered_roles()
    return LinkMap(
        tables=matched,
        rows=_mark_duplicates(rows),
        without_values=sum(any(getattr(r.row, role) is None for role in roles) for r in rows),
        unused_map_keys=sorted(options.protein_map.keys() - used_keys),
    )


def _check_filters(table: Table, options: TableOptions) -> None:
    if options.max_fdr is not None and not 0 <= options.max_fdr <= 1:
        raise InputError(f"--max-fdr {options.max_fdr:g} is not a share from 0 to 1, such as 0.05")
    if options.min_score is not None and table.lower_is_better:
        raise InputError(f"lower scores are better in {table.format}; filter with --max-score")
    for role in options.filtered_roles():
        if role in table.unreadable:
            raise InputError(table.unreadable[role])
        if all(getattr(row, role) is None for row in table.rows):
            raise InputError(
                f"the table has no {role} to filter on; name one with --column {role}=HEADER"
            )


def _fate_without_link(row: TableRow, options: TableOptions) -> Fate | None:
    """Return the fate of a row that need not be mapped."""
    if row.decoy:
        return Fate.DECOY
    return _NOT_LINKS.get(row.kind) or (None if options.passes(row) else Fate.FILTERED)


def _link_key(row: TableRow) -> object:
    letters = tuple(end.letter for pair in row.pairs for end in pair)
    return row.kind, row.pairs, letters, row.linker, row.max_distance


def _match_proteins(
    table: Table, subunits: list[Subunit], search: SearchSequences, options: TableOptions
) -> tuple[Proteins, MatchedTable]:
    """Find the chains of a table's proteins, and correct their numbering where that is proven."""
    ends: dict[str, set[End]] = defaultdict(set)
    links: dict[object, TableRow] = {}
    for row in table.rows:
        is_link = not _fate_without_link(row, options)
        for end in itertools.chain(*row.pairs):
            ends[end.protein].update([end] if is_link else [])
        if is_link:
            links.setdefault(_link_key(row), row)
    proteins = Proteins(subunits, dict(ends), table.naming, options.protein_map, search)
    first_lines: dict[str, int] = {}
    for row in links.values():
        for end in itertools.chain(*row.pairs):
            first_lines.setdefault(end.protein, row.line)
    for name, line in first_lines.items():
        with blame(f"line {line}"):
            proteins.find(name)
    verdict = judge_residue_types(
        ((row, reagent_of(row, options.linker)) for row in links.values()), proteins
    )
    for name, shift in verdict.shifts.items():
        proteins.shift(name, shift)
    return proteins, MatchedTable(
        table=table,
        proteins={name: proteins.find(name) for name in first_lines},
        search=search,
        objection=verdict.objection,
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
