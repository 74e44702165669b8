"""Thinning an MSA to sequences that differ."""

import numba
import numpy as np

from foldlink.core.arrays import Floats, Ints
from foldlink.core.sequence import GAP

_LANES = 64  # Columns that are compared at once.


def coverage(msa: Ints) -> Floats:
    """Measure how much of the query each sequence covers.

    Args:
        msa: (depth, n_residues) as from `Alignment.encode`.

    Returns:
        (depth,) shares of the columns that are not gaps.
    """
    shares: Floats = (msa != GAP).mean(axis=1)
    return shares


def non_redundant(msa: Ints, order: Ints, max_identity: float) -> Ints:
    """Keep each sequence unless it is too like one that is already kept.

    Args:
        msa: (depth, n_residues) as from `Alignment.encode`.
        order: (n,) indices of the sequences to consider, the most wanted first.
        max_identity: The largest share of its residues that a sequence may have in common with a
            kept one.

    Returns:
        (n_kept,) indices into `msa`, in the same order.
    """
    return order[_non_redundant(_padded(msa[order]), 1 - max_identity)]


def most_diverse(msa: Ints, count: int) -> Ints:
    """Start from the query, and keep adding the sequence that is farthest from all that are kept.

    Args:
        msa: (depth, n_residues) as from `Alignment.encode`.
        count: How many to keep; at most `depth`.

    Returns:
        (count,) ascending indices into `msa`.
    """
    return np.sort(_farthest_first(_padded(msa), count))


def _padded(msa: Ints) -> Ints:
    """Pad with gaps, and reshape to (depth, n_blocks, _LANES)."""
    padded: Ints = np.pad(msa, ((0, 0), (0, -msa.shape[1] % _LANES)), constant_values=GAP)
    return padded.reshape(len(msa), -1, _LANES)


@numba.njit(inline="always")
def _novelty(msa: Ints, row: int, other: int, enough: float) -> int:
    """Count a row's residues that the other lacks, but not far beyond `enough`."""
    total = 0
    for part in range(msa.shape[1]):
        count = np.uint8(0)
        for k in range(_LANES):
            residue = msa[row, part, k]
            count = np.uint8(count + ((residue != msa[other, part, k]) & (residue != GAP)))
        total += int(count)
        if total >= enough:
            break
    return total


@numba.njit(cache=True, nogil=True)
def _non_redundant(msa: Ints, least_novelty: float) -> Ints:
    kept, count = np.zeros(len(msa), np.int64), 1
    for row in range(1, len(msa)):
        enough = least_novelty * (msa[row] != GAP).sum() - 1e-9
        for other in kept[:count]:
            if _novelty(msa, row, other, enough) < enough:
                break
        else:
            kept[count] = row
            count += 1
    return kept[:count]


@numba.njit(cache=True, nogil=True)
def _farthest_first(msa: Ints, count: int) -> Ints:
    kept, distances = np.zeros(count, np.int64), np.full(len(msa), msa[0].size + 1)
    for done in range(1, count):
        distances[kept[done - 1]] = -1
        for row in range(len(msa)):
            if distances[row] > 0:
                novelty = _novelty(msa, row, kept[done - 1], distances[row])
                distances[row] = min(distances[row], novelty)
        kept[done] = distances.argmax()
    return kept
