"""Accepting a job: its row and its place in the queue are written in one transaction."""

import functools
import hashlib
import logging
import threading
import uuid

from foldlink.core.effort import CHAIN_MODELS
from foldlink.core.errors import ConflictError
from foldlink.plan.estimate import tier_needs
from foldlink.plan.screen.plan import ScreenPlan
from foldlink.runtime import logs
from foldlink.runtime.access import Caller
from foldlink.runtime.artifacts import ArtifactStore, name_of
from foldlink.v1 import job_pb2
from foldlink.wire.messages import decode_effort, decode_engine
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
        check_request(request)
        spec, contents = _without_inline_files(request.spec)
        digest = hashlib.sha256(spec.SerializeToString(deterministic=True)).hexdigest()
        stored = None if request.validate_only else self._find_earlier(request, caller)
        if stored is None:
            open_store = functools.partial(self._host.storage.of, caller.owner)
            store = open_store()
            with self.reading:
                with within_spec():
                    admitted: Admitted | ScreenPlan = (
                        admit_screen(request.spec, open_store, self._gateway)
                        if spec.HasField("screen")
                        else admit(request.spec, store, self._gateway)
                    )
                plan = admitted if isinstance(admitted, ScreenPlan) else admitted.parsed.plan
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
            stored = self._queue(request, caller, digest, admitted, order)
            stored = stored or self._find_earlier(request, caller)  # Its twin came in between.
        if stored is None or stored.spec_digest != digest:
            raise ConflictError(
                f"request_id {request.request_id!r} belongs to a job with another spec",
                field="request_id",
            )
        return encode_job(stored, self._host.settings.keep_days)

    def _find_earlier(self, request: job_pb2.CreateJobRequest, caller: Caller) -> StoredJob | None:
        if not request.request_id:
            return None
        with self._gateway.database.transaction(reading=True) as connection:
            return jobs.find_request(connection, caller.owner, request.request_id)

    def _write_order(
        self, spec: job_pb2.JobSpec, admitted: Admitted, store: ArtifactStore
    ) -> Order:
        plan, replicas = admitted.parsed.plan, self._gateway.pools["inference"].live
        weights_unloaded = bool(replicas) and all(replica.worker.cold for replica in replicas)
        return Order(
            spec=spec,
            chains=chain_tasks(spec, plan, store),
            is_complex=plan.is_complex,
            assembly_memory=max((needed for _, needed in tier_needs(plan, "assembly")), default=0),
            load_weights="msa" in admitted.tiers and weights_unloaded,
            conformers=min(decode_effort(spec.effort).relaxed, CHAIN_MODELS),
            fit_chains=spec.refine and decode_engine(spec.engine) == "built-in",
        )

    def _queue(
        self,
        request: job_pb2.CreateJobRequest,
        caller: Caller,
        digest: str,
        admitted: Admitted | ScreenPlan,
        order: Order | ScreenOrder,
    ) -> StoredJob | None:
        """Return the new job, or None if the request's ID has been used."""
        gateway, job_id = self._gateway, uuid.uuid4().hex
        plan = admitted if isinstance(admitted, ScreenPlan) else admitted.parsed.plan
        description, stored_order = describe_job(request, plan), order.to_json()
        with gateway.database.transaction() as connection:
            stored = jobs.add(
                connection,
                description,
                job_id=job_id,
                owner=caller.owner,
                request_id=request.request_id,
                spec_digest=digest,
                max_live_jobs=self._host.settings.max_queued_jobs,
            )
            if stored is None:
                return None
            references.add(connection, job_id, stored_order)
            place = rank(description.priority, stored.number)
            ticket = Ticket(id=job_id, owner=caller.owner, rank=place)
            gateway.queues.enqueue(
                connection,
                queue=JOB_QUEUE,
                job=ticket,
                workflow=screen.WORKFLOW if isinstance(order, ScreenOrder) else WORKFLOW,
                workflow_id=job_id,
                arguments=(ticket.to_json(), stored_order),
            )
            if isinstance(admitted, Admitted):  # Before the commit, after which the job may start.
                gateway.plans.put(job_id, admitted.parsed)
        gateway.queues.wake(JOB_QUEUE)
        logger.info("job accepted", extra=logs.fields(job=job_id, caller=caller.name))
        return stored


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
