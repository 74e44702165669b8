"""The probe of a GPU, with the CPU standing in for cards that work and cards that do not."""

import mmap
import re
import struct
from pathlib import Path

import onnxruntime
import pytest

from foldlink.core.errors import DeviceError
from foldlink_inference import probe
from foldlink_inference.devices import Device
from foldlink_inference.graph import build_network
from tests.support import ROOT


def operators(model):
    return {node.op_type for node in model.graph.node}


class CardWithCudnnAlone(Device):
    def session(self, graph):
        if operators(graph) - {"Conv"}:
            raise RuntimeError("no kernel image is available for execution on the device\nat ...")
        return super().session(graph)


class CardWithABrokenKernel(Device):
    def session(self, graph):
        for node in graph.graph.node:
            node.op_type = node.op_type.replace("Elu", "Identity")
        return super().session(graph)


@pytest.mark.parametrize("precision", ["float32", "float16"])
def test_a_working_card_is_chosen_after_every_operator_of_the_network(
    networks, precision, monkeypatch
):
    tried = set()

    class Card(Device):
        def session(self, graph):
            tried.update(operators(graph))
            return super().session(graph)

    monkeypatch.setattr(probe, "Cuda", Card)

    assert type(probe.choose_device("auto", 1, precision)) is Card
    assert tried == operators(build_network(networks[0], precision))


@pytest.mark.parametrize(
    ("card", "cause"),
    [(CardWithCudnnAlone, r"\(no kernel image .* device\)"), (CardWithABrokenKernel, "differ")],
)
def test_a_card_that_cannot_run_the_network_is_refused_or_passed_over(card, cause, monkeypatch):
    monkeypatch.setattr(probe, "Cuda", card)

    with pytest.raises(DeviceError, match=cause):
        probe.choose_device("cuda", 1, "float16")
    assert type(probe.choose_device("auto", 1, "float16")) is Device


def test_the_manual_lists_the_cards_that_the_runtime_has_kernels_for():
    library = Path(onnxruntime.__file__).parent / "capi/libonnxruntime_providers_cuda.so"
    if not library.exists():
        pytest.skip("needs onnxruntime-gpu")
    built_for = set()
    with library.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        # A CUDA fat binary: a header of 16 bytes, and then an entry for each architecture.
        for found in re.finditer(b"\x50\xed\x55\xba\x01\x00\x10\x00", data):
            at = found.start() + 16
            end = at + struct.unpack_from("<Q", data, found.end())[0]
            while at < end:
                header_size, size, architecture = struct.unpack_from("<4xIQ12xI", data, at)
                built_for.add(f"{architecture / 10:.1f}")
                at += header_size + size

    listed = re.findall(r"(?m)^\| (\d+\.\d) \|", (ROOT / "docs/network.md").read_text())

    assert set(listed) == built_for
