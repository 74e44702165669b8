"""Folding's energy and gradient with the restraints written plainly: scalar, float64, one by one.

The other terms are the kernel's own. Tests use this as a reference.
"""

import math

import numba
import numpy as np

from foldlink.core.compiled import accumulate, add, cross, dot, get, minus, scale
from foldlink.molecule.kernel.chain import CA, CB, CORE, N, add_torsion_gradient, build_chain
from foldlink_folding.kernel.physics import contact_energy, link_energy, torsion_energy

# For each term: whether each atom is in the pair's second residue, and which atom it is.
_SECOND = np.array(
    [(0, 1, 0, 0), (0, 0, 1, 1), (0, 0, 0, 1), (1, 1, 1, 0), (0, 0, 1, 0), (1, 1, 0, 0)]
)
_ATOMS = np.array([(CB,) * 4, (CA, CB, CB, CA), *[(N, CA, CB, CB)] * 2, *[(CA, CB, CB, CB)] * 2])
_ZERO = (0.0, 0.0, 0.0)


@numba.njit(error_model="numpy", inline="always")
def _spline(knots, table, curve, x):
    if x >= knots[-1]:
        return float(table[curve, -1, 0]), 0.0
    k = max(np.searchsorted(knots, x) - 1, 0)
    width = float(knots[k + 1]) - knots[k]
    t = (x - knots[k]) / width
    y0, m0 = float(table[curve, k, 0]), table[curve, k, 1] * width
    y1, m1 = float(table[curve, k + 1, 0]), table[curve, k + 1, 1] * width
    cubic, square = m0 + m1 - 2 * (y1 - y0), 3 * (y1 - y0) - 2 * m0 - m1
    return y0 + t * (m0 + t * (square + t * cubic)), (m0 + t * (2 * square + 3 * t * cubic)) / width


@numba.njit(error_model="numpy")
def _distance(a, b):
    d = math.sqrt(dot(minus(b, a), minus(b, a)))
    return d, (scale(minus(a, b), 1 / d), scale(minus(b, a), 1 / d), _ZERO, _ZERO)


@numba.njit(error_model="numpy")
def _angle(a, b, c):
    u, v = minus(a, b), minus(c, b)
    normal = cross(u, v)
    size = math.sqrt(dot(normal, normal))
    first = scale(cross(u, normal), 1 / (dot(u, u) * size))
    last = scale(cross(normal, v), 1 / (dot(v, v) * size))
    return math.atan2(size, dot(u, v)), (first, minus(scale(first, -1.0), last), last, _ZERO)


@numba.njit(error_model="numpy")
def _dihedral(a, b, c, d):
    u, axis, v = minus(b, a), minus(c, b), minus(d, c)
    near, far, length = cross(u, axis), cross(axis, v), math.sqrt(dot(axis, axis))
    first, last = scale(near, -length / dot(near, near)), scale(far, length / dot(far, far))
    shift = add(scale(first, -dot(u, axis) / length**2), last, dot(v, axis) / length**2)
    inner = minus(shift, first), minus(scale(shift, -1.0), last)
    return math.atan2(length * dot(u, far), dot(near, far)), (first, inner[0], inner[1], last)


@numba.njit(error_model="numpy")
def evaluate(torsions, chain, weights, terms):
    placed = build_chain(torsions)
    wrenches, gradient = np.zeros((3 * len(placed), 6)), np.zeros((len(placed), 3))
    on_atoms, energy = np.zeros_like(placed), 0.0
    pairs, curves, _, distance, dihedral, angle, restraint_weights, _ = terms
    for p in range(len(pairs)):
        for term in range(6):
            if curves[p, term] < 0:
                continue
            second, atom = _SECOND[term], _ATOMS[term]
            a, b = (
                get(placed, pairs[p, second[0]], atom[0]),
                get(placed, pairs[p, second[1]], atom[1]),
            )
            c, d = (
                get(placed, pairs[p, second[2]], atom[2]),
                get(placed, pairs[p, second[3]], atom[3]),
            )
            if term == 0:
                (x, directions), weight, count = _distance(a, b), restraint_weights[0], 2
                value, slope = _spline(distance.knots, distance.table, curves[p, term], x)
            elif term < 4:
                (x, directions), weight, count = _dihedral(a, b, c, d), restraint_weights[1], 4
                value, slope = _spline(dihedral.knots, dihedral.table, curves[p, term], x)
            else:
                (x, directions), weight, count = _angle(a, b, c), restraint_weights[2], 3
                value, slope = _spline(angle.knots, angle.table, curves[p, term], x)
            energy += weight * value
            for k in range(count):
                pull = scale(directions[k], weight * slope)
                accumulate(on_atoms, pairs[p, second[k]], atom[k], pull)
    for i in range(len(placed)):
        for column in (N, CA, CB):
            pull = get(on_atoms, i, column)
            accumulate(wrenches, 3 * i + CORE, 0, pull)
            accumulate(wrenches, 3 * i + CORE, 3, cross(get(placed, i, column), pull))
    energy += contact_energy(placed, chain, weights, wrenches)
    energy += link_energy(placed, chain, weights.link, wrenches)
    energy += torsion_energy(torsions, chain, weights, gradient)
    add_torsion_gradient(placed, wrenches, gradient)
    return energy, gradient
