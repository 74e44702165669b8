"""The heavy steps of the features: in place on a processor, or as matrix products on a GPU."""

from collections.abc import Callable, Iterable
from types import ModuleType
from typing import Protocol

import numba
import numpy as np
import scipy.linalg

from foldlink.core.arrays import Floats, Ints
from foldlink.core.sequence import GAP

N_SYMBOLS = GAP + 1  # The twenty amino acids and the gap.
_COMPARED_ROWS = 4096


class Algebra(Protocol):
    """The steps of the features that each kind of device does in its own way."""

    xp: ModuleType  # NumPy, or a module like it whose arrays are on the device.

    def count_neighbours(
        self, msa: Ints, start: int, stop: int, threshold: float, counts: Ints
    ) -> None:
        """Compare some sequences with all earlier ones, and count each similar pair for both.

        Args:
            msa: (depth, n_residues) as from `Alignment.encode`.
            start: The first sequence to compare.
            stop: The one after the last.
            threshold: A pair is similar if it agrees in more than this many columns.
            counts: (depth,) numbers of similar sequences, which are added to in place.
        """

    def whiten(self, z: Floats, ridge: float) -> Floats:
        """Return K⁻¹Z, where KKᵀ = ZZᵀ + ridge·I.

        Args:
            z: (depth, 21 n_residues) the centred, weighted one-hot MSA. It may be overwritten.
            ridge: What is added to the diagonal.

        Returns:
            An array of the shape of `z`.
        """

    def invert(self, blocks: Iterable[Floats], size: int, ridge: float) -> Floats:
        """Return (ZᵀZ + ridge·I)⁻¹, the precision matrix.

        Args:
            blocks: The rows of Z, a few at a time, each (n_sequences, size).
            size: 21 n_residues.
            ridge: What is added to the diagonal.

        Returns:
            (size, size), of which only the upper triangle may be read.
        """


class InPlace:
    """The Algebra of a CPU: BLAS and LAPACK calls that overwrite their input, to save memory."""

    xp: ModuleType = np

    def count_neighbours(
        self, msa: Ints, start: int, stop: int, threshold: float, counts: Ints
    ) -> None:
        _count_neighbours(msa, start, stop, threshold, counts)

    def whiten(self, z: Floats, ridge: float) -> Floats:
        gram = scipy.linalg.blas.ssyrk(1.0, z.T, trans=1, lower=1)
        gram[np.diag_indices(len(z))] += ridge
        factor = scipy.linalg.cholesky(gram, lower=True, overwrite_a=True, check_finite=False)
        solved: Floats = scipy.linalg.blas.strsm(
            1.0, factor, z.T, side=1, lower=1, trans_a=1, overwrite_b=1
        )
        return solved.T

    def invert(self, blocks: Iterable[Floats], size: int, ridge: float) -> Floats:
        upper = np.zeros((size, size), np.float32, order="F")
        for block in blocks:
            upper = scipy.linalg.blas.ssyrk(1.0, block.T, beta=1.0, c=upper, overwrite_c=1)
        upper[np.diag_indices(size)] += ridge
        factor = scipy.linalg.cholesky(upper, overwrite_a=True, check_finite=False)
        inverse: Floats = scipy.linalg.lapack.spotri(factor, overwrite_c=1)[0]
        return inverse


class Products:
    """The Algebra of a GPU, with CuPy. Tests that run without one give it NumPy."""

    def __init__(self, xp: ModuleType, solve_triangular: Callable[..., Floats]) -> None:
        self.xp, self._solve = xp, solve_triangular

    def count_neighbours(
        self, msa: Ints, start: int, stop: int, threshold: float, counts: Ints
    ) -> None:
        xp, ours = self.xp, one_hot(self.xp, msa[start:stop])
        for first in range(0, stop, _COMPARED_ROWS):
            last = min(first + _COMPARED_ROWS, stop)
            # The counts are whole, and so is the bound, which float32 then cannot round across one.
            near = ours @ one_hot(xp, msa[first:last]).T > int(threshold)
            near &= xp.arange(start, stop)[:, None] > xp.arange(first, last)
            counts[start:stop] += near.sum(axis=1)
            counts[first:last] += near.sum(axis=0)

    def whiten(self, z: Floats, ridge: float) -> Floats:
        return self._solve(self._factor(z @ z.T, ridge), z, lower=True)

    def invert(self, blocks: Iterable[Floats], size: int, ridge: float) -> Floats:
        covariance = self.xp.zeros((size, size), np.float32)
        for block in blocks:
            covariance += block.T @ block
        root = self._factor(covariance, ridge)
        del covariance
        root = self._solve(root, self.xp.eye(size, dtype=np.float32), lower=True)
        return root.T @ root

    def _factor(self, matrix: Floats, ridge: float) -> Floats:
        diagonal = self.xp.arange(len(matrix))
        matrix[diagonal, diagonal] += ridge
        factor: Floats = self.xp.linalg.cholesky(matrix)
        return factor


def one_hot(xp: ModuleType, msa: Ints) -> Floats:
    """Encode an MSA as ones and zeros.

    Args:
        xp: NumPy or CuPy.
        msa: (depth, n_residues) as from `Alignment.encode`.

    Returns:
        (depth, 21 n_residues) float32, with the 21 symbols of each column side by side.
    """
    rows: Floats = xp.eye(N_SYMBOLS, dtype=np.float32)[msa].reshape(len(msa), -1)
    return rows


@numba.njit(cache=True, nogil=True)
def _count_neighbours(msa: Ints, start: int, stop: int, threshold: float, counts: Ints) -> None:
    for second in range(stop):
        for first in range(max(start, second + 1), stop):
            agreeing = np.uint16(0)  # Narrow, so that the loop compares 16 columns at a time.
            for column in range(msa.shape[1]):
                agreeing = np.uint16(agreeing + (msa[first, column] == msa[second, column]))
            if agreeing > threshold:
                counts[first] += 1
                counts[second] += 1
