"""Moving values from one regular grid to another, one axis at a time, without aliasing."""

from collections.abc import Sequence

import numpy as np

from foldlink.core.arrays import Floats

# A sinc in a Kaiser window. With these two, chosen together, it passes 99.8% of a wave at 3/4 of
# the coarser grid's Nyquist frequency, and under 0.1% of any from 5/4 of it on.
_HALF_WIDTH = 8  # Voxels of the coarser grid.
_KAISER_BETA = 6.0


def axis_weights(n_voxels: int, positions: Floats, step: float = 1.0) -> Floats:
    """Make the matrix that low-pass filters a row of voxels, and samples it at new positions.

    Args:
        n_voxels: The length of the row. It is mirrored at its ends.
        positions: (n_new,) in voxels from its first.
        step: The new grid's spacing, in voxels. Finer detail than it can hold is removed.

    Returns:
        (n_new, n_voxels) weights, whose rows add up to 1.
    """
    step = max(step, 1.0)
    reach = int(np.ceil(_HALF_WIDTH * step))
    taps = np.floor(positions).astype(int)[:, None] + np.arange(-reach, reach + 2)
    offsets = (taps - positions[:, None]) / step
    inside = 1 - (offsets / _HALF_WIDTH) ** 2
    kernel = np.sinc(offsets) * np.i0(_KAISER_BETA * np.sqrt(inside.clip(0))) * (inside > 0)
    folded = taps % (2 * n_voxels)
    mirrored = np.minimum(folded, 2 * n_voxels - 1 - folded)
    weights = np.zeros((len(positions), n_voxels))
    np.add.at(weights, (np.arange(len(positions))[:, None], mirrored), kernel)
    weights /= weights.sum(axis=1, keepdims=True)
    return weights.round(9).astype(np.float32)


def resample(values: Floats, weights: Sequence[Floats]) -> Floats:
    """Apply a matrix of `axis_weights` along each of the last axes of an array, in order."""
    for axis, matrix in enumerate(weights, start=values.ndim - len(weights)):
        values = np.moveaxis(np.tensordot(matrix, values, (1, axis)), 0, axis)
    return values
