"""Accepting a job: its row and its place in DBOS's queue are written in one transaction."""

import hashlib
import logging
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa

from foldlink.core.errors import ConflictError, InputError
from foldlink.core.limits import MAX_LABEL_CHARACTERS
from foldlink.plan.estimate import tier_needs
from foldlink.plan.job import Plan
from foldlink.runtime import logs
from foldlink.runtime.access import Caller
from foldlink.v1 import job_pb2
from foldlink.wire.enums import from_enum
from foldlink_gateway.admission import admit, by_name, check_labels, check_text
from foldlink_gateway.environment import Gateway
from foldlink_gateway.scheduling import queues
from foldlink_gateway.scheduling.queues import Ticket
from foldlink_gateway.store import jobs, references
from foldlink_gateway.store.records import encode
from foldlink_gateway.workflows import job as job_workflow
from foldlink_gateway.workflows.chain import chain_tasks

logger = logging.getLogger(__name__)

_READERS = 2  # Each may hold a job's whole input in memory.


class Intake:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway, self._settings = gateway, gateway.host.settings
        self.reading = threading.Semaphore(_READERS)

    def create(self, request: job_pb2.CreateJobRequest, caller: Caller) -> job_pb2.Job:
        """Return the job, without stages and result."""
        check_text(request.request_id, "request_id")
        check_text(request.display_name, "display_name")
        check_labels(dict(request.labels))
        from_enum(job_pb2.Priority, request.priority or job_pb2.PRIORITY_NORMAL)
        spec, contents = by_name(request.spec)
        digest = hashlib.sha256(spec.SerializeToString(deterministic=True)).hexdigest()
        row = None if request.validate_only else self._earlier(request, caller)
        if row is None:
            store = self._gateway.host.storage.of(caller.owner)
            with self.reading:
                with within_spec():
                    plan, tiers = admit(request.spec, store, self._gateway)
                if request.validate_only:
                    return job_pb2.Job(notices=plan.notices)
                self._gateway.host.allowance.spend(caller, sum(map(len, contents)))
                for content in contents:
                    store.put(content)
                order = job_workflow.Order(
                    spec=encode(spec),
                    chains=chain_tasks(plan, spec, store),
                    is_complex=plan.is_complex,
                    assembly_memory=max((n for _, n in tier_needs(plan, "assembly")), default=0),
                    load_weights="msa" in tiers and self._is_cold(),
                )
            description = _describe(request, plan)
            row = self._queue(request, caller, digest, description, order)
            row = row or self._earlier(request, caller)
        if row is None or row.spec_digest != digest:
            raise ConflictError(
                f"request_id {request.request_id!r} belongs to a job with another spec",
                field="request_id",
            )
        return jobs.to_job(row, self._settings.keep_days)

    def _earlier(self, request: job_pb2.CreateJobRequest, caller: Caller) -> sa.Row[Any] | None:
        if not request.request_id:
            return None
        with self._gateway.database.transaction() as connection:
            return jobs.find_request(connection, caller.owner, request.request_id)

    def _is_cold(self) -> bool:
        replicas = self._gateway.pools["inference"].live
        return bool(replicas) and all(replica.worker.cold for replica in replicas)

    def _queue(
        self,
        request: job_pb2.CreateJobRequest,
        caller: Caller,
        digest: str,
        description: job_pb2.Job,
        order: job_workflow.Order,
    ) -> sa.Row[Any] | None:
        values = {
            "id": uuid.uuid4().hex,
            "owner": caller.owner,
            "request_id": request.request_id or None,
            "spec_digest": digest,
        }
        with self._gateway.database.transaction() as connection:
            row = jobs.add(connection, values, description, self._settings.max_queued_jobs)
            if row is None:
                return None
            references.hold(connection, row.id, order)
            job = Ticket(id=row.id, owner=row.owner, rank=queues.rank(request.priority, row.number))
            queues.enqueue(connection, queues.JOBS, job, job_workflow.NAME, row.id, job, order)
        logger.info("job accepted", extra=logs.fields(job=row.id, caller=caller.name))
        return row


@contextmanager
def within_spec() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        error.field = f"spec.{error.field}".rstrip(".")
        raise


def _describe(request: job_pb2.CreateJobRequest, plan: Plan) -> job_pb2.Job:
    names = " + ".join(dict.fromkeys(subunit.name for subunit in plan.subunits))
    return job_pb2.Job(
        display_name=request.display_name or names[:MAX_LABEL_CHARACTERS],
        labels=request.labels,
        priority=request.priority or job_pb2.PRIORITY_NORMAL,
        notices=plan.notices,
    )
