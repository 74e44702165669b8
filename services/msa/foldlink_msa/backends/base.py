"""What the protocol asks of a search program, and what a program is given to work with."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

from foldlink.core.progress import Progress
from foldlink.core.sequence import Alignment

# "plain": two rounds from the query. "rung": a step of the ladder. "profile": one round.
Style = Literal["plain", "rung", "profile"]
MAX_HITS = 20_000  # In one pass, as in HHblits.


@dataclass(frozen=True, kw_only=True)
class Workspace:
    """The folder, threads and memory that one search may use."""

    folder: Path  # Empty, and removed after the search.
    threads: int
    memory: int  # Bytes, for all the searches on this machine together.
    concurrent_searches: int  # How many may share that memory.
    progress: Progress


class Backend(Protocol):
    """A search program together with its database."""

    @property
    def passes(self) -> int:
        """How many times it has read through the whole database, so far."""

    @property
    def engine(self) -> str:
        """The program and its version."""

    def search(self, seed: Alignment, e_value: float, style: Style) -> Alignment:
        """Find the homologues of a sequence or a profile.

        Args:
            seed: The query alone, or an MSA of it from which a profile is made.
            e_value: The largest E-value that a hit may have.
            style: How many rounds to make, and how deep.

        Returns:
            The seed's query, and then the hits, best first.
        """


def under_query(seed: Alignment, hits: Iterable[tuple[str, str]]) -> Alignment:
    """Make an MSA of the seed's query and the distinct `hits`, each a name and an a3m row."""
    names: dict[str, str] = {}
    for name, row in hits:
        names.setdefault(row, name)
    return Alignment((seed.names[0], *names.values()), (seed.rows[0], *names))
