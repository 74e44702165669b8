"""From the rows of a crosslink table to residues of the subunits. Every row gets a fate."""

import functools
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum

from foldlink.core.crosslinks import REAGENT_BOUNDS, Link, ResidueId, Site, TableRow
from foldlink.core.errors import InputError, blame
from foldlink.formats.crosslink_table import read_crosslinks
from foldlink.formats.files import InputFile
from foldlink.plan.subunits import Chain, Subunit

Match = tuple[Subunit, Chain]


class Fate(StrEnum):
    USED = "used"
    WITHIN = "within one subunit"
    DUPLICATE = "duplicate"
    DECOY = "decoy"
    MONOLINK = "monolink"
    SAME_RESIDUE = "residue to itself"
    OTHER_PROTEIN = "other protein"
    UNRESOLVED = "unresolved residue"
    UNPLACED = "unplaced subunit"


@dataclass(frozen=True)
class MappedRow:
    row: TableRow
    fate: Fate
    link: Link | None = None  # Set when both ends are residues of the subunits.


@dataclass(frozen=True)
class LinkMap:
    rows: list[MappedRow]
    chains: dict[str, str | None]  # For each protein in the table, its chain in the models.

    def links(self, fate: Fate = Fate.USED) -> list[Link]:
        return [row.link for row in self.rows if row.link and row.fate == fate]

    def fates(self) -> dict[str, int]:
        counts = Counter(row.fate for row in self.rows)
        return {fate.value: counts[fate] for fate in Fate if counts[fate]}


def count_unique_links(rows: list[TableRow]) -> int:
    """Count the distinct pairs of sites among the rows that are neither decoys nor monolinks."""
    return len(
        {
            frozenset([(row.protein1, row.residue1), (row.protein2, row.residue2)])
            for row in rows
            if row.residue2 and not row.decoy
        }
    )


def map_crosslinks(file: InputFile, subunits: list[Subunit], linker: str = "") -> LinkMap:
    """Map a table, or refuse it if no row fits. `linker` is the reagent of rows that name none."""
    table = read_crosslinks(file)
    names = {name for row in table for name in (row.protein1, row.protein2)}
    find = functools.cache(lambda protein: _find_chain(protein, subunits, names))
    rows, chains = [], {}
    with file.reading():
        for row in table:
            if row.decoy or not row.residue2:
                rows.append(MappedRow(row, Fate.DECOY if row.decoy else Fate.MONOLINK))
                continue
            with blame(f"line {row.line}"):
                first, second = find(row.protein1), find(row.protein2)
                chains[row.protein1] = first[1].name if first else None
                chains[row.protein2] = second[1].name if second else None
                if first and second:
                    rows.append(_map_row(row, row.residue2, first, second, linker))
                else:
                    rows.append(MappedRow(row, Fate.OTHER_PROTEIN))
        mapped = LinkMap(_mark_duplicates(rows), chains)
        if not any(row.link for row in rows):
            raise InputError(f"no crosslink maps to the inputs. {explain(mapped, subunits)}")
    return mapped


def explain(mapped: LinkMap, subunits: list[Subunit]) -> str:
    """Say what became of the rows and, if names did not match, which names would."""
    fates = ", ".join(f"{count} {fate}" for fate, count in mapped.fates().items())
    text = f"Of {len(mapped.rows)} crosslink rows: {fates}."
    if unknown := [name for name, chain in mapped.chains.items() if chain is None]:
        shown = ", ".join(map(repr, unknown[:5])) + (" and more" if len(unknown) > 5 else "")
        text += f" The table names {shown}; the inputs are {', '.join(map(_describe, subunits))}."
    return text


def mapping_notices(mapped: LinkMap, subunits: list[Subunit]) -> Iterator[str]:
    if len(mapped.links(Fate.USED if len(subunits) > 1 else Fate.WITHIN)) < len(mapped.rows):
        yield explain(mapped, subunits)
    for subunit in subunits:
        for chain in subunit.chains:
            by_order = chain.name not in (chain.given_name, subunit.name, subunit.file.stem)
            if by_order and mapped.chains.get(chain.name) == chain.name:
                yield f"The table's protein {chain.name} is taken to be {subunit.name}."


def _describe(subunit: Subunit) -> str:
    given = [chain.given_name for chain in subunit.chains if chain.given_name]
    return f"{subunit.name!r} (chain {', '.join(given)})" if given else repr(subunit.name)


def _find_chain(protein: str, subunits: list[Subunit], table_names: set[str]) -> Match | None:
    """Find the one chain that a name fits, by record, by chain or by file stem."""
    everything = [(unit, chain) for unit in subunits for chain in unit.chains if chain.residues]
    # Large complexes have both a chain A and a chain a. A table that uses both means two proteins.
    cased = len(protein) == 1 and protein.swapcase() in table_names
    for fold in (str,) if cased else (str, str.casefold):
        name = fold(protein)
        records = [m for m in everything if name in map(fold, _record_names(m[0]))]
        chains = [m for m in everything if name == fold(m[1].given_name)]
        stems = [m for m in everything if name == fold(m[0].file.stem)]
        if readings := [found for found in (records, chains, stems) if found]:
            # One reading may narrow another, as when A.pdb and B.pdb both hold a chain A.
            agreed = [match for match in readings[0] if all(match in r for r in readings)]
            if len(agreed) != 1:
                rivals = dict.fromkeys(match for found in readings for match in found)
                shown = [f"{c.given_name or u.name} in {u.file.filename}" for u, c in rivals]
                raise InputError(
                    f"{protein!r} could be {' or '.join(shown)}. Give each record, chain or "
                    "file a name of its own, and use that in the table"
                )
            return agreed[0]
    return next((match for match in everything if protein == match[1].name), None)


def _record_names(subunit: Subunit) -> list[str]:
    if not subunit.sequence:
        return []
    uniprot = re.fullmatch(r"(?:sp|tr)\|([^|]+)\|([^|]+)", subunit.name)
    return [subunit.name, *(uniprot.groups() if uniprot else ())]


def _map_row(
    row: TableRow, residue2: ResidueId, first: Match, second: Match, linker: str
) -> MappedRow:
    ends = ((row.protein1, row.residue1, *first), (row.protein2, residue2, *second))
    for protein, residue, subunit, chain in ends:
        if subunit.sequence and residue not in chain.residues:
            raise InputError(
                f"{protein} has no residue {residue}: its {len(chain.residues)} residues are "
                "numbered from 1. Use the sequence that the crosslink search used"
            )
    if any(residue not in chain.residues for _, residue, _, chain in ends):
        return MappedRow(row, Fate.UNRESOLVED)
    sites = Site(first[1].name, row.residue1), Site(second[1].name, residue2)
    if sites[0] == sites[1]:
        return MappedRow(row, Fate.SAME_RESIDUE)
    bound = row.max_distance or reagent_bound(row.linker or linker)
    return MappedRow(row, Fate.WITHIN if first[0] is second[0] else Fate.USED, Link(*sites, bound))


def reagent_bound(linker: str) -> float:
    for name, bound in REAGENT_BOUNDS.items():
        if name.casefold() == linker.casefold():
            return bound
    known = ", ".join(REAGENT_BOUNDS)
    if linker:
        raise InputError(
            f"the reagent {linker!r} is unknown. Add a max_distance column, or use one of {known}"
        )
    raise InputError(
        f"the link has no bound. Add a max_distance or linker column, or give --linker ({known})"
    )


def _mark_duplicates(rows: list[MappedRow]) -> list[MappedRow]:
    """Of the rows that join the same two residues, keep the first with the tightest bound."""
    seen = set()
    marked = list(rows)
    linked = [(row.link, index) for index, row in enumerate(rows) if row.link]
    for link, index in sorted(linked, key=lambda entry: entry[0].max_distance):
        pair = frozenset([link.first, link.second])
        if pair in seen:
            marked[index] = replace(rows[index], fate=Fate.DUPLICATE)
        seen.add(pair)
    return marked
