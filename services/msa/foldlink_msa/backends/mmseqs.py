"""MMseqs2 databases. MMseqs2 finds the homologues, and HMMER aligns them for each cut-off."""

import os
import shutil
import tempfile
from functools import cached_property
from pathlib import Path

from foldlink.core.errors import SearchError
from foldlink.core.sequence import INSERTIONS, Alignment
from foldlink.formats.database import Database
from foldlink_msa.backends import base, profiles, programs
from foldlink_msa.backends.base import Workspace
from foldlink_msa.backends.pooled import LOOSEST, Scan

SENSITIVITY = 7.5
# Left to choose, MMseqs2 takes 7 for a large database on a large machine. Its table of k-mers then
# has 10 GB instead of 0.5, in memory and again on disk for every part of a split index.
KMER_LENGTH = 6
_MARGIN = 100  # Its E-values are not HMMER's, which have the last word.
_MEMORY_SHARE = 0.7  # By default it would size itself to all of the machine's.


def prefilter_options(memory: int) -> tuple[object, ...]:
    """Return the options that an index and its searches must share, for `memory` bytes."""
    limit = f"{_MEMORY_SHARE * memory / 2**20:.0f}M"
    return "-s", SENSITIVITY, "-k", KMER_LENGTH, "--split-memory-limit", limit


def require_executable_folder(folder: Path) -> None:
    """Refuse a scratch folder from which MMseqs2 cannot run the scripts that it writes there."""
    if os.statvfs(folder).f_flag & getattr(os, "ST_NOEXEC", 0):  # macOS has no such flag.
        raise SearchError(
            "MMseqs2 runs a script from its scratch folder, which is on a file system mounted "
            "noexec. Mount it with exec, or move FOLDLINK_HOME, FOLDLINK_STATE or "
            "FOLDLINK_DATABASES to one that is"
        )


class MmseqsScanner:
    """A Scanner that runs `mmseqs search`, with a sequence or a profile."""

    def __init__(self, database: Database, workspace: Workspace) -> None:
        self._database, self._workspace = database, workspace

    @cached_property
    def engine(self) -> str:
        return f"MMseqs2 {self._run(self._workspace.folder, 'version').strip()}, {profiles.ENGINE}"

    def scan(self, seed: Alignment, activity: str) -> Scan:
        workspace, size = self._workspace, self._size
        workspace.progress.report(activity)
        require_executable_folder(workspace.folder)
        folder = Path(tempfile.mkdtemp(dir=workspace.folder))
        programs.link_database(folder, self._database.path, "db")
        threads = "--threads", workspace.threads
        if len(seed.rows) == 1:
            (folder / "seed").write_text(f">query\n{seed.rows[0]}\n")
            self._run(folder, "createdb", "seed", "query", "--dbtype", 1)
        else:
            columns = (row.encode().translate(None, INSERTIONS) for row in profiles.sample(seed))
            rows = b"".join(b"%d %b\n" % numbered for numbered in enumerate(columns))
            (folder / "seed").write_bytes(b"# STOCKHOLM 1.0\n%b//\n" % rows)
            self._run(folder, "convertmsa", "seed", "msa")
            self._run(folder, "msa2profile", "msa", "query", "--match-mode", 0, *threads)
        self._run(
            *(folder, "search", "query", "db", "hits", "scratch", *threads),
            *("-e", _MARGIN * LOOSEST, "--max-seqs", base.MAX_HITS, "--db-load-mode", 2),
            *prefilter_options(self._memory),
        )
        self._run(
            *(folder, "convertalis", "query", "db", "hits", "table", *threads),
            *("--format-output", "target,tseq", "--db-load-mode", 2),
        )
        lines = (folder / "table").read_text(errors="replace").splitlines()
        shutil.rmtree(folder)
        try:
            fasta = "".join(">{}\n{}\n".format(*line.split("\t")) for line in lines)
            targets = profiles.read_targets(fasta.encode()) if lines else ()
        except (ValueError, IndexError):
            raise SearchError(f"the database {self._database.name} is damaged") from None
        return Scan([target for target in targets if len(target) <= profiles.LONGEST_TARGET], size)

    @property
    def _memory(self) -> int:
        """Searches map one index into memory together. Without an index, each builds its own."""
        is_indexed = Path(f"{self._database.path}.idx.index").exists()
        return self._workspace.memory // (1 if is_indexed else self._workspace.concurrent_searches)

    @cached_property
    def _size(self) -> int:
        """Count the sequences, and refuse a database whose data ends before its index does."""
        prefix, count, tail = self._database.path, 0, b""
        with Path(f"{prefix}.index").open("rb") as index:
            while block := index.read(1 << 24):
                count, tail = count + block.count(b"\n"), (tail + block)[-200:]
        *_, offset, length = [b"", b"", *tail.split()]
        stored = sum(
            path.stat().st_size
            for path in self._database.files
            if path.suffix[1:].isdecimal() or path == prefix
        )
        if not (offset.isdigit() and length.isdigit() and int(offset) + int(length) <= stored):
            raise SearchError(
                f"the database {self._database.name} is damaged: its data and index differ"
            )
        return count

    def _run(self, folder: Path, *arguments: object) -> str:
        return programs.run(folder, self._workspace.progress, "mmseqs", *arguments)
