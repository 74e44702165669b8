"""The course of a search with a map.

1. Pairs are docked, and the links build whole complexes of them, as they would without a map.
2. In each hand, those are fitted into the map, and the complex is also built inside it.
3. The best model gives the map's noise and scale. The complex is built again with those, and
   revised. A hand that has fallen far behind is given up.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from foldlink.core.arrays import Floats
from foldlink.core.assembly import Symmetry
from foldlink.core.em_map import Hand
from foldlink_assembly.config import SearchConfig
from foldlink_assembly.evidence.em_map.hands import choose_hand
from foldlink_assembly.evidence.em_map.likelihood import MapLikelihood
from foldlink_assembly.model.poses import Pose, Poses
from foldlink_assembly.model.transforms import relative, rmsd_coordinates
from foldlink_assembly.sampling.complexes import (
    Halves,
    grow_complexes,
    revised,
    search_symmetric,
    symmetric_members,
)
from foldlink_assembly.sampling.in_map.building import beam_of, build
from foldlink_assembly.sampling.in_map.symmetric import build_symmetric
from foldlink_assembly.sampling.joining import Assemblies, pooled
from foldlink_assembly.sampling.libraries import Libraries
from foldlink_assembly.sampling.pairs import search_pair
from foldlink_assembly.sampling.revision import Revision
from foldlink_assembly.scoring.problem import Problem


@dataclass(frozen=True)
class _Start:
    """What is known before the map is looked at.

    Attributes:
        libraries: The poses of pairs.
        complexes: Poses of all the bodies from each half of the sampling; none without links.
        symmetry: The point group that the user sets.
        core: The bodies that follow it.
    """

    libraries: Libraries
    complexes: Sequence[Assemblies]
    symmetry: Symmetry
    core: Sequence[int]


@dataclass(frozen=True)
class _Attempt:
    """The poses that have been found in one hand.

    Attributes:
        problem: Its frame is the map in that hand, with the noise that the best pose implies.
        halves: The poses of each half of the sampling so far.
    """

    problem: Problem
    halves: Sequence[Assemblies] = ()

    @property
    def term(self) -> MapLikelihood:
        assert isinstance(self.problem.frame, MapLikelihood)
        return self.problem.frame

    @property
    def poses(self) -> Assemblies:
        return pooled(self.halves)

    @property
    def energy(self) -> float:
        return float(self.poses.energies[0])

    def refitted(self) -> "_Attempt":
        """Infer the noise from the best pose, and score all poses again."""
        best = Pose(self.problem.bodies, self.poses.poses[0])
        problem = self.problem.with_frame(self.term.refitted(best))
        return _Attempt(
            problem,
            [
                Assemblies.scored(problem, one.members, one.poses, one.interfaces)
                for one in self.halves
            ],
        )


def search_in_map(
    problem: Problem, config: SearchConfig, rng: np.random.Generator
) -> tuple[Floats, Halves, MapLikelihood]:
    """Find poses of all the bodies in a map, which is the problem's frame.

    Returns:
        (n_poses, n_bodies, 3, 4) poses, what each half of the sampling found, and the term in whose
        frame they lie. It has the better hand, unless the problem's had already been chosen.
    """
    term, rules = problem.frame, problem.parameters.map_search
    assert isinstance(term, MapLikelihood)
    start = _start(problem.out_of_frame(), config, rng)
    joining = replace(problem.parameters.joining, narrow=rules.funnel)
    problem = replace(problem, parameters=replace(problem.parameters, joining=joining))
    terms = [term] if term.hand else [term, term.for_map(term.particle.mirrored())]
    attempts = [_Attempt(problem.with_frame(own)) for own in terms]
    for half in (0, 1):
        running = _running(attempts, rules.hopeless_hand) if half else attempts
        attempts = [_with_half(one, start, half) if one in running else one for one in attempts]
    best, hand = attempts[0], term.hand
    if not hand:
        hand = choose_hand(attempts[1].energy - best.energy, problem.parameters.map_noise)
        best, other = attempts[::-1] if hand.hand is Hand.MIRRORED else attempts
        if not _have_one_complex(best, other):
            hand = hand._replace(share=float(expit(other.energy - best.energy)))

    problem, poses = best.problem, best.poses.poses
    if len(start.core) < len(problem.bodies):
        revision = Revision(problem, start.libraries, best.poses, start.core)
        poses = revised(problem, revision, config, rng)
    if len(problem.conformers) == 2 and not start.core:
        # Two subunits have few minima in a map, so all of them can relax.
        found = Assemblies.scored(problem, problem.everyone, poses)
        poses = _relaxed(problem, found, rules.relaxed_pairs, start).poses
    first, second = (beam_of(problem, one).poses for one in best.halves)
    final = _Attempt(problem, [Assemblies.scored(problem, problem.everyone, poses[: rules.judged])])
    return poses, (first, second), final.refitted().term.with_hand(hand)


def _start(problem: Problem, config: SearchConfig, rng: np.random.Generator) -> _Start:
    libraries, complexes, core = Libraries(problem), [], []
    is_linked = libraries.joins_all()
    if config.symmetry.size > 1:
        core = symmetric_members(problem, config.symmetry)
        libraries.fill(problem.everyone, config)
        halves = search_symmetric(problem, config, rng)[1] if is_linked else ()
        kept = problem.parameters.oligomers.scored
        complexes = [Assemblies.scored(problem, problem.everyone, one[:kept]) for one in halves]
    elif len(problem.bodies) > 2:
        complexes = grow_complexes(problem, libraries, config, rng) if is_linked else []
        if not is_linked:
            libraries.fill(problem.everyone, config)
    elif len(problem.bodies) == 2:
        libraries.add(0, 1, search_pair(problem, config.starts, rng))
    return _Start(libraries, complexes, config.symmetry, core)


def _with_half(attempt: _Attempt, start: _Start, half: int) -> _Attempt:
    """Build the complex from one half of the sampling, and infer the noise anew."""
    problem, rules = attempt.problem, attempt.problem.parameters.map_search
    core = build_symmetric(problem, start.libraries, start.symmetry, half) if start.core else None
    found = [build(problem, start.libraries, half, core)]
    if start.complexes:
        own = start.complexes[half].distinct_overall(problem.out_of_frame(), rules.different_pose)
        own = own.take(slice(rules.beam_width))
        placed = attempt.term.place(Poses(problem.bodies, own.poses)).transforms
        found.append(Assemblies.scored(problem, own.members, placed, own.interfaces))
    poses = pooled([_relaxed(problem, one, rules.beam_width, start) for one in found])
    attempt = _Attempt(problem, [*attempt.halves, poses]).refitted()
    problem, (*before, poses) = attempt.problem, attempt.halves
    if half and len(start.core) < len(problem.bodies):
        revision = Revision(problem, start.libraries, poses, start.core)
        revision.sweep(half)
        poses = pooled(revision.seen)
    return _Attempt(
        problem, [*before, _relaxed(problem, poses, rules.beam_width, start)]
    ).refitted()


def _relaxed(problem: Problem, poses: Assemblies, count: int, start: _Start) -> Assemblies:
    """Minimize the best different poses with all bodies free, or under a symmetry as wholes."""
    assert isinstance(problem.frame, MapLikelihood)
    poses = poses.distinct(problem)
    best = Poses(problem.bodies, poses.poses[:count])
    best = problem.frame.settled(best) if start.core else problem.minimize_jointly(best)
    relaxed = Assemblies.scored(problem, problem.everyone, best.transforms)
    return pooled([relaxed, poses.take(slice(count, None))]).distinct(
        problem, problem.parameters.docking.same_minimum
    )


def _running(attempts: Sequence[_Attempt], hopeless: float) -> list[_Attempt]:
    """Keep the hands that trail by less than some share of the best one's log likelihood."""
    best = min(attempts, key=lambda one: one.energy)
    margin = hopeless * best.term.response.log_likelihood
    return [one for one in attempts if one.energy <= best.energy + margin]


def _have_one_complex(first: _Attempt, second: _Attempt) -> bool:
    """Say whether the best poses of two hands differ only in how they lie in the map."""
    problem = first.problem
    ours, theirs = (one.poses.poses[0] for one in (first, second))
    ours, within = (
        relative(ours[problem.largest], ours),
        problem.parameters.map_search.different_pose,
    )

    def matches(seen: Floats) -> bool:
        def apart(a: int, b: int) -> float:
            ca = problem.bodies[a].ca
            return float(np.linalg.norm(rmsd_coordinates(ours[a] - seen[b], ca)))

        return all(
            min(apart(body, other) for other in group) < within
            for group in problem.copies
            for body in group
        )

    return any(matches(relative(theirs[body], theirs)) for body in problem.largest_copies)
