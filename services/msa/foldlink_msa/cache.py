"""Searches kept in FOLDLINK_HOME, so that they outlast the servers of one command."""

import gzip
import hashlib
import os
import threading
import time
import zlib
from contextlib import suppress

import pydantic

from foldlink.core.search import SearchResult
from foldlink.core.settings import Settings

_CACHE_BYTES = 2e9
_JSON = pydantic.TypeAdapter(SearchResult)


class CacheEntry:
    """The place of one search in the cache. `key` names all that its result depends on."""

    def __init__(self, settings: Settings, *key: str) -> None:
        self._lifetime_seconds = 86_400 * settings.keep_days
        name = hashlib.sha256(repr(key).encode()).hexdigest()
        self._path = settings.home / "searches" / f"{name}.json.gz"

    def get(self) -> SearchResult | None:
        """Return the stored result, or None if it is absent, damaged or too old."""
        with suppress(OSError, EOFError, zlib.error, ValueError):
            if self._path.stat().st_mtime > time.time() - self._lifetime_seconds:
                return _JSON.validate_json(gzip.decompress(self._path.read_bytes()))
        return None

    def put(self, found: SearchResult) -> None:
        """Store a result. A cache that cannot be written is no reason to fail the search."""
        with suppress(OSError):
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            draft = self._path.with_suffix(f".{os.getpid()}-{threading.get_ident()}")
            draft.write_bytes(gzip.compress(_JSON.dump_json(found), 1))
            draft.replace(self._path)
            self._evict()

    def _evict(self) -> None:
        """Delete the entries that are too old, and the oldest beyond the cache's size."""
        files, total = {path: path.stat() for path in self._path.parent.iterdir()}, 0
        for path in sorted(files, key=lambda path: -files[path].st_mtime):
            total += files[path].st_size
            if total > _CACHE_BYTES or files[path].st_mtime < time.time() - self._lifetime_seconds:
                path.unlink(missing_ok=True)
