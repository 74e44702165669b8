"""FASTA databases, streamed through pyhmmer, so that their size does not set the memory needed."""

from __future__ import annotations

from collections import defaultdict
from typing import Any, NamedTuple

from pyhmmer import easel

from foldlink.core.errors import InputError
from foldlink.core.sequence import Alignment
from foldlink.formats.database import Database, read_blocks
from foldlink_msa.backends import base, profiles
from foldlink_msa.backends.base import Workspace
from foldlink_msa.backends.pooled import LOOSEST, Scan
from foldlink_msa.backends.profiles import Hit

_BLOCK_BYTES = 4_000_000
_MARGIN = 10  # A target just past one profile's cut-off may be within another's.


class _Match(NamedTuple):
    p_value: float
    domains: list[Hit]
    targets: list[easel.DigitalSequence[Any]]  # All that have its name, if several do.


class FastaScanner:
    """A Scanner that runs hmmsearch on a few megabytes of the file at a time."""

    engine = profiles.ENGINE

    def __init__(self, database: Database, workspace: Workspace) -> None:
        self._database, self._workspace = database, workspace

    def scan(self, seed: Alignment, activity: str) -> Scan:
        profile, width, seen = profiles.build_profile(seed), len(seed.rows[0]), 0
        best: list[_Match] = []
        self._workspace.progress.report(activity)
        for text, fraction in read_blocks(self._database.path, self._database.name, _BLOCK_BYTES):
            block = self._parse(text)
            seen += len(block)
            # The size so far gives a cut-off that is never stricter than the final one.
            p_value = _MARGIN * LOOSEST / max(seen, 1)
            hits = profiles.score(profile, block, p_value, self._workspace.threads)
            wanted, named = {hit.name for hit in hits}, defaultdict(list)
            for target in [t for t in block if t.name in wanted] if wanted else ():
                named[target.name].append(target)
            best += [
                _Match(h.pvalue, list(profiles.rows_of(h, width)), named.pop(h.name, []))
                for h in hits
            ]
            best = sorted(best, key=lambda match: match.p_value)[: base.MAX_HITS]
            self._workspace.progress.report(activity, fraction)
        best = [match for match in best if match.p_value * seen <= _MARGIN * LOOSEST]
        targets = [target for match in best for target in match.targets]
        return Scan(targets, max(seen, 1), sorted(hit for match in best for hit in match.domains))

    def _parse(self, text: bytes) -> easel.DigitalSequenceBlock[Any]:
        try:
            block = profiles.read_targets(text)
        except ValueError as error:
            raise InputError(
                f"the database {self._database.name} is not protein FASTA: {error}",
                field="database",
            ) from None
        if block and len(block.largest()) > profiles.LONGEST_TARGET:
            usable = (target for target in block if len(target) <= profiles.LONGEST_TARGET)
            return easel.DigitalSequenceBlock(profiles.ALPHABET, usable)
        return block
