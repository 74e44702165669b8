"""JobService, whose methods job.proto describes."""

from collections.abc import Iterator

import grpc

from foldlink.core.errors import FoldlinkError, JobActiveError, UnavailableError
from foldlink.core.limits import MAX_JOBS_PER_CALL, require_at_most
from foldlink.plan.findings import check_files
from foldlink.plan.screen.plan import check_screen
from foldlink.results.report.page import load_templates
from foldlink.runtime.host import Host
from foldlink.v1 import check_pb2, job_pb2, job_pb2_grpc
from foldlink.wire.check import encode_check
from foldlink.wire.links import load_request
from foldlink.wire.screen import decode_screen
from foldlink.wire.stored_jobs import encode_job
from foldlink_gateway.admission import check_labels, within_spec
from foldlink_gateway.app import App
from foldlink_gateway.context import Gateway
from foldlink_gateway.store import jobs, listing, stages
from foldlink_gateway.store.records import Failure
from foldlink_gateway.submission import Submissions
from foldlink_gateway.workflows import endings

_WATCH_SECONDS = {job_pb2.JOB_STATE_QUEUED: 0.4, job_pb2.JOB_STATE_RUNNING: 0.2}
_STAGES_PER_PAUSE = 20


def register(host: Host) -> str:
    """Start a gateway on a server, and return the name of its service."""
    if host.warms_up:
        load_templates()
    job_pb2_grpc.add_JobServiceServicer_to_server(JobServicer(App(host).gateway), host.server)
    return "foldlink.v1.JobService"


class JobServicer(job_pb2_grpc.JobServiceServicer):
    def __init__(self, gateway: Gateway) -> None:
        self._gateway, self._host, self._database = gateway, gateway.host, gateway.database
        self._submissions = Submissions(gateway)

    def CreateJob(
        self, request: job_pb2.CreateJobRequest, context: grpc.ServicerContext
    ) -> job_pb2.Job:
        caller = self._host.gate.identify(context)
        job = self._submissions.create(request, caller)
        begun = job.name and job.state != job_pb2.JOB_STATE_QUEUED
        return self._get(caller.owner, job.name) if begun else job

    def BatchCreateJobs(
        self, request: job_pb2.BatchCreateJobsRequest, context: grpc.ServicerContext
    ) -> job_pb2.BatchCreateJobsResponse:
        require_at_most(len(request.requests), MAX_JOBS_PER_CALL, "requests", field="requests")
        caller, response = self._host.gate.identify(context), job_pb2.BatchCreateJobsResponse()
        for outcome in self._submissions.create_all(request.requests, caller):
            if isinstance(outcome, FoldlinkError):
                refusal = {"reason": outcome.reason, "message": outcome.message}
                response.outcomes.add(error=refusal | {"field": outcome.field})
            elif isinstance(outcome, Exception):
                response.outcomes.add(**Failure.unexpected(outcome).to_json())
            else:
                response.outcomes.add(job=outcome)
            if not context.is_active():
                break
        return response

    def CheckJob(
        self, request: job_pb2.CheckJobRequest, context: grpc.ServicerContext
    ) -> check_pb2.JobCheck:
        with self._submissions.reading, within_spec():
            if request.spec.HasField("screen"):
                found = check_screen(decode_screen(request.spec, lambda: self._host.store(context)))
            else:
                found = check_files(load_request(request.spec, "inputs", self._host.store(context)))
        return encode_check(found)

    def GetJob(self, request: job_pb2.GetJobRequest, context: grpc.ServicerContext) -> job_pb2.Job:
        return self._get(self._owner(context), request.name)

    def ListJobs(
        self, request: job_pb2.ListJobsRequest, context: grpc.ServicerContext
    ) -> job_pb2.ListJobsResponse:
        check_labels(request.labels)
        with self._database.transaction(alone=True) as connection:
            page, token = listing.page(connection, self._owner(context), request)
        listed = [encode_job(stored, self._host.settings.keep_days) for stored in page]
        return job_pb2.ListJobsResponse(jobs=listed, next_page_token=token)

    def WatchJob(
        self, request: job_pb2.WatchJobRequest, context: grpc.ServicerContext
    ) -> Iterator[job_pb2.Job]:
        owner, sent = self._owner(context), None
        ended = self._gateway.job_watch.ending(request.name.removeprefix("jobs/"))
        while context.is_active():
            job = self._get(owner, request.name)
            if job != sent:
                yield (sent := job)
            if job.state not in jobs.LIVE:
                return
            # A screen has hundreds of stages, which are dear to list.
            pause = _WATCH_SECONDS[job.state] * max(len(job.stages) / _STAGES_PER_PAUSE, 1)
            if not ended.wait(pause) and self._host.stopping.is_set():
                raise UnavailableError("this gateway is stopping; watch the job again")

    def CancelJob(
        self, request: job_pb2.CancelJobRequest, context: grpc.ServicerContext
    ) -> job_pb2.Job:
        owner = self._owner(context)
        with self._database.transaction(alone=True) as connection:
            stored = jobs.find(connection, owner, request.name)
        endings.cancel(self._gateway, owner, [stored.id])
        return self._get(owner, request.name)

    def BatchCancelJobs(
        self, request: job_pb2.BatchCancelJobsRequest, context: grpc.ServicerContext
    ) -> job_pb2.BatchCancelJobsResponse:
        require_at_most(len(request.names), MAX_JOBS_PER_CALL, "names", field="names")
        owner = self._owner(context)
        with self._database.transaction(alone=True) as connection:
            job_ids = jobs.ids_of(connection, owner, request.names)
        ended = endings.cancel(self._gateway, owner, job_ids)
        return job_pb2.BatchCancelJobsResponse(cancelled=[f"jobs/{job_id}" for job_id in ended])

    def DeleteJob(
        self, request: job_pb2.DeleteJobRequest, context: grpc.ServicerContext
    ) -> job_pb2.DeleteJobResponse:
        with self._database.transaction() as connection:
            stored = jobs.find(connection, self._owner(context), request.name)
            if stored.state in jobs.LIVE:
                raise JobActiveError(f"{request.name} has not ended; cancel it first", field="name")
            jobs.delete(connection, stored.id)
        return job_pb2.DeleteJobResponse()

    def _owner(self, context: grpc.ServicerContext) -> str:
        return self._host.gate.identify(context).owner

    def _get(self, owner: str, name: str) -> job_pb2.Job:
        with self._database.transaction(alone=True) as connection:
            stored = jobs.find(connection, owner, name)
            job = encode_job(stored, self._host.settings.keep_days)
            # One query answers for most jobs: a result lists the stages, and a queued job has none.
            if job.state != job_pb2.JOB_STATE_QUEUED:
                job.stages.extend(job.result.stages or stages.of_job(connection, stored.id))
        return job
