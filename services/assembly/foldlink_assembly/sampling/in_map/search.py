"""The course of a search with a map.

1. Pairs are docked, and the links build whole complexes of them, as they would without a map.
2. In each hand, those are fitted into the map, and the complex is also built inside it.
3. The best model gives the map's noise and scale. The complex is built again with those, and
   revised. A hand that has fallen far behind is given up.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from foldlink.core.arrays import Floats
from foldlink.core.assembly import Symmetry
from foldlink.core.em_map import Hand
from foldlink_assembly.config import SearchConfig
from foldlink_assembly.evidence.em_map.hands import choose_hand
from foldlink_assembly.evidence.em_map.likelihood import MapLikelihood
from foldlink_assembly.model.poses import Pose, Poses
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
from foldlink_assembly.sampling.pairwise import with_receptor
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


@dataclass(frozen=True, eq=False)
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
    term = problem.frame
    assert isinstance(term, MapLikelihood)
    start = _start(problem.out_of_frame(), config, rng)
    problem = _with_funnel(problem)
    terms = [term] if term.hand else [term, term.for_map(term.particle.mirrored())]
    attempts = [_Attempt(problem.with_frame(own)) for own in terms]
    attempts = [_with_half(one, start, 0) for one in attempts]
    running = _running(attempts)
    attempts = [_with_half(one, start, 1) if one in running else one for one in attempts]
    best, hand = attempts[0], term.hand
    if not hand:
        hand = choose_hand(attempts[1].energy - best.energy, problem.parameters.map_noise)
        best = attempts[hand.hand is Hand.MIRRORED]
    if len(best.halves) == 1:  # It seemed hopeless, but then the other fell back.
        best = _with_half(best, start, 1)
    poses, halves, term = _finished(best, start, config, rng)
    return poses, halves, term.with_hand(hand)


def place_domains(
    problem: Problem, held: Sequence[int], found: Sequence[Floats], config: SearchConfig
) -> tuple[Floats, Halves, MapLikelihood]:
    """Go on from a search with whole subunits, and let each of their domains find its own place.

    Args:
        problem: It has a body for each domain, and lies in the map.
        held: The bodies that were part of that search.
        found: Its (n_poses, n_held, 3, 4) poses, and those of each of its halves.
        config: How much to sample.

    Returns:
        As `search_in_map`.
    """
    problem, libraries = _with_funnel(problem), Libraries(problem)
    libraries.add_proposals(problem.everyone)
    rules, symmetry = problem.parameters.map_search, config.symmetry
    core = symmetric_members(problem, symmetry) if symmetry.size > 1 else []
    start, halves = _Start(libraries, [], symmetry, core), []
    for half, own in enumerate(found[1:]):
        placed = Assemblies.scored(problem, held, np.vstack([found[0][: rules.judged], own]))
        if core:
            # Domains keep the symmetry only if they are placed under it.
            own_core = build_symmetric(problem, libraries, symmetry, half)
            whole = [placed] if len(held) == len(problem.bodies) else []
            built = pooled([*whole, build(problem, libraries, half, own_core)])
        else:
            built = build(problem, libraries, half, placed)
        halves.append(_relaxed(problem, built, rules.beam_width, start))
    rng = np.random.default_rng(config.seed)
    return _finished(_Attempt(problem, halves).refitted(), start, config, rng)


def _with_funnel(problem: Problem) -> Problem:
    """Let a problem's joins try fewer candidates, since a map rules most of them out."""
    parameters = problem.parameters
    joining = replace(parameters.joining, narrow=parameters.map_search.funnel)
    return replace(problem, parameters=replace(parameters, joining=joining))


def _finished(
    attempt: _Attempt, start: _Start, config: SearchConfig, rng: np.random.Generator
) -> tuple[Floats, Halves, MapLikelihood]:
    """Revise the poses of both halves together, and infer the noise a last time."""
    problem, poses = attempt.problem, attempt.poses.poses
    rules = problem.parameters.map_search
    if rules.thorough and len(start.core) < len(problem.bodies):
        revision = Revision(problem, start.libraries, attempt.poses, start.core)
        poses = revised(problem, revision, config, rng)
    if len(problem.conformers) == 2 and not start.core:
        # Two subunits have few minima in a map, so all of them can relax.
        found = Assemblies.scored(problem, problem.everyone, poses)
        poses = _relaxed(problem, found, rules.relaxed_pairs, start).poses
    first, second = (beam_of(problem, one).poses for one in attempt.halves)
    final = _Attempt(problem, [Assemblies.scored(problem, problem.everyone, poses[: rules.judged])])
    return poses, (first, second), final.refitted().term


def _start(problem: Problem, config: SearchConfig, rng: np.random.Generator) -> _Start:
    libraries, complexes, core = Libraries(problem), [], []
    is_linked = problem.parameters.map_search.thorough and libraries.joins_all()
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
        docked = filter(None, (libraries.between(0, 1, half) for half in (0, 1)))
        complexes = [
            Assemblies.scored(problem, [0, 1], with_receptor(one.transforms), one.interfaces)
            for one in docked
        ]
    return _Start(libraries, complexes, config.symmetry, core)


def _with_half(attempt: _Attempt, start: _Start, half: int) -> _Attempt:
    """Build the complex from one half of the sampling, and infer the noise anew."""
    problem, rules = attempt.problem, attempt.problem.parameters.map_search
    core = build_symmetric(problem, start.libraries, start.symmetry, half) if start.core else None
    found = [build(problem, start.libraries, half, core)]
    # A whole complex has a more telling shape than its parts, which may have been drawn astray.
    wholes = beam_of(problem, found[0])
    if start.complexes:
        own = start.complexes[half].distinct_overall(problem.out_of_frame(), rules.different_pose)
        own = own.take(slice(rules.fitted_whole // (len(problem.bodies) - 1) + 1))
        wholes = Assemblies(
            wholes.members, *map(np.concatenate, zip(wholes[1:], own[1:], strict=True))
        )
    placed = attempt.term.place(Poses(problem.bodies, wholes.poses)).transforms
    found.append(Assemblies.scored(problem, wholes.members, placed, wholes.interfaces))
    poses = pooled([_relaxed(problem, one, rules.beam_width, start) for one in found])
    attempt = _Attempt(problem, [*attempt.halves, poses]).refitted()
    problem, (*before, poses) = attempt.problem, attempt.halves
    if half and rules.thorough and len(start.core) < len(problem.bodies):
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


def _running(attempts: Sequence[_Attempt]) -> list[_Attempt]:
    """Keep the hands that trail the best by no more than they might by chance."""
    best = min(attempts, key=lambda one: one.energy)
    rules = best.problem.parameters.map_doubts
    margin = max(rules.chance_share * best.term.response.log_likelihood, rules.chance_lead)
    return [one for one in attempts if one.energy <= best.energy + margin]
