"""One durable call to a tier: a child workflow on its queue, shown as a stage of the job."""

import asyncio
import hashlib
import json
import logging
import math
import time
from dataclasses import dataclass
from typing import TypedDict

from dbos import DBOS, SetEnqueueOptions, SetWorkflowID, WorkflowHandleAsync
from google.protobuf.message import Message

from foldlink.core.errors import CancelledError
from foldlink.runtime import logs
from foldlink.runtime.access import on_behalf_of
from foldlink.runtime.messages import database_names
from foldlink_gateway import environment, metrics, queues, stages
from foldlink_gateway.dispatch import ROUTES, Dispatch
from foldlink_gateway.records import M, Record, decode, encode, outcome_of, unwrap
from foldlink_gateway.replicas import Needs
from foldlink_gateway.stages import StageRef

logger = logging.getLogger(__name__)

RESULT_POLL_SECONDS = 0.1
MOST_RECOVERIES = 20  # A job that outlives more gateways than this is probably what kills them.
_WAIT_SECONDS, _CHECK_SECONDS = 0.3, 5.0
_WAKE_SECONDS = 0.02  # DBOS frees a call's place in its queue just after the call returns.


class Ticket(TypedDict):
    """What every part of a job knows of it."""

    id: str
    owner: str
    rank: int


class _Task(TypedDict):
    stage: StageRef
    owner: str
    method: str
    request: Record
    memory: int


@dataclass(frozen=True)
class Call:
    outcome: Record | WorkflowHandleAsync[Record]

    async def result(self, kind: type[M]) -> M:
        outcome = self.outcome
        if not isinstance(outcome, dict):
            outcome = await outcome.get_result(polling_interval_sec=RESULT_POLL_SECONDS)
        return decode(unwrap(outcome), kind)


async def start(job: Ticket, title: str, request: Message, memory: int = 0) -> Call:
    """Queue the call that `request` is for, unless an equal one answers it. For workflows only."""
    method = request.DESCRIPTOR.name.removesuffix("Request")
    stage_id, tier = f"{job['id']}-{digest(title)[:16]}", ROUTES[method].tier
    task = _Task(
        stage=StageRef(job=job["id"], id=stage_id, title=title, tier=tier),
        owner=job["owner"],
        method=method,
        request=encode(request),
        memory=memory,
    )
    claimed = await _claim(task)
    if "revision" not in claimed:
        return Call(claimed)
    options = SetEnqueueOptions(priority=job["rank"], queue_partition_key=job["owner"])
    with SetWorkflowID(stage_id), options:
        handle = await DBOS.enqueue_workflow_async(tier, _run, task, claimed["revision"])
    queues.wake(tier)
    return Call(handle)


async def call(job: Ticket, title: str, request: Message, kind: type[M], memory: int = 0) -> M:
    return await (await start(job, title, request, memory)).result(kind)


def digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


@DBOS.step(name="claim", preemptible=True)
async def _claim(task: _Task) -> Record:
    """Return the outcome of an equal call, or the revision under which to compute this one."""
    gateway, stage = environment.current(), task["stage"]
    pool, turn, listed = gateway.pools[stage["tier"]], None, -math.inf
    while turn != "ended":
        if not pool.live:
            # Only a replica can say whether an old result still holds. The stage is listed
            # meanwhile, since that is what makes a tier at zero start.
            if time.monotonic() > listed + _CHECK_SECONDS:
                turn = await gateway.database.run(stages.claim, stage, None, pool.absence)
                listed = time.monotonic()
            await asyncio.sleep(_WAIT_SECONDS)
            continue
        revision = pool.revision(_needs(task).subjects)
        reusable = revision and task["method"] != "LoadModel"
        key = digest(task["owner"], revision, task["method"], task["request"]) if reusable else None
        turn, listed = await gateway.database.run(stages.claim, stage, key), -math.inf
        if turn == "compute" or isinstance(turn, dict):
            metrics.CACHE.labels(stage["tier"], "miss" if turn == "compute" else "hit").inc()
            return {"revision": revision} if turn == "compute" else {"result": turn}
        if turn == "wait" and key:
            await _await_promise(key)
    return {"error": {"reason": CancelledError.reason, "message": "the job has ended"}}


async def _await_promise(key: str) -> None:
    """Return when an equal call has ended, or after a while in any case."""
    database, deadline = environment.current().database, time.monotonic() + _CHECK_SECONDS
    first = await database.run(stages.promiser, key)
    while first and first == await database.run(stages.promiser, key):
        if time.monotonic() > deadline:
            # Its gateway died before it queued the call, and its job may be queued behind this one.
            if not await DBOS.get_workflow_status_async(first):
                await database.run(stages.break_promise, key, first)
            return
        await asyncio.sleep(_WAIT_SECONDS)


@DBOS.workflow(name="call", max_recovery_attempts=MOST_RECOVERIES)
async def _run(task: _Task, revision: str | None) -> Record:
    outcome = await _perform(task, revision)
    asyncio.get_running_loop().call_later(_WAKE_SECONDS, queues.wake, task["stage"]["tier"])
    return outcome


# Preemptible, so that cancelling the job hangs up on the tier, which then stops.
@DBOS.step(name="perform", preemptible=True)
async def _perform(task: _Task, revision: str | None) -> Record:
    database, stage = environment.current().database, task["stage"]

    async def report(state: int, progress: Record) -> None:
        if not await database.run(stages.report, stage, state, progress):
            raise CancelledError("the job has ended")

    dispatch = Dispatch(
        method=task["method"],
        request=task["request"],
        needs=_needs(task),
        metadata=on_behalf_of(task["owner"], stage["job"]),
        report=report,
    )
    outcome = await outcome_of(dispatch.run())
    reason = outcome.get("error", {}).get("reason", "")
    if reason == CancelledError.reason:
        # Or a gateway died between storing this stage's result and telling DBOS so.
        return await database.run(stages.kept_outcome, stage) or outcome
    reusable = dispatch.revision == revision
    await database.run(stages.finish, stage, outcome, dispatch.seconds, reusable=reusable)
    metrics.STAGE_DURATION.labels(stage["tier"], task["method"]).observe(dispatch.seconds)
    details = logs.fields(job=stage["job"], method=task["method"], reason=reason)
    logger.info("stage ended", extra=details)
    return outcome


def _needs(task: _Task) -> Needs:
    request = decode(task["request"], ROUTES[task["method"]].request)
    engine = getattr(request, "engine", 0)
    return Needs(subjects=database_names(request), engine=engine, memory=task["memory"])
