"""Densities and maps for the 3D view, which needs only to know which contours a voxel is within."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from foldlink.core.arrays import Floats
from foldlink.core.assembly import Density
from foldlink.core.em_map import EmMapFiles, EmMapFit
from foldlink.core.resampling import axis_weights, resample
from foldlink.formats.mrc import read_mrc
from foldlink.results.colours import MAP_COLOURS
from foldlink.results.protein_names import ProteinNames

_MAX_VOXELS = 48  # Along a side of a density. A larger one is sampled more coarsely.
# The library draws a surface through whole voxels, so a coarse map is resampled more finely.
_MAP_VOXELS = 80**3  # Chosen: a contour of so many is drawn at once, and packs into 50 to 250 kB.
_FINEST_SPACING = 1.5  # Å; chosen.
# The contours on offer, in tenths of the way from the solvent's level to the result's contour.
_TENTHS = range(4, 21)


def cloud_data(density: Density, mrc: bytes, names: ProteinNames) -> dict[str, Any]:
    """Describe a localization density, with its one contour."""
    values, first_voxel, spacing = read_mrc(mrc)
    step = math.ceil(max(values.shape) / _MAX_VOXELS)
    coarse = values[::step, ::step, ::step]
    return {
        "label": names.ranges(density.ranges),
        "chain": density.chains[0],
        **_contoured(coarse, first_voxel * spacing, step * spacing, [density.level]),
    }


def em_map_data(fit: EmMapFit, files: EmMapFiles) -> dict[str, Any]:
    """Describe a map and its unexplained density, with the contours that a reader may choose."""
    used, first_voxel, spacing = read_mrc(files.used)
    solvent = np.median(np.concatenate([used.take([0, -1], axis).ravel() for axis in range(3)]))
    height = abs(fit.contour - float(solvent))
    levels = [fit.contour + height * (tenths - 10) / 10 for tenths in _TENTHS]
    own = _TENTHS.index(10)
    levels = levels[: own + 1] + [level for level in levels[own + 1 :] if level < used.max()]

    within = np.argwhere(used >= min(levels[0], used.max()))
    low = np.maximum(within.min(axis=0) - 1, 0)
    high = np.minimum(within.max(axis=0) + 1, np.subtract(used.shape, 1))
    step = max(np.cbrt((high - low).prod() / _MAP_VOXELS), _FINEST_SPACING / spacing)
    weights = [
        axis_weights(size, np.arange(first, last + step / 2, step), step)
        for size, first, last in zip(used.shape, low, high, strict=True)
    ]
    origin = (first_voxel + low) * spacing
    return {
        "levels": [f"{level:.3g}" for level in levels],
        "contour": own + 1,
        **{
            name: {
                "colour": f"#{MAP_COLOURS[name]}",
                **_contoured(resample(values, weights), origin, float(step * spacing), levels),
            }
            for name, values in (("map", used), ("unexplained", read_mrc(files.unexplained)[0]))
        },
    }


def _contoured(
    values: Floats, origin: Floats, spacing: float, levels: Sequence[float]
) -> dict[str, Any]:
    """Write a grid as text, with z fastest and an empty layer all round.

    Each voxel is the character that follows "0" by the number of rising `levels` that it reaches.
    """
    reached = np.pad(np.searchsorted(levels, values, side="right"), 1)
    return {
        "size": reached.shape,
        "origin": (origin - spacing).round(2).tolist(),
        "spacing": round(spacing, 4),
        "reached": (reached + ord("0")).astype(np.uint8).tobytes().decode(),
    }
