"""Superposing structures, and measuring how alike they are."""

import numpy as np
from scipy.spatial.transform import RigidTransform

from foldlink.core.arrays import Floats

LDDT_RADIUS = 15.0  # Å within which lDDT compares distances
LDDT_TOLERANCES = (0.5, 1.0, 2.0, 4.0)  # Å


def rigid_transform(rotation: Floats, translation: Floats) -> RigidTransform:
    """Make a transform from a (3, 3) rotation matrix and the (3,) shift in Å that follows it."""
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = rotation, translation
    return RigidTransform(matrix, normalize=False)


def superpose(mobile: Floats, fixed: Floats, weights: Floats | None = None) -> RigidTransform:
    """Find the rotation and shift that best lay one set of points on another.

    Args:
        mobile: (n, 3) points to move, Å.
        fixed: (n, 3) the matching points to lay them on, Å.
        weights: (n,) how much each pair counts; equal if not given.

    Returns:
        The transform with the least weighted squared distance. It is never a mirror image.
    """
    return rigid_transform(*_procrustes(mobile, fixed, weights))


def rmsd(first: Floats, second: Floats) -> float:
    """Return the root-mean-square distance in Å between two (n, 3) arrays, where they lie."""
    return float(np.sqrt(np.square(first - second).sum(axis=-1).mean()))


def tm_score(model: Floats, reference: Floats) -> float:
    """Compute the TM-score (Zhang and Skolnick 2004).

    From the superposition of each of many fragments, reweighted least squares climbs to a local
    maximum of the score.

    Args:
        model: (n_residues, 3) Cα coordinates, Å.
        reference: (n_residues, 3) those of the matching residues, Å.

    Returns:
        A score from 0 to 1. Above 0.5, the two usually have the same fold.
    """
    length = len(reference)
    d0 = max(1.24 * np.cbrt(length - 15) - 1.8, 0.5)
    best = 0.0
    for size in {max(length // parts, min(length, 4)) for parts in (1, 2, 4, 8)}:
        for start in range(0, length - size + 1, max(size // 2, 1)):
            fragment = slice(start, start + size)
            rotation, shift = _procrustes(model[fragment], reference[fragment])
            for _ in range(20):
                squares = np.square(model @ rotation.T + shift - reference).sum(axis=1)
                terms = 1 / (1 + squares / d0**2)
                best = max(best, float(terms.mean()))
                rotation, shift = _procrustes(model, reference, terms**2)
    return best


def lddt(model: Floats, reference: Floats) -> Floats:
    """Compute each residue's lDDT (Mariani et al. 2013).

    Args:
        model: (n_residues, 3) Cα coordinates, Å.
        reference: (n_residues, 3) those of the matching residues, Å.

    Returns:
        (n_residues,) the share of the distances to nearby residues that the model keeps, 0 to 1.
    """
    found, true = (np.linalg.norm(x[:, None] - x, axis=-1) for x in (model, reference))
    near = (true < LDDT_RADIUS) & ~np.eye(len(true), dtype=bool)
    kept = sum((near & (np.abs(found - true) < t)).sum(axis=1) for t in LDDT_TOLERANCES)
    scores: Floats = kept / len(LDDT_TOLERANCES) / np.maximum(near.sum(axis=1), 1)
    return scores


def _procrustes(
    mobile: Floats, fixed: Floats, weights: Floats | None = None
) -> tuple[Floats, Floats]:
    """Return the (3, 3) rotation and (3,) shift of `superpose`, which are cheaper in a loop."""
    weights = np.ones(len(mobile)) if weights is None else weights
    mobile_centre, fixed_centre = weights @ mobile / weights.sum(), weights @ fixed / weights.sum()
    left, _, right = np.linalg.svd((fixed - fixed_centre).T * weights @ (mobile - mobile_centre))
    left[:, -1] *= np.sign(np.linalg.det(left @ right))
    rotation = left @ right
    return rotation, fixed_centre - rotation @ mobile_centre
