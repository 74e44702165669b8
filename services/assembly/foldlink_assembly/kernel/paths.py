"""The shortest way through a grid of free voxels, by A*."""

import heapq
import math

import numpy as np

from foldlink.core.arrays import Bools, Floats, Ints
from foldlink.core.compiled import compiled, inlined


@inlined
def _distance(i: int, j: int, k: int, point: Floats) -> float:
    return math.sqrt((i - point[0]) ** 2 + (j - point[1]) ** 2 + (k - point[2]) ** 2)


@compiled
def shortest_path(
    free: Bools, sources: Ints, targets: Ints, start: Floats, end: Floats, longest: float
) -> float:
    """Go straight from `start` to a source voxel, on to a target voxel, and straight to `end`.

    Args:
        free: (nx, ny, nz) the voxels that a path may cross.
        sources: (n_sources, 3) voxels at which it may begin.
        targets: (n_targets, 3) voxels at which it may end.
        start: (3,) in voxels, like all lengths here.
        end: (3,).
        longest: The longest path worth finding.

    Returns:
        The length, or infinity if there is no way of at most `longest`.
    """
    nx, ny, nz = free.shape
    walked = np.full(free.shape, np.inf, np.float32)
    is_target = np.zeros(free.shape, np.bool_)
    for t in range(len(targets)):
        is_target[targets[t, 0], targets[t, 1], targets[t, 2]] = True
    frontier = [(math.inf, 0, 0, 0)]
    for s in range(len(sources)):
        i, j, k = sources[s, 0], sources[s, 1], sources[s, 2]
        walked[i, j, k] = _distance(i, j, k, start)
        heapq.heappush(frontier, (walked[i, j, k] + _distance(i, j, k, end), i, j, k))
    while True:
        estimate, i, j, k = heapq.heappop(frontier)
        if estimate > longest:
            return math.inf
        if is_target[i, j, k]:
            return estimate
        if estimate > walked[i, j, k] + _distance(i, j, k, end) + 1e-3:
            continue
        for a in range(max(i - 1, 0), min(i + 2, nx)):
            for b in range(max(j - 1, 0), min(j + 2, ny)):
                for c in range(max(k - 1, 0), min(k + 2, nz)):
                    length = walked[i, j, k] + math.sqrt(abs(a - i) + abs(b - j) + abs(c - k))
                    if free[a, b, c] and length < walked[a, b, c] - 1e-3:
                        walked[a, b, c] = length
                        heapq.heappush(frontier, (length + _distance(a, b, c, end), a, b, c))
