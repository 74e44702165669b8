"""Incremental assembly of three or more bodies: a beam search over the docked poses of pairs."""

import itertools
from typing import NamedTuple

import numpy as np

from foldlink.core.arrays import Floats
from foldlink_assembly.kernel.minimizer import grid_energies
from foldlink_assembly.model.transforms import IDENTITY, compose, rmsd_coordinates
from foldlink_assembly.sampling.libraries import Libraries
from foldlink_assembly.sampling.pairwise import distinct_rows, proposed_poses
from foldlink_assembly.scoring.problem import Problem

_BEAM_WIDTH = 100
# Each step draws candidates by their pair's score, then narrows them by restraints and by clashes.
_DRAWN, _CHECKED_FOR_CLASHES, _MINIMIZED = 20_000, 2_000, 400
_SAME_POSE = 4.0  # Å of RMSD
_REVISED = 8  # The best poses, in which each body then gets placed anew.


class _Beam(NamedTuple):
    """The best partial assemblies of some bodies."""

    members: list[int]
    poses: Floats  # (n_poses, n_members, 3, 4), best first
    interfaces: Floats  # (n_poses,) their scores without the restraints, kT

    def best(self, count: int) -> "_Beam":
        return _Beam(self.members, self.poses[:count], self.interfaces[:count])

    def poses_of(self, members: list[int]) -> Floats:
        return self.poses[:, [self.members.index(body) for body in members]]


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
    libraries = Libraries(problem)
    order = _order_of_joining(problem, members, libraries)
    libraries.fill(members, _pairs_to_dock(problem, order, libraries), starts, rng)
    beam = _Beam(order[:1], IDENTITY[None, None], np.zeros(1))
    for done, body in enumerate(order[1:]):
        problem.progress.report("joining the subunits", done / (2 * len(order)))
        beam = _add_body(problem, beam, body, libraries)
    found = [beam.poses_of(members)]
    for done, body in enumerate(order if len(order) > 2 else ()):
        problem.progress.report("joining the subunits", 0.5 + done / (2 * len(order)))
        best, others = beam.best(_REVISED), [other for other in order if other != body]
        rest = best.poses_of(others)
        beam = _Beam(others, rest, problem.interface_scores(others, rest))
        beam = _add_body(problem, beam, body, libraries, current=best.poses_of([body]))
        found.append(beam.poses_of(members))
    return np.concatenate(found[::-1])


def _order_of_joining(problem: Problem, members: list[int], libraries: Libraries) -> list[int]:
    """Start with the best-linked body, and go on with the one best linked to those placed."""

    def strength(body: int, among: list[int]) -> tuple[float, int]:
        others = [k for k in among if k != body]
        links = sum(libraries.link_count(body, k) for k in others)
        proposed = any(len(proposed_poses(problem, body, k)) for k in others) if not links else 0
        return links + proposed, -problem.shapes[body]

    order = [max(members, key=lambda body: strength(body, members))]
    while rest := [body for body in members if body not in order]:
        order.append(max(rest, key=lambda body: strength(body, order)))
    return order


def _pairs_to_dock(
    problem: Problem, order: list[int], libraries: Libraries
) -> list[tuple[int, int]]:
    """Pair each body with the two earlier ones of other subunits that it has most links to."""
    pairs = []
    for place, body in enumerate(order):
        linked = [
            k
            for k in order[:place]
            if libraries.link_count(body, k) and not problem.in_one_subunit(body, k)
        ]
        linked.sort(key=lambda k: -libraries.link_count(body, k))
        pairs += [(k, body) for k in linked[:2]]
    return pairs


def _add_body(
    problem: Problem,
    beam: _Beam,
    body: int,
    libraries: Libraries,
    current: Floats | None = None,
) -> _Beam:
    """Add a body to each pose of a beam in many ways, and keep the best.

    `current`, (n_poses, 1, 3, 4), is where the body lay before it was taken out. That place
    competes with the new ones.
    """
    members, last = [*beam.members, body], len(beam.members)
    scene = problem.scene(members, [last])
    usable = {
        place: library
        for place, placed in enumerate(beam.members)
        if (library := libraries.between(placed, body))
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
