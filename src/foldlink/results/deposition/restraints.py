"""A result's crosslinks and contacts as restraints, each with its fit to the models."""

import csv
import io
import math
import re
import statistics
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import gemmi
import ihm
import ihm.cross_linkers
import ihm.dataset
import ihm.location
import ihm.restraint
from scipy.spatial.distance import cdist

from foldlink.core.arrays import Floats
from foldlink.core.assembly import MeasuredLink
from foldlink.core.crosslinks import is_satisfied
from foldlink.core.errors import InputError
from foldlink.core.polymer import tether_slack
from foldlink.core.reagents import find_reagent
from foldlink.core.structure import alpha_carbons
from foldlink.crosslinks.rows import Fate
from foldlink.formats.files import InputFile
from foldlink.formats.tables.writer import without_quote
from foldlink.results.deposition.metadata import CrosslinkMetadata, to_ascii
from foldlink.results.deposition.molecules import Molecules

Row = Mapping[str, str]  # Of crosslinks.csv.

_LOCATIONS = {
    "PRIDE": ihm.location.PRIDELocation,
    "ProteomeXchange": ihm.location.ProteomeXchangeLocation,
    "MassIVE": ihm.location.MassIVELocation,
    "jPOST": ihm.location.JPOSTLocation,
    "iProX": ihm.location.IProXLocation,
    "ProXL": ihm.location.ProXLLocation,
}
# The dictionary allows only certain names for a reagent, and any other is "Other". python-ihm knows
# the chemistry of some.
_DESCRIPTORS = {
    one.auth_name.lower(): one
    for one in (
        *map(ihm.ChemDescriptor, ("ADH", "PDH", "DMTMM", "EGS", "BS2G", "DST", "BSP", "DSA")),
        *map(ihm.ChemDescriptor, ("sulfo-SDA", "sulfo-SMCC", "LCSDA", "CDI", "KArGO", "BrEtY")),
        *(one for one in vars(ihm.cross_linkers).values() if isinstance(one, ihm.ChemDescriptor)),
    )
} | {"phox": ihm.cross_linkers.phoX, "photo-leu": ihm.cross_linkers.photo_leucine}
_COLUMNS = {
    *("line", "protein1", "residue1", "protein2", "residue2", "linker", "max_distance", "fate"),
    *("chain1", "site1", "chain2", "site2"),
}


class Crosslinks:
    """The links of crosslinks.csv, as python-ihm describes them.

    Attributes:
        dataset: The crosslinking-MS data.
        restraints: One for each reagent, and one for each link that has no place in a sequence.
        notices: What the file cannot say of the links.
    """

    def __init__(
        self,
        rows: Sequence[Row],
        molecules: Molecules,
        models: Sequence[gemmi.Structure],
        ensemble: Any,
        given: CrosslinkMetadata,
    ):
        self._molecules = molecules
        self._cas = [{str(s): xyz for s, xyz in alpha_carbons(one).items()} for one in models]
        location = _LOCATIONS[given.database](given.accession) if given.accession else None
        self.dataset = ihm.dataset.CXMSDataset(location)
        by_reagent: dict[str, Any] = {}
        anchored = []
        for row in filter(_is_measured, rows):
            if missing := [site for site in _sites(row) if site not in self._cas[0]]:
                raise InputError(f"crosslinks.csv links {missing[0]}, which model 1 lacks")
            name = to_ascii(row["linker"]) or given.reagent or ""
            if any(site not in molecules.residues for site in _own_sites(row)):
                anchored.append(self._between_anchors(row, name))
                continue
            if name.lower() not in _DESCRIPTORS and (reagent := find_reagent(name)):
                name = reagent.name
            if name.lower() not in by_reagent:
                other = ihm.ChemDescriptor("Other", common_name=name or None)
                linker = _DESCRIPTORS.get(name.lower(), other)
                by_reagent[name.lower()] = ihm.restraint.CrossLinkRestraint(self.dataset, linker)
            self._add(row, by_reagent[name.lower()], ensemble)
        self.restraints = [*by_reagent.values(), *anchored]
        self.notices = []
        if anchored:
            self.notices.append(
                f"{len(anchored)} link(s) end on residues for which the structure's numbering has "
                "no room. They are written as distance restraints between their anchors."
            )
        if "" in by_reagent:
            self.notices.append("Some links name no reagent: give crosslinks.reagent.")
        if set_aside := Counter(row["fate"] for row in rows if not _is_measured(row)):
            counts = ", ".join(f"{count} ({fate})" for fate, count in set_aside.items())
            self.dataset.details = to_ascii(f"Rows that were not used: {counts}.")

    def _between_anchors(self, row: Row, reagent: str) -> Any:
        """Describe a link as the search took it: between its anchors, with their slack added."""
        details = to_ascii(
            f"Anchor of the link {_as_given(row)} ({reagent}): {self._fit(row).details}"
        )
        places = (self._molecules.residues[site] for site in _sites(row))
        features = (ihm.restraint.ResidueFeature([unit(k, k)], details) for unit, k in places)
        slack = sum(tether_slack(_separation(row, end)) for end in "12")
        bound = ihm.restraint.UpperBoundDistanceRestraint(float(row["max_distance"]) + slack)
        return ihm.restraint.DerivedDistanceRestraint(self.dataset, *features, bound)

    def _fit(self, row: Row) -> Any:
        bound = float(row["max_distance"])
        cells = (row[f"distance_{rank}"] for rank in range(1, len(self._cas) + 1))
        distances = [float(cell) for cell in cells if cell]
        satisfied = sum(is_satisfied(distance, bound) for distance in distances)
        details = (
            f"{distances[0]:.1f} angstroms in model 1; satisfied in {satisfied} of "
            f"{len(distances)} models"
        )
        if _own_sites(row) != _sites(row):
            details += "; a residue without atoms is taken to be as near as its anchors allow"
        if row.get("false_probability"):
            details += f"; probability of being false {row['false_probability']}"
        return ihm.restraint.CrossLinkGroupFit(
            statistics.median(distances), len(distances), details
        )

    def _add(self, row: Row, restraint: Any, ensemble: Any) -> None:
        places = [self._molecules.residues[site] for site in _own_sites(row)]
        measured = ihm.restraint.ExperimentalCrossLink(
            *(unit.entity.residue(position) for unit, position in places),
            details=to_ascii(f"{_as_given(row)}; {row['fate']}"),
        )
        restraint.experimental_cross_links.append([measured])
        pairs = dict.fromkeys([tuple(unit for unit, _ in places), *self._nearest_copies(row)])
        ambiguous = len(pairs) > 1 or ";" in row["residue1"] + row["residue2"]
        # In the dictionary, "by-residue" is between Cα atoms, and "by-feature" to the nearest part
        # of the model.
        has_atoms = _own_sites(row) == _sites(row)
        kind = ihm.restraint.ResidueCrossLink if has_atoms else ihm.restraint.FeatureCrossLink
        bound = ihm.restraint.UpperBoundDistanceRestraint(float(row["max_distance"]))
        for first, second in pairs:
            link = kind(measured, first, second, bound, restrain_all=not ambiguous)
            link.fits[ensemble] = self._fit(row)
            restraint.cross_links.append(link)

    def _nearest_copies(self, row: Row) -> Iterator[tuple[Any, Any]]:
        """Yield the two chains between which a link is shortest, in each model after the first."""
        residues = self._molecules.residues
        ends = []
        for site in _sites(row):
            unit, number = residues[site][0], site.rpartition(":")[2]
            copies = (f"{chain}:{number}" for chain in self._molecules.copies(unit.strand_id))
            ends.append([copy for copy in copies if copy in residues])
        for ca in self._cas[1:] if max(map(len, ends)) > 1 else ():
            firsts, seconds = ([site for site in end if site in ca] for end in ends)
            if firsts and seconds:
                distances: Floats = cdist([ca[s] for s in firsts], [ca[s] for s in seconds])
                distances[distances == 0] = math.inf  # A link to the same residue joins two copies.
                i, j = divmod(int(distances.argmin()), len(seconds))
                yield residues[firsts[i]][0], residues[seconds[j]][0]


def contact_restraints(links: Sequence[MeasuredLink], molecules: Molecules) -> Iterator[Any]:
    """Describe the contacts that the user asked for, which are the links that no table has."""
    dataset = ihm.dataset.Dataset(None, "Contacts between residues, given by the authors")
    for link in links:
        if not link.line and link.pair:
            places = (molecules.residues[str(site)] for site in link.pair)
            features = (ihm.restraint.ResidueFeature([unit(k, k)]) for unit, k in places)
            bound = ihm.restraint.UpperBoundDistanceRestraint(link.max_distance)
            yield ihm.restraint.DerivedDistanceRestraint(dataset, *features, bound)


def read_rows(table: InputFile, models: int) -> list[Row]:
    """Read crosslinks.csv.

    Raises:
        InputError: It lacks a column, or the distances of some of the first `models` models.
    """
    with table.reading():
        reader = csv.DictReader(io.StringIO(table.text), restval="")
        if missing := (_COLUMNS | {f"distance_{models}"}) - set(reader.fieldnames or ()):
            raise InputError(
                f"it lacks the column {min(missing)}, so it is not as Foldlink wrote it"
            )
        return [{key: without_quote(cell) for key, cell in row.items() if key} for row in reader]


def missing_residues(rows: Sequence[Row]) -> set[tuple[str, int]]:
    """Return the chain and number of each linked residue that has a number, but no atoms."""
    return {
        (row[f"chain{end}"], int(row[f"missing{end}"]))
        for row in filter(_is_measured, rows)
        for end in "12"
        if re.fullmatch(r"-?\d+", row.get(f"missing{end}", ""))
    }


def _is_measured(row: Row) -> bool:
    return row["fate"] in (Fate.USED, Fate.WITHIN) and bool(row["distance_1"])


def _sites(row: Row) -> list[str]:
    """Name the two residues of model 1 that a link was measured from."""
    return [f"{row[f'chain{end}']}:{row[f'site{end}']}" for end in "12"]


def _own_sites(row: Row) -> list[str]:
    """Name the two residues that a link joins, even if model 1 has only their anchors."""
    return [f"{row[f'chain{end}']}:{row.get(f'missing{end}') or row[f'site{end}']}" for end in "12"]


def _separation(row: Row, end: str) -> int:
    """Count the residues from an end's anchor to its own residue, which is "57" or "54+3"."""
    anchor = row[f"site{end}"]
    own, near = (
        sum(map(int, re.findall(r"[+-]?\d+", x))) for x in (row[f"missing{end}"] or anchor, anchor)
    )
    return abs(own - near)


def _as_given(row: Row) -> str:
    return f"{row['protein1']} {row['residue1']} to {row['protein2']} {row['residue2']}"
