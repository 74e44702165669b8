"""Iterative profile search of a FASTA database, in the manner of jackhmmer.

The database is streamed, once for each round, so its size does not set the memory needed.
"""

from __future__ import annotations  # pyhmmer's classes are generic only in its stubs.

import io
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pyhmmer
from pyhmmer import easel, plan7

from foldlink.core.errors import InputError
from foldlink.core.progress import Progress
from foldlink.core.sequence import Alignment, Sequence
from foldlink.formats.database import read_blocks

ENGINE = f"pyhmmer {version('pyhmmer')}"
MAX_ROUNDS = 3
E_VALUE = 1e-3
MAX_HITS = 20_000

_ALPHABET = easel.Alphabet.amino()
_BLOCK_BYTES = 10_000_000
_LONGEST_TARGET = 100_000  # HMMER's own limit.
_NO_PADDING = str.maketrans("", "", "-.~*")


@dataclass(frozen=True, kw_only=True)
class Search:
    alignment: Alignment
    rounds: int
    notices: list[str]


def search(query: Sequence, database: Path, name: str, threads: int, progress: Progress) -> Search:
    """Search until a round finds nothing new, each round with a profile of the last one's hits."""
    background = plan7.Background(_ALPHABET)
    # "hand" keeps one match state for each of the query's residues.
    builder = plan7.Builder(_ALPHABET, architecture="hand")
    seed = easel.TextSequence(name="query", sequence=query.letters).digitize(_ALPHABET)
    profile, _, _ = builder.build(seed, background)
    previous: set[str] = set()
    for rounds in range(1, MAX_ROUNDS + 1):
        hits = _scan(profile, _blocks(database, name, f"search round {rounds}", progress), threads)
        found = list(hits.included)
        for hit in found[MAX_HITS:]:
            hit.included = False
        msa = hits.to_msa(
            _ALPHABET,
            sequences=[seed],
            traces=[plan7.Trace.from_sequence(seed)],
            trim=True,
            digitize=True,
            all_consensus_cols=True,
        )
        assert isinstance(msa, easel.DigitalMSA)
        names = {hit.name for hit in found[:MAX_HITS]}
        if names <= previous or rounds == MAX_ROUNDS:
            break
        previous = names
        msa.name = "query"
        profile, _, _ = builder.build_msa(msa, background)

    notices = []
    if not found:
        notices.append(f"{name} holds no homologue of {query.name}; its alignment has one row.")
    if len(found) > MAX_HITS:
        notices.append(f"{query.name} has {len(found):,} hits; the best {MAX_HITS:,} are kept.")
    assert isinstance(msa, easel.DigitalMSA)
    return Search(alignment=_to_alignment(query, msa.textize()), rounds=rounds, notices=notices)


def _blocks(
    database: Path, name: str, activity: str, progress: Progress
) -> Iterator[easel.DigitalSequenceBlock[Any]]:
    progress.report(activity)
    for text, fraction in read_blocks(database, name, _BLOCK_BYTES):
        try:
            source = io.BytesIO(text)
            with easel.SequenceFile(source, "fasta", digital=True, alphabet=_ALPHABET) as file:
                usable = [target for target in file.read_block() if len(target) <= _LONGEST_TARGET]
        except ValueError as error:
            raise InputError(
                f"the database {name} is not protein FASTA: {error}", field="database"
            ) from None
        yield easel.DigitalSequenceBlock(_ALPHABET, usable)
        progress.report(activity, fraction)


def _scan(
    profile: plan7.HMM[Any], blocks: Iterator[easel.DigitalSequenceBlock[Any]], threads: int
) -> plan7.TopHits[Any]:
    # Merging adds up the numbers of targets, so E-values come out as for one whole search.
    thresholds: Any = dict.fromkeys(("E", "incE", "incdomE"), E_VALUE)
    parts = [
        hits
        for block in blocks
        for hits in pyhmmer.hmmsearch([profile], block, cpus=threads, **thresholds)
    ]
    return parts[0].merge(*parts[1:])


def _to_alignment(query: Sequence, msa: easel.TextMSA) -> Alignment:
    """Rewrite HMMER's padded alignment as a3m. The query's row shows which columns are its own."""
    query_row, *hit_rows = msa.alignment
    runs, start = [], 0
    for matched, columns in itertools.groupby(query_row, key=str.isalpha):
        runs.append((matched, slice(start, start := start + len(list(columns)))))
    rows = (
        "".join(
            row[run].replace("~", "-") if matched else row[run].lower().translate(_NO_PADDING)
            for matched, run in runs
        )
        for row in hit_rows
    )
    return Alignment((query.name, *msa.names[1:]), (query.letters, *rows))
