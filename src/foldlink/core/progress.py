"""Progress reports from long-running work, and its cancellation."""

import threading
from collections.abc import Callable

from foldlink.core.errors import CancelledError

Listener = Callable[[str, float], None]


class Progress:
    """Carries progress out of a computation and cancellation into it. Safe across threads.

    Args:
        listener: Called with each activity, and the share of it that is done, from 0 to 1.
    """

    def __init__(self, listener: Listener | None = None) -> None:
        self._listener = listener
        self._lock = threading.Lock()
        self._cancelled = threading.Event()
        self._interrupts: list[Callable[[], object]] = []

    def report(self, activity: str, fraction: float = 0.0) -> None:
        """Say how far an activity has come. Raises CancelledError if nobody is waiting."""
        self.raise_if_cancelled()
        if self._listener:
            self._listener(activity, fraction)

    def within(self, part: str) -> "Progress":
        """Return a Progress whose reports begin with `part`, and that is cancelled with this."""
        inner = Progress(lambda activity, fraction: self.report(f"{part}: {activity}", fraction))
        self.on_cancel(inner.cancel)
        return inner if part else self

    def sleep(self, seconds: float) -> None:
        """Wait, but raise CancelledError as soon as the work is cancelled."""
        self._cancelled.wait(seconds)
        self.raise_if_cancelled()

    def raise_if_cancelled(self) -> None:
        """Raise CancelledError if `cancel` has been called."""
        if self._cancelled.is_set():
            raise CancelledError("the call was cancelled")

    def on_cancel(self, interrupt: Callable[[], object]) -> None:
        """Register a way to stop work that cannot report for a while, such as compiled code."""
        with self._lock:
            self._interrupts.append(interrupt)
        self.raise_if_cancelled()

    def cancel(self) -> None:
        """Stop the work: interrupt it where it can be, and make its next report raise."""
        with self._lock:
            self._cancelled.set()
            for interrupt in self._interrupts:
                interrupt()
