"""An assembly problem as arrays: bodies, links between points on them, and scenes to minimize."""

import functools
import itertools
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np

from foldlink.core.arrays import Bools, Floats, Ints
from foldlink.core.crosslinks import Link
from foldlink.core.progress import Progress
from foldlink_assembly.bodies import Body
from foldlink_assembly.fields import Fields, build_fields
from foldlink_assembly.kernel import minimizer
from foldlink_assembly.kernel.contacts import Cells
from foldlink_assembly.kernel.energy import Links, Scene, Weights
from foldlink_assembly.poses import about_z, compose, invert
from foldlink_assembly.potential import CHARGE_REACH
from foldlink_assembly.score import Score, features, to_cells

# The likelihood of a violated link, against 1 for a met one: it may be false; or, in a scene that
# lacks some of the bodies that it could join, one of those may meet it.
_DOUBT, _DOUBT_IN_PART = 0.03, 0.3
_CONTACT_DOUBT, _CONTACT_WEIGHT = 1e-3, 4.0  # A user's chosen contact is not taken to be false.
_BATCH, _SCORED_BATCH = 500, 100  # Arrangements for one core at a time.


@dataclass(frozen=True, kw_only=True)
class Problem:
    bodies: list[Body]
    links: Links
    ends: Ints  # (n_alternatives, 2) the residue of each end, as a row of its body
    chosen: Bools  # (n_links,) whether each is a user's contact
    score: Score
    progress: Progress
    cores: Executor

    @functools.cached_property
    def shapes(self) -> list[int]:
        """For each body, its place among the distinct ones, which are ordered by size."""
        ordered = sorted(self.bodies, key=lambda body: (-len(body.atoms), body.digest))
        digests = list(dict.fromkeys(body.digest for body in ordered))
        return [digests.index(body.digest) for body in self.bodies]

    @functools.cached_property
    def copies(self) -> list[list[int]]:
        """Group the bodies that can change places: those of one shape that have the same links."""
        link = link_indices(self.links)
        groups: dict[object, list[int]] = {}
        for body, shape in enumerate(self.shapes):
            rows, sides = np.nonzero(self.links.bodies == body)
            uses = frozenset(zip(link[rows].tolist(), self.ends[rows, sides].tolist(), strict=True))
            groups.setdefault((shape, uses), []).append(body)
        return sorted(groups.values(), key=lambda group: self.shapes[group[0]])

    @functools.cached_property
    def fields(self) -> Fields:
        distinct = [self.bodies[self.shapes.index(k)] for k in range(max(self.shapes) + 1)]
        # The larger of two bodies is the host, so the smallest is one only to a copy of itself.
        hosts = [True] * (len(distinct) - 1) + [self.shapes.count(len(distinct) - 1) > 1]
        return build_fields(distinct, hosts, self.progress)

    @functools.cached_property
    def cells(self) -> list[Cells]:
        return list(map(to_cells, self.bodies))

    @functools.cached_property
    def whole_scene(self) -> Scene:
        """All bodies, of which the largest is held in place."""
        everyone = range(len(self.bodies))
        return self.scene(everyone, [body for body in everyone if body != self.copies[0][0]])

    def interface_scores(
        self, members: Sequence[int], arrangements: Floats, pairs: Sequence[tuple[int, int]] = ()
    ) -> Floats:
        """Score (n, n_members, 3, 4) poses, over all pairs of members unless some are given."""
        pairs = pairs or list(itertools.combinations(range(len(members)), 2))
        cells, extents = (
            self.cells,
            self.fields.shapes.extents[np.array(self.shapes)[list(members)]],
        )

        def run(part: Floats) -> Floats:
            self.progress.raise_if_cancelled()
            scores = np.zeros(len(part))
            for pair in pairs:
                a, b = sorted(pair, key=lambda k: self.shapes[members[k]])
                poses = compose(invert(part[:, a]), part[:, b])
                near = (
                    np.linalg.norm(poses[..., 3], axis=1) < extents[a] + extents[b] + CHARGE_REACH
                )
                if near.any():
                    scores[near] += self.score(
                        features(cells[members[a]], cells[members[b]], poses[near])
                    )
            return scores

        parts = [
            arrangements[k : k + _SCORED_BATCH] for k in range(0, len(arrangements), _SCORED_BATCH)
        ]
        return np.concatenate(list(self.cores.map(run, parts)))

    def scene(self, members: Sequence[int], movers: Sequence[int], order: int = 1) -> Scene:
        """Describe some of the bodies. `movers`, and bodies in the scene, index `members`.

        With an `order` of cyclic symmetry, `members` has that many equal runs. Each is the image
        of the first, turned about z.
        """
        size = len(members) // order
        shapes = np.array(self.shapes)[list(members)]
        follows = np.full(size, -1)
        follows[list(movers)] = np.arange(len(movers))
        pairs = [
            (a, b) if shapes[a] <= shapes[b] else (b, a)
            for a, b in itertools.combinations(range(len(members)), 2)
            if a < size and (follows[a] >= 0 or follows[b % size] >= 0)
        ]
        turns = about_z(2 * np.pi * (np.arange(len(members)) // size) / order)
        return Scene(
            shapes=shapes,
            movers=np.array(movers, np.int64),
            follows=np.tile(follows, order),
            turns=np.ascontiguousarray(turns[..., :3]),
            pairs=np.array(pairs, np.int64).reshape(-1, 2),
            # An interface with an image is listed from both sides, but should count once.
            shares=np.array([1.0 if max(pair) < size else 0.5 for pair in pairs]),
            links=self.links_among(members),
        )

    def links_among(self, members: Sequence[int]) -> Links:
        place = np.full(len(self.bodies), -1)
        place[list(members)] = np.arange(len(members))
        bodies = place[self.links.bodies]
        inside = (bodies >= 0).all(axis=1)
        counts = np.add.reduceat(inside, self.links.starts[:-1])
        whole, kept = counts == np.diff(self.links.starts), counts > 0
        return Links(
            starts=np.cumsum([0, *counts[kept]]),
            bodies=bodies[inside],
            points=self.links.points[inside],
            slack=self.links.slack[inside],
            bounds=self.links.bounds[kept],
            doubts=np.where(whole, self.links.doubts, _DOUBT_IN_PART)[kept],
            weights=self.links.weights[kept],
        )

    def minimize(
        self, scene: Scene, weights: Weights, arrangements: Floats, evaluations: int
    ) -> tuple[Floats, Floats]:
        """Return minimized copies of (n, n_members, 3, 4) poses, and their energies."""
        moved, shapes = np.array(arrangements, np.float64, order="C"), self.fields.shapes
        size = max(_BATCH // len(scene.pairs), 1)

        def run(start: int) -> Floats:
            self.progress.raise_if_cancelled()
            return minimizer.minimize(
                shapes, scene, weights, moved[start : start + size], evaluations
            )

        return moved, np.concatenate(list(self.cores.map(run, range(0, len(moved), size))))


def link_indices(links: Links) -> Ints:
    """Return (n_alternatives,) the link that each belongs to."""
    return np.repeat(np.arange(len(links.bounds)), np.diff(links.starts))


def build_problem(
    bodies: list[Body], links: Sequence[Link], score: Score, progress: Progress, cores: Executor
) -> Problem:
    """Take bodies with distinct chain names, and links between their residues."""
    owner = {site: (k, row) for k, body in enumerate(bodies) for site, row in body.sites.items()}
    pairs = [pair for link in links for pair in link.pairs]
    ends = np.array([[owner[first], owner[second]] for first, second in pairs])
    chosen = np.array([link.chosen for link in links])
    starts = np.cumsum([0, *(len(link.pairs) for link in links)])
    points = np.array([[bodies[k].ca[row] for k, row in pair] for pair in ends])
    bounds = np.array([link.max_distance for link in links], float)
    # A link that one body meets by itself says nothing of the arrangement.
    spans = np.linalg.norm(points[:, 0] - points[:, 1], axis=1)
    inner = np.minimum.reduceat(
        np.where(ends[:, 0, 0] == ends[:, 1, 0], spans, np.inf), starts[:-1]
    )
    arrays = Links(
        starts=starts,
        bodies=np.ascontiguousarray(ends[..., 0]),
        points=points,
        slack=np.array([sum(bodies[k].slack[row] for k, row in pair) for pair in ends]),
        bounds=bounds,
        doubts=np.where(chosen, _CONTACT_DOUBT, _DOUBT),
        weights=np.where(chosen, _CONTACT_WEIGHT, 1.0) * (inner > bounds),
    )
    return Problem(
        bodies=bodies,
        links=arrays,
        ends=ends[..., 1],
        chosen=chosen,
        score=score,
        progress=progress,
        cores=cores,
    )
