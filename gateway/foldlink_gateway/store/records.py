"""How messages are kept in the job store: as JSON, never as pickles.

A failure is stored as a value, because DBOS replays an exception as one of another type.
"""

import logging
from collections.abc import Awaitable
from typing import Any, TypeVar

from google.protobuf import json_format
from google.protobuf.message import Message

from foldlink.core.errors import FoldlinkError, error_for
from foldlink.runtime import logs

logger = logging.getLogger(__name__)

Record = dict[str, Any]
M = TypeVar("M", bound=Message)


def encode(message: Message) -> Record:
    return json_format.MessageToDict(message, preserving_proto_field_name=True)


def decode(record: Record, kind: type[M]) -> M:
    return json_format.ParseDict(record, kind(), ignore_unknown_fields=True)


async def outcome_of(work: Awaitable[Record]) -> Record:
    try:
        return {"result": await work}
    except FoldlinkError as error:
        return {"error": {"reason": error.reason, "message": error.message}}


def failure(message: str) -> Record:
    return {"error": {"reason": FoldlinkError.reason, "message": message}}


def unexpected(error: Exception, job_id: str = "") -> Record:
    logger.error("the gateway failed unexpectedly", exc_info=error, extra=logs.fields(job=job_id))
    return failure(f"the gateway failed unexpectedly: {error!r}")


def unwrap(outcome: Record) -> Record:
    if "error" in outcome:
        raise error_for(**outcome["error"])
    result: Record = outcome["result"]
    return result
