"""`foldlink.Client`: Foldlink from Python."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Unpack

from foldlink.client import transfer
from foldlink.client.batch import Batch, BatchWatcher
from foldlink.client.jobs import JobControl, Watcher
from foldlink.client.ledger import BatchRow, open_ledger
from foldlink.client.output import check_file, check_folder, staged
from foldlink.core.errors import BusyError, FoldlinkError, InputError
from foldlink.core.names import safe_stems
from foldlink.formats.alignments import read_alignment, write_a3m
from foldlink.formats.fasta import read_one_sequence
from foldlink.formats.files import InputFile
from foldlink.plan.entries import read_entries
from foldlink.plan.job import SINGLE_SEQUENCE_UNUSED
from foldlink.v1 import assembly_pb2, common_pb2, folding_pb2, inference_pb2, job_pb2, msa_pb2
from foldlink.v1.assembly_pb2_grpc import AssemblyServiceStub
from foldlink.v1.folding_pb2_grpc import FoldingServiceStub
from foldlink.v1.inference_pb2_grpc import InferenceServiceStub
from foldlink.v1.msa_pb2_grpc import MsaServiceStub
from foldlink.wire.enums import to_enum
from foldlink.wire.errors import RETRY_SECONDS, calling
from foldlink.wire.specs import (
    JobOptions,
    LinkOptions,
    PathLike,
    Paths,
    load_optional,
    load_paths,
    to_spec,
)

ProgressWatcher = Callable[[common_pb2.Progress], None]


class Client(JobControl):
    """Runs jobs on the server at `address`, or else on private servers that last until `close`.

    Bad input raises `foldlink.InputError`, and any other failure `foldlink.FoldlinkError`.
    """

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
        files = load_paths(structures)
        for file in files:
            if file.kind != "structure":
                raise InputError(f"{file.filename} is not a structure; `predict` takes sequences")
        return self.predict(files, output=output, watch=watch, **options)

    def batch(
        self,
        inputs: PathLike | Iterable[PathLike],
        *,
        output: PathLike,
        labels: Mapping[str, str] | None = None,
        priority: str = "low",
        watch: BatchWatcher = lambda *_: None,
        notify: Callable[[list[str]], None] = lambda _: None,
        **options: Unpack[JobOptions],
    ) -> list[BatchRow]:
        """Run a job for each FASTA record, alignment or manifest row. Return summary.csv's rows.

        An entry that fails raises nothing. Calling this again redoes what is missing or has failed.
        """
        to_spec(options)
        template = job_pb2.CreateJobRequest(
            labels=labels, priority=to_enum(job_pb2.Priority, priority)
        )
        notices: list[str] = []
        paths = [inputs] if isinstance(inputs, str | Path) else inputs
        entries = read_entries(map(Path, paths), notices)
        notify(notices)
        with open_ledger(Path(output), entries) as ledger, Batch.like(self) as run:
            return run.run(ledger, entries, template, options, watch, notify)

    def search(
        self,
        query: PathLike,
        *,
        output: PathLike,
        database: PathLike | None = None,
        metagenomic: PathLike | None = None,
        candidates: PathLike | None = None,
        watch: ProgressWatcher | None = None,
    ) -> msa_pb2.AlignmentResult:
        """Call the MSA tier alone, and write its first alignment to the file `output`.

        The folder `candidates` gets all that are distinct, for `geometry` to choose among.
        """
        check_file(Path(output), map(Path, filter(None, [query, database, metagenomic])))
        if candidates:
            check_folder(Path(candidates))
        file = InputFile.load(query)
        read_one_sequence(file)
        main, second = self._database_names({"database": database, "metagenomic": metagenomic})
        if not main:
            raise InputError("a search needs --database or --msa-server")
        with self._connect("msa") as channel:
            request = msa_pb2.BuildAlignmentRequest(
                query=transfer.upload(channel, file), database=main, metagenomic_database=second
            )
            result: msa_pb2.AlignmentResult = self._follow(
                lambda: MsaServiceStub(channel).BuildAlignment(request), watch
            )
            if candidates:
                stems = safe_stems([found.label for found in result.candidates])
                with staged(Path(candidates)) as draft:
                    draft.mkdir()
                    for stem, found in zip(stems, result.candidates, strict=True):
                        transfer.download(channel, found.alignment, draft / f"{stem}.a3m")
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
        candidates: Iterable[PathLike] = (),
        effort: str = "standard",
        crop: int | None = None,
        watch: ProgressWatcher | None = None,
    ) -> inference_pb2.GeometryResult:
        """Call the inference tier alone, and write its .npz to the file `output`."""
        paths, spec = list(map(Path, candidates)), to_spec({"effort": effort, "crop": crop})
        check_file(Path(output), [Path(alignment), *paths])
        others = load_paths(paths)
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
            request = inference_pb2.PredictGeometryRequest(
                alignment=transfer.upload(channel, file),
                candidates=[transfer.upload(channel, other) for other in others],
                effort=spec.effort,
                crop=spec.crop,
            )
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
        kind, files = to_enum(folding_pb2.Restraints, restraints), load_paths([geometry, chain])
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
