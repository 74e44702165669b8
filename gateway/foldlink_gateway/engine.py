"""Starting DBOS on the state folder's SQLite database, with a queue for jobs and for each tier."""

import logging
import sqlite3
from contextlib import closing

import sqlalchemy
from dbos import DBOS, DBOSPortableJSONSerializer
from dbos import error as dbos_error

from foldlink.runtime.server import Host
from foldlink.runtime.slots import SLOTS
from foldlink_gateway import environment

JOBS_QUEUE = "jobs"
POLL_SECONDS = 0.1

# Jobs are resumed only by a gateway of the same version. Change it only when the order of a
# workflow's steps changes; DBOS's default would change with every edit and strand them.
_WORKFLOW_VERSION = "1"
_RUNNING_JOBS = 16


class _Connection(sqlite3.Connection):
    def __init__(self, *args: str, **kwargs: bool) -> None:
        super().__init__(*args, **kwargs)  # type: ignore[arg-type]
        # With WAL this survives a killed process, and is three times faster than the default.
        self.execute("PRAGMA synchronous=NORMAL")


def launch(host: Host) -> None:
    """Open the job store, and resume the jobs that an earlier gateway left unfinished."""
    environment.install(host)
    database = host.settings.state_folder / "jobs.sqlite"
    with closing(sqlite3.connect(database)) as connection:
        connection.execute("PRAGMA journal_mode=WAL")
    DBOS(
        config={
            "name": "foldlink",
            "system_database_url": sqlalchemy.URL.create(
                "sqlite", database=str(database)
            ).render_as_string(),
            "db_engine_kwargs": {"connect_args": {"factory": _Connection}},
            "application_version": _WORKFLOW_VERSION,
            "serializer": DBOSPortableJSONSerializer(),
            "enable_otlp": False,
            "log_level": "ERROR",
        }
    )
    logging.getLogger("dbos").addFilter(_is_not_a_cancellation)
    DBOS.launch()
    tiers = {tier: slots * len(host.tier_addresses[tier]) for tier, slots in SLOTS.items()}
    for queue, slots in {JOBS_QUEUE: _RUNNING_JOBS, **tiers}.items():
        DBOS.register_queue(queue, worker_concurrency=slots, polling_interval_sec=POLL_SECONDS)


def _is_not_a_cancellation(record: logging.LogRecord) -> bool:
    """DBOS logs every cancelled workflow as an error, with a traceback."""
    error = record.exc_info[1] if record.exc_info else None
    return not isinstance(error, dbos_error.DBOSAwaitedWorkflowCancelledError)
