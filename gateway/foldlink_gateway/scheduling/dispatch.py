"""Getting one call answered by some replica, through refusals, outages and crashes."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from google.protobuf.message import Message

from foldlink.core.errors import (
    BusyError,
    FoldlinkError,
    StorageError,
    UnavailableError,
    WorkerLostError,
)
from foldlink.runtime.slots import ALONE_KEY, REVISION_KEY
from foldlink.v1 import assembly_pb2, folding_pb2, inference_pb2, job_pb2, msa_pb2
from foldlink.v1.assembly_pb2_grpc import AssemblyServiceStub
from foldlink.v1.folding_pb2_grpc import FoldingServiceStub
from foldlink.v1.inference_pb2_grpc import InferenceServiceStub
from foldlink.v1.msa_pb2_grpc import MsaServiceStub
from foldlink.wire.channels import Metadata
from foldlink.wire.errors import calling
from foldlink_gateway import environment, metrics
from foldlink_gateway.scheduling.replicas import Needs, Replica
from foldlink_gateway.store.records import Record, encode


class Route(NamedTuple):
    tier: str
    stub: Callable[[Any], object]
    request: type[Message]


ROUTES = {
    "BuildAlignment": Route("msa", MsaServiceStub, msa_pb2.BuildAlignmentRequest),
    "LoadModel": Route("inference", InferenceServiceStub, inference_pb2.LoadModelRequest),
    "PredictGeometry": Route(
        "inference", InferenceServiceStub, inference_pb2.PredictGeometryRequest
    ),
    "FoldDecoys": Route("folding", FoldingServiceStub, folding_pb2.FoldDecoysRequest),
    "RelaxStructure": Route("folding", FoldingServiceStub, folding_pb2.RelaxStructureRequest),
    "AssembleComplex": Route("assembly", AssemblyServiceStub, assembly_pb2.AssembleComplexRequest),
}
for _method, _route in ROUTES.items():
    metrics.STAGE_DURATION.labels(_route.tier, _method)
_MOST_LOSSES = 3
_REPORTS_PER_SECOND = 8  # Of progress, for all of a tier's calls together. Each is a write.
_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 30.0


@dataclass
class Patience:
    """Pauses that double, until `retry_seconds` of them have passed."""

    waited: float = 0.0

    async def pause_or_raise(self, error: FoldlinkError) -> None:
        bound = environment.current().host.settings.retry_seconds
        if self.waited >= bound:
            error.message += f", and still was after {bound:g} s of tries"
            raise error
        pause = min(max(self.waited, _FIRST_PAUSE), _LONGEST_PAUSE) * random.uniform(0.8, 1.2)
        self.waited += pause
        await asyncio.sleep(pause)


@dataclass(kw_only=True)
class Dispatch:
    method: str
    request: Message
    needs: Needs
    metadata: Metadata
    report: Callable[[int, Record], Awaitable[None]]  # Takes a JobState and a Progress.
    revision: str | None = None  # That of the replica which has taken the call, while one has.
    seconds: float = 0.0
    _reported: tuple[int, Record] | None = field(default=None, init=False)

    async def run(self) -> Record:
        """Return the result. Bad input is never tried again; a tier at zero is waited for."""
        tier = ROUTES[self.method].tier
        pool, patience, losses = environment.current().pools[tier], Patience(), 0

        async def show_absence() -> None:
            await self._show(job_pb2.JOB_STATE_QUEUED, {"activity": pool.absence})

        while True:
            try:
                async with pool.slot(self.needs, show_absence) as replica:
                    return await self._attempt(replica)
            except BusyError:
                replica.rest()
            except UnavailableError:
                pool.drop(replica)
                if self.revision is None:
                    continue  # It had not begun.
                metrics.RETRIES.labels(tier, "worker_lost").inc()
                if (losses := losses + 1) == _MOST_LOSSES:
                    raise WorkerLostError(
                        f"{losses} {tier} workers in a row died while they ran this job, the last "
                        "with no other call. It probably needs more memory than they have"
                    ) from None
                # From now on, a job that kills workers takes no other job with it.
                self.needs = replace(self.needs, alone=True)
                await self._show(job_pb2.JOB_STATE_QUEUED, {"activity": "its worker was lost"})
            except StorageError as error:
                metrics.RETRIES.labels(tier, "storage").inc()
                await self._show(job_pb2.JOB_STATE_QUEUED, {"activity": error.message})
                await patience.pause_or_raise(error)

    async def _attempt(self, replica: Replica) -> Record:
        route, result, started = ROUTES[self.method], None, time.monotonic()
        alone = ((ALONE_KEY, "1"),) if self.needs.slots_of(replica.worker) > 1 else ()
        self.revision, pool, shown = None, environment.current().pools[route.tier], 0.0
        stream = replica.method(route.stub, self.method)(
            self.request,
            timeout=3600 * environment.current().host.settings.call_hours,
            metadata=(*self.metadata, *alone, *replica.endpoint.metadata()),
        )
        try:
            with calling(f"the {route.tier} service"):
                self.revision = (await stream.initial_metadata()).get(REVISION_KEY)
                if self.revision is not None:
                    replica.refusals = 0
                    await self._show(job_pb2.JOB_STATE_RUNNING, {})
                # Read to the end, or the tier would count the call as cancelled.
                async for event in stream:
                    if event.HasField("result"):
                        result = encode(event.result)
                    elif time.monotonic() > shown + pool.calls / _REPORTS_PER_SECOND:
                        shown = time.monotonic()
                        await self._show(job_pb2.JOB_STATE_RUNNING, encode(event.progress))
        finally:
            stream.cancel()
            self.seconds = time.monotonic() - started
        if result is None:
            raise FoldlinkError(f"the {route.tier} service ended {self.method} without a result")
        return result

    async def _show(self, state: int, progress: Record) -> None:
        if self._reported != (state, progress):
            self._reported = state, progress
            await self.report(state, progress)
