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
    """Fold a decoy. Under distances alone, start again while it is a mirror image."""
    decoy = engine.fold(index, seed)
    if target.restraints == "distance":
        for attempt in range(1, _MAX_ATTEMPTS):
            if handedness(target.geometry, decoy.backbone) >= 0:
                break
            decoy = engine.fold(index, seed + (attempt << 32))  # Past every seed of a user's.
    return decoy


def handedness(geometry: Geometry, backbone: Floats) -> float:
    """Weigh a fold against its mirror image, in which every dihedral has the other sign.

    Args:
        geometry: The prediction, of which the CA-CB-CB-CA dihedrals are read.
        backbone: (n_residues, 3 or more, 3) N, CA and C, Å.

    Returns:
        The log-likelihood ratio: negative if the mirror image fits the prediction better.
    """
    (i, j), values = true_values(backbone)
    apart = j - i >= _MIN_SEPARATION
    i, j, n_bins = i[apart], j[apart], BINS["omega"] - 1
    bins = ((values["omega"][apart] + np.pi) // ANGLE_STEP).astype(int) % n_bins
    own, mirrored = geometry.omega[i, j, 1 + bins], geometry.omega[i, j, n_bins - bins]
    return float(np.log((own + _FLOOR) / (mirrored + _FLOOR)).sum())
