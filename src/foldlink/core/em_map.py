"""An EM map as evidence, and what it says of a model, in the types that every layer shares."""

from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from foldlink.core.arrays import Floats

EM_MAP = "em_map"  # The name of its term.
MAP_DOES_NOT_FIT = "it does not fit the map"  # A doubt.
USED_MAP_PATH = "em_map/map.mrc"  # In a result folder.
UNEXPLAINED_PATH = "em_map/unexplained.mrc"
VOLUME_PER_DALTON = 1.21  # Å³; Harpaz, Gerstein and Chothia, Structure 2:641 (1994).


@dataclass(frozen=True, kw_only=True, eq=False)
class EmMap:
    """A map, cropped to its density and a margin of solvent, and binned to suit its resolution.

    Attributes:
        name: The name of its file.
        values: (nx, ny, nz) in the file's units, on cubic voxels along x, y and z.
        origin: (3,) where `values[0, 0, 0]` lies, Å.
        spacing: The edge of a voxel, Å.
        resolution: As the user states it, Å.
    """

    name: str
    values: "Floats"
    origin: "Floats"
    spacing: float
    resolution: float


class Hand(StrEnum):
    """Which of a map and its mirror image the subunits fit."""

    AS_GIVEN = "as given"
    MIRRORED = "mirrored"  # The models lie in the mirror image, which the result folder holds.
    EITHER = "either"  # Both fit about as well. The models lie in the map as it was given.


@dataclass(frozen=True, kw_only=True)
class SubunitFit:
    """How one subunit of a model lies in the map.

    Attributes:
        chains: Its chains.
        correlation: Of the model's density with the map, around this subunit, from -1 to 1.
        inside: The share of its residues that lie within the contour, from 0 to 1.
        log_likelihood: What the map's term loses without it. Below 0, it has no density there.
        placed: Whether the map alone prefers this place to every other that was tried.
        against_links: How many of its links to other subunits are violated, if the map places it
            and they are at least half of them. Otherwise 0.
    """

    chains: tuple[str, ...]
    correlation: float
    inside: float
    log_likelihood: float
    placed: bool = False
    against_links: int = 0


@dataclass(frozen=True, kw_only=True)
class EmMapFit:
    """What a map says of a model.

    Attributes:
        file: The name of the map's file.
        resolution: As the user stated it, Å.
        fitted_resolution: Where the Fourier shell correlation of model and map falls to 0.5, Å.
        contour: The level that encloses the subunits' volume, in the file's units.
        correlation: Of the model's density with the map, from -1 to 1.
        fits: Whether the model can be what the map shows, or a part of that.
        elements: The map's independent elements, which set its weight against other evidence.
        hand: Which of the map and its mirror image fits.
        hand_lead: The log likelihood by which that one leads; None if only one was tried.
        unexplained: The share of the density above the contour that no subunit explains, 0 to 1.
        subunits: One for each subunit, in order.
    """

    file: str
    resolution: float
    fitted_resolution: float
    contour: float
    correlation: float
    fits: bool
    elements: int
    hand: Hand = Hand.AS_GIVEN
    hand_lead: float | None = None
    unexplained: float
    subunits: tuple[SubunitFit, ...]


class EmMapFiles(NamedTuple):
    """Two MRC files on one grid, in the frame of the models."""

    used: bytes  # The map as it was used: cropped, binned and, if that fits better, mirrored.
    unexplained: bytes  # That map less the density of model 1, in the same units.
