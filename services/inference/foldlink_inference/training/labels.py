"""What a network should answer for a known structure."""

import numpy as np

from foldlink.core.arrays import Floats, Ints
from foldlink.core.geometry import ANGLE_STEP, BINS, CONTACT_BINS, DISTANCE_CENTRES, DISTANCE_STEP
from foldlink.molecule.ideal import true_values

UNKNOWN = -1
DISTANCE = list(BINS).index("dist")  # Its place among the labels, and the network's outputs.


def make_labels(backbone: Floats) -> Ints:
    """Return (4, n_residues, n_residues) bins, in the order of BINS.

    Args:
        backbone: (n_residues, 3, 3) N, CA and C, in Å; NaN for a residue that is missing.

    Returns:
        Bin 0 where there is no contact, and UNKNOWN for a pair with a missing residue.
    """
    pairs, values = true_values(backbone)
    nearest = DISTANCE_CENTRES[0] - DISTANCE_STEP / 2
    scales = (nearest, DISTANCE_STEP), (-np.pi, ANGLE_STEP), (-np.pi, ANGLE_STEP), (0, ANGLE_STEP)
    labels = np.zeros((len(BINS), len(backbone), len(backbone)), np.int32)
    for label, (key, bins), (lowest, step) in zip(labels, BINS.items(), scales, strict=True):
        label[pairs] = 1 + ((values[key] - lowest) // step).clip(0, bins - 2)
    missing = np.isnan(backbone.sum(axis=(1, 2)))
    labels[:, missing[:, None] | missing] = UNKNOWN
    return labels


def true_contacts(labels: Ints) -> Floats:
    """Say which residues touch.

    Args:
        labels: (4, n_residues, n_residues) from `make_labels`.

    Returns:
        (n_residues, n_residues): 1 where Cβ atoms are within 8 Å, 0 where they are not, and NaN
        where it is unknown.
    """
    bins = labels[DISTANCE]
    return np.where(
        bins == UNKNOWN, np.nan, (bins >= CONTACT_BINS.start) & (bins < CONTACT_BINS.stop)
    )
