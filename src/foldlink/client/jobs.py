"""The client's side of JobService."""

from __future__ import annotations

import functools
import itertools
import uuid
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import datetime
from pathlib import Path, PurePosixPath
from typing import Literal

import grpc

from foldlink.client import transfer
from foldlink.client.notebook import progress_panel
from foldlink.client.output import check_folder, staged
from foldlink.client.session import Session
from foldlink.core.errors import (
    TRANSIENT,
    CancelledError,
    DeadlineError,
    FoldlinkError,
    InputError,
    error_for,
)
from foldlink.core.limits import MAX_JOBS_PER_CALL
from foldlink.formats.files import InputFile
from foldlink.options.declarations import Options, keywords_among
from foldlink.options.kinds import PathLike, Paths, load_paths
from foldlink.options.reference import documents_options
from foldlink.options.rows import Links
from foldlink.plan.job import needed_tiers, read_plan
from foldlink.results.result import Result
from foldlink.results.screen.screen import Screen, read_screen
from foldlink.v1 import job_pb2
from foldlink.v1.job_pb2_grpc import JobServiceStub
from foldlink.wire.errors import calling
from foldlink.wire.requests import job_request, list_request
from foldlink.wire.results import decode_result
from foldlink.wire.specs import encode_spec, to_request

Watcher = Callable[[job_pb2.Job], None]
LIVE = (job_pb2.JOB_STATE_QUEUED, job_pb2.JOB_STATE_RUNNING)


class JobControl(Session):
    """The methods of `Client` that queue, follow and fetch jobs."""

    @documents_options
    def submit(
        self,
        inputs: Paths = (),
        *,
        request_id: str = "",
        name: str = "",
        labels: Mapping[str, str] | None = None,
        priority: str = "normal",
        # The options of `predict`, written by `make reference`:
        crosslinks: Links | None = None,
        linker: str | Mapping[str, str] | None = None,
        sequences: PathLike | None = None,
        protein_map: Mapping[str, str] | None = None,
        columns: Mapping[str, str | Mapping[str, str]] | None = None,
        min_score: float | Mapping[str, float] | None = None,
        max_score: float | Mapping[str, float] | None = None,
        max_fdr: float | Mapping[str, float] | None = None,
        condition: str | None = None,
        database: PathLike | None = None,
        metagenomic: PathLike | None = None,
        single_sequence: bool = False,
        candidates: Paths | None = None,
        query: str | None = None,
        crop: int | None = None,
        geometry: PathLike | None = None,
        restraints: Literal["all", "distance", "orientation"] = "all",
        fold_with_links: bool = False,
        refine: bool = False,
        em_map: PathLike | None = None,
        resolution: float | None = None,
        binding_sites: Paths | None = None,
        b_factors: str | Mapping[str, str] | None = None,
        predicted: Paths | None = None,
        homologues: Paths | None = None,
        rank: bool = False,
        domains: Mapping[str, str] | None = None,
        rigid: Iterable[str] | None = None,
        copies: Mapping[str, int | str | range] | None = None,
        symmetry: int | str = 1,
        states: int | None = None,
        contacts: Iterable[tuple[str, str]] | None = None,
        minimize: Literal["rigid", "side-chains", "main-chain", "anneal"] = "main-chain",
        method: Literal["dense", "improvised"] = "dense",
        iterations: int | None = None,
        subset_size: int | None = None,
        noise: float = 2.0,
        max_violated: float = 0.5,
        max_clashes: int = 100,
        models: int | None = None,
        effort: Literal["fast", "standard", "paper"] = "standard",
        engine: Literal["built-in", "rosetta"] = "built-in",
        seed: int = 0,
    ) -> job_pb2.Job:
        """Queue a job as `predict` does, and return at once.

        Args:
            inputs: FASTA files, alignments and structures: the subunits of one complex.
            request_id: Submitting the same ID again returns the first job.
            name: A name to list it under. By default, its subunits' names.
            labels: Labels to list it by.
            priority: "high", "normal" or "low": its place among your own jobs.

        Returns:
            The `Job` message. Its `name` is what the other methods take.
        """
        options = Options(**keywords_among(locals()))
        request = job_request(request_id=request_id, name=name, labels=labels, priority=priority)
        return self._submit(load_paths(inputs), options, request)

    def get_job(self, name: str) -> job_pb2.Job:
        """Return a job as it stands, as a `Job` message."""
        request = job_pb2.GetJobRequest(name=name)
        return self._persist(lambda channel: JobServiceStub(channel).GetJob(request))

    def list_jobs(
        self,
        *,
        states: Iterable[str] = (),
        labels: Mapping[str, str] | None = None,
        min_end_time: datetime | None = None,
    ) -> Iterator[job_pb2.Job]:
        """Yield your jobs, newest first, as `Job` messages without their stages and results.

        Args:
            states: Only those that are "queued", "running", "succeeded", "failed" or "cancelled".
            labels: Only those that have all of these labels.
            min_end_time: Only those that ended then or later. Without a zone, it is local time.
        """
        request = list_request(states, labels, min_end_time)
        while True:
            page = self._persist(lambda channel: JobServiceStub(channel).ListJobs(request))
            yield from page.jobs
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    def cancel(self, name: str) -> job_pb2.Job:
        """Stop a job, and return it. One that has ended is left as it is."""
        with self._connect("gateway") as channel:
            return JobServiceStub(channel).CancelJob(job_pb2.CancelJobRequest(name=name))

    def cancel_all(self, jobs: Iterable[job_pb2.Job]) -> list[str]:
        """Stop many jobs, such as those of `list_jobs`, a thousand at a time.

        Returns:
            The names of those that had not ended.
        """
        names, cancelled = (job.name for job in jobs), list[str]()
        while some := list(itertools.islice(names, MAX_JOBS_PER_CALL)):
            request = job_pb2.BatchCancelJobsRequest(names=some)
            with self._connect("gateway") as channel:
                cancelled += JobServiceStub(channel).BatchCancelJobs(request).cancelled
        return cancelled

    def delete(self, name: str) -> None:
        """Forget a job that has ended."""
        with self._connect("gateway") as channel:
            JobServiceStub(channel).DeleteJob(job_pb2.DeleteJobRequest(name=name))

    def wait(self, name: str, *, watch: Watcher | None = None) -> Result:
        """Wait for a job to end. An interrupt leaves it running.

        Args:
            name: The job's name.
            watch: Called with the `Job` message at each change. Without it, Jupyter shows bars.

        Returns:
            Its result, whose files are on the server until you `download` it.

        Raises:
            FoldlinkError: What the job failed with, or that it was cancelled.
        """
        with progress_panel(watch) as panel:
            result = self._await_result(name, panel.show_job if panel else watch)
        if result.HasField("screen"):
            raise InputError(f"{name} is a screen, and has ended; fetch it with `download_screen`")
        return decode_result(result)

    def download_screen(
        self, name: str, output: PathLike, *, watch: Watcher | None = None
    ) -> Screen:
        """Wait for a screen to end, and write its folder. An interrupt leaves it running.

        Args:
            name: The job's name.
            output: A new or empty folder.
            watch: Called with the `Job` message at each change.

        Raises:
            FoldlinkError: What the job failed with, or that it was cancelled or is no screen.
        """
        check_folder(Path(output))
        result = self._await_result(name, watch)
        if not result.HasField("screen"):
            raise InputError(f"{name} is not a screen; fetch it with `wait` and `download`")
        with staged(Path(output)) as draft:
            self._fetch(result, draft)
        return read_screen(output)

    def download(self, result: Result | job_pb2.JobResult, output: PathLike) -> Result:
        """Write a job's result folder.

        Args:
            result: What `wait` returned, or the `result` of a `Job` message.
            output: A new or empty folder.

        Returns:
            The result, with its folder.
        """
        if not result.files:
            raise InputError("this result has no files on a server; get it from `wait`")
        with staged(Path(output)) as draft:
            self._fetch(result, draft)
        decoded = result if isinstance(result, Result) else decode_result(result)
        return replace(decoded, folder=Path(output).absolute())

    def _await_result(self, name: str, watch: Watcher | None) -> job_pb2.JobResult:
        job = self._await_end(name, watch)
        if job.state == job_pb2.JOB_STATE_FAILED:
            raise error_for(job.error.reason, job.error.message)
        if job.state != job_pb2.JOB_STATE_SUCCEEDED:
            raise CancelledError(f"{name} was cancelled")
        return job.result

    def _await_end(self, name: str, watch: Watcher | None) -> job_pb2.Job:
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
        return job

    def _submit(
        self, inputs: list[InputFile], options: Options, request: job_pb2.CreateJobRequest
    ) -> job_pb2.Job:
        tiers = []
        if options.rank:  # Reading many models takes longer than a start of the servers.
            tiers = ["assembly"]
        elif not self._address:
            # The gateway makes the same plan. Making it here refuses bad input without a wait for
            # servers, and tells which of them to start.
            tiers = needed_tiers(
                read_plan(to_request(inputs, options)),
                database=bool(options.database or self._msa_server),
                single_sequence=options.single_sequence,
                geometry=bool(options.geometry),
            )
        options = self._name_databases(options)
        with self._connect("gateway", *tiers) as channel:
            send = functools.partial(transfer.upload, channel)
            request.spec.CopyFrom(encode_spec(inputs, options, send))
        request.request_id = request.request_id or uuid.uuid4().hex
        return self._persist(lambda channel: JobServiceStub(channel).CreateJob(request))

    def _fetch(self, result: Result | job_pb2.JobResult, folder: Path) -> None:
        for file in result.files:
            path = PurePosixPath(file.path)
            if path.is_absolute() or ".." in path.parts:
                raise FoldlinkError(f"the server named a file outside the result: {path}")
            target = folder / path / ".foldlink-archive" if file.archive else folder / path
            target.parent.mkdir(parents=True, exist_ok=True)
            self._persist(
                functools.partial(transfer.download, name=file.artifact.name, path=target)
            )
            if file.archive:
                with zipfile.ZipFile(target) as archive:
                    archive.extractall(target.parent)  # It writes nothing outside that folder.
                target.unlink()
