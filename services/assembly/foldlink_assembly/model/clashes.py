"""Finding the atoms of different rigid bodies that lie close together."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from foldlink.core.arrays import Floats, Ints
from foldlink_assembly.model.bodies import RigidBody
from foldlink_assembly.model.transforms import apply

CLASH_BELOW = 2.5  # Å between heavy atoms
INTERFACE_WITHIN = 5.0  # Å between heavy atoms


def place_atoms(bodies: Sequence[RigidBody], pose: Floats) -> tuple[Floats, Ints]:
    """Place the heavy atoms that the files hold.

    Args:
        bodies: The rigid bodies.
        pose: (n_bodies, 3, 4) their transforms.

    Returns:
        (n_atoms, 3) positions in Å, and (n_atoms,) each atom's body.
    """
    parts = [
        apply(transform, body.positions[: body.n_given])
        for transform, body in zip(pose, bodies, strict=True)
    ]
    return np.vstack(parts), np.repeat(np.arange(len(bodies)), [len(part) for part in parts])


def pairs_across(atoms: Floats, owners: Ints, cutoff: float) -> Ints:
    """Find the atoms of different owners that are near each other.

    Args:
        atoms: (n_atoms, 3) Å.
        owners: (n_atoms,) each atom's body or subunit, in ascending order.
        cutoff: Å.

    Returns:
        (n_pairs, 2) rows of `atoms`.
    """
    pairs = [np.empty((0, 2), np.int64)]
    edges = owners.searchsorted(np.arange(owners[-1] + 2))
    trees = [KDTree(part, balanced_tree=False) for part in np.split(atoms, edges[1:-1])]
    for a, first in enumerate(trees):
        for b, second in enumerate(trees[:a]):
            found = first.sparse_distance_matrix(second, cutoff, output_type="ndarray")
            pairs.append(np.column_stack([edges[a] + found["i"], edges[b] + found["j"]]))
    return np.vstack(pairs)


def count_clashes(bodies: Sequence[RigidBody], pose: Floats) -> int:
    """Count the pairs of clashing atoms between bodies in one (n_bodies, 3, 4) pose."""
    return len(pairs_across(*place_atoms(bodies, pose), CLASH_BELOW))
