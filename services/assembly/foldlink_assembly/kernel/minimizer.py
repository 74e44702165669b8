"""Rigid-body minimization of many poses, by BFGS."""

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
    FORCE,
    TORQUE,
    DistanceBounds,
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
def link_lengths(links: DistanceBounds, poses: Floats) -> Floats:
    """Return (n_poses, n_links) lengths in Å, less slack, in (n_poses, n_bodies, 3, 4) poses."""
    lengths = np.empty((len(poses), len(links.bounds)))
    for k in range(len(poses)):
        pose = poses[k]
        for link in range(len(links.bounds)):
            lengths[k, link] = nearest_alternative(links, link, pose)[0]
    return lengths


@compiled
def link_energies(links: DistanceBounds, poses: Floats) -> Floats:
    """Return (n_poses,) energies in kT of the links in (n_poses, n_bodies, 3, 4) poses."""
    energies, wrenches = np.empty(len(poses)), np.zeros((poses.shape[1], 6))
    for k in range(len(poses)):
        energies[k] = link_energy(links, poses[k], 1.0, wrenches)
    return energies


@compiled
def grid_energies(shapes: Shapes, scene: Scene, poses: Floats) -> Floats:
    """Return (n_poses,) energies in kT of the interfaces in (n_poses, n_bodies, 3, 4) poses."""
    near, ends, wrenches = _lists(shapes, scene)
    energies = np.empty(len(poses))
    for k in range(len(poses)):
        find_near(shapes, scene, poses[k], _MARGIN, near, ends)
        energies[k] = interface_energy(shapes, scene, poses[k], 1.0, near, ends, wrenches)
    return energies


@compiled
def minimize(
    shapes: Shapes, scene: Scene, weights: Weights, poses: Floats, evaluations: int
) -> Floats:
    """Move poses downhill in place.

    Args:
        shapes: The bodies' atoms and grids.
        scene: Which bodies move, and what acts between them.
        weights: Factors on the terms of the energy.
        poses: (n_poses, n_bodies, 3, 4), changed in place.
        evaluations: The most times to compute the energy of each pose.

    Returns:
        (n_poses,) the energies reached, kT.
    """
    near, ends, wrenches = _lists(shapes, scene)
    movers, size = len(scene.movers), 6 * len(scene.movers)
    pivots, trial = np.empty((movers, 3)), np.empty_like(poses[0])
    gradient, new_gradient, step = np.empty(size), np.empty(size), np.empty(size)
    inverse, scratch, energies = np.empty((size, size)), np.empty(size), np.empty(len(poses))
    for k in range(len(poses)):
        pose = poses[k]
        find_near(shapes, scene, pose, _MARGIN, near, ends)
        _find_pivots(shapes, scene, pose, near, ends, pivots)
        energy = _evaluate(shapes, scene, weights, pose, near, ends, pivots, wrenches, gradient)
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
            _move(scene, pose, step, pivots, trial)
            found = _evaluate(
                shapes, scene, weights, trial, near, ends, pivots, wrenches, new_gradient
            )
            _update(inverse, step, gradient, new_gradient, scratch)
            idle = idle + 1 if found > energy - _LEAST_GAIN else 0
            if found < energy:
                energy, moved, trust = found, moved + length, min(2 * trust, _LONGEST_STEP)
                gradient, new_gradient = new_gradient, gradient
                _move(scene, pose, step, pivots, pose)
                if moved > 2 * _MARGIN:
                    find_near(shapes, scene, pose, _MARGIN, near, ends)
                    moved = 0.0
            else:
                trust = 0.5 * length
            if idle == 3:
                break
        energies[k] = energy
    return energies


@compiled
def energy_and_gradient(
    shapes: Shapes, scene: Scene, weights: Weights, pose: Floats, step: Floats
) -> tuple[float, Floats]:
    """Return the energy and the (6 n_movers,) gradient that `minimize` sees after a `step`."""
    near, ends, wrenches = _lists(shapes, scene)
    pivots, moved, gradient = np.zeros((len(scene.movers), 3)), pose.copy(), np.empty_like(step)
    _move(scene, pose, step, pivots, moved)
    find_near(shapes, scene, pose, _MARGIN, near, ends)
    return _evaluate(
        shapes, scene, weights, moved, near, ends, pivots, wrenches, gradient
    ), gradient


@callee
def _lists(shapes: Shapes, scene: Scene) -> tuple[Ints, Ints, Floats]:
    most = 1
    for pair in range(len(scene.pairs)):
        ligand = scene.shapes[scene.pairs[pair, 1]]
        most += shapes.atom_starts[ligand + 1] - shapes.atom_starts[ligand]
    ends = np.empty(len(scene.pairs), np.int64)
    return np.empty(most, np.int32), ends, np.zeros((len(scene.shapes), 6))


@callee
def _find_pivots(
    shapes: Shapes, scene: Scene, pose: Floats, near: Ints, ends: Ints, pivots: Floats
) -> None:
    """Turn each mover about the middle of its interfaces, which parts turns from shifts."""
    for m in range(len(pivots)):
        body = scene.movers[m]
        total, count = column(pose, body, 3), 1
        for pair in range(len(ends)):
            if body == scene.pairs[pair, 0] or body == scene.pairs[pair, 1]:
                for n in range(ends[pair - 1] if pair else 0, ends[pair], 4):
                    atom = placed(pose, scene.pairs[pair, 1], get(shapes.atoms, near[n]))
                    total, count = add(total, atom, 1.0), count + 1
        put(pivots, m, 0, scale(total, 1 / count))


@callee
def _evaluate(
    shapes: Shapes,
    scene: Scene,
    weights: Weights,
    pose: Floats,
    near: Ints,
    ends: Ints,
    pivots: Floats,
    wrenches: Floats,
    gradient: Floats,
) -> float:
    wrenches.fill(0.0)
    energy = interface_energy(shapes, scene, pose, weights.clash, near, ends, wrenches)
    energy += link_energy(scene.links, pose, weights.link, wrenches)
    energy += pull_energy(pose, weights.pull, wrenches)
    gradient.fill(0.0)
    by_mover = gradient.reshape(len(pivots), 6)
    for body in range(len(pose)):
        m = scene.follows[body]
        if m >= 0:
            force = turned_back(scene.turns, body, get(wrenches, body, FORCE))
            torque = turned_back(scene.turns, body, get(wrenches, body, TORQUE))
            accumulate(by_mover, m, FORCE, force)
            accumulate(
                by_mover, m, TORQUE, scale(minus(torque, cross(get(pivots, m), force)), 1 / _ARM)
            )
    return energy


@inlined
def rotate(v: Vector, half: Vector) -> Vector:
    """Rotate by Cayley's parameters: the axis times the tangent of half the angle."""
    across = cross(half, v)
    return add(v, add(across, cross(half, across), 1.0), 2 / (1 + dot(half, half)))


@callee
def _move(scene: Scene, pose: Floats, step: Floats, pivots: Floats, moved: Floats) -> None:
    """Write to `moved` the pose after a step: each mover shifts, and turns about its pivot."""
    for body in range(len(pose)):
        m = scene.follows[body]
        for k in range(4):
            v = column(pose, body, k)
            if m >= 0:
                half = step[6 * m + 3], step[6 * m + 4], step[6 * m + 5]
                half = turned(scene.turns, body, scale(half, 0.5 / _ARM))
                if k < 3:
                    v = rotate(v, half)
                else:
                    pivot = turned(scene.turns, body, get(pivots, m))
                    shift = turned(
                        scene.turns, body, (step[6 * m], step[6 * m + 1], step[6 * m + 2])
                    )
                    v = add(add(rotate(minus(v, pivot), half), pivot, 1.0), shift, 1.0)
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
    """Apply the BFGS update to the inverse Hessian, from the gradients before and after a step."""
    change = after - before
    curvature = _inner(step, change)
    if curvature > 1e-3 * _inner(step, step):
        _multiply(inverse, change, 1 / curvature, bent)
        gain = (1 + _inner(change, bent)) / curvature
        for a in range(len(step)):
            for b in range(len(step)):
                inverse[a, b] += (gain * step[a] - bent[a]) * step[b] - step[a] * bent[b]
