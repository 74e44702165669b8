"""The ensemble: weighted poses, with each term's value kept apart by name."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from foldlink.core.arrays import Floats
from foldlink_assembly.analysis.comparison import body_rmsds
from foldlink_assembly.analysis.mean_pose import mean_pose
from foldlink_assembly.analysis.superposition import closeness
from foldlink_assembly.evidence.term import Values
from foldlink_assembly.model.poses import Pose
from foldlink_assembly.parameters.scoring import Weighing
from foldlink_assembly.scoring.problem import Problem
from foldlink_assembly.scoring.weighing import ScoredPoses

_MEMBER_FROM = 0.1  # A pose that counts less than this for a cluster is left out of its precision.
_FEWEST_POSES = 1.5  # A cluster whose weight lies on fewer has no width to measure.


class Cluster(NamedTuple):
    """Poses that lie close together."""

    centre: int  # The pose with most weight around it.
    pose: Pose  # What stands for it: the mean around that pose.
    weight: float  # The share of all weight near that pose, and near no better cluster's centre.
    evidence: dict[str, float]  # Each term's log likelihood, as a weighted mean over its poses.


class Spread(NamedTuple):
    """How far the poses lie from a model, as (n_bodies,) weighted Cα RMSDs in Å."""

    in_cluster: Floats | None  # None if nearly all of the cluster's weight lies on one pose.
    overall: Floats


@dataclass(frozen=True, eq=False)
class Ensemble:
    """All the poses that a search kept.

    Attributes:
        parts: Poses of problems that have the same bodies and links, in the same order.
        halves: (n_poses, n_bodies, 3, 4) what each independent half of the sampling found.
    """

    parts: Sequence[ScoredPoses]
    halves: Sequence[Floats] = ()

    @property
    def problem(self) -> Problem:
        """The problem by whose bodies poses are compared."""
        return self.parts[0].problem

    @property
    def weighing(self) -> Weighing:
        """The numbers by which poses are weighed and clustered."""
        return self.problem.parameters.weighing

    def problem_of(self, pose: int) -> Problem:
        """Return the problem that a pose was found for."""
        return self.part_of(pose).problem

    def gather(self, values: Callable[[ScoredPoses], Floats]) -> Floats:
        """Join the parts' values into one (n_poses, ...) array."""
        return np.concatenate([values(part) for part in self.parts])

    @functools.cached_property
    def transforms(self) -> Floats:
        """(n_poses, n_bodies, 3, 4) where the bodies lie, whichever conformers they are from."""
        return self.gather(lambda part: part.poses.transforms)

    @functools.cached_property
    def evidence(self) -> Values:
        """Each term's (n_poses,) log likelihoods. Their sum gives the weights."""

        def values_of(name: str) -> Floats:
            return self.gather(lambda part: part.evidence.get(name, np.zeros(len(part.poses))))

        names = dict.fromkeys(name for part in self.parts for name in part.evidence)
        return {name: values_of(name) for name in names}

    @functools.cached_property
    def scores(self) -> Floats:
        """(n_poses,) what all the terms cost together, kT."""
        return self.gather(lambda part: part.scores)

    @functools.cached_property
    def weights(self) -> Floats:
        """(n_poses,) shares, which add up to 1."""
        return self.weights_under(self.scores)

    def weights_under(self, scores: Floats) -> Floats:
        """Return the weights that the poses would have with other (n_poses,) scores in kT."""
        weights: Floats = softmax(-scores)
        return weights

    def mean_evidence(self, weights: Floats) -> dict[str, float]:
        """Average each term's log likelihood over the poses, by some (n_poses,) weights."""
        shares = (weights + 1e-300) / (weights + 1e-300).sum()
        return {name: float(shares @ values) for name, values in self.evidence.items()}

    @functools.cached_property
    def distances(self) -> Floats:
        """(n_poses, n_poses) the Cα RMSD of the subunit that differs most, Å.

        A subunit is judged by its main body. Its others count for less, so that a domain which
        could be anywhere does not hide an interface that is well determined.
        """
        return self._distances_between(self.transforms, self.transforms)

    @functools.cached_property
    def membership(self) -> Floats:
        """(n_poses, n_poses) how far each pose counts for a cluster around another, 0 to 1."""
        return closeness(self.distances, self.weighing.cluster_radius)

    def clusters(self, count: int) -> list[Cluster]:
        """Pick the pose with most weight around it, take that weight away, and go on."""
        left, free = self.weights.copy(), np.ones(len(self.weights), bool)
        weighing, picked = self.weighing, list[Cluster]()
        while len(picked) < count and free.any():
            masses = self.membership @ left
            centre = int(np.where(free, masses, -1).argmax())
            radius = weighing.cluster_radius if picked else weighing.first_mean_radius
            pose = self._mean_around(centre, left, radius)
            if picked and not self.is_distinct(pose, picked):
                pose = self.transforms[centre]
            evidence = self.mean_evidence(left * self.membership[centre])
            bodies = self.problem_of(centre).bodies
            picked.append(Cluster(centre, Pose(bodies, pose), float(masses[centre]), evidence))
            left *= 1 - self.membership[centre]
            free &= self.distances[centre] > weighing.distinct_above
            free &= (
                self._distances_between(pose[None], self.transforms)[0] > weighing.distinct_above
            )
            if self.problem.is_in_frame:
                # A map favours a pose so much that the least rest of it would outweigh all others.
                left *= free
        return picked

    def spread_around(self, pose: Pose, centre: int) -> Spread:
        """Measure how well each body's place is determined in the pose of a cluster's model."""
        squares = np.square(body_rmsds(self.problem, pose.transforms[None], self.transforms)[0])
        members = (self.weights + 1e-300) * (self.membership[centre] > _MEMBER_FROM)
        overall = np.sqrt(self.weights @ squares)
        if members.sum() ** 2 < _FEWEST_POSES * np.square(members).sum():
            return Spread(None, overall)
        return Spread(np.sqrt(np.average(squares, axis=0, weights=members)), overall)

    def _mean_around(self, centre: int, weights: Floats, radius: float) -> Floats:
        """Average the poses near one by (n_poses,) weights, unless its part must stay exact."""
        part = self.part_of(centre)
        pose: Floats = self.transforms[centre]
        if part.exact:
            return pose
        shares = (weights + 1e-300) * closeness(self.distances[centre], radius)
        counted = shares > self.weighing.negligible * shares.max()
        mean = mean_pose(part.problem, pose, self.transforms[counted], shares[counted])
        # What is left of a far heavier cluster can draw a light one's mean out of its own site.
        return mean if self._distances_between(mean[None], pose[None])[0, 0] < radius else pose

    def is_distinct(self, pose: Floats, clusters: Sequence[Cluster]) -> bool:
        """Say whether a (n_bodies, 3, 4) pose differs enough from each of some clusters' own."""
        others = np.array([cluster.pose.transforms for cluster in clusters])
        return bool(
            (self._distances_between(others, pose[None]) > self.weighing.distinct_above).all()
        )

    def _distances_between(self, first: Floats, second: Floats) -> Floats:
        rmsds = body_rmsds(self.problem, first, second)
        minor = np.array([not body.is_main for body in self.problem.bodies])
        rmsds[..., minor] = np.minimum(
            self.weighing.minor_share * rmsds[..., minor], self.weighing.minor_at_most
        )
        largest: Floats = rmsds.max(axis=2)
        return largest

    def part_of(self, pose: int) -> ScoredPoses:
        """Return the part that holds a pose."""
        ends = np.cumsum([len(part.poses) for part in self.parts])
        return self.parts[int(ends.searchsorted(pose, side="right"))]
