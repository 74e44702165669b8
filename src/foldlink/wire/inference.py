"""The inference tier's messages."""

from collections.abc import Callable, Sequence

from foldlink.core.inference import GeometryPrediction, InferenceOptions, NetworkModel
from foldlink.core.limits import MAX_ALIGNMENTS, require_at_most
from foldlink.formats.files import InputFile
from foldlink.formats.npz import write_geometry
from foldlink.v1 import common_pb2, inference_pb2
from foldlink.wire.messages import decode_effort, provenance


def decode_options(request: inference_pb2.PredictGeometryRequest) -> InferenceOptions:
    """Read a request's effort and crop."""
    return InferenceOptions(effort=decode_effort(request.effort), crop=request.crop)


def load_alignments(
    request: inference_pb2.PredictGeometryRequest,
    read: Callable[[common_pb2.Input, str], InputFile],
) -> list[InputFile]:
    """Fetch a request's alignment and then its candidates, with `read(input, field name)`."""
    require_at_most(1 + len(request.candidates), MAX_ALIGNMENTS, "alignments", field="candidates")
    first = read(request.alignment, "alignment")
    return [first, *(read(one, f"candidates[{k}]") for k, one in enumerate(request.candidates))]


def encode_prediction(
    found: GeometryPrediction,
    files: Sequence[InputFile],
    put: Callable[[bytes], common_pb2.Artifact],
) -> inference_pb2.GeometryResult:
    """Store the geometry as an .npz file, and describe it.

    Args:
        found: The prediction.
        files: The MSAs that it was given, in the same order.
        put: Stores bytes as an artifact.
    """
    distinct = [files[score.index] for score in found.scores]
    origin = provenance(found.engine, distinct, weights_digest=found.model.digest)
    origin.device, origin.model = found.model.device, found.model.name
    return inference_pb2.GeometryResult(
        geometry=put(write_geometry(found.geometry)),
        length=len(found.geometry),
        contact_probability=found.geometry.contact_probability(),
        provenance=origin,
        alignments=[
            inference_pb2.ScoredAlignment(
                label=file.filename or file.field,
                artifact=f"artifacts/{file.digest}",
                rows=score.depth,
                effective_rows=round(score.neff, 1),
                score=round(score.contact_probability, 4),
                chosen=score == found.chosen,
            )
            for file, score in zip(distinct, found.scores, strict=True)
        ],
        networks=found.networks,
        uncalibrated=not found.model.calibrated,
        cropped=found.cropped,
        notices=[domain.notice for domain in found.domains if domain.chosen],
    )


def encode_model(model: NetworkModel) -> inference_pb2.NetworkModel:
    """Describe a model to a client."""
    return inference_pb2.NetworkModel(
        name=model.name,
        weights_digest=model.digest,
        networks=model.networks,
        loaded=model.loaded,
        uncalibrated=not model.calibrated,
        device=model.device,
    )
