"""Libraries: the likely poses of each pair of bodies, from which larger complexes are built."""

import itertools
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from foldlink.core.arrays import Floats
from foldlink_assembly.model.restraints import link_indices
from foldlink_assembly.model.transforms import invert
from foldlink_assembly.sampling.pairwise import dock, proposed_poses
from foldlink_assembly.scoring.problem import Problem

_LIBRARY_SIZE = 250  # Poses kept for a pair of bodies.
_FULLY_DOCKED_PAIRS = 6  # With more pairs than this, they share as many starts.


class Library(NamedTuple):
    """The poses of a pair of bodies, best first."""

    transforms: Floats  # (n, 3, 4) of the second body, as seen from the first
    interfaces: Floats  # (n,) their scores, kT


class Libraries:
    """The libraries of a problem. Copies of a body share theirs."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._group = {body: k for k, copies in enumerate(problem.copies) for body in copies}
        self._libraries: dict[tuple[int, int, bool], Library] = {}
        links = link_indices(problem.links).tolist()
        joins = {
            (link, self._key(a, b))
            for link, pair in zip(links, problem.links.bodies.tolist(), strict=True)
            for a, b in (pair, pair[::-1])
            if a != b
        }
        self._link_counts = Counter(key for _, key in joins)

    def link_count(self, first: int, second: int) -> int:
        """Count the links that can join two bodies, or copies of them."""
        return self._link_counts[self._key(first, second)]

    def between(self, first: int, second: int) -> Library | None:
        """Return the library of two bodies, if they have one."""
        return self._libraries.get(self._key(first, second))

    def fill(
        self,
        members: Sequence[int],
        docked: Iterable[tuple[int, int]],
        starts: int,
        rng: np.random.Generator,
    ) -> None:
        """Dock some pairs, and gather for all pairs of `members` what the restraints propose."""
        problem = self._problem
        to_dock = self._distinct(docked)
        shared = starts * min(_FULLY_DOCKED_PAIRS, len(to_dock)) // max(len(to_dock), 1)
        pairs = to_dock | {
            key: pair
            for key, pair in self._distinct(itertools.combinations(members, 2)).items()
            if key not in to_dock
        }
        for done, (key, (receptor, ligand)) in enumerate(pairs.items()):
            poses = proposed_poses(problem, receptor, ligand)
            if key in to_dock:
                problem.progress.report("docking pairs of subunits", done / len(to_dock))
                minima = dock(problem, receptor, ligand, max(shared, starts // 3), rng)
                poses = np.concatenate([minima[: 3 * _LIBRARY_SIZE], poses])
            if len(poses):
                self._add(receptor, ligand, poses)

    def _add(self, receptor: int, ligand: int, poses: Floats) -> None:
        problem = self._problem
        interfaces = problem.interface_scores([receptor, ligand], poses)
        restraints = problem.restraint_energies(problem.scene([receptor, ligand], [1]), poses)
        best = np.argsort(interfaces + restraints, kind="stable")[:_LIBRARY_SIZE]
        transforms = poses[best, 1]
        self._libraries[self._key(ligand, receptor)] = Library(invert(transforms), interfaces[best])
        self._libraries[self._key(receptor, ligand)] = Library(transforms, interfaces[best])

    def _distinct(self, pairs: Iterable[tuple[int, int]]) -> dict[object, tuple[int, int]]:
        """Keep one of all pairs that are copies of each other, with its receptor first."""
        found: dict[object, tuple[int, int]] = {}
        for a, b in pairs:
            receptor, ligand = sorted((a, b), key=self._problem.shapes.__getitem__)
            found.setdefault(min(self._key(a, b), self._key(b, a)), (receptor, ligand))
        return found

    def _key(self, first: int, second: int) -> tuple[int, int, bool]:
        return self._group[first], self._group[second], self._problem.in_one_subunit(first, second)
