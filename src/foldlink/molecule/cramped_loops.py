"""Loops that have no room in their own rigid body, and so none in any other model of a complex.

Growing such a loop uses up every attempt. So the best one of the first model is kept for the rest.
"""

from typing import NamedTuple

import numpy as np

from foldlink.core.arrays import Floats
from foldlink.core.superposition import rmsd, superpose
from foldlink.molecule.kernel.grid import AtomGrid, worst_overlap

_UNMOVED = 0.02  # Å of RMSD within which two anchors still lie as they did to each other
_NO_WORSE = 0.05  # Å of overlap, for the rounding of coordinates


class CrampedLoop(NamedTuple):
    """The best that was found for a loop which overlaps other atoms, or does not close.

    Attributes:
        anchors: (8, 3) the backbone atoms of the residues before and after it, Å.
        atoms: (n_atoms, ATOM_COLUMNS) its heavy atoms.
        is_closed: Whether it is joined to both anchors.
        overlap: That of its worst atom, Å.
    """

    anchors: Floats
    atoms: Floats
    is_closed: bool
    overlap: float

    def laid_on(self, anchors: Floats, grid: AtomGrid) -> Floats | None:
        """Return its atoms on (8, 3) anchors, unless those have shifted or it has less room."""
        move = superpose(self.anchors, anchors)
        if rmsd(move.apply(self.anchors), anchors) > _UNMOVED:
            return None
        atoms = np.hstack([move.apply(self.atoms[:, :3]), self.atoms[:, 3:]])
        return atoms if worst_overlap(grid, atoms) <= self.overlap + _NO_WORSE else None
