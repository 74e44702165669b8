"""Winograd's F(6×6, 3×3): a 3×3 convolution in a fifth of the multiplications.

A map is cut into overlapping tiles of 8×8 pixels. `transform_tiles` turns each into 64 components,
each component's channels are multiplied by a matrix of its own, and `restore_tiles` turns the 64
products into 6×6 pixels of the answer (Lavin and Gray, 2016). The transforms evaluate and
interpolate polynomials at 0, ±1, ±2, ±1/2 and infinity, the points that round least.

A tile is worked on in a flat array of pixels of LANES channels, since only constant offsets prove
to the compiler that pixels do not overlap, and let it vectorize over the channels.
"""

import numpy as np

from foldlink.core.arrays import Floats, Ints, single
from foldlink.core.compiled import callee, compiled, inlined

STEP, SPAN = 6, 8  # The pixels along a tile that it gives, and that it reads.
COMPONENTS = SPAN * SPAN
OUTSIDE = -1  # A row or column of the zero padding.
SUM, SUM_OF_SQUARES = range(2)  # The rows of `moments`.
_LANES = 64
_ACROSS, _DOWN = _LANES, SPAN * _LANES  # From one pixel of a flat tile to the next.

# A kernel's three values as a polynomial at each point, times what `_transform_line` leaves out.
_KERNEL_TRANSFORM_1D = (
    np.vstack([np.vander([0, 1, -1, 2, -2, 0.5, -0.5], 3, increasing=True), [0, 0, 1]])
    * np.c_[[1, -2 / 9, -2 / 9, 1 / 90, 1 / 90, 32 / 45, 32 / 45, 1]]
)
# (COMPONENTS, 9) turns a kernel's nine matrices into one for each component.
KERNEL_TRANSFORM = np.kron(_KERNEL_TRANSFORM_1D, _KERNEL_TRANSFORM_1D).astype(np.float32)

Eight = tuple[float, float, float, float, float, float, float, float]


def tile_lines(length: int, dilation: int) -> Ints:
    """Order the rows of a map, or its columns, so that a dilated convolution becomes a plain one.

    Rows that the dilation joins become neighbours, with one row of zeros between such runs.

    Returns:
        (STEP * n + 2,) rows or OUTSIDE. Tile k of the n along a side reads SPAN of them from
        STEP * k on, and gives all but the first and the last of those.
    """
    runs = [[OUTSIDE, *range(first, length, dilation)] for first in range(min(dilation, length))]
    lines = np.concatenate(runs)
    return np.pad(lines, (0, 1 + -(len(lines) - 1) % STEP), constant_values=OUTSIDE)


@compiled
def transform_tiles(pixels: Floats, lines: Ints, first: int, components: Floats) -> None:
    """Transform consecutive tiles of a map.

    Args:
        pixels: (n_residues, n_residues, n_channels) float32.
        lines: From `tile_lines`.
        first: The number of the first tile. Tiles count along rows.
        components: (COMPONENTS, n_tiles, n_channels) float32, which is filled.
    """
    tile, side = np.zeros(COMPONENTS * _LANES, np.float32), len(lines) // STEP
    for k in range(components.shape[1]):
        top, left = STEP * ((first + k) // side), STEP * ((first + k) % side)
        for channel in range(0, pixels.shape[2], _LANES):
            width = min(_LANES, pixels.shape[2] - channel)
            for at in range(COMPONENTS):
                i, j = lines[top + at // SPAN], lines[left + at % SPAN]
                if min(i, j) == OUTSIDE:
                    for lane in range(_LANES):
                        tile[at * _LANES + lane] = 0
                else:
                    _copy(pixels[i, j], channel, tile, at * _LANES, width)
            _transform(tile)
            for at in range(COMPONENTS):
                _copy(tile, at * _LANES, components[at, k], channel, width)


@compiled
def restore_tiles(
    products: Floats, lines: Ints, first: int, pixels: Floats, moments: Floats
) -> None:
    """Write the pixels of consecutive tiles, and sum them for the instance norm.

    Args:
        products: (COMPONENTS, n_tiles, n_channels) float32.
        lines: From `tile_lines`.
        first: The number of the first tile.
        pixels: (n_residues, n_residues, n_channels) float32, of which those tiles are filled.
        moments: (2, n_channels) float64 sums of the pixels and of their squares, added to.
    """
    tile, side = np.zeros(COMPONENTS * _LANES, np.float32), len(lines) // STEP
    for k in range(products.shape[1]):
        top, left = STEP * ((first + k) // side), STEP * ((first + k) % side)
        for channel in range(0, pixels.shape[2], _LANES):
            width = min(_LANES, pixels.shape[2] - channel)
            for at in range(COMPONENTS):
                _copy(products[at, k], channel, tile, at * _LANES, width)
            _restore(tile)
            for down in range(STEP):
                for across in range(STEP):
                    i, j = lines[top + down + 1], lines[left + across + 1]
                    if min(i, j) != OUTSIDE:
                        at = down * _DOWN + across * _ACROSS
                        _copy(tile, at, pixels[i, j], channel, width)
                        _add_moments(tile, at, moments, channel, width)


@inlined
def _copy(source: Floats, start: int, target: Floats, to: int, count: int) -> None:
    for k in range(count):
        target[np.uint64(to + k)] = source[np.uint64(start + k)]


@inlined
def _add_moments(tile: Floats, at: int, moments: Floats, channel: int, count: int) -> None:
    for k in range(count):
        value = np.float64(tile[np.uint64(at + k)])
        moments[SUM, np.uint64(channel + k)] += value
        moments[SUM_OF_SQUARES, np.uint64(channel + k)] += value * value


@callee
def _transform(tile: Floats) -> None:
    for at in range(_DOWN):
        _transform_line(tile, at, _DOWN)
    for row in range(SPAN):
        for lane in range(_LANES):
            _transform_line(tile, row * _DOWN + lane, _ACROSS)


@callee
def _restore(tile: Floats) -> None:
    for at in range(_DOWN):
        _restore_line(tile, at, _DOWN)
    for row in range(STEP):
        for lane in range(_LANES):
            _restore_line(tile, row * _DOWN + lane, _ACROSS)


@inlined
def _read_line(tile: Floats, at: int, stride: int) -> Eight:
    return (
        tile[at],
        tile[at + stride],
        tile[at + 2 * stride],
        tile[at + 3 * stride],
        tile[at + 4 * stride],
        tile[at + 5 * stride],
        tile[at + 6 * stride],
        tile[at + 7 * stride],
    )


@inlined
def _transform_line(tile: Floats, at: int, stride: int) -> None:
    """Replace eight pixels by their components. Opposite points share an even and an odd part."""
    x0, x1, x2, x3, x4, x5, x6, x7 = _read_line(tile, at, stride)
    tile[at] = x0 - x6 + single(5.25) * (x4 - x2)
    even, odd = x2 + x6 - single(4.25) * x4, x1 + x5 - single(4.25) * x3
    tile[at + stride], tile[at + 2 * stride] = even + odd, even - odd
    even = x6 + single(0.25) * x2 - single(1.25) * x4
    odd = single(0.5) * x1 - single(2.5) * x3 + single(2) * x5
    tile[at + 3 * stride], tile[at + 4 * stride] = even + odd, even - odd
    even = x6 + single(4) * x2 - single(5) * x4
    odd = single(2) * x1 - single(2.5) * x3 + single(0.5) * x5
    tile[at + 5 * stride], tile[at + 6 * stride] = even + odd, even - odd
    tile[at + 7 * stride] = x7 - x1 + single(5.25) * (x3 - x5)


@inlined
def _restore_line(tile: Floats, at: int, stride: int) -> None:
    """Replace the first six of eight products by the pixels that they give."""
    zero, x1, x2, x3, x4, x5, x6, infinity = _read_line(tile, at, stride)
    one, two, half = x1 + x2, x3 + x4, x5 + x6
    tile[at] = zero + one + two + half
    tile[at + 2 * stride] = one + single(4) * two + single(1 / 4) * half
    tile[at + 4 * stride] = one + single(16) * two + single(1 / 16) * half
    one, two, half = x1 - x2, x3 - x4, x5 - x6
    tile[at + stride] = one + single(2) * two + single(1 / 2) * half
    tile[at + 3 * stride] = one + single(8) * two + single(1 / 8) * half
    tile[at + 5 * stride] = one + single(32) * two + single(1 / 32) * half + infinity
