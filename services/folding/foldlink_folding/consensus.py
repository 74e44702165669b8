"""The mean of a pool of decoys, as restraints.

The energy tells the better of two similar decoys little more often than chance, but their errors
partly cancel. So the mean of a pool is a safer answer than its best-scoring member. It has
distorted bonds and no side chains, though, and so it only guides the relaxation of real models.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from foldlink.core.arrays import Floats
from foldlink.core.geometry import DISTANCE_CENTRES, Geometry
from foldlink.core.superposition import superpose
from foldlink.molecule.internal import ORIGIN, frames_of

_OUTLIER_DISTANCE = 3.0  # Å from the mean, at which a decoy's residue counts a quarter.
_ITERATIONS = 5
_WIDTH = 1.0  # Å by which a model's distances may differ from those of the mean.
_FLOOR = 1e-3  # Of the peak. A distance far from the mean's is not forbidden.


def mean_structure(decoys: Floats) -> Floats:
    """Superpose decoys and average them, starting from the first.

    A residue that lies far from the mean counts for little. So a loop that has two places stays in
    one of them, and a decoy of another fold does no harm.

    Args:
        decoys: (n_decoys, n_residues, 3) one atom of each residue in Å, the best decoy first.

    Returns:
        (n_residues, 3) the mean positions, Å.
    """
    mean: Floats = decoys[0]
    weights = np.ones(decoys.shape[:2])
    for _ in range(_ITERATIONS):
        superposed = np.array(
            [superpose(one, mean, own).apply(one) for one, own in zip(decoys, weights, strict=True)]
        )
        weights = (1 + np.square((superposed - mean) / _OUTLIER_DISTANCE).sum(axis=-1)) ** -2
        mean = (superposed * weights[..., None]).sum(axis=0) / weights.sum(axis=0)[:, None]
    return mean


def with_consensus(geometry: Geometry, pool: Sequence[Floats]) -> Geometry:
    """Narrow each predicted distance around the one that the pool's mean structure has.

    Args:
        geometry: The prediction.
        pool: Each (n_residues, 3 or more, 3) N, CA and C in Å, best first.

    Returns:
        The same orientations and probabilities of contact, with narrower distances.
    """
    cb = mean_structure(np.array([frames_of(backbone)[:, ORIGIN] for backbone in pool]))
    narrowed = geometry.dist.copy()
    for position, row in zip(cb, narrowed[..., 1:], strict=True):
        offsets = (np.linalg.norm(cb - position, axis=-1)[:, None] - DISTANCE_CENTRES) / _WIDTH
        weighted = row * (np.exp(-0.5 * offsets**2) + _FLOOR)
        # A pair keeps its probability of contact, and so its place among the restraints.
        total = np.maximum(weighted.sum(axis=1, keepdims=True), 1e-12)
        row[:] = weighted * (row.sum(axis=1, keepdims=True) / total)
    return replace(geometry, dist=narrowed)
