"""Exact sums over the pairs of atoms across an interface."""

import math
from typing import NamedTuple

import numpy as np

from foldlink.core.arrays import Floats, Ints
from foldlink.core.compiled import compiled, dot, get, minus
from foldlink_assembly.kernel.energy import placed
from foldlink_assembly.kernel.grids import CURVE_STEP

CELL = 4.0  # Å
# Columns of `Cells.atoms`. The first three are the position, Å.
PRESENCE, HARDNESS, CHARGE = 3, 4, 5
# Columns of the totals that `pair_sums` returns.
CLASH, ELECTROSTATICS = 0, 1


class Cells(NamedTuple):
    """A body's atoms, sorted by the cell of a grid that each lies in."""

    atoms: Floats  # (n_atoms, 6) position, presence, hardness and charge
    types: Ints  # (n_atoms,)
    corner: Floats  # (3,) where the first cell begins, Å
    sizes: Ints  # (3,) cells along each axis
    starts: Ints  # (n_cells + 1,) each cell's first atom


@compiled
def pair_sums(
    receptor: Cells,
    ligand: Cells,
    transforms: Floats,
    curves: Floats,
    reaches: tuple[float, float],
    n_types: int,
) -> tuple[Floats, Floats]:
    """Sum curves of distance over the pairs of atoms between two bodies.

    Args:
        receptor: The body that stays at the origin.
        ligand: The body that is moved.
        transforms: (n, 3, 4) places of the ligand.
        curves: (n_steps, n_shells + 2) by distance: each shell, the clash and the electrostatics.
        reaches: The distances in Å past which a pair is skipped: any pair, and a charged one.
        n_types: The number of atom types.

    Returns:
        (n, n_shells, n_types, n_types) contacts, and (n, 2) the clash and the electrostatics.
    """
    shells = curves.shape[1] - 2
    contacts, totals = (
        np.zeros((len(transforms), shells, n_types, n_types)),
        np.zeros((len(transforms), 2)),
    )
    (nx, ny, nz), atoms, others = receptor.sizes, receptor.atoms, ligand.atoms
    for k in range(len(transforms)):
        for g in range(len(others)):
            at, reach = placed(transforms, k, get(others, g)), reaches[int(others[g, CHARGE] != 0)]
            x, y, z = (
                at[0] - receptor.corner[0],
                at[1] - receptor.corner[1],
                at[2] - receptor.corner[2],
            )
            low, high = max(int((z - reach) // CELL), 0), min(int((z + reach) // CELL) + 1, nz)
            if low >= high:
                continue
            for i in range(max(int((x - reach) // CELL), 0), min(int((x + reach) // CELL) + 1, nx)):
                for j in range(
                    max(int((y - reach) // CELL), 0), min(int((y + reach) // CELL) + 1, ny)
                ):
                    row = (i * ny + j) * nz
                    for h in range(receptor.starts[row + low], receptor.starts[row + high]):
                        v = minus(get(atoms, h), at)
                        if (
                            dot(v, v)
                            >= reaches[int(atoms[h, CHARGE] * others[g, CHARGE] != 0)] ** 2
                        ):
                            continue
                        step = int(math.sqrt(dot(v, v)) / CURVE_STEP + 0.5)
                        both = atoms[h, PRESENCE] * others[g, PRESENCE]
                        for shell in range(shells):
                            contacts[k, shell, receptor.types[h], ligand.types[g]] += (
                                both * curves[step, shell]
                            )
                        totals[k, CLASH] += (
                            atoms[h, HARDNESS] * others[g, HARDNESS] * curves[step, shells]
                        )
                        totals[k, ELECTROSTATICS] += (
                            both * atoms[h, CHARGE] * others[g, CHARGE] * curves[step, shells + 1]
                        )
    return contacts, totals
