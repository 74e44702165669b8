"""The ensemble: weighted poses, from which every probability and precision is read."""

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
from foldlink_assembly.scoring.problem import Problem
from foldlink_assembly.scoring.weighing import ScoredPoses

DISTINCT_ABOVE = 4.0  # Å of Cα RMSD between clusters, for at least one subunit
# These three were chosen by cross-validation on the complexes that the score is fitted to.
CLUSTER_RADIUS = 8.0  # Å at which a pose counts half for a cluster
SHARPNESS = 0.8  # The score is fitted to minima, whose basins overlap.
_FIRST_MEAN_RADIUS = 12.0  # Å. The other clusters' means are narrower, so that they stay apart.
_NEGLIGIBLE = 1e-3  # Against the pose that counts most for a mean.
_MINOR_SHARE, _MINOR_AT_MOST = 0.3, 6.0  # Of the RMSD of a subunit's other bodies; and Å.
_MEMBER_FROM = 0.1  # A pose that counts less than this for a cluster is left out of its precision.
_FEWEST_POSES = 1.5  # A cluster whose weight lies on fewer has no width to measure.


class Cluster(NamedTuple):
    """Poses that lie close together."""

    centre: int  # The pose with most weight around it.
    pose: Floats  # (n_bodies, 3, 4) what stands for it: the mean around that pose.
    probability: float  # The weight near that pose, and near the centre of no better cluster.


class Spread(NamedTuple):
    """How far the poses lie from one of them, as (n_bodies,) weighted Cα RMSDs in Å."""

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

    def problem_of(self, pose: int) -> Problem:
        """Return the problem that a pose was found for."""
        return self._part_of(pose).problem

    def gather(self, values: Callable[[ScoredPoses], Floats]) -> Floats:
        """Join the parts' values into one (n_poses, ...) array."""
        return np.concatenate([values(part) for part in self.parts])

    @functools.cached_property
    def poses(self) -> Floats:
        """(n_poses, n_bodies, 3, 4)."""
        return self.gather(lambda part: part.poses)

    @functools.cached_property
    def weights(self) -> Floats:
        """(n_poses,) probabilities, which add up to 1."""
        return to_weights(self.gather(lambda part: part.scores))

    @functools.cached_property
    def distances(self) -> Floats:
        """(n_poses, n_poses) the Cα RMSD of the subunit that differs most, Å.

        A subunit is judged by its main body. Its others count for less, so that a domain which
        could be anywhere does not hide an interface that is well determined.
        """
        return self._distances_between(self.poses, self.poses)

    @functools.cached_property
    def membership(self) -> Floats:
        """(n_poses, n_poses) how far each pose counts for a cluster around another, 0 to 1."""
        return closeness(self.distances, CLUSTER_RADIUS)

    def clusters(self, count: int) -> list[Cluster]:
        """Pick the pose with most weight around it, take that weight away, and go on."""
        left, free = self.weights.copy(), np.ones(len(self.weights), bool)
        picked: list[Cluster] = []
        while len(picked) < count and free.any():
            masses = self.membership @ left
            centre = int(np.where(free, masses, -1).argmax())
            pose = self._mean_around(centre, left, CLUSTER_RADIUS if picked else _FIRST_MEAN_RADIUS)
            if picked and not self._is_distinct(pose, np.array([one.pose for one in picked])):
                pose = self.poses[centre]
            picked.append(Cluster(centre, pose, float(masses[centre])))
            left *= 1 - self.membership[centre]
            free &= self.distances[centre] > DISTINCT_ABOVE
            free &= self._distances_between(pose[None], self.poses)[0] > DISTINCT_ABOVE
        return picked

    def spread_around(self, pose: int) -> Spread:
        """Measure how well each body's place in one pose is determined."""
        squares = np.square(body_rmsds(self.problem, self.poses[pose, None], self.poses)[0])
        members = (self.weights + 1e-300) * (self.membership[pose] > _MEMBER_FROM)
        overall = np.sqrt(self.weights @ squares)
        if members.sum() ** 2 < _FEWEST_POSES * np.square(members).sum():
            return Spread(None, overall)
        return Spread(np.sqrt(np.average(squares, axis=0, weights=members)), overall)

    def _mean_around(self, centre: int, weights: Floats, radius: float) -> Floats:
        """Average the poses near one by (n_poses,) weights, unless its part must stay exact."""
        part = self._part_of(centre)
        pose: Floats = self.poses[centre]
        if part.exact:
            return pose
        shares = (weights + 1e-300) * closeness(self.distances[centre], radius)
        counted = shares > _NEGLIGIBLE * shares.max()
        mean = mean_pose(part.problem, pose, self.poses[counted], shares[counted])
        # What is left of a far heavier cluster can draw a light one's mean out of its own site.
        return mean if self._distances_between(mean[None], pose[None])[0, 0] < radius else pose

    def _is_distinct(self, pose: Floats, others: Floats) -> bool:
        return bool((self._distances_between(others, pose[None]) > DISTINCT_ABOVE).all())

    def _distances_between(self, first: Floats, second: Floats) -> Floats:
        rmsds = body_rmsds(self.problem, first, second)
        minor = np.array([not body.is_main for body in self.problem.bodies])
        rmsds[..., minor] = np.minimum(_MINOR_SHARE * rmsds[..., minor], _MINOR_AT_MOST)
        largest: Floats = rmsds.max(axis=2)
        return largest

    def _part_of(self, pose: int) -> ScoredPoses:
        ends = np.cumsum([len(part.poses) for part in self.parts])
        return self.parts[int(ends.searchsorted(pose, side="right"))]


def to_weights(scores: Floats) -> Floats:
    """Turn (n_poses,) scores in kT into probabilities that add up to 1."""
    weights: Floats = softmax(-SHARPNESS * scores)
    return weights
