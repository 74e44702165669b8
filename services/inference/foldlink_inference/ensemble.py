"""A model's networks on ONNX Runtime."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import onnxruntime

from foldlink.core.arrays import Floats, Ints
from foldlink.core.errors import FoldlinkError
from foldlink.core.geometry import BINS, Geometry
from foldlink.core.progress import Progress
from foldlink_inference import architecture, graph
from foldlink_inference.architecture import Tensors
from foldlink_inference.devices import Device
from foldlink_inference.features import Features
from foldlink_inference.trunk import TiledTrunk


class Prediction(NamedTuple):
    """A chain's geometry, and the effective number of sequences in its MSA."""

    geometry: Geometry
    neff: float


class Ensemble:
    """Trained networks on a device.

    Args:
        networks: The tensors of each, by their names in the authors' checkpoints.
        device: Where they run.
    """

    def __init__(self, networks: Iterable[Tensors], device: Device) -> None:
        self.device = device
        self._tensors = dict(enumerate(networks))  # On a GPU, until each has its session.
        self._trunk = TiledTrunk(device.threads) if device.form == "tiled" else None
        self._kernels = [architecture.kernel(each, 0)[0, 0] for each in self._tensors.values()]
        self._sessions: dict[int, Any] = {}

    def __len__(self) -> int:
        return len(self._kernels)

    def load(self, members: range, progress: Progress) -> None:
        """Open the sessions of `members`, which then stay. Fast effort never opens the others."""
        for k in (k for k in members if k not in self._sessions):
            progress.report("loading the networks", k / members.stop)
            network = graph.build_network(self._tensors[k], self.device.form)
            self._sessions[k] = self.device.session(network)
            if not self._trunk:
                del self._tensors[k]

    @property
    def engine(self) -> str:
        """The runtime and its version, and the precision if it is reduced."""
        precision = ", float16" if self.device.form == "float16" else ""
        return f"onnxruntime {onnxruntime.__version__}{precision}"

    def predict(self, msa: Ints, members: range, progress: Progress) -> Prediction:
        """Average the probabilities of some of the networks.

        Args:
            msa: (depth, n_residues) as from `Alignment.encode`.
            members: Which networks, from 0.
            progress: Takes reports, and can cancel the work.

        Raises:
            OutOfMemoryError: The device has too little memory for this length.
        """
        device, length = self.device, msa.shape[1]
        with device.computing(length):
            self.load(members, progress)
            features = Features(msa, device.algebra, progress)
            projections = features.project([self._kernels[k] for k in members])
            sums: dict[str, Floats] = {}
            for done, k in enumerate(members):
                progress.report("running the networks", done / len(members))
                outputs = self._run(k, projections.pop(0), progress)
                for key in sums:
                    outputs[key] += sums[key]
                sums = outputs
            geometry = Geometry(**{key: device.to_host(total) for key, total in sums.items()})
        for key in BINS:
            getattr(geometry, key)[:] /= len(members)
        if not np.isfinite(geometry.dist).all():
            raise FoldlinkError(f"the networks overflowed in {self.engine}")
        return Prediction(geometry, features.neff)

    def _run(self, member: int, projection: Floats, progress: Progress) -> dict[str, Floats]:
        """Run one network on a (channels, n_residues, n_residues) projection of the features.

        The device's own arrays are bound, so that nothing is copied in or out.
        """
        device, session = self.device, self._sessions[member]
        length, xp, binding = projection.shape[1], device.algebra.xp, session.io_binding()
        if self._trunk:
            given = self._trunk.run(self._tensors[member], projection, progress)
        else:
            given = xp.ascontiguousarray(projection)[None]
        outputs = {key: xp.empty((length, length, n), np.float32) for key, n in BINS.items()}
        place = device.name, 0, np.float32
        binding.bind_input(graph.INPUT, *place, given.shape, device.address(given))
        for key, output in outputs.items():
            binding.bind_output(key, *place, output.shape, device.address(output))
        options = onnxruntime.RunOptions()
        # Otherwise the arena holds on to the memory of the longest chain it has seen.
        options.add_run_config_entry("memory.enable_memory_arena_shrinkage", device.arenas)
        progress.on_cancel(lambda: setattr(options, "terminate", True))
        device.settle()
        try:
            session.run_with_iobinding(binding, options)
            binding.synchronize_outputs()
        finally:
            progress.raise_if_cancelled()
        return outputs
