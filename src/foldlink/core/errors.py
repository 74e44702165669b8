"""Every failure that Foldlink can explain. A `reason` is stable and travels through the API."""

from collections.abc import Iterator
from contextlib import contextmanager


class FoldlinkError(Exception):
    """A failure with a message for the user."""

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
    """An input is past a stated limit of size or memory."""

    reason = "LIMIT_EXCEEDED"


class NotFoundError(InputError):
    """The caller has no job, artifact or database of that name."""

    reason = "NOT_FOUND"


class ConflictError(InputError):
    """A request ID was used before, for a different job."""

    reason = "REQUEST_ID_REUSED"


class JobActiveError(InputError):
    """The job must end first."""

    reason = "JOB_NOT_ENDED"


class WeightsError(InputError):
    """The network's weights are missing or damaged."""

    reason = "INVALID_WEIGHTS"


class EngineError(InputError):
    """The engine that was asked for is not installed."""

    reason = "ENGINE_NOT_INSTALLED"


class DeviceError(InputError):
    """The GPU that was asked for cannot be used."""

    reason = "DEVICE_UNAVAILABLE"


class OutOfMemoryError(FoldlinkError):
    """A device ran out of memory in the middle of the work."""

    reason = "OUT_OF_MEMORY"


class SearchError(FoldlinkError):
    """A search program or an MSA server failed."""

    reason = "SEARCH_FAILED"


class DownloadError(FoldlinkError):
    """The network's weights could not be fetched."""

    reason = "WEIGHTS_DOWNLOAD_FAILED"


class ChecksumError(FoldlinkError):
    """An artifact's bytes do not have its SHA-256."""

    reason = "CHECKSUM_MISMATCH"


class BusyError(FoldlinkError):
    """The server has no room for the call now."""

    reason = "BUSY"


class UnavailableError(FoldlinkError):
    """A server cannot be reached."""

    reason = "UNAVAILABLE"


class AuthenticationError(FoldlinkError):
    """The server does not know the caller."""

    reason = "UNAUTHENTICATED"


class DeniedError(FoldlinkError):
    """The caller is known, but may not do this."""

    reason = "PERMISSION_DENIED"


class QuotaError(FoldlinkError):
    """The caller has used up its share of jobs or uploads."""

    reason = "QUOTA_EXCEEDED"


class StorageError(FoldlinkError):
    """The artifact store is full or cannot be reached."""

    reason = "STORAGE_FAILED"


class WorkerLostError(FoldlinkError):
    """Workers died in the same call too many times."""

    reason = "WORKER_LOST"


class DeadlineError(FoldlinkError):
    """The work took longer than its time limit."""

    reason = "DEADLINE_EXCEEDED"


class CancelledError(FoldlinkError):
    """The work was cancelled, or its caller hung up."""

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
    """Say where any InputError of the block lies.

    Args:
        where: Put before its message, such as a file's name.
        field: The request field at fault, unless the error already names one.
    """
    try:
        yield
    except InputError as error:
        if where:
            error.message = f"{where}: {error.message}"
        error.field = error.field or field
        raise
