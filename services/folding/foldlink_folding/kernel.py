"""The compiled core of folding: torsions to atoms, the energy and its gradient, and L-BFGS.

These stay in one file because numba's cache notices changes only in a function's own file.

With ideal bonds, a residue's N, CA, C and CB form a rigid body. Each term therefore adds a force
and a torque to whole residues, and one backward sweep turns those into torsion derivatives.
"""

import math
from typing import NamedTuple

import numba
import numpy as np

from foldlink.core.arrays import Bools, Floats, Vector
from foldlink_folding.restraints import Splines, Terms

ATOM_NAMES = ("N", "CA", "C", "O", "CB")
_N, _CA, _C, _O, _CB = range(5)

# Engh and Huber 1991: bond lengths, and the angle that each bond makes with the one before.
_N_CA, _CA_C, _C_N, _C_O = 1.458, 1.525, 1.329, 1.231
_C_N_CA, _N_CA_C, _CA_C_N, _CA_C_O = map(math.radians, (121.7, 111.2, 116.2, 120.8))
# Two atoms repel inside the sum of these radii. N and O are small enough for a hydrogen bond.
_RADII = (1.4, 1.9, 1.65, 1.3, 1.9)
_REACH = 2 * (2.45 + 1.3)  # No atom of a residue, with its radius, reaches further from CA.

_HISTORY = 10
_ARMIJO = 1e-4
_MAX_STEP = 0.5  # The most that one iteration turns a torsion.

# No fastmath: it rounds differently when compiled and when cached, and a seed would give two folds.
_compiled = numba.njit(cache=True, nogil=True, error_model="numpy")


class Weights(NamedTuple):
    distance: float
    dihedral: float
    angle: float
    repulsion: float  # Per Å² of overlap.
    peptide: float  # Per radian² of twist from trans.


@_compiled
def _add(a: Vector, b: Vector, scale: float) -> Vector:
    return a[0] + scale * b[0], a[1] + scale * b[1], a[2] + scale * b[2]


@_compiled
def _scale(a: Vector, scale: float) -> Vector:
    return scale * a[0], scale * a[1], scale * a[2]


@_compiled
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@_compiled
def _cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@_compiled
def _unit(a: Vector) -> Vector:
    return _scale(a, 1 / math.sqrt(_dot(a, a)))


@numba.njit(inline="always")
def _get(array: Floats, i: int, k: int) -> Vector:
    return array[i, k, 0], array[i, k, 1], array[i, k, 2]


@numba.njit(inline="always")
def _set(array: Floats, i: int, k: int, value: Vector) -> None:
    array[i, k, 0], array[i, k, 1], array[i, k, 2] = value


@_compiled
def _extend(a: Vector, b: Vector, c: Vector, length: float, angle: float, twist: float) -> Vector:
    """Place atom d from the bond c-d, the angle b-c-d and the dihedral a-b-c-d."""
    along = _unit(_add(c, b, -1.0))
    normal = _unit(_cross(_add(b, a, -1.0), along))
    sideways = _add(_scale(_cross(normal, along), math.cos(twist)), normal, math.sin(twist))
    return _add(_add(c, along, -length * math.cos(angle)), sideways, length * math.sin(angle))


@_compiled
def build_chain(torsions: Floats) -> Floats:
    """Turn (n_residues, 3) phi, psi and omega into (n_residues, 5, 3) atoms, as in ATOM_NAMES.

    Omega is that of the peptide bond after the residue. Glycine gets a CB too, for restraints.
    """
    atoms = np.empty((len(torsions), 5, 3))
    c, n, ca = (0.0, 1.0, 0.0), (0.0, 0.0, 0.0), (_N_CA, 0.0, 0.0)
    for i in range(len(torsions)):
        phi, psi, omega = torsions[i, 0], torsions[i, 1], torsions[i, 2]
        c = _extend(c, n, ca, _CA_C, _N_CA_C, phi)
        u, v = _add(ca, n, -1.0), _add(c, ca, -1.0)
        cb = _add(_add(_add(ca, _cross(u, v), -0.58273431), u, 0.56802827), v, -0.54067466)
        o = _extend(n, ca, c, _C_O, _CA_C_O, psi + math.pi)
        for k, position in enumerate((n, ca, c, o, cb)):
            _set(atoms, i, k, position)
        n = _extend(n, ca, c, _C_N, _CA_C_N, psi)
        ca = _extend(ca, c, n, _N_CA, _C_N_CA, omega)
    return atoms


@numba.njit(inline="always")
def _spline(splines: Splines, curve: int, x: float) -> tuple[float, float]:
    """Return a curve's value and slope."""
    steps = (x - splines.knots[0]) / splines.step
    value = slope = 0.0
    if 0 <= steps < len(splines.interval):
        k = splines.interval[int(steps)]
        width = splines.knots[k + 1] - splines.knots[k]
        t = (x - splines.knots[k]) / width
        y0, m0 = splines.table[curve, k, 0], splines.table[curve, k, 1] * width
        y1, m1 = splines.table[curve, k + 1, 0], splines.table[curve, k + 1, 1] * width
        cubic, square = m0 + m1 - 2 * (y1 - y0), 3 * (y1 - y0) - 2 * m0 - m1
        value = y0 + t * (m0 + t * (square + t * cubic))
        slope = (m0 + t * (2 * square + 3 * t * cubic)) / width
    return value, slope


@numba.njit(inline="always")
def _push(wrenches: Floats, body: int, force: Vector, torque: Vector, sign: float) -> None:
    _set(wrenches, body, 0, _add(_get(wrenches, body, 0), force, sign))
    _set(wrenches, body, 1, _add(_get(wrenches, body, 1), torque, sign))


@_compiled
def _restraint_energy(atoms: Floats, terms: Terms, weights: Weights, wrenches: Floats) -> float:
    # In a residue's frame, z runs from CA to CB and x points to N's side of it. Theta and phi are
    # then the spherical coordinates of the other residue's CB.
    frames = np.empty((len(atoms), 3, 3))
    for i in range(len(atoms)):
        z = _unit(_add(_get(atoms, i, _CB), _get(atoms, i, _CA), -1.0))
        y = _unit(_cross(z, _add(_get(atoms, i, _N), _get(atoms, i, _CA), -1.0)))
        for k, axis in enumerate((_cross(y, z), y, z)):
            _set(frames, i, k, axis)

    pairs, curves, distance, dihedral, angle = terms
    energy = 0.0
    for p in range(len(pairs)):
        i, j = pairs[p, 0], pairs[p, 1]
        cb_i, cb_j = _get(atoms, i, _CB), _get(atoms, j, _CB)
        v = _add(cb_j, cb_i, -1.0)
        d2 = _dot(v, v) + 1e-12
        d = math.sqrt(d2)
        # The gradient on residue j: at its CB, at i's CB, and a pure torque. Residue i feels the
        # opposite, because moving both together changes nothing.
        at_j = at_i = torque = (0.0, 0.0, 0.0)
        if curves[p, 0] >= 0:
            value, slope = _spline(distance, curves[p, 0], d)
            energy += weights.distance * value
            at_j = _scale(v, weights.distance * slope / d)
        if curves[p, 1] >= 0:
            z_i, z_j = _get(frames, i, 2), _get(frames, j, 2)
            a, b = _cross(z_i, v), _cross(z_j, v)
            value, slope = _spline(dihedral, curves[p, 1], math.atan2(d * _dot(z_i, b), _dot(a, b)))
            energy += weights.dihedral * value
            a = _scale(a, weights.dihedral * slope / (_dot(a, a) + 1e-9))
            b = _scale(b, weights.dihedral * slope / (_dot(b, b) + 1e-9))
            at_j = _add(_add(at_j, a, -_dot(z_i, v) / d), b, _dot(z_j, v) / d)
            torque = _scale(_cross(z_j, b), -d)
        for side in range(2):
            theta, phi = curves[p, 2 + side], curves[p, 4 + side]
            if theta < 0 and phi < 0:
                continue
            origin, w = (j, _scale(v, -1.0)) if side else (i, v)
            x, y, z = _get(frames, origin, 0), _get(frames, origin, 1), _get(frames, origin, 2)
            wx, wy, wz = _dot(w, x), _dot(w, y), _dot(w, z)
            rho2 = wx * wx + wy * wy + 1e-9
            pull = (0.0, 0.0, 0.0)
            if theta >= 0:
                value, slope = _spline(dihedral, theta, math.atan2(wy, wx))
                energy += weights.dihedral * value
                pull = _scale(_add(_scale(y, wx), x, -wy), weights.dihedral * slope / rho2)
            if phi >= 0:
                value, slope = _spline(angle, phi, math.acos(max(-1.0, min(1.0, -wz / d))))
                energy += weights.angle * value
                pull = _add(pull, _add(z, w, -wz / d2), weights.angle * slope / math.sqrt(rho2))
            if side:
                at_i = _scale(pull, -1.0)
            else:
                at_j = _add(at_j, pull, 1.0)
        torque = _add(_add(torque, _cross(cb_j, at_j), 1.0), _cross(cb_i, at_i), 1.0)
        force = _add(at_j, at_i, 1.0)
        _push(wrenches, 2 * j, force, torque, 1.0)
        _push(wrenches, 2 * i, force, torque, -1.0)
    return energy


@_compiled
def _repulsion_energy(atoms: Floats, has_cb: Bools, weight: float, wrenches: Floats) -> float:
    energy = 0.0
    for i in range(len(atoms)):
        j = i + 2
        while j < len(atoms):
            between = _add(_get(atoms, j, _CA), _get(atoms, i, _CA), -1.0)
            clearance = math.sqrt(_dot(between, between)) - _REACH
            if clearance > 0:
                j += 1 + int(clearance / 3.9)  # Each residue comes at most one CA-CA step nearer.
                continue
            for a in range(4 + has_cb[i]):
                for b in range(4 + has_cb[j]):
                    v = _add(_get(atoms, j, b), _get(atoms, i, a), -1.0)
                    contact = _RADII[a] + _RADII[b]
                    if _dot(v, v) < contact * contact:
                        d = math.sqrt(_dot(v, v) + 1e-12)
                        energy += weight * (contact - d) ** 2
                        force = _scale(v, -2 * weight * (contact - d) / d)
                        torque = _cross(_get(atoms, j, b), force)
                        _push(wrenches, 2 * j + (b == _O), force, torque, 1.0)
                        _push(wrenches, 2 * i + (a == _O), force, torque, -1.0)
            j += 1
    return energy


@_compiled
def evaluate(
    torsions: Floats, has_cb: Bools, terms: Terms, weights: Weights
) -> tuple[float, Floats]:
    """Return the energy of (n_residues, 3) torsions and its gradient, of the same shape."""
    atoms = build_chain(torsions)
    # The gradient and its moment about the origin: body 2i is residue i, and body 2i + 1 its O.
    wrenches = np.zeros((2 * len(atoms), 2, 3))
    energy = _restraint_energy(atoms, terms, weights, wrenches)
    energy += _repulsion_energy(atoms, has_cb, weights.repulsion, wrenches)

    gradient = np.zeros_like(torsions)
    force = torque = (0.0, 0.0, 0.0)  # Summed over everything that the current torsion moves.
    for i in range(len(atoms) - 1, -1, -1):
        for k in range(2, -1, -1):
            if k < 2:
                force = _add(force, _get(wrenches, 2 * i + k, 0), 1.0)
                torque = _add(torque, _get(wrenches, 2 * i + k, 1), 1.0)
            elif i == len(atoms) - 1:
                continue
            start = _get(atoms, i, k)
            end = _get(atoms, i, k + 1) if k < 2 else _get(atoms, i + 1, _N)
            axis = _unit(_add(end, start, -1.0))
            gradient[i, k] = _dot(axis, _add(torque, _cross(start, force), -1.0))
        twist = torsions[i, 2] - math.pi
        energy += weights.peptide * twist * twist
        gradient[i, 2] += 2 * weights.peptide * twist
    return energy, gradient


@_compiled
def _inner(a: Floats, b: Floats) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i, 0] * b[i, 0] + a[i, 1] * b[i, 1] + a[i, 2] * b[i, 2]
    return total


@_compiled
def _combine(a: Floats, b: Floats, scale: float) -> Floats:
    result = np.empty_like(a)
    for i in range(len(a)):
        for k in range(3):
            result[i, k] = a[i, k] + scale * b[i, k]
    return result


@_compiled
def minimize(
    torsions: Floats,
    has_cb: Bools,
    terms: Terms,
    weights: Weights,
    iterations: int,
    tolerance: float,
    stop: Bools,
) -> Floats:
    """Run L-BFGS with a non-monotone Armijo search, and return the best torsions seen.

    It ends when ten iterations gain less than `tolerance` of the energy, or when another thread
    sets `stop[0]`.
    """
    energy, gradient = evaluate(torsions, has_cb, terms, weights)
    best, lowest, lowest_before = torsions, energy, energy
    recent = [energy]
    steps, changes = [torsions][:0], [torsions][:0]
    shares = np.empty(_HISTORY)
    for iteration in range(1, iterations + 1):
        uphill = gradient
        for k in range(len(steps) - 1, -1, -1):
            shares[k] = _inner(steps[k], uphill) / _inner(steps[k], changes[k])
            uphill = _combine(uphill, changes[k], -shares[k])
        if steps:
            scale = _inner(steps[-1], changes[-1]) / _inner(changes[-1], changes[-1])
            uphill = _combine(uphill, uphill, scale - 1.0)
        for k in range(len(steps)):
            back = _inner(changes[k], uphill) / _inner(steps[k], changes[k])
            uphill = _combine(uphill, steps[k], shares[k] - back)

        largest = 1e-12
        for turn in uphill.flat:
            largest = max(largest, abs(float(turn)))
        length = min(1.0, _MAX_STEP / largest)
        for _ in range(30):
            trial = _combine(torsions, uphill, -length)
            energy, trial_gradient = evaluate(trial, has_cb, terms, weights)
            if energy <= max(recent) - _ARMIJO * length * _inner(gradient, uphill):
                break
            length *= 0.4
        else:
            break

        step, change = _combine(trial, torsions, -1.0), _combine(trial_gradient, gradient, -1.0)
        if _inner(step, change) > 1e-10:
            steps.append(step)
            changes.append(change)
            steps, changes = steps[-_HISTORY:], changes[-_HISTORY:]
        torsions, gradient = trial, trial_gradient
        recent.append(energy)
        recent = recent[-3:]
        if energy < lowest:
            best, lowest = torsions, energy
        if iteration % 10 == 0:
            if lowest_before - lowest <= tolerance * (abs(lowest) + 1.0):
                break
            lowest_before = lowest
        if stop[0]:
            break
    return best
