"""The search as a whole: which samplers propose poses for a problem."""

from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

from foldlink.core.arrays import Floats
from foldlink.core.assembly import ImprovisedSettings, Method
from foldlink.core.crosslinks import is_satisfied
from foldlink_assembly.config import SearchConfig
from foldlink_assembly.kernel.minimizer import link_lengths
from foldlink_assembly.sampling.cyclic import assemble_cyclic
from foldlink_assembly.sampling.improvised.runs import improvise
from foldlink_assembly.sampling.incremental import assemble_incrementally
from foldlink_assembly.sampling.pairwise import dock, proposed_poses
from foldlink_assembly.scoring.clashes import count_clashes
from foldlink_assembly.scoring.problem import Problem
from foldlink_assembly.scoring.weighing import best_poses

_IMPROVISED_BESIDE = 12  # Runs that join the dense search of two bodies; more bodies get fewer.
_JOINT_EVALUATIONS = 40


class Proposals(NamedTuple):
    """What a search found."""

    poses: Floats  # (n_poses, n_bodies, 3, 4)
    all_pruned: bool = False  # IMPROVISeD's thresholds rejected every one of them.


def search(problem: Problem, config: SearchConfig) -> Proposals:
    """Propose poses for all the bodies of a problem."""
    rng = np.random.default_rng(config.seed)
    if config.symmetry > 1:
        return Proposals(assemble_cyclic(problem, config.symmetry, config.starts, rng))
    if config.method is Method.IMPROVISED:
        poses = _improvised(problem, config.improvised, config.improvised_runs, rng)
        passing = _passing(problem, poses, config.improvised)
        return Proposals(poses[passing]) if passing else Proposals(poses, all_pruned=True)
    dense = _dense(problem, config.starts, rng)
    if not (config.improvised_beside and _suits_improvised(problem)):
        return Proposals(dense)
    runs = max(_IMPROVISED_BESIDE // (len(problem.bodies) - 1), 1)
    return Proposals(np.concatenate([_improvised(problem, config.improvised, runs, rng), dense]))


def minimize_jointly(problem: Problem, poses: Floats, pull: float = 0.0) -> Floats:
    """Minimize (n_poses, n_bodies, 3, 4) poses with every body but the largest free to move."""
    return problem.minimize(problem.whole_scene, poses, _JOINT_EVALUATIONS, pull)[0]


def _dense(problem: Problem, starts: int, rng: np.random.Generator) -> Floats:
    if len(problem.bodies) == 2:
        problem.progress.report("docking")
        receptor, ligand = sorted(problem.everyone, key=problem.shapes.__getitem__)
        docked = dock(problem, receptor, ligand, starts, rng)
        poses = np.concatenate([docked, proposed_poses(problem, receptor, ligand)])
        return poses[:, np.argsort([receptor, ligand])]
    poses = assemble_incrementally(problem, problem.everyone, starts, rng)
    problem.progress.report("minimizing the whole")
    return minimize_jointly(problem, best_poses(problem, poses)[0])


def _suits_improvised(problem: Problem) -> bool:
    """IMPROVISeD places whole subunits, and needs links that join them all."""
    joins = np.zeros((len(problem.bodies),) * 2, bool)
    joins[*problem.links.bodies.T] = True
    whole = all(body.is_main for body in problem.bodies)
    return whole and connected_components(joins, directed=False)[0] == 1


def _improvised(
    problem: Problem, settings: ImprovisedSettings, runs: int, rng: np.random.Generator
) -> Floats:
    # Bounds of 30 Å leave subunits afloat, so they are first drawn together until they touch.
    touching = minimize_jointly(problem, improvise(problem, settings, runs, rng), pull=1.0)
    return minimize_jointly(problem, touching)


def _passing(problem: Problem, poses: Floats, settings: ImprovisedSettings) -> list[int]:
    """List the poses that IMPROVISeD's thresholds do not prune."""
    satisfied = is_satisfied(link_lengths(problem.links, poses), problem.links.bounds)
    violated_shares = (~satisfied).mean(axis=1)
    most_clashes = settings.max_clashes * (len(problem.bodies) - 1)
    return [
        k
        for k, pose in enumerate(poses)
        if violated_shares[k] <= settings.max_violated
        and count_clashes(problem.bodies, pose) <= most_clashes
    ]
