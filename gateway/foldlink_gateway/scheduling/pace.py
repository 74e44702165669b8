"""Slowing a gateway's chores while no job is live, so that an idle one costs almost nothing."""

import asyncio
import time
from contextlib import suppress

_IDLE_AFTER_SECONDS = 30.0


class Pace:
    """Whether there is work. Only the workflows' event loop may change it."""

    def __init__(self) -> None:
        self._last_work = time.monotonic()
        self._resumed = asyncio.Event()

    @property
    def is_idle(self) -> bool:
        """If so, what the gateway knows of the tiers may be some seconds old."""
        return time.monotonic() > self._last_work + _IDLE_AFTER_SECONDS

    def note_work(self) -> None:
        """Say that a job is live. That ends every long pause."""
        self._last_work = time.monotonic()
        self._resumed.set()

    async def pause(self, seconds: float, idle_seconds: float) -> None:
        """Wait for `seconds`, or while idle for `idle_seconds` or until there is work."""
        if self.is_idle and idle_seconds:
            self._resumed.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(idle_seconds):
                    await self._resumed.wait()
        else:
            await asyncio.sleep(seconds)
