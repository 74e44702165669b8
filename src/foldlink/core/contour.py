"""The contour of an EM map that encloses a given mass of protein."""

import numpy as np

from foldlink.core.arrays import Floats
from foldlink.core.em_map import VOLUME_PER_DALTON


def contour_level(values: Floats, voxel_volume: float, mass: float) -> float:
    """Find the level above which a map has the volume of some protein.

    Args:
        values: The map, of any shape.
        voxel_volume: Å³.
        mass: Da.

    Returns:
        The level, in the map's units. Its lowest value, if the whole map is smaller than that.
    """
    enclosed = VOLUME_PER_DALTON * mass / voxel_volume / values.size
    return float(np.quantile(values, max(1.0 - enclosed, 0.0)))
