"""Reading a table of values at the beads of a rigid body, and moving the body uphill on it."""

import math
from typing import NamedTuple

import numpy as np

from foldlink.core.arrays import Floats, Vector
from foldlink.core.compiled import (
    add,
    callee,
    compiled,
    cross,
    dot,
    get,
    inlined,
    minus,
    put,
    scale,
)
from foldlink_assembly.kernel.energy import column, turned
from foldlink_assembly.kernel.minimizer import rotate

MASS = 3  # The column of a bead's mass, Da. The first three are its position, Å.
_SHORTEST_STEP = 0.02  # Of the first. A climb ends once its steps are shorter.


class Table(NamedTuple):
    """Values on a grid, between which they are interpolated. They are 0 outside it.

    Attributes:
        values: (nx, ny, nz).
        origin: (3,) where `values[0, 0, 0]` lies, Å.
        spacings: (3,) Å.
    """

    values: Floats
    origin: Floats
    spacings: Floats


@inlined
def _interpolate(values: Floats, x: float, y: float, z: float) -> tuple[float, Vector]:
    """Return the trilinear value at a position in voxels, and its slope for each voxel."""
    a, b, c = np.uint64(x), np.uint64(y), np.uint64(z)
    s, t, u, one = x - a, y - b, z - c, np.uint64(1)
    v00, v01 = values[a, b, c], values[a, b + one, c]
    v10, v11 = values[a + one, b, c], values[a + one, b + one, c]
    z00, z01 = values[a, b, c + one] - v00, values[a, b + one, c + one] - v01
    z10, z11 = values[a + one, b, c + one] - v10, values[a + one, b + one, c + one] - v11
    w00, w01, w10, w11 = v00 + u * z00, v01 + u * z01, v10 + u * z10, v11 + u * z11
    low, high = w00 + t * (w01 - w00), w10 + t * (w11 - w10)
    z_low, z_high = z00 + t * (z01 - z00), z10 + t * (z11 - z10)
    slope = high - low, w01 - w00 + s * (w11 - w10 - w01 + w00), z_low + s * (z_high - z_low)
    return low + s * (high - low), slope


@inlined
def _divided(a: Vector, b: Vector) -> Vector:
    return a[0] / b[0], a[1] / b[1], a[2] / b[2]


@callee
def read_at_beads(
    values: Floats,
    origin: Vector,
    spacings: Vector,
    beads: Floats,
    transform: tuple[Vector, Vector, Vector, Vector],
) -> tuple[float, Vector, Vector]:
    """Sum a table's values at the beads of a body, each times its mass.

    Args:
        values: Those of the table, as are the next two.
        origin: Å.
        spacings: Å.
        beads: (n_beads, 4).
        transform: The four columns of the transform from the body to the table's frame.

    Returns:
        The sum, its gradient for a shift of the body per Å, and that gradient's moment about the
        body's centre. Both are in the table's frame.
    """
    u, v = _divided(transform[0], spacings), _divided(transform[1], spacings)
    w, shift = _divided(transform[2], spacings), _divided(minus(transform[3], origin), spacings)
    nx, ny, nz = values.shape
    total, force = 0.0, (0.0, 0.0, 0.0)
    along_x = along_y = along_z = force  # The gradients, each times one of its bead's coordinates.
    for n in range(len(beads)):
        at, mass = get(beads, n), beads[n, MASS]
        x, y, z = add(add(add(shift, u, at[0]), v, at[1]), w, at[2])
        if (0 <= x < nx - 1) & (0 <= y < ny - 1) & (0 <= z < nz - 1):
            value, slope = _interpolate(values, x, y, z)
            total, slope = total + mass * value, scale(slope, mass)
            force, along_x = add(force, slope, 1.0), add(along_x, slope, at[0])
            along_y, along_z = add(along_y, slope, at[1]), add(along_z, slope, at[2])
    moment = cross(transform[0], _divided(along_x, spacings))
    moment = add(moment, cross(transform[1], _divided(along_y, spacings)), 1.0)
    moment = add(moment, cross(transform[2], _divided(along_z, spacings)), 1.0)
    return total, _divided(force, spacings), moment


@inlined
def triple(array: Floats) -> Vector:
    return array[0], array[1], array[2]


@inlined
def columns(pose: Floats, body: int) -> tuple[Vector, Vector, Vector, Vector]:
    """Return the four columns of a body's transform."""
    return (
        column(pose, body, 0),
        column(pose, body, 1),
        column(pose, body, 2),
        column(pose, body, 3),
    )


@compiled
def read_at_points(table: Table, points: Floats) -> tuple[Floats, Floats]:
    """Return a table's (n,) values at (n, 3) points, and its (n, 3) slopes per Å."""
    found, slopes = np.zeros(len(points)), np.zeros((len(points), 3))
    origin, spacings, (nx, ny, nz) = (
        triple(table.origin),
        triple(table.spacings),
        table.values.shape,
    )
    for n in range(len(points)):
        x, y, z = _divided(minus(get(points, n), origin), spacings)
        if (0 <= x < nx - 1) & (0 <= y < ny - 1) & (0 <= z < nz - 1):
            found[n], slope = _interpolate(table.values, x, y, z)
            slopes[n, 0], slopes[n, 1], slopes[n, 2] = _divided(slope, spacings)
    return found, slopes


@compiled
def climb(table: Table, beads: Floats, transforms: Floats, first_step: float, steps: int) -> Floats:
    """Move a body uphill on a table, in place, from each of (n, 3, 4) transforms.

    Args:
        table: What is summed at the beads.
        beads: (n_beads, 4) about the body's centre.
        transforms: The starts, which become the peaks.
        first_step: About Å by which the beads move at first.
        steps: The most steps. With 0 the starts are only measured.

    Returns:
        (n,) the sums that are reached.
    """
    origin, spacings, sums = triple(table.origin), triple(table.spacings), np.empty(len(transforms))
    squares = 0.0
    for n in range(len(beads)):
        squares += dot(get(beads, n), get(beads, n)) / len(beads)
    arm = max(math.sqrt(2 * squares / 3), 1.0)  # Å by which a turn of one radian moves the beads.
    for k in range(len(transforms)):
        at, length = columns(transforms, k), first_step
        best, force, moment = read_at_beads(table.values, origin, spacings, beads, at)
        for _ in range(steps):
            steepness = math.sqrt(dot(force, force) + dot(moment, moment) / arm**2)
            if length < _SHORTEST_STEP * first_step or not steepness:
                break
            half = scale(moment, 0.5 * length / steepness / arm**2)
            shifted = add(at[3], force, length / steepness)
            trial = rotate(at[0], half), rotate(at[1], half), rotate(at[2], half), shifted
            found = read_at_beads(table.values, origin, spacings, beads, trial)
            if found[0] > best:
                at, (best, force, moment), length = trial, found, min(1.3 * length, first_step)
            else:
                length *= 0.4
        sums[k] = best
        for c in range(4):
            transforms[k, 0, c], transforms[k, 1, c], transforms[k, 2, c] = at[c]
    return sums


@compiled
def spread(beads: Floats, transforms: Floats, spacings: Floats, grids: Floats) -> None:
    """Share each bead's mass among the eight voxels around it, in a periodic box.

    Args:
        beads: (n_beads, 4).
        transforms: (n, 3, 4) each takes the beads to their places, from the first voxel, Å.
        spacings: (3,) Å.
        grids: (n, nx, ny, nz) a grid for each transform, to which the masses are added.
    """
    _, nx, ny, nz = grids.shape
    sizes = triple(spacings)
    for k in range(len(transforms)):
        grid = grids[k]
        for n in range(len(beads)):
            at = add(turned(transforms, k, get(beads, n)), column(transforms, k, 3), 1.0)
            x, y, z = _divided(at, sizes)
            (a, a1, s), (b, b1, t), (c, c1, u) = _between(x, nx), _between(y, ny), _between(z, nz)
            for i, across in ((a, (1 - s) * beads[n, MASS]), (a1, s * beads[n, MASS])):
                for j, share in ((b, across * (1 - t)), (b1, across * t)):
                    grid[i, j, c] += share * (1 - u)
                    grid[i, j, c1] += share * u


@inlined
def _between(x: float, size: int) -> tuple[int, int, float]:
    """Return the voxels on either side of a position in a periodic row, and its way between."""
    x -= size * np.floor(x / size)
    low = min(int(x), size - 1)
    return low, low + 1 if low + 1 < size else 0, x - low


@compiled
def highest_peaks(grids: Floats, count: int) -> tuple[Floats, Floats]:
    """Find the highest local maxima of each of (n, nx, ny, nz) periodic grids.

    Returns:
        (n, count) their heights, of which any that are missing are 0, and (n, count, 3) their
        positions in voxels. Both are those of a parabola through each one's neighbours.
    """
    _, nx, ny, nz = grids.shape
    heights, places = np.zeros((len(grids), count)), np.zeros((len(grids), count, 3))
    for k in range(len(grids)):
        grid, least = grids[k], 0.5 * grids[k].max()
        for a in range(nx):
            for b in range(ny):
                for c in range(nz):
                    value = grid[a, b, c]
                    if value <= least:
                        continue
                    x = _parabola(grid[a - 1, b, c], value, grid[(a + 1) % nx, b, c])
                    y = _parabola(grid[a, b - 1, c], value, grid[a, (b + 1) % ny, c])
                    z = _parabola(grid[a, b, c - 1], value, grid[a, b, (c + 1) % nz])
                    height = value + x[1] + y[1] + z[1]
                    if height > heights[k].min():
                        lowest = heights[k].argmin()
                        heights[k, lowest] = height
                        put(places[k], lowest, 0, (a + x[0], b + y[0], c + z[0]))
    return heights, places


@inlined
def _parabola(before: float, value: float, after: float) -> tuple[float, float]:
    """Return how far a peak lies from the middle of three values, and how far above it."""
    if value <= before or value < after:
        return 0.0, -math.inf
    offset = 0.5 * (after - before) / (2 * value - before - after)
    return offset, 0.25 * offset * (after - before)
