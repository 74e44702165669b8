"""The records that the job store and the workflows share.

A failure is stored as a value, because DBOS replays an exception as one of another type.
"""

import logging
from collections.abc import Awaitable
from dataclasses import dataclass
from typing import NoReturn, Self

from foldlink.core.errors import FoldlinkError, error_for
from foldlink.runtime import logs
from foldlink.v1 import job_pb2
from foldlink.wire.records import Json, Record

logger = logging.getLogger(__name__)


class Ticket(Record, frozen=True):
    """What every part of a job knows of it.

    Attributes:
        id: The job's name without "jobs/". It is also the ID of its workflow.
        owner: Whose job it is. Artifacts, the cache and queue partitions are kept apart by owner.
        rank: Its place in every queue; lower runs first.
    """

    id: str
    owner: str
    rank: int


class StageRef(Record, frozen=True):
    """Names a stage: one call from a job to a tier.

    Attributes:
        job: The job's ID.
        id: The stage's ID, which is also that of the workflow that makes its call.
        title: What users see, such as "HBA [A]: search". It is unique within the job.
        tier: The tier that is called.
        method: The tier's method.
    """

    job: str
    id: str
    title: str
    tier: str
    method: str = ""


@dataclass(frozen=True)
class Success:
    """The outcome of a call or a step that gave a result."""

    result: Json

    def unwrap(self) -> Json:
        """Return the result."""
        return self.result

    def to_json(self) -> Json:
        return {"result": self.result}


@dataclass(frozen=True, kw_only=True)
class Failure:
    """The outcome of a call, a step or a job that raised an error."""

    message: str
    reason: str = FoldlinkError.reason

    @classmethod
    def of(cls, error: FoldlinkError) -> Self:
        return cls(reason=error.reason, message=error.message)

    @classmethod
    def unexpected(cls, error: Exception, job_id: str = "") -> Self:
        """Log a bug in the gateway with its traceback, and describe it for the caller."""
        details = logs.fields(job=job_id)
        logger.error("the gateway failed unexpectedly", exc_info=error, extra=details)
        return cls(message=f"the gateway failed unexpectedly: {error!r}")

    def unwrap(self) -> NoReturn:
        """Raise the error again, as its original type."""
        raise error_for(self.reason, self.message)

    def to_json(self) -> Json:
        return {"error": {"reason": self.reason, "message": self.message}}


@dataclass(frozen=True)
class Cancellation:
    """How a job ends when its owner stops it."""


Outcome = Success | Failure
Ending = job_pb2.JobResult | Failure | Cancellation


def outcome_from_json(stored: Json) -> Outcome:
    return Failure(**stored["error"]) if "error" in stored else Success(stored["result"])


async def outcome_of(work: Awaitable[Json]) -> Outcome:
    """Await `work`, and return a FoldlinkError as a value instead of raising it."""
    try:
        return Success(await work)
    except FoldlinkError as error:
        return Failure.of(error)


def final_state(ending: Ending) -> job_pb2.JobState.ValueType:
    match ending:
        case Failure():
            return job_pb2.JOB_STATE_FAILED
        case Cancellation():
            return job_pb2.JOB_STATE_CANCELLED
        case _:
            return job_pb2.JOB_STATE_SUCCEEDED
