"""Why the best solution cannot be called confident, and whether the links alone single it out."""

from typing import NamedTuple

import numpy as np

from foldlink.core.arrays import Bools, Floats
from foldlink.core.effort import EFFORTS
from foldlink_assembly.complexes import Complex
from foldlink_assembly.kernel.minimizer import link_lengths
from foldlink_assembly.problem import Problem
from foldlink_assembly.ranking import Pool
from foldlink_assembly.search import Search

_CONFIDENT_FROM = 0.5
_SURE_SUBUNIT = 0.85  # Its firmness; a confidence of about 85.
_LEAST_MET = 0.5
_MOST_CLASHES = 60  # For each moved subunit.
_LEAST_EVIDENCE = -3.0  # The log of the links' likelihood over that of pairs drawn blindly.
_CONTACT_GRACE = 1.0  # Å
_ABOUT_AS_MANY = 0.89  # The share of true links that rightly placed unbound subunits meet.
_SAME_INTERFACE_RMSD = 10.0  # Å; CAPRI's limit for an acceptable pose.


class Rivals(NamedTuple):
    """Poses far from the best one that meet about as many links."""

    number: int
    farthest: float


def find_doubts(
    pool: Pool, index: int, model: Complex, probability: float, settings: Search
) -> list[str]:
    """Judge the `model` that was finished from the pool's arrangement at `index`."""
    problem, bodies = pool.problem, pool.problem.bodies
    excess = _excess(problem, model.poses[None])[0]
    met, contacts = excess[_measured(problem)] <= 0, excess[problem.chosen]
    sparse = settings.starts < EFFORTS["standard"].docking_starts
    evidence = pool.interfaces[index] - pool.scores[index]
    doubts = {
        "other poses score nearly as well": probability < _CONFIDENT_FROM,
        "the search was too sparse to rule others out": sparse,
        "probabilities run high with more than two subunits": len(bodies) > 2,
        "the subunits are rough predictions": any(b.firmness < _SURE_SUBUNIT for b in bodies),
        "the subunits overlap": model.clashes > _MOST_CLASHES * (len(bodies) - 1),
        "it violates most of the links": met.sum() < _LEAST_MET * len(met),
        "the links fit it no better than random pairs would": evidence < _LEAST_EVIDENCE,
        "it misses a contact that you asked for": (contacts > _CONTACT_GRACE).any(),
        "no link needs two subunits to be met": not problem.links.weights.any(),
    }
    return [reason for reason, holds in doubts.items() if holds]


def find_rivals(problem: Problem, poses: Floats, apart: Floats) -> Rivals:
    """Take (n, n_bodies, 3, 4) poses, best first, and their RMSDs from the first."""
    counts = (_excess(problem, poses)[:, _measured(problem)] <= 0).sum(axis=1)
    rivals = apart[(counts >= _ABOUT_AS_MANY * counts[0]) & (apart > _SAME_INTERFACE_RMSD)]
    return Rivals(len(rivals), float(rivals.max(initial=0)))


def _excess(problem: Problem, poses: Floats) -> Floats:
    """Return (n, n_links) Å past each bound, as a user would measure it."""
    links = problem.links._replace(slack=np.zeros_like(problem.links.slack))
    excess: Floats = link_lengths(links, np.ascontiguousarray(poses)) - links.bounds
    return excess


def _measured(problem: Problem) -> Bools:
    measured: Bools = (problem.links.weights > 0) & ~problem.chosen
    return measured
