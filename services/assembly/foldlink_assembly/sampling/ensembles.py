"""Searching over the ways in which subunits can differ: their conformers and their hinges."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from foldlink.core.arrays import Floats
from foldlink.core.assembly import Method
from foldlink.core.superposition import rmsd, superpose
from foldlink_assembly.config import SearchConfig
from foldlink_assembly.model.bodies import RigidBody
from foldlink_assembly.model.domains import Domain, as_given, choose_domains
from foldlink_assembly.model.poses import Poses
from foldlink_assembly.model.transforms import compose
from foldlink_assembly.sampling.complexes import Halves
from foldlink_assembly.sampling.in_map.search import place_domains
from foldlink_assembly.sampling.libraries import Libraries, Search
from foldlink_assembly.sampling.pairwise import Minima
from foldlink_assembly.sampling.search import Proposals, search
from foldlink_assembly.scoring.problem import Problem
from foldlink_assembly.scoring.setup import Setup
from foldlink_assembly.scoring.weighing import ScoredPoses, best_poses, ensemble_size, weigh_poses


class Sampled(NamedTuple):
    """The poses of a job."""

    parts: list[ScoredPoses]  # One for each choice of conformers that matters, best first.
    halves: Halves
    all_pruned: bool  # IMPROVISeD's thresholds rejected every pose.
    setup: Setup  # The job's, with the hand and the noise of any map as the search has found them.


def sample_poses(setup: Setup, docked: Mapping[str, Minima] | None = None) -> Sampled:
    """Search with each subunit's first conformer, and then try the others.

    `docked` has any pair searches that were run elsewhere, by name.
    """
    config = replace(SearchConfig.from_settings(setup.settings), docked=dict(docked or {}))
    problem, rules = setup.problem(), setup.parameters.conformers
    poses, halves, all_pruned, em_map = _search_with_hinges(setup, problem, config)
    if em_map:
        setup, problem = setup.with_map(em_map), problem.with_frame(em_map)
    setup.progress.report("scoring")
    parts = [weigh_poses(problem, poses)]
    searched = [problem]
    tried = {problem.conformers}
    for change in _changes_of_conformers(setup, problem):
        choice = tuple(change.get(k, old) for k, old in enumerate(parts[0].problem.conformers))
        if choice in tried or len(tried) > rules.most_choices:
            continue
        tried.add(choice)
        setup.progress.report("trying other conformers", len(parts) / rules.most_choices)
        problem, best = setup.problem(choice), parts[0]
        count = max(rules.carried_over // (len(problem.bodies) - 1), 5)
        poses = Poses(
            problem.bodies, best.poses.transforms[np.argsort(best.scores, kind="stable")[:count]]
        )
        if config.symmetry.size == 1:
            poses = problem.minimize_jointly(poses)
        if len(searched) <= rules.most_searched and _is_new_shape(problem, searched):
            searched.append(problem)
            fewer = replace(config, starts=config.starts // rules.searched_share)
            more = _search_with_hinges(setup, problem, fewer)
            poses = Poses(problem.bodies, np.concatenate([poses.transforms, more.poses.transforms]))
            halves = (
                np.concatenate([halves[0], more.halves[0]]),
                np.concatenate([halves[1], more.halves[1]]),
            )
        parts = _best_parts([*parts, weigh_poses(problem, poses)], rules.negligible)
    kept = [replace(part, exact=config.symmetry.size > 1) for part in _trimmed(parts)]
    return Sampled(kept, halves, all_pruned, setup)


def pair_searches(setup: Setup) -> Iterator[tuple[Problem, list[Search]]]:
    """Yield the problems that `sample_poses` builds libraries for, each with its pair searches."""
    config = SearchConfig.from_settings(setup.settings)
    if config.method is not Method.DENSE or config.symmetry.size > 1:
        return
    problems = [setup.problem()]
    if len(problems[0].bodies) > len(setup.layout.subunits):
        whole = setup.problem(domains=_whole_subunits(setup))
        problems = [whole] if setup.em_map else [*problems, whole]
    for problem in problems:
        if len(problem.bodies) > 2:
            yield problem, Libraries(problem).searches(problem.everyone, config)


def carry_over(poses: Floats, source: Problem, target: Problem) -> Floats:
    """Give each body of `target` the place of the body of `source` that holds its residues.

    Args:
        poses: (n_poses, n_source_bodies, 3, 4).
        source: It has the same conformers as `target`.
        target: The problem to write the poses for.

    Returns:
        (n_poses, n, 3, 4) for those bodies of `target` that `source` holds.
    """
    columns = []
    for body in target.bodies:
        if (place := _holder(body, source)) is None:
            continue
        whole = source.bodies[place]
        fit = superpose(body.ca, whole.ca[[whole.sites[site] for site in body.sites]])
        columns.append(compose(poses[:, place], fit.as_matrix()[:3]))
    return np.stack(columns, axis=1)


def _search_with_hinges(setup: Setup, problem: Problem, config: SearchConfig) -> Proposals:
    """Dock the subunits as they were given, and also body by body if they have hinges."""
    if len(problem.bodies) == len(setup.layout.subunits):
        return search(problem, config)
    whole = setup.problem(problem.conformers, _whole_subunits(setup))
    found, unbent_halves, all_pruned, em_map = search(whole, config)
    if em_map:
        problem = problem.with_frame(em_map)
        starts = [carry_over(one, whole, problem) for one in (found.transforms, *unbent_halves)]
        held = [k for k, body in enumerate(problem.bodies) if _holder(body, whole) is not None]
        transforms, in_halves, em_map = place_domains(problem, held, starts, config)
        return Proposals(Poses(problem.bodies, transforms), in_halves, em_map=em_map)
    unbent = carry_over(best_poses(whole, found)[0].transforms, whole, problem)
    poses, halves = [unbent], [carry_over(half, whole, problem) for half in unbent_halves]
    if config.symmetry.size == 1:
        best = Poses(problem.bodies, unbent[: problem.parameters.conformers.relaxed])
        poses.append(problem.minimize_jointly(best).transforms)
    if config.method is Method.DENSE:
        bent = search(problem, config)
        poses.append(bent.poses.transforms)
        halves = [np.concatenate(both) for both in zip(halves, bent.halves, strict=True)]
    return Proposals(
        Poses(problem.bodies, np.concatenate(poses)), (halves[0], halves[1]), all_pruned
    )


def _whole_subunits(setup: Setup) -> list[Domain]:
    """Return one domain for each subunit, with which the search begins."""
    layout = setup.layout
    if not setup.em_map:
        return as_given(layout.domains)
    # A predicted domain that could lie anywhere would mislead the fit, so it is placed afterwards.
    rules = replace(setup.parameters.domains, links_to_dock=1)
    sure = as_given(choose_domains(layout.subunits, [], rules))
    both = zip(layout.subunits, sure, as_given(layout.domains), strict=True)
    return [part if subunit.predicted else whole for subunit, part, whole in both]


def _holder(body: RigidBody, problem: Problem) -> int | None:
    """Return the place of the body of a problem that holds another's residues, if one does."""
    first = next(iter(body.sites))
    return next((k for k, one in enumerate(problem.bodies) if first in one.sites), None)


def _changes_of_conformers(setup: Setup, problem: Problem) -> Iterator[dict[int, int]]:
    """Yield what to change in the best choice so far, as a conformer for some subunits' places.

    First comes every subunit's second conformer together, then its third, and so on. Then one
    subunit changes at a time. Copies of a subunit share their conformer.
    """
    counts = [len(subunit.conformers) for subunit in setup.layout.subunits]
    kinds = [
        [problem.bodies[body].subunit for body in group]
        for group in problem.copies
        if problem.bodies[group[0]].is_main
    ]
    if len(kinds) <= 2:
        for conformer in range(1, max(counts)):
            yield {subunit: conformer % count for subunit, count in enumerate(counts)}
    for conformer in range(max(counts)):
        for copies in kinds:
            if conformer < min(counts[subunit] for subunit in copies):
                yield dict.fromkeys(copies, conformer)


def _is_new_shape(problem: Problem, searched: Sequence[Problem]) -> bool:
    """Say whether a pair of subunits has a body that is unlike all that have been searched with."""
    if len(problem.conformers) > 2:
        return False
    new_shape = problem.parameters.conformers.new_shape
    return any(
        all(rmsd(body.ca, other.bodies[k].ca) > new_shape for other in searched)
        for k, body in enumerate(problem.bodies)
    )


def _best_parts(parts: Sequence[ScoredPoses], negligible: float) -> list[ScoredPoses]:
    """Order the choices of conformers by their weight, and drop those that have next to none."""
    ranked = sorted(((-logsumexp(-part.scores), k) for k, part in enumerate(parts)))
    # Each keeps its grids, so a large complex can afford only one.
    most = len(parts) if len(parts[0].problem.bodies) <= 6 else 1
    return [parts[k] for energy, k in ranked[:most] if energy < ranked[0][0] + negligible]


def _trimmed(parts: list[ScoredPoses]) -> list[ScoredPoses]:
    """Keep as many poses, of all parts together, as can be compared with each other."""
    scores = np.sort(np.concatenate([part.scores for part in parts]))
    if len(scores) <= (size := ensemble_size(parts[0].problem)):
        return parts
    kept = ((part, part.scores < scores[size]) for part in parts)
    return [part.take(rows) for part, rows in kept if rows.any()]
