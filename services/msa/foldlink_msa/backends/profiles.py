"""Profile HMMs through pyhmmer: building one from an alignment, and aligning sequences to it."""

from __future__ import annotations  # pyhmmer's classes are generic only in its stubs.

import io
from collections.abc import Iterator
from importlib.metadata import version
from typing import Any, NamedTuple, cast

import pyhmmer
from pyhmmer import easel, plan7

from foldlink.core.sequence import Alignment

ENGINE = f"pyhmmer {version('pyhmmer')}"
ALPHABET = easel.Alphabet.amino()
LONGEST_TARGET = 100_000  # HMMER's own limit.

_PROFILE_ROWS = 1000  # More change a profile little.
_FORWARD_FILTER = 1e-5  # HMMER's default.


class Hit(NamedTuple):
    """One aligned domain. Its name ends with its range in the target, and its row is a3m."""

    p_value: float  # Its E-value, in a database of one sequence.
    name: str
    row: str


def sample(seed: Alignment) -> list[str]:
    """Return the query and rows evenly spread over the rest."""
    return list(seed.rows[:: -(-len(seed.rows) // _PROFILE_ROWS)])


def build_profile(seed: Alignment) -> plan7.HMM[Any]:
    """Build an HMM that has one match state for each of the query's residues."""
    builder, background = plan7.Builder(ALPHABET, architecture="hand"), plan7.Background(ALPHABET)
    # HMMER's reader of a2m would skip an O.
    rows = [row.replace("O", "X").replace("o", "x") for row in sample(seed)]
    if len(rows) == 1:
        query = easel.TextSequence(name="query", sequence=rows[0]).digitize(ALPHABET)
        return builder.build(query, background)[0]
    text = "".join(f">{k}\n{row}\n" for k, row in enumerate(rows)).encode()
    with easel.MSAFile(io.BytesIO(text), "a2m", digital=True, alphabet=ALPHABET) as file:
        msa = file.read()
    assert isinstance(msa, easel.DigitalMSA)
    msa.name = "query"
    return builder.build_msa(msa, background)[0]


def read_targets(fasta: bytes) -> easel.DigitalSequenceBlock[Any]:
    """Parse protein FASTA for HMMER.

    Raises:
        ValueError: The text is not protein FASTA.
    """
    with easel.SequenceFile(io.BytesIO(fasta), "fasta", digital=True, alphabet=ALPHABET) as file:
        block: Any = file.read_block()
    return cast("easel.DigitalSequenceBlock[Any]", block)


def score(
    profile: plan7.HMM[Any], targets: easel.DigitalSequenceBlock[Any], p_value: float, threads: int
) -> plan7.TopHits[Any]:
    """Run hmmsearch, and keep the targets within `p_value`: an E-value in a database of one."""
    # A strict cut-off also spares the costly alignment of targets that cannot meet it.
    options: Any = {"Z": 1, "E": p_value, "F3": min(_FORWARD_FILTER, 100 * p_value)}
    (hits,) = pyhmmer.hmmsearch([profile], targets, cpus=threads, **options)
    return hits


def rows_of(hit: plan7.Hit, width: int) -> Iterator[Hit]:
    """Yield a row in a3m notation for each of a hit's domains."""
    best = hit.best_domain.score
    for domain in hit.domains:
        found = domain.alignment
        if "*" not in (aligned := found.target_sequence):
            row = "-" * (found.hmm_from - 1) + aligned + "-" * (width - found.hmm_to)
            p_value = hit.pvalue if domain.score == best else max(hit.pvalue, domain.pvalue)
            yield Hit(p_value, f"{hit.name}/{found.target_from}-{found.target_to}", row)
