"""Which further crosslinks would best tell the solutions apart."""

import itertools
from typing import NamedTuple

import numpy as np

from foldlink.core.arrays import Floats
from foldlink.core.crosslinks import Site
from foldlink_assembly.likelihood import reactive_rows
from foldlink_assembly.poses import apply
from foldlink_assembly.problem import Problem

_COUNT = 5
# A pair tells two solutions apart if it is this far within reach in one and out of it in the other.
_WITHIN, _BEYOND = 3.0, 5.0
_CANDIDATES = 3000


class Suggestion(NamedTuple):
    first: Site
    second: Site
    distances: Floats  # (n_solutions,) between the nearest copies


def suggest_links(problem: Problem, solutions: Floats, chances: Floats) -> list[Suggestion]:
    """Pick pairs of reactive residues, each for what the ones before leave undecided."""
    measured = problem.links.bounds[~problem.chosen]
    bound, rows = np.median(measured) if len(measured) else np.nan, reactive_rows(problem)
    sites = [list(body.sites) for body in problem.bodies]
    places = [apply(solutions[:, k], body.ca[rows[k]]) for k, body in enumerate(problem.bodies)]
    stakes = np.sqrt(np.outer(chances, chances))
    found: list[Suggestion] = []
    for first, second in itertools.combinations_with_replacement(problem.copies, 2):
        if first is second and len(first) == 1:
            continue
        nearest = np.full((len(solutions), len(rows[first[0]]), len(rows[second[0]])), np.inf)
        for a, b in itertools.product(first, second):
            if a != b:
                nearest = np.minimum(
                    nearest, np.linalg.norm(places[a][:, :, None] - places[b][:, None], axis=3)
                )
        telling = (nearest.min(axis=0) < bound - _WITHIN) & (nearest.max(axis=0) > bound + _BEYOND)
        a, b = first[0], second[-1]
        for i, j in np.argwhere(np.triu(telling) if first is second else telling)[:_CANDIDATES]:
            one, other = sorted([sites[a][rows[a][i]], sites[b][rows[b][j]]])
            found.append(Suggestion(one, other, nearest[:, i, j]))
    distances = np.array([pair.distances for pair in found]).reshape(-1, len(solutions))
    near, far = distances < bound - _WITHIN, distances > bound + _BEYOND
    picked: list[Suggestion] = []
    while len(picked) < min(_COUNT, len(found)):
        gains = ((near @ stakes) * far).sum(axis=1)
        if gains.max() <= 0:
            break
        picked.append(found[best := int(gains.argmax())])
        # Finding a link is evidence, but missing one is not, so the reverse case stays open.
        stakes *= 1 - 0.9 * np.outer(near[best], far[best])
        near[best] = False
    return picked
