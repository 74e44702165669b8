"""Writing for many workflows in one transaction, which costs little more than writing for one."""

import asyncio
import contextvars
from collections.abc import Callable
from typing import Generic, TypeVar

import sqlalchemy as sa

from foldlink_gateway.store.database import Database

Item = TypeVar("Item")
Answer = TypeVar("Answer")
_GATHER_SECONDS = 0.05
_LARGEST_BATCH = 100


class BatchWriter(Generic[Item, Answer]):
    """Makes one kind of write. Use it only on the workflows' event loop.

    A write that comes alone is made at once. While writes overlap, they gather for a moment and are
    made together, so the busier a gateway is, the less each costs.
    """

    def __init__(
        self, database: Database, write_all: Callable[[sa.Connection, list[Item]], list[Answer]]
    ) -> None:
        """`write_all` is given an open transaction, and returns an answer for each item."""
        self._database, self._write_all = database, write_all
        self._waiting: list[tuple[Item, asyncio.Future[Answer]]] = []
        self._writer: asyncio.Task[None] | None = None

    @property
    def is_busy(self) -> bool:
        """Whether any item may not be committed yet. Any thread may ask."""
        return self._writer is not None

    async def write(self, item: Item) -> Answer:
        """Return once the item is committed. An outage is waited out."""
        answer: asyncio.Future[Answer] = asyncio.get_running_loop().create_future()
        self._waiting.append((item, answer))
        if self._writer is None:  # It serves all workflows, so it takes the context of none.
            self._writer = asyncio.create_task(self._write_waiting(), context=contextvars.Context())
        return await answer

    async def _write_waiting(self) -> None:
        while batch := self._waiting[:_LARGEST_BATCH]:
            del self._waiting[:_LARGEST_BATCH]
            await self._commit(batch)
            if 1 < len(batch) + len(self._waiting) <= _LARGEST_BATCH:
                await asyncio.sleep(_GATHER_SECONDS)
        self._writer = None

    async def _commit(self, batch: list[tuple[Item, asyncio.Future[Answer]]]) -> None:
        try:
            answers = await self._database.run(self._write_all, [item for item, _ in batch])
        except Exception as error:
            if len(batch) > 1:  # Only the item that is at fault must fail.
                for one in batch:
                    await self._commit([one])
            elif not batch[0][1].cancelled():
                batch[0][1].set_exception(error)
            return
        for (_, future), answer in zip(batch, answers, strict=True):
            if not future.cancelled():
                future.set_result(answer)
