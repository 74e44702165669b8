"""Rigid motions and the comparison of structures."""

from typing import NamedTuple

import numpy as np

from foldlink.core.arrays import Floats

LDDT_RADIUS = 15.0
LDDT_TOLERANCES = (0.5, 1.0, 2.0, 4.0)


class Pose(NamedTuple):
    rotation: Floats  # (3, 3), determinant +1
    translation: Floats  # (3,), Å

    def apply(self, points: Floats) -> Floats:
        return points @ self.rotation.T + self.translation

    def relative_to(self, frame: "Pose") -> "Pose":
        """Return this pose as seen when `frame` is taken back to the identity."""
        back = frame.rotation.T
        return Pose(back @ self.rotation, back @ (self.translation - frame.translation))


def nearest_rotation(matrix: Floats) -> Floats:
    """Project a (3, 3) matrix onto the rotations of determinant +1."""
    left, _, right = np.linalg.svd(matrix)
    left[:, -1] *= np.sign(np.linalg.det(left @ right))
    rotation: Floats = left @ right
    return rotation


def superpose(mobile: Floats, fixed: Floats, weights: Floats | None = None) -> Pose:
    """Solve the Procrustes problem: the pose that best lays (n, 3) `mobile` on `fixed`."""
    weights = np.ones(len(mobile)) if weights is None else weights
    mobile_centre, fixed_centre = weights @ mobile / weights.sum(), weights @ fixed / weights.sum()
    rotation = nearest_rotation((fixed - fixed_centre).T * weights @ (mobile - mobile_centre))
    return Pose(rotation, fixed_centre - rotation @ mobile_centre)


def rmsd(first: Floats, second: Floats) -> float:
    """Compare two (n, 3) arrays where they lie."""
    return float(np.sqrt(np.square(first - second).sum(axis=-1).mean()))


def tm_score(model: Floats, reference: Floats) -> float:
    """Compute the TM-score (Zhang and Skolnick 2004) of two matched (n, 3) Cα traces.

    From the superposition of each of many fragments, reweighted least squares climbs to a local
    maximum of the score.
    """
    length = len(reference)
    d0 = max(1.24 * np.cbrt(length - 15) - 1.8, 0.5)
    best = 0.0
    for size in {max(length // parts, min(length, 4)) for parts in (1, 2, 4, 8)}:
        for start in range(0, length - size + 1, max(size // 2, 1)):
            pose = superpose(model[start : start + size], reference[start : start + size])
            for _ in range(20):
                terms = 1 / (1 + np.square(pose.apply(model) - reference).sum(axis=1) / d0**2)
                best = max(best, float(terms.mean()))
                pose = superpose(model, reference, terms**2)
    return best


def lddt(model: Floats, reference: Floats) -> Floats:
    """Return each residue's lDDT (Mariani et al. 2013), from two matched (n, 3) Cα traces."""
    found, true = (np.linalg.norm(x[:, None] - x, axis=-1) for x in (model, reference))
    near = (true < LDDT_RADIUS) & ~np.eye(len(true), dtype=bool)
    kept = sum((near & (np.abs(found - true) < t)).sum(axis=1) for t in LDDT_TOLERANCES)
    scores: Floats = kept / len(LDDT_TOLERANCES) / np.maximum(near.sum(axis=1), 1)
    return scores
