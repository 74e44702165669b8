"""Running a tier's long calls: a few at once, with progress, and only while the caller waits."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import TypeVar

import grpc

from foldlink.core.errors import BusyError
from foldlink.core.progress import Progress
from foldlink.runtime import metrics
from foldlink.v1 import common_pb2

Response = TypeVar("Response")

# Two calls keep the cores busy through each other's serial parts. Inference takes one, since it
# uses every core and most of the memory.
SLOTS = {"msa": 2, "inference": 1, "folding": 2, "assembly": 2}
_PROGRESS_SECONDS = 0.25


class Slots:
    """A full server refuses a call instead of queueing it; the gateway holds the queues."""

    def __init__(self, tier: str) -> None:
        self._tier = tier
        self._free = threading.Semaphore(SLOTS[tier])
        self._threads = ThreadPoolExecutor(SLOTS[tier])
        self._busy = metrics.SLOTS_BUSY.labels(tier)
        metrics.SLOTS.labels(tier).set(SLOTS[tier])

    def stream(
        self,
        context: grpc.ServicerContext,
        response: Callable[..., Response],
        work: Callable[[Progress], object],
    ) -> Iterator[Response]:
        """Yield `response(progress=...)` while `work` runs, and then `response(result=...)`."""
        latest: tuple[str, float] | None = None

        def listen(activity: str, fraction: float) -> None:
            nonlocal latest
            latest = activity, fraction

        progress = Progress(listen)
        if not context.add_callback(progress.cancel):
            return
        future, sent = self._start(work, progress), None
        while not wait([future], _PROGRESS_SECONDS).done:
            if latest and latest != sent:
                activity, fraction = sent = latest
                yield response(progress=common_pb2.Progress(activity=activity, fraction=fraction))
        yield response(result=future.result())

    def _start(self, work: Callable[[Progress], object], progress: Progress) -> Future[object]:
        if not self._free.acquire(blocking=False):
            raise BusyError(f"the {self._tier} service has no free slot; try again shortly")

        def run() -> object:
            try:
                with self._busy.track_inprogress():
                    return work(progress)
            finally:
                self._free.release()

        return self._threads.submit(run)
