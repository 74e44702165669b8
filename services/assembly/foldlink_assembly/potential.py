"""How two atoms of different subunits interact, by their distance. Energies are in kT.

The search rewards any close fit and knows charges. It is not fitted: a score that tells good minima
from bad ones has learnt nothing about what keeps atoms apart, and would push them into each other.
"""

import numpy as np

from foldlink.core.arrays import Floats

# A pair of atoms counts fully for a shell up to its first distance, and not past its second. Å.
SHELLS = np.array([(3.0, 3.8), (4.2, 5.4), (5.4, 7.4)])
CHARGE_REACH = 12.0
SEARCH_SHELLS = np.array([0.0, -0.03, -0.004])
SEARCH_CLASH, SEARCH_ELECTROSTATICS = 1.0, 0.3
CLASH_BELOW, _DEEPEST_CLASH = 3.4, 2.0


def shell_curves(distances: Floats) -> Floats:
    """Return (n, n_shells) memberships."""
    t = ((SHELLS[:, 1] - distances[:, None]) / np.ptp(SHELLS, axis=1)).clip(0, 1)
    smooth: Floats = t * t * (3 - 2 * t)
    return smooth


def clash_curve(distances: Floats) -> Floats:
    overlaps: Floats = (CLASH_BELOW - distances).clip(0, _DEEPEST_CLASH)
    return overlaps * overlaps


def charge_curve(distances: Floats) -> Floats:
    """Coulomb's law with a dielectric that grows with distance: 1 in contact, 0 at its reach."""
    near = np.clip(distances, 4.0, CHARGE_REACH)
    return (near**-2 - CHARGE_REACH**-2) / (4.0**-2 - CHARGE_REACH**-2)
