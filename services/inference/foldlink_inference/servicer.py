"""InferenceService."""

import threading
from collections.abc import Iterator

import grpc
import numpy as np

from foldlink.core.arrays import Ints
from foldlink.core.errors import InputError
from foldlink.core.limits import MAX_ALIGNMENTS, require_at_most, require_crop
from foldlink.core.machine import memory_bytes
from foldlink.core.progress import Progress
from foldlink.formats.alignments import read_alignment
from foldlink.formats.files import InputFile
from foldlink.formats.npz import write_geometry
from foldlink.plan.estimate import inference_bytes, require_memory
from foldlink.runtime import metrics
from foldlink.runtime.artifacts import ArtifactStore
from foldlink.runtime.host import Host
from foldlink.runtime.slots import Slots
from foldlink.v1 import inference_pb2, inference_pb2_grpc
from foldlink.wire.messages import decode_effort, provenance
from foldlink_inference.ensemble import Ensemble
from foldlink_inference.model import Manifest
from foldlink_inference.prediction import Selection, select
from foldlink_inference.probe import choose_device
from foldlink_inference.weights import load_model, offered_model


def register(host: Host) -> str:
    inference_pb2_grpc.add_InferenceServiceServicer_to_server(InferenceServicer(host), host.server)
    return "foldlink.v1.InferenceService"


class InferenceServicer(inference_pb2_grpc.InferenceServiceServicer):
    def __init__(self, host: Host) -> None:
        self._settings = settings = host.settings
        self._loaded: tuple[Manifest, Ensemble] | None = None
        self._loading = threading.Lock()
        self._device = choose_device(settings.device, settings.threads, settings.precision)
        metrics.DEVICE.labels(self._device.name, settings.device).set(1)
        self._slots = Slots(
            host,
            "inference",
            versions=lambda: {"": f"{self._manifest().model_dump_json()} {self._device.form}"},
            cold=lambda: not self._loaded,
        )

    def PredictGeometry(
        self, request: inference_pb2.PredictGeometryRequest, context: grpc.ServicerContext
    ) -> Iterator[inference_pb2.PredictGeometryResponse]:
        def work(store: ArtifactStore, progress: Progress) -> inference_pb2.GeometryResult:
            effort, crop = decode_effort(request.effort), request.crop
            require_crop(crop)
            files, alignments = _read_alignments(store, request)
            length, rows = alignments[0].shape[1], max(map(len, alignments))
            with files[0].reading():
                needed = inference_bytes(length, rows, crop, len(alignments))
                require_memory("inference", needed, memory_bytes(self._settings))
            manifest, ensemble = self._load(progress)
            found = select(ensemble, alignments, effort, crop, progress)
            made = provenance(ensemble.engine, files, weights_digest=manifest.digest)
            made.device, made.model = self._device.name, manifest.name
            return inference_pb2.GeometryResult(
                geometry=store.put(write_geometry(found.geometry)),
                length=length,
                contact_probability=found.geometry.contact_probability(),
                provenance=made,
                alignments=_describe_scores(found, files, alignments),
                networks=found.networks,
                uncalibrated=not manifest.calibrated,
                cropped=0 < crop < length,
            )

        return self._slots.stream(context, inference_pb2.PredictGeometryResponse, work)

    def LoadModel(
        self, request: inference_pb2.LoadModelRequest, context: grpc.ServicerContext
    ) -> Iterator[inference_pb2.LoadModelResponse]:
        def work(_: ArtifactStore, progress: Progress) -> inference_pb2.NetworkModel:
            self._load(progress)
            return self._describe()

        return self._slots.stream(context, inference_pb2.LoadModelResponse, work)

    def ListModels(
        self, request: inference_pb2.ListModelsRequest, context: grpc.ServicerContext
    ) -> inference_pb2.ListModelsResponse:
        return inference_pb2.ListModelsResponse(models=[self._describe()])

    def _load(self, progress: Progress) -> tuple[Manifest, Ensemble]:
        with self._loading:
            if not self._loaded:
                manifest, networks = load_model(self._settings, progress)
                self._loaded = manifest, Ensemble(networks, self._device)
            return self._loaded

    def _manifest(self) -> Manifest:
        return self._loaded[0] if self._loaded else offered_model(self._settings)

    def _describe(self) -> inference_pb2.NetworkModel:
        manifest = self._manifest()
        return inference_pb2.NetworkModel(
            name=manifest.name,
            weights_digest=manifest.digest,
            networks=manifest.networks,
            loaded=bool(self._loaded),
            uncalibrated=not manifest.calibrated,
            device=self._device.name,
        )


def _read_alignments(
    store: ArtifactStore, request: inference_pb2.PredictGeometryRequest
) -> tuple[list[InputFile], list[Ints]]:
    """Return the distinct alignments, and their files."""
    require_at_most(1 + len(request.candidates), MAX_ALIGNMENTS, "alignments", field="candidates")
    given = {"alignment": request.alignment}
    given |= {f"candidates[{k}]": candidate for k, candidate in enumerate(request.candidates)}
    files: list[InputFile] = []
    alignments: list[Ints] = []
    for field, one in given.items():
        file = store.read(one, field)
        codes = read_alignment(file).encode()
        if alignments and not np.array_equal(codes[0], alignments[0][0]):
            with file.reading():
                raise InputError("its query is not that of the first alignment")
        if not any(np.array_equal(codes, other) for other in alignments):
            files.append(InputFile(file.filename, file.data, field))  # Without its decoded text.
            alignments.append(codes)
    return files, alignments


def _describe_scores(
    found: Selection, files: list[InputFile], alignments: list[Ints]
) -> Iterator[inference_pb2.ScoredAlignment]:
    for k, (file, codes, score) in enumerate(zip(files, alignments, found.scores, strict=True)):
        yield inference_pb2.ScoredAlignment(
            label=file.filename or file.field,
            artifact=f"artifacts/{file.digest}",
            rows=len(codes),
            effective_rows=round(score.effective_rows, 1),
            score=round(score.contact_probability, 4),
            chosen=k == found.chosen,
        )
