"""A job's stages. A stage's row shows users its progress, and is its call's checkpoint."""

import functools
import time
from collections.abc import Callable, Collection
from enum import Enum, auto

import sqlalchemy as sa

from foldlink.core.errors import CancelledError
from foldlink.v1 import job_pb2
from foldlink.v1.common_pb2 import Progress
from foldlink.wire.records import Json, message_from_json, message_to_json
from foldlink_gateway.store import cache, jobs, references
from foldlink_gateway.store.database import Insert, upsert
from foldlink_gateway.store.records import Failure, Outcome, StageRef, Success, outcome_from_json
from foldlink_gateway.store.tables import STAGES


class Claim(Enum):
    """Where a stage stands when it has no outcome yet."""

    QUEUED = auto()  # Its call was queued just now.
    ALREADY_QUEUED = auto()  # By an earlier run of the same job.
    WAITING = auto()  # For an equal call or for a replica. It must be claimed again.


_JOB_ENDED = Failure(reason=CancelledError.reason, message="the job has ended")
_HAS_ID = STAGES.c.id == sa.bindparam("stage_id")
_CHECKPOINT = sa.select(STAGES.c.dispatched, STAGES.c.outcome).where(_HAS_ID)
_UPDATE_LIVE = STAGES.update().where(
    _HAS_ID, sa.or_(*(STAGES.c.state == state for state in jobs.LIVE))
)
_OF_JOB = (
    sa.select(*(column for column in STAGES.c if column.name != "outcome"))
    .where(STAGES.c.job == sa.bindparam("job_id"))
    .order_by(STAGES.c.created)
)


def claim(
    connection: sa.Connection,
    stage: StageRef,
    cache_key: str | None,
    enqueue: Callable[[sa.Connection], None],
) -> Claim | Outcome:
    """Queue a stage's call, unless this job or an equal call has done so.

    Args:
        connection: An open transaction.
        stage: The stage to list.
        cache_key: What equal calls share; None if the result must not be reused.
        enqueue: Queues the call in this same transaction.

    Returns:
        The outcome, if an earlier run or the cache has it. Otherwise, where the stage stands.
    """
    if checkpoint := _read_checkpoint(connection, stage):
        return checkpoint
    entry = cache.reserve(connection, cache_key, stage) if cache_key else None
    if entry is None:
        _write(connection, stage, cache_key=cache_key, dispatched=True)
        enqueue(connection)
        return Claim.QUEUED
    if entry.result is None:
        activity = "waiting for an equal call"
        _write(connection, stage, cache_key=cache_key, cached=True, activity=activity)
        return Claim.WAITING
    outcome = Success(entry.result)
    _write(connection, stage, cache_key=cache_key, cached=True, outcome=outcome)
    references.add(connection, stage.job, outcome.result)
    return outcome


def postpone(connection: sa.Connection, stage: StageRef, activity: str) -> Claim | Outcome:
    """As `claim`, but queue nothing: list the stage as waiting, for the reason in `activity`."""
    if checkpoint := _read_checkpoint(connection, stage):
        return checkpoint
    _write(connection, stage, activity=activity)
    return Claim.WAITING


def report(connection: sa.Connection, stage: StageRef, state: int, progress: Progress) -> bool:
    """Store a stage's JobState and progress. Return whether the stage is still wanted."""
    description = _describe(stage, progress=progress)
    values = {"stage_id": stage.id, "state": state, "description": description}
    return bool(connection.execute(_UPDATE_LIVE, values).rowcount)


def finish(
    connection: sa.Connection, stage: StageRef, outcome: Outcome, seconds: float, *, reusable: bool
) -> bool:
    """End a stage, and settle its pending cache entry.

    Args:
        connection: An open transaction.
        stage: The stage whose call has returned.
        outcome: What the tier answered.
        seconds: How long the replica took.
        reusable: Whether the replica had the revision that is in the cache key.

    Returns:
        Whether it was this call that ended the stage.
    """
    succeeded = isinstance(outcome, Success)
    values = {
        "stage_id": stage.id,
        "state": job_pb2.JOB_STATE_SUCCEEDED if succeeded else job_pb2.JOB_STATE_FAILED,
        "description": _describe(stage, outcome=outcome, seconds=round(seconds, 2)),
        "outcome": outcome.to_json(),
    }
    if not jobs.lock_if_live(connection, stage.job):
        return False
    if not connection.execute(_UPDATE_LIVE, values).rowcount:
        return False
    if isinstance(outcome, Success):
        references.add(connection, stage.job, outcome.result)
    if isinstance(outcome, Success) and reusable:
        cache.complete(connection, stage, outcome.result)
    else:
        cache.release(connection, stage)
    return True


def outcomes(connection: sa.Connection, stage_ids: list[str]) -> dict[str, Outcome]:
    """Return the outcomes of those stages that have ended, or were deleted with their jobs."""
    query = sa.select(STAGES.c.id, STAGES.c.state, STAGES.c.outcome)
    ended: dict[str, Outcome] = dict.fromkeys(stage_ids, _JOB_ENDED)
    for row in connection.execute(query.where(STAGES.c.id.in_(stage_ids))):
        if row.state in jobs.LIVE:
            del ended[row.id]
        elif row.outcome:
            ended[row.id] = outcome_from_json(row.outcome)
    return ended


def cancel_all(connection: sa.Connection, job_ids: Collection[str]) -> None:
    """Cancel the live stages of jobs that have ended. Their calls watch for that, and hang up."""
    cache.release_all(connection, job_ids)
    update = STAGES.update().where(STAGES.c.job.in_(job_ids), STAGES.c.state.in_(jobs.LIVE))
    connection.execute(update.values(state=job_pb2.JOB_STATE_CANCELLED))


def of_job(connection: sa.Connection, job_id: str) -> list[job_pb2.Stage]:
    """List a job's stages, oldest first."""
    listed = []
    for row in connection.execute(_OF_JOB, {"job_id": job_id}):
        stage = message_from_json(row.description, job_pb2.Stage)
        stage.tier, stage.state, stage.cached = row.tier, row.state, row.cached
        if row.state not in jobs.LIVE:
            stage.ClearField("progress")
        listed.append(stage)
    return listed


def _read_checkpoint(connection: sa.Connection, stage: StageRef) -> Claim | Outcome | None:
    """Lock the job, and return what an earlier run of it has settled for this stage."""
    if not jobs.lock_if_live(connection, stage.job):
        return _JOB_ENDED
    row = connection.execute(_CHECKPOINT, {"stage_id": stage.id}).first()
    if row and row.outcome:
        return outcome_from_json(row.outcome)
    return Claim.ALREADY_QUEUED if row and row.dispatched else None


def _write(
    connection: sa.Connection,
    stage: StageRef,
    *,
    cache_key: str | None = None,
    cached: bool = False,
    dispatched: bool = False,
    activity: str = "",
    outcome: Success | None = None,
) -> None:
    """Write the whole of a stage's row. One that exists keeps its place in the job's list."""
    values = {
        "id": stage.id,
        "job": stage.job,
        "tier": stage.tier,
        "created": time.time(),
        "state": job_pb2.JOB_STATE_SUCCEEDED if outcome else job_pb2.JOB_STATE_QUEUED,
        "cached": cached,
        "dispatched": dispatched,
        "cache_key": cache_key,
        "description": _describe(stage, progress=Progress(activity=activity), outcome=outcome),
        "outcome": outcome.to_json() if outcome else None,
    }
    connection.execute(_replacing(upsert(connection, STAGES)), values)


@functools.cache
def _replacing(insert: Insert) -> Insert:
    changed = {column.name: column for column in insert.excluded if column.name != "created"}
    return insert.on_conflict_do_update(index_elements=["id"], set_=changed)


def _describe(
    stage: StageRef,
    *,
    progress: Progress | None = None,
    outcome: Outcome | None = None,
    seconds: float = 0.0,
) -> Json:
    """Return the fields of a Stage message that have no column of their own."""
    description = message_to_json(
        job_pb2.Stage(title=stage.title, progress=progress, seconds=seconds)
    )
    if outcome is None:
        description["method"] = stage.method  # For the metrics alone.
    if isinstance(outcome, Success):
        description["provenance"] = outcome.result.get("provenance")
    return description
