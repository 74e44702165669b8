"""DBOS's queues: one for jobs, and one for each tier's calls.

Each has a partition for every owner, and DBOS serves partitions in random order. So owners share
the workers evenly, and priority orders the jobs of one owner alone.

DBOS would poll each queue. That is slow if it is rare and dear if it is not, so the gateway wakes a
queue whenever work or a free place appears, and DBOS's own poll is only a safety net.
"""

import asyncio
import math
import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

import sqlalchemy as sa
from dbos import DBOS, DBOSClient, EnqueueOptions

from foldlink.wire.records import Json
from foldlink_gateway.scheduling.pace import Pace
from foldlink_gateway.store.records import Ticket
from foldlink_gateway.store.tables import FORMAT_VERSION

JOB_QUEUE = "jobs"  # The others are named for their tiers.
_POLL_SECONDS = 30.0
_BETWEEN_WAKES_SECONDS = 0.5  # Taking work from a queue costs the same for one item as for many.
_FREEING_SECONDS = 0.02  # DBOS frees a workflow's place just after the workflow returns.
_LEAST_RUNNING_JOBS = 16
_RANKS_PER_PRIORITY = 500_000_000  # DBOS's priorities end at 2³¹.


def rank(priority: int, number: int) -> int:
    """Place a job in the queues, from its Priority and its serial number. Lower runs first.

    Within a priority, older jobs finish before newer ones get a worker.
    """
    return priority * _RANKS_PER_PRIORITY + number % _RANKS_PER_PRIORITY


class Queues:
    """This gateway's access to the queues, which all gateways share."""

    def __init__(
        self,
        client: DBOSClient,
        stopping: threading.Event,
        loop: asyncio.AbstractEventLoop,
        pace: Pace,
    ) -> None:
        self._client, self._stopping, self._loop, self._pace = client, stopping, loop, pace
        self._sizes: dict[str, int] = {}
        self._last_woken: dict[str, float] = {}
        self._running: Counter[str] = Counter()
        self._due: set[str] = set()

    def create(self, tiers: Iterable[str]) -> None:
        """Add the queues that the store lacks. DBOS serves those found at launch at once."""
        for queue in (JOB_QUEUE, *tiers):
            self._client.register_queue(
                queue,
                partition_worker_concurrency=1,
                polling_interval_sec=_POLL_SECONDS,
                on_conflict="never_update",
            )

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
        """Have DBOS take work from a queue: at once, unless it has just done so. For any thread."""
        self._loop.call_soon_threadsafe(self._note_work, queue)

    @contextmanager
    def running(self, queue: str) -> Iterator[None]:
        """Count a workflow, and fill its place after it if the queue was full. For the loop."""
        self._running[queue] += 1
        try:
            yield
        finally:
            if self._running[queue] >= self._sizes.get(queue, 0):
                self._loop.call_later(_FREEING_SECONDS, self._note_work, queue)
            self._running[queue] -= 1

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
                if size > self._sizes.get(queue, size):
                    self._note_work(queue)
                self._sizes[queue] = size

    async def forget_sizes(self) -> None:
        """Have the next `resize` write every size, over any that a departed gateway wrote."""
        self._sizes.clear()

    def _note_work(self, queue: str) -> None:
        self._pace.note_work()
        if queue not in self._due:
            self._due.add(queue)
            earliest = self._last_woken.get(queue, -math.inf) + _BETWEEN_WAKES_SECONDS
            self._loop.call_at(max(earliest, self._loop.time()), self._wake_now, queue)

    def _wake_now(self, queue: str) -> None:
        self._due.remove(queue)
        self._last_woken[queue] = self._loop.time()
        if not self._stopping.is_set():
            DBOS.wake_queue(queue)
