"""Checkpoints to a model folder: `python -m foldlink_inference.export CHECKPOINTS OUT`.

This runs as a process of its own, so that no server holds TensorFlow in memory. If the weights
are not the pinned ones, it prints why and exits with status 2.
"""

import sys
from pathlib import Path

import tensorflow as tf

from foldlink.core.errors import WeightsError
from foldlink_inference import release
from foldlink_inference.architecture import Tensors, variable_names
from foldlink_inference.model import digest_of, write_model


def read_checkpoint(prefix: Path) -> Tensors:
    """Read one network from the TensorFlow 1 checkpoint whose files start with `prefix`."""
    try:
        reader = tf.train.load_checkpoint(str(prefix))
        return {name: reader.get_tensor(name) for name in variable_names()}
    except (tf.errors.OpError, IndexError, RuntimeError, ValueError) as error:
        raise WeightsError(f"{prefix.name} is damaged ({str(error).splitlines()[0]})") from None


def export(checkpoints: Path, out: Path) -> None:
    """Write the authors' five checkpoints as a model folder, `out`.

    Raises:
        WeightsError: They are damaged, or are not the pinned release.
    """
    networks = [read_checkpoint(checkpoints / name) for name in release.NETWORKS]
    if (digest := digest_of(networks)) != release.DIGEST:
        raise WeightsError(
            f"the tensors have SHA-256 {digest}, but those of {release.NAME} have {release.DIGEST}"
        )
    write_model(out, release.NAME, networks)


if __name__ == "__main__":
    try:
        export(Path(sys.argv[1]), Path(sys.argv[2]))
    except WeightsError as error:
        print(error)
        sys.exit(2)
