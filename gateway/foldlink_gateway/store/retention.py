"""Clearing away old jobs, and the artifacts that no job refers to."""

import time
from collections import defaultdict
from contextlib import suppress

from foldlink.core.errors import StorageError
from foldlink.core.settings import Settings
from foldlink.runtime.artifacts import Storage
from foldlink.runtime.sweeping import GATEWAY_MARK
from foldlink_gateway.store import jobs, references
from foldlink_gateway.store.database import Database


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
    for old in storage.written_before(cutoff):
        by_owner = defaultdict(set)
        for owner, digest in old:
            by_owner[owner].add(digest)
        for owner, digests in by_owner.items():
            with database.transaction() as connection:
                unused = digests - references.referenced(connection, owner, digests)
            for digest in unused:
                with database.transaction() as connection:
                    jobs.lock_owner(connection, owner)
                    if not references.referenced(connection, owner, [digest]):
                        storage.remove(owner, digest, if_written_before=cutoff)
