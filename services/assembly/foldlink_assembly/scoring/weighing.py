"""Giving sampled poses their final scores."""

import functools
from dataclasses import dataclass

import numpy as np

from foldlink.core.arrays import Floats
from foldlink_assembly.model.poses import Poses
from foldlink_assembly.model.restraints import LinkFit
from foldlink_assembly.scoring.problem import Problem

# The interface score is fitted to crystal structures. On rough subunits it is noisier, and so it is
# scaled by their confidence weight, but by no less than this.
_LEAST_TRUST = 0.3
_FEWEST_KEPT, _MOST_KEPT = 120, 1000


@dataclass(frozen=True, kw_only=True, eq=False)
class ScoredPoses:
    """Poses of all the bodies of one problem.

    Attributes:
        problem: It holds the bodies and the restraints.
        poses: (n_poses, n_bodies, 3, 4).
        interfaces: (n_poses,) the score of their interfaces, kT.
    """

    problem: Problem
    poses: Floats
    interfaces: Floats

    @functools.cached_property
    def fits(self) -> list[LinkFit]:
        """How the poses fit each of the problem's distance restraints."""
        placed = Poses(self.problem.bodies, self.poses)
        return [restraint.fit(placed) for restraint in self.problem.distance_restraints]

    @functools.cached_property
    def link_evidence(self) -> Floats:
        """(n_poses,) the log likelihood of all distance restraints."""
        evidence: Floats = np.sum([fit.log_likelihood() for fit in self.fits], axis=0)
        return evidence

    @functools.cached_property
    def scores(self) -> Floats:
        """(n_poses,) interfaces and all restraints together, kT. Lower is better."""
        others = self.problem.other_energies(self.problem.everyone, self.poses)
        return self.interfaces - self.link_evidence + others

    def scores_if(self, restraint: int, link: int, shift: float | None) -> Floats:
        """Return `scores` with one link's bound shifted by some Å, or with None, without it."""
        fit = self.fits[restraint]
        return self.scores + fit.log_likelihood() - fit.log_likelihood_if(link, shift)


def best_poses(problem: Problem, poses: Floats) -> tuple[Floats, Floats]:
    """Keep as many of (n_poses, n_bodies, 3, 4) poses as can be compared with each other.

    Returns:
        The best poses, best first, and (n_kept,) the scores of their interfaces in kT.
    """
    interfaces = problem.interface_scores(problem.everyone, poses)
    costs = interfaces + problem.restraint_energies(problem.whole_scene, poses)
    kept = np.argsort(costs, kind="stable")[: ensemble_size(problem)]
    return np.ascontiguousarray(poses[kept]), interfaces[kept]


def weigh_poses(problem: Problem, poses: Floats, symmetry: int = 1) -> ScoredPoses:
    """Score (n_poses, n_bodies, 3, 4) poses that have cyclic `symmetry`, and keep the best."""
    poses, interfaces = best_poses(problem, poses)
    interfaces *= max(min(body.confidence_weight for body in problem.bodies), _LEAST_TRUST)
    if len(problem.bodies) > 2:
        # A ring repeats each interface, and with it the score's error, but is no surer for that.
        interfaces /= symmetry
    return ScoredPoses(problem=problem, poses=poses, interfaces=interfaces)


def ensemble_size(problem: Problem) -> int:
    """Return how many poses to compare. Copies and links make each one dearer."""
    matches = len(problem.copies[0]) * sum(len(group) ** 2 for group in problem.copies)
    share = min(np.sqrt(8 / matches), 500 / len(problem.links.bounds))
    return int(np.clip(_MOST_KEPT * share, _FEWEST_KEPT, _MOST_KEPT))
