"""Keeping calls in order while their tier starts from zero.

A call is queued only once a replica can say whether the cache has its result. Until then it waits
here, outside DBOS's queue and so outside that queue's order.
"""

import asyncio
import math
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# A new replica lets more jobs start, the most urgent first. This is the time for them to get here.
_GATHERING_SECONDS = 2.0
_ORDERED_SECONDS = 10.0  # Queueing calls one by one is slow, so it ends even if more keep coming.
_LOOK_SECONDS = 0.02


class Backlog:
    """The calls that have waited for one tier, by their jobs' ranks. For the workflows' loop."""

    def __init__(self, has_replica: Callable[[], bool]) -> None:
        self._has_replica = has_replica
        self._ranks: Counter[int] = Counter()
        self._last_without = -math.inf

    def note_no_replica(self) -> None:
        """Say that a call has just found the tier at zero."""
        self._last_without = time.monotonic()

    @contextmanager
    def place(self, rank: int) -> Iterator[None]:
        """Hold a place for a call until it has been queued."""
        self._ranks[rank] += 1
        try:
            yield
        finally:
            self._ranks[rank] -= 1
            if not self._ranks[rank]:
                del self._ranks[rank]
            if not self._ranks:
                self._last_without = -math.inf

    async def turn(self, rank: int) -> None:
        """After a time at zero, wait for the calls of lower rank. Otherwise return at once."""
        while self._has_replica():
            since = time.monotonic() - self._last_without
            if since > _ORDERED_SECONDS or (
                since > _GATHERING_SECONDS and rank == min(self._ranks)
            ):
                return
            await asyncio.sleep(_LOOK_SECONDS)
