"""Merging points that lie close together."""

import numpy as np

from foldlink.core.arrays import Floats, Ints
from foldlink.core.compiled import compiled, inlined


@compiled
def find_leaders(points: Floats, keys: Floats, order: Ints, places: Ints, radius: float) -> Ints:
    """Go through points in order. Each that has no leader yet leads itself and those near it.

    Args:
        points: (n, n_dimensions).
        keys: (2, n) two of their coordinates, sorted by the first. Few points are near in both.
        order: (n,) the point of each column of `keys`.
        places: (n,) the column of each point.
        radius: How near.

    Returns:
        (n,) each point's leader.
    """
    leaders = np.full(len(points), -1)
    for row in range(len(points)):
        if leaders[row] >= 0:
            continue
        leaders[row], first, second = row, keys[0, places[row]], keys[1, places[row]]
        for way in (-1, 1):
            place = places[row] + way
            while 0 <= place < len(order) and abs(keys[0, np.uint64(place)] - first) <= radius:
                if abs(keys[1, np.uint64(place)] - second) <= radius:
                    other = order[place]
                    if leaders[other] < 0 and _are_near(points, row, other, radius):
                        leaders[other] = row
                place += way
    return leaders


@inlined
def _are_near(points: Floats, one: int, other: int, radius: float) -> bool:
    left = radius * radius
    for k in range(points.shape[1]):
        left -= (points[one, k] - points[other, k]) ** 2
        if k % 12 == 11 and left < 0:
            break
    return left >= 0
