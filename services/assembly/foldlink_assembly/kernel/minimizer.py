"""Rigid-body minimization of many poses, by BFGS."""

import math
from typing import NamedTuple

import numpy as np

from foldlink.core.arrays import Floats, Ints, Vector
from foldlink.core.compiled import (
    add,
    callee,
    compiled,
    cross,
    dot,
    get,
    inlined,
    lean,
    minus,
    put,
    scale,
)
from foldlink_assembly.kernel.energy import (
    CURVES,
    FORCE,
    RUN,
    TORQUE,
    DistanceBounds,
    Scene,
    Shapes,
    Weights,
    column,
    link_energy,
    mean_of_curves,
    nearest_alternative,
    on_curve,
    placed,
    pull_energy,
    turned,
    turned_back,
)
from foldlink_assembly.kernel.interfaces import Scratch, find_near, interface_energy, make_scratch

_ARM = 9.0  # Å. Turns are scaled by this, so that each number moves an interface by about 1 Å.
_MARGIN = 1.0  # Atoms are listed this far out, and listed again after moves of twice as much.

_MOST_IDLE = 3  # Steps in a row that gain next to nothing, after which a pose has converged.
# Columns of `Descents.progress`.
_TRUST, _STEP_LENGTH, _MOVED, _IDLE = range(4)


class Strides(NamedTuple):
    """The numbers of `parameters.sampling.Minimizing`, for the compiled loops."""

    longest_step: float
    first_curvature: float
    least_gain: float


class Descents(NamedTuple):
    """Minimizations under way. Each row has what one pose keeps from one evaluation to the next.

    Attributes:
        trials: (n, n_bodies, 3, 4) the pose to evaluate next.
        steps: (n, 6 n_movers) the step that leads there.
        gradients: (n, 6 n_movers) at the best pose so far.
        inverses: (n, 6 n_movers, 6 n_movers) the estimates of the inverse Hessian.
        pivots: (n, n_movers, 3) the point that each mover turns about, Å.
        near: (n, n_atoms) the atoms that feel a receptor, as `find_near` lists them.
        ends: (n, n_pairs) where each pair's list stops.
        progress: (n, 4) the longest step allowed, the length of this one, the way since the atoms
            were listed, and the idle steps in a row.
    """

    trials: Floats
    steps: Floats
    gradients: Floats
    inverses: Floats
    pivots: Floats
    near: Ints
    ends: Ints
    progress: Floats

    @classmethod
    def starting_at(cls, shapes: Shapes, scene: Scene, poses: Floats) -> "Descents":
        """Make a row for each of (n, n_bodies, 3, 4) poses."""
        count, size = len(poses), 6 * len(scene.movers)
        atoms = np.diff(shapes.atom_starts)[scene.shapes[scene.pairs[:, 1]]].sum()
        return cls(
            trials=poses.copy(),
            steps=np.empty((count, size)),
            gradients=np.empty((count, size)),
            inverses=np.empty((count, size, size)),
            pivots=np.empty((count, len(scene.movers), 3)),
            near=np.empty((count, atoms + RUN), np.int32),
            ends=np.empty((count, len(scene.pairs)), np.int64),
            progress=np.zeros((count, 4)),
        )

    def unfinished(self) -> Ints:
        """Return the rows that have not converged."""
        return np.flatnonzero(self.progress[:, _IDLE] < _MOST_IDLE)


class Outside(NamedTuple):
    """What terms that are not compiled add at each pose's trial. Empty if there are none.

    Attributes:
        energies: (n_poses,) kT.
        wrenches: (n_poses, n_bodies, 6) their gradients.
    """

    energies: Floats
    wrenches: Floats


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
def curve_energies(links: DistanceBounds, poses: Floats) -> Floats:
    """Return (n_poses, CURVES) energies in kT of the links in (n_poses, n_bodies, 3, 4) poses."""
    energies = np.zeros((len(poses), CURVES))
    for k in range(len(poses)):
        pose = poses[k]
        for link in range(len(links.bounds)):
            counts = links.weights[link]
            if counts != 0:
                length = nearest_alternative(links, link, pose)[0]
                for curve in range(CURVES):
                    energies[k, curve] += on_curve(links, link, curve, length, counts)[0]
    return energies


@compiled
def nearest_alternatives(links: DistanceBounds, poses: Floats) -> Ints:
    """Return (n_poses, n_links) the shortest alternative in (n_poses, n_bodies, 3, 4) poses."""
    nearest = np.empty((len(poses), len(links.bounds)), np.int64)
    for k in range(len(poses)):
        for link in range(len(links.bounds)):
            nearest[k, link] = nearest_alternative(links, link, poses[k])[1]
    return nearest


@compiled
def mean_energies(on_curves: Floats) -> Floats:
    """Turn (n, CURVES) energies into (n,) those of the curves' mean likelihood."""
    energies = np.empty(len(on_curves))
    for k in range(len(on_curves)):
        energies[k] = mean_of_curves(on_curves[k, 0], on_curves[k, 1])[0]
    return energies


def link_energies(links: DistanceBounds, poses: Floats) -> Floats:
    """Return (n_poses,) energies in kT of the links in (n_poses, n_bodies, 3, 4) poses."""
    return mean_energies(curve_energies(links, poses))


@compiled
def grid_energies(shapes: Shapes, scene: Scene, poses: Floats) -> Floats:
    """Return (n_poses,) energies in kT of the interfaces in (n_poses, n_bodies, 3, 4) poses."""
    near, ends, wrenches = _lists(shapes, scene)
    energies, scratch = np.empty(len(poses)), make_scratch(len(scene.shapes))
    for k in range(len(poses)):
        find_near(shapes, scene, poses[k], _MARGIN, near, ends, scratch.edges)
        energies[k] = interface_energy(shapes, scene, poses[k], 1.0, near, ends, wrenches, scratch)
    return energies


@compiled
def minimize(
    shapes: Shapes,
    scene: Scene,
    weights: Weights,
    strides: Strides,
    poses: Floats,
    energies: Floats,
    descents: Descents,
    outside: Outside,
    first: int,
    last: int,
) -> None:
    """Move poses downhill in place.

    Without outside terms, one call makes all the evaluations, and the poses take turns with one row
    of `descents`. With them, each call makes one evaluation, and each pose needs a row of its own.

    Args:
        shapes: The bodies' atoms and grids.
        scene: Which bodies move, and what acts between them.
        weights: Factors on the terms of the energy.
        strides: How long the steps are, and when to stop.
        poses: (n_poses, n_bodies, 3, 4), changed in place.
        energies: (n_poses,) takes the energies reached, kT.
        descents: Carries the minimizations over to the next call.
        outside: Further energies and gradients, at the trials of `descents`.
        first: The number of evaluations that earlier calls have made.
        last: The number at which to stop.
    """
    wrenches, size = np.zeros((len(scene.shapes), 6)), descents.steps.shape[1]
    new_gradient, change, bent = np.empty(size), np.empty(size), np.empty(size)
    scratch = make_scratch(len(scene.shapes))
    for k in range(len(poses)):
        row, pose = k % len(descents.steps), poses[k]
        trial, step, gradient = descents.trials[row], descents.steps[row], descents.gradients[row]
        near, ends, pivots = descents.near[row], descents.ends[row], descents.pivots[row]
        inverse, state = descents.inverses[row], descents.progress[row]
        if first == 0:
            _copy_pose(pose, trial)
            find_near(shapes, scene, pose, _MARGIN, near, ends, scratch.edges)
            _find_pivots(shapes, scene, pose, near, ends, pivots)
            for a in range(size):
                for b in range(size):
                    inverse[a, b] = strides.first_curvature * (a == b)
            state[_TRUST], state[_MOVED], state[_IDLE] = strides.longest_step, 0.0, 0.0
        for evaluation in range(first, last):
            if state[_IDLE] == _MOST_IDLE:
                break
            wrenches.fill(0.0)
            found = 0.0
            if len(outside.energies):
                found = outside.energies[k]
                for body in range(len(wrenches)):
                    _copy(outside.wrenches[k, body], wrenches[body])
            found += _evaluate(
                shapes, scene, weights, trial, near, ends, pivots, wrenches, scratch, new_gradient
            )
            if evaluation == 0:
                energies[k] = found
                _copy(new_gradient, gradient)
            else:
                for a in range(size):
                    change[a] = new_gradient[a] - gradient[a]
                _update(inverse, step, change, bent)
                is_idle = found > energies[k] - strides.least_gain
                state[_IDLE] = state[_IDLE] + 1 if is_idle else 0.0
                if found < energies[k]:
                    energies[k] = found
                    _copy(new_gradient, gradient)
                    _copy_pose(trial, pose)
                    state[_TRUST] = min(2 * state[_TRUST], strides.longest_step)
                    state[_MOVED] += state[_STEP_LENGTH]
                    if state[_MOVED] > 2 * _MARGIN:
                        find_near(shapes, scene, pose, _MARGIN, near, ends, scratch.edges)
                        state[_MOVED] = 0.0
                else:
                    state[_TRUST] = 0.5 * state[_STEP_LENGTH]
            state[_STEP_LENGTH] = _next_step(inverse, gradient, state[_TRUST], step)
            _move(scene, pose, step, pivots, trial)


@lean
def _next_step(inverse: Floats, gradient: Floats, trust: float, step: Floats) -> float:
    """Write the quasi-Newton step, cut so that no mover goes past `trust`. Return its length."""
    _multiply(inverse, gradient, -1.0, step)
    longest = 1e-9
    for m in range(len(step) // 6):
        longest = max(longest, math.sqrt(_inner(step[6 * m : 6 * m + 6], step[6 * m :])))
    length = min(trust, longest)
    for a in range(len(step)):
        step[a] *= length / longest
    return length


@inlined
def _copy(source: Floats, target: Floats) -> None:
    for k in range(len(source)):
        target[k] = source[k]


@inlined
def _copy_pose(source: Floats, target: Floats) -> None:
    for body in range(len(source)):
        for row in range(3):
            for k in range(4):
                target[body, row, k] = source[body, row, k]


@compiled
def energy_and_gradient(
    shapes: Shapes, scene: Scene, weights: Weights, pose: Floats, step: Floats
) -> tuple[float, Floats]:
    """Return the energy and the (6 n_movers,) gradient that `minimize` sees after a `step`."""
    near, ends, wrenches = _lists(shapes, scene)
    pivots, moved, gradient = np.zeros((len(scene.movers), 3)), pose.copy(), np.empty_like(step)
    scratch = make_scratch(len(pose))
    _move(scene, pose, step, pivots, moved)
    find_near(shapes, scene, pose, _MARGIN, near, ends, scratch.edges)
    energy = _evaluate(
        shapes, scene, weights, moved, near, ends, pivots, wrenches, scratch, gradient
    )
    return energy, gradient


@callee
def _lists(shapes: Shapes, scene: Scene) -> tuple[Ints, Ints, Floats]:
    most = RUN
    for pair in range(len(scene.pairs)):
        ligand = scene.shapes[scene.pairs[pair, 1]]
        most += shapes.atom_starts[ligand + 1] - shapes.atom_starts[ligand]
    ends = np.empty(len(scene.pairs), np.int64)
    return np.empty(most, np.int32), ends, np.zeros((len(scene.shapes), 6))


@lean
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


@lean
def _evaluate(
    shapes: Shapes,
    scene: Scene,
    weights: Weights,
    pose: Floats,
    near: Ints,
    ends: Ints,
    pivots: Floats,
    wrenches: Floats,
    scratch: Scratch,
    gradient: Floats,
) -> float:
    """Return the compiled terms' energy. The `gradient` is theirs plus what `wrenches` holds."""
    energy = interface_energy(shapes, scene, pose, weights.clash, near, ends, wrenches, scratch)
    energy += link_energy(scene.links, pose, weights.link, wrenches, scratch.on_curves)
    energy += pull_energy(pose, weights.pull, wrenches)
    gradient.fill(0.0)
    for body in range(len(pose)):
        m = scene.follows[body]
        if m >= 0:
            force = turned_back(scene.turns, body, get(wrenches, body, FORCE))
            torque = turned_back(scene.turns, body, get(wrenches, body, TORQUE))
            torque = scale(minus(torque, cross(get(pivots, m), force)), 1 / _ARM)
            for k in range(3):
                gradient[6 * m + FORCE + k] += force[k]
                gradient[6 * m + TORQUE + k] += torque[k]
    return energy


@inlined
def rotate(v: Vector, half: Vector) -> Vector:
    """Rotate by Cayley's parameters: the axis times the tangent of half the angle."""
    across = cross(half, v)
    return add(v, add(across, cross(half, across), 1.0), 2 / (1 + dot(half, half)))


@lean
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


@lean
def _multiply(matrix: Floats, vector: Floats, factor: float, result: Floats) -> None:
    result.fill(0.0)
    for a in range(len(vector)):  # The matrix is symmetric, and this order vectorizes.
        for b in range(len(vector)):
            result[b] += factor * vector[a] * matrix[a, b]


@lean
def _update(inverse: Floats, step: Floats, change: Floats, bent: Floats) -> None:
    """Apply the BFGS update to the inverse Hessian, from a step and its change of the gradient."""
    curvature = _inner(step, change)
    if curvature > 1e-3 * _inner(step, step):
        _multiply(inverse, change, 1 / curvature, bent)
        gain = (1 + _inner(change, bent)) / curvature
        for a in range(len(step)):
            for b in range(len(step)):
                inverse[a, b] += (gain * step[a] - bent[a]) * step[b] - step[a] * bent[b]
