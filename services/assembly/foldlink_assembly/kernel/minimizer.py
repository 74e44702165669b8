"""Rigid-body minimization of many arrangements, by BFGS."""

import math

import numpy as np

from foldlink.core.arrays import Floats, Ints, Vector
from foldlink.core.compiled import (
    accumulate,
    add,
    callee,
    compiled,
    cross,
    dot,
    get,
    inlined,
    minus,
    put,
    scale,
)
from foldlink_assembly.kernel.energy import (
    Links,
    Scene,
    Shapes,
    Weights,
    column,
    find_near,
    interface_energy,
    link_energy,
    nearest_alternative,
    placed,
    pull_energy,
    turned,
    turned_back,
)

_ARM = 9.0  # Å. Turns are scaled by this, so that each number moves an interface by about 1 Å.
_LONGEST_STEP = 2.0
_MARGIN = 1.0  # Atoms are listed this far out, and listed again after moves of twice as much.
_FIRST_CURVATURE = 0.5  # Å² / kT
_LEAST_GAIN = 0.004  # kT


@compiled
def link_lengths(links: Links, arrangements: Floats) -> Floats:
    """Return (n_arrangements, n_links) lengths, less their slack."""
    lengths = np.empty((len(arrangements), len(links.bounds)))
    for k in range(len(arrangements)):
        poses = arrangements[k]
        for link in range(len(links.bounds)):
            lengths[k, link] = nearest_alternative(links, link, poses)[0]
    return lengths


@compiled
def link_energies(links: Links, arrangements: Floats) -> Floats:
    energies, wrenches = np.empty(len(arrangements)), np.zeros((arrangements.shape[1], 6))
    for k in range(len(arrangements)):
        energies[k] = link_energy(links, arrangements[k], 1.0, wrenches)
    return energies


@compiled
def measure(shapes: Shapes, scene: Scene, arrangements: Floats) -> Floats:
    """Return the interfaces' energy in each arrangement."""
    near, ends, wrenches = _lists(shapes, scene)
    energies = np.empty(len(arrangements))
    for k in range(len(arrangements)):
        find_near(shapes, scene, arrangements[k], _MARGIN, near, ends)
        energies[k] = interface_energy(shapes, scene, arrangements[k], 1.0, near, ends, wrenches)
    return energies


@compiled
def minimize(
    shapes: Shapes, scene: Scene, weights: Weights, arrangements: Floats, evaluations: int
) -> Floats:
    """Move (n_arrangements, n_bodies, 3, 4) poses downhill in place, and return their energies."""
    near, ends, wrenches = _lists(shapes, scene)
    movers, size = len(scene.movers), 6 * len(scene.movers)
    pivots, trial = np.empty((movers, 3)), np.empty_like(arrangements[0])
    gradient, new_gradient, step = np.empty(size), np.empty(size), np.empty(size)
    inverse, scratch, energies = np.empty((size, size)), np.empty(size), np.empty(len(arrangements))
    for k in range(len(arrangements)):
        poses = arrangements[k]
        find_near(shapes, scene, poses, _MARGIN, near, ends)
        _find_pivots(shapes, scene, poses, near, ends, pivots)
        energy = _evaluate(shapes, scene, weights, poses, near, ends, pivots, wrenches, gradient)
        for a in range(size):
            for b in range(size):
                inverse[a, b] = _FIRST_CURVATURE * (a == b)
        trust, moved, idle = _LONGEST_STEP, 0.0, 0
        for _ in range(evaluations - 1):
            _multiply(inverse, gradient, -1.0, step)
            longest = 1e-9
            for m in range(movers):
                longest = max(longest, math.sqrt(_inner(step[6 * m : 6 * m + 6], step[6 * m :])))
            length = min(trust, longest)
            for a in range(size):
                step[a] *= length / longest
            _move(scene, poses, step, pivots, trial)
            found = _evaluate(
                shapes, scene, weights, trial, near, ends, pivots, wrenches, new_gradient
            )
            _update(inverse, step, gradient, new_gradient, scratch)
            idle = idle + 1 if found > energy - _LEAST_GAIN else 0
            if found < energy:
                energy, moved, trust = found, moved + length, min(2 * trust, _LONGEST_STEP)
                gradient, new_gradient = new_gradient, gradient
                _move(scene, poses, step, pivots, poses)
                if moved > 2 * _MARGIN:
                    find_near(shapes, scene, poses, _MARGIN, near, ends)
                    moved = 0.0
            else:
                trust = 0.5 * length
            if idle == 3:
                break
        energies[k] = energy
    return energies


@compiled
def energy_and_gradient(
    shapes: Shapes, scene: Scene, weights: Weights, poses: Floats, step: Floats
) -> tuple[float, Floats]:
    """Return what `minimize` sees after a step of six numbers for each mover."""
    near, ends, wrenches = _lists(shapes, scene)
    pivots, moved, gradient = np.zeros((len(scene.movers), 3)), poses.copy(), np.empty_like(step)
    _move(scene, poses, step, pivots, moved)
    find_near(shapes, scene, poses, _MARGIN, near, ends)
    return _evaluate(
        shapes, scene, weights, moved, near, ends, pivots, wrenches, gradient
    ), gradient


@callee
def _lists(shapes: Shapes, scene: Scene) -> tuple[Ints, Ints, Floats]:
    most = 1
    for pair in range(len(scene.pairs)):
        guest = scene.shapes[scene.pairs[pair, 1]]
        most += shapes.atom_starts[guest + 1] - shapes.atom_starts[guest]
    ends = np.empty(len(scene.pairs), np.int64)
    return np.empty(most, np.int32), ends, np.zeros((len(scene.shapes), 6))


@callee
def _find_pivots(
    shapes: Shapes, scene: Scene, poses: Floats, near: Ints, ends: Ints, pivots: Floats
) -> None:
    """Turn each mover about the middle of its interfaces, which parts turns from shifts."""
    for m in range(len(pivots)):
        body = scene.movers[m]
        total, count = column(poses, body, 3), 1
        for pair in range(len(ends)):
            if body == scene.pairs[pair, 0] or body == scene.pairs[pair, 1]:
                for n in range(ends[pair - 1] if pair else 0, ends[pair], 4):
                    atom = placed(poses, scene.pairs[pair, 1], get(shapes.atoms, near[n]))
                    total, count = add(total, atom, 1.0), count + 1
        put(pivots, m, 0, scale(total, 1 / count))


@callee
def _evaluate(
    shapes: Shapes,
    scene: Scene,
    weights: Weights,
    poses: Floats,
    near: Ints,
    ends: Ints,
    pivots: Floats,
    wrenches: Floats,
    gradient: Floats,
) -> float:
    wrenches.fill(0.0)
    energy = interface_energy(shapes, scene, poses, weights.clash, near, ends, wrenches)
    energy += link_energy(scene.links, poses, weights.link, wrenches)
    energy += pull_energy(poses, weights.pull, wrenches)
    gradient.fill(0.0)
    by_mover = gradient.reshape(len(pivots), 6)
    for body in range(len(poses)):
        m = scene.follows[body]
        if m >= 0:
            force = turned_back(scene.turns, body, get(wrenches, body, 0))
            torque = turned_back(scene.turns, body, get(wrenches, body, 3))
            accumulate(by_mover, m, 0, force)
            accumulate(by_mover, m, 3, scale(minus(torque, cross(get(pivots, m), force)), 1 / _ARM))
    return energy


@inlined
def _rotate(v: Vector, half: Vector) -> Vector:
    """Rotate by Cayley's parameters: the axis times the tangent of half the angle."""
    across = cross(half, v)
    return add(v, add(across, cross(half, across), 1.0), 2 / (1 + dot(half, half)))


@callee
def _move(scene: Scene, poses: Floats, step: Floats, pivots: Floats, moved: Floats) -> None:
    for body in range(len(poses)):
        m = scene.follows[body]
        for k in range(4):
            v = column(poses, body, k)
            if m >= 0:
                half = step[6 * m + 3], step[6 * m + 4], step[6 * m + 5]
                half = turned(scene.turns, body, scale(half, 0.5 / _ARM))
                if k < 3:
                    v = _rotate(v, half)
                else:
                    pivot = turned(scene.turns, body, get(pivots, m))
                    shift = turned(
                        scene.turns, body, (step[6 * m], step[6 * m + 1], step[6 * m + 2])
                    )
                    v = add(add(_rotate(minus(v, pivot), half), pivot, 1.0), shift, 1.0)
            moved[body, 0, k], moved[body, 1, k], moved[body, 2, k] = v


@inlined
def _inner(a: Floats, b: Floats) -> float:
    total = 0.0
    for k in range(len(a)):
        total += a[k] * b[k]
    return total


@callee
def _multiply(matrix: Floats, vector: Floats, factor: float, result: Floats) -> None:
    result.fill(0.0)
    for a in range(len(vector)):  # The matrix is symmetric, and this order vectorizes.
        for b in range(len(vector)):
            result[b] += factor * vector[a] * matrix[a, b]


@callee
def _update(inverse: Floats, step: Floats, before: Floats, after: Floats, bent: Floats) -> None:
    change = after - before
    curvature = _inner(step, change)
    if curvature > 1e-3 * _inner(step, step):
        _multiply(inverse, change, 1 / curvature, bent)
        gain = (1 + _inner(change, bent)) / curvature
        for a in range(len(step)):
            for b in range(len(step)):
                inverse[a, b] += (gain * step[a] - bent[a]) * step[b] - step[a] * bent[b]
