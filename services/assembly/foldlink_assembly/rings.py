"""Cyclic symmetry: one copy of each subunit forms a unit, and turns about z make the others."""

import numpy as np
from scipy.spatial.transform import Rotation

from foldlink.core.arrays import Floats
from foldlink.core.errors import InputError
from foldlink_assembly.docking import SOFT, descend
from foldlink_assembly.growth import grow
from foldlink_assembly.kernel.minimizer import link_energies
from foldlink_assembly.poses import IDENTITY, about_z, apply, compose, fingerprints, invert
from foldlink_assembly.problem import Problem

_UNITS = 20  # The best arrangements of a unit of several bodies that are tried.
_DRAWN_PER_START = 8
_TIGHTNESS = (0.6, 1.0)  # Neighbours interlock, so they start nearer than their widths.


def search_rings(problem: Problem, order: int, starts: int, rng: np.random.Generator) -> Floats:
    """Return (n, n_bodies, 3, 4) rings."""
    if any(len(copies) % order for copies in problem.copies):
        raise InputError(
            f"C{order} symmetry needs {order} copies of each subunit, with the same links"
        )
    members = [body for k in range(order) for copies in problem.copies for body in copies[k::order]]
    unit = members[: len(members) // order]
    units = grow(problem, unit, starts, rng)[:_UNITS] if len(unit) > 1 else IDENTITY[None, None]
    scene = problem.scene(members, range(len(unit)), order)
    each = max(starts // len(units) // len(unit), 1)
    rings = []
    for done, poses in enumerate(units):
        problem.progress.report("closing rings", done / len(units))
        traces = [apply(pose, problem.bodies[k].ca) for pose, k in zip(poses, unit, strict=True)]
        places = _ring_places(np.vstack(traces), order, _DRAWN_PER_START * each, rng)
        turns = about_z(2 * np.pi * np.arange(order) / order)
        drawn = compose(turns[:, None], compose(places[:, None], poses)[:, None])
        drawn = drawn.reshape(len(places), len(members), 3, 4)
        # At half weight, since minimization makes up a few Å.
        costs = link_energies(scene.links, drawn) / 2 - rng.gumbel(size=len(drawn))
        rings.append(drawn[np.argsort(costs, kind="stable")[:each]])
    closed, _ = problem.minimize(scene, SOFT._replace(pull=1.0), np.concatenate(rings), 6)

    def fingerprint(found: Floats) -> Floats:
        relative = compose(invert(found[:, :1]), found[:, 1 : len(unit) + 1])
        traces = [problem.bodies[k].ca for k in members[1:]]
        return np.hstack([fingerprints(relative[:, k], traces[k]) for k in range(len(unit))])

    return descend(problem, scene, closed, fingerprint)[:, np.argsort(members)]


def _ring_places(trace: Floats, order: int, count: int, rng: np.random.Generator) -> Floats:
    """Turn a unit at random, and set it on the x axis where it would touch its neighbours."""
    centre, rotations = trace.mean(axis=0), Rotation.random(count, rng=rng).as_matrix()
    sine, cosine = np.sin(np.pi / order), np.cos(np.pi / order)
    towards = np.array([[-sine, cosine, 0], [-sine, -cosine, 0]]) @ rotations
    sample = rng.permutation(trace - centre)[:300]
    chords = (towards @ sample.T).max(axis=2).sum(axis=1) * rng.uniform(*_TIGHTNESS, count)
    shifts = np.outer(chords / (2 * sine), [1, 0, 0]) - rotations @ centre
    return np.concatenate([rotations, shifts[..., None]], axis=2)
