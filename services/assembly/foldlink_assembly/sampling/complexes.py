"""The search for three or more bodies, with or without a symmetry that the user sets."""

from collections.abc import Sequence

import numpy as np

from foldlink.core.arrays import Floats
from foldlink.core.assembly import Symmetry, SymmetryKind
from foldlink.core.errors import InputError
from foldlink_assembly.config import SearchConfig
from foldlink_assembly.sampling.incremental import Joiner, assemble_incrementally
from foldlink_assembly.sampling.joining import Assemblies, pooled
from foldlink_assembly.sampling.libraries import Libraries
from foldlink_assembly.sampling.pairwise import Minima
from foldlink_assembly.sampling.revision import Revision
from foldlink_assembly.sampling.symmetric import assemble_symmetric
from foldlink_assembly.scoring.problem import Problem
from foldlink_assembly.scoring.weighing import ensemble_size

Halves = tuple[Floats, Floats]  # (n_poses, n_bodies, 3, 4) the best that each half found alone


def search_complex(
    problem: Problem, config: SearchConfig, rng: np.random.Generator
) -> tuple[Floats, Halves]:
    """Dock pairs, build the complex twice from separate halves of their poses, and revise it.

    Returns:
        (n_poses, n_bodies, 3, 4) the best poses and their alternatives, and what each half found.
    """
    libraries, halves = Libraries(problem), []
    for half, grown in enumerate(grow_complexes(problem, libraries, config, rng)):
        revision = Revision(problem, libraries, grown)
        revision.sweep(half)
        best = pooled(revision.seen).distinct(problem)
        halves.append(best.take(slice(problem.parameters.joining.beam_width)))
    revision = Revision(problem, libraries, pooled(halves))
    return revised(problem, revision, config, rng), (halves[0].poses, halves[1].poses)


def grow_complexes(
    problem: Problem, libraries: Libraries, config: SearchConfig, rng: np.random.Generator
) -> list[Assemblies]:
    """Fill the libraries, and join all the bodies from each half of their poses."""
    beam_width = problem.parameters.joining.beam_width
    libraries.fill(problem.everyone, config)
    oligomers = [
        (members, minima)
        for members in problem.copies
        if len(members) > 1 and problem.bodies[members[0]].is_main
        for minima in symmetric_oligomers(problem, members, config.starts // 2, rng)
    ]
    for members, minima in oligomers:
        for other in sorted({1, len(members) // 2, min(len(members) // 2 + 1, len(members) - 1)}):
            some = Minima(minima.poses[:beam_width, [0, other]], minima.halves[:beam_width])
            libraries.add(members[0], members[other], some)

    halves = []
    for half in (0, 1):
        cores = [_found_by(problem, members, minima, half) for members, minima in oligomers]
        cores.sort(key=lambda core: core.energies[0] / len(core.members))
        seeds: list[list[Assemblies]] = [
            [],
            *([core] for core in cores[: problem.parameters.oligomers.most_seeds]),
        ]
        joiner = Joiner(problem, libraries, half)
        halves.append(pooled([_grow(joiner, seed, rng) for seed in seeds]))
    return halves


def search_symmetric(
    problem: Problem, config: SearchConfig, rng: np.random.Generator
) -> tuple[Floats, Halves]:
    """As `search_complex`, but the subunits that the symmetry applies to keep exactly to it."""
    symmetry, libraries = config.symmetry, Libraries(problem)
    members = symmetric_members(problem, symmetry)
    unit, is_partial = members[: len(members) // symmetry.size], len(members) < len(problem.bodies)
    libraries.fill(problem.everyone if is_partial else unit, config)
    singles = [Assemblies.of_body(body) for body in unit]
    units = assemble_incrementally(Joiner(problem, libraries), singles, rng).reordered(unit)
    minima = assemble_symmetric(
        problem,
        members,
        symmetry,
        config.starts,
        rng,
        units.poses[: problem.parameters.oligomers.units],
    )
    if not is_partial:
        poses = minima.poses[:, np.argsort(members)]
        return poses, (poses[minima.halves[:, 0]], poses[minima.halves[:, 1]])
    halves = []
    for half in (0, 1):
        core = _found_by(problem, members, minima, half)
        halves.append(pooled([_grow(Joiner(problem, libraries, half), [core], rng)]))
    revision = Revision(problem, libraries, pooled(halves), core=members)
    return revised(problem, revision, config, rng), (halves[0].poses, halves[1].poses)


def symmetric_members(problem: Problem, symmetry: Symmetry) -> list[int]:
    """List the bodies that follow a symmetry: one unit's, then the next unit's, and so on."""
    groups = [g for g in problem.copies if symmetry.applies_to(problem.bodies[g[0]].subunit)]
    if any(len(copies) % symmetry.size for copies in groups):
        raise InputError(
            f"{symmetry} symmetry needs {symmetry.size} copies of each subunit, with the same links"
        )
    size = symmetry.size
    return [body for unit in range(size) for copies in groups for body in copies[unit::size]]


def symmetric_oligomers(
    problem: Problem, copies: Sequence[int], starts: int, rng: np.random.Generator
) -> list[Minima]:
    """Arrange copies of a body in a ring and, if their number allows, in two stacked rings."""
    groups = [Symmetry(order=len(copies))]
    if len(copies) >= 4 and len(copies) % 2 == 0:
        groups.append(Symmetry(kind=SymmetryKind.DIHEDRAL, order=len(copies) // 2))
    return [assemble_symmetric(problem, copies, group, max(starts, 2), rng) for group in groups]


def _found_by(problem: Problem, members: Sequence[int], minima: Minima, half: int) -> Assemblies:
    own = minima.poses[minima.halves[:, half]] if minima.halves[:, half].any() else minima.poses
    scored = Assemblies.scored(
        problem, members, own[: problem.parameters.oligomers.scored * 4 // max(len(members), 4)]
    )
    return scored.take(slice(problem.parameters.joining.beam_width))


def _grow(joiner: Joiner, cores: Sequence[Assemblies], rng: np.random.Generator) -> Assemblies:
    """Assemble all bodies, starting from some groups of them that already have poses."""
    placed = {body for core in cores for body in core.members}
    singles = [Assemblies.of_body(body) for body in joiner.problem.everyone if body not in placed]
    return assemble_incrementally(joiner, [*cores, *singles], rng)


def revised(
    problem: Problem, revision: Revision, config: SearchConfig, rng: np.random.Generator
) -> Floats:
    """Revise until little changes. Return the best poses, and alternatives for each part."""
    rules, same_minimum = problem.parameters.revision, problem.parameters.docking.same_minimum
    for _ in range(rules.most_sweeps):
        if revision.sweep() < rules.worth_another_sweep:
            break
    revision.relax()
    before = revision.population.energies[0]
    alternatives = revision.alternatives(config.starts // rules.groove_share, rng)
    if revision.population.energies[0] < before - rules.worth_another_sweep:
        revision.sweep()
        revision.relax()
        alternatives = [*revision.alternatives(0, rng), *alternatives]
    # An interface's probability needs its best alternatives, however far behind those are.
    size = ensemble_size(problem) * 9 // 10
    each = max(size // 2 // max(len(alternatives), 1), 2)
    needed = [places.take(slice(each)) for places in alternatives]
    rest = pooled(revision.seen).take(slice(5 * size)).distinct(problem, same_minimum)
    rest = rest.take(slice(max(size - sum(len(part.poses) for part in needed), size // 4)))
    return pooled([*needed, rest]).distinct(problem, same_minimum).poses
