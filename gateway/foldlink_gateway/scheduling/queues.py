"""DBOS's queues: one for jobs, and one for each tier's calls.

Each has a partition for every owner, and DBOS serves partitions in random order. So owners share
the workers evenly, and priority orders the jobs of one owner alone.
"""

import math
import threading
import time
from collections.abc import Mapping

import sqlalchemy as sa
from dbos import DBOS, DBOSClient, EnqueueOptions

from foldlink.wire.records import Json
from foldlink_gateway.store.records import Ticket
from foldlink_gateway.store.tables import FORMAT_VERSION

JOB_QUEUE = "jobs"  # The others are named for their tiers.
_POLL_SECONDS, _QUIET_SECONDS = 0.5, 0.2
_LEAST_RUNNING_JOBS = 16
_RANKS_PER_PRIORITY = 500_000_000  # DBOS's priorities end at 2³¹.


def rank(priority: int, number: int) -> int:
    """Place a job in the queues, from its Priority and its serial number. Lower runs first.

    Within a priority, older jobs finish before newer ones get a worker.
    """
    return priority * _RANKS_PER_PRIORITY + number % _RANKS_PER_PRIORITY


class Queues:
    """This gateway's access to the queues, which all gateways share."""

    def __init__(self, client: DBOSClient, stopping: threading.Event) -> None:
        self._client, self._stopping = client, stopping
        self._sizes: dict[str, int] = {}
        self._last_woken: dict[str, float] = {}

    def enqueue(
        self,
        connection: sa.Connection,
        *,
        queue: str,
        job: Ticket,
        workflow: str,
        workflow_id: str,
        arguments: tuple[Json | str | None, ...],
    ) -> None:
        """Queue a workflow if, and only if, the transaction of `connection` commits."""
        options = EnqueueOptions(
            workflow_name=workflow,
            workflow_id=workflow_id,
            app_version=str(FORMAT_VERSION),
            queue_name=queue,
            queue_partition_key=job.owner,
            priority=job.rank,
        )
        self._client.enqueue_in_transaction(connection, options, *arguments)

    def wake(self, queue: str) -> None:
        """Spare a quiet gateway the wait for its next poll. A busy one is better off with polls."""
        now = time.monotonic()
        quiet = now > self._last_woken.get(queue, 0.0) + _QUIET_SECONDS
        self._last_woken[queue] = now
        if quiet and not self._stopping.is_set():
            DBOS.wake_queue(queue)

    async def resize(self, slots: Mapping[str, int], gateways: int) -> None:
        """Set how much of each queue one gateway takes at once.

        Args:
            slots: For each tier, the calls that its replicas can run at once.
            gateways: How many gateways share those slots.
        """
        if self._stopping.is_set():
            return
        # More calls than its share of the slots, so that a freed slot need not wait for a poll.
        sizes = {tier: math.ceil(1.5 * count / gateways) + 1 for tier, count in slots.items()}
        # More jobs than the workers can take, so that the backlog shows which tier should grow.
        sizes[JOB_QUEUE] = _LEAST_RUNNING_JOBS + 2 * math.ceil(sum(slots.values()) / gateways)
        for queue, size in sizes.items():
            if self._sizes.get(queue) != size:
                await DBOS.register_queue_async(
                    queue,
                    worker_concurrency=None if queue == JOB_QUEUE else size,
                    partition_worker_concurrency=size,
                    polling_interval_sec=_POLL_SECONDS,
                    on_conflict="always_update",
                )
                self._sizes[queue] = size

    async def forget_sizes(self) -> None:
        """Have the next `resize` write every size, over any that a departed gateway wrote."""
        self._sizes.clear()
