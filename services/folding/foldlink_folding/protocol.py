"""What the engines share: the trRosetta protocol's choices, and the interface that they offer."""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from foldlink.core.arrays import Floats
from foldlink.core.geometry import Geometry
from foldlink.molecule.residues import residue_names, template_name
from foldlink_folding.restraints import ANY_SEPARATION, CUTOFFS

# The sequence separations that each stage restrains; a stage keeps those of the ones before.
SCHEDULES = (
    (range(1, 12), range(1, 24), ANY_SEPARATION),
    (range(3, 24), range(3, ANY_SEPARATION.stop)),
    (ANY_SEPARATION,),
)
REFOLD_CUTOFF = CUTOFFS[2]  # The likelier restraints suffice to close a perturbed chain again.
LINK_WEIGHT = 30.0  # About one residue pair's restraints, when the link is 3 Å too long.


@dataclass(frozen=True, kw_only=True)
class Target:
    """A chain to fold, and what is known of it."""

    sequence: str
    geometry: Geometry
    restraints: str = "all"  # Or "distance", or "orientation".
    # (n_links, 3) with the fields of a ChainLink as columns
    links: Floats = field(default_factory=lambda: np.empty((0, 3)))
    refining: bool = False  # Its fold is known, so an engine may ask more of its stereochemistry.

    @property
    def names(self) -> list[str]:
        """Name the residues to model. Alanine stands in for any but the twenty."""
        return [template_name(name) for name in residue_names(self.sequence)]


@dataclass(frozen=True, kw_only=True)
class FoldedBackbone:
    backbone: Floats  # (n_residues, 4, 3) N, CA, C and O, Å
    energy: float  # Under restraints that are the same for every decoy of the target.


@dataclass(frozen=True, kw_only=True)
class RelaxedChain:
    # Each (n_atoms, 3), Å: the heavy atoms in the order of AMINO_ACID, and then OXT on the last.
    residues: list[Floats]
    disulfides: list[tuple[int, int]]  # Indices into the sequence.
    energy: float


class Engine(Protocol):
    """Folds one target. Calls may run in several threads, and depend on their arguments alone."""

    @property
    def name(self) -> str: ...

    def fold(self, index: int, seed: int) -> FoldedBackbone:
        """Fold the decoy of this index from a random start."""
        ...

    def refold(self, torsions: Floats, seed: int, *, perturbed: bool) -> FoldedBackbone:
        """Minimize from (n_residues, 3) phi, psi and omega in radians.

        A start that is `perturbed` has to find its fold again, as a decoy does.
        """
        ...

    def relax(self, backbone: Floats, seed: int) -> RelaxedChain:
        """Make a full-atom model from (n_residues, 3 or more, 3) N, CA and C, in Å."""
        ...


def cutoff_and_schedule(index: int) -> tuple[float, int]:
    """Return a decoy's cut-off and schedule. Any 15 consecutive indices give every combination."""
    return CUTOFFS[index % len(CUTOFFS)], index % len(SCHEDULES)
