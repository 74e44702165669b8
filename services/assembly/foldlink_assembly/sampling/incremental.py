"""Incremental assembly of three or more bodies: a beam search over the docked poses of pairs."""

import itertools
from collections import Counter
from typing import NamedTuple

import numpy as np

from foldlink.core.arrays import Floats
from foldlink_assembly.kernel.minimizer import grid_energies
from foldlink_assembly.model.restraints import link_indices
from foldlink_assembly.model.transforms import IDENTITY, compose, invert, rmsd_coordinates
from foldlink_assembly.sampling.pairwise import distinct_rows, dock
from foldlink_assembly.scoring.problem import Problem

_LIBRARY_SIZE = 250  # Poses kept for a pair of bodies.
_BEAM_WIDTH = 100
# Each step draws candidates by their pair's score, then narrows them by restraints and by clashes.
_DRAWN, _CHECKED_FOR_CLASHES, _MINIMIZED = 20_000, 2_000, 400
_SAME_POSE = 4.0  # Å of RMSD
_REVISED = 8  # The best poses, in which each body then gets placed anew.
_FULLY_DOCKED_PAIRS = 6  # With more pairs than this, they share as many starts.


class _Beam(NamedTuple):
    """The best partial assemblies of some bodies."""

    members: list[int]
    poses: Floats  # (n_poses, n_members, 3, 4), best first
    interfaces: Floats  # (n_poses,) their scores without the restraints, kT

    def best(self, count: int) -> "_Beam":
        return _Beam(self.members, self.poses[:count], self.interfaces[:count])

    def poses_of(self, members: list[int]) -> Floats:
        return self.poses[:, [self.members.index(body) for body in members]]


class _Library(NamedTuple):
    """The docked poses of a pair of bodies."""

    transforms: Floats  # (n, 3, 4) of the new body, as seen from the one that is placed
    interfaces: Floats  # (n,) their scores, kT


# Copies share their libraries and their links, so these go by a pair of groups of copies.
_Libraries = dict[tuple[int, int], _Library]
_LinkCounts = Counter[tuple[int, int]]


def assemble_incrementally(
    problem: Problem, members: list[int], starts: int, rng: np.random.Generator
) -> Floats:
    """Dock bodies in pairs, join them one at a time, and then place each anew against the rest.

    Args:
        problem: It holds the bodies.
        members: The bodies to assemble. The links must join them.
        starts: How many poses to minimize for a pair.
        rng: The source of all randomness.

    Returns:
        (n_poses, n_members, 3, 4), the most revised first.
    """
    group = {body: k for k, copies in enumerate(problem.copies) for body in copies}
    link_counts = _count_links(problem, group)
    order = _order_of_joining(problem, members, group, link_counts)
    libraries = _dock_pairs(problem, order, group, link_counts, starts, rng)
    beam = _Beam(order[:1], IDENTITY[None, None], np.zeros(1))
    for done, body in enumerate(order[1:]):
        problem.progress.report("joining the subunits", done / (2 * len(order)))
        beam = _add_body(problem, beam, body, group, libraries)
    found = [beam.poses_of(members)]
    for done, body in enumerate(order if len(order) > 2 else ()):
        problem.progress.report("joining the subunits", 0.5 + done / (2 * len(order)))
        best, others = beam.best(_REVISED), [other for other in order if other != body]
        rest = best.poses_of(others)
        beam = _Beam(others, rest, problem.interface_scores(others, rest))
        beam = _add_body(problem, beam, body, group, libraries, current=best.poses_of([body]))
        found.append(beam.poses_of(members))
    return np.concatenate(found[::-1])


def _count_links(problem: Problem, group: dict[int, int]) -> _LinkCounts:
    """Count the links that can join each ordered pair of groups."""
    links = link_indices(problem.links).tolist()
    joins = {
        (link, group[a], group[b])
        for link, pair in zip(links, problem.links.bodies.tolist(), strict=True)
        for a, b in (pair, pair[::-1])
        if a != b
    }
    return Counter((a, b) for _, a, b in joins)


def _order_of_joining(
    problem: Problem, members: list[int], group: dict[int, int], link_counts: _LinkCounts
) -> list[int]:
    """Start with the best-linked body, and go on with the one best linked to those placed."""

    def strength(body: int, among: list[int]) -> tuple[int, int]:
        links = sum(link_counts[group[body], other] for other in {group[k] for k in among})
        return links, -problem.shapes[body]

    order = [max(members, key=lambda body: strength(body, members))]
    while rest := [body for body in members if body not in order]:
        order.append(max(rest, key=lambda body: strength(body, order)))
    return order


def _dock_pairs(
    problem: Problem,
    order: list[int],
    group: dict[int, int],
    link_counts: _LinkCounts,
    starts: int,
    rng: np.random.Generator,
) -> _Libraries:
    """Dock each body to the two earlier groups of bodies that it has most links to."""
    pairs: dict[frozenset[int], list[int]] = {}
    for place, body in enumerate(order):
        earlier = {group[k]: k for k in order[:place] if link_counts[group[body], group[k]]}
        for other in sorted(earlier, key=lambda other: -link_counts[group[body], other])[:2]:
            pair = sorted([earlier[other], body], key=lambda k: problem.shapes[k])
            pairs.setdefault(frozenset([other, group[body]]), pair)
    each = max(starts * min(_FULLY_DOCKED_PAIRS, len(pairs)) // len(pairs), starts // 3)
    libraries: _Libraries = {}
    for done, (receptor, ligand) in enumerate(pairs.values()):
        problem.progress.report("docking pairs of subunits", done / len(pairs))
        poses = dock(problem, receptor, ligand, each, rng)[: 3 * _LIBRARY_SIZE]
        interfaces = problem.interface_scores([receptor, ligand], poses)
        restraints = problem.restraint_energies(problem.scene([receptor, ligand], [1]), poses)
        best = np.argsort(interfaces + restraints, kind="stable")[:_LIBRARY_SIZE]
        transforms = poses[best, 1]
        libraries[group[ligand], group[receptor]] = _Library(invert(transforms), interfaces[best])
        libraries[group[receptor], group[ligand]] = _Library(transforms, interfaces[best])
    return libraries


def _add_body(
    problem: Problem,
    beam: _Beam,
    body: int,
    group: dict[int, int],
    libraries: _Libraries,
    current: Floats | None = None,
) -> _Beam:
    """Add a body to each pose of a beam in many ways, and keep the best.

    `current`, (n_poses, 1, 3, 4), is where the body lay before it was taken out. That place
    competes with the new ones.
    """
    members, last = [*beam.members, body], len(beam.members)
    scene = problem.scene(members, [last])
    usable = {
        place: libraries[group[placed], group[body]]
        for place, placed in enumerate(beam.members)
        if (group[placed], group[body]) in libraries
    }
    sizes = [len(library.transforms) for library in usable.values()]
    partners = np.repeat(list(usable), sizes)
    transforms, pair_scores = map(np.concatenate, zip(*usable.values(), strict=True))
    # The scores lack the restraints, so candidates are drawn by their two ranks and not by those.
    library_ranks = np.concatenate([np.arange(1, size + 1) for size in sizes])
    ranks = np.outer(np.arange(1, len(beam.poses) + 1), library_ranks)
    drawn = np.argsort(ranks, axis=None, kind="stable")[:_DRAWN]
    parents, options = np.unravel_index(drawn, ranks.shape)
    added = compose(beam.poses[parents, partners[options]], transforms[options])
    poses = np.concatenate([beam.poses[parents], added[:, None]], axis=1)

    costs = beam.interfaces[parents] + pair_scores[options]
    costs += problem.restraint_energies(scene, poses)
    kept = np.argsort(costs, kind="stable")[:_CHECKED_FOR_CLASHES]
    collisions = grid_energies(problem.grids.shapes, scene, poses[kept]).clip(0)
    # A slight collision with a third body can be minimized away.
    kept = kept[np.argsort(costs[kept] + 0.1 * collisions, kind="stable")[:_MINIMIZED]]
    poses, parents = poses[kept], parents[kept]
    if current is not None:
        poses = np.concatenate([np.hstack([beam.poses, current]), poses])
        parents = np.concatenate([np.arange(len(current)), parents])
    poses, _ = problem.minimize(scene, poses, 20)

    new_pairs = list(itertools.product(range(last), [last]))
    interfaces = beam.interfaces[parents] + problem.interface_scores(members, poses, new_pairs)
    order = np.argsort(interfaces + problem.restraint_energies(scene, poses), kind="stable")
    coordinates = [
        rmsd_coordinates(poses[order, place], problem.bodies[member].ca)
        for place, member in enumerate(members)
    ]
    order = order[distinct_rows(np.hstack(coordinates), _SAME_POSE)[:_BEAM_WIDTH]]
    return _Beam(members, poses[order], interfaces[order])
