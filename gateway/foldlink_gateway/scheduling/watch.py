"""Waiting for stages and jobs to end."""

import asyncio
import threading
import weakref
from collections import defaultdict

from foldlink_gateway.store import stages
from foldlink_gateway.store.database import Database
from foldlink_gateway.store.records import Outcome


class JobWatch:
    """Spares those who watch a job the wait for their next poll, if this gateway ends it."""

    def __init__(self) -> None:
        self._endings = weakref.WeakValueDictionary[str, threading.Event]()
        self._lock = threading.Lock()

    def ending(self, job_id: str) -> threading.Event:
        """Return the event that `announce` sets, for as long as someone keeps it."""
        with self._lock:
            return self._endings.setdefault(job_id, threading.Event())

    def announce(self, job_id: str) -> None:
        """Say that a job has ended."""
        with self._lock:
            if ending := self._endings.get(job_id):
                ending.set()


class StageWatch:
    """Wakes the workflows that wait for stages, on whichever gateway, with one query for all.

    Use it only on the workflows' event loop.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: dict[str, set[asyncio.Future[Outcome]]] = defaultdict(set)

    async def outcome(self, stage_id: str) -> Outcome:
        """Wait for a stage to end. One whose job has ended gives a Failure."""
        future: asyncio.Future[Outcome] = asyncio.get_running_loop().create_future()
        self._waiting[stage_id].add(future)
        try:
            return await future
        finally:
            self._waiting[stage_id].discard(future)
            if not self._waiting[stage_id]:
                del self._waiting[stage_id]

    def announce(self, stage_id: str, outcome: Outcome) -> None:
        """Wake those who wait for a stage, without waiting for the next poll."""
        for future in self._waiting.get(stage_id, ()):
            if not future.done():
                future.set_result(outcome)

    async def poll(self) -> None:
        """Ask the job store which of the awaited stages have ended."""
        if self._waiting:
            ended = await self._database.run_alone(stages.outcomes, list(self._waiting))
            for stage_id, outcome in ended.items():
                self.announce(stage_id, outcome)
