"""One network as an ONNX graph, built from its tensors for the device that will run it.

The graph starts after the first convolution, which `Features.project` applies.
"""

from typing import Any, Literal

import numpy as np
import onnx
from onnx import helper, numpy_helper

from foldlink.core.arrays import Floats, Ints
from foldlink.core.geometry import BINS
from foldlink_inference import architecture, winograd
from foldlink_inference.architecture import DILATIONS, EPSILON, SYMMETRIC_HEADS, Tensors, variable

# "tiled" is for processors. The others leave convolutions whole, for cuDNN to speed up.
Precision = Literal["float32", "float16"]
Form = Literal["tiled"] | Precision

INPUT = "projection"
_OPSET, _IR_VERSION = 17, 8  # onnx's default is newer than the runtime accepts.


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


class _Tiled(_Builder):
    def __init__(self, tensors: Tensors, form: Form) -> None:
        super().__init__(tensors, form)
        length, channels = self.node("Shape", INPUT, start=3), architecture.shape(tensors)[1]

        def shape(*sizes: int) -> str:
            return self.node("Concat", self.constant(sizes, np.int64), length, axis=0)

        self._rows, self._groups = shape(-1), shape(1, winograd.SPAN * channels, -1)
        self._zero_row = self.node("ConstantOfShape", shape(1))
        self._spans = self.constant([winograd.SPAN, -1], np.int64)
        self._mixes = self.constant(winograd.INPUT), self.constant(winograd.OUTPUT)
        self._zero, self._one = self.constant(0), self.constant(1)

    def convolve(self, x: str, layer: int, dilation: int) -> str:
        node = self.node
        weights = self.constant(winograd.mix_kernel(architecture.kernel(self.tensors, layer)))
        x = node("Concat", node("Reshape", x, self._rows), self._zero_row, axis=0)
        x = node("Reshape", node("Gather", x, f"before_{dilation}"), self._spans)
        x = node("Reshape", node("MatMul", self._mixes[0], x), self._groups)
        x = node(
            "Conv", x, weights, group=winograd.SPAN, dilations=[1, dilation], pads=[0, dilation] * 2
        )
        x = node("MatMul", self._mixes[1], node("Reshape", x, self._spans))
        return node("Gather", node("Reshape", x, self._rows), f"after_{dilation}")

    def elu(self, x: str) -> str:
        """The runtime's own Elu is not vectorized, and takes twice as long as these four."""
        below = self.node("Exp", self.node("Min", x, self._zero))
        return self.node("Max", x, self.node("Sub", below, self._one))


def tiling(length: int, channels: int) -> dict[str, Ints]:
    """Make the further inputs of a tiled graph, for a chain of `length` residues.

    Returns:
        By input name, the indices of `winograd.row_indices` for each dilation.
    """
    return {
        f"{side}_{dilation}": indices
        for dilation in DILATIONS
        for side, indices in zip(
            ("before", "after"), winograd.row_indices(length, channels, dilation), strict=True
        )
    }


def build_network(tensors: Tensors, form: Form) -> onnx.ModelProto:
    """Write one network as an ONNX graph.

    Args:
        tensors: Its weights.
        form: "tiled" for a CPU, or the precision of the trunk for a GPU.

    Returns:
        A graph from a (1, n_channels, n_residues, n_residues) projection of the features to the
        probabilities dist, omega, theta and phi, each (n_residues, n_residues, n_bins).
    """
    build = (_Tiled if form == "tiled" else _Builder)(tensors, form)
    node, blocks, half = build.node, architecture.shape(tensors)[0], form == "float16"
    trunk = node("Cast", INPUT, to=onnx.TensorProto.FLOAT16) if half else INPUT
    trunk = build.elu(build.normalize(trunk, 0))
    for block in range(blocks):
        dilation, first, second = architecture.dilation(block), 2 * block + 1, 2 * block + 2
        branch = build.elu(build.normalize(build.convolve(trunk, first, dilation), first))
        branch = build.normalize(build.convolve(branch, second, dilation), second)
        trunk = build.elu(node("Add", branch, trunk))

    # The heads stay in float32: restraints take the logarithms of small probabilities.
    trunk = node("Cast", trunk, to=onnx.TensorProto.FLOAT) if half else trunk
    trunk = node("Transpose", node("Squeeze", trunk, build.constant([0], np.int64)), perm=[1, 2, 0])
    for name, layer in architecture.head_layers(blocks).items():
        share = 0.5 if name in SYMMETRIC_HEADS else 1.0
        weights = build.constant(share * architecture.kernel(tensors, layer)[0, 0], np.float32)
        logits = node("MatMul", trunk, weights)
        if name in SYMMETRIC_HEADS:
            logits = node("Add", logits, node("Transpose", logits, perm=[1, 0, 2]))
        bias = build.constant(tensors[variable("conv2d", layer, "bias")], np.float32)
        node("Softmax", node("Add", logits, bias), output=name, axis=-1)

    describe, floats = helper.make_tensor_value_info, onnx.TensorProto.FLOAT
    inputs = [describe(INPUT, floats, [1, architecture.shape(tensors)[1], "L", "L"])]
    if form == "tiled":
        inputs += [describe(name, onnx.TensorProto.INT64, [1, None, None]) for name in tiling(1, 1)]
    outputs = [describe(name, floats, ["L", "L", bins]) for name, bins in BINS.items()]
    graph = helper.make_graph(build.nodes, "trRosetta", inputs, outputs, build.constants)
    opsets = [helper.make_opsetid("", _OPSET)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)
