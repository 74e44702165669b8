"""Giving sampled poses their final scores."""

import functools
from dataclasses import dataclass

import numpy as np

from foldlink.core.arrays import Floats
from foldlink_assembly.model.poses import Poses
from foldlink_assembly.model.restraints import LinkFit
from foldlink_assembly.scoring.antibodies import rough_paratope_shares
from foldlink_assembly.scoring.problem import LEAST_TRUST, Problem
from foldlink_assembly.scoring.second_stage import SETTLED_POSES, fitted_weights, settle

_FEWEST_KEPT, _MOST_KEPT = 120, 1000


@dataclass(frozen=True, kw_only=True, eq=False)
class ScoredPoses:
    """Poses of all the bodies of one problem.

    Attributes:
        problem: It holds the bodies and the restraints.
        poses: (n_poses, n_bodies, 3, 4).
        interfaces: (n_poses,) the score of their interfaces, kT.
        exact: Whether a mean would spoil them, as it would a symmetry or a predicted complex.
    """

    problem: Problem
    poses: Floats
    interfaces: Floats
    exact: bool = False

    @functools.cached_property
    def fits(self) -> list[LinkFit]:
        """How the poses fit each of the problem's distance restraints."""
        placed = Poses(self.problem.bodies, self.poses)
        return [restraint.fit(placed) for restraint in self.problem.distance_restraints]

    @functools.cached_property
    def link_evidence(self) -> Floats:
        """(n_poses,) the log likelihood of all distance restraints."""
        return sum((fit.log_likelihood() for fit in self.fits), np.zeros(len(self.poses)))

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
    costs += fitted_weights()["paratope"] * rough_paratope_shares(problem, poses)
    kept = np.argsort(costs, kind="stable")[: ensemble_size(problem)]
    return np.ascontiguousarray(poses[kept]), interfaces[kept]


def weigh_poses(
    problem: Problem,
    poses: Floats,
    symmetry: int = 1,
    like: Problem | None = None,
    *,
    second_stage: bool = False,
) -> ScoredPoses:
    """Score poses, and keep the best.

    Args:
        problem: It holds the bodies and the restraints.
        poses: (n_poses, n_bodies, 3, 4).
        symmetry: The order of their cyclic symmetry.
        like: A problem with other conformers, whose poses these will compete with.
        second_stage: Whether to settle the best poses and score them anew, if there are two
            subunits. That does not keep a symmetry.
    """
    poses, interfaces = best_poses(problem, poses)
    if second_stage and problem.is_pair:
        poses, features = settle(problem, poses[:SETTLED_POSES], interfaces[:SETTLED_POSES])
        interfaces = np.sum([w * features[name] for name, w in fitted_weights().items()], axis=0)
        for restraint in problem.late_restraints:
            interfaces -= restraint.log_likelihood(Poses(problem.bodies, poses))
    if problem.is_pair:
        interfaces *= trust_in_interfaces(like or problem)
    else:
        # A ring repeats each interface, and with it the score's error, but is no surer for that.
        interfaces /= symmetry
    return ScoredPoses(problem=problem, poses=poses, interfaces=interfaces)


def trust_in_interfaces(problem: Problem) -> float:
    """Return the factor on the interface scores of two subunits, up to 1."""
    return max(least_confidence_weight(problem), LEAST_TRUST)


def least_confidence_weight(problem: Problem) -> float:
    """Return the confidence weight of the roughest subunit, from 0 to 1."""
    return min(body.confidence_weight for body in problem.bodies if body.is_main)


def ensemble_size(problem: Problem) -> int:
    """Return how many poses to compare. Copies and links make each one dearer."""
    matches = len(problem.largest_copies) * sum(len(group) ** 2 for group in problem.copies)
    share = min(np.sqrt(8 / matches), 500 / max(len(problem.links.bounds), 1))
    return int(np.clip(_MOST_KEPT * share, _FEWEST_KEPT, _MOST_KEPT))
