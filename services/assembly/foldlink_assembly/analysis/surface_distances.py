"""The solvent-accessible surface distance (SASD) between two residues.

It is how far a reagent has to stretch when it stays outside the protein.
"""

import gemmi
import numpy as np
from scipy.spatial import KDTree

from foldlink.core.arrays import Bools, Floats, Ints
from foldlink.core.crosslinks import Site
from foldlink.core.structure import amino_acids
from foldlink_assembly.kernel.grids import CURVE_STEP, stamp
from foldlink_assembly.kernel.paths import shortest_path

LONGEST_PATH = 80.0  # Å; no reagent comes near.
_CLEARANCE = 2.6  # Å from the path to any heavy atom
_EXIT = 4.2  # Å from a residue's atoms within which its path may reach the solvent
_DETOUR = 16.0  # Å that a path may stray beyond the box around its ends


class Solvent:
    """The space around a structure. Paths run on a grid of 1 Å, and are up to a tenth too long."""

    def __init__(self, structure: gemmi.Structure) -> None:
        self._residues = dict(amino_acids(structure))
        atoms = (site.atom for site in structure[0].all())
        self._tree = KDTree([atom.pos.tolist() for atom in atoms if not atom.is_hydrogen()])

    def surface_distance(self, first: Site, second: Site) -> float | None:
        """Return the SASD from Cα to Cα in Å, or None if an end is buried or the way too long."""
        ends = np.array([self._residues[site].get_ca().pos.tolist() for site in (first, second)])
        if np.linalg.norm(ends[0] - ends[1]) > LONGEST_PATH:
            return None
        corner, far = np.floor(ends.min(axis=0) - _DETOUR), ends.max(axis=0) + _DETOUR
        near = self._tree.query_ball_point((corner + far) / 2, np.linalg.norm(far - corner) / 2 + 3)
        crowding = np.zeros(np.ceil(far - corner).astype(int), np.float32)
        points, curve = self._tree.data[near] - corner, np.ones(round(_CLEARANCE / CURVE_STEP) + 1)
        stamp(crowding, points, np.ones(len(near)), curve, 1.0)
        free = crowding == 0
        sources, targets = (self._exits(site, corner, free) for site in (first, second))
        if not (len(sources) and len(targets)):
            return None
        length = shortest_path(
            free, sources, targets, ends[0] - corner, ends[1] - corner, LONGEST_PATH
        )
        return length if np.isfinite(length) else None

    def _exits(self, site: Site, corner: Floats, free: Bools) -> Ints:
        """Return (n, 3) the free voxels beside a residue's side chain."""
        own = [a.pos.tolist() for a in self._residues[site] if a.name not in ("N", "C", "O")]
        around = np.argwhere(np.ones((9, 9, 9))) - 4
        atoms = np.array(own) - corner
        voxels = np.rint(atoms).astype(np.int64)[:, None] + around
        voxels = voxels[np.linalg.norm(voxels - atoms[:, None], axis=2) <= _EXIT]
        voxels = voxels[((voxels >= 0) & (voxels < free.shape)).all(axis=1)]
        exits: Ints = voxels[free[tuple(voxels.T)]]
        return exits
