"""Clearing away old jobs, and the artifacts that no job refers to."""

import functools
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from foldlink.core.errors import StorageError
from foldlink.core.settings import Settings
from foldlink.runtime.artifacts import Storage
from foldlink.runtime.sweeping import GATEWAY_MARK
from foldlink_gateway.store import jobs, references
from foldlink_gateway.store.database import Database

# Deleting an artifact takes four requests to S3 in a row, and a large batch leaves millions.
_REMOVED_AT_ONCE = 32


def sweep(database: Database, storage: Storage, settings: Settings) -> None:
    """Delete the jobs past `keep_days`, and then the unused artifacts past `keep_unused_hours`."""
    with suppress(StorageError):  # A store that is full needs the sweep all the more.
        storage.mark(GATEWAY_MARK)
    deleted = 1
    while deleted:
        with database.transaction() as connection:
            deleted = jobs.expire(connection, time.time() - 86_400 * settings.keep_days)
    # A younger one may be an upload that waits for its job, or the work of a call still running.
    cutoff = storage.cutoff()
    storage.remove_unfinished(cutoff)
    # No lock is held while the store works. A job that comes to need an old artifact first writes
    # it again, and `Storage.remove` spares that.
    for old in storage.written_before(cutoff):
        by_owner = defaultdict(set)
        for owner, digest in old:
            by_owner[owner].add(digest)
        for owner, digests in by_owner.items():
            with database.transaction(alone=True) as connection:
                unused = digests - references.referenced(connection, owner, digests)
            remove = functools.partial(storage.remove, owner, if_written_before=cutoff)
            with ThreadPoolExecutor(_REMOVED_AT_ONCE) as threads:
                list(threads.map(remove, sorted(unused)))
