"""Running a tier's long calls: a few at once, with progress, and only while the caller waits."""

import hashlib
import importlib.resources
import math
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import TypeVar

import grpc

from foldlink.core.errors import BusyError, NotFoundError
from foldlink.core.machine import memory_bytes
from foldlink.core.progress import COMPILING, Countdown, Progress
from foldlink.runtime import metrics
from foldlink.runtime.artifacts import ArtifactStore
from foldlink.runtime.host import Host
from foldlink.runtime.kernels import warm_up
from foldlink.v1 import common_pb2, worker_pb2, worker_pb2_grpc
from foldlink.wire.messages import list_engines

Response = TypeVar("Response")
Work = Callable[[ArtifactStore, Progress], object]

# A call with this metadata runs with no other beside it.
ALONE_KEY = "foldlink-alone"
# Sent as a call is given its slot, with the revision that will answer it.
REVISION_KEY = "foldlink-revision"

_PROGRESS_SECONDS = 0.25
_RESERVATION_SECONDS = 1.0
_CLEAN_UP_SECONDS = 2.0


class Slots:
    """A full server refuses a call instead of queueing it; the gateway holds the queues."""

    def __init__(
        self,
        host: Host,
        tier: str,
        *,
        versions: Callable[[], Mapping[str, str]] = lambda: {"": ""},
        cold: Callable[[], bool] = lambda: False,
    ) -> None:
        """`versions` names what answers depend on besides the code, such as each database."""
        self._host, self._tier, self._versions, self._cold = host, tier, versions, cold
        self._size = host.settings.slots_of(tier)
        self._code = _code_digest("foldlink", f"foldlink_{tier}")
        self._engines = list_engines().engines
        self._taken, self._reserved_until = 0, 0.0
        self._changed = threading.Condition()
        self._threads = ThreadPoolExecutor(self._size)
        self._direct = metrics.DIRECT_CALLS.labels(tier)
        self._refusals = metrics.DIRECT_REFUSALS.labels(tier)
        metrics.SLOTS.labels(tier).set(self._size)
        metrics.SLOTS_BUSY.labels(tier).set_function(lambda: self._taken)
        host.workers[tier] = self._describe
        host.drains.append(self._await_clean_up)
        if host.warms_up:
            warm_up(tier, host.settings.threads)

    def stream(
        self,
        context: grpc.ServicerContext,
        response: Callable[..., Response],
        work: Work,
        subjects: tuple[str, ...] = ("",),
    ) -> Iterator[Response]:
        """Run `work` in a free slot, for as long as the caller waits.

        Args:
            context: The call's.
            response: The class of its response messages.
            work: Given the caller's artifacts and a Progress, it returns the result message.
            subjects: The keys of `versions` on which the answer depends.

        Yields:
            `response(progress=...)` while the work runs, and then `response(result=...)`.

        Raises:
            BusyError: No slot is free.
        """
        latest: common_pb2.Progress | None = None
        countdown = Countdown()

        def listen(activity: str, fraction: float) -> None:
            nonlocal latest
            left = math.ceil(countdown.seconds_left(activity, fraction, time.monotonic()) or 0)
            latest = common_pb2.Progress(activity=activity, fraction=fraction, seconds_left=left)

        progress = Progress(listen)
        if not context.add_callback(progress.cancel):
            return
        future, sent = self._start(context, work, progress, subjects), None
        while not wait([future], _PROGRESS_SECONDS).done:
            now = common_pb2.Progress(activity=COMPILING.ACTIVITY) if COMPILING else latest
            if now and now != sent:
                sent = now
                yield response(progress=sent)
        yield response(result=future.result())

    def revision(self, subjects: tuple[str, ...]) -> str:
        """Return text that changes with the code, and with the version of any of `subjects`."""
        known = self._revisions()
        return " ".join(known.get(subject, "unknown") for subject in subjects)

    def _start(
        self,
        context: grpc.ServicerContext,
        work: Work,
        progress: Progress,
        subjects: tuple[str, ...],
    ) -> Future[object]:
        caller = self._host.gate.identify(context)
        direct, revision = not caller.job, self.revision(subjects)
        alone = not direct and any(key == ALONE_KEY for key, _ in context.invocation_metadata())
        if not (share := self._take(alone)):
            self._refusals.inc(direct)
            raise BusyError(f"the {self._tier} service has no free slot; try again shortly")

        def run() -> object:
            self._direct.inc(direct)
            try:
                # Before the work, so that the caller can tell if the work kills this process.
                context.send_initial_metadata(((REVISION_KEY, revision),))
                return work(self._host.storage.of(caller.owner), progress)
            finally:
                self._direct.dec(direct)
                with self._changed:
                    self._taken -= share
                    self._changed.notify_all()

        return self._threads.submit(run)

    def _take(self, alone: bool) -> int:
        """Return how many slots were taken."""
        with self._changed:
            if alone and self._taken:
                # Its caller keeps asking. Without this, others would keep the server from emptying.
                self._reserved_until = time.monotonic() + _RESERVATION_SECONDS
                return 0
            if not alone and (self._taken == self._size or time.monotonic() < self._reserved_until):
                return 0
            share = self._size if alone else 1
            self._taken, self._reserved_until = self._taken + share, 0.0
            return share

    def _revisions(self) -> dict[str, str]:
        return {
            name: hashlib.sha256(f"{self._code} {version}".encode()).hexdigest()[:32]
            for name, version in self._versions().items()
        }

    def _describe(self) -> worker_pb2.Worker:
        return worker_pb2.Worker(
            id=self._host.id,
            slots=self._size,
            busy_slots=self._taken,
            memory_bytes=memory_bytes(self._host.settings),
            revisions=self._revisions(),
            engines=self._engines,
            cold=self._cold(),
        )

    def _await_clean_up(self, grace: float) -> None:
        """Let cancelled work end its subprocesses and remove its files."""
        with self._changed:
            self._changed.wait_for(lambda: not self._taken, grace + _CLEAN_UP_SECONDS)


class WorkerServicer(worker_pb2_grpc.WorkerServiceServicer):
    def __init__(self, host: Host) -> None:
        self._workers = host.workers

    def GetWorker(
        self, request: worker_pb2.GetWorkerRequest, context: grpc.ServicerContext
    ) -> worker_pb2.Worker:
        if request.tier not in self._workers:
            raise NotFoundError(f"this server does not run the tier {request.tier!r}", field="tier")
        return self._workers[request.tier]()


def _code_digest(*packages: str) -> str:
    """The version number alone would miss the changes between two installations from a clone."""
    digest = hashlib.sha256()
    for package in packages:
        for path in sorted(Path(str(importlib.resources.files(package))).rglob("*")):
            if path.suffix in (".py", ".json", ".npz"):
                digest.update(path.read_bytes())
    return digest.hexdigest()
