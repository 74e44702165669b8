"""Finding the replicas of a tier, and a free slot among them.

gRPC's own balancing takes turns, which leaves half of the replicas idle when calls are uneven.
"""

import asyncio
import functools
import logging
import math
import random
import socket
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import grpc

from foldlink.core.errors import DeadlineError, FoldlinkError
from foldlink.core.settings import Settings
from foldlink.runtime import logs
from foldlink.v1.worker_pb2 import GetWorkerRequest, Worker
from foldlink.v1.worker_pb2_grpc import WorkerServiceStub
from foldlink.wire.channels import Endpoint, join_address, split_address
from foldlink.wire.errors import calling
from foldlink_gateway.scheduling.backlog import Backlog

logger = logging.getLogger(__name__)

_ASK_SECONDS = 3.0
_REST_SECONDS = (0.03, 0.12)  # After a refusal; at random, so that gateways do not keep in step.
_LOOK_SECONDS = 0.03
_FRESH_SECONDS = 0.1
_REMEMBERED_SECONDS = 120.0


@dataclass(eq=False)
class Replica:
    """One server of a tier, with what it last said of itself in `worker`."""

    endpoint: Endpoint
    channel: grpc.aio.Channel
    worker: Worker = field(default_factory=Worker)
    taken: int = 0  # Calls that this gateway has on it,
    held: int = 0  # the slots that those fill,
    held_since_asked: int = 0  # and the most that they have filled since it was last asked.
    others: int = 0  # Slots that other callers filled when it answered.
    resting_until: float = 0.0
    refusals: int = 0  # In a row.
    _calls: dict[str, Any] = field(default_factory=dict)

    def method(self, stub: Callable[[Any], object], name: str) -> Any:
        """Return the callable for a gRPC method on this replica's channel."""
        if name not in self._calls:
            self._calls[name] = getattr(stub(self.channel), name)
        return self._calls[name]

    @property
    def is_full_of_others(self) -> bool:
        return self.others >= self.worker.slots

    def rest(self) -> None:
        """Leave it alone for a moment, and for a few if another caller's work keeps it full."""
        self.refusals += 1
        pause = random.uniform(*_REST_SECONDS) * min(1 + self.refusals // 10, 5)
        self.resting_until = time.monotonic() + pause


@dataclass(frozen=True, kw_only=True)
class Needs:
    """What a call asks of a replica.

    Attributes:
        databases: The keys that its revisions must have. Tiers without databases have only "".
        engine: An Engine, or 0 for any.
        memory: Bytes.
        alone: Whether it must run with no other call beside it.
        owner: Whose call it is.
        rank: Among one owner's calls, the lowest gets the next free slot.
    """

    databases: tuple[str, ...] = ("",)
    engine: int = 0
    memory: int = 0
    alone: bool = False
    owner: str = ""
    rank: int = 0

    def met_by(self, worker: Worker) -> bool:
        equipped = not self.engine or self.engine in worker.engines
        return (
            equipped
            and set(self.databases) <= set(worker.revisions)
            and self.memory <= worker.memory_bytes
        )

    def slots_of(self, worker: Worker) -> int:
        """A call takes all the slots if it needs more than one slot's share of the memory."""
        whole = self.alone or self.memory * worker.slots > worker.memory_bytes
        return worker.slots if whole else 1


class Pool:
    """The replicas of one tier. Only the workflows' event loop may change it.

    Attributes:
        tier: The tier's name.
        live: The replicas that answered when they were last asked.
        backlog: The calls that are not queued yet.
    """

    def __init__(self, tier: str, addresses: list[str], settings: Settings) -> None:
        self.tier, self._addresses, self._settings = tier, addresses, settings
        self._known: dict[str, Replica] = {}
        self._resolved: dict[str, list[Endpoint]] = {}
        self._freed = asyncio.Event()
        self._refreshing, self._refresh_began = asyncio.Lock(), -math.inf
        # A name server that hangs must not take the threads that run the job store's queries.
        self._resolvers = ThreadPoolExecutor(len(addresses) or 1)
        self._problem, self._refreshed = "", -math.inf
        self.live: list[Replica] = []
        self.backlog = Backlog(lambda: bool(self.live))
        self._waiting: list[Needs] = []
        self._memory, self._seen = 0, 0.0
        for address in addresses:
            if not address.startswith("unix:"):
                split_address(address)

    def count_live(self) -> int:
        return len(self.live)

    @property
    def slots(self) -> int:
        """How many calls the live replicas can run at once."""
        return sum(replica.worker.slots for replica in self.live)

    @property
    def calls(self) -> int:
        """How many calls this gateway has running on the tier."""
        return sum(replica.taken for replica in self._known.values())

    async def count_idle(self) -> int:
        """Count the replicas that this gateway has no call on, and that others do not fill."""
        if any(not r.taken and r.is_full_of_others for r in self.live):
            await self.refresh()  # Those calls may have ended since.
        return sum(not r.taken and not r.is_full_of_others for r in self.live)

    @property
    def largest_memory(self) -> int:
        """The bytes of the largest replica, remembered through a restart of the tier.

        It is 0, for unknown, once the tier has been away so long that the next may be larger.
        """
        return self._memory if time.monotonic() < self._seen + _REMEMBERED_SECONDS else 0

    @property
    def just_refreshed(self) -> bool:
        return time.monotonic() < self._refreshed + _FRESH_SECONDS

    @property
    def waiting_message(self) -> str:
        """Say what a call is waiting for while there is no replica."""
        return f"waiting for the {self.tier} service to start{self._problem}"

    def revision(self, databases: tuple[str, ...]) -> str | None:
        """Return what all the replicas that know `databases` would answer with, if they agree."""
        known = (r.worker.revisions for r in self.live if set(databases) <= set(r.worker.revisions))
        revisions = {" ".join(each[subject] for subject in databases) for each in known}
        return revisions.pop() if len(revisions) == 1 else None

    async def refresh(self, *, for_job: bool = False) -> None:
        """Resolve the tier's addresses again, and ask each replica how it stands.

        Finding none counts as `just_refreshed` only if a new job asked. A server that starts beside
        the gateway may be up a moment after a routine look has missed it.
        """
        wanted = time.monotonic()
        async with self._refreshing:
            # A refresh that began while this caller waited for the lock answers for it too.
            if self._refresh_began <= wanted:
                began = time.monotonic()
                self.live, self._refresh_began = await self._find_live(), began
            if self.live or for_job:
                self._refreshed = time.monotonic()
            if self.live:
                self._memory = max(replica.worker.memory_bytes for replica in self.live)
                self._seen = self._refreshed
            for address, replica in list(self._known.items()):
                # One that has left may be finishing its calls. A new channel has no back-off.
                if replica not in self.live and not replica.taken:
                    await self._known.pop(address).channel.close()

    @asynccontextmanager
    async def slot(
        self, needs: Needs, on_waiting: Callable[[str], Awaitable[None]]
    ) -> AsyncIterator[Replica]:
        """Wait for a replica that has room, as far as this gateway knows, and hold a slot on it.

        Args:
            needs: What the replica should have.
            on_waiting: Is told why, for as long as the tier has no replica at all.
        """
        self._waiting.append(needs)
        try:
            while not (replica := self._choose(needs)) or self._is_behind(needs):
                if not self.live:
                    await on_waiting(self.waiting_message)
                self._freed.clear()
                with suppress(TimeoutError):
                    async with asyncio.timeout(_LOOK_SECONDS if self.live else 10 * _LOOK_SECONDS):
                        await self._freed.wait()
        finally:
            self._waiting.remove(needs)
        slots = needs.slots_of(replica.worker)
        replica.taken, replica.held = replica.taken + 1, replica.held + slots
        replica.held_since_asked = max(replica.held_since_asked, replica.held)
        self._freed.set()  # Those that were behind this call may have a slot too.
        try:
            yield replica
        finally:
            replica.taken, replica.held = replica.taken - 1, replica.held - slots
            self._freed.set()

    def drop(self, replica: Replica) -> None:
        """Send it nothing until it answers again."""
        self.live = [other for other in self.live if other is not replica]

    def _is_behind(self, needs: Needs) -> bool:
        """Return whether an earlier call of the same owner could take a slot now."""
        return any(
            other.owner == needs.owner and other.rank < needs.rank and self._choose(other)
            for other in self._waiting
        )

    def _choose(self, needs: Needs) -> Replica | None:
        # If none is fit, any will do: it refuses the call, and says why.
        fit = [replica for replica in self.live if needs.met_by(replica.worker)] or self.live
        if fit and all(needs.slots_of(replica.worker) > 1 for replica in fit):
            # A full replica that is asked for all its slots lets itself empty. One is enough.
            fit = [min(fit, key=lambda r: (r.held + r.others, r.endpoint.address))]
        else:
            fit = [replica for replica in fit if replica.taken < replica.worker.slots]
        free = [replica for replica in fit if replica.resting_until <= time.monotonic()]
        random.shuffle(free)
        return min(free, key=lambda r: (r.taken / r.worker.slots, r.others), default=None)

    async def _find_live(self) -> list[Replica]:
        found = await asyncio.gather(*map(self._resolve, self._addresses))
        endpoints = {endpoint.address: endpoint for some in found for endpoint in some}
        for address, endpoint in endpoints.items():
            if address not in self._known:
                self._known[address] = Replica(endpoint, endpoint.open_async())
        listed = [self._known[address] for address in endpoints]
        answers = await asyncio.gather(*map(self._ask, listed))
        return list({r.worker.id: r for r, ok in zip(listed, answers, strict=True) if ok}.values())

    async def _resolve(self, address: str) -> list[Endpoint]:
        if address.startswith("unix:"):
            return [Endpoint(address, self._settings)]
        host, port = split_address(address)
        look_up = functools.partial(socket.getaddrinfo, host, port, type=socket.SOCK_STREAM)
        try:
            async with asyncio.timeout(_ASK_SECONDS):
                records = await asyncio.get_running_loop().run_in_executor(self._resolvers, look_up)
        except (TimeoutError, socket.gaierror):
            # Whether the name has no replica or DNS is down, those that still answer are of use.
            return [e for e in self._resolved.get(address, []) if self._is_live(e.address)]
        self._resolved[address] = [
            Endpoint(join_address(str(record[4][0]), port), self._settings, host)
            for record in records
        ]
        return self._resolved[address]

    def _is_live(self, address: str) -> bool:
        return self._known.get(address) in self.live

    async def _ask(self, replica: Replica) -> bool:
        replica.held_since_asked = replica.held
        try:
            with calling(replica.endpoint.address):
                replica.worker = await replica.method(WorkerServiceStub, "GetWorker")(
                    GetWorkerRequest(tier=self.tier),
                    timeout=_ASK_SECONDS,
                    metadata=replica.endpoint.metadata(),
                )
        except DeadlineError:
            return replica in self.live  # Hard at work, perhaps. Pings will tell if it is gone.
        except FoldlinkError as error:
            plain = error.message == f"no server answers at {replica.endpoint.address}"
            problem = self._problem if plain else f" (the gateway is refused: {error.reason})"
            if problem != self._problem:
                logger.warning("%s", error, extra=logs.fields(tier=self.tier))
                self._problem = problem
            return False
        self._problem = ""
        replica.others = max(replica.worker.busy_slots - replica.held_since_asked, 0)
        return True
