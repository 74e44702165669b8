"""Hydrogens from the geometry of the atoms they are bonded to."""

from collections import defaultdict

import numpy as np

from foldlink.core.arrays import Bools, Floats, Ints
from foldlink.molecule.internal import extend, normalized

_BOND = 1.05  # Å, between those of C-H and N-H; minimization settles the rest.
_TETRAHEDRAL, _TRIGONAL = np.radians([109.5, 120.0])


def place_hydrogens(
    positions: Floats, bonds: list[tuple[int, int]], counts: Ints, flat: Bools
) -> tuple[Ints, Floats]:
    """Add hydrogens to heavy atoms.

    Args:
        positions: (n_atoms, 3) heavy atoms, Å.
        bonds: Pairs of rows of `positions`.
        counts: (n_atoms,) hydrogens to add.
        flat: (n_atoms,) whether two hydrogens lie in a plane, as on an amide.

    Returns:
        (n_hydrogens,) the row of each one's heavy atom, ascending, and (n_hydrogens, 3) their
        positions, Å.
    """
    partners = defaultdict(list)
    for first, second in bonds:
        partners[first].append(second)
        partners[second].append(first)
    groups = defaultdict(list)
    for atom in np.flatnonzero(counts).tolist():
        around = partners[atom]
        # An end group is staggered against another partner of its one neighbour.
        behind = [k for k in partners[around[0]] if k != atom][:1] if len(around) == 1 else []
        groups[len(around), counts[atom], flat[atom]].append([atom, *around, *behind])
    owners, placed = [], []
    for (neighbours, count, planar), members in groups.items():
        centre, *others = np.swapaxes(positions[members], 0, 1)
        if neighbours == 1:
            angle, turn = (_TRIGONAL, np.pi) if planar else (_TETRAHEDRAL, 2 * np.pi / 3)
            twists = np.pi + turn * np.arange(count)
            found = [extend(others[1], others[0], centre, _BOND, angle, t) for t in twists]
        else:
            away = [normalized(centre - other) for other in others]
            out, across = normalized(np.sum(away, axis=0)), normalized(np.cross(away[0], away[1]))
            tilts = [0.0] if count == 1 else [_TETRAHEDRAL / 2, -_TETRAHEDRAL / 2]
            found = [centre + _BOND * (np.cos(t) * out + np.sin(t) * across) for t in tilts]
        owners += [member[0] for member in members] * count
        placed += found
    order = np.argsort(owners, kind="stable")
    return np.array(owners)[order], np.vstack(placed)[order]
