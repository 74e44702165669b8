"""Moves on a whole complex: cut it in two, and join the two parts anew.

A population of different poses goes through every such cut, and its best survive. So a subunit or
a sub-assembly that was placed wrongly early on is placed again in the light of all the others.
"""

import itertools
from collections.abc import Sequence

import numpy as np
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree

from foldlink.core.arrays import Floats
from foldlink_assembly.model.transforms import TRANSLATION
from foldlink_assembly.sampling.grooves import dock_against_rest
from foldlink_assembly.sampling.joining import Assemblies, join, pooled, scores_across
from foldlink_assembly.sampling.libraries import Libraries
from foldlink_assembly.scoring.problem import Problem


class Revision:
    """Improves the poses of a whole complex.

    Attributes:
        population: The best poses that differ from each other, over all bodies in their order.
        seen: The best poses that each move has made.
    """

    def __init__(
        self, problem: Problem, libraries: Libraries, start: Assemblies, core: Sequence[int] = ()
    ) -> None:
        """Start from some poses. The bodies in `core` keep their places relative to each other."""
        self._problem, self._libraries, self._core = problem, libraries, set(core)
        self._rules, self._funnel = problem.parameters.revision, problem.parameters.joining.narrow
        self.population = self._survivors([start])
        self.seen = [start]

    def sweep(self, half: int | None = None) -> float:
        """Try every cut on the whole population. Returns how far its mean energy fell, kT."""
        before, cuts = self.population.energies.mean(), self._cuts()
        for done, moving in enumerate(cuts):
            self._problem.progress.report("revising the complex", done / len(cuts))
            apart, n_fixed = self._cut(self.population, moving)
            if joined := join(self._problem, self._libraries, apart, n_fixed, self._funnel, half):
                self._admit(joined)
        return float(before - self.population.energies.mean())

    def relax(self) -> None:
        """Minimize the population with all its bodies free at once."""
        problem, poses = self._problem, self.population.poses
        held = self._core or ({} if problem.is_in_frame else {problem.largest})
        free = [body for body in problem.everyone if body not in held]
        poses, _ = problem.minimize(
            problem.scene(problem.everyone, free), poses, self._rules.evaluations
        )
        self._admit(Assemblies.scored(problem, problem.everyone, poses))

    def alternatives(self, starts: int, rng: np.random.Generator) -> list[Assemblies]:
        """Find for each cut of the best pose the other places that its part could have.

        A part whose place is in doubt is also docked against all the rest, from `starts` poses.
        """
        problem, found, cuts = self._problem, [], self._cuts()
        large = problem.parameters.large
        is_large = len(problem.conformers) > large.most_subunits and not problem.frame
        most = large.most_docked_together if is_large else len(problem.bodies)
        for done, moving in enumerate(cuts):
            problem.progress.report("docking each part against the rest", done / len(cuts))
            best = self.population.take(slice(1))
            apart, n_fixed = self._cut(best, moving)
            joined = join(problem, self._libraries, apart, n_fixed, self._funnel)
            places = pooled([best, joined]) if joined else best
            others = places.distinct(problem, self._rules.different_pose).energies[1:2]
            is_settled = (others > places.energies[0] + self._rules.settled_from).any()
            if starts and len(moving) <= most and not is_settled:
                places = pooled([places, dock_against_rest(problem, apart, n_fixed, starts, rng)])
            self._admit(places)
            found.append(places.distinct(problem, self._rules.different_pose))
        return found

    def _admit(self, newcomers: Assemblies) -> None:
        self.seen.append(newcomers.take(slice(10 * self._rules.population)))
        self.population = self._survivors([self.population, self.seen[-1]])

    def _survivors(self, parts: Sequence[Assemblies]) -> Assemblies:
        """Keep the best poses, and the best of other architectures, which may yet catch up."""
        every = pooled(parts)
        best = every.distinct(self._problem, self._rules.different_pose).take(
            slice(self._rules.population // 2)
        )
        others = every.distinct_overall(self._problem, self._rules.different_pose).take(
            slice(self._rules.population)
        )
        return pooled([best, others]).distinct(self._problem).take(slice(self._rules.population))

    def _cut(self, whole: Assemblies, moving: Sequence[int]) -> tuple[Assemblies, int]:
        """List the `moving` bodies last, and take their interfaces with the rest off the score."""
        fixed = [body for body in whole.members if body not in moving]
        apart = whole.reordered([*fixed, *moving])
        across = scores_across(self._problem, apart.members, len(fixed), apart.poses)
        return apart._replace(interfaces=apart.interfaces - across), len(fixed)

    def _cuts(self) -> list[list[int]]:
        """List what to move: each body, and each branch of the tree of strongest interfaces."""
        problem = self._problem
        tree = minimum_spanning_tree(self._weakness(self.population.poses[0])).toarray()
        cuts: set[tuple[int, ...]] = {(body,) for body in problem.everyone}
        for a, b in zip(*tree.nonzero(), strict=True):
            severed = tree.copy()
            severed[a, b] = 0
            side = connected_components(severed, directed=False)[1]
            sides = [tuple(np.flatnonzero(side == side[end]).tolist()) for end in (a, b)]
            cuts.add(min(sides, key=lambda group: (not self._core.isdisjoint(group), len(group))))
        return [
            list(cut)
            for cut in sorted(cuts, key=lambda c: (-len(c), c))
            if self._core.isdisjoint(cut)
        ]

    def _weakness(self, pose: Floats) -> Floats:
        """Return (n_bodies, n_bodies) positive values that are lower the better two bodies bind."""
        problem, centres = self._problem, pose[TRANSLATION]
        distances = np.linalg.norm(centres[:, None] - centres, axis=2)
        extents = problem.grids.shapes.extents[problem.shapes]
        weakness: Floats = np.triu(1000 + distances / 100, 1)
        for a, b in itertools.combinations(problem.everyone, 2):
            if distances[a, b] < extents[a] + extents[b]:
                score = problem.interface_scores([a, b], pose[None, [a, b]])[0]
                weakness[a, b] += np.clip(score, -900, 0) - 10 * problem.in_one_subunit(a, b)
        return weakness
