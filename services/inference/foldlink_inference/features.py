"""The network's 526 input channels, from an alignment (Yang et al. 2020).

For each pair of residues: 42 of residue i, 42 of residue j, their 21×21 block of the precision
matrix, and its corrected norm. Training takes them whole. Serving takes them through the first
convolution a few rows at a time, so that they never exist whole.
"""

from collections.abc import Iterator

import numpy as np

from foldlink.core.arrays import Floats, Ints
from foldlink.core.progress import Progress
from foldlink_inference.algebra import N_SYMBOLS, Algebra, one_hot

PER_RESIDUE = 42  # The query's amino acid (20), the column's frequencies (21), its entropy (1).
CHANNELS = 2 * PER_RESIDUE + N_SYMBOLS**2 + 1
CLUSTER_IDENTITY = 0.8  # Sequences more alike than this share one weight.
SHRINKAGE = 4.5  # Over √Neff, it is added to the covariance's diagonal.
# The channels of a pair (i, j), in order.
_RESIDUE_I = slice(0, PER_RESIDUE)
_RESIDUE_J = slice(PER_RESIDUE, 2 * PER_RESIDUE)
_COUPLINGS = slice(2 * PER_RESIDUE, CHANNELS - 1)
_CONTACT_SCORE = CHANNELS - 1  # The norm of the couplings, with the average product correction.
_BLOCK_ROWS = 512
_BLOCK_RESIDUES = 16


class Features:
    """The input of the network for one MSA.

    Args:
        msa: (depth, n_residues) as from `Alignment.encode`. The query comes first.
        algebra: That of the device on which the features are computed, and stay.
        progress: Takes reports, and can cancel the work.

    Attributes:
        weights: (depth,) one over the number of sequences, itself included, that resemble each.
        neff: Their sum, the effective number of sequences.
    """

    def __init__(self, msa: Ints, algebra: Algebra, progress: Progress) -> None:
        self._xp = xp = algebra.xp
        self._algebra, self._progress = algebra, progress
        self._msa: Ints = xp.asarray(np.array(msa, order="C"))
        self._length = msa.shape[1]
        self.weights = self._weigh()
        self.neff = float(self.weights.sum())
        self._counts = xp.zeros(N_SYMBOLS * self._length)
        for rows in self._row_blocks():
            self._counts += self.weights[rows] @ one_hot(xp, self._msa[rows])
        frequencies = self._counts.reshape(-1, N_SYMBOLS).T / self.neff + 1e-9
        entropy = -(frequencies * xp.log(frequencies)).sum(axis=0)
        query = xp.eye(N_SYMBOLS)[self._msa[0], :-1].T
        self._residues = xp.vstack([query, frequencies, entropy[None]]).astype(np.float32)

    def whole(self) -> Floats:
        """Return all the features, as (526, n_residues, n_residues) float32."""
        features: Floats = self._xp.zeros((CHANNELS, self._length, self._length), np.float32)
        features[_RESIDUE_I] = self._residues[:, :, None]
        features[_RESIDUE_J] = self._residues[:, None, :]
        for rows, columns, couplings in self._couplings(features[_CONTACT_SCORE]):
            features[_COUPLINGS, rows, columns] = couplings
        return features

    def project(self, kernels: list[Floats]) -> list[Floats]:
        """Apply networks' first convolutions to the features, without holding those whole.

        Args:
            kernels: For each network, (526, n_channels) weights.

        Returns:
            For each network, (n_channels, n_residues, n_residues).
        """
        xp, length = self._xp, self._length
        kernels = [xp.asarray(kernel) for kernel in kernels]
        projections = [
            (kernel[_RESIDUE_I].T @ self._residues)[:, :, None]
            + (kernel[_RESIDUE_J].T @ self._residues)[:, None, :]
            for kernel in kernels
        ]
        scores = xp.zeros((length, length), np.float32)
        for rows, columns, couplings in self._couplings(scores):
            for kernel, projection in zip(kernels, projections, strict=True):
                projection[:, rows, columns] += xp.tensordot(kernel[_COUPLINGS].T, couplings, 1)
        for kernel, projection in zip(kernels, projections, strict=True):
            for channel, weight in zip(projection, kernel[_CONTACT_SCORE], strict=True):
                channel += weight * scores
        return projections

    def _row_blocks(self) -> Iterator[slice]:
        count = len(self._msa)
        return (slice(k, min(k + _BLOCK_ROWS, count)) for k in range(0, count, _BLOCK_ROWS))

    def _weigh(self) -> Floats:
        """Compute `weights`."""
        counts = self._xp.ones(len(self._msa), np.int64)
        threshold = CLUSTER_IDENTITY * self._length
        for rows in self._row_blocks():
            self._progress.report("weighting sequences", (rows.start / len(counts)) ** 2)
            self._algebra.count_neighbours(self._msa, rows.start, rows.stop, threshold, counts)
        weights: Floats = 1.0 / counts
        return weights

    def _couplings(self, scores: Floats) -> Iterator[tuple[slice, slice, Floats]]:
        """Yield (441, n, m) tiles that cover the map once. Then `scores` holds the last channel."""
        if len(self._msa) == 1:
            return
        xp = self._xp
        for start, strip in self._precision_strips():
            blocks = strip.reshape(-1, N_SYMBOLS, self._length - start, N_SYMBOLS)
            count = len(blocks)
            near = slice(start, start + count)  # The strip's own residues.
            onward = slice(start, None)  # Those, and all later ones.
            beyond = slice(start + count, None)  # The later ones alone.
            scores[near, onward] = xp.sqrt(
                xp.square(blocks[:, :-1, :, :-1]).sum(axis=1).sum(axis=-1)
            )
            scores[beyond, near] = scores[near, beyond].T
            yield near, onward, blocks.transpose(1, 3, 0, 2).reshape(N_SYMBOLS**2, count, -1)
            if start + count < self._length:
                mirrored = blocks[:, :, count:].transpose(3, 1, 2, 0)
                yield beyond, near, mirrored.reshape(N_SYMBOLS**2, -1, count)
        diagonal = xp.arange(self._length)
        scores[diagonal, diagonal] = 0
        if total := float(scores.sum()):  # Zero when the rows are all alike.
            scores -= xp.outer(scores.sum(axis=1), scores.sum(axis=0) / total)
        scores[diagonal, diagonal] = 0

    def _precision_strips(self) -> Iterator[tuple[int, Floats]]:
        """Invert the shrunk covariance. Yield a residue, and a few residues' rows from it on."""
        xp, depth, size = self._xp, len(self._msa), N_SYMBOLS * self._length
        effective = self.neff - (self.neff / depth) ** 0.5
        mean = (self._counts / effective).astype(np.float32)
        scale = xp.sqrt(self.weights / effective).astype(np.float32)
        ridge = SHRINKAGE / self.neff**0.5

        def centred(rows: slice) -> Floats:
            """Return rows of Z, where the covariance is ZᵀZ."""
            self._progress.report("computing couplings", rows.start / depth)
            block = one_hot(xp, self._msa[rows])
            block -= mean
            block *= scale[rows, None]
            return block

        if shallow := depth < size:
            # Woodbury: (ZᵀZ + rI)⁻¹ = (I − YᵀY) / r, where Y is Z whitened.
            matrix = self._algebra.whiten(centred(slice(0, depth)), ridge)
        else:
            matrix = self._algebra.invert(map(centred, self._row_blocks()), size, ridge)
        for first in range(0, size, N_SYMBOLS * _BLOCK_RESIDUES):
            self._progress.raise_if_cancelled()
            count = min(N_SYMBOLS * _BLOCK_RESIDUES, size - first)
            if shallow:
                strip: Floats = matrix[:, first : first + count].T @ matrix[:, first:]
                strip[:, :count] -= xp.eye(count, dtype=np.float32)
                strip /= -ridge
            else:
                strip = matrix[first : first + count, first:].copy()
                strip[:, :count] = xp.triu(strip[:, :count]) + xp.triu(strip[:, :count], 1).T
            yield first // N_SYMBOLS, strip
