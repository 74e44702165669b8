"""DBOS's queues: one for jobs, and one for each tier's calls.

Each has a partition for every owner, and DBOS serves partitions in random order. So owners share
the workers evenly, and priority orders the jobs of one owner alone.
"""

import math
import time
from collections.abc import Mapping
from typing import TypedDict

import sqlalchemy as sa
from dbos import DBOS, EnqueueOptions

from foldlink.v1 import job_pb2
from foldlink_gateway import environment
from foldlink_gateway.store.tables import FORMAT_VERSION

JOBS = "jobs"
_POLL_SECONDS, _QUIET_SECONDS = 0.5, 0.2
_LEAST_RUNNING_JOBS = 16
_RANKS_PER_PRIORITY = 500_000_000  # DBOS's priorities end at 2³¹.
_asked: dict[str, float] = {}


class Ticket(TypedDict):
    """What every part of a job knows of it."""

    id: str
    owner: str
    rank: int


def enqueue(
    connection: sa.Connection,
    queue: str,
    job: Ticket,
    workflow: str,
    workflow_id: str,
    *arguments: object,
) -> None:
    """Queue a workflow if, and only if, the transaction commits."""
    options = EnqueueOptions(
        workflow_name=workflow,
        workflow_id=workflow_id,
        app_version=str(FORMAT_VERSION),
        queue_name=queue,
        queue_partition_key=job["owner"],
        priority=job["rank"],
    )
    environment.current().queues.enqueue_in_transaction(connection, options, *arguments)


def rank(priority: int, number: int) -> int:
    """Lower runs first. Within a priority, older jobs finish before newer ones get a worker."""
    return (
        priority or job_pb2.PRIORITY_NORMAL
    ) * _RANKS_PER_PRIORITY + number % _RANKS_PER_PRIORITY


def wake(queue: str) -> None:
    """Spare a quiet gateway the wait for its next poll. A busy one is better off with polls."""
    now = time.monotonic()
    quiet, _asked[queue] = now > _asked.get(queue, 0.0) + _QUIET_SECONDS, now
    if quiet and not environment.current().host.stopping.is_set():
        DBOS.wake_queue(queue)


class Sizes:
    """How much of each queue one gateway takes at once."""

    def __init__(self) -> None:
        self._set: dict[str, int] = {}

    async def fit(self, slots: Mapping[str, int], gateways: int) -> None:
        # More calls than its share of the slots, so that a freed slot need not wait for a poll.
        sizes = {tier: math.ceil(1.5 * count / gateways) + 1 for tier, count in slots.items()}
        # More jobs than the workers can take, so that the backlog shows which tier should grow.
        sizes[JOBS] = _LEAST_RUNNING_JOBS + 2 * math.ceil(sum(slots.values()) / gateways)
        for queue, size in sizes.items():
            if self._set.get(queue) != size:
                await DBOS.register_queue_async(
                    queue,
                    worker_concurrency=None if queue == JOBS else size,
                    partition_worker_concurrency=size,
                    polling_interval_sec=_POLL_SECONDS,
                    on_conflict="always_update",
                )
                self._set[queue] = size

    def forget(self) -> None:
        """Have the next `fit` write every size, over any that a departed gateway wrote."""
        self._set.clear()
