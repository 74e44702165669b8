"""Precision of the likeliest medium- and long-range contacts on data/fold, and the cost of crops.

On a processor, float16 is simulated: the weights and each operator's result are rounded to it.
"""

import argparse
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from benchmarks.common import weights
from foldlink.core.arrays import Floats
from foldlink.core.geometry import CONTACT_BINS, contact_precision
from foldlink.core.progress import Progress
from foldlink.core.settings import Settings
from foldlink.formats.alignments import read_alignment
from foldlink.formats.files import InputFile
from foldlink_inference import prediction
from foldlink_inference.devices import Cuda, Device
from foldlink_inference.ensemble import Ensemble
from foldlink_inference.training.chains import Rules, select_chains
from foldlink_inference.training.labels import make_labels, true_contacts
from foldlink_inference.weights import load_model
from scripts.reference_data import DATA

HALF, FULL = onnx.TensorProto.FLOAT16, onnx.TensorProto.FLOAT
CROPS = (192, 128)


class Rounding(Device):
    """Left alone, the processor's provider would compute a float16 graph in float32 throughout."""

    def session(self, graph: onnx.ModelProto) -> Any:
        for tensor in (t for t in graph.graph.initializer if t.data_type == HALF):
            widened = numpy_helper.to_array(tensor).astype(np.float32)
            tensor.CopyFrom(numpy_helper.from_array(widened, tensor.name))
        nodes, narrow = [], False
        for node in graph.graph.node:
            if node.op_type == "Cast":
                narrow = node.attribute[0].i == HALF
                node = helper.make_node("Identity", node.input, node.output)
            nodes.append(node)
            if narrow:
                name, node.output[0] = node.output[0], f"{node.output[0]}_exact"
                nodes.append(helper.make_node("Cast", node.output, [f"{name}_half"], to=HALF))
                nodes.append(helper.make_node("Cast", [f"{name}_half"], [name], to=FULL))
        parts = graph.graph.input, graph.graph.output, graph.graph.initializer
        graph.graph.CopyFrom(helper.make_graph(nodes, "rounded", *parts))
        return super().session(graph)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    settings = Settings(weights=weights())
    networks, threads = load_model(settings, Progress())[1], settings.threads
    devices = {"float32": Device(threads), "float16": Rounding(threads, "float16")}
    if parser.parse_args().device == "cuda":
        devices = {form: Cuda(threads, form) for form in devices}
    ensembles = {form: Ensemble(networks, device) for form, device in devices.items()}
    rules = Rules(max_resolution=None, max_identity=1, min_homologues=0)
    table: dict[str, list[list[float]]] = {}
    largest = 0.0
    for chain in select_chains(DATA / "fold", rules, Progress())[0]:
        codes = read_alignment(InputFile.load(chain.alignment)).encode()
        truth = true_contacts(make_labels(chain.backbone))

        def chances(form: str, members: range, crop: int = 0, codes: Any = codes) -> Floats:
            found = prediction.predict(ensembles[form], codes, members, crop, Progress())
            return found.geometry.dist[..., CONTACT_BINS].sum(axis=-1)

        maps = {}
        for form in ensembles:
            maps[f"one network, {form}"] = first = chances(form, range(1))
            maps[f"five networks, {form}"] = (first + 4 * chances(form, range(1, 5))) / 5
        change = maps["five networks, float16"] - maps["five networks, float32"]
        largest = max(largest, float(np.abs(change).max()))
        if len(chain.sequence) > max(CROPS):
            maps["long chains, one network, whole"] = maps["one network, float32"]
            maps |= {f"long chains, crops of {c}": chances("float32", range(1), c) for c in CROPS}
        for label, found in maps.items():
            row = [contact_precision(found, truth, share) for share in (1, 1 / 2, 1 / 5)]
            table.setdefault(label, []).append(row)
    print(f"{'':32} chains   top L     L/2     L/5")
    for label, rows in table.items():
        print(f"{label:32} {len(rows):6}", *(f"{value:7.3f}" for value in np.mean(rows, axis=0)))
    print(f"float16 changes a contact's probability by at most {largest:.4f}")


if __name__ == "__main__":
    main()
