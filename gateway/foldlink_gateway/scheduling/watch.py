"""Waiting for stages to end, on whichever gateway, with one query for all of them."""

import asyncio
from collections import defaultdict

from foldlink_gateway.store import stages
from foldlink_gateway.store.database import Database
from foldlink_gateway.store.records import Record


class Watch:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: dict[str, set[asyncio.Future[Record]]] = defaultdict(set)

    async def outcome(self, stage_id: str) -> Record:
        future: asyncio.Future[Record] = asyncio.get_running_loop().create_future()
        self._waiting[stage_id].add(future)
        try:
            return await future
        finally:
            self._waiting[stage_id].discard(future)
            if not self._waiting[stage_id]:
                del self._waiting[stage_id]

    def announce(self, stage_id: str, outcome: Record) -> None:
        for future in self._waiting.get(stage_id, ()):
            if not future.done():
                future.set_result(outcome)

    async def look(self) -> None:
        if self._waiting:
            ended = await self._database.run(stages.outcomes, list(self._waiting))
            for stage_id, outcome in ended.items():
                self.announce(stage_id, outcome)
