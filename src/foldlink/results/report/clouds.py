"""Localization densities for the 3D view, which needs only what lies within each one's contour."""

import math
from typing import Any

import numpy as np

from foldlink.core.assembly import Density
from foldlink.formats.mrc import read_mrc
from foldlink.results.protein_names import ProteinNames

_MAX_VOXELS = 48  # Along a side. A larger map is sampled more coarsely.


def cloud_data(density: Density, mrc: bytes, names: ProteinNames) -> dict[str, Any]:
    """Describe a density as a grid of "0" and "1", with z fastest and an empty layer all round."""
    values, first_voxel, spacing = read_mrc(mrc)
    step = math.ceil(max(values.shape) / _MAX_VOXELS)
    inside = np.pad(values[::step, ::step, ::step] >= density.level, 1)
    return {
        "label": names.ranges(density.ranges),
        "chain": density.chains[0],
        "size": inside.shape,
        "origin": ((first_voxel - step) * spacing).round(2).tolist(),
        "spacing": round(step * spacing, 4),
        "inside": (inside + np.uint8(ord("0"))).tobytes().decode(),
    }
