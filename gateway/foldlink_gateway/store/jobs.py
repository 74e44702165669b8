"""Jobs in the job store. A job's row is the truth about it, and it ends exactly once."""

import re
import time
from typing import Any

import sqlalchemy as sa

from foldlink.core.errors import InputError, NotFoundError, QuotaError
from foldlink.v1 import job_pb2
from foldlink_gateway.store import references
from foldlink_gateway.store.database import insert_new, upsert
from foldlink_gateway.store.records import Record, decode, encode
from foldlink_gateway.store.tables import JOBS, LABELS, OWNERS

LIVE = (job_pb2.JOB_STATE_QUEUED, job_pb2.JOB_STATE_RUNNING)
_DEFAULT_PAGE, _LARGEST_PAGE = 100, 1000
_BRIEF = sa.select(*(column for column in JOBS.c if column.name != "result"))
_IS_LIVE = sa.and_(JOBS.c.id == sa.bindparam("job_id"), JOBS.c.ended.is_(None))
_START = JOBS.update().where(_IS_LIVE).values(state=job_pb2.JOB_STATE_RUNNING)
_END = JOBS.update().where(_IS_LIVE).returning(JOBS.c.owner)


def add(
    connection: sa.Connection, row: Record, description: job_pb2.Job, most_live: int
) -> sa.Row[Any] | None:
    """Store a queued job. Return nothing if its owner has used its request ID."""
    values = {**row, "state": LIVE[0], "created": time.time(), "description": encode(description)}
    insert = insert_new(connection, JOBS)
    if (added := connection.execute(insert, values).first()) is None:
        return None
    if count_live(connection, added.owner, +1) > most_live:
        raise QuotaError(f"you have {most_live:,} jobs waiting or running, which is the limit")
    if labels := [{"job": added.id, "key": k, "value": v} for k, v in description.labels.items()]:
        connection.execute(LABELS.insert(), labels)
    return added


def count_live(connection: sa.Connection, owner: str, change: int) -> int:
    """Change an owner's count of live jobs. Others wait for it until the transaction ends."""
    insert = upsert(connection, OWNERS).values(owner=owner, live_jobs=change)
    update = insert.on_conflict_do_update(
        index_elements=["owner"], set_={"live_jobs": OWNERS.c.live_jobs + change}
    )
    return int(connection.execute(update.returning(OWNERS.c.live_jobs)).scalar_one())


def keep_running(connection: sa.Connection, job_id: str) -> bool:
    """Return whether the job is live. If so, it cannot end until the transaction does."""
    return bool(connection.execute(_START, {"job_id": job_id}).rowcount)


def end(connection: sa.Connection, job_id: str, state: int, outcome: Record) -> bool:
    """Return whether it was this call that ended the job."""
    values = {"job_id": job_id, "state": state, "ended": time.time(), **outcome}
    if (owner := connection.scalar(_END, values)) is None:
        return False
    references.hold(connection, job_id, outcome)
    count_live(connection, owner, -1)
    return True


def find(connection: sa.Connection, owner: str, name: str) -> sa.Row[Any]:
    """Another's job is not found, like one that does not exist."""
    if found := re.fullmatch("jobs/([0-9a-f]{32})", name):
        query = JOBS.select().where(JOBS.c.id == found[1], JOBS.c.owner == owner)
        if row := connection.execute(query).first():
            return row
    raise NotFoundError(f"there is no job {name!r}", field="name")


def find_request(connection: sa.Connection, owner: str, request_id: str) -> sa.Row[Any] | None:
    query = _BRIEF.where(JOBS.c.owner == owner, JOBS.c.request_id == request_id)
    return connection.execute(query).first()


def page(
    connection: sa.Connection, owner: str, request: job_pb2.ListJobsRequest
) -> tuple[list[sa.Row[Any]], str]:
    """Return the rows of a page, and the token of the next."""
    query = _BRIEF.where(JOBS.c.owner == owner).order_by(JOBS.c.number.desc())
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
    rows = list(connection.execute(query.limit(size + 1)))
    return rows[:size], str(rows[size - 1].number) if len(rows) > size else ""


def delete(connection: sa.Connection, job_id: str) -> None:
    connection.execute(JOBS.delete().where(JOBS.c.id == job_id))


def expire(connection: sa.Connection, ended_before: float) -> int:
    """Delete some hundreds of the jobs that ended long ago, and return how many."""
    old = sa.select(JOBS.c.id).where(JOBS.c.ended < ended_before).limit(200)
    return connection.execute(JOBS.delete().where(JOBS.c.id.in_(old))).rowcount


def to_job(row: sa.Row[Any], keep_days: float) -> job_pb2.Job:
    """Describe a job without its stages and its result."""
    job = decode(row.description, job_pb2.Job)
    job.name, job.state = f"jobs/{row.id}", row.state
    job.create_time.FromMicroseconds(int(row.created * 1e6))
    if row.ended:
        job.end_time.FromMicroseconds(int(row.ended * 1e6))
        job.expire_time.FromSeconds(int(row.ended + 86_400 * keep_days))
    if row.error:
        job.error.CopyFrom(decode(row.error, job_pb2.JobError))
    return job
