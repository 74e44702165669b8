"""Exact sums over the pairs of atoms across an interface."""

import math
from typing import NamedTuple

import numpy as np

from foldlink.core.arrays import Floats, Ints
from foldlink.core.compiled import compiled, dot, get, minus
from foldlink_assembly.kernel.energy import placed
from foldlink_assembly.kernel.grids import CURVE_STEP

CELL = 4.0  # Å


class Cells(NamedTuple):
    """A body's atoms, sorted by the cell of a grid that each lies in."""

    atoms: Floats  # (n_atoms, 6) position, presence, hardness and charge
    kinds: Ints
    corner: Floats  # (3,)
    sizes: Ints  # (3,)
    starts: Ints  # (n_cells + 1,) each cell's first atom


@compiled
def pair_sums(
    host: Cells,
    guest: Cells,
    poses: Floats,
    curves: Floats,
    reaches: tuple[float, float],
    kinds: int,
) -> tuple[Floats, Floats]:
    """Return for each pose (n_shells, kinds, kinds) contacts, and (2,) clash and electrostatics.

    `curves` has a column for each shell and then those two. Charged atoms have the longer reach.
    """
    shells = curves.shape[1] - 2
    contacts, totals = np.zeros((len(poses), shells, kinds, kinds)), np.zeros((len(poses), 2))
    (nx, ny, nz), atoms, others = host.sizes, host.atoms, guest.atoms
    for k in range(len(poses)):
        for g in range(len(others)):
            at, reach = placed(poses, k, get(others, g)), reaches[int(others[g, 5] != 0)]
            x, y, z = at[0] - host.corner[0], at[1] - host.corner[1], at[2] - host.corner[2]
            low, high = max(int((z - reach) // CELL), 0), min(int((z + reach) // CELL) + 1, nz)
            if low >= high:
                continue
            for i in range(max(int((x - reach) // CELL), 0), min(int((x + reach) // CELL) + 1, nx)):
                for j in range(
                    max(int((y - reach) // CELL), 0), min(int((y + reach) // CELL) + 1, ny)
                ):
                    row = (i * ny + j) * nz
                    for h in range(host.starts[row + low], host.starts[row + high]):
                        v = minus(get(atoms, h), at)
                        if dot(v, v) >= reaches[int(atoms[h, 5] * others[g, 5] != 0)] ** 2:
                            continue
                        step = int(math.sqrt(dot(v, v)) / CURVE_STEP + 0.5)
                        both = atoms[h, 3] * others[g, 3]
                        for shell in range(shells):
                            contacts[k, shell, host.kinds[h], guest.kinds[g]] += (
                                both * curves[step, shell]
                            )
                        totals[k, 0] += atoms[h, 4] * others[g, 4] * curves[step, shells]
                        totals[k, 1] += both * atoms[h, 5] * others[g, 5] * curves[step, shells + 1]
    return contacts, totals
