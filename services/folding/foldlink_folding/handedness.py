"""Telling a fold from its mirror image, which distances alone cannot do."""

import numpy as np

from foldlink.core.arrays import Floats
from foldlink.core.geometry import ANGLE_STEP, BINS, Geometry
from foldlink.molecule.ideal import true_values
from foldlink_folding.protocol import Engine, FoldedBackbone, Target

_MAX_ATTEMPTS = 8
_MIN_SEPARATION = 6  # Nearer residues have the hand of their helix or strand, whatever the fold's.
_FLOOR = 1e-3  # Added to each probability, so that no one pair decides.


def fold_right_handed(engine: Engine, target: Target, index: int, seed: int) -> FoldedBackbone:
    """Fold a decoy. Under distances alone, start again while it looks like a mirror image."""
    if target.restraints != "distance":
        return engine.fold(index, seed)
    fits, decoys = [], []
    for attempt in range(_MAX_ATTEMPTS):
        decoys.append(engine.fold(index, seed + (attempt << 32)))  # Past every seed of a user's.
        fits.append(orientation_fit(target.geometry, decoys[-1].backbone))
        if fits[-1] >= 0:
            break
    return decoys[int(np.argmax(fits))]


def orientation_fit(geometry: Geometry, backbone: Floats) -> float:
    """Measure whether a fold fits the predicted N-CA-CB-CB dihedrals better than chance.

    Args:
        geometry: The prediction.
        backbone: (n_residues, 3 or more, 3) N, CA and C, Å.

    Returns:
        The log-likelihood ratio against uniform dihedrals. It is negative for a mirror image.
    """
    (i, j), values = true_values(backbone)
    kept = (np.abs(j - i) >= _MIN_SEPARATION) & (geometry.theta[i, j, 0] < 0.5)
    predicted, n_bins = geometry.theta[i[kept], j[kept], 1:], BINS["theta"] - 1
    bins = ((values["theta"][kept] + np.pi) // ANGLE_STEP).astype(int) % n_bins
    chance = predicted.mean(axis=1)
    return float(np.log((predicted[np.arange(len(bins)), bins] + _FLOOR) / chance).sum())
