"""Minimizing the energy of an interface's atoms, by FIRE (Bitzek et al. 2006)."""

import math
from typing import NamedTuple

import numpy as np

from foldlink.core.arrays import Floats, Ints, Vector
from foldlink.core.compiled import (
    accumulate,
    add,
    callee,
    compiled,
    dot,
    get,
    inlined,
    minus,
    put,
    scale,
)
from foldlink_assembly.kernel.energy import turned, turned_back
from foldlink_assembly.refinement.kernel.forces import Terms, evaluate

# Atoms have unit mass. A longer time step would not follow the vibration of the bonds.
TIME_STEP = 0.025
_STEERING = 0.1  # How far each step turns the velocity towards the force.
_FASTEST = 0.15  # Å in one step
_SETTLED = 1.0  # kT/Å, of the largest force


class Freedom(NamedTuple):
    """The atoms that move.

    Attributes:
        rows: (n_moving,) their rows among all the atoms.
        first: (n_moving,) the place in `rows` of the symmetry copy that each follows.
        rotations: (n_moving, 3, 3) from that copy to each.
        anchors: (n_moving, 3) where each is tethered, Å.
        tethers: (n_moving,) how strongly, kT/Å².
    """

    rows: Ints
    first: Ints
    rotations: Floats
    anchors: Floats
    tethers: Floats


@inlined
def capped(velocity: Vector) -> Vector:
    """Limit a velocity, so that even a wildly strained input cannot make the steps diverge."""
    step = math.sqrt(dot(velocity, velocity)) * TIME_STEP
    return scale(velocity, _FASTEST / max(step, _FASTEST))


@callee
def share_among_copies(first: Ints, rotations: Floats, vectors: Floats) -> None:
    """Replace (n, 3) vectors by their mean over symmetry copies, each in its own orientation."""
    sums, counts = np.zeros_like(vectors), np.zeros(len(vectors))
    for k in range(len(vectors)):
        accumulate(sums, first[k], 0, turned_back(rotations, k, get(vectors, k)))
        counts[first[k]] += 1
    for k in range(len(vectors)):
        put(vectors, k, 0, turned(rotations, k, scale(get(sums, first[k]), 1 / counts[first[k]])))


@callee
def tethered_forces(freedom: Freedom, atoms: Floats, gradient: Floats, forces: Floats) -> None:
    """Write the (n_moving, 3) forces of an (n_atoms, 3) gradient and of the tethers, kT/Å."""
    has_copies = False
    for k, row in enumerate(freedom.rows):
        stretch = minus(get(atoms, row), get(freedom.anchors, k))
        put(forces, k, 0, scale(add(get(gradient, row), stretch, 2 * freedom.tethers[k]), -1.0))
        has_copies |= freedom.first[k] != k
    if has_copies:
        share_among_copies(freedom.first, freedom.rotations, forces)


@compiled
def descend(terms: Terms, freedom: Freedom, atoms: Floats, steps: int, farthest: float) -> bool:
    """Move atoms downhill in place.

    Args:
        terms: What acts between them.
        freedom: Which of them move.
        atoms: (n_atoms, 3) Å.
        steps: The most to take.
        farthest: It ends once an atom has moved by this many Å.

    Returns:
        Whether the atoms have come to rest.
    """
    rows, start, gradient = freedom.rows, atoms.copy(), np.empty_like(atoms)
    forces, velocities = np.empty((len(rows), 3)), np.zeros((len(rows), 3))
    for _ in range(steps):
        evaluate(terms, atoms, gradient)
        tethered_forces(freedom, atoms, gradient, forces)
        power = force_squares = speed_squares = largest = 0.0
        for k in range(len(rows)):
            force, velocity = get(forces, k), get(velocities, k)
            power += dot(force, velocity)
            force_squares += dot(force, force)
            speed_squares += dot(velocity, velocity)
            largest = max(largest, dot(force, force))
        if largest < _SETTLED**2:
            return True
        kept = 1 - _STEERING if power > 0 else 0.0
        push = TIME_STEP + _STEERING * math.sqrt(speed_squares / force_squares) * (power > 0)
        moved = 0.0
        for k in range(len(rows)):
            velocity = capped(add(scale(get(velocities, k), kept), get(forces, k), push))
            put(velocities, k, 0, velocity)
            accumulate(atoms, rows[k], 0, scale(velocity, TIME_STEP))
            shift = minus(get(atoms, rows[k]), get(start, rows[k]))
            moved = max(moved, dot(shift, shift))
        if moved > farthest**2:
            break
    return False
