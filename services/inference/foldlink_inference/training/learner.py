"""One network with its optimizer: the paper's loss, a step on every device, and checkpoints."""

import shutil
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from foldlink.core.geometry import BINS, CONTACT_BINS, contact_precision
from foldlink_inference import features
from foldlink_inference.architecture import Tensors
from foldlink_inference.training.examples import Example
from foldlink_inference.training.labels import DISTANCE, UNKNOWN, true_contacts
from foldlink_inference.training.network import build_keras, from_tensors

L2 = 1e-4
_FEATURES = tf.TensorSpec((None, None, features.CHANNELS), tf.float32)


def is_blind_to_gpus() -> bool:
    """Say whether the machine has an NVIDIA GPU that this build of TensorFlow cannot use."""
    return bool(shutil.which("nvidia-smi")) and not tf.test.is_built_with_cuda()


def choose_strategy() -> Any:
    """Return a `tf.distribute` strategy for all the GPUs, or else for the CPU."""
    gpus = [device.name for device in tf.config.list_logical_devices("GPU")]
    if len(gpus) > 1:
        return tf.distribute.MirroredStrategy(gpus)
    return tf.distribute.OneDeviceStrategy(gpus[0] if gpus else "/CPU:0")


def cross_entropy(logits: list[Any], labels: Any) -> Any:
    """Sum, with equal weights, the four geometries' mean losses over the pairs that are known.

    Args:
        logits: The network's four outputs, each (1, n_residues, n_residues, n_bins).
        labels: (4, n_residues, n_residues) from `make_labels`.
    """
    known = tf.cast(labels[DISTANCE] != UNKNOWN, tf.float32)
    losses = [
        tf.nn.sparse_softmax_cross_entropy_with_logits(tf.maximum(labels[k], 0), logits[k][0])
        for k in range(len(BINS))
    ]
    return tf.math.divide_no_nan(tf.reduce_sum(tf.add_n(losses) * known), tf.reduce_sum(known))


class Learner:
    """A network in training. It resumes from the latest checkpoint in its folder, if any."""

    def __init__(
        self, start: Tensors | tuple[int, int], learning_rate: float, folder: Path, strategy: Any
    ) -> None:
        """`start` is a network to fine-tune, or the blocks and channels of a new one."""
        self._strategy = strategy
        self.batch: int = strategy.num_replicas_in_sync
        with strategy.scope():
            self.network = build_keras(*start) if isinstance(start, tuple) else from_tensors(start)
            self._optimizer = keras.optimizers.Adam(learning_rate)
            self._optimizer.build(self.network.trainable_variables)
        # The network's variables include the state of its dropout.
        saved = [
            variable.value for variable in (*self.network.variables, *self._optimizer.variables)
        ]
        self._saver = tf.train.CheckpointManager(tf.train.Checkpoint(state=saved), str(folder), 2)
        if self._saver.latest_checkpoint:
            self._saver.checkpoint.restore(self._saver.latest_checkpoint).assert_consumed()
        self._step = tf.function(self._run, reduce_retracing=True)
        self._logits = tf.function(lambda x: self.network(x[None]), input_signature=[_FEATURES])

    @property
    def steps(self) -> int:
        """How many steps it has taken, with those before it resumed."""
        return int(self._optimizer.iterations.numpy())

    def learn(self, examples: list[Example]) -> float:
        """Take one step on an example for each device. Return their mean cross-entropy."""
        return float(self._step(examples))

    def judge(self, example: Example) -> tuple[float, float]:
        """Return the cross-entropy, and the precision of the L likeliest contacts."""
        logits = self._logits(example.features)
        contacts = tf.nn.softmax(logits[DISTANCE][0]).numpy()[..., CONTACT_BINS].sum(axis=-1)
        precision = contact_precision(contacts, true_contacts(example.labels))
        return float(cross_entropy(logits, example.labels)), precision

    def save(self) -> None:
        """Write a checkpoint of the network and its optimizer."""
        self._saver.save(self.steps)

    def _run(self, examples: list[Example]) -> Any:
        shares = self._strategy.experimental_distribute_values_from_function(
            lambda context: examples[context.replica_id_in_sync_group]
        )
        return self._strategy.reduce("mean", self._strategy.run(self._descend, (shares,)), None)

    def _descend(self, example: Example) -> Any:
        weights = self.network.trainable_variables
        with tf.GradientTape() as tape:
            loss = cross_entropy(
                self.network(example.features[None], training=True), example.labels
            )
            penalty = L2 * tf.add_n([tf.nn.l2_loss(weight) for weight in weights])
            share = (loss + penalty) / self.batch  # The devices' gradients are summed.
        self._optimizer.apply(tape.gradient(share, weights), weights)
        return loss
