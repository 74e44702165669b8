"""Tabulating what an atom would feel around a body."""

import math

from foldlink.core.arrays import Floats
from foldlink.core.compiled import compiled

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
        for i in range(max(math.ceil(x - reach), 0), min(int(x + reach) + 1, grid.shape[0])):
            for j in range(max(math.ceil(y - reach), 0), min(int(y + reach) + 1, grid.shape[1])):
                flat = (i - x) ** 2 + (j - y) ** 2
                half = math.sqrt(max(reach * reach - flat, 0.0))
                for k in range(max(math.ceil(z - half), 0), min(int(z + half) + 1, grid.shape[2])):
                    step = int(math.sqrt(flat + (k - z) ** 2) * spacing / CURVE_STEP + 0.5)
                    grid[i, j, k] += scales[p] * curve[min(step, len(curve) - 1)]
