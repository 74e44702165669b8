"""The whole energy, and its minimization."""

import math

import numpy as np

from foldlink.core.arrays import Bools, Floats
from foldlink.core.compiled import callee, compiled, inlined
from foldlink_folding.kernel.chain import add_torsion_gradient, build_chain
from foldlink_folding.kernel.pairs import Terms, new_pieces, pair_energy
from foldlink_folding.kernel.physics import (
    Chain,
    Physics,
    contact_energy,
    link_energy,
    torsion_energy,
)

_HISTORY = 10
_ARMIJO = 1e-4
_MAX_STEP = 0.5  # The most that one iteration turns a torsion.
_BACKTRACKS = 12


@compiled
def workspace(terms: Terms) -> Floats:
    """Return what `evaluate` remembers between calls with the same terms."""
    return new_pieces(terms)


@compiled
def restraint_energy(placed: Floats, terms: Terms) -> float:
    """Score (n_residues, 12) flattened residue frames, which need not have ideal bonds."""
    return pair_energy(placed, terms, new_pieces(terms), np.zeros((3 * len(placed), 6)))


@compiled
def evaluate(
    torsions: Floats, chain: Chain, weights: Physics, terms: Terms, pieces: Floats
) -> tuple[float, Floats]:
    """Return the energy of (n_residues, 3) torsions and its gradient, of the same shape."""
    placed = build_chain(torsions)
    wrenches, gradient = np.zeros((3 * len(placed), 6)), np.zeros((len(placed), 3))
    energy = pair_energy(placed, terms, pieces, wrenches)
    energy += contact_energy(placed, chain, weights, wrenches)
    energy += link_energy(placed, chain, weights.link, wrenches)
    energy += torsion_energy(torsions, chain, weights, gradient)
    add_torsion_gradient(placed, wrenches, gradient)
    return energy, gradient


@inlined
def _inner(a: Floats, b: Floats) -> float:
    phi = psi = omega = 0.0
    for i in range(len(a)):
        phi += a[i, 0] * b[i, 0]
        psi += a[i, 1] * b[i, 1]
        omega += a[i, 2] * b[i, 2]
    return phi + psi + omega


@callee
def _combine(result: Floats, a: Floats, b: Floats, factor: float) -> None:
    for i in range(len(a)):
        for k in range(3):
            result[i, k] = a[i, k] + factor * b[i, k]


@compiled
def minimize(
    start: Floats,
    chain: Chain,
    weights: Physics,
    terms: Terms,
    iterations: int,
    tolerance: float,
    stop: Bools,
) -> tuple[Floats, float, int]:
    """Run L-BFGS with a non-monotone Armijo search. Return the best torsions, energy and calls.

    It ends when ten iterations gain less than `tolerance` for each residue, or when another thread
    sets `stop[0]`.
    """
    pieces, length = new_pieces(terms), len(start)
    energy, gradient = evaluate(start, chain, weights, terms, pieces)
    torsions = best = start
    lowest = lowest_before = energy
    recent = (energy, energy, energy)
    steps, changes = np.empty((_HISTORY, length, 3)), np.empty((_HISTORY, length, 3))
    curvatures, shares, uphill = np.empty(_HISTORY), np.empty(_HISTORY), np.empty((length, 3))
    stored, calls, size = 0, 1, 1.0
    for iteration in range(1, iterations + 1):
        oldest = max(stored - _HISTORY, 0)
        _combine(uphill, gradient, gradient, 0.0)
        for age in range(stored - 1, oldest - 1, -1):
            k = age % _HISTORY
            shares[k] = _inner(steps[k], uphill) / curvatures[k]
            _combine(uphill, uphill, changes[k], -shares[k])
        _combine(uphill, uphill, uphill, size - 1.0)
        for age in range(oldest, stored):
            k = age % _HISTORY
            _combine(
                uphill, uphill, steps[k], shares[k] - _inner(changes[k], uphill) / curvatures[k]
            )

        longest = 1e-12
        for i in range(length):
            longest = max(longest, abs(uphill[i, 0]), abs(uphill[i, 1]), abs(uphill[i, 2]))
        step, slope = min(1.0, _MAX_STEP / longest), _inner(uphill, gradient)
        trial = np.empty((length, 3))
        for _ in range(_BACKTRACKS):
            _combine(trial, torsions, uphill, -step)
            energy, new_gradient = evaluate(trial, chain, weights, terms, pieces)
            calls += 1
            if energy <= max(recent) - _ARMIJO * step * slope:
                break
            step *= 0.3
        else:
            break

        k = stored % _HISTORY
        _combine(uphill, trial, torsions, -1.0)
        _combine(gradient, new_gradient, gradient, -1.0)
        curvature = _inner(uphill, gradient)
        if curvature > 1e-10 * math.sqrt(_inner(gradient, gradient)):
            _combine(steps[k], uphill, uphill, 0.0)
            _combine(changes[k], gradient, gradient, 0.0)
            curvatures[k], size, stored = (
                curvature,
                curvature / _inner(gradient, gradient),
                stored + 1,
            )
        torsions, gradient, recent = trial, new_gradient, (recent[1], recent[2], energy)
        if energy < lowest:
            best, lowest = torsions, energy
        if iteration % 10 == 0:
            if lowest_before - lowest <= tolerance * length:
                break
            lowest_before = lowest
        if stop[0]:
            break
    return best, lowest, calls
