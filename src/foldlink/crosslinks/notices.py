"""What a person should know about how the tables mapped, and why they may allow no job."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from foldlink.core.crosslinks import Table
from foldlink.core.errors import InputError
from foldlink.core.names import first_word, gene_name
from foldlink.crosslinks.conditions import conditions_of
from foldlink.crosslinks.copies import missing_copy_notices
from foldlink.crosslinks.identity import database_id
from foldlink.crosslinks.mapping import LinkMap, MatchedTable
from foldlink.crosslinks.match import MatchedBy
from foldlink.crosslinks.proteins import describe
from foldlink.crosslinks.rows import Fate, MappedRow
from foldlink.crosslinks.search_sequences import SearchSequences
from foldlink.formats.fasta import read_search_sequences
from foldlink.formats.files import InputFile
from foldlink.molecule.subunits import PlannedSubunit

# The share of a table's rows that may name a residue that is not there. More speak against it all.
MAX_SET_ASIDE = 0.05
_UNTESTED = (Fate.DECOY, Fate.FILTERED, Fate.LINEAR, Fate.OTHER_PROTEIN)
_SHOWN = 5
_NEARLY_IDENTICAL = 0.97


def refusal(mapped: LinkMap, subunits: list[PlannedSubunit], *, joined: bool) -> InputError | None:
    """Return the error that stops a job with these tables, if there is one.

    Args:
        mapped: The tables.
        subunits: The job's subunits.
        joined: Whether any link or contact joins two of them.
    """
    if error := numbering_error(mapped):
        return error
    if not any(row.link or row.monolink for row in mapped.rows):
        cause = "no crosslink maps to the inputs"
    elif len(subunits) > 1 and not joined:
        cause = "no crosslink joins two subunits"
    else:
        return None
    files = name_some([matched.table.file for matched in mapped.tables])
    reasons = [_account(mapped, subunits), *missing_copy_notices(mapped)]
    if Fate.FILTERED in mapped.fates():
        reasons += dict.fromkeys(n for matched in mapped.tables for n in matched.table.notices)
    return InputError(
        " ".join([f"{files}: {cause}.", *reasons]), field=mapped.tables[0].table.request_field
    )


def numbering_error(mapped: LinkMap) -> InputError | None:
    """Return the error for the first table whose numbering is not that of the inputs."""
    for matched in mapped.tables:
        table, cause = matched.table, matched.objection
        # Rows on other proteins are not tested, so they excuse none that fail.
        tested = [r for r in mapped.rows if r.row.file == table.file and r.fate not in _UNTESTED]
        wrong = [(one.row.line, one.remark) for one in tested if one.impossible]
        if too_many := too_many_wrong(wrong, len(tested)):
            cause = f"{too_many} {f'Also, {cause}' if cause else numbering_advice(mapped.search)}"
        if cause:
            return InputError(f"{table.file}: {cause}", field=table.request_field)
    return None


def too_many_wrong(wrong: Sequence[tuple[int, str]], n_tested: int) -> str:
    """Object if too many rows name a residue that is not there. Each is a line and its remark."""
    if len(wrong) <= MAX_SET_ASIDE * n_tested:
        return ""
    line, remark = wrong[0]
    return (
        f"line {line}: {remark}. Such rows are {len(wrong):,} of {n_tested:,}, and at most "
        f"{MAX_SET_ASIDE:.0%} are set aside."
    )


def mapping_notices(mapped: LinkMap, subunits: list[PlannedSubunit]) -> Iterator[str]:
    """Yield a sentence for each thing that was corrected, assumed or left out."""
    for matched in mapped.tables:
        prefix = f"{matched.table.file}: " if len(mapped.tables) > 1 else ""
        yield from (prefix + notice for notice in matched.table.notices)
        yield from (prefix + notice for notice in _protein_notices(matched, mapped.search))
    if len(mapped.links(Fate.USED if len(subunits) > 1 else Fate.WITHIN)) < len(mapped.rows):
        yield _account(mapped, subunits)
    yield from missing_copy_notices(mapped)
    if not mapped.condition:
        yield from pooling_notices(conditions_of(mapped.rows))
    if mapped.unused_map_keys:
        yield f"--map names {name_some(list(map(repr, mapped.unused_map_keys)))}, which no row has."
    if mapped.without_values:
        yield f"{mapped.without_values:,} rows are filtered out for having no number to filter on."
    if tethered := sum(bool(link.tethers) for link in mapped.links(Fate.USED, Fate.WITHIN)):
        yield (
            f"{tethered:,} of the links end on a missing loop or tail. They are tethered: measured "
            "from the nearest resolved residues, with their bounds widened to match."
        )
    if outside := [row for row in mapped.rows if row.fate == Fate.OUT_OF_RANGE]:
        yield f"Out of range, and not used: {_remarks(mapped, outside)}."
    if wrong := [row for row in mapped.rows if row.fate == Fate.WRONG_RESIDUE]:
        yield f"On a wrong residue, and not used: {_remarks(mapped, wrong)}."
    kept = (row for row in mapped.rows if (row.link or row.monolink) and row.fate != Fate.DUPLICATE)
    if odd := [row for row in kept if row.remark]:
        yield f"Kept, though something is amiss: {_remarks(mapped, odd)}."


def pooling_notices(conditions: Iterable[str]) -> list[str]:
    """Say that the links of several conditions are used together, if there are several."""
    names = list(map(repr, conditions))
    notice = (
        f"The links of {len(names)} conditions ({name_some(names)}) are pooled here. "
        "--condition NAME keeps those of one, with the shared ones."
    )
    return [notice] * (len(names) > 1)


def _protein_notices(matched: MatchedTable, search: SearchSequences) -> Iterator[str]:
    found = {name: matches for name, matches in matched.proteins.items() if matches}
    if shifts := [f"{name} by {m[0].shift:+d}" for name, m in found.items() if m[0].shift]:
        yield (
            f"The table's positions are shifted: {', '.join(shifts)}. As given, the sites are on "
            "residues of the wrong type, and only this shift corrects that."
        )
    for name, matches in found.items():
        match = matches[0]
        chain = f"chain {match.chain.name}"
        if match.matched_by is MatchedBy.ORDER and matched.table.naming == "one":
            yield "The table names no protein, so it is taken to be of the only one in the inputs."
        elif match.matched_by is MatchedBy.ORDER and name != match.chain.given_name:
            yield f"The table's protein {name} is taken to be {match.subunit.name}."
        if search.records and not match.numbering:
            yield f"The search's sequences have no {name}, so its positions are used as they are."
        if match.numbering and match.numbering.identity < _NEARLY_IDENTICAL:
            yield f"{name} is only {match.numbering.identity:.0%} identical to {chain}."
        if (repeats := sum(other.chain is match.chain for other in matches)) > 1:
            yield f"{name} fits {chain} in {repeats} ways, through repeats; a site may be in any."
        for part in (m for m in matches if m.offset and not m.subunit.copy):
            yield f"{part.subunit.name} is the part of {name} from residue {1 - part.offset}."


def numbering_advice(search: SearchSequences) -> str:
    """Say how to mend a table whose numbering is not that of the inputs."""
    if search.records:
        return "Correct the table, or check that --sequences is the file that was searched"
    return "Correct the table, or give the search's own FASTA file as --sequences"


def _account(mapped: LinkMap, subunits: list[PlannedSubunit]) -> str:
    """Say what became of the rows and, if names did not match, how to match them."""
    fates = ", ".join(f"{count} {fate}" for fate, count in mapped.fates().items())
    text = f"Of {len(mapped.rows)} crosslink rows: {fates}."
    unknown = [name for name, matches in mapped.proteins.items() if not matches]
    if not unknown:
        return text
    names = name_some(list(map(repr, unknown)))
    text += f" The table names {names}; the inputs are {describe(subunits)}."
    search = mapped.search
    near = {name: inputs for one in mapped.tables for name, inputs in one.near_misses.items()}
    text += near_miss_notice({n: near.get(n) or near_records(n, search) for n in unknown})
    if not search.records:
        return f"{text} --sequences or --map can match them."
    unnamed = [name for name in unknown if not search.named(name)]
    linked = {match.chain for matches in mapped.proteins.values() for match in matches}
    if not unnamed or all(c in linked for unit in subunits for c in unit.chains if c.residues):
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
        advice += near_miss_notice({name: near_records(name, search) for name in unnamed})
        return [f"{advice} Given inputs, a table with peptides needs no --map."]
    return []


def near_miss_notice(candidates: Mapping[str, Sequence[str]]) -> str:
    """Say what each of some names nearly fits, in a sentence after a space; "" if none does."""
    misses = [
        f"{name!r} is not taken for {' or '.join(near)}"
        for name, near in candidates.items()
        if near
    ]
    return f" A near miss is no match: {name_some(misses)}." if misses else ""


def near_records(name: str, search: SearchSequences) -> list[str]:
    """List, in quotes, the headers that a name nearly fits, unless it has a record."""
    return [] if search.named(name) else [repr(one.header) for one in search.near_misses(name)]


def _naming_advice(unnamed: list[str], headers: list[str]) -> str:
    # One record among several would be a guess, and people paste an example as it stands.
    example = database_id(headers[0]) or first_word(headers[0]) if len(headers) == 1 else "RECORD"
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
