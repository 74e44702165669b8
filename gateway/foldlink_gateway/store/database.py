"""Connections to the job store: PostgreSQL if one is set, and else SQLite in the state folder."""

import asyncio
import functools
import logging
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Concatenate, ParamSpec, TypeVar

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from foldlink.core.errors import InputError, StorageError
from foldlink.core.settings import Settings
from foldlink_gateway.store import tables

logger = logging.getLogger(__name__)

P = ParamSpec("P")
T = TypeVar("T")
Insert = postgresql.Insert | sqlite.Insert
_PAUSE_SECONDS = 0.5
_OUTAGES = sa.exc.OperationalError, sa.exc.InterfaceError, sa.exc.InternalError, sa.exc.TimeoutError
_POOL = 8  # DBOS has as many connections again.


class _Sqlite(sqlite3.Connection):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # Together these survive a killed process, and are three times faster than the defaults.
        self.execute("PRAGMA journal_mode=WAL")
        self.execute("PRAGMA synchronous=NORMAL")
        self.execute("PRAGMA foreign_keys=ON")


class Database:
    """The job store. Opening it creates its tables, or checks their format.

    Attributes:
        shared: Whether it is PostgreSQL, which several gateways may use at once.
        url: Its address, with any password.
        options: SQLAlchemy's settings for a pool of connections, which DBOS uses too.
        engine: The gateway's own pool for transactions.
    """

    def __init__(self, settings: Settings) -> None:
        self.shared = bool(settings.postgres_url)
        self.options: dict[str, Any] = {
            "hide_parameters": True,
            "pool_size": _POOL,
            "max_overflow": 0,
            "pool_pre_ping": False,  # A broken connection fails one try, which is made again.
        }
        if settings.postgres_url:
            url = _postgres_url(settings.postgres_url.get_secret_value())
            # A gateway that freezes must not keep its locks through a failover.
            idle = f"-c idle_in_transaction_session_timeout={1000 * settings.takeover_seconds:.0f}"
            self.options["connect_args"] = {
                "connect_timeout": 10,
                "tcp_user_timeout": 30_000,
                "options": f"{url.query.get('options', '')} {idle}",
            }
        else:
            url = sa.URL.create("sqlite", database=str(settings.state_folder / "jobs.sqlite"))
            self.options["connect_args"] = {"factory": _Sqlite, "timeout": 30}
        self.url = url.render_as_string(hide_password=False)
        half = self.options | {"pool_size": _POOL // 2}
        self.engine = sa.create_engine(url, **half)
        self._autocommit = sa.create_engine(url, isolation_level="AUTOCOMMIT", **half)
        with self.transaction() as connection:
            tables.prepare(connection)

    @contextmanager
    def transaction(self, *, alone: bool = False) -> Iterator[sa.Connection]:
        """Open a transaction, which commits unless the block raises.

        Args:
            alone: Let each statement stand alone, which spares two round trips. These have
                a pool of their own, so they never queue behind transactions that wait for a lock.

        Raises:
            StorageError: The store cannot be reached or written.
        """
        try:
            with (self._autocommit if alone else self.engine).begin() as connection:
                yield connection
        except _OUTAGES as error:
            cause = str(getattr(error, "orig", error)).partition("\n")[0]
            logger.warning("the job store failed: %s", cause)
            raise StorageError("the job store cannot be reached or written") from None

    async def run(
        self, work: Callable[Concatenate[sa.Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Do `work` in a transaction, and wait out any outage as DBOS does for its own."""
        return await self._insist(lambda connection: work(connection, *args, **kwargs), False)

    async def run_alone(
        self, work: Callable[Concatenate[sa.Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """As `run`, for work whose statements need no transaction. It spares two round trips."""
        return await self._insist(lambda connection: work(connection, *args, **kwargs), True)

    async def _insist(self, work: Callable[[sa.Connection], T], alone: bool) -> T:
        def attempt() -> T:
            with self.transaction(alone=alone) as connection:
                return work(connection)

        while True:
            try:
                # Without this task's context, in which DBOS would refuse to enqueue.
                return await asyncio.get_running_loop().run_in_executor(None, attempt)
            except StorageError:
                await asyncio.sleep(_PAUSE_SECONDS)


def upsert(connection: sa.Connection, table: sa.Table) -> Insert:
    """Start an INSERT that can say what to do on a conflict."""
    return _insert(connection.dialect.name, table)


def insert_new(connection: sa.Connection, table: sa.Table, *columns: str) -> sa.Insert:
    """Make an INSERT that skips rows that are there, and returns some columns of the others."""
    return _skipping(upsert(connection, table), columns)


# Building a statement anew takes longer than running it.
@functools.cache
def _insert(dialect: str, table: sa.Table) -> Insert:
    return sqlite.insert(table) if dialect == "sqlite" else postgresql.insert(table)


@functools.cache
def _skipping(insert: Insert, columns: tuple[str, ...]) -> sa.Insert:
    return insert.on_conflict_do_nothing().returning(*(insert.table.c[name] for name in columns))


def _postgres_url(text: str) -> sa.URL:
    try:
        url = sa.make_url(text.strip())
    except (sa.exc.ArgumentError, ValueError):
        url = None
    if not url or not url.drivername.startswith("postgres") or not url.database:
        raise InputError("FOLDLINK_POSTGRES_URL must be postgresql://USER:PASSWORD@HOST/DATABASE")
    return url.set(drivername="postgresql+psycopg")
