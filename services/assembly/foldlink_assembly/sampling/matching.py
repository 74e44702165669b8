"""Docking two bodies by their shapes alone.

The links may miss two neighbours, or mislead the search for them. And a subunit that wraps around
its partner fits in so narrow a funnel that no start which is drawn at random lands in it. Large
surfaces that match are found here instead, whatever the links say.
"""

import numpy as np

from foldlink.core.arrays import Floats, Ints
from foldlink_assembly.kernel.reliefs import WORST_MISFIT, compare_reliefs
from foldlink_assembly.model.neighbours import distinct_rows
from foldlink_assembly.model.transforms import about_z, compose, invert, rmsd_coordinates
from foldlink_assembly.sampling.pairwise import (
    Minima,
    minimize_in_stages,
    with_receptor,
)
from foldlink_assembly.sampling.reliefs import BEARINGS, HIGHEST, STEPS_PER_ANGSTROM, reliefs_of
from foldlink_assembly.sampling.starts import FACING, Side, lowest, rough_fit
from foldlink_assembly.scoring.problem import Problem


def outstanding_matches(
    problem: Problem, receptor: int, ligand: int, at_least: int = 0
) -> tuple[Minima, Floats]:
    """Return those matches of two bodies that stand out from the rest, and (n,) by how many kT.

    If fewer than `at_least` do, the next best make up that number.
    """
    rules, found = problem.parameters.matching, match_shapes(problem, receptor, ligand)
    if not len(poses := found.poses):
        return found, np.empty(0)
    scores = problem.interface_scores([receptor, ligand], poses)
    order = np.argsort(scores, kind="stable")
    places = rmsd_coordinates(poses[order, 1], problem.bodies[ligand].ca)
    different = order[distinct_rows(places, rules.different_pose)]
    leads = scores[different[: rules.usual_rank][-1]] - scores
    kept = order[: max(int((leads > rules.outstanding_by).sum()), at_least)]
    # The search is exhaustive, so each half of the sampling has what it finds.
    return Minima(poses[kept], np.ones((len(kept), 2), bool)), leads[kept]


def match_shapes(problem: Problem, receptor: int, ligand: int) -> Minima:
    """Find the poses in which two bodies fit each other best. No term has a say.

    Returns:
        Poses of the receptor and the ligand, in that order. There may be none.
    """
    rules, bodies = problem.parameters.matching, problem.bodies
    fixed, moving = (problem.cache.kept(reliefs_of, bodies[k], rules) for k in (receptor, ligand))
    count = min(len(moving.frames) // 2, rules.ligand_points)
    usual_gap, widest_gap, deepest = (
        round(STEPS_PER_ANGSTROM * length)
        for length in (rules.usual_gap, rules.wider_by, rules.narrower_by)
    )
    if 2 * HIGHEST + usual_gap + widest_gap > WORST_MISFIT:
        raise ValueError("the gaps that reliefs may leave are too wide for heights of one byte")
    # The ligand faces the receptor, so its bearings run the other way round.
    facing = moving.heights[:, -np.arange(BEARINGS), :count].transpose(2, 0, 1) + usual_gap
    point, own, spin, fits = compare_reliefs(
        fixed.heights, np.ascontiguousarray(facing), widest_gap, deepest, rules.places_per_point
    ).T
    if not len(fits):
        return Minima(np.empty((0, 2, 3, 4)), np.empty((0, 2), bool))

    outer = compose(fixed.frames[point], about_z(2 * np.pi * spin / BEARINGS))
    inner = invert(compose(moving.frames[:count], FACING))
    choices: Ints = np.column_stack([np.arange(len(own)), own]).astype(np.int32)
    sides = Side.of_body(problem, receptor), Side.of_body(problem, ligand)
    costs = -rules.relief_worth * (fits - fits.mean()) / (fits.std() + 1)
    rng = np.random.default_rng(0)
    choices, costs = rough_fit(problem, *sides, outer, inner, choices, costs, rules.starts, rng)
    best = choices[lowest(costs, rules.starts)]
    poses, ca = with_receptor(compose(outer[best[:, 0]], inner[best[:, 1]])), bodies[ligand].ca

    alone = problem.without_terms()
    scene = alone.scene([receptor, ligand], [1])
    minima = minimize_in_stages(alone, scene, poses, lambda p: rmsd_coordinates(p[:, 1], ca))
    return Minima(minima.poses[: rules.scored], minima.halves[: rules.scored])
