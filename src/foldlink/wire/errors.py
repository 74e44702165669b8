"""Errors in both directions between Python and gRPC."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import grpc
from google.protobuf.message import Message
from google.rpc import error_details_pb2, status_pb2
from grpc_status import rpc_status

from foldlink.core import errors
from foldlink.core.errors import FoldlinkError
from foldlink.core.limits import MIB

DOMAIN = "foldlink"
RETRY_SECONDS = 1
CHUNK_BYTES = MIB

_CODES: dict[type[FoldlinkError], grpc.StatusCode] = {
    errors.InputError: grpc.StatusCode.INVALID_ARGUMENT,
    errors.LimitError: grpc.StatusCode.INVALID_ARGUMENT,
    errors.NotFoundError: grpc.StatusCode.NOT_FOUND,
    errors.ConflictError: grpc.StatusCode.ALREADY_EXISTS,
    errors.JobActiveError: grpc.StatusCode.FAILED_PRECONDITION,
    errors.AuthenticationError: grpc.StatusCode.UNAUTHENTICATED,
    errors.DeniedError: grpc.StatusCode.PERMISSION_DENIED,
    errors.QuotaError: grpc.StatusCode.RESOURCE_EXHAUSTED,
    errors.StorageError: grpc.StatusCode.UNAVAILABLE,
    errors.DeadlineError: grpc.StatusCode.DEADLINE_EXCEEDED,
    errors.WeightsError: grpc.StatusCode.FAILED_PRECONDITION,
    errors.EngineError: grpc.StatusCode.FAILED_PRECONDITION,
    errors.OutOfMemoryError: grpc.StatusCode.RESOURCE_EXHAUSTED,
    errors.SearchError: grpc.StatusCode.FAILED_PRECONDITION,
    errors.DownloadError: grpc.StatusCode.FAILED_PRECONDITION,
    errors.ChecksumError: grpc.StatusCode.DATA_LOSS,
    errors.BusyError: grpc.StatusCode.RESOURCE_EXHAUSTED,
    errors.UnavailableError: grpc.StatusCode.UNAVAILABLE,
    errors.CancelledError: grpc.StatusCode.CANCELLED,
}
# A status travels in trailers, which peers drop past 8 KiB. The message stands in them up to three
# times, once percent-encoded.
_MESSAGE_BYTES = 800


def to_status(error: FoldlinkError) -> grpc.Status:
    message = error.message.encode()
    if len(message) > _MESSAGE_BYTES:
        message = message[: _MESSAGE_BYTES // 2] + b" ... " + message[-_MESSAGE_BYTES // 2 :]
    text = message.decode(errors="ignore")
    details: list[Message] = [error_details_pb2.ErrorInfo(reason=error.reason, domain=DOMAIN)]
    if error.field:
        violation = error_details_pb2.BadRequest.FieldViolation(field=error.field, description=text)
        details.append(error_details_pb2.BadRequest(field_violations=[violation]))
    if isinstance(error, errors.BusyError):
        details.append(error_details_pb2.RetryInfo(retry_delay={"seconds": RETRY_SECONDS}))
    code = _CODES.get(type(error), grpc.StatusCode.INTERNAL)
    status = status_pb2.Status(code=code.value[0], message=text)
    for detail in details:
        status.details.add().Pack(detail)
    return rpc_status.to_status(status)


@contextmanager
def calling(address: str) -> Iterator[None]:
    """Turn the failure of any call in the block back into a FoldlinkError."""
    try:
        yield
    except grpc.RpcError as failure:
        raise _from_failure(failure, address) from None


def _from_failure(failure: grpc.RpcError, address: str) -> FoldlinkError:
    info, request = error_details_pb2.ErrorInfo(), error_details_pb2.BadRequest()
    trailers: Any = failure.trailing_metadata()
    for key, value in trailers or ():
        if key == "grpc-status-details-bin":
            for detail in status_pb2.Status.FromString(value).details:
                detail.Unpack(info)
                detail.Unpack(request)
    if info.domain == DOMAIN:
        field = next((violation.field for violation in request.field_violations), "")
        return errors.error_for(info.reason, failure.details() or "", field)
    if failure.code() in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED):
        refused_tls = re.search("(?i)ssl|tls|handshake|certificate", failure.details() or "")
        cause = f" over TLS ({failure.details()})" if refused_tls else ""
        return errors.UnavailableError(f"no server answers at {address}{cause}")
    if failure.code() == grpc.StatusCode.DEADLINE_EXCEEDED:
        return errors.DeadlineError(f"the call to {address} passed its deadline")
    if failure.code() == grpc.StatusCode.UNIMPLEMENTED:
        return FoldlinkError(f"the server at {address} does not run the service that this needs")
    return FoldlinkError(f"the call to {address} failed: {failure.details()}")
