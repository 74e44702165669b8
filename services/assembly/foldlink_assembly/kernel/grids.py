"""Tabulating what an atom would feel around a body."""

import math

import numpy as np

from foldlink.core.arrays import Floats
from foldlink.core.compiled import compiled, inlined

CURVE_STEP = 0.05  # Å between the values of a tabulated curve


@compiled
def stamp(grid: Floats, points: Floats, scales: Floats, curve: Floats, spacing: float) -> None:
    """Add a scaled curve of distance around each point.

    Args:
        grid: (nx, ny, nz) values to add to. Its first voxel is at the origin.
        points: (n_points, 3) Å.
        scales: (n_points,) a factor for each point.
        curve: (n_steps,) values at distances of 0, CURVE_STEP, 2 CURVE_STEP and so on.
        spacing: Å between voxels.
    """
    reach = (len(curve) - 1) * CURVE_STEP / spacing
    for p in range(len(points)):
        x, y, z = points[p, 0] / spacing, points[p, 1] / spacing, points[p, 2] / spacing
        for i in range(*_voxels_within(x, reach, 1.0, grid.shape[0])):
            for j in range(*_voxels_within(y, reach, 1.0, grid.shape[1])):
                flat = (i - x) ** 2 + (j - y) ** 2
                half = math.sqrt(max(reach * reach - flat, 0.0))
                low, high = _voxels_within(z, half, 1.0, grid.shape[2])
                for k in range(np.uint64(low), np.uint64(high)):
                    step = int(math.sqrt(flat + (k - z) ** 2) * spacing / CURVE_STEP + 0.5)
                    grid[i, j, k] += scales[p] * curve[np.uint64(min(step, len(curve) - 1))]


@compiled
def lower_to_nearest(squares: Floats, points: Floats, reach: float, spacing: float) -> None:
    """Lower each voxel to its squared distance from the nearest point, if that is within reach.

    Args:
        squares: (nx, ny, nz) Å². Its first voxel is at the origin.
        points: (n_points, 3) Å.
        reach: Å. Some voxels that are further away are lowered too.
        spacing: Å between voxels.
    """
    for p in range(len(points)):
        x, y, z = points[p, 0], points[p, 1], points[p, 2]
        low, high = _voxels_within(z, reach, spacing, squares.shape[2])
        for i in range(*_voxels_within(x, reach, spacing, squares.shape[0])):
            for j in range(*_voxels_within(y, reach, spacing, squares.shape[1])):
                flat = (i * spacing - x) ** 2 + (j * spacing - y) ** 2
                for k in range(np.uint64(low), np.uint64(high)):
                    squares[i, j, k] = min(squares[i, j, k], flat + (k * spacing - z) ** 2)


@inlined
def _voxels_within(position: float, reach: float, spacing: float, size: int) -> tuple[int, int]:
    """Return the first voxel along an axis that is in reach, and the one after the last."""
    first, last = math.ceil((position - reach) / spacing), int((position + reach) / spacing)
    return max(first, 0), max(min(last + 1, size), 0)
