"""The client's calls of a single tier, which make no job."""

from __future__ import annotations

import functools
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from foldlink.client import transfer
from foldlink.client.output import check_file, check_folder, staged
from foldlink.client.session import Session
from foldlink.core.errors import BusyError, InputError
from foldlink.core.names import safe_stems
from foldlink.formats.alignments import read_alignment, write_a3m
from foldlink.formats.fasta import read_one_sequence
from foldlink.formats.files import InputFile
from foldlink.options.declarations import Options, keywords_among
from foldlink.options.kinds import File, PathLike
from foldlink.options.reference import documents_options
from foldlink.options.rows import Links
from foldlink.plan.job import SINGLE_SEQUENCE_UNUSED
from foldlink.v1 import assembly_pb2, common_pb2, folding_pb2, inference_pb2, msa_pb2
from foldlink.v1.assembly_pb2_grpc import AssemblyServiceStub
from foldlink.v1.folding_pb2_grpc import FoldingServiceStub
from foldlink.v1.inference_pb2_grpc import InferenceServiceStub
from foldlink.v1.msa_pb2_grpc import MsaServiceStub
from foldlink.wire import requests
from foldlink.wire.errors import RETRY_SECONDS, calling

ProgressWatcher = Callable[[common_pb2.Progress], None]


class TierCalls(Session):
    """The methods of `Client` that call one tier."""

    @documents_options
    def search(
        self,
        query: PathLike,
        *,
        output: PathLike,
        candidates: PathLike | None = None,
        watch: ProgressWatcher | None = None,
        # The options of `search`, written by `make reference`:
        database: PathLike | None = None,
        metagenomic: PathLike | None = None,
    ) -> msa_pb2.AlignmentResult:
        """Find the homologues of one sequence.

        Args:
            query: A FASTA file with one record.
            output: The .a3m file to write.
            candidates: A new folder for all distinct alignments, for `geometry` to choose among.
            watch: Called with the search's progress.

        Returns:
            The `AlignmentResult` message, whose `rows` is the MSA depth.
        """
        options = Options(**keywords_among(locals(), "search"))
        databases = filter(None, [options.database, options.metagenomic])
        check_file(Path(output), [Path(query), *map(Path, databases)])
        if candidates:
            check_folder(Path(candidates))
        file = File().check(query)
        read_one_sequence(file)
        options = self._name_databases(options)
        if not options.database:
            raise InputError("a search needs --database or --msa-server")
        with self._connect("msa") as channel:
            send = functools.partial(transfer.upload, channel)
            request = requests.search_request(file, options, send)
            result: msa_pb2.AlignmentResult = self._follow(
                lambda: MsaServiceStub(channel).BuildAlignment(request), watch
            )
            if candidates:
                stems = safe_stems([found.label for found in result.candidates])
                with staged(Path(candidates)) as draft:
                    draft.mkdir()
                    for stem, found in zip(stems, result.candidates, strict=True):
                        transfer.download(channel, found.alignment.name, draft / f"{stem}.a3m")
            with staged(Path(output)) as draft:
                transfer.download(channel, result.alignment.name, draft)
        return result

    @documents_options
    def geometry(
        self,
        alignment: PathLike,
        *,
        output: PathLike,
        candidates: Iterable[PathLike] = (),
        watch: ProgressWatcher | None = None,
        # The options of `geometry`, written by `make reference`:
        single_sequence: bool = False,
        query: str | None = None,
        crop: int | None = None,
        effort: Literal["fast", "standard", "paper"] = "standard",
    ) -> inference_pb2.GeometryResult:
        """Predict the distances and orientations between a chain's residues.

        Args:
            alignment: The chain's alignment.
            output: The .npz file to write.
            candidates: Further alignments of the chain, to choose among.
            watch: Called with the network's progress.

        Returns:
            The `GeometryResult` message.
        """
        options = Options(**keywords_among(locals(), "geometry"))
        paths = [candidates] if isinstance(candidates, str | Path) else list(candidates)
        check_file(Path(output), map(Path, [alignment, *paths]))
        others = [File().check(path) for path in paths]
        file = _with_query_first(File().check(alignment), options)
        with self._connect("inference") as channel:
            send = functools.partial(transfer.upload, channel)
            request = requests.geometry_request(file, others, options, send)
            result: inference_pb2.GeometryResult = self._follow(
                lambda: InferenceServiceStub(channel).PredictGeometry(request), watch
            )
            with staged(Path(output)) as draft:
                transfer.download(channel, result.geometry.name, draft)
        return result

    @documents_options
    def export_restraints(
        self,
        geometry: PathLike,
        chain: PathLike,
        *,
        output: PathLike,
        watch: ProgressWatcher | None = None,
        # The options of `restraints`, written by `make reference`:
        restraints: Literal["all", "distance", "orientation"] = "all",
    ) -> folding_pb2.RestraintsResult:
        """Write a chain's restraints as a Rosetta constraint file.

        Args:
            geometry: The chain's .npz file.
            chain: Its FASTA file, or a model of it.
            output: The .cst file to write.
            watch: Called with the progress.

        Returns:
            The `RestraintsResult` message, whose `count` is the number of restraints.
        """
        options = Options(**keywords_among(locals(), "restraints"))
        check_file(Path(output), [Path(geometry), Path(chain)])
        npz, sequence = File().check(geometry), File().check(chain)
        with self._connect("folding") as channel:
            send = functools.partial(transfer.upload, channel)
            request = requests.restraints_request(npz, sequence, options, send)
            result: folding_pb2.RestraintsResult = self._follow(
                lambda: FoldingServiceStub(channel).ExportRestraints(request), watch
            )
            with staged(Path(output)) as draft:
                transfer.download(channel, result.constraints.name, draft)
        return result

    @documents_options
    def score(
        self,
        structure: PathLike,
        *,
        # The options of `score`, written by `make reference`:
        crosslinks: Links | None = None,
        linker: str | Mapping[str, str] | None = None,
        sequences: PathLike | None = None,
        protein_map: Mapping[str, str] | None = None,
        columns: Mapping[str, str | Mapping[str, str]] | None = None,
        min_score: float | Mapping[str, float] | None = None,
        max_score: float | Mapping[str, float] | None = None,
        max_fdr: float | Mapping[str, float] | None = None,
        condition: str | None = None,
        em_map: PathLike | None = None,
        resolution: float | None = None,
    ) -> assembly_pb2.ScoreCrosslinksResponse:
        """Measure crosslinks in a structure, and fit it into a map, as `foldlink.score` does.

        Args:
            structure: A PDB or mmCIF file.

        Returns:
            The `ScoreCrosslinksResponse` message, whose `crosslinks` has each row's distances in Å.
        """
        options, file = Options(**keywords_among(locals(), "score")), File().check(structure)
        with self._connect("assembly") as channel:
            send = functools.partial(transfer.upload, channel)
            request = requests.score_request(file, options, send)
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


def _with_query_first(file: InputFile, options: Options) -> InputFile:
    """Check an alignment for the network, and put the row named by `query` first."""
    if file.kind == "structure":
        raise InputError(f"{file.filename} is a structure, not an alignment")
    alignment = read_alignment(file, options.query)
    depth = len(alignment.rows)
    if options.query:
        if alignment.names[0] != options.query:
            raise InputError(f"{file.filename} has no row named {options.query!r}")
        file = InputFile(f"{file.stem}.a3m", write_a3m(alignment))
    if depth > 1 and options.single_sequence:
        raise InputError(SINGLE_SEQUENCE_UNUSED)
    if depth == 1 and file.kind == "sequence" and not options.single_sequence:
        raise InputError(
            f"{file.filename} holds one sequence and no homologues. Give an alignment, such "
            "as `foldlink search --database` makes, or ask for --single-sequence"
        )
    return file
