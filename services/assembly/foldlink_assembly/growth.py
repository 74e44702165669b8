"""Three or more bodies: a beam search that adds one at a time, from the docked poses of pairs."""

import itertools
from collections import Counter
from typing import NamedTuple

import numpy as np

from foldlink.core.arrays import Floats
from foldlink_assembly.docking import SOFT, dock, leaders
from foldlink_assembly.kernel.minimizer import link_energies, measure
from foldlink_assembly.poses import IDENTITY, compose, fingerprints, invert
from foldlink_assembly.problem import Problem, link_indices

_LIBRARY = 250  # Poses kept for a pair.
_BEAM = 100
# Each step draws candidates by their pair's score, then narrows them by links, and by clashes.
_DRAWN, _MEASURED, _MINIMIZED = 20_000, 2_000, 400
_SAME_STATE = 4.0  # Å
_REVISED = 8  # The best arrangements, in which each body then gets placed anew.
_FULLY_DOCKED_PAIRS = 6  # With more pairs than this, they share as many starts.


class _Beam(NamedTuple):
    members: list[int]
    arrangements: Floats  # (n, n_members, 3, 4), best first
    interfaces: Floats  # (n,) their scores without the links


# For (placed, new) copy groups: poses of the new body relative to the placed one, and their scores.
_Libraries = dict[tuple[int, int], tuple[Floats, Floats]]


def grow(problem: Problem, members: list[int], starts: int, rng: np.random.Generator) -> Floats:
    """Return (n, n_members, 3, 4) arrangements of bodies that the links connect."""
    group = {body: k for k, copies in enumerate(problem.copies) for body in copies}
    support = _count_links(problem, group)
    order = _growth_order(problem, members, group, support)
    libraries = _dock_pairs(problem, order, group, support, starts, rng)
    beam = _Beam(order[:1], IDENTITY[None, None], np.zeros(1))
    for done, body in enumerate(order[1:]):
        problem.progress.report("joining the subunits", done / (2 * len(order)))
        beam = _extend(problem, beam, body, group, libraries)
    pool, best = [_reordered(beam, members)], _first(beam, _REVISED)
    for done, body in enumerate(order if len(order) > 2 else ()):
        problem.progress.report("joining the subunits", 0.5 + done / (2 * len(order)))
        others = [other for other in order if other != body]
        rest = _reordered(best, others)
        beam = _Beam(others, rest, problem.interface_scores(others, rest))
        beam = _extend(problem, beam, body, group, libraries, itself=_reordered(best, [body]))
        pool.append(_reordered(beam, members))
        best = _first(beam, _REVISED)
    return np.concatenate(pool[::-1])


def _count_links(problem: Problem, group: dict[int, int]) -> Counter[tuple[int, int]]:
    """Count the links that can join each ordered pair of copy groups."""
    link = link_indices(problem.links)
    joins = {
        (k, group[a], group[b])
        for k, pair in zip(link.tolist(), problem.links.bodies.tolist(), strict=True)
        for a, b in (pair, pair[::-1])
        if a != b
    }
    return Counter((a, b) for _, a, b in joins)


def _growth_order(
    problem: Problem, members: list[int], group: dict[int, int], support: Counter[tuple[int, int]]
) -> list[int]:
    """Start with the best-linked body, and go on with the one best linked to those placed."""

    def strength(body: int, among: list[int]) -> tuple[int, int]:
        return sum(support[group[body], g] for g in {group[k] for k in among}), -problem.shapes[
            body
        ]

    order = [max(members, key=lambda body: strength(body, members))]
    while rest := [body for body in members if body not in order]:
        order.append(max(rest, key=lambda body: strength(body, order)))
    return order


def _dock_pairs(
    problem: Problem,
    order: list[int],
    group: dict[int, int],
    support: Counter[tuple[int, int]],
    starts: int,
    rng: np.random.Generator,
) -> _Libraries:
    """Dock each body to the two earlier kinds of body that it has most links to."""
    pairs: dict[frozenset[int], list[int]] = {}
    for place, body in enumerate(order):
        earlier = {group[k]: k for k in order[:place] if support[group[body], group[k]]}
        for kind in sorted(earlier, key=lambda kind: -support[group[body], kind])[:2]:
            pair = sorted([earlier[kind], body], key=lambda k: problem.shapes[k])
            pairs.setdefault(frozenset([kind, group[body]]), pair)
    each = max(starts * min(_FULLY_DOCKED_PAIRS, len(pairs)) // len(pairs), starts // 3)
    libraries: _Libraries = {}
    for done, (host, guest) in enumerate(pairs.values()):
        problem.progress.report("docking pairs of subunits", done / len(pairs))
        found = dock(problem, host, guest, each, rng)[: 3 * _LIBRARY]
        scores = problem.interface_scores([host, guest], found)
        totals = scores + link_energies(problem.links_among([host, guest]), found)
        best = np.argsort(totals, kind="stable")[:_LIBRARY]
        libraries[group[guest], group[host]] = invert(found[best, 1]), scores[best]
        libraries[group[host], group[guest]] = found[best, 1], scores[best]
    return libraries


def _extend(
    problem: Problem,
    beam: _Beam,
    body: int,
    group: dict[int, int],
    libraries: _Libraries,
    itself: Floats | None = None,
) -> _Beam:
    """Add a body to each arrangement in many ways, among them `itself` if given. Keep the best."""
    members = [*beam.members, body]
    scene = problem.scene(members, [len(beam.members)])
    options = [
        (np.full(len(library[0]), k), *library)
        for k, placed in enumerate(beam.members)
        if (library := libraries.get((group[placed], group[body])))
    ]
    partner, relative, pair_scores = map(np.concatenate, zip(*options, strict=True))
    hopes = beam.interfaces[:, None] + pair_scores
    # The links are not in `hopes`, so candidates are drawn by rank and not by it.
    ranks = np.arange(1, len(hopes) + 1)[:, None] * np.concatenate(
        [np.arange(1, len(o[0]) + 1) for o in options]
    )
    state, option = np.unravel_index(
        np.argsort(ranks, axis=None, kind="stable")[:_DRAWN], ranks.shape
    )
    added = compose(beam.arrangements[state, partner[option]], relative[option])
    arrangements = np.concatenate([beam.arrangements[state], added[:, None]], axis=1)

    costs = hopes[state, option] + link_energies(scene.links, arrangements)
    kept = np.argsort(costs, kind="stable")[:_MEASURED]
    fit = measure(problem.fields.shapes, scene, arrangements[kept])
    # A slight collision with a third body can be minimized away.
    kept = kept[np.argsort(costs[kept] + 0.1 * fit.clip(0), kind="stable")[:_MINIMIZED]]
    arrangements, state = arrangements[kept], state[kept]
    if itself is not None:
        arrangements = np.concatenate([np.hstack([beam.arrangements, itself]), arrangements])
        state = np.concatenate([np.arange(len(itself)), state])
    arrangements, _ = problem.minimize(scene, SOFT, arrangements, 20)

    new_pairs = list(itertools.product(range(len(beam.members)), [len(beam.members)]))
    interfaces = beam.interfaces[state] + problem.interface_scores(members, arrangements, new_pairs)
    order = np.argsort(interfaces + link_energies(scene.links, arrangements), kind="stable")
    prints = [
        fingerprints(arrangements[order, k], problem.bodies[m].ca) for k, m in enumerate(members)
    ]
    order = order[np.unique(leaders(np.hstack(prints), _SAME_STATE))[:_BEAM]]
    return _Beam(members, arrangements[order], interfaces[order])


def _first(beam: _Beam, count: int) -> _Beam:
    return _Beam(beam.members, beam.arrangements[:count], beam.interfaces[:count])


def _reordered(beam: _Beam, members: list[int]) -> Floats:
    return beam.arrangements[:, [beam.members.index(body) for body in members]]
