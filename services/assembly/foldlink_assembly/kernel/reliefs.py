"""Finding where two surfaces match, by their reliefs.

A point's relief is the height of the surface above its tangent plane, on some rings around it.
Where two bodies fit, the relief of one is the other's upside down. Heights are small whole numbers,
so that many points of a receptor are compared at once.
"""

import numpy as np

from foldlink.core.arrays import Ints
from foldlink.core.compiled import callee, compiled, inlined

# Bearings that are added in one pass over the receptor. It must divide their number.
_AT_ONCE = 3
# So that the misfits of those bearings add up within one byte.
WORST_MISFIT = 255 // _AT_ONCE
_HIGHEST_FIT = 4096  # Better fits are not told apart when the best are picked.


@inlined
def _misfit(one: np.int8, other: np.int8, leeway: np.int8) -> np.int8:
    """Judge two heights, of which one is raised by the widest gap that still fits.

    The misfit is `leeway` across a wider gap, less where they fit, and more in a collision.
    """
    closed = max(np.int8(one + other), np.int8(0))
    return max(np.int8(leeway - closed), closed)


@compiled
def compare_reliefs(receptor: Ints, ligand: Ints, widest_gap: int, deepest: int, keep: int) -> Ints:
    """Find for each of some points of a ligand the places on a receptor where it fits best.

    Args:
        receptor: (n_rings, n_bearings, n_receptor_points) 8-bit heights.
        ligand: (n_ligand_points, n_rings, n_bearings) the same, with the bearings as the receptor
            sees them when the two face each other. Two heights and `widest_gap` must add up to
            no more than `WORST_MISFIT`.
        widest_gap: The gap between two heights from which they gain nothing, in their units.
        deepest: The overlap from which they cost.
        keep: The most places for each point of the ligand.

    Returns:
        (n, 4) the receptor's point, the ligand's point, the spin in bearings, and the fit.
    """
    rings, bearings, points = receptor.shape
    raised, leeway = ligand + np.int8(widest_gap), np.int8(widest_gap + deepest)
    found, count = np.empty((len(ligand) * keep, 4), np.int32), 0
    fits, best = np.empty(points, np.int16), np.empty(points, np.int16)
    spins, misfits = np.empty(points, np.int16), np.empty(points, np.uint8)
    for own in range(len(ligand)):
        best.fill(0)
        for spin in range(bearings):
            fits.fill(rings * bearings * leeway)
            for ring in range(rings):
                for k in range(0, bearings, _AT_ONCE):
                    a, b = receptor[ring, (k + spin) % bearings], raised[own, ring, k]
                    c, d = receptor[ring, (k + 1 + spin) % bearings], raised[own, ring, k + 1]
                    e, f = receptor[ring, (k + 2 + spin) % bearings], raised[own, ring, k + 2]
                    for p in range(points):
                        two = _misfit(a[p], b, leeway) + _misfit(c[p], d, leeway)
                        misfits[p] = two + _misfit(e[p], f, leeway)
                    # A loop of its own, since one of bytes alone takes twice as many at a time.
                    for p in range(points):
                        fits[p] -= misfits[p]
            for p in range(points):
                spins[p] = spin if fits[p] > best[p] else spins[p]
                best[p] = max(best[p], fits[p])
        least = _least_kept(best, keep)
        for p in range(points):
            if min(best[p], _HIGHEST_FIT - 1) >= least:
                found[count] = p, own, np.int64(spins[p]), np.int64(best[p])
                count += 1
    return found[:count]


@callee
def _least_kept(fits: Ints, keep: int) -> int:
    """Return the lowest positive fit that no more than `keep` of (n,) fits reach."""
    counts = np.zeros(_HIGHEST_FIT, np.int32)
    for p in range(len(fits)):
        counts[min(fits[p], _HIGHEST_FIT - 1)] += 1
    least, taken = _HIGHEST_FIT, 0
    while least > 1 and taken + counts[least - 1] <= keep:
        least -= 1
        taken += counts[least]
    return least
