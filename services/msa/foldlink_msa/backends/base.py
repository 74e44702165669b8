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
    folder: Path  # Empty, and removed after the search.
    threads: int
    memory: int  # Bytes, for all the searches on this machine together.
    concurrent_searches: int  # How many may share that memory.
    progress: Progress


class Backend(Protocol):
    @property
    def passes(self) -> int:
        """Over the whole database, so far."""

    @property
    def engine(self) -> str: ...

    def search(self, seed: Alignment, e_value: float, style: Style) -> Alignment:
        """Return the seed's query, and the hits within `e_value`, best first."""


def under_query(seed: Alignment, hits: Iterable[tuple[str, str]]) -> Alignment:
    """Put named rows under the seed's query, and each row once."""
    names: dict[str, str] = {}
    for name, row in hits:
        names.setdefault(row, name)
    return Alignment((seed.names[0], *names.values()), (seed.rows[0], *names))
