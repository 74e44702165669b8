"""Libraries: the likely poses of each pair of bodies, from which larger complexes are built."""

import itertools
import zlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree, shortest_path

from foldlink.core.arrays import Bools, Floats, Ints
from foldlink_assembly.config import SearchConfig
from foldlink_assembly.evidence.distances import link_indices
from foldlink_assembly.kernel.energy import SPACING
from foldlink_assembly.model.transforms import invert, relative
from foldlink_assembly.sampling.matching import outstanding_matches
from foldlink_assembly.sampling.pairwise import Minima, dock, proposed_poses
from foldlink_assembly.scoring.problem import Problem

_Key = tuple[int, int, bool]  # Two groups of copies, and whether the bodies are of one subunit.


class Library(NamedTuple):
    """The poses of a pair of bodies: outstanding matches of their shapes, and then best first."""

    transforms: Floats  # (n, 3, 4) of the second body, as seen from the first
    interfaces: Floats  # (n,) their scores, kT
    energies: Floats  # (n,) those and the terms, kT
    halves: Bools  # (n, 2) which halves of the sampling found each
    outstanding: Bools  # (n,)

    def take(self, rows: Bools | Ints | slice) -> "Library":
        """Keep some of the poses."""
        return Library._make(values[rows] for values in self)


class PairSearch(NamedTuple):
    """The docking of one pair. It gives the same minima wherever and whenever it runs."""

    name: str
    receptor: int
    ligand: int
    starts: int
    seed: int

    def run(self, problem: Problem) -> Minima:
        """Dock the pair, and return the minima that are worth scoring."""
        rng = np.random.default_rng([self.seed, zlib.crc32(self.name.encode())])
        scored = problem.parameters.joining.scored
        poses, halves = dock(problem, self.receptor, self.ligand, self.starts, rng)
        return Minima(poses[:scored], halves[:scored])


class ShapeSearch(NamedTuple):
    """The matching of one pair's shapes. It too gives the same minima wherever it runs."""

    name: str
    receptor: int
    ligand: int
    at_least: int

    def run(self, problem: Problem) -> Minima:
        """Match the pair, and return the poses that stand out."""
        return outstanding_matches(problem, self.receptor, self.ligand, self.at_least)[0]


Search = PairSearch | ShapeSearch


class Libraries:
    """The libraries of a problem. Copies of a body share theirs.

    Attributes:
        link_counts: (n_bodies, n_bodies) the links that can join each two bodies, or their copies.
    """

    def __init__(self, problem: Problem) -> None:
        self._problem, self._rules = problem, problem.parameters.joining
        self._group = {body: k for k, copies in enumerate(problem.copies) for body in copies}
        self._libraries: dict[_Key, Library] = {}
        links = link_indices(problem.links).tolist()
        joins = {
            (link, self._key(a, b))
            for link, pair in zip(links, problem.links.bodies.tolist(), strict=True)
            for a, b in (pair, pair[::-1])
            if a != b and problem.links.weights[link]
        }
        counts, bodies = Counter(key for _, key in joins), problem.everyone
        self.link_counts = np.array([[counts[self._key(a, b)] for b in bodies] for a in bodies])
        np.fill_diagonal(self.link_counts, 0)

    def joins_all(self) -> bool:
        """Say whether links lead from every body to every other."""
        return bool(connected_components(self.link_counts, directed=False)[0] == 1)

    def between(self, first: int, second: int, half: int | None = None) -> Library | None:
        """Return the poses of two bodies that one half of the sampling found, or either did."""
        library = self._libraries.get(self._key(first, second))
        if library and half is not None and library.halves[:, half].any():
            library = library.take(library.halves[:, half])
        return library and library.take(slice(self._rules.library_size))

    def searches(self, members: Sequence[int], config: SearchConfig) -> list[Search]:
        """Choose the pairs of `members` to dock by their links, and to match by their shapes."""
        problem, among = self._problem, np.ix_(members, members)
        subunits = np.array([problem.bodies[body].subunit for body in members])
        # Links that one body satisfies alone, or that a copy may, still show what could touch.
        linked = np.zeros_like(self.link_counts, bool)
        linked[*problem.links.bodies.T] = True
        counts = (self.link_counts + 0.5 * (linked | linked.T))[among]
        differ = subunits[:, None] != subunits
        return [
            *self._to_dock(members, counts * differ, config),
            *self._to_match(members, counts, differ),
        ]

    def _to_dock(
        self, members: Sequence[int], counts: Floats, config: SearchConfig
    ) -> list[PairSearch]:
        """Choose enough pairs to join all members, and each one's best-linked, by (n, n) links."""
        tree = minimum_spanning_tree(_remoteness(counts))
        pairs = [(members[a], members[b]) for a, b in zip(*tree.nonzero(), strict=True)]
        for place, body in enumerate(members):
            best = [
                members[k]
                for k in np.argsort(-counts[place], kind="stable")
                if counts[place, k] >= 1
            ]
            pairs += list(self._distinct((body, other) for other in best).values())[
                : self._rules.partners
            ]
        distinct = self._distinct(pairs)
        shared = (
            config.starts
            * min(self._rules.fully_docked_pairs, len(distinct))
            // max(len(distinct), 1)
        )
        starts = max(shared, config.starts // 3)
        return [
            PairSearch(self._name(receptor, ligand, starts), receptor, ligand, starts, config.seed)
            for receptor, ligand in distinct.values()
        ]

    def _to_match(self, members: Sequence[int], counts: Floats, differ: Bools) -> list[ShapeSearch]:
        """Pair each member with those of other subunits that (n, n) links say are nearest."""
        problem, rules = self._problem, self._problem.parameters.matching
        paths = shortest_path(_remoteness(counts), directed=False)
        ranks = np.argsort(np.argsort(paths, kind="stable"))
        # What no link leads to could be anyone's neighbour.
        is_near = differ & ((ranks <= rules.neighbours) | np.isinf(paths))
        searches = []
        for pair in self._distinct(
            (members[a], members[b]) for a, b in np.argwhere(is_near)
        ).values():
            at_least = rules.kept_if_unlinked * bool(np.isinf(paths[*map(members.index, pair)]))
            # The name holds all that the search rests on, so that a job's problems can share it.
            spacing = problem.grids.shapes.boxes[problem.shapes[pair[0]], SPACING]
            digests = (problem.bodies[body].digest.hex()[:12] for body in pair)
            name = "-".join(["shapes", *digests, f"{spacing:.6f}", str(at_least)])
            searches.append(ShapeSearch(name, *pair, at_least))
        return searches

    def fill(self, members: Sequence[int], config: SearchConfig) -> None:
        """Dock the pairs of `members` that need it, and add what the terms propose for all."""
        searches = self.searches(members, config)
        to_run = [search for search in searches if search.name not in config.docked]
        config.docked.update(run_searches(self._problem, to_run))
        for search in searches:
            if len((found := Minima(*config.docked[search.name])).poses):
                outstanding = isinstance(search, ShapeSearch)
                self.add(search.receptor, search.ligand, found, outstanding=outstanding)
        self.add_proposals(members)

    def add_proposals(self, members: Sequence[int]) -> None:
        """Add the poses that the terms propose for any two of `members`."""
        for receptor, ligand in self._distinct(itertools.combinations(members, 2)).values():
            if len(poses := proposed_poses(self._problem, receptor, ligand)):
                self.add(receptor, ligand, Minima(poses, np.ones((len(poses), 2), bool)))

    def add(self, first: int, second: int, minima: Minima, *, outstanding: bool = False) -> None:
        """Score more poses of two bodies, and put them in their library."""
        problem, poses = self._problem, minima.poses
        interfaces = problem.interface_scores([first, second], poses)
        terms = problem.term_energies(problem.scene([first, second], [1]), poses)
        transforms, marks = relative(poses[:, 0], poses[:, 1]), np.full(len(poses), outstanding)
        new = Library(transforms, interfaces, interfaces + terms, minima.halves, marks)
        forwards, backwards = self._key(first, second), self._key(second, first)
        self._merge(forwards, new)
        # Two copies of one body have one library. A symmetric pose would stand in it twice.
        turned = new._replace(transforms=invert(new.transforms))
        differs = np.abs(turned.transforms - new.transforms).max(axis=(1, 2)) > 1.0
        self._merge(backwards, turned.take(differs) if forwards == backwards else turned)

    def _merge(self, key: _Key, new: Library) -> None:
        if old := self._libraries.get(key):
            new = Library._make(map(np.concatenate, zip(old, new, strict=True)))
        order = np.lexsort([new.energies, ~new.outstanding])[: 2 * self._rules.library_size]
        self._libraries[key] = new.take(order)

    def _distinct(self, pairs: Iterable[tuple[int, int]]) -> dict[_Key, tuple[int, int]]:
        """Keep one of all pairs that are copies of each other, with its receptor first."""
        found: dict[_Key, tuple[int, int]] = {}
        for a, b in pairs:
            receptor, ligand = sorted((a, b), key=lambda body: (self._problem.shapes[body], body))
            found.setdefault(min(self._key(a, b), self._key(b, a)), (receptor, ligand))
        return found

    def _key(self, first: int, second: int) -> _Key:
        return self._group[first], self._group[second], self._problem.in_one_subunit(first, second)

    def _name(self, receptor: int, ligand: int, starts: int) -> str:
        bodies = self._problem.bodies
        digests = (bodies[body].digest.hex()[:12] for body in (receptor, ligand))
        return "-".join(map(str, [len(bodies), receptor, ligand, starts, *digests]))


def _remoteness(counts: Floats) -> Floats:
    """Turn (n, n) counts of links into the lengths of a graph's edges; 0 is no edge."""
    lengths: Floats = np.divide(1, counts, where=counts > 0, out=np.zeros_like(counts))
    return lengths


def run_searches(problem: Problem, searches: Sequence[Search]) -> Mapping[str, Minima]:
    """Dock some pairs, each on a core of its own. Returns their minima by name."""
    found = {}
    problem.progress.report("docking pairs of subunits")
    alone = problem.on_one_core() if searches else problem
    for search, minima in zip(
        searches, problem.cores.map(lambda one: one.run(alone), searches), strict=True
    ):
        found[search.name] = minima
        problem.progress.report("docking pairs of subunits", len(found) / len(searches))
    return found
