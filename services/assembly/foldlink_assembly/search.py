"""The search as a whole: from a problem to a pool of scored arrangements."""

from dataclasses import dataclass, field

import numpy as np

from foldlink.core.arrays import Floats
from foldlink_assembly.docking import SOFT, dock
from foldlink_assembly.finish import count_clashes
from foldlink_assembly.growth import grow
from foldlink_assembly.improvised import Improvised, improvise
from foldlink_assembly.kernel.minimizer import link_energies, link_lengths
from foldlink_assembly.problem import Problem
from foldlink_assembly.ranking import Pool, pool_size
from foldlink_assembly.rings import search_rings

_LEAST_TRUST = 0.3
_IMPROVISED_BESIDE = 12  # Runs that join the dense search of two bodies; more bodies get fewer.


@dataclass(frozen=True, kw_only=True)
class Search:
    starts: int  # For each pair of bodies in the dense search; 0 for IMPROVISeD alone.
    improvised: Improvised = field(default_factory=Improvised)
    symmetry: int = 1
    seed: int = 0


def search(problem: Problem, settings: Search) -> tuple[Pool, bool]:
    """Return the pool, and whether IMPROVISeD's thresholds rejected all of it."""
    rng, everyone = np.random.default_rng(settings.seed), list(range(len(problem.bodies)))
    all_pruned = False
    if settings.symmetry > 1:
        found = search_rings(problem, settings.symmetry, settings.starts, rng)
    elif not settings.starts:
        found = _improvised(problem, settings.improvised, settings.improvised.iterations, rng)
        passing = _passing(problem, found, settings.improvised)
        found, all_pruned = found[passing or slice(None)], not passing
    else:
        if len(everyone) == 2:
            problem.progress.report("docking")
            pair = sorted(everyone, key=lambda body: problem.shapes[body])
            dense = dock(problem, pair[0], pair[1], settings.starts, rng)[:, np.argsort(pair)]
        else:
            grown = grow(problem, everyone, settings.starts, rng)
            problem.progress.report("refining")
            dense = _refine(problem, _best(problem, grown)[0])
        runs = max(_IMPROVISED_BESIDE // (len(everyone) - 1), 1)
        found = np.concatenate([_improvised(problem, settings.improvised, runs, rng), dense])
    problem.progress.report("scoring")
    arrangements, interfaces = _best(problem, found)
    # The score is fitted to crystal structures. On rough subunits it is noisier, and counts less.
    interfaces *= max(min(body.firmness for body in problem.bodies), _LEAST_TRUST)
    if len(everyone) > 2:
        # A ring repeats each interface, and with it the score's error, but is no surer for that.
        interfaces /= settings.symmetry
    return Pool(problem=problem, arrangements=arrangements, interfaces=interfaces), all_pruned


def _best(problem: Problem, arrangements: Floats) -> tuple[Floats, Floats]:
    """Return as many arrangements as can be compared, and their interfaces' scores."""
    interfaces = problem.interface_scores(range(len(problem.bodies)), arrangements)
    costs = interfaces + link_energies(problem.links, np.ascontiguousarray(arrangements))
    kept = np.argsort(costs, kind="stable")[: pool_size(problem)]
    return np.ascontiguousarray(arrangements[kept]), interfaces[kept]


def _refine(problem: Problem, arrangements: Floats, pull: float = 0.0) -> Floats:
    """Minimize all bodies together."""
    return problem.minimize(problem.whole_scene, SOFT._replace(pull=pull), arrangements, 40)[0]


def _improvised(
    problem: Problem, settings: Improvised, runs: int, rng: np.random.Generator
) -> Floats:
    # Bounds of 30 Å leave subunits afloat, so they are first drawn together until they touch.
    return _refine(problem, _refine(problem, improvise(problem, settings, runs, rng), pull=1.0))


def _passing(problem: Problem, arrangements: Floats, settings: Improvised) -> list[int]:
    violated = (link_lengths(problem.links, arrangements) > problem.links.bounds).mean(axis=1)
    most_clashes = settings.max_clashes * (len(problem.bodies) - 1)
    return [
        k
        for k, poses in enumerate(arrangements)
        if violated[k] <= settings.max_violated
        and count_clashes(problem.bodies, poses) <= most_clashes
    ]
