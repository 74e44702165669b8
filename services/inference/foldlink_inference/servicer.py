"""InferenceService."""

from collections.abc import Iterator

import grpc
import psutil

from foldlink.core.errors import LimitError
from foldlink.core.progress import Progress
from foldlink.formats.alignments import read_alignment
from foldlink.formats.npz import write_geometry
from foldlink.plan.estimate import inference_bytes
from foldlink.runtime.messages import provenance
from foldlink.runtime.server import Host
from foldlink.runtime.slots import Slots
from foldlink.v1 import inference_pb2, inference_pb2_grpc
from foldlink_inference import release
from foldlink_inference.ensemble import ENGINE, Ensemble
from foldlink_inference.weights import prepare_networks


def register(host: Host) -> str:
    inference_pb2_grpc.add_InferenceServiceServicer_to_server(InferenceServicer(host), host.server)
    return "foldlink.v1.InferenceService"


class InferenceServicer(inference_pb2_grpc.InferenceServiceServicer):
    def __init__(self, host: Host) -> None:
        self._host = host
        self._slots = Slots("inference")
        self._ensemble: Ensemble | None = None

    def PredictGeometry(
        self, request: inference_pb2.PredictGeometryRequest, context: grpc.ServicerContext
    ) -> Iterator[inference_pb2.PredictGeometryResponse]:
        def work(progress: Progress) -> inference_pb2.GeometryResult:
            file = self._host.store.read(request.alignment, "alignment")
            alignment = read_alignment(file)
            with file.reading():
                _require_memory(len(alignment.query.letters), len(alignment.rows))
            geometry = self._load(progress).predict(alignment, progress)
            return inference_pb2.GeometryResult(
                geometry=self._host.store.put(write_geometry(geometry)),
                length=len(geometry),
                contact_probability=geometry.contact_probability(),
                provenance=provenance(ENGINE, [file], weights_digest=release.DIGEST),
            )

        return self._slots.stream(context, inference_pb2.PredictGeometryResponse, work)

    def LoadModel(
        self, request: inference_pb2.LoadModelRequest, context: grpc.ServicerContext
    ) -> Iterator[inference_pb2.LoadModelResponse]:
        def work(progress: Progress) -> inference_pb2.NetworkModel:
            self._load(progress)
            return self._describe()

        return self._slots.stream(context, inference_pb2.LoadModelResponse, work)

    def ListModels(
        self, request: inference_pb2.ListModelsRequest, context: grpc.ServicerContext
    ) -> inference_pb2.ListModelsResponse:
        return inference_pb2.ListModelsResponse(models=[self._describe()])

    def _load(self, progress: Progress) -> Ensemble:
        if self._ensemble is None:
            networks = prepare_networks(self._host.settings, progress)
            progress.report("loading the networks")
            self._ensemble = Ensemble(networks, self._host.settings.threads)
        return self._ensemble

    def _describe(self) -> inference_pb2.NetworkModel:
        return inference_pb2.NetworkModel(
            name=release.NAME,
            weights_digest=release.DIGEST,
            networks=len(release.NETWORKS),
            loaded=self._ensemble is not None,
        )


def _require_memory(length: int, rows: int) -> None:
    needed, total = inference_bytes(length, rows), psutil.virtual_memory().total
    if needed > total:
        raise LimitError(
            f"{length:,} residues need about {needed / 1e9:.1f} GB of memory, and this machine "
            f"has {total / 1e9:.1f} GB. Fold its domains apart"
        )
