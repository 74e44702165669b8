"""What one running gateway is made of. `app` builds it, and passes it to whatever needs it."""

import asyncio
from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import TypeVar

from foldlink.core.errors import StorageError
from foldlink.runtime.artifacts import ArtifactStore
from foldlink.runtime.host import Host
from foldlink_gateway.plans import PlanCache
from foldlink_gateway.scheduling.dispatch import Backoff
from foldlink_gateway.scheduling.pace import Pace
from foldlink_gateway.scheduling.queues import Queues
from foldlink_gateway.scheduling.replicas import Pool
from foldlink_gateway.scheduling.watch import JobWatch, StageWatch
from foldlink_gateway.store.batching import BatchWriter
from foldlink_gateway.store.database import Database
from foldlink_gateway.store.records import Outcome, Ticket
from foldlink_gateway.store.stages import Call, Claim, Reply, Report

T = TypeVar("T")
# Reading inputs and writing results hold the GIL and whole alignments, so few run at once.
FILE_READERS = 2


@dataclass(frozen=True, kw_only=True)
class Gateway:
    """The parts of this process.

    Attributes:
        host: The server's settings, access rules and artifact store.
        database: The job store.
        claims: Lists the stages that jobs ask for, and queues their calls.
        changes: Stores the progress and the outcomes of calls.
        queues: Where jobs and calls wait.
        watch: Tells when stages end.
        job_watch: Tells when this gateway ends a job.
        pace: Whether any job has been live of late.
        pools: The replicas of each tier.
        plans: The parsed inputs of live jobs.
        loop: Workflows run on it, and it alone changes the pools.
        file_threads: Where workflows read and write files.
    """

    host: Host
    database: Database
    claims: BatchWriter[Call, Claim | Outcome]
    changes: BatchWriter[Report | Reply, bool]
    queues: Queues
    watch: StageWatch
    job_watch: JobWatch
    pace: Pace
    pools: Mapping[str, Pool]
    plans: PlanCache
    loop: asyncio.AbstractEventLoop
    file_threads: Executor


@dataclass(frozen=True)
class RunningJob:
    """A job, and the gateway on which one of its workflows now runs."""

    gateway: Gateway
    ticket: Ticket

    async def with_artifacts(self, work: Callable[[ArtifactStore], T]) -> T:
        """Do `work` on the owner's artifacts in a thread, and again if the store fails.

        Raises:
            StorageError: The artifact store stayed out of reach for `retry_seconds`.
        """
        gateway = self.gateway
        backoff = Backoff(gateway.host.settings.retry_seconds)
        while True:
            store = gateway.host.storage.of(self.ticket.owner)
            try:
                return await gateway.loop.run_in_executor(gateway.file_threads, work, store)
            except StorageError as error:
                await backoff.pause_or_raise(error)
