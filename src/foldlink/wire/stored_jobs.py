"""A job as the gateway stores it, to and from the messages of JobService."""

from collections.abc import Iterator, Mapping
from typing import Annotated

from google.protobuf.message import Message

from foldlink.core.limits import MAX_LABEL_CHARACTERS
from foldlink.plan.job import Plan
from foldlink.plan.screen.plan import ScreenPlan
from foldlink.v1 import job_pb2
from foldlink.v1.common_pb2 import Input
from foldlink.wire.records import AsJson, Record


class StoredJob(Record, frozen=True):
    """A row of the job store's table of jobs.

    Attributes:
        number: Counts up as jobs are accepted.
        id: The job's name without "jobs/".
        spec_digest: What tells a repeated request from a reused request ID.
        state: A JobState.
        created: Seconds since 1970.
        ended: Seconds since 1970; None while the job is live.
        description: The fields of its Job that never change.
        error: Set if it has failed.
        result: Set if it has succeeded, unless the row was read without it.
    """

    number: int
    id: str
    spec_digest: str
    state: int
    created: float
    ended: float | None
    description: Annotated[job_pb2.Job, AsJson]
    error: Annotated[job_pb2.JobError, AsJson] | None
    result: Annotated[job_pb2.JobResult, AsJson] | None = None


def describe_job(request: job_pb2.CreateJobRequest, plan: Plan | ScreenPlan) -> job_pb2.Job:
    """Return the fields of a new job that never change."""
    if isinstance(plan, ScreenPlan):
        names = f"screen of {len(plan.pairs):,} pairs"
    else:
        names = " + ".join(dict.fromkeys(subunit.name for subunit in plan.subunits))
    return job_pb2.Job(
        display_name=request.display_name or names[:MAX_LABEL_CHARACTERS],
        labels=request.labels,
        priority=request.priority or job_pb2.PRIORITY_NORMAL,
        notices=plan.notices,
        is_screen=request.spec.HasField("screen"),
    )


def encode_job(stored: StoredJob, keep_days: float) -> job_pb2.Job:
    """Describe a job without its stages. `keep_days` is how long it is kept once it has ended."""
    job = job_pb2.Job(
        name=f"jobs/{stored.id}",
        state=job_pb2.JobState.ValueType(stored.state),
        error=stored.error,
        result=stored.result,
    )
    job.MergeFrom(stored.description)
    job.create_time.FromMicroseconds(int(stored.created * 1e6))
    if stored.ended:
        job.end_time.FromMicroseconds(int(stored.ended * 1e6))
        job.expire_time.FromSeconds(int(stored.ended + 86_400 * keep_days))
    return job


def inputs_in(message: Message) -> Iterator[Input]:
    """Yield every file that a message holds, in whichever field and however deep."""
    if isinstance(message, Input):
        yield message
        return
    for field, value in message.ListFields():
        parts = value if field.is_repeated else [value]
        for part in parts.values() if isinstance(parts, Mapping) else parts:
            if isinstance(part, Message):
                yield from inputs_in(part)
