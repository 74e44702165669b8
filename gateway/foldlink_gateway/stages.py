"""A job's stages in the job store, and the cache through which equal calls are computed once."""

import time
from typing import Any, Literal, TypedDict

import sqlalchemy as sa

from foldlink.v1 import job_pb2
from foldlink_gateway import holds, jobs
from foldlink_gateway.database import upsert
from foldlink_gateway.records import Record, decode
from foldlink_gateway.tables import CACHE, STAGES


class StageRef(TypedDict):
    job: str
    id: str
    title: str
    tier: str


Turn = Literal["compute", "wait", "ended"]

_IS_LIVE = sa.and_(
    STAGES.c.job == sa.bindparam("job_id"),
    STAGES.c.id == sa.bindparam("stage_id"),
    sa.or_(*(STAGES.c.state == state for state in jobs.LIVE)),
)
_UPDATE = STAGES.update().where(_IS_LIVE)
_IS_OURS = sa.and_(CACHE.c.job == sa.bindparam("job_id"), CACHE.c.stage == sa.bindparam("stage_id"))
_KEEP_PROMISE, _BREAK_PROMISE = CACHE.update().where(_IS_OURS), CACHE.delete().where(_IS_OURS)
# Locked, so that the job that made it is not deleted before this one holds its artifacts.
_LOOK_UP = CACHE.select().where(CACHE.c.key == sa.bindparam("key")).with_for_update(read=True)
_LIST = sa.select(*(column for column in STAGES.c if column.name != "outcome"))
_LIST = _LIST.where(STAGES.c.job == sa.bindparam("job_id")).order_by(STAGES.c.created)


def claim(
    connection: sa.Connection, stage: StageRef, key: str | None, activity: str = ""
) -> Turn | Record:
    """List the stage as queued. Return the result of an equal call, or else what to do."""
    if not jobs.keep_running(connection, stage["job"]):
        return "ended"
    entry = _promise(connection, key, stage["job"], stage["id"], None) if key else None
    cached = entry is not None and entry.stage != stage["id"]
    result: Record | None = entry.result if entry else None
    activity = "waiting for an equal call" if cached else activity
    values = {
        "state": job_pb2.JOB_STATE_QUEUED if result is None else job_pb2.JOB_STATE_SUCCEEDED,
        "cached": cached,
        "cache_key": key,
        "description": _describe(stage, result or {})
        | ({"progress": {"activity": activity}} if activity and result is None else {}),
    }
    insert = upsert(connection, STAGES)
    connection.execute(
        insert.on_conflict_do_update(
            index_elements=["job", "id"], set_={k: insert.excluded[k] for k in values}
        ),
        values
        | {"job": stage["job"], "id": stage["id"], "tier": stage["tier"], "created": time.time()},
    )
    if result is None:
        return "wait" if cached else "compute"
    holds.hold(connection, stage["job"], result)
    return result


def promiser(connection: sa.Connection, key: str) -> str | None:
    """Return the ID of the stage that is computing an entry, if one is."""
    query = sa.select(CACHE.c.stage).where(CACHE.c.key == key, CACHE.c.result.is_(None))
    return connection.scalar(query)  # type: ignore[no-any-return]


def break_promise(connection: sa.Connection, key: str, stage_id: str) -> None:
    ours = CACHE.c.key == key, CACHE.c.stage == stage_id, CACHE.c.result.is_(None)
    connection.execute(CACHE.delete().where(*ours))


def report(connection: sa.Connection, stage: StageRef, state: int, progress: Record) -> bool:
    """Return whether the stage is still wanted."""
    description = _describe(stage, {}) | {"progress": progress}
    values = _identify(stage) | {"state": state, "description": description}
    return bool(connection.execute(_UPDATE, values).rowcount)


def kept_outcome(connection: sa.Connection, stage: StageRef) -> Record | None:
    query: sa.Select[Record] = sa.select(STAGES.c.outcome)
    return connection.scalar(query.where(STAGES.c.job == stage["job"], STAGES.c.id == stage["id"]))


def finish(
    connection: sa.Connection, stage: StageRef, outcome: Record, seconds: float, *, reusable: bool
) -> None:
    if not jobs.keep_running(connection, stage["job"]):
        return
    result = outcome.get("result")
    state = job_pb2.JOB_STATE_FAILED if result is None else job_pb2.JOB_STATE_SUCCEEDED
    description = _describe(stage, result or {}) | {"seconds": round(seconds, 2)}
    values = {"state": state, "description": description, "outcome": outcome}
    connection.execute(_UPDATE, _identify(stage) | values)
    holds.hold(connection, stage["job"], result)
    if result is not None and reusable:
        connection.execute(_KEEP_PROMISE, _identify(stage) | {"result": result})
    else:
        connection.execute(_BREAK_PROMISE, _identify(stage))


def abandon(connection: sa.Connection, job_id: str) -> list[str]:
    """Cancel the live stages of a job that has ended, and return their IDs."""
    connection.execute(CACHE.delete().where(CACHE.c.job == job_id, CACHE.c.result.is_(None)))
    update = STAGES.update().where(STAGES.c.job == job_id, STAGES.c.state.in_(jobs.LIVE))
    cancel = update.values(state=job_pb2.JOB_STATE_CANCELLED).returning(STAGES.c.id)
    return list(connection.scalars(cancel))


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
    insert = upsert(connection, CACHE).on_conflict_do_nothing().returning(CACHE.c.key)
    values = {"key": key, "job": job_id, "stage": stage_id, "result": result}
    if connection.execute(insert, values).first():
        return None
    return connection.execute(_LOOK_UP, {"key": key}).first()


def _identify(stage: StageRef) -> Record:
    return {"job_id": stage["job"], "stage_id": stage["id"]}


def _describe(stage: StageRef, result: Record) -> Record:
    return {"title": stage["title"], "provenance": result.get("provenance")}
