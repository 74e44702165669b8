"""Exact sums over the pairs of atoms across an interface."""

import math
from typing import NamedTuple

import numpy as np

from foldlink.core.arrays import Floats, Ints, Vector
from foldlink.core.compiled import compiled, dot, get, inlined, minus, scale
from foldlink_assembly.kernel.energy import placed
from foldlink_assembly.kernel.grids import CURVE_STEP

CELL = 4.0  # Å
N_SHELLS = 3
# Columns of `Cells.atoms`. The first three are the position, Å.
PRESENCE = 3
HARDNESS = 4
CHARGE = 5
# Columns of the totals that `pair_sums` returns.
CLASH = 0
ELECTROSTATICS = 1


class Neighbourhoods(NamedTuple):
    """For each cell of a grid, the atoms that are within reach of any point in it."""

    corner: Floats  # (3,) where the first cell begins, Å
    sizes: Ints  # (3,) cells along each axis
    starts: Ints  # (n_cells + 1,) where each cell's list begins in `rows`
    rows: Ints  # unsigned
    reach: float  # Å


class Cells(NamedTuple):
    """A body's atoms, listed so that those around a point are found quickly."""

    atoms: Floats  # (n_atoms, 6) position, presence, hardness and charge
    types: Ints  # (n_atoms,)
    near: Neighbourhoods  # As far as contacts reach.
    charged: Neighbourhoods  # Of the charged atoms alone, which reach further.


def neighbourhoods(points: Floats, rows: Ints, reach: float) -> Neighbourhoods:
    """List some `rows` of (n, 3) points for the cells that they reach, in Å."""
    corner = points.min(axis=0) - reach
    sizes = ((points.max(axis=0) + reach - corner) // CELL).astype(np.int64) + 1
    places, starts = (points[rows] - corner) / CELL, np.zeros(sizes.prod() + 1, np.uint32)
    # The first pass counts. The second fills each list from its end, which leaves its start.
    _enlist(places, rows, reach / CELL, sizes, starts, np.empty(0, np.uint32))
    starts = starts.cumsum(dtype=np.uint32)
    listed = np.empty(starts[-1], np.uint32)
    _enlist(places, rows, reach / CELL, sizes, starts, listed)
    return Neighbourhoods(corner, sizes, starts, listed, reach)


@compiled
def _enlist(places: Floats, rows: Ints, reach: float, sizes: Ints, at: Ints, listed: Ints) -> None:
    """Count or list (n, 3) places for each cell within reach. Lengths are in cells."""
    for n in range(len(places) - 1, -1, -1):
        x, y, z = get(places, n)
        for i in range(*_cells_within(x, reach, sizes[0])):
            across = reach * reach - max(i - x, x - i - 1, 0.0) ** 2
            for j in range(*_cells_within(y, math.sqrt(max(across, 0.0)), sizes[1])):
                along = across - max(j - y, y - j - 1, 0.0) ** 2
                for k in range(*_cells_within(z, math.sqrt(max(along, 0.0)), sizes[2])):
                    cell = np.uint64((i * sizes[1] + j) * sizes[2] + k)
                    if len(listed):
                        at[cell] -= 1
                        listed[at[cell]] = rows[n]
                    else:
                        at[cell] += 1


@inlined
def _cells_within(position: float, reach: float, size: int) -> tuple[int, int]:
    """Return the first cell along an axis that is in reach, and the one after the last."""
    return max(math.floor(position - reach), 0), min(math.floor(position + reach) + 1, size)


@inlined
def list_neighbours(atoms: Floats, lists: Neighbourhoods, at: Vector, found: Ints) -> int:
    """List a body's atoms that are within reach of a point.

    Args:
        atoms: Those of the body's `Cells`.
        lists: Which of them to look for, and how far.
        at: The point, in the body's coordinates, Å.
        found: (n_atoms + 1,) unsigned, which takes their rows.

    Returns:
        How many there are.
    """
    x, y, z = scale(minus(at, (lists.corner[0], lists.corner[1], lists.corner[2])), 1 / CELL)
    nx, ny, nz = lists.sizes[0], lists.sizes[1], lists.sizes[2]
    if not (0 <= x < nx) & (0 <= y < ny) & (0 <= z < nz):
        return 0
    cell, count = np.uint64((int(x) * ny + int(y)) * nz + int(z)), 0
    for n in range(np.uint64(lists.starts[cell]), np.uint64(lists.starts[cell + np.uint64(1)])):
        h = lists.rows[n]
        v = minus(get(atoms, h), at)
        found[np.uint64(count)] = h
        count += dot(v, v) < lists.reach**2  # A branch here would often be guessed wrong.
    return count


@inlined
def _curve_step(atoms: Floats, row: int, at: Vector) -> np.uint64:
    v = minus(get(atoms, row), at)
    return np.uint64(math.sqrt(dot(v, v)) * (1 / CURVE_STEP) + 0.5)


@compiled
def pair_sums(
    receptor: Cells,
    ligand: Cells,
    transforms: Floats,
    curves: Floats,
    n_types: int,
) -> tuple[Floats, Floats]:
    """Sum curves of distance over the pairs of atoms between two bodies.

    Args:
        receptor: The body that stays at the origin.
        ligand: The body that is moved.
        transforms: (n, 3, 4) places of the ligand.
        curves: (n_steps, N_SHELLS + 2) by distance: each shell, the clash and the electrostatics.
        n_types: The number of atom types.

    Returns:
        (n, n_types, n_types, N_SHELLS) contacts, and (n, 2) the clash and the electrostatics.
    """
    contacts = np.zeros((len(transforms), n_types, n_types, N_SHELLS))
    totals = np.zeros((len(transforms), 2))
    atoms, others = receptor.atoms, ligand.atoms
    near = np.empty(len(atoms) + 1, np.uint32)
    for k in range(len(transforms)):
        clash = electrostatics = 0.0
        for g in range(len(others)):
            at = placed(transforms, k, get(others, g))
            presence, own = others[g, PRESENCE], np.uint64(ligand.types[g])
            for n in range(list_neighbours(atoms, receptor.near, at, near)):
                h = near[n]
                step, both = _curve_step(atoms, h, at), atoms[h, PRESENCE] * presence
                theirs = np.uint64(receptor.types[h])
                for shell in range(N_SHELLS):
                    contacts[k, theirs, own, shell] += both * curves[step, shell]
                clash += atoms[h, HARDNESS] * others[g, HARDNESS] * curves[step, N_SHELLS]
            if others[g, CHARGE]:
                for n in range(list_neighbours(atoms, receptor.charged, at, near)):
                    h = near[n]
                    charges = atoms[h, PRESENCE] * presence * atoms[h, CHARGE] * others[g, CHARGE]
                    electrostatics += charges * curves[_curve_step(atoms, h, at), N_SHELLS + 1]
        totals[k, CLASH], totals[k, ELECTROSTATICS] = clash, electrostatics
    return contacts, totals
