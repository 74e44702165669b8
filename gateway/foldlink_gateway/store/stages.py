"""A job's stages in the job store, and the cache through which equal calls are computed once."""

import functools
import time
from collections.abc import Callable
from typing import Any, Literal, TypedDict

import sqlalchemy as sa

from foldlink.core.errors import CancelledError
from foldlink.v1 import job_pb2
from foldlink_gateway.store import jobs, references
from foldlink_gateway.store.database import Insert, insert_new, upsert
from foldlink_gateway.store.records import Record, decode
from foldlink_gateway.store.tables import CACHE, STAGES


class StageRef(TypedDict):
    job: str
    id: str
    title: str
    tier: str


Turn = Literal["queued", "queued before", "wait"]
_ENDED: Record = {"error": {"reason": CancelledError.reason, "message": "the job has ended"}}

_IS_LIVE = sa.and_(
    STAGES.c.id == sa.bindparam("stage_id"),
    sa.or_(*(STAGES.c.state == state for state in jobs.LIVE)),
)
_EARLIER = sa.select(STAGES.c.dispatched, STAGES.c.outcome).where(
    STAGES.c.id == sa.bindparam("stage_id")
)
_UPDATE = STAGES.update().where(_IS_LIVE)
_IS_OURS = sa.and_(CACHE.c.job == sa.bindparam("job_id"), CACHE.c.stage == sa.bindparam("stage_id"))
_KEEP_PROMISE, _BREAK_PROMISE = CACHE.update().where(_IS_OURS), CACHE.delete().where(_IS_OURS)
# Locked, so that the job that made it is not deleted before this one holds its artifacts.
_LOOK_UP = CACHE.select().where(CACHE.c.key == sa.bindparam("key")).with_for_update(read=True)
_LIST = sa.select(*(column for column in STAGES.c if column.name != "outcome"))
_LIST = _LIST.where(STAGES.c.job == sa.bindparam("job_id")).order_by(STAGES.c.created)


def claim(
    connection: sa.Connection,
    stage: StageRef,
    key: str | None,
    enqueue: Callable[[sa.Connection], None],
) -> Turn | Record:
    """Queue the stage's call, unless an equal one has been. Return the outcome if there is one."""
    if earlier := _earlier(connection, stage):
        return earlier
    entry = _promise(connection, key, stage["job"], stage["id"], None) if key else None
    if entry is None:
        _list(connection, stage, key, {}, dispatched=True)
        enqueue(connection)
        return "queued"
    if entry.result is None:
        _list(connection, stage, key, {"activity": "waiting for an equal call"}, cached=True)
        return "wait"
    outcome = {"result": entry.result}
    description = _describe(stage, entry.result)
    _list(
        connection,
        stage,
        key,
        {},
        cached=True,
        state=job_pb2.JOB_STATE_SUCCEEDED,
        description=description,
        outcome=outcome,
    )
    references.hold(connection, stage["job"], outcome)
    return outcome


def hold_back(connection: sa.Connection, stage: StageRef, activity: str) -> Turn | Record:
    """List the stage as waiting, and queue nothing."""
    if earlier := _earlier(connection, stage):
        return earlier
    _list(connection, stage, None, {"activity": activity})
    return "wait"


def is_promised(connection: sa.Connection, key: str) -> bool:
    query = sa.select(CACHE.c.key).where(CACHE.c.key == key, CACHE.c.result.is_(None))
    return connection.scalar(query) is not None


def report(connection: sa.Connection, stage: StageRef, state: int, progress: Record) -> bool:
    """Return whether the stage is still wanted."""
    description = _describe(stage, {}) | {"progress": progress}
    values = {"stage_id": stage["id"], "state": state, "description": description}
    return bool(connection.execute(_UPDATE, values).rowcount)


def finish(
    connection: sa.Connection, stage: StageRef, outcome: Record, seconds: float, *, reusable: bool
) -> bool:
    """Return whether it was this call that ended the stage."""
    result = outcome.get("result")
    values = {
        "stage_id": stage["id"],
        "state": job_pb2.JOB_STATE_FAILED if result is None else job_pb2.JOB_STATE_SUCCEEDED,
        "description": _describe(stage, result or {}) | {"seconds": round(seconds, 2)},
        "outcome": outcome,
    }
    if not (
        jobs.keep_running(connection, stage["job"]) and connection.execute(_UPDATE, values).rowcount
    ):
        return False
    references.hold(connection, stage["job"], result)
    ours = {"job_id": stage["job"], "stage_id": stage["id"]}
    if result is not None and reusable:
        connection.execute(_KEEP_PROMISE, ours | {"result": result})
    else:
        connection.execute(_BREAK_PROMISE, ours)
    return True


def outcomes(connection: sa.Connection, stage_ids: list[str]) -> dict[str, Record]:
    """Return those of the stages that have ended, or that have gone with their jobs."""
    query = sa.select(STAGES.c.id, STAGES.c.state, STAGES.c.outcome).where(
        STAGES.c.id.in_(stage_ids)
    )
    ended = dict.fromkeys(stage_ids, _ENDED)
    for row in connection.execute(query):
        if row.state in jobs.LIVE:
            del ended[row.id]
        elif row.outcome:
            ended[row.id] = row.outcome
    return ended


def abandon(connection: sa.Connection, job_id: str) -> None:
    """Cancel the live stages of a job that has ended. Their calls watch for that."""
    connection.execute(CACHE.delete().where(CACHE.c.job == job_id, CACHE.c.result.is_(None)))
    update = STAGES.update().where(STAGES.c.job == job_id, STAGES.c.state.in_(jobs.LIVE))
    connection.execute(update.values(state=job_pb2.JOB_STATE_CANCELLED))


def forget_results(connection: sa.Connection, job_id: str) -> None:
    """Take out of the cache all that a job made or was given."""
    keys = sa.select(STAGES.c.cache_key).where(STAGES.c.job == job_id)
    connection.execute(CACHE.delete().where(CACHE.c.key.in_(keys), CACHE.c.result.is_not(None)))


def settle(connection: sa.Connection, job_id: str, key: str, proposal: int) -> int:
    """Return what was first proposed under `key`."""
    if not jobs.keep_running(connection, job_id):
        return proposal
    entry = _promise(connection, key, job_id, "", proposal)
    return int(entry.result) if entry else proposal


def of_job(connection: sa.Connection, job_id: str) -> list[job_pb2.Stage]:
    listed = []
    for row in connection.execute(_LIST, {"job_id": job_id}):
        stage = decode(row.description, job_pb2.Stage)
        stage.tier, stage.state, stage.cached = row.tier, row.state, row.cached
        if row.state not in jobs.LIVE:
            stage.ClearField("progress")
        listed.append(stage)
    return listed


def _promise(
    connection: sa.Connection, key: str, job_id: str, stage_id: str, result: object
) -> sa.Row[Any] | None:
    """Make a new entry, or return the one that is there."""
    insert = insert_new(connection, CACHE)
    values = {"key": key, "job": job_id, "stage": stage_id, "result": result}
    if connection.execute(insert, values).first():
        return None
    return connection.execute(_LOOK_UP, {"key": key}).first()


def _earlier(connection: sa.Connection, stage: StageRef) -> Turn | Record | None:
    """Lock the job, and return what an earlier run of it has settled for this stage."""
    if not jobs.keep_running(connection, stage["job"]):
        return _ENDED
    row = connection.execute(_EARLIER, {"stage_id": stage["id"]}).first()
    if row and row.outcome:
        return dict(row.outcome)
    return "queued before" if row and row.dispatched else None


def _list(
    connection: sa.Connection, stage: StageRef, key: str | None, progress: Record, **given: object
) -> None:
    values = {
        "id": stage["id"],
        "job": stage["job"],
        "tier": stage["tier"],
        "created": time.time(),
        "state": job_pb2.JOB_STATE_QUEUED,
        "cached": False,
        "dispatched": False,
        "cache_key": key,
        "description": _describe(stage, {}) | {"progress": progress},
        "outcome": None,
        **given,
    }
    connection.execute(_replacing(upsert(connection, STAGES)), values)


@functools.cache
def _replacing(insert: Insert) -> Insert:
    changed = {column.name: column for column in insert.excluded if column.name != "created"}
    return insert.on_conflict_do_update(index_elements=["id"], set_=changed)


def _describe(stage: StageRef, result: Record) -> Record:
    return {"title": stage["title"], "provenance": result.get("provenance")}
