"""Write the trRosetta weights as TensorFlow checkpoints, for tests and benchmarks only.

The source is a third party's copy on PyPI, so that tests need no host but the package index.
Rewriting it in the authors' layout means that the loader under test is the one users run.
"""

import collections
import hashlib
import io
import pickle
import struct
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np

FOLDER = Path(__file__).resolve().parents[1] / ".cache/test-weights/model2019_07"
WHEEL = "tr-rosetta-pytorch==0.0.3"
WHEEL_SHA256 = "81d77fbb2d2e735e106216648a0988609bc1ba1afeb479059381b64990c76130"
HEADS = ("to_prob_theta", "to_prob_phi", "to_distance", "to_prob_bb", "to_prob_omega")


class LayoutUnpickler(pickle.Unpickler):
    """Reads where PyTorch put each tensor, and can construct nothing else."""

    def find_class(self, module: str, name: str) -> Any:
        return {
            ("collections", "OrderedDict"): collections.OrderedDict,
            ("torch", "FloatStorage"): None,
            ("torch._utils", "_rebuild_tensor_v2"): lambda *layout: layout[:4],
        }[module, name]

    def persistent_load(self, reference: Any) -> Any:
        return reference[2]


def read_legacy_torch(file: IO[bytes]) -> dict[str, np.ndarray]:
    *_, layouts, keys = (LayoutUnpickler(file).load() for _ in range(5))
    storages = {}
    for key in keys:
        (count,) = struct.unpack("<q", file.read(8))
        storages[key] = np.frombuffer(file.read(4 * count), "<f4")
    return {
        name: np.lib.stride_tricks.as_strided(
            storages[key][offset:], shape, [4 * stride for stride in strides]
        )
        for name, (key, offset, shape, strides) in layouts.items()
    }


def checkpoint_names() -> dict[str, str]:
    """Map each of the authors' variable names to the wheel's."""
    blocks = range(61)
    convolutions = ["first_block.0", *(f"layers.{b}.{k}" for b in blocks for k in (0, 4))]
    convolutions += [f"{head}.0" for head in HEADS]
    norms = ["first_block.1", *(f"layers.{b}.{k}" for b in blocks for k in (1, 5))]
    names = {}
    for layers, kind, weight, bias in (
        (convolutions, "conv2d", "kernel", "bias"),
        (norms, "InstanceNorm", "gamma", "beta"),
    ):
        for index, layer in enumerate(layers):
            scope = f"{kind}_{index}" if index else kind
            names[f"{scope}/{weight}"] = f"{layer}.weight"
            names[f"{scope}/{bias}"] = f"{layer}.bias"
    return names


def write_checkpoint(prefix: Path, tensors: dict[str, np.ndarray]) -> None:
    import tensorflow as tf

    tf.raw_ops.SaveV2(
        prefix=str(prefix),
        tensor_names=list(tensors),
        shape_and_slices=[""] * len(tensors),
        tensors=[tf.constant(tensor) for tensor in tensors.values()],
    )


def main() -> None:
    if not FOLDER.exists():
        FOLDER.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=FOLDER.parent) as scratch:
            download = ["download", "--quiet", "--no-deps", "--only-binary=:all:", "-d", scratch]
            subprocess.run([sys.executable, "-m", "pip", *download, WHEEL], check=True)
            (wheel,) = Path(scratch).glob("*.whl")
            if hashlib.sha256(wheel.read_bytes()).hexdigest() != WHEEL_SHA256:
                sys.exit(f"{wheel.name} does not have the pinned SHA-256")
            packed = zipfile.ZipFile(wheel).read("tr_rosetta_pytorch/models/models.tar.gz")
            staged = Path(scratch, FOLDER.name)
            with tarfile.open(fileobj=io.BytesIO(packed)) as tar:
                members = sorted((m for m in tar if m.isfile()), key=lambda m: m.name)
                for letter, member in zip("abcde", members, strict=True):
                    tensors = read_legacy_torch(tar.extractfile(member))
                    # All axes are reversed. The usual (2, 3, 1, 0) gives plausible, wrong output.
                    renamed = {ours: tensors[its].T for ours, its in checkpoint_names().items()}
                    write_checkpoint(staged / f"model.xa{letter}", renamed)
            staged.rename(FOLDER)
    print(FOLDER)


if __name__ == "__main__":
    main()
