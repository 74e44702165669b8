"""Reusing hits between cut-offs, for the programs that return whole sequences.

A few passes over the database gather every plausible homologue. All of the protocol's twenty or so
searches then run on those alone, with E-values for the size of the whole database.
"""

from __future__ import annotations

from typing import Any, NamedTuple, Protocol

from pyhmmer import easel

from foldlink.core.sequence import Alignment
from foldlink_msa.backends import profiles
from foldlink_msa.backends.base import Style, Workspace, under_query
from foldlink_msa.backends.profiles import Hit

MAX_PASSES = 3
LOOSEST = 1.0  # The largest E-value that the protocol asks for.
_TRUSTED = 1e-3  # Hits within this make the next pass's profile.
_BLOCK_SEQUENCES = 5000  # Between two chances to cancel.


class Scan(NamedTuple):
    """The whole sequences that one pass found, and how many the database has."""

    targets: list[easel.DigitalSequence[Any]]
    database_size: int
    hits: list[Hit] | None = None  # Within LOOSEST, if the scan has aligned them as the pool would.


class _Aligned(NamedTuple):
    max_e_value: float  # The hits are all those of the pool within this.
    hits: list[Hit]


class Scanner(Protocol):
    """A program that makes one pass over a database."""

    @property
    def engine(self) -> str:
        """The program and its version."""

    def scan(self, seed: Alignment, activity: str) -> Scan:
        """Gather the plausible homologues of `seed`, and report progress as `activity`."""


class Pooled:
    """A Backend that gathers a pool of homologues with a Scanner, and aligns them with HMMER."""

    def __init__(self, scanner: Scanner, workspace: Workspace) -> None:
        self._scanner, self._workspace = scanner, workspace
        self._query, self._size = "", 1
        self._pool: dict[tuple[str, bytes], easel.DigitalSequence[Any]] = {}
        self._found: dict[tuple[str, ...], _Aligned] = {}  # By the seed's rows.
        self.passes = 0

    @property
    def engine(self) -> str:
        return self._scanner.engine

    def search(self, seed: Alignment, e_value: float, style: Style) -> Alignment:
        if self._query != seed.rows[0]:
            self._gather(seed, 1 if style == "profile" else MAX_PASSES)
        found = self._align(seed, e_value)
        return self._align(found, e_value) if style == "plain" and found.depth > 1 else found

    def _gather(self, seed: Alignment, most_passes: int) -> None:
        self._query = seed.rows[0]
        self._pool.clear()
        self._found.clear()
        for number in range(1, most_passes + 1):
            targets, self._size, hits = self._scanner.scan(seed, f"search, pass {number}")
            self.passes += 1
            self._pool |= {(target.name, bytes(target.sequence)): target for target in targets}
            if hits is not None:
                self._found[seed.rows] = _Aligned(LOOSEST, hits)
            if number < most_passes:
                before, seed = _targets(seed), self._align(seed, _TRUSTED, bound=LOOSEST)
                if _targets(seed) <= before:
                    return

    def _align(self, seed: Alignment, e_value: float, bound: float = 0.0) -> Alignment:
        if seed.rows not in self._found or self._found[seed.rows].max_e_value < e_value:
            bound = max(bound, e_value)
            self._found[seed.rows] = _Aligned(bound, self._score(seed, bound / self._size))
        hits = (hit for hit in self._found[seed.rows].hits if hit.p_value * self._size <= e_value)
        return under_query(seed, ((hit.name, hit.row) for hit in hits))

    def _score(self, seed: Alignment, p_value: float) -> list[Hit]:
        profile, pool, found = profiles.build_profile(seed), list(self._pool.values()), list[Hit]()
        for start in range(0, len(pool), _BLOCK_SEQUENCES):
            self._workspace.progress.raise_if_cancelled()
            block = easel.DigitalSequenceBlock(
                profiles.ALPHABET, pool[start : start + _BLOCK_SEQUENCES]
            )
            for hit in profiles.score(profile, block, p_value, self._workspace.threads):
                found.extend(profiles.rows_of(hit, len(seed.rows[0])))
        return sorted(found)


def _targets(alignment: Alignment) -> set[str]:
    return {name.rpartition("/")[0] for name in alignment.names[1:]}
