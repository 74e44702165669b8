"""Searching for a sequence's homologues, with no server.

found = search(sequence, SearchOptions(database=find_database(Path("uniref50.fasta.gz"))))
msa = next(iter(found.candidates.values()))
"""

import os
import shutil
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

from foldlink.core.errors import CancelledError, DeadlineError, SearchError
from foldlink.core.machine import memory_bytes
from foldlink.core.progress import Progress
from foldlink.core.search import SearchResult
from foldlink.core.sequence import Alignment, Sequence
from foldlink.core.settings import Settings, load_settings
from foldlink.formats.database import Database
from foldlink_msa import protocol
from foldlink_msa.backends.base import Workspace
from foldlink_msa.backends.choice import open_backends, require_proteins


@dataclass(frozen=True, kw_only=True)
class SearchOptions:
    """Where to search.

    Attributes:
        database: The main database, as from `foldlink.formats.database.find_database`.
        metagenomic: Another, searched with a profile if the main one leaves the MSA shallow.
    """

    database: Database
    metagenomic: Database | None = None


def search(
    sequence: str,
    options: SearchOptions,
    *,
    settings: Settings | None = None,
    progress: Progress | None = None,
) -> SearchResult:
    """Build the five MSAs of Yang et al. 2020.

    Args:
        sequence: One protein chain, in upper-case one-letter codes.
        options: The databases.
        settings: The threads, memory, time and scratch folder to use. By default they come from
            the FOLDLINK_* variables.
        progress: Takes reports, and can cancel the search.

    Returns:
        The distinct MSAs. Each begins with `sequence`, under the name "query".

    Raises:
        InputError: The sequence is not a protein's, or a database does not hold proteins.
        SearchError: A search program or MSA server is missing or fails.
        DeadlineError: The search takes more than `settings.search_hours`.
    """
    query = Alignment(("query",), (Sequence("query", sequence).residues,))
    settings = settings or load_settings()
    databases = [options.database, *filter(None, [options.metagenomic])]
    try:
        for database in databases:
            require_proteins(database)
        with (
            _time_limit(settings.search_hours, progress or Progress()) as timed,
            _scratch_folder(settings.state_folder) as folder,
        ):
            workspace = Workspace(
                folder=folder,
                threads=settings.threads,
                memory=memory_bytes(settings),
                concurrent_searches=settings.slots_of("msa"),
                progress=timed,
            )
            backends = open_backends(databases, workspace, settings)
            main, metagenomic, *_ = *backends, None
            built = protocol.build_alignments(query, main, metagenomic, timed)
            used = [pair for pair in zip(backends, databases, strict=False) if pair[0].passes]
            engines = (f"{backend.engine} on {db.name} {db.version}" for backend, db in used)
            return SearchResult(
                candidates=built.alignments,
                notices=built.notices,
                passes=sum(backend.passes for backend, _ in used),
                engine="; ".join(map(str.strip, engines)),
            )
    except OSError as error:
        raise SearchError(f"the search cannot use its files: {error.strerror}") from None


@contextmanager
def _time_limit(hours: float, progress: Progress) -> Iterator[Progress]:
    """Give a Progress that is cancelled with `progress`, or else after `hours`."""
    timed = Progress(progress.report)
    progress.on_cancel(timed.cancel)
    timer = threading.Timer(3600 * hours, timed.cancel)
    timer.start()
    try:
        yield timed
    except CancelledError:
        progress.raise_if_cancelled()
        raise DeadlineError(
            f"the search took more than {hours:g} hours (FOLDLINK_SEARCH_HOURS)"
        ) from None
    finally:
        timer.cancel()


@contextmanager
def _scratch_folder(parent: Path) -> Iterator[Path]:
    """Give an empty folder, after removing those that killed processes have left."""
    parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    for left in parent.glob("search-[0-9]*-*"):
        if not psutil.pid_exists(int(left.name.split("-")[1])):
            shutil.rmtree(left, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix=f"search-{os.getpid()}-", dir=parent) as folder:
        yield Path(folder)
