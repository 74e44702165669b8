"""Checkpoints to ONNX: `python -m foldlink_inference.export CHECKPOINTS OUT`.

This runs as a process of its own, so that no server holds TensorFlow in memory. If the weights
are not the pinned ones, it prints why and exits with status 2.
"""

import hashlib
import sys
from pathlib import Path

import onnx
import tensorflow as tf

from foldlink.core.arrays import Floats
from foldlink.core.errors import WeightsError
from foldlink_inference import release
from foldlink_inference.graph import build_network, variable_names


def read_checkpoint(prefix: Path) -> dict[str, Floats]:
    try:
        reader = tf.train.load_checkpoint(str(prefix))
        return {name: reader.get_tensor(name) for name in variable_names()}
    except (tf.errors.OpError, IndexError, RuntimeError, ValueError) as error:
        raise WeightsError(f"{prefix.name} is damaged ({str(error).splitlines()[0]})") from None


def export(checkpoints: Path, out: Path) -> None:
    networks = {name: read_checkpoint(checkpoints / name) for name in release.NETWORKS}
    digest = hashlib.sha256()
    for tensors in networks.values():
        for tensor in tensors.values():
            digest.update(tensor.astype("<f4").tobytes())
    if digest.hexdigest() != release.DIGEST:
        raise WeightsError(
            f"the tensors have SHA-256 {digest.hexdigest()}, "
            f"but those of {release.NAME} have {release.DIGEST}"
        )
    for name, tensors in networks.items():
        onnx.save(build_network(tensors), out / f"{name}.onnx")


if __name__ == "__main__":
    try:
        export(Path(sys.argv[1]), Path(sys.argv[2]))
    except WeightsError as error:
        print(error)
        sys.exit(2)
