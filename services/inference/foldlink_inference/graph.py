"""One trRosetta network as an ONNX graph, built from its checkpoint's tensors."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from foldlink.core.arrays import Floats
from foldlink.core.geometry import BINS

BLOCKS = 61
DILATIONS = (1, 2, 4, 8, 16)
EPSILON = 1e-6  # As trained. The authors' batch script has 1e-5, which moves outputs by 0.01.
HEAD_LAYERS = {"theta": 123, "phi": 124, "dist": 125, "omega": 127}  # 126 is unused.
SYMMETRIC_HEADS = ("dist", "omega")
# Pinned, because onnx defaults to a newer opset than the runtime accepts.
OPSET, IR_VERSION = 17, 8


def variable(kind: str, layer: int, part: str) -> str:
    return f"{kind}_{layer}/{part}" if layer else f"{kind}/{part}"


def variable_names() -> list[str]:
    """List a network's 502 tensors. Checkpoints also hold the optimizer's, which are not wanted."""
    return sorted(
        [variable("conv2d", k, part) for k in range(128) for part in ("kernel", "bias")]
        + [variable("InstanceNorm", k, part) for k in range(123) for part in ("gamma", "beta")]
    )


def build_network(tensors: Mapping[str, Floats]) -> onnx.ModelProto:
    """Map features (1, 526, L, L) to dist, omega, theta and phi, each (1, L, L, n_bins)."""
    nodes: list[onnx.NodeProto] = []
    constants: list[onnx.TensorProto] = []

    def node(operator: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        output = output or f"{operator}_{len(nodes)}"
        nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def constant(value: Floats) -> str:
        constants.append(numpy_helper.from_array(value, f"constant_{len(constants)}"))
        return constants[-1].name

    def convolve(x: str, layer: int, dilation: int = 1) -> str:
        kernel = tensors[variable("conv2d", layer, "kernel")].transpose(3, 2, 0, 1)
        bias = tensors[variable("conv2d", layer, "bias")]
        # Explicit padding: the runtime rejects auto_pad on a dilated convolution.
        pads = [dilation * (kernel.shape[-1] // 2)] * 4
        return node(
            "Conv", x, constant(kernel), constant(bias), dilations=[dilation] * 2, pads=pads
        )

    def convolve_and_normalize(x: str, layer: int, dilation: int = 1) -> str:
        affine = [constant(tensors[variable("InstanceNorm", layer, p)]) for p in ("gamma", "beta")]
        return node("InstanceNormalization", convolve(x, layer, dilation), *affine, epsilon=EPSILON)

    trunk = node("Elu", convolve_and_normalize("features", 0))
    for block in range(BLOCKS):
        dilation = DILATIONS[block % len(DILATIONS)]
        branch = node("Elu", convolve_and_normalize(trunk, 2 * block + 1, dilation))
        branch = convolve_and_normalize(branch, 2 * block + 2, dilation)
        trunk = node("Elu", node("Add", branch, trunk))

    doubled = node("Add", trunk, node("Transpose", trunk, perm=[0, 1, 3, 2]))
    symmetric = node("Mul", doubled, constant(np.array(0.5, np.float32)))
    for name, layer in HEAD_LAYERS.items():
        logits = convolve(symmetric if name in SYMMETRIC_HEADS else trunk, layer)
        node("Softmax", node("Transpose", logits, perm=[0, 2, 3, 1]), output=name, axis=-1)

    def value(name: str, *shape: int | str) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)

    inputs = [value("features", 1, tensors["conv2d/kernel"].shape[2], "L", "L")]
    outputs = [value(name, 1, "L", "L", bins) for name, bins in BINS.items()]
    return helper.make_model(
        helper.make_graph(nodes, "trRosetta", inputs, outputs, constants),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
    )
