"""Langevin dynamics of rigid bodies together with the atoms that move within them."""

import math
from typing import NamedTuple

import numpy as np

from foldlink.core.arrays import Floats, Ints
from foldlink.core.compiled import (
    accumulate,
    add,
    callee,
    compiled,
    cross,
    get,
    inlined,
    minus,
    put,
    scale,
)
from foldlink_assembly.kernel.energy import turned
from foldlink_assembly.kernel.minimizer import rotate
from foldlink_assembly.refinement.kernel.descent import (
    TIME_STEP,
    Freedom,
    capped,
    share_among_copies,
    tethered_forces,
)
from foldlink_assembly.refinement.kernel.forces import Terms, evaluate

_KEPT = 0.98  # The share of its velocity that anything keeps from one step to the next.
_ARM = 9.0  # Å. Turns are scaled by this, so that each number moves an interface by about 1 Å.


class Bodies(NamedTuple):
    """The rigid bodies that carry the atoms. Each has two rows, for its shift and its turn.

    Attributes:
        body_of: (n_atoms,) each atom's body.
        pivots: (n_bodies, 3) the points that they turn about, Å. They move with them.
        first: (2 n_bodies,) the row of the symmetry copy that each follows.
        rotations: (2 n_bodies, 3, 3) from that copy to each.
        masses: (2 n_bodies,) in units of an atom's.
        travelled: (2 n_bodies, 3) the moves so far, Å.
        velocities: (2 n_bodies, 3).
        tether: kT/Å² that hold each near its start.
    """

    body_of: Ints
    pivots: Floats
    first: Ints
    rotations: Floats
    masses: Floats
    travelled: Floats
    velocities: Floats
    tether: float


@compiled
def simulate(
    terms: Terms,
    freedom: Freedom,
    bodies: Bodies,
    atoms: Floats,
    velocities: Floats,
    temperatures: Floats,
    rng: np.random.Generator,
) -> None:
    """Take one step at each temperature, in place.

    Args:
        terms: What acts between the atoms.
        freedom: The atoms that move within their bodies. Their anchors move with the bodies.
        bodies: The bodies, and their motion.
        atoms: (n_atoms, 3) Å.
        velocities: (n_moving, 3) of the atoms within their bodies.
        temperatures: (n_steps,) in units of the room's.
        rng: The source of the random forces.
    """
    gradient, forces = np.empty_like(atoms), np.empty_like(velocities)
    wrenches, masses = np.empty_like(bodies.velocities), np.ones(len(velocities))
    for temperature in temperatures:
        evaluate(terms, atoms, gradient)
        tethered_forces(freedom, atoms, gradient, forces)
        _kick(velocities, forces, masses, freedom.first, freedom.rotations, temperature, rng)

        for row in range(len(wrenches)):
            put(wrenches, row, 0, scale(get(bodies.travelled, row), -2 * bodies.tether))
        for k in range(len(atoms)):
            body, force = bodies.body_of[k], scale(get(gradient, k), -1.0)
            arm = scale(minus(get(atoms, k), get(bodies.pivots, body)), 1 / _ARM)
            accumulate(wrenches, 2 * body, 0, force)
            accumulate(wrenches, 2 * body + 1, 0, cross(arm, force))
        share_among_copies(bodies.first, bodies.rotations, wrenches)
        speeds = bodies.velocities
        _kick(speeds, wrenches, bodies.masses, bodies.first, bodies.rotations, temperature, rng)

        for k in range(len(velocities)):
            accumulate(atoms, freedom.rows[k], 0, scale(get(velocities, k), TIME_STEP))
            _carry(bodies, bodies.body_of[freedom.rows[k]], freedom.anchors, k)
        for k in range(len(atoms)):
            _carry(bodies, bodies.body_of[k], atoms, k)
        for row in range(len(speeds)):
            accumulate(bodies.travelled, row, 0, scale(get(speeds, row), TIME_STEP))
        for body in range(len(bodies.pivots)):
            accumulate(bodies.pivots, body, 0, scale(get(speeds, 2 * body), TIME_STEP))


@callee
def _kick(
    velocities: Floats,
    forces: Floats,
    masses: Floats,
    first: Ints,
    rotations: Floats,
    temperature: float,
    rng: np.random.Generator,
) -> None:
    """Add friction, the forces and a random force, which symmetry copies share, to velocities."""
    # Uniform noise is cheaper than normal, and the sum of many steps' is the same.
    noise, spread = rng.random(velocities.shape), math.sqrt(12 * temperature * (1 - _KEPT**2))
    for k in range(len(velocities)):
        drawn = turned(rotations, k, minus(get(noise, first[k]), (0.5, 0.5, 0.5)))
        pushed = add(scale(get(velocities, k), _KEPT), get(forces, k), TIME_STEP / masses[k])
        put(velocities, k, 0, capped(add(pushed, drawn, spread / math.sqrt(masses[k]))))


@inlined
def _carry(bodies: Bodies, body: int, points: Floats, row: int) -> None:
    """Move a point as its body moves in one step."""
    pivot = get(bodies.pivots, body)
    half_turn = scale(get(bodies.velocities, 2 * body + 1), TIME_STEP / (2 * _ARM))
    moved = add(rotate(minus(get(points, row), pivot), half_turn), pivot, 1.0)
    put(points, row, 0, add(moved, get(bodies.velocities, 2 * body), TIME_STEP))
