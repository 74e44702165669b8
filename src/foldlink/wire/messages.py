"""Conversions that several servicers share."""

from collections.abc import Iterable

from google.protobuf.message import Message

from foldlink.core.effort import EFFORTS, Effort
from foldlink.core.engines import installed_engines
from foldlink.core.release import foldlink_version
from foldlink.formats.files import InputFile
from foldlink.v1 import common_pb2, folding_pb2
from foldlink.wire.enums import from_enum, to_enum


def provenance(
    engine: str, inputs: Iterable[InputFile], *, seed: int | None = None, weights_digest: str = ""
) -> common_pb2.Provenance:
    return common_pb2.Provenance(
        version=foldlink_version(),
        engine=engine,
        device="cpu",
        weights_digest=weights_digest,
        seed=seed,
        input_digests={file.field: file.digest for file in inputs},
    )


def decode_effort(value: common_pb2.Effort.ValueType) -> Effort:
    return EFFORTS[from_enum(common_pb2.Effort, value or common_pb2.EFFORT_STANDARD)]


def decode_engine(value: common_pb2.Engine.ValueType) -> str:
    return from_enum(common_pb2.Engine, value or common_pb2.ENGINE_BUILT_IN)


def decode_restraints(value: folding_pb2.Restraints.ValueType) -> str:
    return from_enum(folding_pb2.Restraints, value or folding_pb2.RESTRAINTS_ALL)


def list_engines() -> common_pb2.ListEnginesResponse:
    engines = [to_enum(common_pb2.Engine, name) for name in installed_engines()]
    return common_pb2.ListEnginesResponse(engines=engines)


def database_names(message: Message) -> tuple[str, ...]:
    """Name what a call's answer depends on, as the keys of a worker's revisions do."""
    second = getattr(message, "metagenomic_database", "")
    return getattr(message, "database", ""), *filter(None, [second])
