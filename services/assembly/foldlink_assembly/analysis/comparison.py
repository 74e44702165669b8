"""How far apart poses are."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.distance import cdist

from foldlink.core.arrays import Floats
from foldlink_assembly.model.transforms import apply, relative, rmsd_coordinates
from foldlink_assembly.scoring.problem import Problem


def body_rmsds(problem: Problem, first: Floats, second: Floats) -> Floats:
    """Compare poses body by body, with the largest superposed, unless they lie in a term's frame.

    Each body in `first` is compared with the nearest of its copies in `second`.

    Args:
        problem: It holds the bodies.
        first: (n_first, n_bodies, 3, 4).
        second: (n_second, n_bodies, 3, 4).

    Returns:
        (n_first, n_second, n_bodies) Cα RMSDs, Å.
    """

    def describe(poses: Floats, superposed: int) -> list[Floats]:
        seen = poses if problem.is_in_frame else relative(poses[:, superposed, None], poses)
        return [rmsd_coordinates(seen[:, k], body.ca) for k, body in enumerate(problem.bodies)]

    ours = describe(first, problem.largest)
    best = np.full((len(first), len(second), len(ours)), np.inf, np.float32)
    for superposed in problem.largest_copies:
        theirs, found = describe(second, superposed), np.empty_like(best)
        for group in problem.copies:
            candidates = np.vstack([theirs[k] for k in group])
            for body in group:
                rmsds = cdist(ours[body], candidates).reshape(len(first), len(group), len(second))
                found[..., body] = rmsds.min(axis=1)
        best = np.where((found.max(axis=2) < best.max(axis=2))[..., None], found, best)
    return best


def mobile_rmsds(problem: Problem, reference: Floats, poses: Floats) -> Floats:
    """Compare poses with one, over the residues of all bodies but the largest.

    In a term's frame the largest moves too, and its own RMSD counts if that is more.

    Args:
        problem: It holds the bodies.
        reference: (n_bodies, 3, 4).
        poses: (n_poses, n_bodies, 3, 4).

    Returns:
        (n_poses,) Cα RMSDs with the largest body superposed, unless they lie in a frame, Å.
    """
    sizes = np.array([len(body.ca) for body in problem.bodies])
    sizes[problem.largest] = 0
    squares = np.square(body_rmsds(problem, reference[None], poses)[0])
    combined: Floats = np.sqrt(squares @ sizes / sizes.sum())
    largest: Floats = np.sqrt(squares[:, problem.largest]) * problem.is_in_frame
    return np.maximum(combined, largest)


def rmsd_of_moves(problem: Problem, before: Floats, after: Floats, movers: Sequence[int]) -> float:
    """As `mobile_rmsds`, for two (n_bodies, 3, 4) poses that differ only in some mobile bodies."""
    bodies = problem.bodies
    squares = sum(np.square(apply(after[k] - before[k], bodies[k].ca)).sum() for k in movers)
    n_residues = sum(len(body.ca) for body in bodies) - len(bodies[problem.largest].ca)
    return float(np.sqrt(squares / n_residues))
