"""Merging points that lie close together, such as the coordinates of poses that have met."""

import numpy as np

from foldlink.core.arrays import Floats, Ints
from foldlink_assembly.kernel.leaders import find_leaders


def distinct_rows(points: Floats, radius: float) -> Ints:
    """Go through (n, n_dimensions) points in order, and keep each that no kept one is near."""
    return np.unique(leaders_of(points, radius))


def leaders_of(points: Floats, radius: float) -> Ints:
    """Go through points in order. Each that has no leader yet leads itself and those near it."""
    if not len(points):
        return np.empty(0, np.int64)
    widest = np.argsort(-points.std(axis=0))[np.arange(2) % points.shape[1]]
    order = np.argsort(points[:, widest[0]])
    keys, places = np.ascontiguousarray(points[:, widest][order].T, float), np.argsort(order)
    return find_leaders(np.ascontiguousarray(points, float), keys, order, places, float(radius))
