"""The network's 526 input channels, from an alignment (Yang et al. 2020)."""

from collections.abc import Iterator

import numba
import numpy as np
import scipy.linalg

from foldlink.core.arrays import Floats, Ints
from foldlink.core.progress import Progress

LETTERS = 21  # Twenty amino acids and the gap.
PER_RESIDUE = 42
CHANNELS = 2 * PER_RESIDUE + LETTERS**2 + 1
CLUSTER_IDENTITY = 0.8
SHRINKAGE = 4.5
_BLOCK_ROWS = 1024
_BLOCK_RESIDUES = 32


def compute_features(codes: Ints, progress: Progress) -> Floats:
    """Describe every pair of residues.

    Args:
        codes: (n_rows, n_residues) letters from `Alignment.encode`; row 0 is the query.

    Returns:
        (526, n_residues, n_residues) float32: residue i, residue j, their block of the precision
        matrix, and its corrected norm.
    """
    n_rows, length = codes.shape
    weights = sequence_weights(codes, progress)
    counts = np.array([np.bincount(column, weights, LETTERS) for column in codes.T], float)
    frequencies = counts / weights.sum() + 1e-9
    entropy = -(frequencies * np.log(frequencies)).sum(axis=1)
    per_residue = np.vstack([np.eye(LETTERS)[codes[0], :-1].T, frequencies.T, entropy])

    features = np.zeros((CHANNELS, length, length), np.float32)
    features[:PER_RESIDUE] = per_residue[:, :, None]
    features[PER_RESIDUE : 2 * PER_RESIDUE] = per_residue[:, None, :]
    if n_rows == 1:
        return features

    couplings = features[2 * PER_RESIDUE : -1].reshape(LETTERS, LETTERS, length, length)
    for start, rows in _precision_rows(codes, weights, counts.ravel(), progress):
        blocks = rows.reshape(-1, LETTERS, length, LETTERS)
        couplings[:, :, start : start + len(blocks)] = blocks.transpose(1, 3, 0, 2)
    without_gap = couplings[:-1, :-1]
    norms = np.sqrt(np.einsum("abij,abij->ij", without_gap, without_gap))
    np.fill_diagonal(norms, 0.0)
    if total := norms.sum():  # Zero when the rows are all alike.
        features[-1] = norms - np.outer(norms.sum(axis=1), norms.sum(axis=0) / total)
    np.fill_diagonal(features[-1], 0.0)
    return features


def sequence_weights(codes: Ints, progress: Progress) -> Floats:
    """Return (n_rows,) one over the number of rows, itself included, that resemble each row."""
    neighbours = np.ones(len(codes), np.int64)
    threshold = CLUSTER_IDENTITY * codes.shape[1]
    for start in range(0, len(codes), _BLOCK_ROWS):
        progress.report("weighting sequences", (start / len(codes)) ** 2)
        _count_neighbours(codes, start, min(start + _BLOCK_ROWS, len(codes)), threshold, neighbours)
    return 1.0 / neighbours


@numba.njit(cache=True, nogil=True)
def _count_neighbours(codes: Ints, start: int, stop: int, threshold: float, counts: Ints) -> None:
    for second in range(stop):
        for first in range(max(start, second + 1), stop):
            agreeing = 0
            for column in range(codes.shape[1]):
                agreeing += codes[first, column] == codes[second, column]
            if agreeing > threshold:
                counts[first] += 1
                counts[second] += 1


def _precision_rows(
    codes: Ints, weights: Floats, counts: Floats, progress: Progress
) -> Iterator[tuple[int, Floats]]:
    """Invert the shrunk covariance. Yields a first residue and the (21 k, 21 L) rows from there."""
    n_rows, length = codes.shape
    size = LETTERS * length
    effective = weights.sum() - np.sqrt(weights.mean())
    mean = (counts / effective).astype(np.float32)
    scale = np.sqrt(weights / effective).astype(np.float32)
    ridge = float(SHRINKAGE / np.sqrt(weights.sum()))

    def centred(rows: slice) -> Floats:
        """Return rows of Z, where the covariance is ZᵀZ."""
        block: Floats = np.eye(LETTERS, dtype=np.float32)[codes[rows]].reshape(-1, size)
        block -= mean
        block *= scale[rows, None]
        return block

    shallow = n_rows < size
    if shallow:
        # Woodbury: (ZᵀZ + rI)⁻¹ = (I − YᵀY) / r, where Y = K⁻¹Z and KKᵀ = ZZᵀ + rI.
        progress.report("computing couplings")
        whitened = centred(slice(None))
        gram = (whitened @ whitened.T).T
        gram[np.diag_indices(n_rows)] += ridge
        factor = scipy.linalg.cholesky(gram, lower=True, overwrite_a=True)
        whitened = scipy.linalg.blas.strsm(
            1.0, factor, whitened.T, side=1, lower=1, trans_a=1, overwrite_b=1
        ).T
        del gram, factor
    else:
        upper = np.zeros((size, size), np.float32, order="F")
        for start in range(0, n_rows, _BLOCK_ROWS):
            progress.report("computing couplings", start / n_rows)
            block = centred(slice(start, start + _BLOCK_ROWS))
            upper = scipy.linalg.blas.ssyrk(1.0, block.T, beta=1.0, c=upper, overwrite_c=1)
        upper[np.diag_indices(size)] += ridge
        factor = scipy.linalg.cholesky(upper, overwrite_a=True, check_finite=False)
        upper, _ = scipy.linalg.lapack.spotri(factor, overwrite_c=1)

    for start in range(0, length, _BLOCK_RESIDUES):
        progress.raise_if_cancelled()
        span = np.arange(LETTERS * start, min(LETTERS * (start + _BLOCK_RESIDUES), size))
        diagonal = (np.arange(len(span)), span)
        if shallow:
            rows = whitened[:, span].T @ whitened / -ridge
            rows[diagonal] += 1 / ridge
        else:
            rows = upper[span] + upper[:, span].T
            rows[diagonal] /= 2
        yield start, rows
