"""From many scored arrangements to a few distinct solutions, each with its probability."""

import functools
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax

from foldlink.core.arrays import Floats
from foldlink_assembly.likelihood import Likelihood, build_likelihood, marginal
from foldlink_assembly.poses import compose, fingerprints, invert
from foldlink_assembly.problem import Problem

DISTINCT_ABOVE = 4.0  # Å of Cα RMSD between solutions, for at least one subunit
# These two were chosen by cross-validation on data/interfaces.
CLUSTER_RADIUS = 8.0  # Å at which a pose counts half for a solution
_SHARPNESS = 0.8  # The score is fitted to minima, whose basins overlap.
_SMALLEST_POOL, _LARGEST_POOL = 120, 1000


@dataclass(frozen=True, kw_only=True)
class Pool:
    problem: Problem
    arrangements: Floats  # (n, n_bodies, 3, 4)
    interfaces: Floats  # (n,) scores without the links

    @functools.cached_property
    def likelihood(self) -> Likelihood:
        return build_likelihood(self.problem, self.arrangements)

    @functools.cached_property
    def scores(self) -> Floats:
        return self.interfaces - marginal(self.likelihood.terms().sum(axis=-1))

    @functools.cached_property
    def distances(self) -> Floats:
        """(n, n) the RMSD of the body that differs most."""
        largest: Floats = body_rmsds(self.problem, self.arrangements, self.arrangements).max(axis=2)
        return largest

    @functools.cached_property
    def membership(self) -> Floats:
        """(n, n) how far each arrangement counts for the solution that another stands for."""
        shares: Floats = 1 / (1 + (self.distances / CLUSTER_RADIUS) ** 4)
        return shares

    def select(self, count: int) -> list[tuple[int, float]]:
        """Pick the arrangement with most probability around it, take that away, and go on."""
        left, free = probabilities(self.scores), np.ones(len(self.scores), bool)
        picked: list[tuple[int, float]] = []
        while len(picked) < count and free.any():
            masses = self.membership @ left
            best = int(np.where(free, masses, -1).argmax())
            picked.append((best, float(masses[best])))
            left *= 1 - self.membership[best]
            free &= self.distances[best] > DISTINCT_ABOVE
        return picked


def probabilities(scores: Floats) -> Floats:
    shares: Floats = softmax(-_SHARPNESS * scores)
    return shares


def pool_size(problem: Problem) -> int:
    """Return how many arrangements to compare. Copies and links make each one dearer."""
    matches = len(problem.copies[0]) * sum(len(group) ** 2 for group in problem.copies)
    share = min(np.sqrt(8 / matches), 500 / len(problem.links.bounds))
    return int(np.clip(_LARGEST_POOL * share, _SMALLEST_POOL, _LARGEST_POOL))


def body_rmsds(problem: Problem, first: Floats, second: Floats) -> Floats:
    """Return (n_first, n_second, n_bodies) Cα RMSDs, with the largest body superposed.

    Each body of `first` is compared with the nearest of its copies in `second`.
    """

    def prints(arrangements: Floats, anchor: int) -> list[Floats]:
        relative = compose(invert(arrangements[:, anchor, None]), arrangements)
        return [fingerprints(relative[:, k], body.ca) for k, body in enumerate(problem.bodies)]

    anchors = problem.copies[0]
    ours = prints(first, anchors[0])
    best = np.full((len(first), len(second), len(ours)), np.inf, np.float32)
    for anchor in anchors:
        theirs, found = prints(second, anchor), np.empty_like(best)
        for group in problem.copies:
            for body in group:
                found[..., body] = np.min([cdist(ours[body], theirs[k]) for k in group], axis=0)
        best = np.where((found.max(axis=2) < best.max(axis=2))[..., None], found, best)
    return best


def mobile_rmsd(problem: Problem, by_body: Floats) -> Floats:
    """Combine (..., n_bodies) RMSDs over the residues of all bodies but the largest."""
    sizes = np.array([len(body.ca) for body in problem.bodies])
    sizes[problem.copies[0][0]] = 0
    combined: Floats = np.sqrt(np.square(by_body) @ sizes / sizes.sum())
    return combined
