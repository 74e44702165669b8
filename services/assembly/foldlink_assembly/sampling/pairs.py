"""The search for two bodies: by their links, by what terms propose, and by their shapes."""

import numpy as np

from foldlink_assembly.sampling.complexes import symmetric_oligomers
from foldlink_assembly.sampling.matching import outstanding_matches
from foldlink_assembly.sampling.pairwise import Minima, dock_dimer, proposed_poses
from foldlink_assembly.scoring.problem import Problem


def search_pair(problem: Problem, starts: int, rng: np.random.Generator) -> Minima:
    """Return the poses of a problem's two bodies, in their order."""
    problem.progress.report("docking")
    pair = sorted(problem.everyone, key=problem.shapes.__getitem__)
    proposed = proposed_poses(problem, pair[0], pair[1])
    found = [
        dock_dimer(problem, pair[0], pair[1], starts, rng),
        Minima(proposed, np.ones((len(proposed), 2), bool)),
        outstanding_matches(problem, pair[0], pair[1])[0],
    ]
    if len(problem.copies) == 1:
        found += symmetric_oligomers(problem, pair, starts // 2, rng)
    poses, halves = map(np.concatenate, zip(*found, strict=True))
    return Minima(poses[:, np.argsort(pair)], halves)
