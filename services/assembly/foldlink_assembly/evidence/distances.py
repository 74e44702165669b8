"""Terms that are upper bounds on distances between residues, and those bounds as flat arrays."""

import abc
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np

from foldlink.core.arrays import Bools, Floats, Ints
from foldlink.core.crosslinks import Link, is_satisfied
from foldlink_assembly.kernel.energy import CURVES, DistanceBounds
from foldlink_assembly.kernel.minimizer import nearest_alternatives
from foldlink_assembly.model.bodies import RigidBody
from foldlink_assembly.model.poses import Poses

_LEAST_SCALE = 0.1  # A bound may be shorter than a shift.


class LinkFit(Protocol):
    """How the links of one `DistanceTerm` fit some poses."""

    def log_likelihood(self) -> Floats:
        """Return (n_poses,) values for all the links together."""
        ...

    def log_likelihood_if(self, link: int, shift: float | None) -> Floats:
        """Return the same with one link's bound shifted by some Å, or with None, without it."""
        ...

    def false_probabilities(self) -> Floats:
        """Return (n_poses, n_links) probabilities that each link is false, given the pose."""
        ...


@dataclass(frozen=True, kw_only=True, eq=False)
class DistanceTerm(abc.ABC):
    """A term made of upper bounds on distances between residues.

    The compiled minimizer knows the gradient of such bounds, so they also pull the bodies.

    Attributes:
        links: The bounds, as the user knows them.
        bounds: The same for the compiled loops. Its bodies are counted among all of a problem's.
        residues: (n_alternatives, 2) the residue of each end, as a row of its body.
    """

    name: ClassVar[str]
    description: ClassVar[str]

    links: Sequence[Link]
    bounds: DistanceBounds
    residues: Ints

    @abc.abstractmethod
    def fit(self, poses: Poses) -> LinkFit:
        """Measure the links in poses of all the bodies."""

    def log_likelihood(self, poses: Poses) -> Floats:
        """Return (n_poses,) natural logarithms for poses of all the bodies."""
        return self.fit(poses).log_likelihood()


def to_bounds(
    links: Sequence[Link],
    bodies: Sequence[RigidBody],
    *,
    floors: Floats,
    weight: float,
    heights: Floats,
    halves: Floats,
    widths: Floats,
) -> tuple[DistanceBounds, Ints]:
    """Turn links between residues into bounds between points on rigid bodies.

    Args:
        links: Their residues must be in the bodies.
        bodies: All the bodies of a problem.
        floors: (n_links,) as in `DistanceBounds`.
        weight: How much each link counts, if it can restrain anything.
        heights: (n_links, CURVES) as in `DistanceBounds`, as are the next two.
        halves: (n_links, CURVES) Å.
        widths: (n_links, CURVES) Å.

    Returns:
        The `bounds` and the `residues` of a `DistanceTerm`.
    """
    owner = {site: (k, row) for k, body in enumerate(bodies) for site, row in body.sites.items()}
    ends = [[owner[first], owner[second]] for link in links for first, second in link.pairs]
    end_bodies, end_rows = np.moveaxis(np.array(ends), -1, 0)
    starts = np.cumsum([0, *(len(link.pairs) for link in links)])
    points = np.array([[bodies[k].ca[row] for k, row in pair] for pair in ends])
    max_distances = np.array([link.max_distance for link in links], float)
    # A link that one body satisfies by itself says nothing of the pose.
    spans = np.linalg.norm(points[:, 0] - points[:, 1], axis=1)
    within_a_body = np.where(end_bodies[:, 0] == end_bodies[:, 1], spans, np.inf)
    idle = is_satisfied(np.minimum.reduceat(within_a_body, starts[:-1]), max_distances)
    bounds = DistanceBounds(
        starts=starts,
        bodies=np.ascontiguousarray(end_bodies),
        points=points,
        slack=np.array([sum(bodies[k].slack[row] for k, row in pair) for pair in ends]),
        bounds=max_distances,
        floors=floors,
        weights=np.where(idle, 0.0, weight),
        heights=heights,
        halves=halves,
        widths=widths,
    )
    return bounds, end_rows


def scale_for_shift(bound: float, shift: float) -> float:
    """Return the factor on a link's curve if its bound is shifted. Both are in Å."""
    return max(1 + shift / bound, _LEAST_SCALE)


def concatenate(parts: Sequence[DistanceBounds]) -> DistanceBounds:
    """Join the bounds of several terms, in order."""
    no_bodies, no_points, none = np.zeros((0, 2), np.int64), np.zeros((0, 2, 3)), np.zeros(0)
    empty = DistanceBounds(
        np.zeros(1, np.int64), no_bodies, no_points, *[none] * 4, *[np.zeros((0, CURVES))] * 3
    )
    parts = [empty, *parts]
    counts = np.concatenate([np.diff(part.starts) for part in parts])
    joined = DistanceBounds(*map(np.concatenate, zip(*parts, strict=True)))
    return joined._replace(starts=np.cumsum([0, *counts]))


def only_links(links: DistanceBounds, kept: Bools) -> DistanceBounds:
    """Keep the links that are marked in (n_links,)."""
    rows = kept[link_indices(links)]
    return DistanceBounds(
        starts=np.cumsum([0, *np.diff(links.starts)[kept]]),
        bodies=links.bodies[rows],
        points=links.points[rows],
        slack=links.slack[rows],
        bounds=links.bounds[kept],
        floors=links.floors[kept],
        weights=links.weights[kept],
        heights=links.heights[kept],
        halves=links.halves[kept],
        widths=links.widths[kept],
    )


def joining_links(links: DistanceBounds, n_first: int) -> Bools:
    """Return (n_links,) whether each can join one of the first `n_first` bodies to another."""
    later = links.bodies >= n_first
    crossing = link_indices(links)[later[:, 0] != later[:, 1]]
    return np.bincount(crossing, minlength=len(links.bounds)) > 0


def without_idle_alternatives(links: DistanceBounds, poses: Floats, n_first: int) -> DistanceBounds:
    """Drop the alternatives that cannot be a link's nearest while two groups each move as one.

    Among many copies most alternatives lie within a group, and only the nearest of those counts.

    Args:
        links: Between the bodies of the poses.
        poses: (n_poses, n_bodies, 3, 4) all the poses that the groups have in themselves.
        n_first: The number of bodies in the first group.
    """
    later, link = links.bodies >= n_first, link_indices(links)
    kept = later[:, 0] != later[:, 1]
    if (np.bincount(link[~kept], minlength=1) < 2).all():
        return links
    within = _only_alternatives(links, ~kept)
    nearest = nearest_alternatives(within, np.ascontiguousarray(poses))
    kept[np.flatnonzero(~kept)[nearest[:, np.diff(within.starts) > 0]]] = True
    return _only_alternatives(links, kept)


def _only_alternatives(links: DistanceBounds, kept: Bools) -> DistanceBounds:
    """Keep all the links, with those of their alternatives that are marked in (n_alternatives,)."""
    return links._replace(
        starts=np.concatenate([[0], kept.cumsum()])[links.starts],
        bodies=links.bodies[kept],
        points=links.points[kept],
        slack=links.slack[kept],
    )


def link_indices(links: DistanceBounds) -> Ints:
    """Return (n_alternatives,) the link that each alternative belongs to."""
    return np.repeat(np.arange(len(links.bounds)), np.diff(links.starts))
