"""`foldlink.Client`: Foldlink from Python, on a server or on private servers of its own."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal

import grpc

from foldlink.client import transfer
from foldlink.client.batch import Batch, BatchWatcher
from foldlink.client.jobs import JobControl, Watcher
from foldlink.client.ledger import BatchRow, Ledger, open_ledger
from foldlink.client.notebook import progress_panel
from foldlink.client.output import check_folder
from foldlink.client.tiers import TierCalls
from foldlink.core.effort import EFFORTS
from foldlink.core.errors import FoldlinkError, InputError
from foldlink.formats.files import InputFile
from foldlink.options.declarations import Options, keywords_among
from foldlink.options.kinds import Flag, PathLike, Paths, load_models, load_paths
from foldlink.options.reference import documents_options
from foldlink.options.rows import Links
from foldlink.plan.entries import read_entries
from foldlink.plan.findings import Check, check_files
from foldlink.plan.screen.folder import check_folder_of_structures
from foldlink.results.result import Result
from foldlink.results.screen.screen import Screen
from foldlink.v1 import job_pb2
from foldlink.v1.job_pb2_grpc import JobServiceStub
from foldlink.wire.check import decode_check
from foldlink.wire.requests import check_request, job_request
from foldlink.wire.specs import to_request


class Client(JobControl, TierCalls):
    """Runs jobs on a server, or on private servers that it starts as it needs them.

    Use it in a `with` block. Private servers and their jobs last until the block ends, so the jobs
    of one client share their start-up time and their cache.

    Args:
        address: A server's HOST:PORT, or unix:PATH. Without one, the servers are private.
        token: The server's token, in place of FOLDLINK_TOKEN.
        weights: For private servers, a folder with the network's weights, in place of a download.
        device: For private servers, where the network runs: "auto", "cpu" or "cuda".
        msa_server: For private servers, a ColabFold-compatible server to send the sequences to.
    """

    @documents_options
    def predict(
        self,
        inputs: Paths = (),
        *,
        output: PathLike,
        watch: Watcher | None = None,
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
    ) -> Result:
        """Model a chain or a complex, as `foldlink.predict` does."""
        options = Options(**keywords_among(locals()))
        return self._run(load_paths(inputs), options, Path(output), watch)

    @documents_options
    def assemble(
        self,
        inputs: Paths = (),
        *,
        output: PathLike,
        watch: Watcher | None = None,
        # The options of `assemble`, written by `make reference`:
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
        binding_sites: Paths | None = None,
        b_factors: str | Mapping[str, str] | None = None,
        predicted: Paths | None = None,
        homologues: Paths | None = None,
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
    ) -> Result:
        """Place known structures, as `foldlink.assemble` does."""
        options, files = Options(**keywords_among(locals())), load_paths(inputs)
        for file in files:
            if file.kind != "structure":
                raise InputError(f"{file.filename} is not a structure; `predict` takes sequences")
        return self._run(files, options, Path(output), watch)

    @documents_options
    def rank(
        self,
        models: Paths,
        *,
        output: PathLike,
        watch: Watcher | None = None,
        # The options of `rank`, written by `make reference`:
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
        binding_sites: Paths | None = None,
        b_factors: str | Mapping[str, str] | None = None,
        states: int | None = None,
    ) -> Result:
        """Order existing models of one protein or complex, as `foldlink.rank` does."""
        options = Options(rank=True, **keywords_among(locals(), "rank"))
        return self._run(load_models(models), options, Path(output), watch)

    @documents_options
    def check(
        self,
        inputs: Paths = (),
        *,
        structures: PathLike | None = None,
        groups: bool = False,
        alphafold_db: bool = False,
        # The options of `check`, written by `make reference`:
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
        single_sequence: bool = False,
        candidates: Paths | None = None,
        query: str | None = None,
        em_map: PathLike | None = None,
        resolution: float | None = None,
        binding_sites: Paths | None = None,
        b_factors: str | Mapping[str, str] | None = None,
        predicted: Paths | None = None,
        homologues: Paths | None = None,
        domains: Mapping[str, str] | None = None,
        rigid: Iterable[str] | None = None,
        copies: Mapping[str, int | str | range] | None = None,
        symmetry: int | str = 1,
        states: int | None = None,
        contacts: Iterable[tuple[str, str]] | None = None,
        effort: Literal["fast", "standard", "paper"] = "standard",
    ) -> Check:
        """Read and map a job's files, as `foldlink.check` does. A server gives no estimate."""
        options, files = Options(**keywords_among(locals())), load_paths(inputs)
        if structures is not None or groups or alphafold_db:
            return check_folder_of_structures(
                structures, files, options, groups=groups, alphafold_db=alphafold_db
            )
        if not self._address:
            return check_files(to_request(files, options), EFFORTS[options.effort])

        def ask(channel: grpc.Channel) -> Check:
            request = check_request(files, options, functools.partial(transfer.upload, channel))
            return decode_check(JobServiceStub(channel).CheckJob(request))

        return self._persist(ask)

    @documents_options
    def batch(
        self,
        inputs: PathLike | Iterable[PathLike],
        *,
        output: PathLike,
        labels: Mapping[str, str] | None = None,
        priority: str = "low",
        watch: BatchWatcher | None = None,
        notify: Callable[[list[str]], None] | None = None,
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
    ) -> list[BatchRow]:
        """Run a job for each FASTA record, alignment or manifest row.

        An entry that fails raises nothing. Calling this again redoes what is missing or has failed.

        Args:
            inputs: FASTA files, alignments, folders of those, and manifests.
            output: A new or empty folder, or that of an earlier run to resume.
            labels: Labels of all the jobs.
            priority: "high", "normal" or "low": their place among your own jobs.
            watch: Called often, with the record of what has ended and the number of entries.
                Without it, Jupyter shows a bar.
            notify: Called with notices about the inputs. Without it, they are warnings.

        Returns:
            The rows of summary.csv, as named tuples.
        """
        options = Options(**keywords_among(locals()))
        template = job_request(labels=labels, priority=priority)
        notices: list[str] = []
        paths = [inputs] if not isinstance(inputs, Iterable) or isinstance(inputs, str) else inputs
        entries = read_entries(map(Path, paths), notices)
        notify = notify or _warn
        notify(notices)
        with (
            open_ledger(Path(output), entries) as ledger,
            Batch.like(self) as run,
            progress_panel(watch) as panel,
        ):

            def show(ledger: Ledger, total: int) -> None:
                if panel:
                    panel.show_count(len(ledger.rows), total)

            return run.run(ledger, entries, template, options, watch or show, notify)

    @documents_options
    def screen(
        self,
        *,
        structures: PathLike | None = None,
        output: PathLike,
        groups: bool = False,
        alphafold_db: bool = False,
        labels: Mapping[str, str] | None = None,
        priority: str = "low",
        watch: Watcher | None = None,
        notify: Callable[[list[str]], None] | None = None,
        # The options of `screen`, written by `make reference`:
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
        b_factors: str | Mapping[str, str] | None = None,
        effort: Literal["fast", "standard", "paper"] = "standard",
        seed: int = 0,
    ) -> Screen:
        """Model every linked pair of a study, as `foldlink.screen` does.

        On a server, an interrupt leaves the job running, and the same call finds it again.

        Args:
            labels: Labels of the job.
            priority: "high", "normal" or "low": its place among your own jobs.
        """
        options = Options(**keywords_among(locals(), "screen"))
        from foldlink.client.screen import ScreenRun, screen_progress  # Slow to import.

        with ScreenRun.like(self) as run, progress_panel(watch) as panel:

            def show(job: job_pb2.Job) -> None:
                if panel:
                    panel.show_share(*screen_progress(job))

            return run.run(
                Path(output),
                options,
                job_request(labels=labels, priority=priority),
                structures=structures,
                groups=Flag().check(groups),
                alphafold_db=Flag().check(alphafold_db),
                watch=watch or show,
                notify=notify or _warn,
            )

    def _run(
        self, inputs: list[InputFile], options: Options, output: Path, watch: Watcher | None
    ) -> Result:
        """Run a job to its end and fetch its folder. An interrupt cancels it."""
        check_folder(output)
        with progress_panel(watch) as panel:
            name = self._submit(inputs, options, job_request(labels=None, priority="normal")).name
            try:
                result = self.wait(name, watch=panel.show_job if panel else watch)
            except KeyboardInterrupt:
                with suppress(FoldlinkError):
                    self.cancel(name)
                raise
        return self.download(result, output)


def _warn(notices: list[str]) -> None:
    for notice in notices:
        warnings.warn(notice, stacklevel=3)
