"""One network as an ONNX graph, built from its tensors for the device that will run it.

The graph starts after the first convolution, which `Features.project` applies. On a CPU it has the
heads alone, and `TiledTrunk` runs the blocks before them.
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

INPUT = "map"
# The inputs of a product.
LEFT = "left"
RIGHT = "right"
_OPSET = 17
_IR_VERSION = 8  # onnx's default is newer than the runtime accepts.


class _Builder:
    def __init__(self, tensors: Tensors, form: Form) -> None:
        self.tensors = tensors
        self.kind: type[np.floating] = np.float16 if form == "float16" else np.float32
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def node(self, operator: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        output = output or f"{operator}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def constant(self, value: Any, kind: type | None = None) -> str:
        array: Floats = np.asarray(value, kind or self.kind)
        self.constants.append(numpy_helper.from_array(array, f"constant_{len(self.constants)}"))
        return self.constants[-1].name

    def convolve(self, x: str, layer: int, dilation: int) -> str:
        # No bias: the norm that follows would take it out again.
        weights = self.constant(architecture.kernel(self.tensors, layer).transpose(3, 2, 0, 1))
        return self.node("Conv", x, weights, dilations=[dilation] * 2, pads=[dilation] * 4)

    def normalize(self, x: str, layer: int) -> str:
        parts = (self.tensors[variable("InstanceNorm", layer, p)] for p in ("gamma", "beta"))
        return self.node("InstanceNormalization", x, *map(self.constant, parts), epsilon=EPSILON)

    def elu(self, x: str) -> str:
        return self.node("Elu", x)

    def trunk(self) -> str:
        """Write the residual blocks, and return their (n_residues, n_residues, n_channels)."""
        node, half = self.node, self.kind is np.float16
        trunk = node("Cast", INPUT, to=onnx.TensorProto.FLOAT16) if half else INPUT
        trunk = self.elu(self.normalize(trunk, 0))
        for block in range(architecture.shape(self.tensors)[0]):
            dilation, first, second = architecture.dilation(block), 2 * block + 1, 2 * block + 2
            branch = self.elu(self.normalize(self.convolve(trunk, first, dilation), first))
            branch = self.normalize(self.convolve(branch, second, dilation), second)
            trunk = self.elu(node("Add", branch, trunk))
        # The heads stay in float32: restraints take the logarithms of small probabilities.
        trunk = node("Cast", trunk, to=onnx.TensorProto.FLOAT) if half else trunk
        trunk = node("Squeeze", trunk, self.constant([0], np.int64))
        return node("Transpose", trunk, perm=[1, 2, 0])


def build_network(tensors: Tensors, form: Form) -> onnx.ModelProto:
    """Write one network as an ONNX graph.

    Args:
        tensors: Its weights.
        form: "tiled" for a CPU, or the precision of the trunk for a GPU.

    Returns:
        A graph to the probabilities dist, omega, theta and phi, each (n_residues, n_residues,
        n_bins). Its input is a (1, n_channels, n_residues, n_residues) projection of the features
        or, if tiled, the trunk's (n_residues, n_residues, n_channels).
    """
    build, (blocks, channels) = _Builder(tensors, form), architecture.shape(tensors)
    node, trunk = build.node, INPUT if form == "tiled" else build.trunk()
    for name, layer in architecture.head_layers(blocks).items():
        share = 0.5 if name in SYMMETRIC_HEADS else 1.0
        weights = build.constant(share * architecture.kernel(tensors, layer)[0, 0], np.float32)
        logits = node("MatMul", trunk, weights)
        if name in SYMMETRIC_HEADS:
            logits = node("Add", logits, node("Transpose", logits, perm=[1, 0, 2]))
        bias = build.constant(tensors[variable("conv2d", layer, "bias")], np.float32)
        node("Softmax", node("Add", logits, bias), output=name, axis=-1)

    outputs = [_floats(name, ["L", "L", bins]) for name, bins in BINS.items()]
    inputs = [_floats(INPUT, ["L", "L", channels] if form == "tiled" else [1, channels, "L", "L"])]
    return _model(helper.make_graph(build.nodes, "trRosetta", inputs, outputs, build.constants))


def build_product() -> onnx.ModelProto:
    """Write a graph that multiplies two float32 matrices, or two stacks of them."""
    product = helper.make_node("MatMul", [LEFT, RIGHT], ["product"])
    inputs = [_floats(LEFT), _floats(RIGHT)]
    return _model(helper.make_graph([product], "product", inputs, [_floats("product")]))


def _floats(name: str, shape: Sequence[int | str] | None = None) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)


def _model(graph: onnx.GraphProto) -> onnx.ModelProto:
    opsets = [helper.make_opsetid("", _OPSET)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)
