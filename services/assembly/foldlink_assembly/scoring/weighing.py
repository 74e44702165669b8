"""Giving sampled poses their final weights, with each term's value kept apart."""

import functools
from dataclasses import dataclass, replace

import numpy as np

from foldlink.core.arrays import Bools, Floats
from foldlink.core.evidence import INTERFACES
from foldlink_assembly.evidence.distances import LinkFit
from foldlink_assembly.evidence.term import Values
from foldlink_assembly.model.poses import Poses
from foldlink_assembly.scoring.antibodies import rough_paratope_shares
from foldlink_assembly.scoring.problem import Problem
from foldlink_assembly.scoring.second_stage import settle


@dataclass(frozen=True, kw_only=True, eq=False)
class ScoredPoses:
    """Poses of all the bodies of one problem, and what each term says of them.

    Attributes:
        problem: It holds the bodies and the terms.
        poses: The poses.
        evidence: By each term's name, its (n_poses,) log likelihoods. The interfaces are one.
        exact: Whether a mean would spoil them, as it would a symmetry or a predicted complex.
        prediction: If the one pose is a predicted complex, its place among the job's candidates.
    """

    problem: Problem
    poses: Poses
    evidence: Values
    exact: bool = False
    prediction: int | None = None

    @classmethod
    def of(cls, problem: Problem, poses: Poses, interfaces: Floats) -> "ScoredPoses":
        """Ask every term about some poses, whose interfaces have (n_poses,) scores in kT."""
        terms = [*problem.terms, *problem.late_terms]
        evidence = {INTERFACES: -interfaces} | {t.name: t.log_likelihood(poses) for t in terms}
        return cls(problem=problem, poses=poses, evidence=evidence)

    def take(self, rows: Bools) -> "ScoredPoses":
        """Keep the poses that are marked in (n_poses,)."""
        evidence = {name: values[rows] for name, values in self.evidence.items()}
        return replace(self, poses=self.poses.take(rows), evidence=evidence)

    @functools.cached_property
    def scores(self) -> Floats:
        """(n_poses,) what all the terms cost together, kT. Lower is better."""
        scores: Floats = -np.sum(list(self.evidence.values()), axis=0)
        return scores

    @functools.cached_property
    def link_evidence(self) -> Floats:
        """(n_poses,) the log likelihood of all the terms that bound distances."""
        own = (self.evidence[term.name] for term in self.problem.distance_terms)
        return sum(own, np.zeros(len(self.poses)))

    @functools.cached_property
    def fits(self) -> list[LinkFit]:
        """How the poses fit the single links of each of those terms."""
        return [term.fit(self.poses) for term in self.problem.distance_terms]

    def scores_if(self, term: int, link: int, shift: float | None) -> Floats:
        """Return `scores` with one link's bound shifted by some Å, or with None, without it."""
        fit = self.fits[term]
        return self.scores + fit.log_likelihood() - fit.log_likelihood_if(link, shift)


def best_poses(problem: Problem, poses: Poses) -> tuple[Poses, Floats]:
    """Keep as many poses of all the bodies as can be compared with each other.

    Returns:
        The best poses, best first, and (n_kept,) the scores of their interfaces in kT.
    """
    interfaces = problem.interface_scores(problem.everyone, poses.transforms)
    costs = interfaces + problem.full_energies(problem.everyone, poses.transforms)
    paratope = problem.parameters.fitted.second_stage["paratope"]
    costs += paratope * rough_paratope_shares(problem, poses.transforms)
    kept = np.argsort(costs, kind="stable")[: ensemble_size(problem)]
    return poses.take(kept), interfaces[kept]


def weigh_poses(problem: Problem, poses: Poses) -> ScoredPoses:
    """Keep the best of the poses that a search found, and give them their final scores."""
    if problem.frame and not problem.is_in_frame:
        poses, problem = problem.frame.place(poses), problem.in_frame()
        if problem.symmetry == 1:
            poses = problem.minimize_jointly(poses)
    poses, interfaces = best_poses(problem, poses)
    if problem.has_second_stage:
        best = slice(problem.parameters.second_stage.poses)
        poses, features = settle(problem, poses.take(best), interfaces[best])
        weights = problem.parameters.fitted.second_stage
        interfaces = np.sum([weight * features[name] for name, weight in weights.items()], axis=0)
    return ScoredPoses.of(problem, poses, problem.interface_weight * interfaces)


def ensemble_size(problem: Problem) -> int:
    """Return how many poses to compare. Copies and links make each one dearer."""
    weighing = problem.parameters.weighing
    matches = len(problem.largest_copies) * sum(len(group) ** 2 for group in problem.copies)
    share = min(np.sqrt(8 / matches), 500 / max(len(problem.links.bounds), 1))
    return int(np.clip(weighing.most_poses * share, weighing.fewest_poses, weighing.most_poses))
