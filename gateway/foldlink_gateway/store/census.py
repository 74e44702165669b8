"""Counting jobs and calls, without reading the jobs that wait."""

import sqlalchemy as sa

from foldlink.v1 import job_pb2
from foldlink_gateway.store.jobs import LIVE
from foldlink_gateway.store.tables import JOBS, OWNERS, STAGES

ENDED = (job_pb2.JOB_STATE_SUCCEEDED, job_pb2.JOB_STATE_FAILED, job_pb2.JOB_STATE_CANCELLED)
_ALL_LIVE = sa.select(sa.func.coalesce(sa.func.sum(OWNERS.c.live_jobs), 0))
_RUNNING = sa.select(sa.func.count()).where(JOBS.c.state == job_pb2.JOB_STATE_RUNNING)
_LIVE_JOBS = sa.select(_ALL_LIVE.scalar_subquery(), _RUNNING.scalar_subquery())
_ENDED_JOBS = (
    sa.select(JOBS.c.state, sa.func.count()).where(JOBS.c.state.in_(ENDED)).group_by(JOBS.c.state)
)
_STATE = sa.bindparam("state", type_=sa.Integer)
# In the order of its index, or the planner might look for one among all the jobs.
_FIRST_STATE = sa.select(sa.func.min(JOBS.c.state)).where(JOBS.c.state >= _STATE).scalar_subquery()
_WORK_IN_STATE = sa.union(
    sa.select(STAGES.c.tier).where(STAGES.c.state == _STATE, STAGES.c.dispatched),
    sa.select(sa.literal("")).where(_FIRST_STATE == _STATE),
)
_CALLS = (
    sa.select(
        STAGES.c.tier,
        STAGES.c.description["method"].as_string().label("method"),
        STAGES.c.state,
        sa.func.count().label("calls"),
        sa.func.min(STAGES.c.created).label("oldest"),
    )
    .where(STAGES.c.state.in_(LIVE), ~STAGES.c.cached)
    .group_by(STAGES.c.tier, "method", STAGES.c.state)
)


def live_jobs(connection: sa.Connection) -> dict[int, int]:
    """Count the queued and the running jobs, by JobState."""
    live, running = connection.execute(_LIVE_JOBS).one()
    return {job_pb2.JOB_STATE_QUEUED: int(live) - running, job_pb2.JOB_STATE_RUNNING: running}


def ended_jobs(connection: sa.Connection) -> dict[int, int]:
    """Count the jobs that have ended, by JobState. This reads an index entry for each."""
    return dict.fromkeys(ENDED, 0) | dict(connection.execute(_ENDED_JOBS).tuples().all())


def live_calls(connection: sa.Connection) -> list[sa.Row[tuple[str, str, int, int, float]]]:
    """Count the stages that wait or run, apart from those that wait for an equal call.

    Returns:
        Rows of `tier`, `method`, `state`, the count of `calls`, and when the `oldest` was listed.
    """
    return list(connection.execute(_CALLS))


def work_in(connection: sa.Connection, state: int) -> tuple[bool, list[str]]:
    """Return whether any job has a JobState, and the tiers in whose queues a call has it."""
    found = set(connection.scalars(_WORK_IN_STATE, {"state": state}))
    return "" in found, sorted(found - {""})
