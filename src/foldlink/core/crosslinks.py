"""Crosslinks: as a table gives them, and as restraints between residues of a model."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from foldlink.core.arrays import Floats

# Upper bounds on the Cα-Cα distance, Å. docs/inputs.md gives the evidence for each.
REAGENT_BOUNDS = {
    "DSS": 30.0,
    "BS3": 30.0,
    "DSSO": 30.0,
    "DSBU": 30.0,
    "DSG": 26.0,
    "EDC": 20.0,
    "DMTMM": 26.0,
    "ADH": 23.0,
    "PDH": 25.0,
    "PhoX": 20.0,
    "SDA": 25.0,
    "photo-Leu": 10.0,
}


class ResidueId(NamedTuple):
    """A residue as its author numbered it."""

    number: int
    insertion_code: str = ""

    def __str__(self) -> str:
        return f"{self.number}{self.insertion_code}"


@dataclass(frozen=True, kw_only=True)
class TableRow:
    """One row of a crosslink table, in the table's own names."""

    line: int
    protein1: str
    residue1: ResidueId
    protein2: str
    residue2: ResidueId | None  # None for a monolink.
    linker: str = ""
    max_distance: float | None = None
    decoy: bool = False


class Site(NamedTuple):
    """A residue of a model."""

    chain: str
    residue: ResidueId


class Link(NamedTuple):
    first: Site
    second: Site
    max_distance: float

    def length(self, ca: Mapping[Site, Floats]) -> float | None:
        """Measure the link between Cα atoms, or return None if the model lacks an end."""
        if self.first not in ca or self.second not in ca:
            return None
        return float(np.linalg.norm(ca[self.first] - ca[self.second]))
