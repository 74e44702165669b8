"""The client's side of JobService."""

import functools
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime
from pathlib import Path, PurePosixPath
from typing import Unpack

import grpc

from foldlink.client import transfer
from foldlink.client.output import staged
from foldlink.client.session import Session
from foldlink.core.errors import (
    TRANSIENT,
    CancelledError,
    DeadlineError,
    FoldlinkError,
    error_for,
)
from foldlink.plan.job import needed_tiers, read_plan
from foldlink.v1 import job_pb2
from foldlink.v1.job_pb2_grpc import JobServiceStub
from foldlink.wire.enums import to_enum
from foldlink.wire.errors import calling
from foldlink.wire.specs import JobOptions, PathLike, Paths, attach_files, load_files, to_spec

Watcher = Callable[[job_pb2.Job], None]
LIVE = (job_pb2.JOB_STATE_QUEUED, job_pb2.JOB_STATE_RUNNING)


class JobControl(Session):
    def submit(
        self,
        inputs: Paths,
        *,
        request_id: str = "",
        name: str = "",
        labels: Mapping[str, str] | None = None,
        priority: str = "normal",
        **options: Unpack[JobOptions],
    ) -> job_pb2.Job:
        """Queue a job and return at once. Submitting a `request_id` again returns the first job."""
        request = job_pb2.CreateJobRequest(
            spec=to_spec(options),
            request_id=request_id or uuid.uuid4().hex,
            display_name=name,
            labels=labels,
            priority=to_enum(job_pb2.Priority, priority),
        )
        spec, files = request.spec, load_files(inputs, options)
        tiers = []
        if not self._address:
            # The gateway makes the same plan. Making it here refuses bad input without a wait for
            # servers, and tells which of them to start.
            tiers = needed_tiers(
                read_plan(files.request(spec)),
                database=bool(options.get("database") or self._msa_server),
                single_sequence=spec.single_sequence,
                geometry=bool(files.geometry),
            )
        spec.database, spec.metagenomic_database = self._database_names(options)
        with self._connect("gateway", *tiers) as channel:
            attach_files(spec, files, functools.partial(transfer.upload, channel))
        return self._persist(lambda channel: JobServiceStub(channel).CreateJob(request))

    def get_job(self, name: str) -> job_pb2.Job:
        request = job_pb2.GetJobRequest(name=name)
        return self._persist(lambda channel: JobServiceStub(channel).GetJob(request))

    def list_jobs(
        self,
        *,
        states: Iterable[str] = (),
        labels: Mapping[str, str] | None = None,
        min_end_time: datetime | None = None,
    ) -> Iterator[job_pb2.Job]:
        """Yield the jobs that are in one of `states` and have all of `labels`, newest first."""
        request = job_pb2.ListJobsRequest(
            page_size=500,
            states=[to_enum(job_pb2.JobState, state) for state in states],
            labels=labels,
        )
        if min_end_time:
            request.min_end_time.FromDatetime(min_end_time)
        while True:
            page = self._persist(lambda channel: JobServiceStub(channel).ListJobs(request))
            yield from page.jobs
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    def cancel(self, name: str) -> job_pb2.Job:
        with self._connect("gateway") as channel:
            return JobServiceStub(channel).CancelJob(job_pb2.CancelJobRequest(name=name))

    def delete(self, name: str) -> None:
        """Forget a job that has ended."""
        with self._connect("gateway") as channel:
            JobServiceStub(channel).DeleteJob(job_pb2.DeleteJobRequest(name=name))

    def wait(self, name: str, *, watch: Watcher | None = None) -> job_pb2.JobResult:
        """Wait for a job to end. Return its result, or raise what it failed with."""

        def follow(channel: grpc.Channel) -> job_pb2.Job:
            latest = None
            try:
                with calling(self._address or "the local gateway"):
                    for latest in JobServiceStub(channel).WatchJob(
                        job_pb2.WatchJobRequest(name=name)
                    ):
                        if watch:
                            watch(latest)
            except (*TRANSIENT, DeadlineError):
                if latest is None:
                    raise
            assert latest
            return latest

        while (job := self._persist(follow)).state in LIVE:
            pass  # The stream broke off after it had begun.
        if job.state == job_pb2.JOB_STATE_FAILED:
            raise error_for(job.error.reason, job.error.message)
        if job.state != job_pb2.JOB_STATE_SUCCEEDED:
            raise CancelledError(f"{name} was cancelled")
        return job.result

    def download(self, result: job_pb2.JobResult, output: PathLike) -> None:
        """Write a job's result folder."""
        with staged(Path(output)) as draft:
            self._fetch(result, draft)

    def _fetch(self, result: job_pb2.JobResult, folder: Path) -> None:
        for file in result.files:
            path = PurePosixPath(file.path)
            if path.is_absolute() or ".." in path.parts:
                raise FoldlinkError(f"the server named a file outside the result: {path}")
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            self._persist(
                functools.partial(transfer.download, artifact=file.artifact, path=folder / path)
            )
