"""JobService."""

import functools
import hashlib
import re
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

import grpc
from dbos import DBOS, SetWorkflowAttributes, SetWorkflowID, WorkflowStatus

from foldlink.core.errors import ConflictError, FoldlinkError, InputError, NotFoundError
from foldlink.plan.findings import check_files
from foldlink.runtime.links import load_request
from foldlink.runtime.server import Host
from foldlink.v1 import check_pb2, job_pb2, job_pb2_grpc
from foldlink_gateway import engine
from foldlink_gateway.admission import admit, without_inline_bytes
from foldlink_gateway.calls import read_stages
from foldlink_gateway.chains import chain_tasks
from foldlink_gateway.records import decode, encode
from foldlink_gateway.workflow import run_job

_ACTIVE = {"ENQUEUED": job_pb2.JOB_STATE_QUEUED, "PENDING": job_pb2.JOB_STATE_RUNNING}
_DEFAULT_PAGE, _LARGEST_PAGE = 100, 1000
_WATCH_SECONDS = 0.2


def register(host: Host) -> str:
    engine.launch(host)
    job_pb2_grpc.add_JobServiceServicer_to_server(JobServicer(host), host.server)
    return "foldlink.v1.JobService"


class JobServicer(job_pb2_grpc.JobServiceServicer):
    def __init__(self, host: Host) -> None:
        self._host = host

    def CreateJob(
        self, request: job_pb2.CreateJobRequest, context: grpc.ServicerContext
    ) -> job_pb2.Job:
        with _within_spec():
            plan = admit(request.spec, self._host)
        if request.validate_only:
            return job_pb2.Job(notices=plan.notices)
        spec = without_inline_bytes(request.spec, self._host.store)
        digest = hashlib.sha256(spec.SerializeToString(deterministic=True)).hexdigest()
        key = request.request_id or uuid.uuid4().hex
        job_id = hashlib.sha256(key.encode()).hexdigest()[:32]
        tasks = chain_tasks(plan, spec, self._host.store)
        attributes = {"spec_digest": digest, "notices": plan.notices}
        with SetWorkflowID(job_id), SetWorkflowAttributes(attributes):
            DBOS.enqueue_workflow(engine.JOBS_QUEUE, run_job, encode(spec), tasks, plan.is_complex)
        # For an ID that it knows, DBOS keeps the first job whatever the new arguments are.
        status = _find(f"jobs/{job_id}")
        if (status.attributes or {}).get("spec_digest") != digest:
            raise ConflictError(
                f"request_id {request.request_id!r} belongs to a job with another spec",
                field="request_id",
            )
        return _to_job(status)

    def CheckJob(
        self, request: job_pb2.CheckJobRequest, context: grpc.ServicerContext
    ) -> check_pb2.JobCheck:
        with _within_spec():
            findings, _ = check_files(load_request(request.spec, "inputs", self._host.store))
        return decode(findings, check_pb2.JobCheck)

    def GetJob(self, request: job_pb2.GetJobRequest, context: grpc.ServicerContext) -> job_pb2.Job:
        return _to_job(_find(request.name))

    def ListJobs(
        self, request: job_pb2.ListJobsRequest, context: grpc.ServicerContext
    ) -> job_pb2.ListJobsResponse:
        size = min(request.page_size or _DEFAULT_PAGE, _LARGEST_PAGE)
        found = _older_than(request.page_token, size + 1)
        page = job_pb2.ListJobsResponse(jobs=map(_to_job, found[:size]))
        for job in page.jobs:
            job.ClearField("result")
            job.ClearField("stages")
        if len(found) > size:
            page.next_page_token = page.jobs[-1].name
        return page

    def WatchJob(
        self, request: job_pb2.WatchJobRequest, context: grpc.ServicerContext
    ) -> Iterator[job_pb2.Job]:
        sent = None
        while context.is_active():
            job = _to_job(_find(request.name))
            if job != sent:
                yield (sent := job)
            if job.state not in _ACTIVE.values():
                return
            time.sleep(_WATCH_SECONDS)

    def CancelJob(
        self, request: job_pb2.CancelJobRequest, context: grpc.ServicerContext
    ) -> job_pb2.Job:
        status = _find(request.name)
        if status.status in _ACTIVE:
            DBOS.cancel_workflow(status.workflow_id, cancel_children=True)
        return _to_job(_find(request.name))


@contextmanager
def _within_spec() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        error.field = f"spec.{error.field}".rstrip(".")
        raise


def _find(name: str, field: str = "name") -> WorkflowStatus:
    found = re.fullmatch("jobs/([0-9a-f]{32})", name)
    status = DBOS.get_workflow_status(found[1]) if found else None
    if status is None:
        raise NotFoundError(f"there is no job {name!r}", field=field)
    return status


def _older_than(name: str, count: int) -> list[WorkflowStatus]:
    """List up to `count` jobs, newest first, after the named one if there is a name."""
    listing = functools.partial(DBOS.list_workflows, name="job", sort_desc=True, load_input=False)
    if not name:
        return listing(limit=count)
    last = _find(name, field="page_token")
    # DBOS truncates to milliseconds; the half keeps rounding from landing on the one before.
    created = datetime.fromtimestamp(((last.created_at or 0) + 0.5) / 1e3, UTC).isoformat()
    # Jobs can share a time: some versions of SQLite keep whole seconds.
    ties = listing(start_time=created, end_time=created, load_output=False)
    found = listing(end_time=created, limit=len(ties) + count)
    start = [status.workflow_id for status in found].index(last.workflow_id) + 1
    return found[start : start + count]


def _to_job(status: WorkflowStatus) -> job_pb2.Job:
    attributes, outcome = status.attributes or {}, status.output or {}
    job = job_pb2.Job(
        name=f"jobs/{status.workflow_id}",
        notices=attributes.get("notices"),
        stages=read_stages(attributes),
    )
    job.create_time.FromMilliseconds(status.created_at or 0)
    if status.status in _ACTIVE:
        job.state = _ACTIVE[status.status]
        return job
    job.end_time.FromMilliseconds(status.completed_at or status.updated_at or 0)
    if status.status == "CANCELLED":
        job.state = job_pb2.JOB_STATE_CANCELLED
    elif "result" in outcome:
        job.state = job_pb2.JOB_STATE_SUCCEEDED
        job.result.CopyFrom(decode(outcome["result"], job_pb2.JobResult))
    else:
        cause = f"the gateway failed unexpectedly: {status.error or status.status}"
        job.state = job_pb2.JOB_STATE_FAILED
        error = outcome.get("error", {"reason": FoldlinkError.reason, "message": cause})
        job.error.CopyFrom(decode(error, job_pb2.JobError))
    for stage in job.stages:
        if stage.state == job_pb2.JOB_STATE_RUNNING:
            stage.state = job_pb2.JOB_STATE_CANCELLED
    return job
