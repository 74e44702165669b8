"""One durable call to a tier: a child workflow on its queue, shown as a stage of the job."""

import asyncio
import hashlib
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import grpc
from dbos import DBOS, WorkflowHandleAsync
from google.protobuf.message import Message

from foldlink.client.wire import CHANNEL_OPTIONS, RETRY_SECONDS, calling
from foldlink.core.errors import BusyError, FoldlinkError, UnavailableError
from foldlink.v1 import assembly_pb2, folding_pb2, inference_pb2, job_pb2, msa_pb2
from foldlink.v1.assembly_pb2_grpc import AssemblyServiceStub
from foldlink.v1.folding_pb2_grpc import FoldingServiceStub
from foldlink.v1.inference_pb2_grpc import InferenceServiceStub
from foldlink.v1.msa_pb2_grpc import MsaServiceStub
from foldlink_gateway import replicas
from foldlink_gateway.engine import POLL_SECONDS
from foldlink_gateway.records import M, Record, decode, encode, outcome_of, unwrap


class _Route(NamedTuple):
    tier: str
    stub: Callable[[Any], object]
    request: type[Message]


_ROUTES = {
    "BuildAlignment": _Route("msa", MsaServiceStub, msa_pb2.BuildAlignmentRequest),
    "LoadModel": _Route("inference", InferenceServiceStub, inference_pb2.LoadModelRequest),
    "PredictGeometry": _Route(
        "inference", InferenceServiceStub, inference_pb2.PredictGeometryRequest
    ),
    "FoldDecoys": _Route("folding", FoldingServiceStub, folding_pb2.FoldDecoysRequest),
    "RelaxStructure": _Route("folding", FoldingServiceStub, folding_pb2.RelaxStructureRequest),
    "AssembleComplex": _Route("assembly", AssemblyServiceStub, assembly_pb2.AssembleComplexRequest),
}
_PAUSES = (0.5, 1, 2, 4, 8, 16)  # Seconds between attempts to reach a tier; enough for a restart.
_DEADLINE_SECONDS = 24 * 3600


@dataclass(frozen=True)
class Call:
    handle: WorkflowHandleAsync[Record]

    async def result(self, kind: type[M]) -> M:
        return decode(unwrap(await self.handle.get_result(polling_interval_sec=POLL_SECONDS)), kind)


async def start(job_id: str, title: str, request: Message) -> Call:
    """Queue the call that `request` is for. Only a workflow may do this."""
    method = request.DESCRIPTOR.name.removesuffix("Request")
    arguments = job_id, title, method, encode(request)
    return Call(await DBOS.enqueue_workflow_async(_ROUTES[method].tier, _run, *arguments))


async def call(job_id: str, title: str, request: Message, kind: type[M]) -> M:
    return await (await start(job_id, title, request)).result(kind)


def read_stages(attributes: Record) -> list[job_pb2.Stage]:
    """Return the stages that a job's calls have recorded on it, oldest first."""
    records = [record for key, record in attributes.items() if key.startswith("stage_")]
    return [decode(r["stage"], job_pb2.Stage) for r in sorted(records, key=lambda r: r["started"])]


@DBOS.workflow(name="call")
async def _run(job_id: str, title: str, method: str, request: Record) -> Record:
    return await _perform(job_id, title, method, request)


# Preemptible, so that cancelling the job hangs up on the tier, which then stops.
@DBOS.step(name="perform", preemptible=True)
async def _perform(job_id: str, title: str, method: str, request: Record) -> Record:
    stage = job_pb2.Stage(title=title, tier=_ROUTES[method].tier, state=job_pb2.JOB_STATE_RUNNING)
    key, started = f"stage_{hashlib.sha256(title.encode()).hexdigest()[:16]}", time.time()

    async def publish() -> None:
        record = {"started": started, "stage": encode(stage)}
        await DBOS.update_workflow_attributes_async(job_id, {key: record}, merge=True)

    async def report(progress: Any) -> None:
        stage.progress.CopyFrom(progress)
        await publish()

    await publish()
    outcome = await outcome_of(_persist(method, request, report))
    stage.ClearField("progress")
    stage.seconds = round(time.time() - started, 2)
    stage.state = job_pb2.JOB_STATE_FAILED if "error" in outcome else job_pb2.JOB_STATE_SUCCEEDED
    if made := outcome.get("result", {}).get("provenance"):
        stage.provenance.CopyFrom(decode(made, type(stage.provenance)))
    await publish()
    return outcome


async def _persist(
    method: str, request: Record, report: Callable[[Any], Awaitable[None]]
) -> Record:
    """Wait out a busy tier, and try an absent one a few times. Bad input is never tried again."""
    tier, pauses = _ROUTES[method].tier, list(_PAUSES)
    while True:
        addresses, busy = replicas.least_busy_first(tier), False
        for address in addresses:
            try:
                with replicas.occupying(tier, address):
                    return await _attempt(address, method, request, report)
            except BusyError:
                busy = True
            except UnavailableError:
                continue
        if not (busy or pauses):
            raise UnavailableError(
                f"the {tier} service at {', '.join(addresses)} does not answer; it is not "
                "running, or it ran out of memory"
            )
        await asyncio.sleep(RETRY_SECONDS if busy else pauses.pop(0))


async def _attempt(
    address: str, method: str, request: Record, report: Callable[[Any], Awaitable[None]]
) -> Record:
    route, result = _ROUTES[method], None
    async with grpc.aio.insecure_channel(address, CHANNEL_OPTIONS) as channel:
        rpc = getattr(route.stub(channel), method)
        with calling(address):
            # Read to the end, or the tier would count the call as cancelled.
            async for event in rpc(decode(request, route.request), timeout=_DEADLINE_SECONDS):
                if event.HasField("result"):
                    result = encode(event.result)
                else:
                    await report(event.progress)
    if result is None:
        raise FoldlinkError(f"the {route.tier} service ended {method} without a result")
    return result
