"""A network's residual blocks on a GPU.

cuDNN plans each convolution of a graph anew for each length of chain, which takes 25 times as long
as running it on 140 residues. So all the blocks of one dilation, in all the networks, share one
small graph, and their weights are its inputs.
"""

import numpy as np

from foldlink.core.arrays import Floats
from foldlink.core.progress import Progress
from foldlink_inference import architecture, graph
from foldlink_inference.architecture import DILATIONS, Tensors, variable
from foldlink_inference.devices import Device


class GpuTrunk:
    """Runs the trunk of any network.

    Args:
        device: Where it runs.
        precision: Of its weights and maps.
    """

    def __init__(self, device: Device, precision: graph.Precision) -> None:
        self._device, self._kind = device, np.dtype(precision)
        self._entry = device.session(graph.build_entry(precision))
        self._blocks = {d: device.session(graph.build_block(d, precision)) for d in DILATIONS}

    def prepare(self, tensors: Tensors) -> Tensors:
        """Copy a network's weights to the device, with kernels as (n_out, n_in, height, width)."""
        return {
            name: self._device.algebra.xp.asarray(
                np.ascontiguousarray(
                    tensor.transpose(3, 2, 0, 1) if tensor.ndim == 4 else tensor, self._kind
                )
            )
            for name, tensor in tensors.items()
        }

    def run(self, tensors: Tensors, projection: Floats, progress: Progress) -> Floats:
        """Apply all of a network between its first convolution and its heads.

        Args:
            tensors: Its weights, from `prepare`.
            projection: (n_channels, n_residues, n_residues) from `Features.project`.
            progress: Can cancel the work.

        Returns:
            (n_residues, n_residues, n_channels) float32.
        """
        device, xp = self._device, self._device.algebra.xp

        def norm(layer: int) -> list[Floats]:
            return [tensors[variable("InstanceNorm", layer, part)] for part in ("gamma", "beta")]

        spare = xp.ascontiguousarray(projection, self._kind)[None]
        trunk = xp.empty_like(spare)
        device.settle()
        device.run(self._entry, [spare, *norm(0)], [trunk])
        for block in range(architecture.shape(tensors)[0]):
            progress.raise_if_cancelled()
            inputs = [trunk]
            for layer in (2 * block + 1, 2 * block + 2):
                inputs += [architecture.kernel(tensors, layer), *norm(layer)]
            device.run(self._blocks[architecture.dilation(block)], inputs, [spare])
            trunk, spare = spare, trunk
        # The heads stay in float32: restraints take the logarithms of small probabilities.
        pixels: Floats = xp.ascontiguousarray(trunk[0].transpose(1, 2, 0), np.float32)
        return pixels
