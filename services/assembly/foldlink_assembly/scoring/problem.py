"""An assembly problem: rigid bodies and terms, with the ways to score and minimize poses.

While a complex is being built, its poses are arrays of (n_poses, n_members, 3, 4) transforms, where
the members are some or all of the problem's bodies. The compiled loops read them without a copy.
"""

import functools
import itertools
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from foldlink.core.arrays import Floats, Ints
from foldlink.core.progress import Progress
from foldlink_assembly.evidence.distances import (
    DistanceTerm,
    concatenate,
    joining_links,
    link_indices,
    only_links,
    without_idle_alternatives,
)
from foldlink_assembly.evidence.interfaces.potential import CHARGE_REACH
from foldlink_assembly.evidence.interfaces.score import (
    CLASH,
    interface_features,
    score_interfaces,
    to_cells,
)
from foldlink_assembly.evidence.joints import Connectivity
from foldlink_assembly.evidence.term import HasFrame, HasGradient, Term
from foldlink_assembly.kernel import minimizer
from foldlink_assembly.kernel.contacts import Cells
from foldlink_assembly.kernel.energy import USUAL_YIELD, DistanceBounds, Scene, Weights
from foldlink_assembly.model.bodies import RigidBody
from foldlink_assembly.model.poses import Poses
from foldlink_assembly.model.table_cache import TableCache
from foldlink_assembly.model.transforms import (
    IDENTITY,
    ROTATION,
    TRANSLATION,
    compose,
    invert,
    relative,
)
from foldlink_assembly.parameters import Parameters
from foldlink_assembly.scoring.grids import Grids, build_grids

_MINIMIZED_AT_ONCE = 500  # Interfaces for one core at a time.
_FEWEST_MINIMIZED = 4  # Poses, since a call has a cost of its own.
_FEWEST_PARTS = 4
_SCORED_AT_ONCE = 100  # Poses for one core at a time.
_OF_THE_BODIES = "shapes", "grids", "cells"  # Properties that no term changes.
_NOTHING_OUTSIDE = minimizer.Outside(np.empty(0), np.empty((0, 0, 6)))


class _InThisThread(Executor):
    """Runs each task at once."""

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_result(function(*args, **kwargs))
        return future


@dataclass(frozen=True, kw_only=True, eq=False)
class Problem:
    """Rigid bodies to place, and all that is known about where they lie.

    Attributes:
        bodies: The rigid bodies.
        conformers: For each subunit, the conformer that its bodies are from.
        terms: Those that steer the search. Their links and proposals must join all the bodies.
        late_terms: Those that weigh only the final poses.
        frame: The term, if any, that has a frame of its own. It joins the `terms` in `in_frame`.
        symmetry: The size of the point group that the user imposes.
        has_second_stage: Whether the best poses settle, and are scored anew.
        interface_weight: The factor on the final scores of the interfaces.
        parameters: The numbers that steer the search.
        progress: Takes reports, and says when to stop.
        cores: Runs the compiled loops. Results do not depend on its size.
        cache: Keeps the grids of bodies that other problems have too.
    """

    bodies: Sequence[RigidBody]
    conformers: tuple[int, ...] = ()
    terms: Sequence[Term]
    late_terms: Sequence[Term] = ()
    frame: HasFrame | None = None
    symmetry: int = 1
    has_second_stage: bool = False
    interface_weight: float = 1.0
    parameters: Parameters
    progress: Progress
    cores: Executor
    cache: TableCache = field(default_factory=TableCache)

    @property
    def everyone(self) -> list[int]:
        """All the bodies, as members."""
        return list(range(len(self.bodies)))

    @property
    def is_pair(self) -> bool:
        """Whether the bodies are those of two subunits."""
        return self.bodies[-1].subunit == 1

    @property
    def all_terms(self) -> list[Term]:
        """Every term that has a say in the final weights, apart from the interfaces."""
        waiting = [self.frame] if self.frame and not self.is_in_frame else []
        return [*self.terms, *waiting, *self.late_terms]

    @property
    def is_in_frame(self) -> bool:
        """Whether its poses lie in a term's frame, so that no body is held still."""
        return any(term is self.frame for term in self.terms)

    def in_frame(self) -> "Problem":
        """Return the problem for poses that `frame` has placed."""
        assert self.frame
        return self.with_frame(self.frame)

    def with_frame(self, frame: HasFrame) -> "Problem":
        """Return the problem for poses that lie in a term's frame, in place of any that it has."""
        return self._with_same_bodies(terms=[*self.out_of_frame().terms, frame], frame=frame)

    def out_of_frame(self) -> "Problem":
        """Return the problem for poses that `frame` has not placed."""
        return self._with_same_bodies(terms=[one for one in self.terms if one is not self.frame])

    @property
    def least_confidence_weight(self) -> float:
        """The confidence weight of the roughest subunit, from 0 to 1."""
        return min(body.confidence_weight for body in self.bodies if body.is_main)

    def in_one_subunit(self, first: int, second: int) -> bool:
        """Say whether two bodies are parts of the same subunit."""
        return self.bodies[first].subunit == self.bodies[second].subunit

    def given_leaders(self, pose: Floats) -> Ints:
        """Return (n_bodies,) the first body of its subunit on which each lies as it was given."""
        from_files = compose(pose, np.array([body.from_file for body in self.bodies]))
        subunits = np.array([body.subunit for body in self.bodies])
        unmoved = np.abs(from_files[:, None] - from_files).max(axis=(2, 3)) < 1e-4
        leaders: Ints = (unmoved & (subunits[:, None] == subunits)).argmax(axis=1)
        return leaders

    @functools.cached_property
    def distance_terms(self) -> list[DistanceTerm]:
        """The terms that the compiled loops know."""
        return [one for one in self.terms if isinstance(one, DistanceTerm)]

    @functools.cached_property
    def links(self) -> DistanceBounds:
        """The bounds of all distance terms, in their order."""
        return concatenate([term.bounds for term in self.distance_terms])

    @functools.cached_property
    def shapes(self) -> list[int]:
        """For each body, its place among the distinct ones, which are ordered largest first."""
        ordered = sorted(self.bodies, key=lambda body: (-len(body.positions), body.digest))
        digests = list(dict.fromkeys(body.digest for body in ordered))
        return [digests.index(body.digest) for body in self.bodies]

    @functools.cached_property
    def copies(self) -> list[list[int]]:
        """Group the bodies that can change places: those of one shape that have the same links.

        The groups are ordered largest body first.
        """
        ends: list[set[tuple[int, int, int]]] = [set() for _ in self.bodies]
        for number, term in enumerate(self.distance_terms):
            if not isinstance(term, Connectivity):  # Each copy has linkers of its own.
                links = link_indices(term.bounds).repeat(2).tolist()
                owners = term.bounds.bodies.ravel().tolist()
                rows = term.residues.ravel().tolist()
                for link, body, row in zip(links, owners, rows, strict=True):
                    ends[body].add((number, link, row))
        groups: dict[object, list[int]] = {}
        for body, shape in enumerate(self.shapes):
            groups.setdefault((shape, frozenset(ends[body])), []).append(body)
        return sorted(groups.values(), key=lambda group: self.shapes[group[0]])

    def copies_of(self, body: int) -> list[int]:
        """Return the bodies that can change places with one, and itself."""
        return next(group for group in self.copies if body in group)

    @functools.cached_property
    def largest_copies(self) -> list[int]:
        """The largest of the bodies that stand for a subunit, and its copies."""
        return next(group for group in self.copies if self.bodies[group[0]].is_main)

    @property
    def largest(self) -> int:
        """The body that is held still while the others move, unless a term has a frame."""
        return self.largest_copies[0]

    @functools.cached_property
    def grids(self) -> Grids:
        """The tables of the distinct bodies."""
        distinct = [self.bodies[self.shapes.index(k)] for k in range(max(self.shapes) + 1)]
        # The larger of two bodies is the receptor, so the smallest is one only to its own copy.
        is_receptor = [True] * (len(distinct) - 1) + [self.shapes.count(len(distinct) - 1) > 1]
        return build_grids(distinct, is_receptor, self.parameters, self.progress, self.cache)

    @functools.cached_property
    def cells(self) -> list[Cells]:
        """Each body's atoms, sorted for the interface score."""
        return list(map(to_cells, self.bodies))

    @functools.cached_property
    def whole_scene(self) -> Scene:
        """All bodies, of which the largest is held still, unless they lie in a term's frame."""
        movers = [body for body in self.everyone if self.is_in_frame or body != self.largest]
        return self.scene(self.everyone, movers)

    def scene(
        self, members: Sequence[int], movers: Sequence[int], rotations: Floats = IDENTITY[None]
    ) -> Scene:
        """Describe some of the bodies to the compiled minimizer.

        Args:
            members: The bodies in the scene.
            movers: The places in `members` of those that move.
            rotations: (order, 3, 4) those of a point group. `members` then has that many equal
                runs, each the image of the first under one of them.
        """
        order = len(rotations)
        unit = len(members) // order
        shapes = np.array(self.shapes)[list(members)]
        follows = np.full(unit, -1)
        follows[list(movers)] = np.arange(len(movers))
        a, b = np.triu_indices(len(members), 1)
        pairs = np.column_stack([a, b])[
            (a < unit) & ((follows[a % unit] >= 0) | (follows[b % unit] >= 0))
        ]
        pairs = np.where(
            (shapes[pairs[:, 0]] <= shapes[pairs[:, 1]])[:, None], pairs, pairs[:, ::-1]
        )
        turns = np.repeat(rotations, unit, axis=0)
        return Scene(
            members=np.array(members, np.int64),
            shapes=shapes,
            movers=np.array(movers, np.int64),
            follows=np.tile(follows, order),
            turns=np.ascontiguousarray(turns[ROTATION]),
            pairs=np.ascontiguousarray(pairs, np.int64),
            # An interface with an image is listed from both sides, but should count once.
            shares=np.where(pairs.max(axis=1) < unit, 1.0, 0.5),
            links=self.links_among(members),
        )

    def group_scene(self, members: Sequence[int], poses: Floats, n_fixed: int) -> Scene:
        """Describe some bodies, of which the first `n_fixed` stay and the others move as one.

        In themselves, the two groups must lie as in one of (n_poses, n_members, 3, 4) `poses`.
        """
        scene = self.scene(members, range(n_fixed, len(members)))
        across = (scene.pairs < n_fixed).any(axis=1)
        changing = only_links(scene.links, joining_links(scene.links, n_fixed))
        return scene._replace(
            movers=scene.movers[:1],
            follows=np.minimum(scene.follows, 0),
            pairs=scene.pairs[across],
            shares=scene.shares[across],
            links=without_idle_alternatives(changing, poses, n_fixed),
        )

    def on_one_core(self) -> "Problem":
        """Return the same problem for a task that is itself run on one of the cores."""
        alone = self._with_same_bodies(cores=_InThisThread())
        vars(alone).update(grids=self.grids, cells=self.cells, links=self.links)
        return alone

    def in_parts(self, function: Callable[[Any], Floats], rows: Floats | Ints, size: int) -> Floats:
        """Apply a function to so many rows at a time, on all cores, and join what it returns."""
        if len(rows) <= size:
            return function(rows)
        parts = (rows[first : first + size] for first in range(0, len(rows), size))
        return np.concatenate(list(self.cores.map(function, parts)))

    def without_terms(self) -> "Problem":
        """Return the same bodies, with nothing known of where they lie."""
        return self._with_same_bodies(terms=(), late_terms=(), frame=None)

    def _with_same_bodies(self, **changes: Any) -> "Problem":
        """Return a changed problem that keeps what has been worked out for the bodies."""
        changed = replace(self, **changes)
        vars(changed).update({k: v for k, v in vars(self).items() if k in _OF_THE_BODIES})
        return changed

    def interface_scores(
        self, members: Sequence[int], poses: Floats, pairs: Sequence[tuple[int, int]] = ()
    ) -> Floats:
        """Apply the fitted interface score.

        Args:
            members: The bodies that are placed.
            poses: (n_poses, n_members, 3, 4).
            pairs: The places in `members` of the interfaces to score; all of them if empty.

        Returns:
            (n_poses,) sums in kT. Lower is better.
        """
        places = np.array(
            pairs or list(itertools.combinations(range(len(members)), 2)), int
        ).reshape(-1, 2)
        centres, extents = poses[TRANSLATION], self._extents[list(members)]
        gaps = np.linalg.norm(centres[:, places[:, 0]] - centres[:, places[:, 1]], axis=2)
        is_near = gaps < extents[places].sum(axis=1) + CHARGE_REACH
        tasks = [
            (
                sorted(places[k].tolist(), key=lambda place: self.shapes[members[place]]),
                rows[first : first + _SCORED_AT_ONCE],
            )
            for k in np.flatnonzero(is_near.any(axis=0))
            for rows in [np.flatnonzero(is_near[:, k])]
            for first in range(0, len(rows), _SCORED_AT_ONCE)
        ]
        cells = self.cells

        def run(task: tuple[list[int], Ints]) -> Floats:
            self.progress.raise_if_cancelled()
            (first, second), rows = task
            transforms = relative(poses[rows, first], poses[rows, second])
            receptor, ligand = members[first], members[second]
            features = interface_features(cells[receptor], cells[ligand], transforms)
            return self._pair_score(receptor, ligand, features)

        scores, each = np.zeros(len(poses)), self.cores.map if len(tasks) > 1 else map
        for (_, rows), found in zip(tasks, each(run, tasks), strict=True):
            scores[rows] += found
        return scores

    def term_energies(self, scene: Scene, poses: Floats) -> Floats:
        """Return (n_poses,) what all `terms` cost in kT, as the search sees them."""
        links = minimizer.link_energies(scene.links, np.ascontiguousarray(poses))
        return links + self.other_energies(scene.members, poses)

    def full_energies(self, members: Sequence[int], poses: Floats) -> Floats:
        """As `term_energies`, but once all bodies are placed, by each term's whole likelihood.

        That also infers each table's spread and share of false links, which the search holds fixed.
        """
        if len(members) < len(self.bodies):
            return self.term_energies(self.scene(members, []), poses)
        in_order = np.ascontiguousarray(poses[:, np.argsort(members)])
        return _energies(self.terms, Poses(self.bodies, in_order))

    @functools.cached_property
    def other_terms(self) -> list[Term]:
        """The terms that the compiled loops do not know."""
        return [one for one in self.terms if not isinstance(one, DistanceTerm)]

    def other_energies(self, members: Sequence[int] | Ints, poses: Floats) -> Floats:
        """Return (n_poses,) what those terms cost, kT."""
        return _energies(self.other_terms, Poses([self.bodies[k] for k in members], poses))

    def minimize(
        self, scene: Scene, poses: Floats, evaluations: int, pull: float = 0.0
    ) -> tuple[Floats, Floats]:
        """Move the bodies downhill in the search's potential and the terms that have a gradient.

        Args:
            scene: Which bodies move.
            poses: (n_poses, n_members, 3, 4) starts.
            evaluations: The most times to compute the energy of each pose.
            pull: kT per Å that draws all bodies towards each other.

        Returns:
            The minimized poses, and (n_poses,) their energies under all terms, kT.
        """
        moved, energies = np.array(poses, np.float64, order="C"), np.empty(len(poses))
        bodies = [self.bodies[k] for k in scene.members]
        size = _MINIMIZED_AT_ONCE // max(len(scene.pairs), 1) or 1
        pulling = [term for term in self.other_terms if isinstance(term, HasGradient)]
        if not pulling:  # The few poses of a join are shared out too.
            size = min(max(size, _FEWEST_MINIMIZED), -(-len(poses) // _FEWEST_PARTS) or 1)
        steps = self.parameters.minimizer
        shapes = self.grids.shapes
        strides = minimizer.Strides(steps.longest_step, steps.first_curvature, steps.least_gain)
        advance = functools.partial(
            minimizer.minimize, shapes, scene, Weights(1.0, 1.0, pull), strides
        )

        def run(start: int) -> None:
            self.progress.raise_if_cancelled()
            some, reached = moved[start : start + size], energies[start : start + size]
            descents = minimizer.Descents.starting_at(shapes, scene, some if pulling else some[:1])
            if not pulling:
                advance(some, reached, descents, _NOTHING_OUTSIDE, 0, evaluations)
                return
            outside = minimizer.Outside(np.empty(len(some)), np.empty((*some.shape[:2], 6)))
            for made in range(evaluations):
                if not len(rows := descents.unfinished()):
                    break
                trials = Poses(bodies, descents.trials[rows])
                outside.wrenches[rows] = -sum(term.gradient(trials) for term in pulling)
                outside.energies[rows] = _energies(pulling, trials)
                advance(some, reached, descents, outside, made, made + 1)

        list(self.cores.map(run, range(0, len(moved), size)))
        rest = [term for term in self.other_terms if not isinstance(term, HasGradient)]
        return moved, energies + _energies(rest, Poses(bodies, moved))

    def minimize_jointly(self, poses: Poses, pull: float = 0.0) -> Poses:
        """Minimize poses of all the bodies, which may have been found for other conformers."""
        evaluations = self.parameters.docking.joint_evaluations
        moved, _ = self.minimize(self.whole_scene, poses.transforms, evaluations, pull)
        return Poses(self.bodies, moved)

    @functools.cached_property
    def _extents(self) -> Floats:
        return np.array([body.extent for body in self.bodies])

    @functools.cached_property
    def _trust(self) -> list[float]:
        return [
            max(body.confidence_weight, self.parameters.weighing.least_trust)
            for body in self.bodies
        ]

    def _pair_score(self, receptor: int, ligand: int, features: Floats) -> Floats:
        """Score (n, n_features) interfaces. Within a subunit only new overlaps count, since a
        term says what its given arrangement is worth."""
        if not self.in_one_subunit(receptor, ligand):
            # A pair's one factor is applied after its second stage of ranking. In a larger
            # complex, a rough subunit must not discount the interfaces of the others.
            trust = 1.0 if self.is_pair else min(self._trust[receptor], self._trust[ligand])
            return trust * score_interfaces(features, self.parameters)
        given = compose(self.bodies[receptor].from_file, invert(self.bodies[ligand].from_file))
        before = interface_features(self.cells[receptor], self.cells[ligand], given[None])
        overlaps: Floats = (features[:, CLASH] - before[:, CLASH]).clip(0)
        return self.parameters.potential.clash * overlaps

    def links_among(self, members: Sequence[int]) -> DistanceBounds:
        """Return the bounds between some bodies, which they count by their place in `members`."""
        place = np.full(len(self.bodies), -1)
        place[list(members)] = np.arange(len(members))
        bodies = place[self.links.bodies]
        inside = (bodies >= 0).all(axis=1)
        counts = np.bincount(link_indices(self.links)[inside], minlength=len(self.links.bounds))
        # A body that is not yet placed may make the link, at a usual length.
        elsewhere, kept = USUAL_YIELD * (1 - counts / np.diff(self.links.starts)), counts > 0
        return DistanceBounds(
            starts=np.cumsum([0, *counts[kept]]),
            bodies=bodies[inside],
            points=self.links.points[inside],
            slack=self.links.slack[inside],
            bounds=self.links.bounds[kept],
            floors=(self.links.floors + elsewhere)[kept],
            weights=self.links.weights[kept],
            heights=self.links.heights[kept],
            halves=self.links.halves[kept],
            widths=self.links.widths[kept],
        )


def _energies(terms: Sequence[Term], poses: Poses) -> Floats:
    """Return (n_poses,) what some terms cost together, kT."""
    return sum((-term.log_likelihood(poses) for term in terms), np.zeros(len(poses)))
