"""How much the best model owes to each link."""

from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

from foldlink.core.arrays import Bools, Floats
from foldlink.core.crosslinks import Link
from foldlink_assembly.analysis.comparison import mobile_rmsds
from foldlink_assembly.analysis.ensemble import Ensemble
from foldlink_assembly.analysis.ranking import Ranking
from foldlink_assembly.kernel.energy import DistanceBounds
from foldlink_assembly.kernel.minimizer import link_lengths
from foldlink_assembly.model.restraints import link_indices

BOUND_SHIFT = 3.0  # Å
_PULLS_WITHIN = 2 * BOUND_SHIFT  # A link farther within its bound does not pull, even if tightened.
_EVALUATIONS = 15


class LinkInfluence(NamedTuple):
    """What one link does to the best pose. Shifts are Cα RMSDs in Å."""

    false_probability: float
    essential: bool  # Nothing else holds a subunit, so it has no `shift_if_dropped`.
    shift_if_dropped: float | None = None
    shift_if_perturbed: float | None = None  # The larger, with its bound tightened or loosened.


def weigh_links(
    ensemble: Ensemble, best: int, ranking: Ranking, *, shifts: bool = True
) -> dict[Link, LinkInfluence]:
    """Change one link at a time, rank the ensemble again, and minimize the winner.

    Args:
        ensemble: The poses to choose among. The search is not repeated.
        best: The pose that stands for model 1.
        ranking: The rule by which it came first.
        shifts: Whether to measure the shifts, which take most of the time.
    """
    links, problem = ensemble.problem_of(best).links, ensemble.problem
    if not problem.distance_restraints:
        return {}

    def settle(pose: int, bounds: Floats, weights: Floats) -> Floats:
        own = ensemble.problem_of(pose)
        changed = own.whole_scene.links._replace(bounds=bounds, weights=weights)
        scene = own.whole_scene._replace(links=changed)
        return own.minimize(scene, ensemble.poses[pose, None], _EVALUATIONS)[0]

    (reference,) = settle(best, links.bounds, links.weights)
    pulls = link_lengths(links, ensemble.poses[best, None])[0] > links.bounds - _PULLS_WITHIN

    def move_if(restraint: int, link: int, row: int, shift: float | None) -> float:
        winner = ranking.winner(
            ensemble.gather(lambda part: part.scores_if(restraint, link, shift))
        )
        if winner == best and not pulls[row]:
            return 0.0
        bounds, weights = links.bounds.copy(), links.weights.copy()
        if shift is None:
            weights[row] = 0
        else:
            bounds[row] += shift
        return float(mobile_rmsds(problem, reference, settle(winner, bounds, weights))[0])

    false_probabilities = ensemble.weights @ ensemble.gather(
        lambda part: np.hstack([fit.false_probabilities() for fit in part.fits])
    )
    essential = _essential(links, len(problem.bodies))
    numbered = [
        (restraint, place, link)
        for restraint, one in enumerate(problem.distance_restraints)
        for place, link in enumerate(one.links)
    ]
    influences = {}
    for row, (restraint, place, link) in enumerate(numbered):
        problem.progress.report("weighing the links", row / len(numbered))
        influences[link] = LinkInfluence(float(false_probabilities[row]), bool(essential[row]))
        if not shifts:
            continue
        dropped, *perturbed = (
            move_if(restraint, place, row, shift) if links.weights[row] else 0.0
            for shift in (None, -BOUND_SHIFT, BOUND_SHIFT)
        )
        influences[link] = influences[link]._replace(
            shift_if_dropped=None if essential[row] else dropped, shift_if_perturbed=max(perturbed)
        )
    return influences


def _essential(links: DistanceBounds, n_bodies: int) -> Bools:
    """Return (n_links,) whether the bodies fall apart into groups without each link."""
    joins = np.zeros((len(links.bounds), n_bodies, n_bodies), bool)
    joins[link_indices(links), *np.sort(links.bodies).T] = True
    counts, essential = joins.sum(axis=0), np.zeros(len(joins), bool)
    for k in np.flatnonzero((joins & (counts == 1)).any(axis=(1, 2))):
        essential[k] = connected_components(counts - joins[k], directed=False)[0] > 1
    return essential
