"""A whole study's crosslink tables, sorted into proteins and linked pairs."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from foldlink.core.crosslinks import End, RowKind, Table, TableRow
from foldlink.core.errors import InputError, blame
from foldlink.core.limits import MAX_SCREEN_PAIRS, require_at_most
from foldlink.core.names import ACCESSION, first_word, gene_name, identifiers, is_decoy, target_of
from foldlink.core.reagents import require_reagent
from foldlink.core.sequence import letters_differ
from foldlink.crosslinks.conditions import conditions_of_rows, is_in
from foldlink.crosslinks.identity import database_id
from foldlink.crosslinks.mapping import TableOptions, read_tables, search_of, sites_of
from foldlink.crosslinks.match import MatchedBy
from foldlink.crosslinks.notices import MAX_SET_ASIDE, name_some, near_records, pooling_notices
from foldlink.crosslinks.rows import Fate, reagent_of
from foldlink.crosslinks.search_sequences import SearchSequences
from foldlink.crosslinks.table_names import Meaning, resolve_names
from foldlink.formats.files import InputFile

_LINKS = (RowKind.LINK, RowKind.BETWEEN_COPIES, RowKind.LOOP)
# Links whose ends are this few residues apart may be one pair of peptides, placed in two ways.
_SAME_PEPTIDE = 3

Pair = tuple[str, str]  # In alphabetical order. A homodimer has one name twice.


@dataclass(frozen=True, kw_only=True)
class StudyProtein:
    """A protein that a study links.

    Attributes:
        names: All that the tables call it. It goes by the first.
        aliases: All that it is called there and in the search's sequences, the surest first.
        mapped_to: The FILE or FILE:CHAIN that --map gives it; empty if none.
        sequence: Its sequence in the search; empty if that is not known.
        gene: Its gene in the search's sequences; empty if that is not known.
        record_by_peptides: The name of its record there, if only its peptides lead to that.
        near_records: If it has no record there, those that its name nearly fits.
        positions: Its linked residues, once for each row.
        own_rows: The rows that can lie within it.
    """

    names: tuple[str, ...]
    aliases: tuple[str, ...]
    mapped_to: str
    sequence: str
    gene: str
    record_by_peptides: str
    near_records: tuple[str, ...]
    positions: tuple[int, ...]
    own_rows: tuple[TableRow, ...]

    @property
    def name(self) -> str:
        """The name that it goes by."""
        return self.names[0]

    @property
    def accession(self) -> str:
        """Its UniProt accession; empty if none of its names is one."""
        return next((name for name in self.aliases if ACCESSION.fullmatch(name)), "")

    @property
    def other_names(self) -> tuple[str, ...]:
        """What else it is called in the tables and in the search's sequences, but for headers."""
        words = (name for name in self.aliases if name == first_word(name) != self.mapped_to)
        return tuple(dict.fromkeys([*self.names, *words]))[1:]


@dataclass(frozen=True, kw_only=True)
class Study:
    """The crosslinks of a study that pass its filters.

    Attributes:
        tables: As they were read.
        proteins: By name, in alphabetical order.
        unlinked: The others that the tables name, but for decoys. No link is theirs.
        pairs: The rows that join each pair. A row whose peptides several proteins share is listed
            for each pair that it may join. A homodimer has only the rows that prove it.
        shared: The file and line of each row that may join several pairs.
        decoy_pairs: For each number of distinct links, the pairs with one decoy protein less those
            with two. That estimates how many of `pairs` are false.
        decoys: All the pairs with a decoy protein.
        left_out: The fate of each row that no pair or protein has, by its file and line.
        notices: What a person should know of the names and the rows.
    """

    tables: list[Table]
    proteins: Mapping[str, StudyProtein]
    unlinked: Mapping[str, StudyProtein]
    pairs: Mapping[Pair, Sequence[TableRow]]
    shared: set[tuple[str, int]]
    decoy_pairs: Mapping[int, int]
    decoys: int
    left_out: Mapping[tuple[str, int], Fate]
    notices: tuple[str, ...]


def read_study(files: Sequence[InputFile], options: TableOptions) -> Study:
    """Read a study's tables, once.

    Raises:
        InputError: A table cannot be read, does not name its proteins, or has a link with no bound.
        LimitError: There are too many pairs.
    """
    if not files:
        raise InputError("a screen needs --crosslinks", field="crosslinks")
    tables = read_tables(files, options)
    search, all_fates = search_of(tables, options), list(map(options.fates_unmapped, tables))
    named = conditions_of_rows([row for table in tables for row in table.rows])
    meanings = resolve_names(list(map(sites_of, tables, all_fates)), search, options.protein_map)
    rows, left_out, set_aside = [], {}, []
    for table, fates in zip(tables, all_fates, strict=True):
        links = _links_of(table, options)
        wrong = _on_absent_residues([row for row in links if not row.decoy], meanings)
        elsewhere = _of_other_conditions(table, options.condition)
        # A pair is modelled once, so its rows leave their conditions behind.
        rows += [
            _with_first_names(replace(row, states=()) if row.states else row, meanings)
            for row in links
            if row.line not in wrong and row.line not in elsewhere
        ]
        for row, fate in zip(table.rows, fates, strict=True):
            if (
                fate := fate
                or elsewhere.get(row.line)
                or (Fate.MONOLINK if row.kind is RowKind.MONOLINK else wrong.get(row.line))
            ):
                left_out[row.file, row.line] = fate
        set_aside += [f"{table.file} line {line}" for line in wrong]
    pairs: dict[Pair, list[TableRow]] = defaultdict(list)
    own_rows: dict[str, list[TableRow]] = defaultdict(list)
    decoys: dict[Pair, list[TableRow]] = defaultdict(list)
    shared: set[tuple[str, int]] = set()
    ends: dict[str, list[End]] = defaultdict(list)
    for row in rows:
        parts = _by_pair(row)
        if row.decoy:
            # A protein linked to its own decoy stands for a false link within one protein.
            if not any(target_of(a) == target_of(b) for a, b in parts):
                decoys[next(iter(parts))].append(row)
            continue
        if len(parts) > 1:
            shared.add((row.file, row.line))
        for pair, part in parts.items():
            if pair[0] == pair[1]:
                own_rows[pair[0]].append(part)
            if pair[0] != pair[1] or _proves_two_copies(part):
                pairs[pair].append(part)
            for end in dict.fromkeys(end for both in part.pairs for end in both):
                ends[end.protein].append(end)
        require_at_most(len(pairs), MAX_SCREEN_PAIRS, "or more linked pairs", field="crosslinks")
    notices = [] if options.condition else pooling_notices(named)
    if merged := [" = ".join(m.names) for n in sorted(ends) if len((m := meanings[n]).names) > 1]:
        notices.append(f"These names are of one protein, shown by the first: {name_some(merged)}.")
    if set_aside:
        notices.append(
            f"On a residue that the sequence lacks, and not used: {name_some(set_aside)}."
        )
    return Study(
        tables=tables,
        proteins={
            name: _describe(meanings[name], ends[name], own_rows.get(name, []), search)
            for name in sorted(ends)
        },
        unlinked={
            name: _describe(meanings[name], [], [], search)
            for name in sorted({m.names[0] for n, m in meanings.items() if not is_decoy(n)})
            if name not in ends
        },
        pairs=dict(sorted(pairs.items())),
        shared=shared,
        decoy_pairs=_false_pairs(decoys),
        decoys=len(decoys),
        left_out=left_out,
        notices=tuple(notices),
    )


def count_links(rows: Iterable[TableRow]) -> int:
    """Count the links among some rows, of which several may repeat one."""
    return len({row.candidates for row in rows})


def count_distinct(links: Iterable[tuple[int, int]]) -> int:
    """Count links, given as two residue numbers each, but those of the same two peptides once."""
    kept: dict[tuple[int, int], None] = {}
    steps = range(-_SAME_PEPTIDE, _SAME_PEPTIDE + 1)
    for first, second in sorted(set(links)):
        if not any((first + i, second + j) in kept for i in steps for j in steps):
            kept[first, second] = None
    return len(kept)


def count_distinct_rows(rows: Iterable[TableRow]) -> int:
    """As `count_distinct`, for the rows of one pair."""
    ends = (sorted((end.protein, end.residue.number) for end in row.pairs[0]) for row in rows)
    return count_distinct((first[1], second[1]) for first, second in ends)


def _links_of(table: Table, options: TableOptions) -> list[TableRow]:
    with blame(table.file, field=table.request_field):
        if table.naming != "name":
            raise InputError(f"{table.format} does not name proteins, as a screen needs")
        passing = itertools.compress(table.rows, options.passing(table))
        rows = [row for row in passing if row.kind in _LINKS]
        linker = options.of(table.own_options).linker
        for row in rows:
            if not (row.decoy or row.max_distance or reagent_of(row, linker)):
                with blame(f"line {row.line}"):
                    require_reagent(row.linker)
    return rows


def _of_other_conditions(table: Table, condition: str) -> dict[int, Fate]:
    """Give a fate, by its line, to each row that --condition leaves out."""
    rows = table.rows if condition else ()
    return {row.line: Fate.OTHER_STATE for row in rows if not is_in(condition, row.states)}


def _on_absent_residues(rows: list[TableRow], meanings: Mapping[str, Meaning]) -> dict[int, Fate]:
    """Give a fate, by its line, to each of a table's few rows that its sequences contradict.

    A pair has too few rows to tell such strays from a wrong numbering. If they are many in the
    table, or half of a protein's, they stay, and its mapping shifts or refuses them.
    """

    def fault(end: End) -> Fate | None:
        sequence, position = sequences[end.protein], end.residue.number
        if sequence and not 1 <= position <= len(sequence):
            return Fate.OUT_OF_RANGE
        differs = sequence and letters_differ(end.letter, sequence[position - 1])
        return Fate.WRONG_RESIDUE if differs else None

    sequences = {name: meaning.sequence for name, meaning in meanings.items()}
    faults = {(e, e.letter): fault(e) for row in rows for pair in row.pairs for e in pair}
    margins = Counter[str]()  # How many more of a protein's sites fit than do not.
    for (end, _), fate in faults.items():
        margins[end.protein] += -1 if fate else 1
    strays = {site: fate for site, fate in faults.items() if fate and margins[site[0].protein] > 0}
    wrong = {}
    for row in rows:
        fates = [strays.get((a, a.letter)) or strays.get((b, b.letter)) for a, b in row.pairs]
        if fates[0] and all(fates):
            wrong[row.line] = fates[0]
    return wrong if len(wrong) <= MAX_SET_ASIDE * len(rows) else {}


def _with_first_names(row: TableRow, meanings: Mapping[str, Meaning]) -> TableRow:
    """Pooled tables may call one protein P69905, sp|P69905|HBA_HUMAN and HBA1. Keep the first."""

    def renamed(end: End) -> End:
        name = meanings[end.protein].names[0]
        return end if name == end.protein else replace(end, protein=name)

    return replace(row, pairs=tuple((renamed(a), renamed(b)) for a, b in row.pairs))


def _by_pair(row: TableRow) -> dict[Pair, TableRow]:
    """Split a row's candidates by their proteins. If one protein explains it, it joins no two."""
    candidates: dict[Pair, list[tuple[End, End]]] = defaultdict(list)
    for first, second in row.pairs:
        low, high = sorted((first.protein, second.protein))
        candidates[low, high].append((first, second))
    within = [pair for pair in candidates if pair[0] == pair[1]]
    return {pair: replace(row, pairs=tuple(candidates[pair])) for pair in within or candidates}


def _proves_two_copies(row: TableRow) -> bool:
    same_residue = row.kind is RowKind.LINK and all(first == second for first, second in row.pairs)
    return same_residue or row.kind is RowKind.BETWEEN_COPIES


def _false_pairs(decoys: Mapping[Pair, Sequence[TableRow]]) -> dict[int, int]:
    counts = Counter[int]()
    for pair, rows in decoys.items():
        counts[count_distinct_rows(rows)] += -1 if all(map(is_decoy, pair)) else 1
    return dict(sorted(counts.items()))


def _describe(
    meaning: Meaning, ends: list[End], own_rows: list[TableRow], search: SearchSequences
) -> StudyProtein:
    target, header = meaning.target, meaning.records[0].header if meaning.sequence else ""
    names_file = not (ACCESSION.fullmatch(target) or search.named(target))
    aliases = [target]
    for name in meaning.names:
        aliases += [database_id(name), *identifiers(name), name]
    aliases += [*identifiers(header), header, first_word(header), gene_name(header)]
    by_peptides = meaning.matched_by is MatchedBy.PEPTIDES
    return StudyProtein(
        names=meaning.names,
        aliases=tuple(dict.fromkeys(filter(None, aliases))),
        mapped_to=target if names_file else "",
        sequence=meaning.sequence,
        gene=gene_name(header),
        record_by_peptides=first_word(header) if by_peptides else "",
        near_records=() if header else tuple(near_records(meaning.names[0], search)),
        positions=tuple(end.residue.number for end in ends),
        own_rows=tuple(own_rows),
    )
