"""Clearing away old jobs, the artifacts that no job holds, and DBOS's finished workflows."""

import logging
import time
from collections import defaultdict
from datetime import UTC, datetime, timedelta

from dbos import DBOS

from foldlink.runtime import logs
from foldlink_gateway import environment
from foldlink_gateway.store import jobs, references
from foldlink_gateway.store.records import failure
from foldlink_gateway.workflows import calls, endings
from foldlink_gateway.workflows import job as job_workflow

logger = logging.getLogger(__name__)

_ENDED = ["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]
_SETTLE_SECONDS = 60  # For the children of a workflow that has ended to notice.
_AT_ONCE = 500


def expire() -> None:
    gateway = environment.current()
    settings, storage, deleted = gateway.host.settings, gateway.host.storage, 1
    while deleted:
        with gateway.database.transaction() as connection:
            deleted = jobs.expire(connection, time.time() - 86_400 * settings.keep_days)
    # A younger one may be an upload that waits for its job, or the work of a call still running.
    cutoff = datetime.now(UTC) - timedelta(hours=settings.keep_unused_hours)
    for old in storage.written_before(cutoff):
        by_owner = defaultdict(set)
        for owner, digest in old:
            by_owner[owner].add(digest)
        for owner, digests in by_owner.items():
            with gateway.database.transaction() as connection:
                unheld = digests - references.held(connection, owner, digests)
            for digest in unheld:
                with gateway.database.transaction() as connection:
                    jobs.count_live(connection, owner, 0)  # No job of this owner begins meanwhile.
                    if not references.held(connection, owner, [digest]):
                        storage.remove(owner, digest, if_written_before=cutoff)


def clear_workflows() -> None:
    """A job's own rows hold all that lasts. One whose workflow broke is failed here."""
    while True:
        settled = DBOS.list_workflows(
            completed_before=(datetime.now(UTC) - timedelta(seconds=_SETTLE_SECONDS)).isoformat(),
            name=[job_workflow.NAME, calls.NAME],
            status=_ENDED,
            limit=_AT_ONCE,
            load_input=False,
            load_output=False,
        )
        for status in settled:
            if status.status != "SUCCESS":
                _fail(status.workflow_id.partition("-")[0], status.status)
        if settled:
            DBOS.delete_workflows([status.workflow_id for status in settled], delete_children=True)
        if len(settled) < _AT_ONCE:
            return


def _fail(job_id: str, status: str) -> None:
    died = "gateways died again and again while they ran this job"
    outcome = failure(died if status == _ENDED[-1] else "the gateway failed unexpectedly")
    with environment.current().database.transaction() as connection:
        ended = endings.record(connection, job_id, outcome)
    if ended:
        logger.error("a job's workflow broke", extra=logs.fields(job=job_id, status=status))
        endings.announce(job_id, outcome)
