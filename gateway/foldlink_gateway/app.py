"""Starting and stopping a gateway: its parts, DBOS, and the chores that run beside them."""

import asyncio
import functools
import logging
import os
import sys
import threading
import time
import uuid
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple

import sqlalchemy as sa
from dbos import DBOS, DBOSClient, DBOSConfig, DBOSPortableJSONSerializer
from dbos import error as dbos_error

from foldlink.core.errors import StorageError
from foldlink.runtime.host import Host
from foldlink.runtime.sweeping import sweep_pause
from foldlink.v1.job_pb2 import JOB_STATE_QUEUED, JOB_STATE_RUNNING
from foldlink_gateway import metrics
from foldlink_gateway.context import FILE_READERS, Gateway
from foldlink_gateway.plans import PlanCache
from foldlink_gateway.scheduling.failover import Peers
from foldlink_gateway.scheduling.pace import Pace
from foldlink_gateway.scheduling.queues import JOB_QUEUE, Queues
from foldlink_gateway.scheduling.replicas import Pool
from foldlink_gateway.scheduling.routes import ROUTES
from foldlink_gateway.scheduling.watch import JobWatch, StageWatch
from foldlink_gateway.store import census, retention, stages
from foldlink_gateway.store.batching import BatchWriter
from foldlink_gateway.store.database import Database
from foldlink_gateway.store.tables import FORMAT_VERSION
from foldlink_gateway.workflows import endings
from foldlink_gateway.workflows.registry import QUEUED_WORKFLOWS, register_workflows

logger = logging.getLogger(__name__)

_APPLICATION = "foldlink"
_DISCOVERY_SECONDS = 1.0
_WATCH_SECONDS = 0.2
_CLEARING_SECONDS = 10.0
_REWRITE_SIZES_SECONDS = 30.0
_QUIET_SECONDS = 0.5
_LOOK_SECONDS = 0.7
_RECOVER_SECONDS = 3.0
_IDLE_SECONDS = 10.0
_WORKFLOWS_NICENESS = 5


class _Chore(NamedTuple):
    work: Callable[[], Awaitable[None]]
    pause_seconds: float
    idle_pause_seconds: float = 0.0  # In its place while no job is live; 0 for no change.


class App:
    """A running gateway. DBOS allows one in a process.

    Making it opens the job store, and resumes the jobs that an earlier gateway left unfinished.

    Attributes:
        gateway: Its parts.
    """

    def __init__(self, host: Host) -> None:
        self.gateway = gateway = _build_gateway(host)
        database = gateway.database
        # SQLite has one gateway at a time, and DBOS resumes what it left under the same name.
        own_id = uuid.uuid4().hex if database.shared else "local"
        self._peers = Peers(database, own_id, host.settings.takeover_seconds)
        self._chores: list[asyncio.Task[None]] = []  # The loop keeps no strong reference to a task.
        if database.shared:
            self._peers.join()
        register_workflows(gateway)
        DBOS(config=_dbos_config(database, own_id))
        _adopt_logger(logging.getLogger("dbos"))
        if not database.shared:  # A local command's store is new, and its job would wait a second.
            DBOS.migrate(database.url)
            gateway.queues.create(gateway.pools)
        threading.Thread(target=self._run_workflows, name="workflows", daemon=True).start()
        asyncio.run_coroutine_threadsafe(self._start(), gateway.loop).result()
        # A status call takes the GIL back some twenty times, and would wait 5 ms for each.
        sys.setswitchinterval(0.001)
        metrics.export(
            database,
            replicas={tier: pool.count_live for tier, pool in gateway.pools.items()},
            tiers_by_method={method: route.tier for method, route in ROUTES.items()},
        )
        host.drains.append(self._drain)

    def _run_workflows(self) -> None:
        """Run the loop as background work. All the threads that workflows use inherit that.

        Those that answer callers then get a core first. And a thread that is handed the GIL, as at
        every query, waits its turn instead of driving another from its core.
        """
        if sys.platform == "linux":  # Elsewhere it would hold for the whole process.
            with suppress(OSError):  # A sandbox may refuse.
                os.nice(_WORKFLOWS_NICENESS)
                os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
        self.gateway.loop.run_forever()

    async def _start(self) -> None:
        DBOS.launch()  # Launched on this loop, it runs its workflows here.
        await self._resize_queues()
        pace = self.gateway.pace
        self._chores = [asyncio.create_task(_repeat(chore, pace)) for chore in self._list_chores()]

    def _list_chores(self) -> list[_Chore]:
        gateway, settings = self.gateway, self.gateway.host.settings
        clear = functools.partial(endings.clear_workflows, gateway, list(QUEUED_WORKFLOWS))
        sweep = functools.partial(retention.sweep, gateway.database, gateway.host.storage, settings)
        pools, look = gateway.pools.values(), self._look_for_work
        chores = [
            *(_Chore(pool.refresh, _DISCOVERY_SECONDS, _IDLE_SECONDS) for pool in pools),
            _Chore(self._resize_queues, _DISCOVERY_SECONDS / 4, _IDLE_SECONDS),
            # Other gateways queue work, and a restart or a failover queues running work again.
            _Chore(lambda: look(JOB_STATE_QUEUED), _LOOK_SECONDS, _IDLE_SECONDS),
            _Chore(lambda: look(JOB_STATE_RUNNING), _RECOVER_SECONDS, _IDLE_SECONDS),
            _Chore(gateway.watch.poll, _WATCH_SECONDS, _IDLE_SECONDS),
            _Chore(gateway.queues.forget_sizes, _REWRITE_SIZES_SECONDS),
            _Chore(_in_thread(clear), _CLEARING_SECONDS),
            _Chore(_in_thread(sweep), sweep_pause(settings)),
        ]
        if gateway.database.shared:
            pause = settings.takeover_seconds / 10
            chores.append(_Chore(_in_thread(self._peers.heartbeat), pause))
            chores.append(_Chore(_in_thread(self._peers.fail_over), pause))
        return chores

    async def _look_for_work(self, state: int) -> None:
        has_jobs, tiers = await self.gateway.database.run_alone(census.work_in, state)
        for queue in [JOB_QUEUE] * has_jobs + tiers:
            self.gateway.queues.wake(queue)

    async def _resize_queues(self) -> None:
        slots = {tier: pool.slots for tier, pool in self.gateway.pools.items()}
        await self.gateway.queues.resize(slots, self._peers.active)

    def _drain(self, grace: float) -> None:
        """Take no more work, and give the tiers `grace` seconds to finish this gateway's calls."""
        deadline, self._peers.draining = time.monotonic() + grace, True
        # DBOS stops its queues at once. It then waits for whole jobs, which are left to failover.
        stop = functools.partial(DBOS.destroy, workflow_completion_timeout_sec=int(grace) + 60)
        threading.Thread(target=stop, daemon=True).start()
        last_busy = time.monotonic()
        while (now := time.monotonic()) < min(deadline, last_busy + _QUIET_SECONDS):
            if self.gateway.changes.is_busy or any(p.calls for p in self.gateway.pools.values()):
                last_busy = now
            time.sleep(_QUIET_SECONDS / 10)
        if self.gateway.database.shared:
            with suppress(StorageError):
                self._peers.leave()


def _build_gateway(host: Host) -> Gateway:
    database = Database(host.settings)
    client = DBOSClient(
        system_database_url=database.url,
        system_database_engine=database.engine,
        serializer=DBOSPortableJSONSerializer(),
        application_name=_APPLICATION,
        lazy=True,
    )
    addresses, loop, pace = host.tier_addresses, asyncio.new_event_loop(), Pace()
    return Gateway(
        host=host,
        database=database,
        claims=BatchWriter(database, stages.claim_all),
        changes=BatchWriter(database, stages.update_all),
        queues=Queues(client, host.stopping, loop, pace),
        watch=StageWatch(database),
        job_watch=JobWatch(),
        pace=pace,
        pools={tier: Pool(tier, addresses[tier], host.settings) for tier in addresses},
        plans=PlanCache(),
        loop=loop,
        file_threads=ThreadPoolExecutor(FILE_READERS),
    )


def _dbos_config(database: Database, own_id: str) -> DBOSConfig:
    return {
        "name": _APPLICATION,
        "system_database_url": database.url,
        "db_engine_kwargs": database.options,
        # DBOS's default would change with every edit, and strand the jobs in flight.
        "application_version": str(FORMAT_VERSION),
        "executor_id": own_id,
        "serializer": DBOSPortableJSONSerializer(),
        "use_listen_notify": False,
        "notification_listener_polling_interval_sec": 60.0,  # No workflow waits for a message.
        "enable_otlp": False,
        # They only run queries. More would contend for the GIL, and keep status calls from it.
        "max_executor_threads": 2,
        "log_level": "ERROR",
    }


async def _repeat(chore: _Chore, pace: Pace) -> None:
    while True:
        try:
            with suppress(StorageError, sa.exc.OperationalError):  # An outage, which passes.
                await chore.work()
        except Exception:
            logger.exception("a chore failed, and will be tried again")
        await pace.pause(chore.pause_seconds, chore.idle_pause_seconds)


def _in_thread(work: Callable[[], None]) -> Callable[[], Awaitable[None]]:
    """Give a chore a thread of its own, so that it neither holds up queries nor waits for them."""
    return functools.partial(
        asyncio.get_running_loop().run_in_executor, ThreadPoolExecutor(1), work
    )


def _adopt_logger(library: logging.Logger) -> None:
    library.handlers.clear()
    library.propagate = True
    library.addFilter(_is_not_a_cancellation)


def _is_not_a_cancellation(record: logging.LogRecord) -> bool:
    """DBOS logs every cancelled workflow as an error, with a traceback."""
    error = record.exc_info[1] if record.exc_info else None
    return not isinstance(error, dbos_error.DBOSAwaitedWorkflowCancelledError)
