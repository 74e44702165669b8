"""Where a map has density, as against solvent, noise and specks."""

from typing import NamedTuple

import numpy as np

from foldlink.core.arrays import Bools, Floats
from foldlink.core.errors import InputError

_SMOOTHED_TO = 15.0  # Å; a resolution at which a protein is one blob, and noise is weak. Chosen.
_SIGMA_PER_RESOLUTION = 0.225  # A Gaussian's transform falls to 1/e at that resolution.
# Density is this share of the typical level or more, so that a weak subunit counts. Chosen.
_WEAKEST_SHARE = 0.1
_ABOVE_NOISE = 3.0  # Standard deviations.
_HIGHEST_THRESHOLD = 0.35  # Of the typical level, however strong the noise. Chosen.
_SPECK_SHARE = 0.02  # Of the largest blob's summed density. A blob with less is a speck. Chosen.
_SPECK_VOLUME = 3000.0  # Å³ of the most extreme voxels are clipped: less than any subunit. Chosen.
_MEDIAN_DEVIATION = 0.6745  # Of a normal distribution, in standard deviations.
_FLAT_SHARE = 1e-3  # Of the typical level. Within this of the background, a map is masked.
_INVERTED_FROM = 2.5  # The depth of its deepest density over the height of its highest. Chosen.


class Extent(NamedTuple):
    """The density of a map.

    Attributes:
        occupied: (nx, ny, nz) the voxels that have any, however weak.
        heights: (nx, ny, nz) the smoothed map over its background, in units of its typical density.
    """

    occupied: Bools
    heights: Floats


def find_extent(values: Floats, spacing: float, resolution: float) -> Extent:
    """Find all of a map's density.

    Args:
        values: (nx, ny, nz) on cubic voxels.
        spacing: Their edge, Å.
        resolution: Å.

    Raises:
        InputError: The map is flat, or its contrast is inverted.
    """
    from scipy import ndimage  # Slow to import.

    blur = _SIGMA_PER_RESOLUTION * np.sqrt(max(_SMOOTHED_TO**2 - resolution**2, 0.0))
    extreme = min(_SPECK_VOLUME / spacing**3 / values.size, _SPECK_SHARE)
    tamed = values.astype(float).clip(*np.quantile(values, [extreme, 1 - extreme]))
    smooth = ndimage.gaussian_filter(tamed, max(blur / spacing, 1.0))
    faces = [smooth.take([0, -1], axis).ravel() for axis in range(3)]
    heights = smooth - np.median(np.concatenate(faces))
    if not np.ptp(smooth) > 1e-5 * np.abs(smooth).max():
        raise InputError("all its voxels have the same value")
    if _typical_level(-heights) > _INVERTED_FROM * _typical_level(heights):
        raise InputError("its density is lower than its solvent. Invert its contrast first")
    heights /= _typical_level(heights)
    below = heights[heights < -_FLAT_SHARE]  # Only noise lies below the background.
    noise = -np.median(below) / _MEDIAN_DEVIATION if len(below) else 0.0
    blobs, _ = ndimage.label(
        heights > np.clip(_ABOVE_NOISE * noise, _WEAKEST_SHARE, _HIGHEST_THRESHOLD)
    )
    sums = np.bincount(blobs.ravel(), weights=heights.ravel())
    sums[0] = 0.0
    return Extent((sums >= _SPECK_SHARE * sums.max())[blobs], heights)


def _typical_level(heights: Floats) -> float:
    """The median of the heights above zero, weighted by their squares: noise counts little."""
    above = heights[heights > 0]
    if not len(above):
        return 0.0
    return float(np.quantile(above, 0.5, weights=above**2, method="inverted_cdf"))
