"""Rigid bodies as beads, one for each residue, which is all that a map of 6 Å or more can see.

Beads are an (n, 4) array: the position in Å, and the mass in Da.
"""

from collections.abc import Sequence

import numpy as np

from foldlink.core.arrays import Floats, Ints
from foldlink_assembly.evidence.em_map.kernel.lookups import MASS
from foldlink_assembly.model.bodies import RigidBody
from foldlink_assembly.model.poses import Pose
from foldlink_assembly.model.transforms import apply

POSITION = np.s_[:, :3]
MASSES = np.s_[:, MASS]
DALTONS_PER_ATOM = 14.1  # The mean in proteins, for a heavy atom with its hydrogens.
_ATOMS_PER_BEAD = 8  # Outside amino acids; as many as an amino acid has.


def gather_beads(positions: Floats, presence: Floats, residue_of: Ints) -> Floats:
    """Merge atoms into beads. The arguments are as in `RigidBody`."""
    others = residue_of.max() + 1 + (np.cumsum(residue_of < 0) - 1) // _ATOMS_PER_BEAD
    bead_of, weights = np.where(residue_of < 0, others, residue_of), presence.clip(1e-3)
    totals = np.bincount(bead_of, weights).clip(1e-3)
    centres = [np.bincount(bead_of, weights * axis) / totals for axis in positions.T]
    return np.column_stack([*centres, DALTONS_PER_ATOM * totals])


def beads_of(body: RigidBody) -> Floats:
    """Return a body's beads in its own coordinates. An unsure residue has less mass."""
    return gather_beads(body.positions, body.presence, body.residue_of)


def moved(beads: Floats, transform: Floats) -> Floats:
    """Apply a (3, 4) transform to beads."""
    return np.column_stack([apply(transform, beads[POSITION]), beads[MASSES]])


def placed_beads(pose: Pose) -> list[Floats]:
    """Return each body's beads, where a pose has them."""
    return [
        moved(beads_of(body), at) for body, at in zip(pose.bodies, pose.transforms, strict=True)
    ]


def centred(parts: Sequence[Floats]) -> tuple[Floats, Floats]:
    """Join beads, and move their centre to the origin. Return them, and (3,) where that was."""
    beads = np.vstack(parts)
    centre = np.average(beads[POSITION], axis=0, weights=beads[MASSES])
    beads[POSITION] -= centre
    return beads, centre


def merged(beads: Floats, cell: float) -> Floats:
    """Merge the beads in each cube of some Å, which a blurred map cannot tell apart."""
    cubes = np.floor(beads[POSITION] / cell).astype(int)
    _, cube_of = np.unique((cubes - cubes.min()) @ [1 << 40, 1 << 20, 1], return_inverse=True)
    masses = np.bincount(cube_of, beads[MASSES])
    centres = [np.bincount(cube_of, beads[MASSES] * axis) / masses for axis in beads[POSITION].T]
    return np.column_stack([*centres, masses])
