"""InferenceService."""

from collections.abc import Iterator

import grpc

from foldlink.core.progress import Progress
from foldlink.core.sequence import AMINO_ACIDS, Alignment
from foldlink.runtime import metrics
from foldlink.runtime.artifacts import ArtifactStore
from foldlink.runtime.host import Host
from foldlink.runtime.slots import Slots
from foldlink.v1 import inference_pb2, inference_pb2_grpc
from foldlink.wire.inference import decode_options, encode_model, encode_prediction, load_alignments
from foldlink_inference.api import Predictor


def register(host: Host) -> str:
    """Add the service to a server, and return its full name."""
    inference_pb2_grpc.add_InferenceServiceServicer_to_server(InferenceServicer(host), host.server)
    return "foldlink.v1.InferenceService"


class InferenceServicer(inference_pb2_grpc.InferenceServiceServicer):
    def __init__(self, host: Host) -> None:
        self._predictor = predictor = Predictor(host.settings)
        metrics.DEVICE.labels(predictor.device.name, host.settings.device).set(1)
        self._slots = Slots(
            host,
            "inference",
            versions=lambda: {"": predictor.version},
            cold=lambda: not predictor.is_loaded,
        )
        if host.warms_up:  # A prediction also opens the session of each network.
            predictor.predict([Alignment(("query",), (AMINO_ACIDS,))])

    def PredictGeometry(
        self, request: inference_pb2.PredictGeometryRequest, context: grpc.ServicerContext
    ) -> Iterator[inference_pb2.PredictGeometryResponse]:
        def work(store: ArtifactStore, progress: Progress) -> inference_pb2.GeometryResult:
            options, files = decode_options(request), load_alignments(request, store.read)
            found = self._predictor.predict(files, options, progress=progress)
            return encode_prediction(found, files, store.put)

        return self._slots.stream(context, inference_pb2.PredictGeometryResponse, work)

    def LoadModel(
        self, request: inference_pb2.LoadModelRequest, context: grpc.ServicerContext
    ) -> Iterator[inference_pb2.LoadModelResponse]:
        def work(_: ArtifactStore, progress: Progress) -> inference_pb2.NetworkModel:
            return encode_model(self._predictor.load(progress))

        return self._slots.stream(context, inference_pb2.LoadModelResponse, work)

    def ListModels(
        self, request: inference_pb2.ListModelsRequest, context: grpc.ServicerContext
    ) -> inference_pb2.ListModelsResponse:
        return inference_pb2.ListModelsResponse(models=[encode_model(self._predictor.model)])
