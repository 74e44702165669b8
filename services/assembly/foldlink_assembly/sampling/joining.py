"""Joining two groups of bodies, each of which keeps its own pose."""

import functools
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from foldlink.core.arrays import Floats, Ints
from foldlink_assembly.evidence.distances import joining_links, only_links
from foldlink_assembly.evidence.term import HasPlaces
from foldlink_assembly.kernel.minimizer import curve_energies, grid_energies, mean_energies
from foldlink_assembly.model.neighbours import distinct_rows
from foldlink_assembly.model.poses import Pose
from foldlink_assembly.model.transforms import (
    IDENTITY,
    TRANSLATION,
    compose,
    relative,
    rmsd_coordinates,
)
from foldlink_assembly.parameters.sampling import Funnel
from foldlink_assembly.sampling.libraries import Libraries
from foldlink_assembly.sampling.starts import lowest
from foldlink_assembly.scoring.problem import Problem

_SORTED_ALONG = np.array([0.48, 0.6, 0.64])  # Any direction that is no axis of a symmetry.
_COSTED_AT_ONCE = 2000  # Candidates for one core at a time.
_CHECKED_AT_ONCE = 100


class Assemblies(NamedTuple):
    """Poses of some bodies, best first."""

    members: list[int]
    poses: Floats  # (n_poses, n_members, 3, 4)
    interfaces: Floats  # (n_poses,) the scores of their interfaces, kT
    energies: Floats  # (n_poses,) those and the terms among the members, kT

    @classmethod
    def of_body(cls, body: int) -> "Assemblies":
        """Return the one pose of a single body."""
        return cls([body], IDENTITY[None, None], np.zeros(1), np.zeros(1))

    @classmethod
    def scored(
        cls,
        problem: Problem,
        members: Sequence[int],
        poses: Floats,
        interfaces: Floats | None = None,
    ) -> "Assemblies":
        """Order (n_poses, n_members, 3, 4) poses. Their `interfaces` are scored if not given."""
        if interfaces is None:
            interfaces = problem.interface_scores(members, poses)
        energies = interfaces + problem.full_energies(members, poses)
        return cls(list(members), poses, interfaces, energies).in_order()

    def take(self, rows: Ints | slice) -> "Assemblies":
        """Keep some of the poses."""
        return Assemblies(
            self.members, self.poses[rows], self.interfaces[rows], self.energies[rows]
        )

    def in_order(self) -> "Assemblies":
        """Sort the poses by their energy."""
        return self.take(np.argsort(self.energies, kind="stable"))

    def reordered(self, members: Sequence[int]) -> "Assemblies":
        """List the same bodies in another order."""
        columns = [self.members.index(body) for body in members]
        return self._replace(
            members=list(members), poses=np.ascontiguousarray(self.poses[:, columns])
        )

    def distinct(self, problem: Problem, radius: float | None = None) -> "Assemblies":
        """Drop each pose that is the same as a better one, or within some Å of it."""
        radius = radius or problem.parameters.joining.same_pose
        seen = self._seen_from(problem, 0)
        coordinates = [
            rmsd_coordinates(seen[:, place], problem.bodies[body].ca)
            for place, body in enumerate(self.members)
        ]
        return self.take(distinct_rows(np.hstack(coordinates), radius))

    def distinct_overall(self, problem: Problem, radius: float) -> "Assemblies":
        """As `distinct`, but by the RMSD of all residues outside the largest body.

        Poses that differ only in a small part thus count as one.
        """
        sizes = np.array([len(problem.bodies[body].ca) for body in self.members])
        seen = self._seen_from(problem, int(sizes.argmax()))
        shares = sizes / (sizes.sum() - (0 if problem.is_in_frame else sizes.max()))
        coordinates = [
            np.sqrt(shares[place]) * rmsd_coordinates(seen[:, place], problem.bodies[body].ca)
            for place, body in enumerate(self.members)
        ]
        return self.take(distinct_rows(np.hstack(coordinates), radius))

    def _seen_from(self, problem: Problem, place: int) -> Floats:
        """Return the poses as they compare: with one member held still, or in a term's frame.

        There the copies of a body are put in the order in which they lie along a line.
        """
        if not problem.is_in_frame:
            return relative(self.poses[:, place, None], self.poses)
        seen = self.poses.copy()
        for group in problem.copies:
            if len(own := [k for k, body in enumerate(self.members) if body in group]) > 1:
                order = np.argsort(seen[:, own][TRANSLATION] @ _SORTED_ALONG)
                seen[:, own] = np.take_along_axis(seen[:, own], order[..., None, None], axis=1)
        return seen


def pooled(parts: Sequence[Assemblies]) -> Assemblies:
    """Put together poses of the same bodies."""
    members = sorted(parts[0].members)
    _, poses, interfaces, energies = zip(*(part.reordered(members) for part in parts), strict=True)
    return Assemblies(members, *map(np.concatenate, (poses, interfaces, energies))).in_order()


def join(
    problem: Problem,
    libraries: Libraries,
    apart: Assemblies,
    n_fixed: int,
    funnel: Funnel,
    half: int | None = None,
) -> Assemblies | None:
    """Set a group of bodies on another in many ways: those of their pairs' libraries, and in a
    map those that fit the density which the fixed group leaves.

    Args:
        problem: It holds the bodies.
        libraries: The poses of pairs.
        apart: Poses of the fixed group and then the moving one, best first. Where the two lie
            relative to each other means nothing, and `interfaces` has none that are between them.
        n_fixed: The size of the first group.
        funnel: How many candidates to try.
        half: Use only what this half of the sampling found.

    Returns:
        The joined poses, or None if no body of one group has a library with one of the other.
    """
    sources = [
        _from_libraries(libraries, apart, n_fixed, funnel, half),
        _from_frame(problem, apart, n_fixed, half),
    ]
    joined = [_funnelled(problem, apart, n_fixed, funnel, one) for one in sources if one]
    if not joined:
        return None
    both = Assemblies(apart.members, *map(np.concatenate, list(zip(*joined, strict=True))[1:]))
    return both.in_order().distinct(problem)


class _Candidates(NamedTuple):
    """Ways to set the moving group on the fixed one."""

    parents: Ints  # (n,) the pose that each is made from
    leaders: Ints  # (n,) the place among the members of a moving body,
    targets: Floats  # (n, 3, 4) and where that is to lie
    scores: Floats  # (n,) what is known so far of the new interfaces, kT


def _from_libraries(
    libraries: Libraries, apart: Assemblies, n_fixed: int, funnel: Funnel, half: int | None
) -> _Candidates | None:
    members = apart.members
    usable = {
        (fixed, moving): library
        for fixed, moving in itertools.product(range(n_fixed), range(n_fixed, len(members)))
        if (library := libraries.between(members[fixed], members[moving], half))
    }
    if not usable:
        return None
    sizes = [len(library.transforms) for library in usable.values()]
    fixed, moving = np.repeat(list(usable), sizes, axis=0).T
    transforms, pair_scores, *_ = map(np.concatenate, zip(*usable.values(), strict=True))
    # The scores lack the links to third bodies, so candidates are drawn by their two ranks.
    library_ranks = np.concatenate([np.arange(1, size + 1) for size in sizes])
    ranks = np.outer(np.arange(1, len(apart.poses) + 1), library_ranks)
    drawn = lowest(ranks.ravel(), funnel.drawn * 12 // max(len(members), 12) or 1)
    drawn = drawn[np.argsort(ranks.flat[drawn], kind="stable")]
    parents, options = np.unravel_index(drawn, ranks.shape)
    targets = compose(apart.poses[parents, fixed[options]], transforms[options])
    return _Candidates(parents, moving[options], targets, pair_scores[options])


def _from_frame(
    problem: Problem, apart: Assemblies, n_fixed: int, half: int | None
) -> _Candidates | None:
    """Ask a map where the moving group fits beside the best poses, and try that in all of them."""
    if not (problem.is_in_frame and isinstance(problem.frame, HasPlaces)):
        return None
    rules, bodies = problem.parameters.map_search, [problem.bodies[k] for k in apart.members]
    fixed = apart.reordered(apart.members[:n_fixed]).distinct_overall(problem, rules.different_pose)
    found = []
    for own in fixed.poses[: rules.scanned]:
        pose = np.concatenate([own, apart.poses[0, n_fixed:]])
        moves = problem.frame.places(Pose(bodies, pose), n_fixed, 2 if half is None else half)
        found.append(compose(moves[: rules.places], pose[n_fixed]))
    targets = np.concatenate(found)
    parents, options = np.indices((len(apart.poses), len(targets))).reshape(2, -1)
    return _Candidates(parents, np.full_like(parents, n_fixed), targets[options], 0.0 * parents)


def _funnelled(
    problem: Problem, apart: Assemblies, n_fixed: int, funnel: Funnel, candidates: _Candidates
) -> Assemblies:
    """Judge candidates in ever dearer ways, and minimize and score the best."""
    members, rules, parents = apart.members, problem.parameters.joining, candidates.parents
    poses = apart.poses[parents]
    group = relative(apart.poses[parents, candidates.leaders, None], poses[:, n_fixed:])
    poses[:, n_fixed:] = compose(candidates.targets[:, None], group)

    scene = problem.group_scene(members, apart.poses, n_fixed)
    costs = apart.interfaces[parents] + candidates.scores
    # The links within either group cost what they do in the pose that a candidate is made from.
    links = problem.links_among(members)
    within = only_links(links, ~joining_links(links, n_fixed))
    on_curves = problem.in_parts(
        functools.partial(curve_energies, scene.links), poses, _COSTED_AT_ONCE
    )
    on_curves += curve_energies(within, np.ascontiguousarray(apart.poses))[parents]
    costs += mean_energies(on_curves) + problem.other_energies(members, poses)
    groups = parents if funnel.evenly else np.zeros_like(parents)
    kept = _best_of_each(costs, groups, funnel.checked)
    collide = functools.partial(grid_energies, problem.grids.shapes, scene)
    collisions = problem.in_parts(collide, poses[kept], _CHECKED_AT_ONCE).clip(0)
    # A slight collision with a third body can be minimized away.
    kept = kept[
        _best_of_each(
            costs[kept] + rules.collision_weight * collisions, groups[kept], funnel.minimized
        )
    ]
    poses, _ = problem.minimize(scene, poses[kept], rules.evaluations)
    interfaces = apart.interfaces[parents[kept]] + scores_across(problem, members, n_fixed, poses)
    return Assemblies.scored(problem, members, poses, interfaces)


def scores_across(problem: Problem, members: Sequence[int], n_fixed: int, poses: Floats) -> Floats:
    """Return (n_poses,) the scores of the interfaces between the first `n_fixed` and the rest."""
    pairs = itertools.product(range(n_fixed), range(n_fixed, len(members)))
    return problem.interface_scores(members, poses, list(pairs))


def _best_of_each(costs: Floats, groups: Ints, count: int) -> Ints:
    """Pick `count` of (n,) candidates: each group's cheapest, then each one's next, and so on."""
    order = np.lexsort([costs, groups])
    ranks = np.arange(len(order)) - groups[order].searchsorted(groups[order])
    return order[np.argsort(ranks, kind="stable")[:count]]
