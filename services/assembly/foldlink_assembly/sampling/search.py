"""The search as a whole: which samplers propose poses for a problem."""

from typing import NamedTuple

import numpy as np

from foldlink.core.arrays import Floats
from foldlink.core.assembly import ImprovisedSettings, Method
from foldlink.core.crosslinks import is_satisfied
from foldlink_assembly.config import SearchConfig
from foldlink_assembly.evidence.em_map.likelihood import MapLikelihood
from foldlink_assembly.kernel.minimizer import link_lengths
from foldlink_assembly.model.clashes import count_clashes
from foldlink_assembly.model.poses import Poses
from foldlink_assembly.sampling.complexes import (
    Halves,
    search_complex,
    search_symmetric,
)
from foldlink_assembly.sampling.improvised.runs import improvise
from foldlink_assembly.sampling.in_map.search import search_in_map
from foldlink_assembly.sampling.pairs import search_pair
from foldlink_assembly.scoring.problem import Problem


class Proposals(NamedTuple):
    """What a search found."""

    poses: Poses
    halves: Halves  # The best poses that each of two independent halves of the sampling found.
    all_pruned: bool = False  # IMPROVISeD's thresholds rejected every pose.
    em_map: MapLikelihood | None = None  # The term of the map that the poses lie in.


def search(problem: Problem, config: SearchConfig) -> Proposals:
    """Propose poses for all the bodies of a problem."""
    rng = np.random.default_rng(config.seed)
    if isinstance(problem.frame, MapLikelihood):
        poses, halves, term = search_in_map(problem, config, rng)
        return Proposals(Poses(problem.bodies, poses), halves, em_map=term)
    all_pruned = False
    if config.symmetry.size > 1:
        poses, halves = search_symmetric(problem, config, rng)
    elif config.method is Method.IMPROVISED:
        poses = improvised_poses(problem, config.improvised, config.improvised_runs, rng)
        halves, passing = (poses[::2], poses[1::2]), _passing(problem, poses, config.improvised)
        poses, all_pruned = poses[passing] if passing else poses, not passing
    elif len(problem.bodies) > 2:
        poses, halves = search_complex(problem, config, rng)
    else:
        poses, found_by = search_pair(problem, config.starts, rng)
        halves = poses[found_by[:, 0]], poses[found_by[:, 1]]
    return Proposals(Poses(problem.bodies, poses), halves, all_pruned)


def improvised_poses(
    problem: Problem, settings: ImprovisedSettings, runs: int, rng: np.random.Generator
) -> Floats:
    """Return (n_poses, n_bodies, 3, 4) minima from some runs of IMPROVISeD."""
    # Bounds of 30 Å leave subunits afloat, so they are first drawn together until they touch.
    floating = Poses(problem.bodies, improvise(problem, settings, runs, rng))
    touching = problem.minimize_jointly(floating, problem.parameters.docking.pull)
    return problem.minimize_jointly(touching).transforms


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
