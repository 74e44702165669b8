"""How much of one server each caller may take."""

import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from foldlink.core.errors import BusyError, QuotaError
from foldlink.core.settings import Settings
from foldlink.runtime.access import Caller

MOST_OPEN_CALLS = 128  # Each holds one of the server's threads.
_DAY = 86_400


class Allowance:
    """Counts each caller's uploads and open calls, in this process."""

    def __init__(self, settings: Settings) -> None:
        self._daily = settings.daily_upload_gb * 1e9
        self._spent: dict[str, tuple[float, float]] = {}  # Bytes, and as of when.
        self._open = Counter[str]()
        self._lock = threading.Lock()

    def spend(self, caller: Caller, size: int) -> None:
        """Count uploaded bytes. The allowance comes back evenly over a day."""
        if caller.is_own_user:
            return
        with self._lock:
            now = time.monotonic()
            spent, since = self._spent.get(caller.owner, (0.0, now))
            spent = max(0.0, spent - self._daily * (now - since) / _DAY) + size
            if spent > self._daily:
                raise QuotaError(f"you may upload {self._daily / 1e9:g} GB a day to this server")
            self._spent[caller.owner] = spent, now

    @contextmanager
    def open_call(self, caller: Caller) -> Iterator[None]:
        """Count a call while the block runs. Raises BusyError past MOST_OPEN_CALLS."""
        with self._lock:
            if self._open[caller.owner] >= MOST_OPEN_CALLS:
                raise BusyError(f"you have {MOST_OPEN_CALLS} calls open, which is the limit")
            self._open[caller.owner] += 1
        try:
            yield
        finally:
            with self._lock:
                self._open[caller.owner] -= 1
