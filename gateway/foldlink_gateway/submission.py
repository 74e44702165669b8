"""Accepting a job: its row and its place in the queue are written in one transaction."""

import functools
import hashlib
import logging
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ParamSpec, TypeVar

from foldlink.core.effort import CHAIN_MODELS
from foldlink.core.errors import TRANSIENT, ConflictError
from foldlink.plan.estimate import tier_needs
from foldlink.plan.job import Plan
from foldlink.plan.screen.plan import ScreenPlan
from foldlink.runtime import logs
from foldlink.runtime.access import Caller
from foldlink.runtime.artifacts import ArtifactStore, name_of
from foldlink.v1 import job_pb2
from foldlink.wire.messages import decode_effort
from foldlink.wire.records import Json
from foldlink.wire.screen import ScreenOrder, write_screen_order
from foldlink.wire.stored_jobs import StoredJob, describe_job, encode_job, inputs_in
from foldlink.wire.tier_requests import chain_tasks
from foldlink_gateway.admission import Admitted, admit, admit_screen, check_request, within_spec
from foldlink_gateway.context import FILE_READERS, Gateway
from foldlink_gateway.scheduling.queues import JOB_QUEUE, rank
from foldlink_gateway.store import jobs, references
from foldlink_gateway.store.records import Ticket
from foldlink_gateway.workflows import screen
from foldlink_gateway.workflows.job import WORKFLOW, Order

logger = logging.getLogger(__name__)

P = ParamSpec("P")
T = TypeVar("T")
_STORED_AT_ONCE = 25
_GROUP_SECONDS = 1.0  # A job that has been checked waits about this long at most for others.


@dataclass(frozen=True, kw_only=True)
class _Checked:
    """A job whose files are stored, with the name of its workflow and that workflow's order."""

    job: jobs.NewJob
    workflow: str
    order: Json


class Submissions:
    """Turns requests into queued jobs.

    Attributes:
        reading: Hold this while reading a request's files, which are then all in memory.
    """

    def __init__(self, gateway: Gateway) -> None:
        self._gateway, self._host = gateway, gateway.host
        self.reading = threading.Semaphore(FILE_READERS)

    def create(self, request: job_pb2.CreateJobRequest, caller: Caller) -> job_pb2.Job:
        """Check a job and queue it. A repeated request gets the job that the first one made.

        Returns:
            The job, without its stages and result. With `validate_only`, just its notices.

        Raises:
            InputError: The job cannot run.
            QuotaError: The caller has too many jobs, or has uploaded too much.
            ConflictError: The request's ID belongs to a job with another spec.
        """
        (outcome,) = self.create_all([request], caller)
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def create_all(
        self, requests: Sequence[job_pb2.CreateJobRequest], caller: Caller
    ) -> Iterator[job_pb2.Job | Exception]:
        """As `create`, but yield each request's job, or the error that refuses it alone.

        Jobs that are quick to check are stored several to a transaction.

        Raises:
            FoldlinkError: A store is out of reach, so that no request can be accepted.
        """
        done = 0
        while group := requests[done : done + _STORED_AT_ONCE]:
            earlier = self._find_earlier([request.request_id for request in group], caller)
            deadline, checked = time.monotonic() + _GROUP_SECONDS, []
            for request in group:
                checked.append(_caught(self._check, request, caller, earlier))
                if time.monotonic() > deadline:
                    break
            queued = self._queue_each([one for one in checked if isinstance(one, _Checked)], caller)
            yield from (queued[one.job.id] if isinstance(one, _Checked) else one for one in checked)
            done += len(checked)

    def _check(
        self, request: job_pb2.CreateJobRequest, caller: Caller, earlier: Mapping[str, StoredJob]
    ) -> _Checked | job_pb2.Job:
        """Read a request's files and store them. Return its answer if there is nothing to queue."""
        check_request(request)
        spec, contents = _without_inline_files(request.spec)
        digest = hashlib.sha256(spec.SerializeToString(deterministic=True)).hexdigest()
        if request.request_id in earlier and not request.validate_only:
            return self._repeat(request.request_id, digest, earlier)
        open_store = functools.partial(self._host.storage.of, caller.owner)
        store = open_store()
        with self.reading:
            with within_spec():
                admitted: Admitted | ScreenPlan = (
                    admit_screen(request.spec, open_store, self._gateway)
                    if spec.HasField("screen")
                    else admit(request.spec, store, self._gateway)
                )
            plan: Plan | ScreenPlan = (
                admitted
                if isinstance(admitted, ScreenPlan)
                else replace(admitted.parsed.plan, notices=admitted.parsed.notices)
            )
            if request.validate_only:
                return job_pb2.Job(notices=plan.notices)
            self._host.allowance.spend(caller, sum(map(len, contents)))
            for content in contents:
                store.put(content)
            if isinstance(admitted, ScreenPlan):
                with within_spec():
                    order: Order | ScreenOrder = write_screen_order(spec, admitted, store)
            else:
                order = self._write_order(spec, admitted, store)
            for name in _uploads_needed(request.spec, order):
                store.renew(name)
        job = jobs.NewJob(
            id=uuid.uuid4().hex,
            description=describe_job(request, plan),
            request_id=request.request_id,
            spec_digest=digest,
        )
        if isinstance(admitted, ScreenPlan):
            return _Checked(job=job, workflow=screen.WORKFLOW, order=order.to_json())
        self._gateway.plans.put(job.id, admitted.parsed)
        return _Checked(job=job, workflow=WORKFLOW, order=order.to_json())

    def _find_earlier(self, request_ids: list[str], caller: Caller) -> dict[str, StoredJob]:
        # `check_request` refuses the others, which the store could not even look for.
        if not (possible := {one for one in request_ids if one and "\0" not in one}):
            return {}
        with self._gateway.database.transaction(alone=True) as connection:
            return jobs.find_requests(connection, caller.owner, possible)

    def _repeat(
        self, request_id: str, spec_digest: str, earlier: Mapping[str, StoredJob]
    ) -> job_pb2.Job:
        """Answer a request whose ID has been used."""
        if request_id not in earlier or earlier[request_id].spec_digest != spec_digest:
            raise ConflictError(
                f"request_id {request_id!r} belongs to a job with another spec", field="request_id"
            )
        return encode_job(earlier[request_id], self._host.settings.keep_days)

    def _write_order(
        self, spec: job_pb2.JobSpec, admitted: Admitted, store: ArtifactStore
    ) -> Order:
        plan, replicas = admitted.parsed.plan, self._gateway.pools["inference"].live
        weights_unloaded = bool(replicas) and all(replica.worker.cold for replica in replicas)
        return Order(
            spec=spec,
            chains=chain_tasks(spec, plan, store),
            is_complex=plan.is_assembled,
            assembly_memory=max((needed for _, needed in tier_needs(plan, "assembly")), default=0),
            load_weights="msa" in admitted.tiers and weights_unloaded,
            conformers=min(decode_effort(spec.effort).relaxed, CHAIN_MODELS),
            variants=[variant.name for variant in admitted.parsed.variants.each],
        )

    def _queue_each(
        self, group: list[_Checked], caller: Caller
    ) -> dict[str, job_pb2.Job | Exception]:
        """Queue jobs together if they all can be, and else one by one. Return outcomes by ID."""
        added = _caught(self._queue, group, caller) if group else {}
        outcomes: dict[str, job_pb2.Job | Exception] = {}
        for one in group:
            job = one.job
            if not isinstance(added, Exception) and job.id in added:
                outcomes[job.id] = encode_job(added[job.id], self._host.settings.keep_days)
            elif isinstance(added, Exception) and len(group) > 1:
                outcomes |= self._queue_each([one], caller)
            elif isinstance(added, Exception):
                self._gateway.plans.discard(job.id)
                outcomes[job.id] = added
            else:  # Its twin came in between.
                self._gateway.plans.discard(job.id)
                earlier = self._find_earlier([job.request_id], caller)
                outcomes[job.id] = _caught(self._repeat, job.request_id, job.spec_digest, earlier)
        return outcomes

    def _queue(self, group: list[_Checked], caller: Caller) -> dict[str, StoredJob]:
        """Return the new jobs by ID, less any whose request's ID has been used."""
        gateway, owner, quota = self._gateway, caller.owner, self._host.settings.max_queued_jobs
        with gateway.database.transaction() as connection:
            added = jobs.add_all(connection, owner, [one.job for one in group], max_live_jobs=quota)
            new = [one for one in group if one.job.id in added]
            references.add_all(connection, [(one.job.id, one.order) for one in new])
            for one in new:
                place = rank(one.job.description.priority, added[one.job.id].number)
                ticket = Ticket(id=one.job.id, owner=owner, rank=place)
                gateway.queues.enqueue(
                    connection,
                    queue=JOB_QUEUE,
                    job=ticket,
                    workflow=one.workflow,
                    workflow_id=ticket.id,
                    arguments=(ticket.to_json(), one.order),
                )
        for job_id in added:
            logger.info("job accepted", extra=logs.fields(job=job_id, caller=caller.name))
        gateway.queues.wake(JOB_QUEUE)
        return added


def _caught(work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T | Exception:
    """Return an error of `work` as a value, unless it is an outage."""
    try:
        return work(*args, **kwargs)
    except TRANSIENT:
        raise
    except Exception as error:
        return error


def _uploads_needed(spec: job_pb2.JobSpec, order: Order | ScreenOrder) -> set[str]:
    """Return the artifacts that the caller's spec names, but for a screen's unused structures."""
    needed = list(inputs_in(order.spec))
    if isinstance(order, ScreenOrder):
        needed += order.structures.values()
    return {file.artifact for file in needed} & {file.artifact for file in inputs_in(spec)}


def _without_inline_files(spec: job_pb2.JobSpec) -> tuple[job_pb2.JobSpec, list[bytes]]:
    """Copy a spec with its inline files named as artifacts. Also return their bytes, to store."""
    named, contents = job_pb2.JobSpec(), []
    named.CopyFrom(spec)
    for file in inputs_in(named):
        if file.HasField("content"):
            contents.append(file.content)
            file.artifact = name_of(file.content)
    return named, contents
