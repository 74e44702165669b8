"""Thinning an alignment to rows that differ."""

import numba
import numpy as np

from foldlink.core.arrays import Ints
from foldlink.core.sequence import GAP, Alignment

_LANES = 64  # Columns that are compared at once.


def take(alignment: Alignment, rows: Ints) -> Alignment:
    chosen = rows.tolist()
    return Alignment(
        *(tuple(part[k] for k in chosen) for part in (alignment.names, alignment.rows))
    )


def coverage(codes: Ints) -> np.ndarray:
    shares: np.ndarray = (codes != GAP).mean(axis=1)
    return shares


def non_redundant(codes: Ints, order: Ints, identity: float) -> Ints:
    """Keep each row, in `order`, unless more than `identity` of its residues are in a kept one."""
    return order[_non_redundant(_padded(codes[order]), 1 - identity)]


def most_diverse(codes: Ints, count: int) -> Ints:
    """Start from the query, and keep adding the row that is farthest from all that are kept."""
    return np.sort(_farthest_first(_padded(codes), count))


def _padded(codes: Ints) -> Ints:
    padded: Ints = np.pad(codes, ((0, 0), (0, -codes.shape[1] % _LANES)), constant_values=GAP)
    return padded.reshape(len(codes), -1, _LANES)


@numba.njit(inline="always")
def _novelty(rows: Ints, row: int, other: int, enough: float) -> int:
    """Count a row's residues that the other lacks, but not far beyond `enough`."""
    total = 0
    for part in range(rows.shape[1]):
        count = np.uint8(0)
        for k in range(_LANES):
            letter = rows[row, part, k]
            count = np.uint8(count + ((letter != rows[other, part, k]) & (letter != GAP)))
        total += int(count)
        if total >= enough:
            break
    return total


@numba.njit(cache=True, nogil=True)
def _non_redundant(rows: Ints, least_novelty: float) -> Ints:
    kept, count = np.zeros(len(rows), np.int64), 1
    for row in range(1, len(rows)):
        enough = least_novelty * (rows[row] != GAP).sum() - 1e-9
        for other in kept[:count]:
            if _novelty(rows, row, other, enough) < enough:
                break
        else:
            kept[count] = row
            count += 1
    return kept[:count]


@numba.njit(cache=True, nogil=True)
def _farthest_first(rows: Ints, count: int) -> Ints:
    kept, distances = np.zeros(count, np.int64), np.full(len(rows), rows[0].size + 1)
    for done in range(1, count):
        distances[kept[done - 1]] = -1
        for row in range(len(rows)):
            if distances[row] > 0:
                novelty = _novelty(rows, row, kept[done - 1], distances[row])
                distances[row] = min(distances[row], novelty)
        kept[done] = distances.argmax()
    return kept
