"""Waiting for stages to end, on whichever gateway, with one query for all of them."""

import asyncio
from collections import defaultdict

from foldlink_gateway.store import stages
from foldlink_gateway.store.database import Database
from foldlink_gateway.store.records import Outcome


class StageWatch:
    """Wakes the workflows that wait for stages. Use it only on the workflows' event loop."""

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
            ended = await self._database.run(stages.outcomes, list(self._waiting))
            for stage_id, outcome in ended.items():
                self.announce(stage_id, outcome)
