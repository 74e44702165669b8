"""HH-suite databases, such as Uniclust30. HHblits searches anew for each cut-off."""

import re
import tempfile
from functools import cached_property
from pathlib import Path

from foldlink.core.errors import InputError, SearchError
from foldlink.core.sequence import Alignment
from foldlink.formats.alignments import read_alignment, write_a3m
from foldlink.formats.database import Database
from foldlink.formats.files import InputFile
from foldlink_msa.backends import programs
from foldlink_msa.backends.base import MAX_HITS, Style, Workspace, under_query

# The paper gives no flags for its ladder. These are those of its authors' later pipeline.
_DEEP = "-maxfilt", MAX_HITS, "-realign_max", MAX_HITS, "-nodiff"
_FLAGS = {"plain": (), "rung": ("-n", 4, *_DEEP), "profile": ("-n", 1, *_DEEP)}


class Hhblits:
    """A Backend that runs HHblits once for each search."""

    def __init__(self, database: Database, workspace: Workspace) -> None:
        self._name, self._workspace, self.passes = database.name, workspace, 0
        self._folder = Path(tempfile.mkdtemp(dir=workspace.folder))
        programs.link_database(self._folder, database.path, "db")
        for path in self._folder.glob("db_hhm.*"):
            if not path.stat().st_size:  # HHblits does without them, but crashes on empty ones.
                path.unlink()

    @cached_property
    def engine(self) -> str:
        found = re.search(r"HHblits [\d.]+", self._run("-h"))
        return found[0] if found else "HHblits"

    def search(self, seed: Alignment, e_value: float, style: Style) -> Alignment:
        self._workspace.progress.report(f"search at E={e_value:g}")
        # Numbered, since HHblits takes some names for annotations.
        numbered = Alignment(tuple(f"seed{k}" for k in range(len(seed.rows))), seed.rows)
        (self._folder / "seed.a3m").write_bytes(write_a3m(numbered))
        self._run(
            *("-i", "seed.a3m", "-d", "db", "-oa3m", "found.a3m", "-o", "found.hhr", "-v", 1),
            *("-e", e_value, "-cpu", self._workspace.threads, *_FLAGS[style]),
        )
        self.passes += 1
        try:
            found = read_alignment(InputFile.load(self._folder / "found.a3m"))
        except InputError as error:
            raise SearchError(f"the database {self._name} is damaged: {error}") from None
        if len(found.rows[0]) != len(seed.rows[0]):
            raise SearchError("HHblits changed the query's length")
        given = dict(zip(numbered.names, seed.names, strict=True))
        hits = zip((given.get(name, name) for name in found.names[1:]), found.rows[1:], strict=True)
        return under_query(seed, hits)

    def _run(self, *arguments: object) -> str:
        return programs.run(self._folder, self._workspace.progress, "hhblits", *arguments)
