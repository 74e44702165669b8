"""Progress reports from long-running work, and its cancellation."""

import math
import threading
from collections.abc import Callable

from foldlink.core.errors import CancelledError

Listener = Callable[[str, float], None]

_PACE_KNOWN_AFTER = 2.0  # Seconds
_NEW_ROUND = 0.25  # The share by which progress falls back when an activity starts again.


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


class Compiling:
    """Whether this process is compiling hot loops, which holds up all its work."""

    ACTIVITY = "compiling, which only the first job of a kind needs"

    def __init__(self) -> None:
        self._lock, self._depth = threading.Lock(), 0

    def __bool__(self) -> bool:
        return self._depth > 0

    def begin(self) -> None:
        with self._lock:
            self._depth += 1

    def end(self) -> None:
        with self._lock:
            self._depth -= 1


COMPILING = Compiling()


class Countdown:
    """Estimates how long an activity has left, from its pace so far."""

    def __init__(self) -> None:
        self._activity: str | None = None
        self._since = self._first = self._latest = 0.0

    def seconds_left(self, activity: str, fraction: float, now: float) -> float | None:
        """Take a report made at `now`, in seconds. Return None until the pace is known."""
        # Threads report a little out of order, but a long way back is another round of the same.
        if activity != self._activity or fraction < self._latest - _NEW_ROUND:
            self._activity, self._since, self._first = activity, now, fraction
        self._latest, elapsed = fraction, now - self._since
        if elapsed < _PACE_KNOWN_AFTER or fraction <= self._first:
            return None
        return elapsed * (1 - fraction) / (fraction - self._first)


def with_time_left(activity: str, seconds_left: float) -> str:
    """Add an estimate to an activity's name, as in "docking, about 3 min left". 0 is unknown."""
    if not seconds_left:
        return activity
    if seconds_left < 55:
        return f"{activity}, about {5 * math.ceil(seconds_left / 5)} s left"
    return f"{activity}, about {round(seconds_left / 60)} min left"
