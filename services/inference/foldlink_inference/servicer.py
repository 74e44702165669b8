"""InferenceService."""

from collections.abc import Iterator

import grpc

from foldlink.core.machine import memory_bytes
from foldlink.core.progress import Progress
from foldlink.formats.alignments import read_alignment
from foldlink.formats.npz import write_geometry
from foldlink.plan.estimate import inference_bytes, require_memory
from foldlink.runtime.artifacts import ArtifactStore
from foldlink.runtime.host import Host
from foldlink.runtime.messages import provenance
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
        self._slots = Slots(host, "inference", cold=lambda: self._ensemble is None)
        self._ensemble: Ensemble | None = None

    def PredictGeometry(
        self, request: inference_pb2.PredictGeometryRequest, context: grpc.ServicerContext
    ) -> Iterator[inference_pb2.PredictGeometryResponse]:
        def work(store: ArtifactStore, progress: Progress) -> inference_pb2.GeometryResult:
            file = store.read(request.alignment, "alignment")
            alignment = read_alignment(file)
            with file.reading():
                needed = inference_bytes(len(alignment.query.letters), len(alignment.rows))
                require_memory("inference", needed, memory_bytes(self._host.settings))
            geometry = self._load(progress).predict(alignment, progress)
            return inference_pb2.GeometryResult(
                geometry=store.put(write_geometry(geometry)),
                length=len(geometry),
                contact_probability=geometry.contact_probability(),
                provenance=provenance(ENGINE, [file], weights_digest=release.DIGEST),
            )

        return self._slots.stream(context, inference_pb2.PredictGeometryResponse, work)

    def LoadModel(
        self, request: inference_pb2.LoadModelRequest, context: grpc.ServicerContext
    ) -> Iterator[inference_pb2.LoadModelResponse]:
        def work(store: ArtifactStore, progress: Progress) -> inference_pb2.NetworkModel:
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
