"""`foldlink.Client`: Foldlink from Python."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import Any, Self, Unpack

import grpc

from foldlink.client import transfer
from foldlink.client.enums import to_enum
from foldlink.client.local import LocalServices
from foldlink.client.output import check_file, check_folder, staged
from foldlink.client.specs import (
    JobOptions,
    LinkOptions,
    PathLike,
    load_optional,
    to_request,
    to_spec,
)
from foldlink.client.wire import CHANNEL_OPTIONS, RETRY_SECONDS, calling
from foldlink.core.errors import BusyError, CancelledError, FoldlinkError, InputError, error_for
from foldlink.core.settings import load_settings
from foldlink.formats.alignments import read_alignment, write_a3m
from foldlink.formats.fasta import read_one_sequence
from foldlink.formats.files import InputFile
from foldlink.plan.job import SINGLE_SEQUENCE_UNUSED, needed_tiers, read_plan
from foldlink.v1 import assembly_pb2, common_pb2, folding_pb2, inference_pb2, job_pb2, msa_pb2
from foldlink.v1.assembly_pb2_grpc import AssemblyServiceStub
from foldlink.v1.folding_pb2_grpc import FoldingServiceStub
from foldlink.v1.inference_pb2_grpc import InferenceServiceStub
from foldlink.v1.job_pb2_grpc import JobServiceStub
from foldlink.v1.msa_pb2_grpc import MsaServiceStub

Paths = PathLike | Iterable[PathLike | InputFile]
Watcher = Callable[[job_pb2.Job], None]
ProgressWatcher = Callable[[common_pb2.Progress], None]


class Client:
    """Runs jobs on the server at `address`, or else on private servers that last until `close`.

    Bad input raises `foldlink.InputError`, and any other failure `foldlink.FoldlinkError`.
    """

    def __init__(self, address: str | None = None, *, weights: PathLike | None = None) -> None:
        if address and weights:
            raise InputError("a server uses its own weights; give --weights to `foldlink serve`")
        self._address = address
        self._weights = Path(weights) if weights else None
        self._services: LocalServices | None = None
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._services:
            self._services.close()
            self._services = None

    def predict(
        self,
        inputs: Paths,
        *,
        output: PathLike,
        watch: Watcher | None = None,
        **options: Unpack[JobOptions],
    ) -> job_pb2.JobResult:
        """Model the chain or complex in FASTA, alignment and structure files; fill `output`.

        `watch` is given the job whenever it changes. An interrupt cancels the job.
        """
        check_folder(Path(output))
        name = self.submit(inputs, **options).name
        try:
            result = self.wait(name, watch=watch)
        except KeyboardInterrupt:
            with suppress(FoldlinkError):
                self.cancel(name)
            raise
        self.download(result, output)
        return result

    def assemble(
        self,
        structures: Paths,
        *,
        output: PathLike,
        watch: Watcher | None = None,
        **options: Unpack[JobOptions],
    ) -> job_pb2.JobResult:
        """As `predict`, for subunits that are all structures. It needs no network weights."""
        files = _load(structures)
        for file in files:
            if file.kind != "structure":
                raise InputError(f"{file.filename} is not a structure; `predict` takes sequences")
        return self.predict(files, output=output, watch=watch, **options)

    def search(
        self,
        query: PathLike,
        *,
        database: PathLike,
        output: PathLike,
        watch: ProgressWatcher | None = None,
    ) -> msa_pb2.AlignmentResult:
        """Call the MSA tier alone, and write its alignment to the file `output`."""
        check_file(Path(output), [Path(query), Path(database)])
        file = InputFile.load(query)
        read_one_sequence(file)
        name = self._database_name(database)
        with self._connect("msa") as channel:
            sent = transfer.upload(channel, file)
            request = msa_pb2.BuildAlignmentRequest(query=sent, database=name)
            result: msa_pb2.AlignmentResult = self._follow(
                lambda: MsaServiceStub(channel).BuildAlignment(request), watch
            )
            with staged(Path(output)) as draft:
                transfer.download(channel, result.alignment, draft)
        return result

    def geometry(
        self,
        alignment: PathLike,
        *,
        output: PathLike,
        single_sequence: bool = False,
        query: str | None = None,
        watch: ProgressWatcher | None = None,
    ) -> inference_pb2.GeometryResult:
        """Call the inference tier alone, and write its .npz to the file `output`."""
        check_file(Path(output), [Path(alignment)])
        file = InputFile.load(alignment)
        if file.kind == "structure":
            raise InputError(f"{file.filename} is a structure, not an alignment")
        read = read_alignment(file, query or "")
        rows = len(read.rows)
        if query and read.names[0] != query:
            raise InputError(f"{file.filename} has no row named {query!r}")
        if query:
            file = InputFile(f"{file.stem}.a3m", write_a3m(read))
        if rows > 1 and single_sequence:
            raise InputError(SINGLE_SEQUENCE_UNUSED)
        if rows == 1 and file.kind == "sequence" and not single_sequence:
            raise InputError(
                f"{file.filename} holds one sequence and no homologues. Give an alignment, such "
                "as `foldlink search --database` makes, or ask for --single-sequence"
            )
        with self._connect("inference") as channel:
            request = inference_pb2.PredictGeometryRequest(alignment=transfer.upload(channel, file))
            stub = InferenceServiceStub(channel)
            result: inference_pb2.GeometryResult = self._follow(
                lambda: stub.PredictGeometry(request), watch
            )
            with staged(Path(output)) as draft:
                transfer.download(channel, result.geometry, draft)
        return result

    def export_restraints(
        self,
        geometry: PathLike,
        chain: PathLike,
        *,
        output: PathLike,
        restraints: str = "all",
        watch: ProgressWatcher | None = None,
    ) -> folding_pb2.RestraintsResult:
        """Write a Rosetta constraint file for a chain, given as a FASTA file or a model."""
        check_file(Path(output), [Path(geometry), Path(chain)])
        kind, files = to_enum(folding_pb2.Restraints, restraints), _load([geometry, chain])
        with self._connect("folding") as channel:
            npz, sequence = (transfer.upload(channel, file) for file in files)
            request = folding_pb2.ExportRestraintsRequest(
                geometry=npz, sequence=sequence, restraints=kind
            )
            result: folding_pb2.RestraintsResult = self._follow(
                lambda: FoldingServiceStub(channel).ExportRestraints(request), watch
            )
            with staged(Path(output)) as draft:
                transfer.download(channel, result.constraints, draft)
        return result

    def submit(
        self, inputs: Paths, *, request_id: str = "", **options: Unpack[JobOptions]
    ) -> job_pb2.Job:
        """Queue a job and return at once. Submitting a `request_id` again returns the first job."""
        spec, files = to_spec(options), _load(inputs)
        crosslinks, sequences, geometry = (
            load_optional(options, name) for name in ("crosslinks", "sequences", "geometry")
        )
        database = options.get("database")
        tiers = []
        if not self._address:
            # The gateway makes the same plan. Making it here refuses bad input without a wait for
            # servers, and tells which of them to start.
            tiers = needed_tiers(
                read_plan(to_request(spec, files, crosslinks, sequences)),
                database=bool(database),
                single_sequence=spec.single_sequence,
                geometry=bool(geometry),
            )
        spec.database = self._database_name(database) if database else ""
        with self._connect("gateway", *tiers) as channel:
            spec.inputs.extend(transfer.upload(channel, file) for file in files)
            fields = spec.crosslinks, spec.table_options.sequences, spec.geometry
            for field, file in zip(fields, (crosslinks, sequences, geometry), strict=True):
                if file:
                    field.CopyFrom(transfer.upload(channel, file))
            request = job_pb2.CreateJobRequest(spec=spec, request_id=request_id)
            return JobServiceStub(channel).CreateJob(request)

    def score(
        self, structure: PathLike, **options: Unpack[LinkOptions]
    ) -> assembly_pb2.ScoreCrosslinksResponse:
        """Measure `crosslinks` in an existing structure."""
        spec = to_spec(options)
        request = assembly_pb2.ScoreCrosslinksRequest(
            linker=spec.linker, table_options=spec.table_options
        )
        files = [
            InputFile.load(structure),
            *(load_optional(options, n) for n in ("crosslinks", "sequences")),
        ]
        with self._connect("assembly") as channel:
            fields = request.structure, request.crosslinks, request.table_options.sequences
            for field, file in zip(fields, files, strict=True):
                if file:
                    field.CopyFrom(transfer.upload(channel, file))
            return AssemblyServiceStub(channel).ScoreCrosslinks(request)

    def get_job(self, name: str) -> job_pb2.Job:
        with self._connect("gateway") as channel:
            return JobServiceStub(channel).GetJob(job_pb2.GetJobRequest(name=name))

    def list_jobs(self) -> Iterator[job_pb2.Job]:
        """Yield every job, newest first."""
        request = job_pb2.ListJobsRequest()
        with self._connect("gateway") as channel:
            while True:
                page = JobServiceStub(channel).ListJobs(request)
                yield from page.jobs
                if not page.next_page_token:
                    return
                request.page_token = page.next_page_token

    def cancel(self, name: str) -> job_pb2.Job:
        with self._connect("gateway") as channel:
            return JobServiceStub(channel).CancelJob(job_pb2.CancelJobRequest(name=name))

    def wait(self, name: str, *, watch: Watcher | None = None) -> job_pb2.JobResult:
        """Wait for a job to end. Return its result, or raise what it failed with."""
        with self._connect("gateway") as channel:
            for job in JobServiceStub(channel).WatchJob(job_pb2.WatchJobRequest(name=name)):
                if watch:
                    watch(job)
        if job.state == job_pb2.JOB_STATE_FAILED:
            raise error_for(job.error.reason, job.error.message)
        if job.state != job_pb2.JOB_STATE_SUCCEEDED:
            raise CancelledError(f"{name} was cancelled")
        return job.result

    def download(self, result: job_pb2.JobResult, output: PathLike) -> None:
        """Write a job's result folder."""
        with self._connect("gateway") as channel, staged(Path(output)) as draft:
            for file in result.files:
                path = PurePosixPath(file.path)
                if path.is_absolute() or ".." in path.parts:
                    raise FoldlinkError(f"the server named a file outside the result: {path}")
                (draft / path).parent.mkdir(parents=True, exist_ok=True)
                transfer.download(channel, file.artifact, draft / path)

    def _local(self) -> LocalServices:
        with self._lock:
            if not self._services:
                self._services = LocalServices(load_settings(weights=self._weights))
            return self._services

    def _database_name(self, database: PathLike) -> str:
        return str(database) if self._address else self._local().add_database(Path(database))

    @contextmanager
    def _connect(self, service: str, *also_needed: str) -> Iterator[grpc.Channel]:
        if not self._address:
            self._local().start([service, *also_needed])
        address = self._address or self._local().address(service)
        with grpc.insecure_channel(address, CHANNEL_OPTIONS) as channel, calling(address):
            yield channel

    def _follow(self, call: Callable[[], Iterator[Any]], watch: ProgressWatcher | None) -> Any:
        """Return the result that ends a tier's stream, waiting first for a free slot."""
        report = watch or (lambda _: None)
        while True:
            with suppress(BusyError), calling(self._address or "the local service"):
                for event in call():
                    if event.HasField("result"):
                        return event.result
                    report(event.progress)
            report(common_pb2.Progress(activity="waiting for a free slot"))
            time.sleep(RETRY_SECONDS)


def _load(paths: Paths) -> list[InputFile]:
    items = [paths] if isinstance(paths, str | Path) else paths
    return [item if isinstance(item, InputFile) else InputFile.load(item) for item in items]
