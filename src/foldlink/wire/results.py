"""A job's result, to and from messages. Its types have the messages' fields, so none is listed."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
from google.protobuf import json_format
from google.protobuf.message import Message

from foldlink.core.arrays import Floats
from foldlink.core.json_records import Record, from_json, to_json
from foldlink.results.result import Result
from foldlink.v1 import job_pb2


def from_message(message: Message, kind: type[Record]) -> Record:
    """Decode a message as the dataclass with its fields. An unset field takes its default."""
    text = json_format.MessageToJson(
        message,
        preserving_proto_field_name=True,
        always_print_fields_with_no_presence=True,
        indent=None,
    )
    return from_json(text, kind)


def decode_result(message: job_pb2.JobResult, folder: Path | None = None) -> Result:
    """Decode the result of a job that succeeded. `folder` is where it was downloaded, if it was."""
    return replace(from_message(message, Result), folder=folder and folder.absolute())


def encode_result(result: Result) -> job_pb2.JobResult:
    """Encode a result, without its folder."""
    return json_format.Parse(to_json(result), job_pb2.JobResult())


def decode_maps(data: bytes) -> Floats:
    """Return the (n_residues, n_residues) maps of a DecoysResult, which are half-precision."""
    values = np.frombuffer(data, "<f2").astype(np.float32)
    return values.reshape(math.isqrt(len(values)), -1)
