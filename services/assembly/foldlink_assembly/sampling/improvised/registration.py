"""Global registration of subunits and scaffolds by semidefinite programming.

The relaxation is that of Chaudhury, Khoo and Singer (SIAM J. Optim. 2015).
"""

import warnings
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import RigidTransform

from foldlink.core.arrays import Floats, Ints
from foldlink.core.errors import FoldlinkError
from foldlink.core.superposition import superpose


class Patch(NamedTuple):
    """Some of the complex's points, in a frame of their own."""

    ids: Ints  # (n,) which points, from 0
    points: Floats  # (n, 3) Å


class Registrar:
    """Registers a fixed number of patches, again and again. Compiling the program costs most."""

    def __init__(self, n_patches: int) -> None:
        import cvxpy as cp  # Slow to import, and ranking and scoring never come here.

        size = 3 * n_patches
        self._cost = cp.Parameter((size, size))
        self._gram = cp.Variable((size, size), PSD=True)
        rows, columns = np.nonzero(np.triu(np.kron(np.eye(n_patches), np.ones((3, 3)))))
        self._program = cp.Problem(
            cp.Minimize(self._cost.flatten("F") @ self._gram.flatten("F")),
            [self._gram[rows, columns] == (rows == columns).astype(float)],
        )

    def register(self, subunits: list[Patch], scaffolds: list[Patch]) -> list[RigidTransform]:
        """Place each subunit so that all patches agree on the points they share.

        A scaffold may be a mirror image; a subunit never is. The first subunit stays where it is.

        Returns:
            For each subunit, the transform from its own frame to that of the first.
        """
        patches = [Patch(ids, xyz - xyz.mean(axis=0)) for ids, xyz in (*subunits, *scaffolds)]
        n_points = 1 + max(int(patch.ids.max()) for patch in patches)

        # Each residual is (point − translation) − O·x. For given matrices O, points and
        # translations follow by linear least squares, which leaves trace(cost · OᵀO).
        unknowns, known = [], []
        for k, (ids, points) in enumerate(patches):
            unknowns.append(np.zeros((len(ids), n_points + len(patches))))
            unknowns[k][np.arange(len(ids)), ids] = 1.0
            unknowns[k][:, n_points + k] = -1.0
            known.append(np.zeros((len(ids), 3 * len(patches))))
            known[k][:, 3 * k : 3 * k + 3] = points
        incidence, coordinates = np.vstack(unknowns), np.vstack(known)
        solution = np.linalg.lstsq(incidence, coordinates)[0]
        residual = coordinates - incidence @ solution
        cost = residual.T @ residual

        self._cost.value = cost / np.abs(cost).max()
        with warnings.catch_warnings(action="ignore"):  # An inexact solution is still a start.
            self._program.solve(solver="SCS", eps=1e-5, max_iters=2000, warm_start=False)  # type: ignore[no-untyped-call]
        if self._gram.value is None:
            raise FoldlinkError(f"registration failed: the solver reports {self._program.status}")

        # Round to rank 3, then each block to the nearest orthogonal matrix.
        values, vectors = np.linalg.eigh(np.asarray(self._gram.value))
        left, _, right = np.linalg.svd((vectors[:, -3:] * np.sqrt(values[-3:])).reshape(-1, 3, 3))
        orthogonal = left @ right
        consensus = solution[:n_points] @ orthogonal.reshape(-1, 3)

        # The solution is fixed only up to a mirror. Take the hand that the subunits fit better.
        def fit(target: Floats) -> tuple[float, list[RigidTransform]]:
            transforms = [superpose(points, target[ids]) for ids, points in subunits]
            pairs = zip(transforms, subunits, strict=True)
            return sum(
                np.square(p.apply(s.points) - target[s.ids]).sum() for p, s in pairs
            ), transforms

        _, transforms = min(fit(consensus), fit(-consensus), key=lambda result: result[0])
        return [transforms[0].inv() * transform for transform in transforms]
