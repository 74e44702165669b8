"""Merging points that lie close together, such as the coordinates of poses that have met."""

import numpy as np
from scipy.spatial import KDTree

from foldlink.core.arrays import Floats, Ints

_LOOKED_UP_AT_ONCE = 64  # More would look up many that an earlier one of them comes to lead.


def distinct_rows(points: Floats, radius: float) -> Ints:
    """Go through (n, n_dimensions) points in order, and keep each that no kept one is near."""
    return np.unique(leaders_of(points, radius))


def leaders_of(points: Floats, radius: float) -> Ints:
    """Go through points in order. Each that has no leader yet leads itself and those near it."""
    tree, leaders = KDTree(points), np.full(len(points), -1)
    for first in range(0, len(points), _LOOKED_UP_AT_ONCE):
        rows = first + np.flatnonzero(leaders[first : first + _LOOKED_UP_AT_ONCE] < 0)
        for row, near in zip(
            rows.tolist(), tree.query_ball_point(points[rows], radius), strict=True
        ):
            if leaders[row] < 0:
                leaders[[other for other in near if leaders[other] < 0]] = row
    return leaders
