"""The second stage of ranking two subunits: settle their best poses, and score these anew.

Unbound and predicted subunits overlap in the right pose, so a search with hard bodies holds them a
little apart. Softer bodies close that gap, but would let a whole search drift into false fits.
"""

import functools
import itertools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from foldlink.core.arrays import Bools, Floats
from foldlink_assembly.evidence.interfaces.kernel.burial import COUNTERIONS, NEARBY, cover_atoms
from foldlink_assembly.evidence.interfaces.score import (
    CLASH,
    CONTACTS,
    interface_features,
)
from foldlink_assembly.evidence.interfaces.surfaces import Surface, softened
from foldlink_assembly.kernel import contacts
from foldlink_assembly.model.atom_types import HARDNESS
from foldlink_assembly.model.poses import Poses
from foldlink_assembly.model.transforms import relative
from foldlink_assembly.scoring.antibodies import antibody_loops
from foldlink_assembly.scoring.problem import Problem

_COVERED_AT_ONCE = 25  # Poses for one core at a time.


def settle(problem: Problem, minima: Poses, scores: Floats) -> tuple[Poses, dict[str, Floats]]:
    """Minimize poses of two subunits with softened atoms, and measure their interfaces.

    Each subunit moves as one, with any hinge as the pose has it.

    Args:
        problem: Its bodies are those of two subunits.
        minima: Those of the search.
        scores: (n_poses,) their interface scores, kT.

    Returns:
        The settled poses, and each feature's (n_poses,) values by its name.
    """
    poses, rules, shapes = (
        minima.transforms,
        problem.parameters.second_stage,
        problem.parameters.surfaces,
    )
    surfaces = [Surface.of(body, shapes) for body in problem.bodies]
    described = zip(problem.bodies, surfaces, strict=True)
    soft = replace(problem, bodies=[softened(body, surface, shapes) for body, surface in described])
    n_first = sum(body.subunit == problem.bodies[0].subunit for body in problem.bodies)
    scene = soft.group_scene(soft.everyone, poses, n_first)
    settled, _ = soft.minimize(scene, poses, rules.evaluations)
    is_predicted = any(body.slack.any() for body in problem.bodies)
    if is_predicted:
        sunk = _hard_sphere_features(problem, n_first, settled)[:, CLASH] > rules.most_overlap
        settled[sunk] = poses[sunk]
    some = np.array_split(settled, -(-len(settled) // _COVERED_AT_ONCE))
    with_loops = {problem.bodies[k].subunit for k in antibody_loops(problem)}
    antibody = [k for k, body in enumerate(problem.bodies) if body.subunit in with_loops]
    measure = functools.partial(_burial, problem, surfaces, n_first, antibody)
    parts = list(problem.cores.map(measure, some))
    burial = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    # They are measured like the others, but softening would only push them out of their fit.
    snug = _fit_already(problem, n_first, poses, scores)
    settled[snug] = poses[snug]
    # Predicted CDRs are less accurate than their pLDDT says, so the fit may trust them less.
    doubtful = scores * (is_predicted and burial["paratope"].any())
    features = {"rigid interface": scores, **burial, "predicted antibody": doubtful}
    return Poses(problem.bodies, settled), features


def _fit_already(problem: Problem, n_first: int, poses: Floats, scores: Floats) -> Bools:
    """Return (n_poses,) whether the surfaces match as well as those cut from one complex do."""
    rules = problem.parameters.second_stage
    fit: Bools = scores < rules.good_below
    if fit.any():
        features = _hard_sphere_features(problem, n_first, poses[fit])
        fit[fit] = features[:, CLASH] < rules.snug_overlap * features[:, CONTACTS].sum(axis=1)
    return fit


def _hard_sphere_features(problem: Problem, n_first: int, poses: Floats) -> Floats:
    """Return (n_poses, n_features) the subunits' interface, as if all their atoms were hard."""
    cells = [one._replace(atoms=one.atoms.copy()) for one in problem.cells]
    for one in cells:
        one.atoms[:, contacts.HARDNESS] = HARDNESS[one.types]
    pairs = itertools.product(problem.everyone[:n_first], problem.everyone[n_first:])
    parts = [
        interface_features(cells[a], cells[b], relative(poses[:, a], poses[:, b])) for a, b in pairs
    ]
    features: Floats = np.sum(parts, axis=0)
    return features


def _burial(
    problem: Problem, surfaces: Sequence[Surface], n_first: int, antibody: list[int], poses: Floats
) -> dict[str, Floats]:
    """Measure what the subunits hide of each other.

    The first has `n_first` of the bodies. `antibody` lists those of an antibody, if one is.
    """
    problem.progress.raise_if_cancelled()
    rules = problem.parameters.second_stage
    cells, sides = problem.cells, (problem.everyone[:n_first], problem.everyone[n_first:])
    counts = [np.zeros((len(poses), len(one.atoms), 2)) for one in cells]
    for a, b in itertools.product(*sides):
        transforms = np.ascontiguousarray(relative(poses[:, a], poses[:, b]))
        cover_atoms(cells[a], cells[b], transforms, counts[a], counts[b])

    bridges, conserved = np.zeros((2, len(poses)))
    areas, paratopes = np.zeros((2, len(cells), len(poses)))
    for place, surface in enumerate(surfaces):
        pose, atom = np.nonzero(counts[place][..., NEARBY])
        nearby, paired = counts[place][pose, atom, NEARBY], counts[place][pose, atom, COUNTERIONS]
        charge = np.abs(cells[place].atoms[atom, contacts.CHARGE])
        covered = surface.exposure[atom] * -np.expm1(-nearby / rules.covering)
        total = functools.partial(np.bincount, pose, minlength=len(poses))
        bridges += total(charge * -np.expm1(-paired))
        conserved += total(covered * surface.conservation[atom])
        areas[place], paratopes[place] = total(covered), total(covered * surface.paratope[atom])

    return {
        "salt bridges": bridges,
        # An antibody and its antigen have not evolved together.
        "conservation": conserved * (not antibody),
        "paratope": paratopes[antibody].sum(axis=0)
        / (areas[antibody].sum(axis=0) + rules.smallest_area),
    }
