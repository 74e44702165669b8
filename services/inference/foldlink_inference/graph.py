"""The parts of a network that are ONNX graphs.

`Features.project` applies the first convolution. On a CPU, `TiledTrunk` then runs the blocks with
the graph of a product, and on a GPU, `GpuTrunk` runs graphs of whole blocks. The heads come last.
"""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import onnx
from onnx import helper, numpy_helper

from foldlink.core.arrays import Floats
from foldlink.core.geometry import BINS
from foldlink_inference import architecture
from foldlink_inference.architecture import EPSILON, SYMMETRIC_HEADS, Tensors, variable

# "tiled" is for processors. The others leave convolutions whole, for cuDNN to speed up.
Precision = Literal["float32", "float16"]
Form = Literal["tiled"] | Precision

# The inputs of a product.
LEFT = "left"
RIGHT = "right"
_OPSET = 17
_IR_VERSION = 8  # onnx's default is newer than the runtime accepts.


class _Builder:
    """Writes a graph. Its inputs are in the order in which they are asked for."""

    def __init__(self, precision: Precision = "float32") -> None:
        self._kind = helper.np_dtype_to_tensor_dtype(np.dtype(precision))
        self._inputs: list[str] = []
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def input(self, name: str = "") -> str:
        self._inputs.append(name or f"input_{len(self._inputs)}")
        return self._inputs[-1]

    def constant(self, value: Floats) -> str:
        name = f"constant_{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(value, np.float32), name))
        return name

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"{operator}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def convolve(self, x: str, dilation: int) -> str:
        # No bias: the norm that follows would take it out again.
        return self.node("Conv", x, self.input(), dilations=[dilation] * 2, pads=[dilation] * 4)

    def normalize(self, x: str) -> str:
        return self.node("InstanceNormalization", x, self.input(), self.input(), epsilon=EPSILON)

    def finish(self, title: str, outputs: Sequence[str]) -> onnx.ModelProto:
        given, made = (
            [helper.make_tensor_value_info(name, self._kind, None) for name in names]
            for names in (self._inputs, outputs)
        )
        graph = helper.make_graph(self._nodes, title, given, made, self._constants)
        opsets = [helper.make_opsetid("", _OPSET)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)


def build_entry(precision: Precision) -> onnx.ModelProto:
    """Write the norm and the ELU that follow the first convolution.

    Its inputs are a (1, n_channels, n_residues, n_residues) map, and the norm's (n_channels,) gamma
    and beta. Its output is another such map.
    """
    build = _Builder(precision)
    return build.finish("entry", [build.node("Elu", build.normalize(build.input()))])


def build_block(dilation: int, precision: Precision) -> onnx.ModelProto:
    """Write a residual block.

    Its inputs are a (1, n_channels, n_residues, n_residues) map, and then for each of its two
    layers an (n_out, n_in, 3, 3) kernel, gamma and beta. Its output is another such map.
    """
    build = _Builder(precision)
    trunk = build.input()
    branch = build.node("Elu", build.normalize(build.convolve(trunk, dilation)))
    branch = build.normalize(build.convolve(branch, dilation))
    return build.finish("block", [build.node("Elu", build.node("Add", branch, trunk))])


def build_heads(tensors: Tensors) -> onnx.ModelProto:
    """Write one network's heads, with their weights.

    Its input is the trunk's (n_residues, n_residues, n_channels) float32. Its outputs are the
    (n_residues, n_residues, n_bins) probabilities, in the order of `BINS`.
    """
    build, layers = _Builder(), architecture.head_layers(architecture.shape(tensors)[0])
    node, trunk, outputs = build.node, build.input(), []
    for name in BINS:
        share = 0.5 if name in SYMMETRIC_HEADS else 1.0
        weights = build.constant(share * architecture.kernel(tensors, layers[name])[0, 0])
        logits = node("MatMul", trunk, weights)
        if name in SYMMETRIC_HEADS:
            logits = node("Add", logits, node("Transpose", logits, perm=[1, 0, 2]))
        bias = build.constant(tensors[variable("conv2d", layers[name], "bias")])
        outputs.append(node("Softmax", node("Add", logits, bias), axis=-1))
    return build.finish("heads", outputs)


def build_product() -> onnx.ModelProto:
    """Write a graph that multiplies two float32 matrices, or two stacks of them."""
    build = _Builder()
    return build.finish("product", [build.node("MatMul", build.input(LEFT), build.input(RIGHT))])
