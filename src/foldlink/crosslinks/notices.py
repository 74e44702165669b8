"""What a person should know about how a table mapped."""

import functools
from collections import defaultdict
from collections.abc import Iterator

from foldlink.core.crosslinks import ResidueId
from foldlink.core.reagents import find_reagent
from foldlink.crosslinks.mapping import Fate, LinkMap, MappedRow
from foldlink.crosslinks.proteins import Match, describe
from foldlink.molecule.subunits import Subunit

_OFFSETS = sorted(range(-40, 41), key=abs)[1:]
_SHOWN = 5
_NEARLY_IDENTICAL = 0.97


def explain(mapped: LinkMap, subunits: list[Subunit]) -> str:
    """Say what became of the rows and, if names did not match, which names would."""
    fates = ", ".join(f"{count} {fate}" for fate, count in mapped.fates().items())
    text = f"Of {len(mapped.rows)} crosslink rows: {fates}."
    if unknown := [repr(name) for name, matches in mapped.proteins.items() if not matches]:
        text += (
            f" The table names {_some(unknown)}; the inputs are {describe(subunits)}. "
            "--sequences or --map can match them."
        )
    return text


def mapping_notices(mapped: LinkMap, subunits: list[Subunit]) -> Iterator[str]:
    yield from mapped.table.notices
    if len(mapped.links(Fate.USED if len(subunits) > 1 else Fate.WITHIN)) < len(mapped.rows):
        yield explain(mapped, subunits)
    if mapped.without_values:
        yield f"{mapped.without_values:,} rows are filtered out for having no number to filter on."
    aligned = any(match.numbering for matches in mapped.proteins.values() for match in matches)
    for name, (match, *_) in (item for item in mapped.proteins.items() if item[1]):
        if match.how in ("order", "first word") and name != match.chain.given_name:
            yield f"The table's protein {name} is taken to be {match.subunit.name}."
        if aligned and not match.numbering:
            yield f"The search's sequences have no {name}, so its positions are used as they are."
        chain = f"chain {match.chain.name}"
        if match.numbering and match.numbering.identity < _NEARLY_IDENTICAL:
            yield f"{name} is only {match.numbering.identity:.0%} identical to {chain}."
        if match.numbering and match.numbering.repeats:
            yield f"{name} or {chain} has repeats; check which one its links land on."
    if outside := [row for row in mapped.rows if row.fate == Fate.OUT_OF_RANGE]:
        yield f"Out of range, and not used: {_remarks(outside)}."
    if odd := [
        row for row in mapped.rows if row.link and row.remark and row.fate != Fate.DUPLICATE
    ]:
        yield f"Kept, though something is amiss: {_remarks(odd)}."
    if offset := offset_hint(mapped):
        yield offset
    replaced = {(r.row.linker, r.reagent.name) for r in mapped.rows if r.reagent and r.row.linker}
    for stated, used in sorted(pair for pair in replaced if not find_reagent(pair[0])):
        yield f"The table's reagent {stated!r} is unknown, and is taken to be {used}."


def offset_hint(mapped: LinkMap) -> str:
    """Point out a shift of numbering that would put the links on residues their reagents favour."""
    sites: dict[str, dict[int, str]] = defaultdict(dict)
    for row in mapped.rows:
        if row.reagent and row.reagent.second and len(row.row.pairs) == 1:
            for end in row.row.pairs[0]:
                sites[end.protein][end.residue.number] = row.reagent.first + row.reagent.second
    hints = []
    for protein, positions in sites.items():
        fitting = functools.partial(_fitting, mapped.proteins[protein][0], positions)
        if fitting(0) < 0.5:
            # Among 80 offsets, one fits two or three sites by chance.
            offsets = _OFFSETS if len(positions) > 3 else _OFFSETS[:2] * (len(positions) > 1)
            if best := next((offset for offset in offsets if fitting(offset) >= 0.85), 0):
                hints.append(f"{protein} by {best:+d}" + " (counted from zero?)" * (best == 1))
    if not hints:
        return ""
    return (
        f"The links would land on reactive residues if positions were shifted: {_some(hints)}. "
        "Correct the table, or give the search's FASTA file as --sequences."
    )


def _fitting(match: Match, positions: dict[int, str], offset: int) -> float:
    """Return the share of positions that land, when shifted, on one of their letters."""
    found = {match.residue(ResidueId(k + offset)): letters for k, letters in positions.items()}
    return sum(match.chain.residues[r] in letters for r, letters in found.items() if r) / len(
        positions
    )


def _remarks(rows: list[MappedRow]) -> str:
    return _some([f"line {row.row.line} ({row.remark})" for row in rows])


def _some(items: list[str]) -> str:
    more = f" and {len(items) - _SHOWN:,} more" if len(items) > _SHOWN else ""
    return ", ".join(items[:_SHOWN]) + more
