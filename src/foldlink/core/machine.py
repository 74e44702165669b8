"""Sharing a machine: the memory that a process may use, and taking turns with others."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock
import psutil

from foldlink.core.progress import Progress
from foldlink.core.settings import Settings

# A container's limit, under the second and the first version of control groups.
_LIMIT_FILES = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def memory_bytes(settings: Settings) -> int:
    """Return FOLDLINK_MEMORY_GB in bytes, or else the container's or the machine's memory."""
    return int(settings.memory_gb * 1e9) if settings.memory_gb else _available()


@functools.cache
def _available() -> int:
    limits = [psutil.virtual_memory().total]
    for path in _LIMIT_FILES:
        with suppress(OSError, ValueError):  # Absent, or "max".
            limits.append(int(Path(path).read_text()))
    return min(limits)


@contextmanager
def exclusive(path: Path, progress: Progress, waiting: str) -> Iterator[None]:
    """Hold a lock that all the processes of this machine share.

    Args:
        path: The lock's file.
        progress: Can cancel the wait.
        waiting: The activity to report while another process has the lock.
    """
    lock = filelock.FileLock(path)
    while True:
        with suppress(filelock.Timeout):
            lock.acquire(timeout=0.5)
            break
        progress.report(waiting)
    try:
        yield
    finally:
        lock.release()
