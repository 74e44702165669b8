"""The spline restraints between residue pairs, which are most of the work.

Pairs pass in blocks through float32 loops without branches, which the compiler vectorizes. A block
is a flat array of rows of LANES values, since only constant offsets prove that rows do not overlap.
Each restraint keeps its current cubic piece in such rows, and reads its table only on leaving it.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np

from foldlink.core.arrays import Floats, Ints, Vector
from foldlink.core.compiled import (
    accumulate,
    add,
    callee,
    cross,
    dot,
    get,
    inlined,
    minus,
    scale,
)
from foldlink_folding.kernel.chain import CB, CORE, FORCE, TORQUE, X, Z

LANES = 64
TERMS = 6  # Distance, omega, theta ij, theta ji, phi ij and phi ji.
# The rows of a block. From _VALUE on, each term's coordinate is replaced by its energy's slope.
_V, _XI, _ZI, _XJ, _ZJ, _PULL, _TWIST_I, _TWIST_J, _D = range(0, 27, 3)
_VALUE = _D + 1
_LOW, _HIGH, _CUBIC = 0, 1, 2  # The rows of a term's pieces: their ends, and four coefficients.
_PIECE = 6 * LANES

_single: Callable[[float], float] = cast(Any, np.float32)  # A plain float would widen the loops.
_ZERO, _ONE, _TINY, _FAR, _PI, _HALF_PI = map(_single, (0, 1, 1e-8, 1e6, math.pi, math.pi / 2))
# Abramowitz and Stegun 4.4.47: atan(t) / t in powers of t², to 1e-5.
_A0, _A1, _A2, _A3, _A4 = map(_single, (0.9998660, -0.3302995, 0.1801410, -0.0851330, 0.0208351))


class Splines(NamedTuple):
    """Cubic curves over shared knots, which are evenly spaced but for the ends."""

    knots: Floats  # (n_knots,) float32, ascending
    table: Floats  # (n_curves, n_knots, 2) float32 value and slope


class Terms(NamedTuple):
    """The restraints that are switched on."""

    pairs: Ints  # (n_pairs, 2) residues i < j, in whole blocks
    curves: Ints  # (n_pairs, TERMS) each term's curve, or -1
    oriented: int  # The pairs from this one on have a distance term alone.
    distance: Splines
    dihedral: Splines
    angle: Splines
    weights: tuple[float, float, float]  # Of those three.
    # Rosetta's curves drop to zero past their ends. Keeping the end value instead gives the same
    # gradient without a step for the line search to trip on.
    continuous: bool


@callee
def new_pieces(terms: Terms) -> Floats:
    """Return pieces that hold no value, so that each is looked up at its first use."""
    blocks = (len(terms.pairs) + (TERMS - 1) * (terms.oriented + LANES)) // LANES
    return np.zeros(blocks * _PIECE, np.float32)


@inlined
def _read(block: Floats, row: int, q: int) -> Vector:
    return block[row * LANES + q], block[(row + 1) * LANES + q], block[(row + 2) * LANES + q]


@inlined
def _write(block: Floats, row: int, q: int, value: Vector) -> None:
    block[row * LANES + q], block[(row + 1) * LANES + q], block[(row + 2) * LANES + q] = value


@inlined
def _atan2(y: float, x: float) -> float:
    steep = abs(y) > abs(x)
    t = (abs(x) if steep else abs(y)) / ((abs(y) if steep else abs(x)) + _TINY)
    s = t * t
    angle = t * (_A0 + s * (_A1 + s * (_A2 + s * (_A3 + s * _A4))))
    angle = _HALF_PI - angle if steep else angle
    angle = _PI - angle if x < _ZERO else angle
    return -angle if y < _ZERO else angle


@inlined
def _look_up(
    splines: Splines, curve: int, x: float, continuous: bool
) -> tuple[float, float, float, float, float, float]:
    """Return the ends of the piece that holds x, and its coefficients about the lower end."""
    knots, table, last = splines.knots, splines.table, len(splines.knots) - 1
    if curve < 0:
        return -_FAR, _FAR, _ZERO, _ZERO, _ZERO, _ZERO
    if not knots[0] <= x < knots[last]:  # Only a distance can leave its knots, and only upwards.
        return (
            knots[last],
            _FAR,
            table[curve, last, 0] * np.float32(continuous),
            _ZERO,
            _ZERO,
            _ZERO,
        )
    k = max(last - 2 - int((knots[last - 1] - x) / (knots[last - 1] - knots[last - 2])), 0)
    while x < knots[k]:
        k -= 1
    while x >= knots[k + 1]:
        k += 1
    shrink = _ONE / (knots[k + 1] - knots[k])
    mean_slope = (table[curve, k + 1, 0] - table[curve, k, 0]) * shrink
    before, after = mean_slope - table[curve, k, 1], table[curve, k + 1, 1] - mean_slope
    square, cube = (before + before - after) * shrink, (after - before) * shrink * shrink
    return knots[k], knots[k + 1], table[curve, k, 0], table[curve, k, 1], square, cube


@callee
def _apply_curves(
    terms: Terms, first: int, term: int, values: Floats, pieces: Floats, energies: Floats
) -> None:
    """Add one term's energies for a block, and replace its coordinates by their slopes."""
    splines = terms.distance if term == 0 else terms.dihedral if term < 4 else terms.angle
    weight = np.float32(terms.weights[(term > 0) + (term > 3)])
    stale = False
    for q in range(LANES):
        stale |= (values[q] < pieces[_LOW * LANES + q]) | (values[q] >= pieces[_HIGH * LANES + q])
    for q in range(LANES if stale else 0):
        if (values[q] < pieces[_LOW * LANES + q]) | (values[q] >= pieces[_HIGH * LANES + q]):
            piece = _look_up(splines, terms.curves[first + q, term], values[q], terms.continuous)
            _write(pieces, _LOW, q, piece[:3])
            _write(pieces, _CUBIC + 1, q, piece[3:])
    for q in range(LANES):
        t = values[q] - pieces[_LOW * LANES + q]
        linear, square, cube = _read(pieces, _CUBIC + 1, q)
        upper = square + t * cube
        lower = linear + t * upper
        energies[q] += weight * (pieces[_CUBIC * LANES + q] + t * lower)
        values[q] = weight * (lower + t * (upper + t * cube))


@callee
def _measure_orientations(block: Floats) -> None:
    for q in range(LANES):
        v, z_i, z_j = _read(block, _V, q), _read(block, _ZI, q), _read(block, _ZJ, q)
        x_i, x_j = _read(block, _XI, q), _read(block, _XJ, q)
        a, b = cross(z_i, v), cross(z_j, v)
        omega = _atan2(block[_D * LANES + q] * dot(z_i, b), dot(a, b))
        theta_ij, theta_ji = _atan2(-dot(a, x_i), dot(v, x_i)), _atan2(dot(b, x_j), -dot(v, x_j))
        _write(block, _VALUE + 1, q, (omega, theta_ij, theta_ji))
        block[(_VALUE + 4) * LANES + q] = _atan2(np.sqrt(dot(a, a)), -dot(v, z_i))
        block[(_VALUE + 5) * LANES + q] = _atan2(np.sqrt(dot(b, b)), dot(v, z_j))


@callee
def _add_orientation_gradients(block: Floats) -> None:
    """Add to the gradient on j's CB, and find the moments on i and j about their own CB atoms."""
    for q in range(LANES):
        v, z_i, z_j = _read(block, _V, q), _read(block, _ZI, q), _read(block, _ZJ, q)
        omega, theta_ij, theta_ji = _read(block, _VALUE + 1, q)
        phi_ij, phi_ji = block[(_VALUE + 4) * LANES + q], block[(_VALUE + 5) * LANES + q]
        d = block[_D * LANES + q]
        a, b = cross(z_i, v), cross(z_j, v)
        over_a, over_b = _ONE / np.sqrt(dot(a, a) + _TINY), _ONE / np.sqrt(dot(b, b) + _TINY)
        over_d = _ONE / d
        a, b = scale(a, over_a * over_a), scale(b, over_b * over_b)
        cos_i, cos_j = dot(z_i, v) * over_d, dot(z_j, v) * over_d
        from_i = add(scale(a, theta_ij), add(z_i, v, -cos_i * over_d), phi_ij * over_a)
        from_j = add(scale(b, theta_ji), add(z_j, v, -cos_j * over_d), -phi_ji * over_b)
        pull = add(add(add(from_i, from_j, _ONE), a, -omega * cos_i), b, omega * cos_j)
        twist_j = add(cross(from_j, v), cross(z_j, b), -omega * d)
        _write(block, _PULL, q, add(_read(block, _PULL, q), pull, _ONE))
        _write(block, _TWIST_J, q, twist_j)
        # Turning both residues together changes nothing.
        _write(block, _TWIST_I, q, minus(cross(pull, v), twist_j))


@callee
def pair_energy(placed: Floats, terms: Terms, pieces: Floats, wrenches: Floats) -> float:
    frames = np.empty((len(placed), 12), np.float32)
    for i in range(len(placed)):
        for k in range(12):
            frames[i, k] = placed[i, k]
    sums = np.zeros((len(placed), 6), np.float32)  # As wrenches, but about each residue's CB.
    block = np.empty((_VALUE + TERMS) * LANES, np.float32)
    energies, energy, used = np.zeros(LANES, np.float32), 0.0, 0
    for first in range(0, len(terms.pairs), LANES):
        pairs, oriented = terms.pairs[first : first + LANES], first < terms.oriented
        for q in range(LANES):
            i, j = pairs[q, 0], pairs[q, 1]
            _write(block, _V, q, minus(get(frames, j, CB), get(frames, i, CB)))
            if oriented:
                _write(block, _XI, q, get(frames, i, X))
                _write(block, _ZI, q, get(frames, i, Z))
                _write(block, _XJ, q, get(frames, j, X))
                _write(block, _ZJ, q, get(frames, j, Z))
        for q in range(LANES):
            v = _read(block, _V, q)
            block[_D * LANES + q] = block[_VALUE * LANES + q] = np.sqrt(dot(v, v) + _TINY)
        if oriented:
            _measure_orientations(block)
        for term in range(TERMS if oriented else 1):
            values = block[(_VALUE + term) * LANES :]
            _apply_curves(terms, first, term, values, pieces[used:], energies)
            used += _PIECE
        for q in range(LANES):
            slope = block[_VALUE * LANES + q] / block[_D * LANES + q]
            _write(block, _PULL, q, scale(_read(block, _V, q), slope))
        if oriented:
            _add_orientation_gradients(block)
        for q in range(LANES):
            i, j, pull = pairs[q, 0], pairs[q, 1], _read(block, _PULL, q)
            accumulate(sums, i, FORCE, scale(pull, -_ONE))
            accumulate(sums, j, FORCE, pull)
            if oriented:
                accumulate(sums, i, TORQUE, _read(block, _TWIST_I, q))
                accumulate(sums, j, TORQUE, _read(block, _TWIST_J, q))
    for q in range(LANES):
        energy += energies[q]
    for i in range(len(placed)):
        force = scale(get(sums, i, FORCE), 1.0)
        accumulate(wrenches, 3 * i + CORE, FORCE, force)
        moment = add(cross(get(placed, i, CB), force), get(sums, i, TORQUE), 1.0)
        accumulate(wrenches, 3 * i + CORE, TORQUE, moment)
    return energy
