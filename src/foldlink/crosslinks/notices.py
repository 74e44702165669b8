"""What a person should know about how the tables mapped, and why they may allow no job."""

from collections.abc import Iterator

from foldlink.core.crosslinks import Table
from foldlink.core.errors import InputError
from foldlink.core.names import first_word, gene_name, identifiers
from foldlink.core.reagents import find_reagent
from foldlink.crosslinks.copies import missing_copy_notices
from foldlink.crosslinks.mapping import LinkMap, MatchedTable
from foldlink.crosslinks.match import MatchedBy
from foldlink.crosslinks.proteins import describe
from foldlink.crosslinks.rows import Fate, MappedRow
from foldlink.crosslinks.search_sequences import SearchSequences
from foldlink.formats.fasta import read_search_sequences
from foldlink.formats.files import InputFile
from foldlink.molecule.subunits import Subunit

_SHOWN = 5
_NEARLY_IDENTICAL = 0.97


def refusal(mapped: LinkMap, subunits: list[Subunit], *, joined: bool) -> InputError | None:
    """Return the error that stops a job with these tables, if there is one.

    Args:
        mapped: The tables.
        subunits: The job's subunits.
        joined: Whether any link or contact joins two of them.
    """
    for matched in mapped.tables:
        table, cause = matched.table, matched.objection
        wrong = next((r for r in mapped.rows if r.impossible and r.row.file == table.file), None)
        if wrong:
            advice = f"Also, {cause}" if cause else _numbering_advice(matched)
            cause = f"line {wrong.row.line}: {wrong.remark}. {advice}"
        if cause:
            return InputError(f"{table.file}: {cause}", field=table.request_field)
    if not any(row.link for row in mapped.rows):
        cause = "no crosslink maps to the inputs"
    elif len(subunits) > 1 and not joined:
        cause = "no crosslink joins two subunits"
    else:
        return None
    files = name_some([matched.table.file for matched in mapped.tables])
    return InputError(
        " ".join([f"{files}: {cause}.", _account(mapped, subunits), *missing_copy_notices(mapped)]),
        field=mapped.tables[0].table.request_field,
    )


def mapping_notices(mapped: LinkMap, subunits: list[Subunit]) -> Iterator[str]:
    """Yield a sentence for each thing that was corrected, assumed or left out."""
    for matched in mapped.tables:
        prefix = f"{matched.table.file}: " if len(mapped.tables) > 1 else ""
        yield from (prefix + notice for notice in matched.table.notices)
        yield from (prefix + notice for notice in _protein_notices(matched))
    if len(mapped.links(Fate.USED if len(subunits) > 1 else Fate.WITHIN)) < len(mapped.rows):
        yield _account(mapped, subunits)
    yield from missing_copy_notices(mapped)
    if mapped.unused_map_keys:
        yield f"--map names {name_some(list(map(repr, mapped.unused_map_keys)))}, which no row has."
    if mapped.without_values:
        yield f"{mapped.without_values:,} rows are filtered out for having no number to filter on."
    if tethered := sum(bool(link.tethers) for link in mapped.links(Fate.USED, Fate.WITHIN)):
        yield (
            f"{tethered:,} of the links end on a missing loop or tail. They are tethered: measured "
            "from the nearest resolved residues, less the reach of the residues between."
        )
    if outside := [row for row in mapped.rows if row.fate == Fate.OUT_OF_RANGE]:
        yield f"Out of range, and not used: {_remarks(mapped, outside)}."
    if odd := [r for r in mapped.rows if r.link and r.remark and r.fate != Fate.DUPLICATE]:
        yield f"Kept, though something is amiss: {_remarks(mapped, odd)}."
    replaced = {(r.row.linker, r.reagent.name) for r in mapped.rows if r.reagent and r.row.linker}
    for stated, used in sorted(pair for pair in replaced if not find_reagent(pair[0])):
        yield f"The table's reagent {stated!r} is unknown, and is taken to be {used}."


def _protein_notices(matched: MatchedTable) -> Iterator[str]:
    found = {name: matches for name, matches in matched.proteins.items() if matches}
    if shifts := [f"{name} by {m[0].shift:+d}" for name, m in found.items() if m[0].shift]:
        yield (
            f"The table's positions are shifted: {', '.join(shifts)}. As given, the sites are on "
            "residues of the wrong type, and only this shift corrects that."
        )
    for name, matches in found.items():
        match = matches[0]
        chain = f"chain {match.chain.name}"
        guessed = match.matched_by in (MatchedBy.ORDER, MatchedBy.FIRST_WORD)
        if guessed and name != match.chain.given_name:
            yield f"The table's protein {name} is taken to be {match.subunit.name}."
        if matched.search.records and not match.numbering:
            yield f"The search's sequences have no {name}, so its positions are used as they are."
        if match.numbering and match.numbering.identity < _NEARLY_IDENTICAL:
            yield f"{name} is only {match.numbering.identity:.0%} identical to {chain}."
        if (repeats := sum(other.chain is match.chain for other in matches)) > 1:
            yield f"{name} fits {chain} in {repeats} ways, through repeats; a site may be in any."
        for part in (m for m in matches if m.offset and not m.subunit.copy):
            yield f"{part.subunit.name} is the part of {name} from residue {1 - part.offset}."


def _numbering_advice(matched: MatchedTable) -> str:
    if matched.search.records:
        return "Correct the table, or check that --sequences is the file that was searched"
    return "Correct the table, or give the search's own FASTA file as --sequences"


def _account(mapped: LinkMap, subunits: list[Subunit]) -> str:
    """Say what became of the rows and, if names did not match, how to match them."""
    fates = ", ".join(f"{count} {fate}" for fate, count in mapped.fates().items())
    text = f"Of {len(mapped.rows)} crosslink rows: {fates}."
    unknown = [name for name, matches in mapped.proteins.items() if not matches]
    if not unknown:
        return text
    names = name_some(list(map(repr, unknown)))
    text += f" The table names {names}; the inputs are {describe(subunits)}."
    search = next((m.search for m in mapped.tables if m.search.records), None)
    if not search:
        return f"{text} --sequences or --map can match them."
    unnamed = [name for name in unknown if not search.named(name)]
    linked = {match.subunit for matches in mapped.proteins.values() for match in matches}
    if not unnamed or linked >= set(subunits):
        return f"{text} The search's sequences tie none of these to an input."
    # The records of inputs that no protein has taken are the ones worth showing.
    taken = {match.sequence for matches in mapped.proteins.values() for match in matches}
    free = [
        h for h, sequence in search.records if sequence in search.fits and sequence not in taken
    ]
    return f"{text} {_naming_advice(unnamed, free or [header for header, _ in search.records])}"


def unmatched_names(tables: list[Table], sequences: InputFile) -> list[str]:
    """With no inputs to map to, give a notice of the proteins that the search's sequences lack."""
    search = SearchSequences(read_search_sequences(sequences), ())
    rows = (row for table in tables for row in table.rows if not row.decoy)
    names = dict.fromkeys(end.protein for row in rows for pair in row.pairs for end in pair)
    if unnamed := [name for name in names if not search.named(name)]:
        advice = _naming_advice(unnamed, [header for header, _ in search.records])
        return [f"{advice} Given inputs, a table with peptides needs no --map."]
    return []


def _naming_advice(unnamed: list[str], headers: list[str]) -> str:
    example = next((name for h in headers for name in [*identifiers(h), first_word(h)]), "RECORD")
    return (
        f"The search's sequences have no {name_some(list(map(repr, unnamed)))}; they are named "
        f"{name_some(list(map(_record_label, headers)))}. Say which record or input each "
        f"protein is, in the form --map '{unnamed[0]}={example}'."
    )


def _record_label(header: str) -> str:
    gene = gene_name(header)
    return repr(first_word(header)) + (f" (gene {gene})" if gene else "")


def _remarks(mapped: LinkMap, rows: list[MappedRow]) -> str:
    return name_some([f"{mapped.where(row.row)} ({row.remark})" for row in rows])


def name_some(items: list[str]) -> str:
    """List the first few of some items in a message, and count the rest."""
    more = f" and {len(items) - _SHOWN:,} more" if len(items) > _SHOWN else ""
    return ", ".join(items[:_SHOWN]) + more
