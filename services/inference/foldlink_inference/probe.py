"""Choosing a device, and proving that it can run the network before any job depends on it.

That CUDA starts proves little. cuDNN can convolve on a card for which ONNX Runtime has none of its
own kernels, and the first job would then fail at its first ELU.
"""

import logging
import shutil

import numpy as np

from foldlink.core.errors import DeviceError
from foldlink.core.geometry import BINS
from foldlink.core.progress import Progress
from foldlink.core.sequence import GAP
from foldlink_inference import architecture
from foldlink_inference.architecture import CHANNELS, DILATIONS, Tensors, variable
from foldlink_inference.devices import Cuda, Device, cuda_failure
from foldlink_inference.ensemble import Ensemble
from foldlink_inference.features import CHANNELS as FEATURE_CHANNELS
from foldlink_inference.graph import Precision

logger = logging.getLogger(__name__)

_LENGTH = max(DILATIONS) + 4  # Residues; enough for the widest convolution to reach a neighbour.
_DEPTHS = (10, 25 * _LENGTH)  # Shallow and deep alignments take different routes to the couplings.
_TOLERANCE = 0.05  # In probability: far above float16's rounding, and far below a broken kernel.


def choose_device(wanted: str, threads: int, precision: Precision) -> Device:
    """Open a device that is known to work.

    Args:
        wanted: "cpu", "cuda", or "auto" for a GPU if one works and else the CPU.
        threads: For the work that runs on the CPU.
        precision: Of the network's trunk on a GPU.

    Raises:
        DeviceError: "cuda" is wanted, and cannot run the network.
    """
    try:
        if wanted != "cpu":
            gpu = Cuda(threads, precision)
            probe(gpu)
            return gpu
    except DeviceError as error:
        if wanted == "cuda":
            raise
        if shutil.which("nvidia-smi"):
            logger.warning("the network runs on the CPU: %s", error)
    return Device(threads)


def probe(device: Device) -> None:
    """Make small predictions as a job would, and compare them with the CPU's.

    Raises:
        DeviceError: The device fails, or gives other probabilities.
    """
    network, rng = small_network(), np.random.default_rng(0)
    ensembles = Ensemble([network], device), Ensemble([network], Device(threads=1))
    for depth in _DEPTHS:
        msa = rng.integers(GAP, size=(depth, _LENGTH), dtype=np.uint8)
        try:
            found, expected = (each.predict(msa, range(1), Progress()) for each in ensembles)
        except DeviceError:
            raise
        except Exception as error:  # CuPy, cuDNN and ONNX Runtime each raise kinds of their own.
            raise cuda_failure(error) from None
        for key in BINS:
            pair = getattr(found.geometry, key), getattr(expected.geometry, key)
            if not np.allclose(*pair, rtol=0, atol=_TOLERANCE):
                raise cuda_failure("its predictions differ from the CPU's")


def small_network() -> Tensors:
    """Make seeded random weights of the real width, with one block for each dilation."""
    rng, n_blocks = np.random.default_rng(0), len(DILATIONS)
    kernel_shapes = {0: (1, 1, FEATURE_CHANNELS, CHANNELS)}
    kernel_shapes |= dict.fromkeys(range(1, 2 * n_blocks + 1), (3, 3, CHANNELS, CHANNELS))
    tensors = {}
    for layer in kernel_shapes:
        tensors[variable("InstanceNorm", layer, "gamma")] = rng.uniform(0.5, 1.0, CHANNELS)
        tensors[variable("InstanceNorm", layer, "beta")] = rng.normal(0.0, 0.1, CHANNELS)
    for head, layer in architecture.head_layers(n_blocks).items():
        kernel_shapes[layer] = (1, 1, CHANNELS, BINS[head])
    for layer, shape in kernel_shapes.items():
        tensors[variable("conv2d", layer, "kernel")] = rng.normal(0.0, 0.1, shape)
        tensors[variable("conv2d", layer, "bias")] = rng.normal(0.0, 0.1, shape[-1])
    return {name: tensor.astype(np.float32) for name, tensor in tensors.items()}
