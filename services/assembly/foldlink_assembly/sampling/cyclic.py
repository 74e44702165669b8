"""Cyclic symmetry: one copy of each subunit forms a unit, and turns about z make the others."""

import numpy as np
from scipy.spatial.transform import Rotation

from foldlink.core.arrays import Floats
from foldlink.core.errors import InputError
from foldlink_assembly.model.transforms import (
    IDENTITY,
    about_z,
    apply,
    compose,
    from_parts,
    relative,
    rmsd_coordinates,
)
from foldlink_assembly.sampling.incremental import assemble_incrementally
from foldlink_assembly.sampling.pairwise import minimize_in_stages
from foldlink_assembly.scoring.problem import Problem

_UNITS = 20  # The best poses of a unit of several bodies that are tried.
_DRAWN_PER_START = 8
_TIGHTNESS = (0.6, 1.0)  # Neighbours interlock, so they start nearer than their widths.
_SAMPLED_RESIDUES = 300  # Enough to measure a unit's width.


def assemble_cyclic(problem: Problem, order: int, starts: int, rng: np.random.Generator) -> Floats:
    """Search among the poses that have exact cyclic symmetry.

    Args:
        problem: Each of its bodies must have `order` copies.
        order: The number of units in the ring.
        starts: How many poses to minimize.
        rng: The source of all randomness.

    Returns:
        (n_minima, n_bodies, 3, 4) distinct poses, lowest energy first.
    """
    if any(len(copies) % order for copies in problem.copies):
        raise InputError(
            f"C{order} symmetry needs {order} copies of each subunit, with the same links"
        )
    members = [body for k in range(order) for copies in problem.copies for body in copies[k::order]]
    unit = members[: len(members) // order]
    unit_poses: Floats = IDENTITY[None, None]
    if len(unit) > 1:
        unit_poses = assemble_incrementally(problem, unit, starts, rng)[:_UNITS]
    scene = problem.scene(members, range(len(unit)), order)
    each = max(starts // len(unit_poses) // len(unit), 1)
    turns, rings = about_z(2 * np.pi * np.arange(order) / order), []
    for done, pose in enumerate(unit_poses):
        problem.progress.report("applying the symmetry", done / len(unit_poses))
        traces = [apply(t, problem.bodies[body].ca) for t, body in zip(pose, unit, strict=True)]
        places = _places_in_ring(np.vstack(traces), order, _DRAWN_PER_START * each, rng)
        drawn = compose(turns[:, None], compose(places[:, None], pose)[:, None])
        drawn = drawn.reshape(len(places), len(members), 3, 4)
        # At half weight, since minimization makes up a few Å.
        costs = problem.restraint_energies(scene, drawn) / 2 - rng.gumbel(size=len(drawn))
        rings.append(drawn[np.argsort(costs, kind="stable")[:each]])
    closed, _ = problem.minimize(scene, np.concatenate(rings), 6, pull=1.0)

    def describe(poses: Floats) -> Floats:
        # The rest of the first unit and one body of the second fix the whole ring.
        neighbours = relative(poses[:, :1], poses[:, 1 : len(unit) + 1])
        traces = [problem.bodies[body].ca for body in members[1:]]
        return np.hstack([rmsd_coordinates(neighbours[:, k], traces[k]) for k in range(len(unit))])

    return minimize_in_stages(problem, scene, closed, describe)[:, np.argsort(members)]


def _places_in_ring(trace: Floats, order: int, count: int, rng: np.random.Generator) -> Floats:
    """Turn a unit at random, and set it on the x axis where it would touch its neighbours.

    Returns:
        (count, 3, 4) transforms for the unit, whose (n_residues, 3) Cα atoms are `trace`.
    """
    centre, rotations = trace.mean(axis=0), Rotation.random(count, rng=rng).as_matrix()
    sine, cosine = np.sin(np.pi / order), np.cos(np.pi / order)
    towards_neighbours = np.array([[-sine, cosine, 0], [-sine, -cosine, 0]]) @ rotations
    sample = rng.permutation(trace - centre)[:_SAMPLED_RESIDUES]
    widths = (towards_neighbours @ sample.T).max(axis=2).sum(axis=1)
    chords = widths * rng.uniform(*_TIGHTNESS, count)
    return from_parts(rotations, np.outer(chords / (2 * sine), [1, 0, 0]) - rotations @ centre)
