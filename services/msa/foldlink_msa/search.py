"""One search from start to end, within its time and cleaned up after; and the cache of searches."""

import gzip
import hashlib
import os
import shutil
import tempfile
import threading
import time
import zlib
from contextlib import suppress
from pathlib import Path

import psutil
import pydantic

from foldlink.core.errors import CancelledError, DeadlineError, SearchError
from foldlink.core.machine import memory_bytes
from foldlink.core.progress import Progress
from foldlink.core.sequence import Alignment
from foldlink.core.settings import Settings
from foldlink.formats.database import Database
from foldlink_msa import protocol
from foldlink_msa.backends.base import Workspace
from foldlink_msa.backends.choice import open_backends

_CACHE_BYTES = 2e9


class Found(pydantic.BaseModel):
    candidates: dict[str, Alignment]
    notices: list[str]
    passes: int
    engine: str


def search(
    letters: str, databases: list[Database], settings: Settings, progress: Progress
) -> Found:
    """`databases` are the main one, and perhaps a metagenomic one."""
    for left in settings.state_folder.glob("search-[0-9]*-*"):
        if not psutil.pid_exists(int(left.name.split("-")[1])):  # Its server was killed.
            shutil.rmtree(left, ignore_errors=True)
    timed = Progress(progress.report)
    progress.on_cancel(timed.cancel)
    timer = threading.Timer(3600 * settings.search_hours, timed.cancel)
    timer.start()
    try:
        with tempfile.TemporaryDirectory(
            prefix=f"search-{os.getpid()}-", dir=settings.state_folder
        ) as folder:
            workspace = Workspace(
                folder=Path(folder),
                threads=settings.threads,
                memory=memory_bytes(settings),
                concurrent_searches=settings.slots_of("msa"),
                progress=timed,
            )
            backends = open_backends(databases, workspace, settings)
            main, metagenomic, *_ = *backends, None
            found = protocol.search(Alignment(("query",), (letters,)), main, metagenomic, timed)
            used = [pair for pair in zip(backends, databases, strict=False) if pair[0].passes]
            return Found(
                candidates=found.candidates,
                notices=found.notices,
                passes=sum(backend.passes for backend, _ in used),
                engine="; ".join(f"{b.engine} on {d.name} {d.version}".strip() for b, d in used),
            )
    except CancelledError:
        progress.raise_if_cancelled()
        raise DeadlineError(
            f"the search took more than {settings.search_hours:g} hours (FOLDLINK_SEARCH_HOURS)"
        ) from None
    except OSError as error:
        raise SearchError(f"the search cannot use its files: {error.strerror}") from None
    finally:
        timer.cancel()


class Cache:
    """Searches kept in FOLDLINK_HOME, so that they outlast the servers of one command."""

    def __init__(self, settings: Settings, *key: str) -> None:
        self._days = settings.keep_days
        name = hashlib.sha256(repr(key).encode()).hexdigest()
        self._path = settings.home / "searches" / f"{name}.json.gz"

    def get(self) -> Found | None:
        with suppress(OSError, EOFError, zlib.error, ValueError):
            if self._path.stat().st_mtime > time.time() - 86_400 * self._days:
                return Found.model_validate_json(gzip.decompress(self._path.read_bytes()))
        return None

    def put(self, found: Found) -> None:
        """A cache that cannot be written costs time later, and is no reason to fail now."""
        with suppress(OSError):
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            draft = self._path.with_suffix(f".{os.getpid()}-{threading.get_ident()}")
            draft.write_bytes(gzip.compress(found.model_dump_json().encode(), 1))
            draft.replace(self._path)
            files, total = {path: path.stat() for path in self._path.parent.iterdir()}, 0
            for path in sorted(files, key=lambda path: -files[path].st_mtime):
                total += files[path].st_size
                if total > _CACHE_BYTES or files[path].st_mtime < time.time() - 86_400 * self._days:
                    path.unlink(missing_ok=True)
