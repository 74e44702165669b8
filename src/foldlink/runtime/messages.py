"""Conversions that several servicers share."""

from collections.abc import Iterable

from foldlink import __version__
from foldlink.core.effort import EFFORTS, Effort
from foldlink.core.errors import InputError
from foldlink.formats.files import InputFile
from foldlink.v1 import common_pb2


def provenance(
    engine: str, inputs: Iterable[InputFile], *, seed: int | None = None, weights_digest: str = ""
) -> common_pb2.Provenance:
    return common_pb2.Provenance(
        version=__version__,
        engine=engine,
        device="cpu",
        weights_digest=weights_digest,
        seed=seed,
        input_digests={file.field: file.digest for file in inputs},
    )


def decode_effort(value: common_pb2.Effort.ValueType) -> Effort:
    if value not in common_pb2.Effort.values():
        raise InputError(f"effort {value} is unknown", field="effort")
    name = common_pb2.Effort.Name(value or common_pb2.EFFORT_STANDARD)
    return EFFORTS[name.removeprefix("EFFORT_").lower()]
