"""The network in Keras, and its tensors under the names that serving reads."""

from collections.abc import Iterator
from typing import Any

import keras
import numpy as np

from foldlink.core.geometry import BINS
from foldlink_inference import architecture, features
from foldlink_inference.architecture import EPSILON, SYMMETRIC_HEADS, Tensors, variable

DROPOUT = 0.15
_PARTS = {"conv2d": ("kernel", "bias"), "InstanceNorm": ("gamma", "beta")}


def build_keras(blocks: int, channels: int) -> Any:
    """Map (1, L, L, 526) to the logits of dist, omega, theta and phi, each (1, L, L, n_bins)."""
    layers = keras.layers

    def convolve(x: Any, layer: int, size: int = 1, dilation: int = 1, bins: int = 0) -> Any:
        options = {"padding": "same", "dilation_rate": dilation, "name": f"conv2d_{layer}"}
        return layers.Conv2D(bins or channels, size, **options)(x)

    def normalize(x: Any, layer: int) -> Any:
        return layers.GroupNormalization(-1, epsilon=EPSILON, name=f"InstanceNorm_{layer}")(x)

    given = keras.Input((None, None, features.CHANNELS), batch_size=1)
    trunk = layers.ELU()(normalize(convolve(given, 0), 0))
    for block in range(blocks):
        dilation, first, second = architecture.dilation(block), 2 * block + 1, 2 * block + 2
        branch = layers.ELU()(normalize(convolve(trunk, first, 3, dilation), first))
        branch = convolve(layers.Dropout(DROPOUT)(branch), second, 3, dilation)
        trunk = layers.ELU()(normalize(branch, second) + trunk)
    symmetric = 0.5 * (trunk + layers.Permute((2, 1, 3))(trunk))
    heads = architecture.head_layers(blocks)
    return keras.Model(
        given,
        [
            convolve(symmetric if name in SYMMETRIC_HEADS else trunk, heads[name], bins=bins)
            for name, bins in BINS.items()
        ],
    )


def from_tensors(tensors: Tensors) -> Any:
    """Build a Keras network that has these weights."""
    network = build_keras(*architecture.shape(tensors))
    for name, weight in _named_weights(network):
        weight.assign(tensors[name])
    return network


def to_tensors(network: Any) -> Tensors:
    """Return a Keras network's weights, by their names in the authors' checkpoints."""
    return {name: np.array(weight.numpy()) for name, weight in _named_weights(network)}


def _named_weights(network: Any) -> Iterator[tuple[str, Any]]:
    for layer in network.layers:
        kind, _, number = layer.name.rpartition("_")
        for part in _PARTS.get(kind, ()):
            yield variable(kind, int(number), part), getattr(layer, part)
