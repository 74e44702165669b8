"""What the workflows of a job and of its chains share."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from dbos import DBOS
from dbos import error as dbos_error

from foldlink.core.errors import StorageError
from foldlink.runtime.artifacts import ArtifactStore
from foldlink_gateway import environment
from foldlink_gateway.scheduling.dispatch import Patience
from foldlink_gateway.scheduling.queues import Ticket
from foldlink_gateway.store.records import Record, failure, outcome_of, unexpected
from foldlink_gateway.workflows import endings

T = TypeVar("T")
# Reading inputs and writing results hold the GIL and whole alignments, so few run at once.
_READERS = ThreadPoolExecutor(2)


async def with_artifacts(job: Ticket, work: Callable[[ArtifactStore], T]) -> T:
    """Do `work` in a thread, and again if the store fails. For steps only."""
    patience = Patience()
    while True:
        store = environment.current().host.storage.of(job["owner"])
        try:
            return await asyncio.get_running_loop().run_in_executor(_READERS, work, store)
        except StorageError as error:
            await patience.pause_or_raise(error)


async def failing_the_job(job: Ticket, work: Awaitable[Record]) -> Record:
    """Return the outcome of part of a job. If it fails, the whole job does so at once."""
    try:
        outcome = await outcome_of(work)
    except dbos_error.DBOSAwaitedWorkflowCancelledError:
        outcome = failure("part of the job was cancelled")  # As a rule, it has ended.
    except dbos_error.DBOSAwaitedWorkflowMaxRecoveryAttemptsExceeded:
        outcome = failure("gateways died again and again while they ran this job")
    except dbos_error.DBOSException:
        raise  # This gateway no longer has the workflow.
    except Exception as error:
        outcome = unexpected(error, job["id"])
    if "error" in outcome:
        await _fail(job["id"], outcome)
    return outcome


@DBOS.step(name="fail")
async def _fail(job_id: str, outcome: Record) -> None:
    await endings.end(job_id, outcome)
