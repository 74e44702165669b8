"""The stage cache, through which equal calls are computed once.

An entry without a result is pending: one stage is computing it, and equal calls wait for that
stage. An entry belongs to the job that made it, and is deleted with that job.
"""

import hashlib
import json
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from foldlink.wire.records import Json
from foldlink_gateway.store.database import insert_new
from foldlink_gateway.store.records import StageRef
from foldlink_gateway.store.tables import CACHE, STAGES

_OF_STAGE = sa.and_(
    CACHE.c.job == sa.bindparam("job_id"), CACHE.c.stage == sa.bindparam("stage_id")
)
_COMPLETE, _RELEASE = CACHE.update().where(_OF_STAGE), CACHE.delete().where(_OF_STAGE)
# Locked, so that the job that made the entry is not deleted before the reader refers to its
# artifacts.
_LOOK_UP = CACHE.select().where(CACHE.c.key == sa.bindparam("key")).with_for_update(read=True)


@dataclass(frozen=True)
class Entry:
    """What an equal call has left in the cache. `result` is None while that call is pending."""

    result: Json | None


def digest(*values: object) -> str:
    """Make a key from JSON values."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def reserve(connection: sa.Connection, key: str, stage: StageRef) -> Entry | None:
    """Make a pending entry for `stage` to compute, unless the key has an entry.

    Returns:
        The entry that was there, or None if the stage must make the call.
    """
    row = _insert_or_get(connection, key, stage.job, stage.id, None)
    return Entry(row.result) if row else None


def is_pending(connection: sa.Connection, key: str) -> bool:
    query = sa.select(CACHE.c.key).where(CACHE.c.key == key, CACHE.c.result.is_(None))
    return connection.scalar(query) is not None


def complete(connection: sa.Connection, stage: StageRef, result: Json) -> None:
    """Put a result in the stage's pending entry, if it has one."""
    connection.execute(_COMPLETE, {"job_id": stage.job, "stage_id": stage.id, "result": result})


def release(connection: sa.Connection, stage: StageRef) -> None:
    """Delete the stage's pending entry, so that one of the waiting calls is made instead."""
    connection.execute(_RELEASE, {"job_id": stage.job, "stage_id": stage.id})


def release_all(connection: sa.Connection, job_ids: Collection[str]) -> None:
    """Delete all the pending entries of some jobs."""
    connection.execute(CACHE.delete().where(CACHE.c.job.in_(job_ids), CACHE.c.result.is_(None)))


def evict_results(connection: sa.Connection, job_id: str) -> None:
    """Delete every result that a job computed or was given."""
    keys = sa.select(STAGES.c.cache_key).where(STAGES.c.job == job_id)
    connection.execute(CACHE.delete().where(CACHE.c.key.in_(keys), CACHE.c.result.is_not(None)))


def first_choice(connection: sa.Connection, key: str, job_id: str, proposal: int) -> int:
    """Return the number that was first proposed under `key`, by this job or another."""
    row = _insert_or_get(connection, key, job_id, "", proposal)
    return int(row.result) if row else proposal


def _insert_or_get(
    connection: sa.Connection, key: str, job_id: str, stage_id: str, result: int | None
) -> sa.Row[Any] | None:
    values = {"key": key, "job": job_id, "stage": stage_id, "result": result}
    if connection.execute(insert_new(connection, CACHE), values).first():
        return None
    return connection.execute(_LOOK_UP, {"key": key}).first()
