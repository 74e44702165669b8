"""Ending a job, once, with all that is still running for it."""

import logging

import sqlalchemy as sa

from foldlink.core.errors import ChecksumError, NotFoundError
from foldlink.runtime import logs
from foldlink.v1 import job_pb2
from foldlink_gateway import environment, metrics
from foldlink_gateway.store import jobs, stages
from foldlink_gateway.store.records import Record

logger = logging.getLogger(__name__)


def record(connection: sa.Connection, job_id: str, outcome: Record) -> bool:
    """Store a result, an error, or with neither a cancellation, unless the job has ended before."""
    state = _state(outcome)
    if not jobs.end(connection, job_id, state, outcome):
        return False
    if _reason(outcome) in (ChecksumError.reason, NotFoundError.reason):
        stages.forget_results(connection, job_id)  # Or every later try would meet the same damage.
    if state != job_pb2.JOB_STATE_SUCCEEDED:
        stages.abandon(connection, job_id)
    return True


def announce(job_id: str, outcome: Record) -> None:
    state, reason = metrics.state_name(_state(outcome)), _reason(outcome)
    metrics.ENDED.labels(state, reason).inc()
    logger.info("job ended", extra=logs.fields(job=job_id, state=state, reason=reason))
    for best in outcome.get("result", {}).get("models", [])[:1]:
        if "probability" in best:
            metrics.CONFIDENCE.labels("complex").observe(best["probability"])
        else:
            metrics.CONFIDENCE.labels("chain").observe(best["estimated_tm_score"])


async def end(job_id: str, outcome: Record) -> None:
    if await environment.current().database.run(record, job_id, outcome):
        announce(job_id, outcome)


def _state(outcome: Record) -> int:
    if "result" in outcome:
        return job_pb2.JOB_STATE_SUCCEEDED
    return job_pb2.JOB_STATE_FAILED if outcome else job_pb2.JOB_STATE_CANCELLED


def _reason(outcome: Record) -> str:
    return str(outcome.get("error", {}).get("reason", ""))
