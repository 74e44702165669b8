"""From a job's crosslink tables to residues of its subunits. Every row gets a fate."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from foldlink.core.crosslinks import ONE_PROTEIN, End, Link, Table, TableRow
from foldlink.core.errors import blame
from foldlink.core.footprints import Monolink
from foldlink.core.limits import MAX_CANDIDATES_IN_ALL, MAX_TABLE_ROWS, MAX_TABLES, require_at_most
from foldlink.core.names import first_word
from foldlink.core.reagents import require_reagent
from foldlink.crosslinks.conditions import in_condition, require_condition, with_one_spelling
from foldlink.crosslinks.match import Match
from foldlink.crosslinks.proteins import Proteins
from foldlink.crosslinks.residue_types import judge_residue_types
from foldlink.crosslinks.rows import Fate as Fate
from foldlink.crosslinks.rows import MappedRow as MappedRow
from foldlink.crosslinks.rows import map_row, reagent_of
from foldlink.crosslinks.search_sequences import Record, SearchSequences
from foldlink.crosslinks.support import find_repeats, pool_rows, score_ranks
from foldlink.crosslinks.table_names import Sites, map_keys, resolve_names
from foldlink.crosslinks.table_options import KEEP_ANY_FDR as KEEP_ANY_FDR
from foldlink.crosslinks.table_options import TableOptions as TableOptions
from foldlink.crosslinks.table_options import check_filters, fdr_notices, why_fdr_is_unused
from foldlink.formats.fasta import read_search_sequences
from foldlink.formats.files import InputFile
from foldlink.formats.tables.reader import read_crosslinks
from foldlink.molecule.subunits import Chain, PlannedSubunit


@dataclass(frozen=True, kw_only=True)
class MatchedTable:
    """One table, and what its proteins are.

    Attributes:
        table: The table as it was read.
        proteins: The chains of each protein that has a site; none if it is not an input.
        near_misses: For each that is not, the inputs that its name nearly fits.
        objection: Why the types of its residues forbid its use, or "".
    """

    table: Table
    proteins: dict[str, list[Match]]
    near_misses: dict[str, list[str]]
    objection: str


@dataclass(frozen=True, kw_only=True)
class LinkMap:
    """A job's tables, pooled and mapped.

    Attributes:
        tables: In the order given.
        rows: Every row of every table, in that order.
        search: The sequences that positions count in, if there are any.
        without_values: How many rows a filter left out for having no number in its column.
        unused_map_keys: The names in --map that no table has.
        condition: The state that the rows are kept for, if they are for only one.
    """

    tables: list[MatchedTable]
    rows: list[MappedRow]
    search: SearchSequences
    without_values: int
    unused_map_keys: list[str]
    condition: str = ""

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

    def monolinks(self) -> list[Monolink]:
        """Return the distinct mono-links, in an order that is not the rows'."""
        return sorted({r.monolink for r in self.rows if r.monolink and r.fate == Fate.MONOLINK})

    def with_subunits(self, successors: Mapping[PlannedSubunit, PlannedSubunit]) -> "LinkMap":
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
    _check_linker(options.linker, "linker")
    require_at_most(len(files), MAX_TABLES, "crosslink tables", field="crosslinks")
    names = distinct_names(files, "crosslinks")
    tables: list[Table] = []
    for file, (name, values) in zip(files, options.own_values(names).items(), strict=True):
        own = options.of(values)
        _check_linker(own.linker, "table_options.per_table")
        table = _with_protein_named(read_crosslinks(file, own.columns), options)
        with file.reading():
            check_filters(table, own)
            pooled = len(table.rows) + sum(len(earlier.rows) for earlier in tables)
            require_at_most(pooled, MAX_TABLE_ROWS, "rows, with those of the tables before it,")
        notices = (*table.notices, *fdr_notices(table, own))
        tables.append(
            replace(table, file=name, request_field=file.field, own_options=values, notices=notices)
        )
    tables = with_one_spelling(tables)
    require_condition(tables, options.condition)
    twins = find_repeats(tables)
    return [_as_pooled(table, twins.get(table.file, ""), options) for table in tables]


def _with_protein_named(table: Table, options: TableOptions) -> Table:
    """Take a table that names no protein to be of the only one that was searched."""
    if table.naming != "one" or not options.sequences or ONE_PROTEIN in options.protein_map:
        return table
    if len(records := read_search_sequences(options.sequences)) != 1:
        return table
    name = first_word(records[0][0])
    rows = [
        replace(
            row,
            pairs=tuple((replace(a, protein=name), replace(b, protein=name)) for a, b in row.pairs),
        )
        for row in table.rows
    ]
    notice = f"The table names no protein, so it is taken to be of {name}."
    return replace(table, rows=rows, naming="name", notices=(*table.notices, notice))


def distinct_names(files: Sequence[InputFile], unnamed: str) -> list[str]:
    """Name some tables by their files, with a number after a name that an earlier one has."""
    names: list[str] = []
    for file in files:
        base = file.filename or file.field or unnamed
        numbered = itertools.chain([base], (f"{base} ({k})" for k in itertools.count(2)))
        names.append(next(name for name in numbered if name not in names))
    return names


def _check_linker(name: str, field: str) -> None:
    if name:
        with blame(field=field):
            require_reagent(name)


def _as_pooled(table: Table, twin: str, options: TableOptions) -> Table:
    """Give each row its table's name and its score's rank. The spectra of a twin count once."""
    ranks = score_ranks(table, options.fates_unmapped(table))
    rows = [
        replace(row, file=table.file, score_rank=rank, spectra=0 if twin else row.spectra)
        for row, rank in zip(table.rows, ranks, strict=True)
    ]
    notice = f"It has the same rows as {twin}, so its spectra are not counted again."
    return replace(table, rows=rows, notices=(*table.notices, *[notice] * bool(twin)))


def search_of(
    tables: Sequence[Table], options: TableOptions, chains: Sequence[Chain] = ()
) -> SearchSequences:
    """Read --sequences, or else pool those that the tables hold, with the longest of each name."""
    if options.sequences and (given := read_search_sequences(options.sequences)):
        return SearchSequences(given, chains)
    held = [Record(*record) for table in tables for record in table.sequences.items()]
    held.sort(key=lambda record: (len(record.sequence), record))
    return SearchSequences(dict(held).items(), chains)


def map_crosslinks(
    tables: list[Table], subunits: list[PlannedSubunit], options: TableOptions
) -> LinkMap:
    """Resolve the names of all the tables together, number each on its own, and pool the rows.

    Raises:
        InputError: A protein's name is ambiguous, a link has no bound, or there are too many.
    """
    chains = [c for unit in subunits if not unit.copy for c in unit.chains if c.residues]
    search, fates = search_of(tables, options, chains), list(map(options.fates_unmapped, tables))
    sites = list(map(sites_of, tables, fates))
    meanings = resolve_names(sites, search, options.protein_map)
    matched, rows, candidates, without_values = [], [], 0, 0
    for table, ends, own_fates in zip(tables, sites, fates, strict=True):
        own = options.of(table.own_options)
        roles = own.filtered_roles()
        without_values += sum(any(getattr(r, role) is None for role in roles) for r in table.rows)
        own_sequences = {} if options.sequences else table.sequences
        proteins = Proteins(subunits, ends, table.naming, meanings, search, own_sequences)
        with blame(table.file, field=table.request_field):
            matched.append(_match_proteins(table, own_fates, proteins, own))
            known: dict[object, MappedRow] = {}  # Tables of spectra repeat each link many times.
            for row, fate in zip(table.rows, own_fates, strict=True):
                if fate:
                    rows.append(MappedRow(row, fate))
                    continue
                if mapped := known.get(key := _link_key(row)):
                    mapped = replace(mapped, row=row)
                else:
                    with blame(f"line {row.line}"):
                        known[key] = mapped = map_row(row, proteins, own.linker)
                    candidates += len(mapped.link.pairs) if mapped.link else 0
                    candidates += len(mapped.monolink.sites) if mapped.monolink else 0
                    require_at_most(
                        candidates, MAX_CANDIDATES_IN_ALL, "or more candidate pairs in all"
                    )
                rows.append(mapped)
    used_keys = {key for name in meanings for key in map_keys(name, options.protein_map)}
    rows = pool_rows(rows, {table.file for table in tables if why_fdr_is_unused(table)})
    return LinkMap(
        tables=matched,
        rows=in_condition(rows, options.condition) if options.condition else rows,
        search=search,
        without_values=without_values,
        unused_map_keys=sorted(options.protein_map.keys() - used_keys),
        condition=options.condition,
    )


def sites_of(table: Table, fates: Sequence[Fate | None]) -> Sites:
    """List every name of a table, with its sites in the rows that `fates_unmapped` leaves."""
    ends: dict[str, dict[End, None]] = defaultdict(dict)
    for row, fate in zip(table.rows, fates, strict=True):
        for end in itertools.chain(*row.pairs):
            ends[end.protein] |= {} if fate else {end: None}
    # HADDOCK's "not A" needs to know what A is.
    negated = [name.removeprefix("not ") for name in ends if table.naming == "segment"]
    return {name: ends[name] for name in [*ends, *negated]}


def _link_key(row: TableRow) -> object:
    letters = tuple(end.letter for pair in row.pairs for end in pair)
    return row.kind, row.pairs, letters, row.linker, row.max_distance


def _match_proteins(
    table: Table, fates: Sequence[Fate | None], proteins: Proteins, options: TableOptions
) -> MatchedTable:
    """Find the chains of a table's proteins, and correct their numbering where that is proven."""
    links: dict[object, TableRow] = {}
    for row, fate in zip(table.rows, fates, strict=True):
        if not fate:
            links.setdefault(_link_key(row), row)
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
    return MatchedTable(
        table=table,
        proteins={name: proteins.find(name) for name in first_lines},
        near_misses={n: proteins.near_misses(n) for n in first_lines if not proteins.find(n)},
        objection=verdict.objection,
    )
