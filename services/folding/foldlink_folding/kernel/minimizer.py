"""The whole energy, and its minimization."""

import math

import numpy as np

from foldlink.core.arrays import Bools, Floats
from foldlink.core.compiled import callee, compiled, inlined
from foldlink.molecule.internal import OMEGA, PHI, PSI
from foldlink.molecule.kernel.chain import BODIES, WRENCH_COLUMNS, add_torsion_gradient, build_chain
from foldlink_folding.kernel.pairs import ActiveRestraints, new_pieces, pair_energy
from foldlink_folding.kernel.physics import (
    EnergyWeights,
    SphereChain,
    contact_energy,
    link_energy,
    torsion_energy,
)

_HISTORY = 10
_ARMIJO = 1e-4
_MAX_STEP = 0.5  # Radians: the most that one iteration turns a torsion.
_BACKTRACKS = 12


@compiled
def workspace(terms: ActiveRestraints) -> Floats:
    """Return what `evaluate` remembers between calls with the same terms."""
    return new_pieces(terms)


@compiled
def restraint_energy(placed: Floats, terms: ActiveRestraints) -> float:
    """Score (n_residues, FRAME_COLUMNS) residue frames in Å, which need not have ideal bonds."""
    return pair_energy(
        placed, terms, new_pieces(terms), np.zeros((BODIES * len(placed), WRENCH_COLUMNS))
    )


@compiled
def evaluate(
    torsions: Floats,
    chain: SphereChain,
    weights: EnergyWeights,
    terms: ActiveRestraints,
    pieces: Floats,
) -> tuple[float, Floats]:
    """Compute the whole energy.

    Args:
        torsions: (n_residues, 3) phi, psi and omega, radians.
        chain: The atoms.
        weights: Of the physical terms.
        terms: The predicted restraints.
        pieces: The `workspace` of those restraints.

    Returns:
        The energy, and its (n_residues, 3) derivatives by the torsions.
    """
    placed = build_chain(torsions)
    wrenches, gradient = (
        np.zeros((BODIES * len(placed), WRENCH_COLUMNS)),
        np.zeros((len(placed), 3)),
    )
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
        phi += a[i, PHI] * b[i, PHI]
        psi += a[i, PSI] * b[i, PSI]
        omega += a[i, OMEGA] * b[i, OMEGA]
    return phi + psi + omega


@callee
def _combine(result: Floats, a: Floats, b: Floats, factor: float) -> None:
    """Set `result` to a + factor * b."""
    for i in range(len(a)):
        for k in range(3):
            result[i, k] = a[i, k] + factor * b[i, k]


@compiled
def minimize(
    start: Floats,
    chain: SphereChain,
    weights: EnergyWeights,
    terms: ActiveRestraints,
    iterations: int,
    tolerance: float,
    stop: Bools,
) -> tuple[Floats, float, int]:
    """Run L-BFGS with a non-monotone Armijo line search.

    Args:
        start: (n_residues, 3) phi, psi and omega, radians.
        chain: The atoms.
        weights: Of the physical terms.
        terms: The predicted restraints.
        iterations: The most to run.
        tolerance: It ends when ten iterations gain less than this for each residue.
        stop: (1,) flag, which another thread sets to end it.

    Returns:
        The best (n_residues, 3) torsions, their energy, and the number of energy evaluations.
    """
    pieces, length = new_pieces(terms), len(start)
    energy, gradient = evaluate(start, chain, weights, terms, pieces)
    torsions = best = start
    lowest = lowest_before = energy
    recent = (energy, energy, energy)
    steps, gradient_changes = np.empty((_HISTORY, length, 3)), np.empty((_HISTORY, length, 3))
    curvatures, alphas, uphill = np.empty(_HISTORY), np.empty(_HISTORY), np.empty((length, 3))
    stored, calls, inverse_curvature = 0, 1, 1.0
    for iteration in range(1, iterations + 1):
        oldest = max(stored - _HISTORY, 0)
        _combine(uphill, gradient, gradient, 0.0)
        for age in range(stored - 1, oldest - 1, -1):
            k = age % _HISTORY
            alphas[k] = _inner(steps[k], uphill) / curvatures[k]
            _combine(uphill, uphill, gradient_changes[k], -alphas[k])
        _combine(uphill, uphill, uphill, inverse_curvature - 1.0)
        for age in range(oldest, stored):
            k = age % _HISTORY
            _combine(
                uphill,
                uphill,
                steps[k],
                alphas[k] - _inner(gradient_changes[k], uphill) / curvatures[k],
            )

        longest = 1e-12
        for i in range(length):
            longest = max(longest, abs(uphill[i, PHI]), abs(uphill[i, PSI]), abs(uphill[i, OMEGA]))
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
            _combine(gradient_changes[k], gradient, gradient, 0.0)
            curvatures[k], inverse_curvature, stored = (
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
