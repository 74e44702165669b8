"""Joining two groups of bodies, each of which keeps its own pose."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from foldlink.core.arrays import Floats, Ints
from foldlink_assembly.kernel.minimizer import grid_energies
from foldlink_assembly.model.neighbours import distinct_rows
from foldlink_assembly.model.transforms import IDENTITY, compose, relative, rmsd_coordinates
from foldlink_assembly.parameters.sampling import Funnel
from foldlink_assembly.sampling.libraries import Libraries
from foldlink_assembly.scoring.problem import Problem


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
        seen = relative(self.poses[:, :1], self.poses)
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
        seen = relative(self.poses[:, sizes.argmax(), None], self.poses)
        shares = sizes / (sizes.sum() - sizes.max())
        coordinates = [
            np.sqrt(shares[place]) * rmsd_coordinates(seen[:, place], problem.bodies[body].ca)
            for place, body in enumerate(self.members)
        ]
        return self.take(distinct_rows(np.hstack(coordinates), radius))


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
    """Set a group of bodies on another in many ways, taken from the libraries of their pairs.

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
    members, rules = apart.members, problem.parameters.joining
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
    drawn = np.argsort(ranks, axis=None, kind="stable")[
        : funnel.drawn * 12 // max(len(members), 12)
    ]
    parents, options = np.unravel_index(drawn, ranks.shape)
    poses = apart.poses[parents]
    targets = compose(apart.poses[parents, fixed[options]], transforms[options])
    group = relative(apart.poses[parents, moving[options], None], poses[:, n_fixed:])
    poses[:, n_fixed:] = compose(targets[:, None], group)

    scene = problem.group_scene(members, n_fixed)
    costs = apart.interfaces[parents] + pair_scores[options]
    costs += problem.term_energies(problem.scene(members, []), poses)
    groups = parents if funnel.evenly else np.zeros_like(parents)
    kept = _best_of_each(costs, groups, funnel.checked)
    collisions = grid_energies(problem.grids.shapes, scene, poses[kept]).clip(0)
    # A slight collision with a third body can be minimized away.
    kept = kept[
        _best_of_each(
            costs[kept] + rules.collision_weight * collisions, groups[kept], funnel.minimized
        )
    ]
    poses, _ = problem.minimize(scene, poses[kept], rules.evaluations)
    interfaces = apart.interfaces[parents[kept]] + scores_across(problem, members, n_fixed, poses)
    return Assemblies.scored(problem, members, poses, interfaces).distinct(problem)


def scores_across(problem: Problem, members: Sequence[int], n_fixed: int, poses: Floats) -> Floats:
    """Return (n_poses,) the scores of the interfaces between the first `n_fixed` and the rest."""
    pairs = itertools.product(range(n_fixed), range(n_fixed, len(members)))
    return problem.interface_scores(members, poses, list(pairs))


def _best_of_each(costs: Floats, groups: Ints, count: int) -> Ints:
    """Pick `count` of (n,) candidates: each group's cheapest, then each one's next, and so on."""
    order = np.lexsort([costs, groups])
    ranks = np.arange(len(order)) - groups[order].searchsorted(groups[order])
    return order[np.argsort(ranks, kind="stable")[:count]]
