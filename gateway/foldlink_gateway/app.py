"""Starting and stopping a gateway: DBOS, and the chores that run beside it."""

import asyncio
import functools
import logging
import sys
import threading
import time
import uuid
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import sqlalchemy as sa
from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer
from dbos import error as dbos_error
from prometheus_client import REGISTRY

from foldlink.core.errors import StorageError
from foldlink.runtime.host import Host
from foldlink_gateway import environment, metrics
from foldlink_gateway.environment import Gateway
from foldlink_gateway.scheduling import queues
from foldlink_gateway.scheduling.failover import Peers
from foldlink_gateway.scheduling.replicas import Pool
from foldlink_gateway.scheduling.watch import Watch
from foldlink_gateway.store import retention
from foldlink_gateway.store.database import Database
from foldlink_gateway.store.tables import FORMAT_VERSION

logger = logging.getLogger(__name__)

_APPLICATION = "foldlink"
_DISCOVERY_SECONDS = 1.0
_WATCH_SECONDS = 0.2
_CLEARING_SECONDS = 10.0
_LONGEST_SWEEP_PAUSE = 3600.0
_RESIZE_SECONDS = 30.0
_QUIET_SECONDS = 0.5


def launch(host: Host) -> Gateway:
    """Open the job store, and resume the jobs that an earlier gateway left unfinished."""
    settings, loop = host.settings, asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="workflows", daemon=True).start()
    gateway = Gateway(
        host=host,
        database=(database := Database(settings)),
        pools={tier: Pool(tier, found, settings) for tier, found in host.tier_addresses.items()},
        loop=loop,
        watch=Watch(database),
        queues=DBOSClient(
            system_database_url=database.url,
            system_database_engine=database.engine,
            serializer=DBOSPortableJSONSerializer(),
            application_name=_APPLICATION,
            lazy=True,
        ),
    )
    environment.install(gateway)
    # SQLite has one gateway at a time, and DBOS resumes what it left under the same name.
    own_id = uuid.uuid4().hex if database.shared else "local"
    peers = Peers(database, own_id, settings.takeover_seconds)
    if database.shared:
        peers.announce()
    DBOS(
        config={
            "name": _APPLICATION,
            "system_database_url": database.url,
            "db_engine_kwargs": database.options,
            # DBOS's default would change with every edit, and strand the jobs in flight.
            "application_version": str(FORMAT_VERSION),
            "executor_id": own_id,
            "serializer": DBOSPortableJSONSerializer(),
            "use_listen_notify": False,
            "enable_otlp": False,
            # They only run queries. More would spend their time contending for the GIL.
            "max_executor_threads": 4,
            "log_level": "ERROR",
        }
    )
    _adopt_logger(logging.getLogger("dbos"))
    asyncio.run_coroutine_threadsafe(_start(gateway, peers), loop).result()
    # A status call takes the GIL back some twenty times, and would wait 5 ms for each.
    sys.setswitchinterval(0.001)
    REGISTRY.register(metrics.Backlog(database))
    host.drains.append(functools.partial(_drain, gateway, peers))
    return gateway


async def _start(gateway: Gateway, peers: Peers) -> None:
    DBOS.launch()  # Launched on this loop, it runs its workflows here.
    settings, pools, sizes = gateway.host.settings, gateway.pools, queues.Sizes()

    async def fit() -> None:
        if not gateway.host.stopping.is_set():
            await sizes.fit({tier: pool.slots for tier, pool in pools.items()}, peers.count)

    async def resize() -> None:
        sizes.forget()

    await fit()
    sweep_pause = min(3600 * settings.keep_unused_hours, 86_400 * settings.keep_days) / 2
    chores: list[tuple[Callable[[], Awaitable[None]], float]] = [
        *((pool.refresh, _DISCOVERY_SECONDS) for pool in pools.values()),
        (fit, _DISCOVERY_SECONDS / 4),
        (gateway.watch.look, _WATCH_SECONDS),
        (resize, _RESIZE_SECONDS),
        (_in_thread(retention.clear_workflows), _CLEARING_SECONDS),
        (_in_thread(retention.expire), min(sweep_pause, _LONGEST_SWEEP_PAUSE)),
    ]
    if gateway.database.shared:
        pause = settings.takeover_seconds / 10
        chores += [(_in_thread(peers.beat), pause), (_in_thread(peers.take_over), pause)]
    for tier, pool in pools.items():
        metrics.REPLICAS.labels(tier).set_function(functools.partial(_count, pool))
    _chores.extend(asyncio.create_task(_repeat(*chore)) for chore in chores)


_chores: list[asyncio.Task[None]] = []  # The loop keeps no strong reference to a task.


async def _repeat(chore: Callable[[], Awaitable[None]], pause: float) -> None:
    while True:
        try:
            with suppress(StorageError, sa.exc.OperationalError):  # An outage, which passes.
                await chore()
        except Exception:
            logger.exception("a chore failed, and will be tried again")
        await asyncio.sleep(pause)


def _in_thread(work: Callable[[], None]) -> Callable[[], Awaitable[None]]:
    """Give a chore a thread of its own, so that it neither holds up queries nor waits for them."""
    return functools.partial(
        asyncio.get_running_loop().run_in_executor, ThreadPoolExecutor(1), work
    )


def _count(pool: Pool) -> int:
    return len(pool.live)


def _drain(gateway: Gateway, peers: Peers, grace: float) -> None:
    """Take no more work, and let the tiers finish the calls that they have from this gateway."""
    deadline, peers.draining = time.monotonic() + grace, True
    # DBOS stops its queues at once. It then waits for whole jobs, which others can take over.
    stop = functools.partial(DBOS.destroy, workflow_completion_timeout_sec=int(grace) + 60)
    threading.Thread(target=stop, daemon=True).start()
    busy = time.monotonic()
    while (now := time.monotonic()) < min(deadline, busy + _QUIET_SECONDS):
        busy = now if any(pool.calls for pool in gateway.pools.values()) else busy
        time.sleep(_QUIET_SECONDS / 10)
    if gateway.database.shared:
        with suppress(StorageError):
            peers.leave()


def _adopt_logger(library: logging.Logger) -> None:
    library.handlers.clear()
    library.propagate = True
    library.addFilter(_is_not_a_cancellation)


def _is_not_a_cancellation(record: logging.LogRecord) -> bool:
    """DBOS logs every cancelled workflow as an error, with a traceback."""
    error = record.exc_info[1] if record.exc_info else None
    return not isinstance(error, dbos_error.DBOSAwaitedWorkflowCancelledError)
