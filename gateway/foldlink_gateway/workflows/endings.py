"""Ending a job, once, with all that is still running for it."""

import logging
from collections.abc import Collection
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa
from dbos import DBOS

from foldlink.core.errors import ChecksumError, NotFoundError
from foldlink.runtime import logs
from foldlink.v1 import job_pb2
from foldlink_gateway import metrics
from foldlink_gateway.context import Gateway, RunningJob
from foldlink_gateway.store import cache, jobs, stages
from foldlink_gateway.store.records import Cancellation, Ending, Failure, final_state

logger = logging.getLogger(__name__)

GATEWAYS_KEPT_DYING = Failure(message="gateways died again and again while they ran this job")
_OUT_OF_RECOVERIES = "MAX_RECOVERY_ATTEMPTS_EXCEEDED"
_ENDED_STATUSES = ("SUCCESS", "ERROR", "CANCELLED", _OUT_OF_RECOVERIES)
_SETTLE_SECONDS = 60  # For the children of a workflow that has ended to notice.
_CLEARED_AT_ONCE = 500
# With both ends of a range, SQLite reads the workflows that have ended, and not all that wait.
_LONG_AGO = "2000-01-01T00:00:00+00:00"


async def end(job: RunningJob, ending: Ending) -> None:
    """End a job from within its workflows, unless it has ended. An outage is waited out."""
    if await job.gateway.database.run(_store, job.ticket.id, ending):
        _announce(job.gateway, job.ticket.id, ending)


def cancel(gateway: Gateway, owner: str, job_ids: Collection[str]) -> list[str]:
    """End some jobs of one owner, and stop their workflows. Return those that were still live."""
    with gateway.database.transaction() as connection:
        ended = jobs.cancel(connection, owner, job_ids)
        stages.cancel_all(connection, ended)
    for job_id in ended:
        _announce(gateway, job_id, Cancellation())
    if ended:
        DBOS.cancel_workflows(ended, cancel_children=True)
    return ended


def clear_workflows(gateway: Gateway, names: list[str]) -> None:
    """Delete DBOS's records of the ended workflows with these names, and of their children.

    A job's own rows hold all that lasts. A job whose workflow broke is failed here.
    """
    while True:
        ended = DBOS.list_workflows(
            completed_after=_LONG_AGO,
            completed_before=(datetime.now(UTC) - timedelta(seconds=_SETTLE_SECONDS)).isoformat(),
            name=names,
            status=list(_ENDED_STATUSES),
            limit=_CLEARED_AT_ONCE,
            load_input=False,
            load_output=False,
        )
        stopped = {
            w.workflow_id.partition("-")[0]: w.status for w in ended if w.status != "SUCCESS"
        }
        if stopped:
            with gateway.database.transaction(alone=True) as connection:
                broken = jobs.still_live(connection, list(stopped))
            for job_id in broken:
                _fail_broken(gateway, job_id, stopped[job_id])
        if ended:
            DBOS.delete_workflows([each.workflow_id for each in ended], delete_children=True)
        if len(ended) < _CLEARED_AT_ONCE:
            return


def _fail_broken(gateway: Gateway, job_id: str, status: str) -> None:
    unexpected = Failure(message="the gateway failed unexpectedly")
    failure = GATEWAYS_KEPT_DYING if status == _OUT_OF_RECOVERIES else unexpected
    with gateway.database.transaction() as connection:
        ended = _store(connection, job_id, failure)
    if ended:
        _announce(gateway, job_id, failure)
        logger.error("a job's workflow broke", extra=logs.fields(job=job_id, status=status))


def _store(connection: sa.Connection, job_id: str, ending: Ending) -> bool:
    """Return whether it was this call that ended the job."""
    if not jobs.end(connection, job_id, ending):
        return False
    if _reason(ending) in (ChecksumError.reason, NotFoundError.reason):
        cache.evict_results(connection, job_id)  # Or every later try would meet the same damage.
    if not isinstance(ending, job_pb2.JobResult):
        stages.cancel_all(connection, [job_id])
    return True


def _announce(gateway: Gateway, job_id: str, ending: Ending) -> None:
    gateway.plans.discard(job_id)
    state, reason = metrics.state_name(final_state(ending)), _reason(ending)
    metrics.ENDED.labels(state, reason).inc()
    logger.info("job ended", extra=logs.fields(job=job_id, state=state, reason=reason))
    if isinstance(ending, job_pb2.JobResult):
        metrics.observe_confidence(ending)
    gateway.job_watch.announce(job_id)


def _reason(ending: Ending) -> str:
    return ending.reason if isinstance(ending, Failure) else ""
