"""A result's crosslinks and contacts as restraints, each with its fit to the models."""

import csv
import io
import math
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
# The dictionary allows only certain names for a reagent. Any other is "Other".
_DESCRIPTORS = {
    "DSS": ihm.cross_linkers.dss,
    "BS3": ihm.cross_linkers.bs3,
    "DSSO": ihm.cross_linkers.dsso,
    "DSBU": ihm.cross_linkers.dsbu,
    "DSG": ihm.cross_linkers.dsg,
    "EDC": ihm.cross_linkers.edc,
    "PhoX": ihm.cross_linkers.phoX,
    "SDA": ihm.cross_linkers.sda,
    "photo-Leu": ihm.cross_linkers.photo_leucine,
}
_NAMES_WITHOUT_DESCRIPTOR = ("ADH", "PDH", "DMTMM")
_COLUMNS = {
    *("line", "protein1", "residue1", "protein2", "residue2", "linker", "max_distance", "fate"),
    *("chain1", "site1", "chain2", "site2"),
}
_ROUNDING = 0.05  # Å; of distances in crosslinks.csv, and of coordinates in the models' files.


class Crosslinks:
    """The links of crosslinks.csv, as python-ihm describes them.

    Attributes:
        dataset: The crosslinking-MS data.
        restraints: One for each reagent.
        notices: What the file cannot say of the links.
    """

    def __init__(
        self,
        table: InputFile,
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
        set_aside: Counter[str] = Counter()
        tethered = []
        with table.reading():
            for row in _read_rows(table, len(models)):
                if row["fate"] not in (Fate.USED, Fate.WITHIN) or not row["distance_1"]:
                    set_aside[row["fate"]] += 1
                elif self._ends_on_an_anchor(row):
                    tethered.append(f"{_as_given(row)} ({row['linker']})")
                else:
                    name = to_ascii(row["linker"]) or given.reagent or ""
                    name = reagent.name if (reagent := find_reagent(name)) else name
                    if name not in by_reagent:
                        linker = _descriptor(name)
                        by_reagent[name] = ihm.restraint.CrossLinkRestraint(self.dataset, linker)
                    self._add(row, by_reagent[name], ensemble)
        self.restraints = list(by_reagent.values())
        details, self.notices = [], []
        if set_aside:
            counts = ", ".join(f"{count} ({fate})" for fate, count in set_aside.items())
            details.append(f"Rows that were not used: {counts}.")
        if tethered:
            details.append(f"Links on residues without coordinates: {'; '.join(tethered)}.")
            self.notices.append(
                f"{len(tethered)} link(s) end on residues that model 1 lacks. The dataset's "
                "details name them, but they are not among the restraints."
            )
        if "" in by_reagent:
            self.notices.append("Some links name no reagent: give crosslinks.reagent.")
        self.dataset.details = to_ascii(" ".join(details)) or None

    def _ends_on_an_anchor(self, row: Row) -> bool:
        """Say whether a row's sites stand in for residues that the model lacks."""
        if missing := [site for site in _sites(row) if site not in self._cas[0]]:
            raise InputError(f"line {row['line']} links {missing[0]}, which model 1 lacks")
        direct = math.dist(*(self._cas[0][site] for site in _sites(row)))
        is_tethered = row.get("tethered", "").lower() == "true"
        return is_tethered and abs(direct - float(row["distance_1"])) > _ROUNDING

    def _add(self, row: Row, restraint: Any, ensemble: Any) -> None:
        bound = float(row["max_distance"])
        cells = (row[f"distance_{rank}"] for rank in range(1, len(self._cas) + 1))
        distances = [float(cell) for cell in cells if cell]
        satisfied = sum(is_satisfied(distance, bound) for distance in distances)
        details = (
            f"{distances[0]:.1f} angstroms in model 1; satisfied in {satisfied} of "
            f"{len(distances)} models"
        )
        if row.get("false_probability"):
            details += f"; probability of being false {row['false_probability']}"
        fit = ihm.restraint.CrossLinkGroupFit(statistics.median(distances), len(distances), details)

        places = [self._molecules.residues[site] for site in _sites(row)]
        measured = ihm.restraint.ExperimentalCrossLink(
            *(unit.entity.residue(position) for unit, position in places),
            details=to_ascii(f"{_as_given(row)}; {row['fate']}"),
        )
        restraint.experimental_cross_links.append([measured])
        pairs = dict.fromkeys([tuple(unit for unit, _ in places), *self._nearest_copies(row)])
        ambiguous = len(pairs) > 1 or ";" in row["residue1"] + row["residue2"]
        for first, second in pairs:
            link = ihm.restraint.AtomCrossLink(
                *(measured, first, second, "CA", "CA"),
                ihm.restraint.UpperBoundDistanceRestraint(bound),
                restrain_all=not ambiguous,
            )
            link.fits[ensemble] = fit
            restraint.cross_links.append(link)

    def _nearest_copies(self, row: Row) -> Iterator[tuple[Any, Any]]:
        """Yield the two chains between which a link is shortest, in each model after the first."""
        residues = self._molecules.residues
        ends = []
        for site in _sites(row):
            unit, number = residues[site][0], site.rpartition(":")[2]
            copies = (f"{chain}:{number}" for chain in self._molecules.copies(unit))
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


def _read_rows(table: InputFile, models: int) -> Iterator[Row]:
    reader = csv.DictReader(io.StringIO(table.text), restval="")
    if missing := (_COLUMNS | {f"distance_{models}"}) - set(reader.fieldnames or ()):
        raise InputError(f"it lacks the column {min(missing)}, so it is not as Foldlink wrote it")
    for row in reader:
        yield {column: without_quote(cell) for column, cell in row.items() if column}


def _sites(row: Row) -> tuple[str, str]:
    return f"{row['chain1']}:{row['site1']}", f"{row['chain2']}:{row['site2']}"


def _as_given(row: Row) -> str:
    return f"{row['protein1']} {row['residue1']} to {row['protein2']} {row['residue2']}"


def _descriptor(reagent: str) -> Any:
    if reagent in _NAMES_WITHOUT_DESCRIPTOR:
        return ihm.ChemDescriptor(reagent)
    return _DESCRIPTORS.get(reagent) or ihm.ChemDescriptor("Other", common_name=reagent or None)
