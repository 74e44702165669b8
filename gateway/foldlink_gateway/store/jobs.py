"""Jobs in the job store. A job's row is the truth about it, and it ends exactly once."""

import functools
import re
import time
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from foldlink.core.errors import NotFoundError, QuotaError
from foldlink.v1 import job_pb2
from foldlink.wire.records import Json, message_to_json
from foldlink.wire.stored_jobs import StoredJob
from foldlink_gateway.store import references
from foldlink_gateway.store.database import Insert, insert_new, upsert
from foldlink_gateway.store.records import Ending, Failure, final_state
from foldlink_gateway.store.tables import JOBS, LABELS, OWNERS

LIVE = (job_pb2.JOB_STATE_QUEUED, job_pb2.JOB_STATE_RUNNING)
_EXPIRED_AT_ONCE = 200
_NO_END = {"ended": None, "error": None}
_WITHOUT_RESULT = sa.select(*(column for column in JOBS.c if column.name != "result"))
_FIND = JOBS.select().where(JOBS.c.id == sa.bindparam("job_id"))
_FIND_REQUESTS = _WITHOUT_RESULT.where(
    JOBS.c.owner == sa.bindparam("owner"), JOBS.c.request_id.in_(sa.bindparam("request_ids"))
)
# The sum keeps the planner from the index of end times, in which all waiting jobs look alike.
_NOT_ENDED = (JOBS.c.ended + sa.literal_column("0")).is_(None)
_IS_LIVE = sa.and_(JOBS.c.id == sa.bindparam("job_id"), _NOT_ENDED)
# Whoever locks several jobs takes them in the same order, and so cannot deadlock.
_LOCK_IN_ORDER = (
    sa.select(JOBS.c.number)
    .where(JOBS.c.id.in_(sa.bindparam("job_ids")), _NOT_ENDED)
    .order_by(JOBS.c.id)
    .with_for_update(key_share=True)
)
_UPDATE_LIVE = JOBS.update().where(JOBS.c.number.in_(_LOCK_IN_ORDER)).returning(JOBS.c.id)
_ADD_LABELS = LABELS.insert()
_END = JOBS.update().where(_IS_LIVE).returning(JOBS.c.owner)


@dataclass(frozen=True, kw_only=True)
class NewJob:
    """A job to store.

    Attributes:
        id: A new ID.
        description: The fields of the job that never change.
        request_id: The caller's own name for the request, or "".
        spec_digest: What tells a repeated request from a reused `request_id`.
    """

    id: str
    description: job_pb2.Job
    request_id: str = ""
    spec_digest: str = ""


def add_all(
    connection: sa.Connection, owner: str, new: Sequence[NewJob], *, max_live_jobs: int
) -> dict[str, StoredJob]:
    """Store some jobs of one owner as queued, numbered in their order.

    Returns:
        The jobs by ID, less any whose `request_id` the owner has used before.

    Raises:
        QuotaError: The owner would have more than `max_live_jobs` waiting or running.
    """
    rows: dict[str, Json] = {
        job.id: {
            "id": job.id,
            "owner": owner,
            "request_id": job.request_id or None,
            "spec_digest": job.spec_digest,
            "state": job_pb2.JOB_STATE_QUEUED,
            "created": time.time(),
            "description": message_to_json(job.description),
        }
        for job in new
    }
    inserted = connection.execute(insert_new(connection, JOBS, "id", "number"), [*rows.values()])
    added = {
        row.id: StoredJob.from_json(rows[row.id] | {"number": row.number, **_NO_END})
        for row in inserted
    }
    if added and _count_live(connection, owner, len(added)) > max_live_jobs:
        raise QuotaError(f"you have {max_live_jobs:,} jobs waiting or running, which is the limit")
    if labels := [
        {"job": job.id, "key": key, "value": value}
        for job in added.values()
        for key, value in job.description.labels.items()
    ]:
        connection.execute(_ADD_LABELS, labels)
    return added


def lock_if_live(connection: sa.Connection, job_id: str) -> bool:
    """Return whether a job is live. If so it is now running, and cannot end in this transaction."""
    return bool(lock_live(connection, [job_id]))


def lock_live(connection: sa.Connection, job_ids: Collection[str]) -> set[str]:
    """As `lock_if_live`, for several jobs. Return those that are live."""
    values = {"job_ids": list(job_ids), "state": job_pb2.JOB_STATE_RUNNING}
    return set(connection.scalars(_UPDATE_LIVE, values))


def end(connection: sa.Connection, job_id: str, ending: Ending) -> bool:
    """Store how a job ended. Return whether it was this call that ended it."""
    if isinstance(ending, job_pb2.JobResult):
        columns = {"result": message_to_json(ending)}
    else:
        columns = ending.to_json() if isinstance(ending, Failure) else {}
    values = {"job_id": job_id, "state": final_state(ending), "ended": time.time(), **columns}
    if (owner := connection.scalar(_END, values)) is None:
        return False
    references.add(connection, job_id, columns)
    _count_live(connection, owner, -1)
    return True


def cancel(connection: sa.Connection, owner: str, job_ids: Collection[str]) -> list[str]:
    """End some jobs of one owner as cancelled. Return those that this call ended."""
    values = {"job_ids": list(job_ids), "state": job_pb2.JOB_STATE_CANCELLED, "ended": time.time()}
    if ended := list(connection.scalars(_UPDATE_LIVE, values)):
        _count_live(connection, owner, -len(ended))
    return ended


def find(connection: sa.Connection, owner: str, name: str) -> StoredJob:
    """Return the job called `name`, with its result.

    Raises:
        NotFoundError: There is no such job, or it is another owner's.
    """
    if (row := connection.execute(_FIND, {"job_id": _id_of(name)}).first()) and row.owner == owner:
        return _from_row(row)
    raise NotFoundError(f"there is no job {name!r}", field="name")


def find_requests(
    connection: sa.Connection, owner: str, request_ids: Collection[str]
) -> dict[str, StoredJob]:
    """Return the jobs that earlier requests made, by request ID and without their results."""
    rows = connection.execute(_FIND_REQUESTS, {"owner": owner, "request_ids": list(request_ids)})
    return {row.request_id: _from_row(row) for row in rows}


def ids_of(connection: sa.Connection, owner: str, names: Iterable[str]) -> list[str]:
    """Return the IDs of those of the named jobs that exist and are the owner's."""
    query = sa.select(JOBS.c.id, JOBS.c.owner).where(JOBS.c.id.in_(set(map(_id_of, names))))
    return [row.id for row in connection.execute(query) if row.owner == owner]


def by_number(connection: sa.Connection, numbers: Sequence[int]) -> list[StoredJob]:
    """Return the jobs with these numbers, newest first and without their results."""
    query = _WITHOUT_RESULT.where(JOBS.c.number.in_(numbers)).order_by(JOBS.c.number.desc())
    return [_from_row(row) for row in connection.execute(query)]


def still_live(connection: sa.Connection, job_ids: Collection[str]) -> set[str]:
    """Return those of the jobs that have not ended."""
    rows = connection.execute(sa.select(JOBS.c.id, JOBS.c.state).where(JOBS.c.id.in_(job_ids)))
    return {row.id for row in rows if row.state in LIVE}


def delete(connection: sa.Connection, job_id: str) -> None:
    """Delete a job with its labels, stages, cache entries and artifact references."""
    connection.execute(JOBS.delete().where(JOBS.c.id == job_id))


def expire(connection: sa.Connection, ended_before: float) -> int:
    """Delete some of the jobs that ended before a time (seconds since 1970). Return how many."""
    old = sa.select(JOBS.c.id).where(JOBS.c.ended < ended_before).limit(_EXPIRED_AT_ONCE)
    return connection.execute(JOBS.delete().where(JOBS.c.id.in_(old))).rowcount


def _count_live(connection: sa.Connection, owner: str, change: int) -> int:
    """Change an owner's count of live jobs, which locks it. Return the new count."""
    values = {"owner": owner, "live_jobs": change}
    return int(connection.execute(_adding(upsert(connection, OWNERS)), values).scalar_one())


@functools.cache
def _adding(insert: Insert) -> sa.Insert:
    total = {"live_jobs": OWNERS.c.live_jobs + insert.excluded.live_jobs}
    update = insert.on_conflict_do_update(index_elements=["owner"], set_=total)
    return update.returning(OWNERS.c.live_jobs)


def _id_of(name: str) -> str:
    """Return the ID in a job's name, or "", which no job has."""
    return found[1] if (found := re.fullmatch("jobs/([0-9a-f]{32})", name)) else ""


def _from_row(row: sa.Row[Any]) -> StoredJob:
    return StoredJob.from_json(row._asdict())
