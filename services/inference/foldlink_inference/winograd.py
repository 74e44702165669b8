"""Winograd's F(6, 3) down the columns: a 3×3 convolution in 4/9 of the multiplications.

Eight rows, mixed by INPUT, each go through a 1×3 convolution whose kernel is mixed by KERNEL.
OUTPUT mixes the results into six rows of the answer (Lavin and Gray, 2016).
"""

import numpy as np

from foldlink.core.arrays import Floats, Ints

STEP, SPAN = 6, 8
_POINTS = np.array([0, 1, -1, 2, -2, 0.5, -0.5])  # And infinity. These round least.


def _powers(count: int) -> Floats:
    return np.vstack([np.vander(_POINTS, count, increasing=True), np.eye(count)[-1]])


INPUT = np.linalg.inv(_powers(SPAN)).T.astype(np.float32)
KERNEL = _powers(3)
OUTPUT = _powers(STEP).T.astype(np.float32)


def mix_kernel(kernel: Floats) -> Floats:
    """Turn (3, 3, n_in, n_out) into a convolution of eight groups: (8 n_out, n_in, 1, 3)."""
    mixed: Floats = np.tensordot(KERNEL, kernel, 1).astype(np.float32).transpose(0, 3, 2, 1)
    return mixed.reshape(-1, kernel.shape[2], 1, 3)


def row_indices(length: int, channels: int, dilation: int) -> tuple[Ints, Ints]:
    """Say which rows of a map to gather before and after a tiled convolution.

    Args:
        length: The number of residues.
        channels: The width of the trunk.
        dilation: That of the convolution.

    Returns:
        (1, 8 channels, n_tiles) indices into the map's (channels × length) rows and one zero row,
        and (1, channels, length) indices into the result's (6 × channels × n_tiles) rows.
    """
    # Rows that the dilation joins become neighbours, with one zero row between such runs.
    runs = [[*range(first, length, dilation), -1] for first in range(min(dilation, length))]
    order = np.concatenate(runs)[:-1]
    tiles, channel = -(-len(order) // STEP), np.arange(channels)[:, None]
    padded = np.full(STEP * tiles + 2, -1)
    padded[1 : 1 + len(order)] = order
    rows = padded[np.arange(SPAN)[:, None, None] + STEP * np.arange(tiles)]
    before = np.where(rows < 0, channels * length, rows + length * channel)
    places = np.empty(length, np.int64)
    places[order[order >= 0]] = np.flatnonzero(order >= 0)
    after = (places % STEP * channels + channel) * tiles + places // STEP
    return before.reshape(1, -1, tiles), after[None]
