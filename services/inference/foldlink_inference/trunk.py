"""A network's residual blocks on a CPU.

ONNX Runtime multiplies the matrices, and the loops of `kernel` do the steps between, a band of
tiles at a time. As operators of a graph, each of those steps would pass over the whole map.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from foldlink.core.arrays import Floats, Ints
from foldlink.core.progress import Progress
from foldlink_inference import architecture, graph
from foldlink_inference.architecture import DILATIONS, EPSILON, Tensors, variable
from foldlink_inference.devices import Device
from foldlink_inference.kernel import winograd
from foldlink_inference.kernel.activation import activate

# Tiles are multiplied this many at a time, whatever the number of threads, so that sums round
# alike. It is odd, or the components of a tile would compete for the same lines of the cache.
_BAND = 75


class TiledTrunk:
    """Runs the trunk of any network.

    Args:
        threads: How many share the bands of a map.
    """

    def __init__(self, threads: int) -> None:
        self._threads, self._pool = threads, ThreadPoolExecutor(threads)
        self._product = Device(threads=1).session(graph.build_product())

    def run(self, tensors: Tensors, projection: Floats, progress: Progress) -> Floats:
        """Apply all of a network between its first convolution and its heads.

        Args:
            tensors: Its weights.
            projection: (n_channels, n_residues, n_residues) from `Features.project`.
            progress: Can cancel the work.

        Returns:
            (n_residues, n_residues, n_channels) float32.
        """
        channels, length, _ = projection.shape
        lines = {dilation: winograd.tile_lines(length, dilation) for dilation in DILATIONS}
        convolved = np.ascontiguousarray(projection.transpose(1, 2, 0))
        sums = projection.sum(axis=(1, 2), dtype=float)
        moments = np.array([sums, np.einsum("cij,cij->c", projection, projection, dtype=float)])
        # The row after the last stays zero, and pads the convolutions.
        trunk, branch = (np.zeros((length + 1, length, channels), np.float32) for _ in range(2))
        self._activate(tensors, 0, convolved, moments, trunk, residual=False)
        for block in range(architecture.shape(tensors)[0]):
            progress.raise_if_cancelled()
            order = lines[architecture.dilation(block)]
            first, second = 2 * block + 1, 2 * block + 2
            moments = self._convolve(architecture.kernel(tensors, first), trunk, order, convolved)
            self._activate(tensors, first, convolved, moments, branch, residual=False)
            moments = self._convolve(architecture.kernel(tensors, second), branch, order, convolved)
            self._activate(tensors, second, convolved, moments, trunk, residual=True)
        return trunk[:-1]

    def _convolve(self, kernel: Floats, pixels: Floats, lines: Ints, out: Floats) -> Floats:
        """Fill `out`, and return its moments. The norm that follows would take a bias out again."""
        channels, tiles = pixels.shape[2], (len(lines) // winograd.STEP) ** 2
        weights = self._multiply(winograd.KERNEL_TRANSFORM, kernel.reshape(9, -1))
        weights = weights.reshape(winograd.COMPONENTS, channels, channels)
        starts = range(0, tiles, _BAND)
        moments = np.zeros((len(starts), 2, channels))

        def convolve_bands(bands: range) -> None:
            for band in bands:
                first = starts[band]
                shape = winograd.COMPONENTS, min(_BAND, tiles - first), channels
                winograd.transform_tiles(pixels, lines, first, tiled := np.empty(shape, np.float32))
                products = self._multiply(tiled, weights)
                winograd.restore_tiles(products, lines, first, out, moments[band])

        self._share(convolve_bands, len(starts))
        return np.asarray(moments.sum(axis=0))

    def _activate(
        self,
        tensors: Tensors,
        layer: int,
        pixels: Floats,
        moments: Floats,
        out: Floats,
        *,
        residual: bool,
    ) -> None:
        """Apply a layer's instance norm and ELU, given the moments of its convolved pixels."""
        gamma, beta = (tensors[variable("InstanceNorm", layer, part)] for part in ("gamma", "beta"))
        mean, mean_square = moments / len(pixels) ** 2
        factor = gamma / np.sqrt(np.maximum(mean_square - mean**2, 0) + EPSILON)
        scale, shift = factor.astype(np.float32), (beta - mean * factor).astype(np.float32)

        def activate_rows(rows: range) -> None:
            source, target = (
                m[rows.start : rows.stop].reshape(-1, len(scale)) for m in (pixels, out)
            )
            activate(source, scale, shift, target, residual)

        self._share(activate_rows, len(pixels))

    def _multiply(self, left: Floats, right: Floats) -> Floats:
        product: Floats = self._product.run(None, {graph.LEFT: left, graph.RIGHT: right})[0]
        return product

    def _share(self, work: Callable[[range], None], count: int) -> None:
        """Divide range(count) among the threads, of which the caller is one, and wait for them."""
        parts = min(self._threads, count)
        own, *others = (range(count * k // parts, count * (k + 1) // parts) for k in range(parts))
        done = self._pool.map(work, others)
        work(own)
        list(done)
