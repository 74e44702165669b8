"""Every failure that Foldlink can explain. A `reason` is stable and travels through the API."""

from collections.abc import Iterator
from contextlib import contextmanager


class FoldlinkError(Exception):
    reason = "INTERNAL"

    def __init__(self, message: str, *, field: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.field = field  # The path of the request field at fault, if one is.

    def __str__(self) -> str:
        return self.message


class InputError(FoldlinkError):
    """The caller must change something; trying again will not help."""

    reason = "INVALID_INPUT"


class LimitError(InputError):
    reason = "LIMIT_EXCEEDED"


class NotFoundError(InputError):
    reason = "NOT_FOUND"


class ConflictError(InputError):
    reason = "REQUEST_ID_REUSED"


class JobActiveError(InputError):
    reason = "JOB_NOT_ENDED"


class WeightsError(InputError):
    reason = "INVALID_WEIGHTS"


class EngineError(InputError):
    reason = "ENGINE_NOT_INSTALLED"


class DeviceError(InputError):
    reason = "DEVICE_UNAVAILABLE"


class OutOfMemoryError(FoldlinkError):
    reason = "OUT_OF_MEMORY"


class SearchError(FoldlinkError):
    reason = "SEARCH_FAILED"


class DownloadError(FoldlinkError):
    reason = "WEIGHTS_DOWNLOAD_FAILED"


class ChecksumError(FoldlinkError):
    reason = "CHECKSUM_MISMATCH"


class BusyError(FoldlinkError):
    reason = "BUSY"


class UnavailableError(FoldlinkError):
    reason = "UNAVAILABLE"


class AuthenticationError(FoldlinkError):
    reason = "UNAUTHENTICATED"


class DeniedError(FoldlinkError):
    reason = "PERMISSION_DENIED"


class QuotaError(FoldlinkError):
    reason = "QUOTA_EXCEEDED"


class StorageError(FoldlinkError):
    reason = "STORAGE_FAILED"


class WorkerLostError(FoldlinkError):
    reason = "WORKER_LOST"


class DeadlineError(FoldlinkError):
    reason = "DEADLINE_EXCEEDED"


class CancelledError(FoldlinkError):
    reason = "CANCELLED"


_KINDS: list[type[FoldlinkError]] = [
    FoldlinkError,
    *FoldlinkError.__subclasses__(),
    *InputError.__subclasses__(),
]
KINDS = {kind.reason: kind for kind in _KINDS}
# Failures that the same call may not meet a little later.
TRANSIENT = (BusyError, UnavailableError, StorageError)


def error_for(reason: str, message: str, field: str = "") -> FoldlinkError:
    """Rebuild an error that crossed the network or the job store."""
    return KINDS.get(reason, FoldlinkError)(message, field=field)


@contextmanager
def blame(where: str = "", *, field: str = "") -> Iterator[None]:
    """Say where any input error of the block lies: in its message, and as a request field."""
    try:
        yield
    except InputError as error:
        if where:
            error.message = f"{where}: {error.message}"
        error.field = error.field or field
        raise
