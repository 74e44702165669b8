"""Superposing structures, and measuring how alike they are."""

from typing import TYPE_CHECKING

import numpy as np

from foldlink.core.arrays import Floats

if TYPE_CHECKING:
    from scipy.spatial.transform import RigidTransform

LDDT_RADIUS = 15.0  # Å within which lDDT compares distances
LDDT_TOLERANCES = (0.5, 1.0, 2.0, 4.0)  # Å


def rigid_transform(rotation: Floats, translation: Floats) -> "RigidTransform":
    """Make a transform from a (3, 3) rotation matrix and the (3,) shift in Å that follows it."""
    from scipy.spatial.transform import RigidTransform  # Slow to import, and a client needs none.

    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = rotation, translation
    return RigidTransform(matrix, normalize=False)


def superpose(mobile: Floats, fixed: Floats, weights: Floats | None = None) -> "RigidTransform":
    """Find the rotation and shift that best lay one set of points on another.

    Args:
        mobile: (n, 3) points to move, Å.
        fixed: (n, 3) the matching points to lay them on, Å.
        weights: (n,) how much each pair counts; equal if not given.

    Returns:
        The transform with the least weighted squared distance. It is never a mirror image.
    """
    weights = np.ones(len(mobile)) if weights is None else weights
    return rigid_transform(*_procrustes(mobile, fixed, weights))


def laid_on(stack: Floats, fixed: Floats, weights: Floats) -> Floats:
    """Move each of (n_sets, n, 3) sets of points as `superpose` would, and return them."""
    rotations, shifts = _procrustes(stack, fixed, weights)
    moved: Floats = stack @ rotations.mT + shifts[:, None]
    return moved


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
    residues = np.arange(length)
    fragments = [
        (start <= residues) & (residues < start + size)
        for size in {max(length // parts, min(length, 4)) for parts in (1, 2, 4, 8)}
        for start in range(0, length - size + 1, max(size // 2, 1))
    ]
    weights, best = np.array(fragments, float), 0.0
    for _ in range(20):
        rotations, shifts = _procrustes(model, reference, weights)
        errors = rotations @ model.T + shifts[..., None] - reference.T
        terms = 1 / (1 + np.square(errors).sum(axis=1) / d0**2)
        weights, best = terms**2, max(best, float(terms.mean(axis=1).max()))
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


def _procrustes(mobile: Floats, fixed: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return the (..., 3, 3) rotations and (..., 3) shifts of `superpose` for (..., n) weights."""
    weights = weights[..., None, :]
    total = weights.sum(axis=-1, keepdims=True)
    mobile_centre, fixed_centre = weights @ mobile / total, weights @ fixed / total
    covariance = (fixed - fixed_centre).mT * weights @ (mobile - mobile_centre)
    left, _, right = np.linalg.svd(covariance)
    left[..., -1] *= np.sign(np.linalg.det(left @ right))[..., None]
    rotation = left @ right
    return rotation, (fixed_centre - mobile_centre @ rotation.mT)[..., 0, :]
