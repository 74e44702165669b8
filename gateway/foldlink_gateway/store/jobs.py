"""Jobs in the job store. A job's row is the truth about it, and it ends exactly once."""

import re
import time
from typing import Any

import sqlalchemy as sa

from foldlink.core.errors import InputError, NotFoundError, QuotaError
from foldlink.v1 import job_pb2
from foldlink.wire.records import message_to_json
from foldlink.wire.stored_jobs import StoredJob
from foldlink_gateway.store import references
from foldlink_gateway.store.database import insert_new, upsert
from foldlink_gateway.store.records import Ending, Failure, final_state
from foldlink_gateway.store.tables import JOBS, LABELS, OWNERS

LIVE = (job_pb2.JOB_STATE_QUEUED, job_pb2.JOB_STATE_RUNNING)
_DEFAULT_PAGE, _LARGEST_PAGE = 100, 1000
_EXPIRED_AT_ONCE = 200
_WITHOUT_RESULT = sa.select(*(column for column in JOBS.c if column.name != "result"))
_IS_LIVE = sa.and_(JOBS.c.id == sa.bindparam("job_id"), JOBS.c.ended.is_(None))
_START = JOBS.update().where(_IS_LIVE).values(state=job_pb2.JOB_STATE_RUNNING)
_END = JOBS.update().where(_IS_LIVE).returning(JOBS.c.owner)


def add(
    connection: sa.Connection,
    description: job_pb2.Job,
    *,
    job_id: str,
    owner: str,
    request_id: str,
    spec_digest: str,
    max_live_jobs: int,
) -> StoredJob | None:
    """Store a queued job.

    Args:
        connection: An open transaction.
        description: The fields of the job that never change.
        job_id: A new ID.
        owner: Whose job it is.
        request_id: The caller's own name for the request, or "".
        spec_digest: What tells a repeated request from a reused `request_id`.
        max_live_jobs: How many jobs an owner may have waiting or running.

    Returns:
        The job, or None if its owner has used `request_id` before.

    Raises:
        QuotaError: The owner has too many live jobs.
    """
    values = {
        "id": job_id,
        "owner": owner,
        "request_id": request_id or None,
        "spec_digest": spec_digest,
        "state": job_pb2.JOB_STATE_QUEUED,
        "created": time.time(),
        "description": message_to_json(description),
    }
    if (row := connection.execute(insert_new(connection, JOBS), values).first()) is None:
        return None
    if _count_live(connection, owner, +1) > max_live_jobs:
        raise QuotaError(f"you have {max_live_jobs:,} jobs waiting or running, which is the limit")
    if labels := [{"job": job_id, "key": k, "value": v} for k, v in description.labels.items()]:
        connection.execute(LABELS.insert(), labels)
    return _from_row(row)


def lock_owner(connection: sa.Connection, owner: str) -> None:
    """Let no job of `owner` be added or ended until this transaction ends."""
    _count_live(connection, owner, 0)


def lock_if_live(connection: sa.Connection, job_id: str) -> bool:
    """Return whether a job is live. If so it is now running, and cannot end in this transaction."""
    return bool(connection.execute(_START, {"job_id": job_id}).rowcount)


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


def find(connection: sa.Connection, owner: str, name: str) -> StoredJob:
    """Return the job called `name`, with its result.

    Raises:
        NotFoundError: There is no such job, or it is another owner's.
    """
    if found := re.fullmatch("jobs/([0-9a-f]{32})", name):
        query = JOBS.select().where(JOBS.c.id == found[1], JOBS.c.owner == owner)
        if row := connection.execute(query).first():
            return _from_row(row)
    raise NotFoundError(f"there is no job {name!r}", field="name")


def find_request(connection: sa.Connection, owner: str, request_id: str) -> StoredJob | None:
    """Return the job that an earlier request with this ID made, without its result."""
    query = _WITHOUT_RESULT.where(JOBS.c.owner == owner, JOBS.c.request_id == request_id)
    row = connection.execute(query).first()
    return _from_row(row) if row else None


def page(
    connection: sa.Connection, owner: str, request: job_pb2.ListJobsRequest
) -> tuple[list[StoredJob], str]:
    """Return a page of jobs, newest first and without results, and the token of the next."""
    query = _WITHOUT_RESULT.where(JOBS.c.owner == owner).order_by(JOBS.c.number.desc())
    if request.page_token:
        if not re.fullmatch("[0-9]{1,18}", request.page_token):
            raise InputError("this is not the token of a page", field="page_token")
        query = query.where(JOBS.c.number < int(request.page_token))
    if request.states:
        query = query.where(JOBS.c.state.in_(set(request.states)))
    if request.HasField("min_end_time"):
        since = request.min_end_time
        query = query.where(JOBS.c.ended >= since.seconds + since.nanos / 1e9 - 1e-6)
    for key, value in request.labels.items():
        labelled = sa.select(LABELS.c.job).where(LABELS.c.key == key, LABELS.c.value == value)
        query = query.where(JOBS.c.id.in_(labelled))
    size = min(request.page_size or _DEFAULT_PAGE, _LARGEST_PAGE)
    found = [_from_row(row) for row in connection.execute(query.limit(size + 1))]
    return found[:size], str(found[size - 1].number) if len(found) > size else ""


def delete(connection: sa.Connection, job_id: str) -> None:
    """Delete a job with its labels, stages, cache entries and artifact references."""
    connection.execute(JOBS.delete().where(JOBS.c.id == job_id))


def expire(connection: sa.Connection, ended_before: float) -> int:
    """Delete some of the jobs that ended before a time (seconds since 1970). Return how many."""
    old = sa.select(JOBS.c.id).where(JOBS.c.ended < ended_before).limit(_EXPIRED_AT_ONCE)
    return connection.execute(JOBS.delete().where(JOBS.c.id.in_(old))).rowcount


def _count_live(connection: sa.Connection, owner: str, change: int) -> int:
    """Change an owner's count of live jobs, which locks it. Return the new count."""
    insert = upsert(connection, OWNERS).values(owner=owner, live_jobs=change)
    update = insert.on_conflict_do_update(
        index_elements=["owner"], set_={"live_jobs": OWNERS.c.live_jobs + change}
    )
    return int(connection.execute(update.returning(OWNERS.c.live_jobs)).scalar_one())


def _from_row(row: sa.Row[Any]) -> StoredJob:
    return StoredJob.from_json(row._asdict())
