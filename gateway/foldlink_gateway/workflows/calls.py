"""One durable call to a tier: a workflow on its queue, and a stage of the job.

The stage's row is the call's checkpoint. A job that is replayed finds the outcome there, so a call
costs its job no step of DBOS's.
"""

import asyncio
import functools
import hashlib
import json
import logging
import math
import time
from dataclasses import dataclass
from typing import TypedDict

import sqlalchemy as sa
from dbos import DBOS
from google.protobuf.message import Message

from foldlink.core.errors import CancelledError
from foldlink.runtime import logs
from foldlink.runtime.access import on_behalf_of
from foldlink.wire.messages import database_names
from foldlink_gateway import environment, metrics
from foldlink_gateway.scheduling import queues
from foldlink_gateway.scheduling.dispatch import ROUTES, Dispatch
from foldlink_gateway.scheduling.queues import Ticket
from foldlink_gateway.scheduling.replicas import Needs
from foldlink_gateway.store import stages
from foldlink_gateway.store.records import M, Record, decode, encode, outcome_of, unexpected, unwrap
from foldlink_gateway.store.stages import StageRef

logger = logging.getLogger(__name__)

NAME = "call"
MOST_RECOVERIES = 20  # A job that outlives more gateways than this is probably what kills them.
_WAIT_SECONDS, _RELIST_SECONDS = 0.3, 5.0
_WAKE_SECONDS = 0.02  # DBOS frees a call's place in its queue just after the call returns.


class _Task(TypedDict):
    stage: StageRef
    owner: str
    method: str
    request: Record
    memory: int


@dataclass(frozen=True)
class Call:
    stage_id: str
    outcome: Record | None = None  # If it was known at once.

    async def result(self, kind: type[M]) -> M:
        outcome = self.outcome or await environment.current().watch.outcome(self.stage_id)
        return decode(unwrap(outcome), kind)


async def start(job: Ticket, title: str, request: Message, memory: int = 0) -> Call:
    """Queue the call that `request` is for, unless this job or an equal call has done so."""
    method, gateway = request.DESCRIPTOR.name.removesuffix("Request"), environment.current()
    tier, stage_id = ROUTES[method].tier, f"{job['id']}-{digest(title)[:16]}"
    stage = StageRef(job=job["id"], id=stage_id, title=title, tier=tier)
    task = _Task(
        stage=stage, owner=job["owner"], method=method, request=encode(request), memory=memory
    )
    pool, database, listed = gateway.pools[tier], gateway.database, -math.inf
    while True:
        turn: stages.Turn | Record = "wait"
        if pool.live:
            revision = pool.revision(database_names(request))
            reusable = revision and method != "LoadModel"
            key = digest(job["owner"], revision, method, task["request"]) if reusable else None
            enqueue = functools.partial(_enqueue, job, task, revision)
            turn, listed = await database.run(stages.claim, stage, key, enqueue), -math.inf
            if turn == "queued" or (isinstance(turn, dict) and "result" in turn):
                metrics.CACHE.labels(tier, "miss" if turn == "queued" else "hit").inc()
            while turn == "wait" and key and await database.run(stages.is_promised, key):
                await asyncio.sleep(_WAIT_SECONDS)
        elif time.monotonic() > listed + _RELIST_SECONDS:
            # Only a replica can say whether an old result still holds. The stage is listed
            # meanwhile, since that is what makes a tier at zero start.
            turn, listed = (
                await database.run(stages.hold_back, stage, pool.absence),
                time.monotonic(),
            )
        else:
            await asyncio.sleep(_WAIT_SECONDS)
        if isinstance(turn, dict):
            return Call(stage_id, turn)
        if turn != "wait":
            queues.wake(tier)
            return Call(stage_id)


async def call(job: Ticket, title: str, request: Message, kind: type[M], memory: int = 0) -> M:
    return await (await start(job, title, request, memory)).result(kind)


def digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def _enqueue(job: Ticket, task: _Task, revision: str | None, connection: sa.Connection) -> None:
    stage = task["stage"]
    queues.enqueue(connection, stage["tier"], job, NAME, stage["id"], task, revision)


@DBOS.workflow(name=NAME, max_recovery_attempts=MOST_RECOVERIES)
async def _run(task: _Task, revision: str | None) -> None:
    """If the stage ends first, as when its job is cancelled, hang up on the tier, which stops."""
    gateway, stage = environment.current(), task["stage"]
    work = asyncio.create_task(_perform(task, revision))
    ended = asyncio.create_task(gateway.watch.outcome(stage["id"]))
    try:
        await asyncio.wait([work, ended], return_when=asyncio.FIRST_COMPLETED)
        if work.done():
            work.result()
    finally:
        work.cancel()
        ended.cancel()
    gateway.loop.call_later(_WAKE_SECONDS, queues.wake, stage["tier"])


async def _perform(task: _Task, revision: str | None) -> None:
    gateway, stage, method = environment.current(), task["stage"], task["method"]

    async def report(state: int, progress: Record) -> None:
        if not await gateway.database.run(stages.report, stage, state, progress):
            raise CancelledError("the stage has ended")

    request = decode(task["request"], ROUTES[method].request)
    engine = getattr(request, "engine", 0)
    dispatch = Dispatch(
        method=method,
        request=request,
        needs=Needs(subjects=database_names(request), engine=engine, memory=task["memory"]),
        metadata=on_behalf_of(task["owner"], stage["job"]),
        report=report,
    )
    try:
        outcome = await outcome_of(dispatch.run())
    except Exception as error:
        outcome = unexpected(error, stage["job"])

    def finish(connection: sa.Connection) -> bool:
        reusable = dispatch.revision == revision
        return stages.finish(connection, stage, outcome, dispatch.seconds, reusable=reusable)

    async def record() -> None:
        if await gateway.database.run(finish):
            metrics.STAGE_DURATION.labels(stage["tier"], method).observe(dispatch.seconds)
            reason = outcome.get("error", {}).get("reason", "")
            logger.info(
                "stage ended", extra=logs.fields(job=stage["job"], method=method, reason=reason)
            )
            gateway.watch.announce(stage["id"], outcome)

    await asyncio.shield(record())  # The watch may see the end before this does.
