"""How much the best solution owes to each link."""

from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

from foldlink.core.arrays import Bools, Floats
from foldlink_assembly.docking import SOFT
from foldlink_assembly.kernel.energy import Links
from foldlink_assembly.likelihood import marginal
from foldlink_assembly.problem import link_indices
from foldlink_assembly.ranking import Pool, body_rmsds, mobile_rmsd, probabilities

BOUND_SHIFT = 3.0  # Å
_SLACK = 2 * BOUND_SHIFT  # A link this far within its bound does not pull, even when tightened.
_EVALUATIONS = 15
_TIE = 0.9  # Poses of one cluster have nearly the same mass, so the best keeps its place in a tie.


class LinkInfluence(NamedTuple):
    false_chance: float
    # Å of RMSD by which the best solution moves without it; None if nothing else holds a subunit.
    dropped: float | None
    perturbed: float  # The larger of its moves when the bound is tightened and when loosened


def weigh_links(pool: Pool) -> list[LinkInfluence]:
    """Rank the pool again under each change, and minimize the winner under it."""
    problem, likelihood, scene = pool.problem, pool.likelihood, pool.problem.whole_scene
    terms = likelihood.terms()
    sums = terms.sum(axis=-1)

    ((best, _),) = pool.select(1)

    def winner(changed_sums: Floats) -> int:
        masses = pool.membership @ probabilities(pool.interfaces - marginal(changed_sums))
        return best if masses[best] >= _TIE * masses.max() else int(masses.argmax())

    def settle(index: int, links: Links) -> Floats:
        start = pool.arrangements[index, None]
        return problem.minimize(scene._replace(links=links), SOFT, start, _EVALUATIONS)[0]

    reference = settle(best, scene.links)
    moves = np.zeros((len(likelihood.bounds), 3))
    for k in np.flatnonzero(~likelihood.idle):
        problem.progress.report("weighing the links", k / len(moves))
        one = np.arange(len(moves)) == k
        pulls = likelihood.lengths[best, k] > likelihood.bounds[k] - _SLACK
        for column, shift in enumerate((0.0, -BOUND_SHIFT, BOUND_SHIFT)):
            instead = likelihood.terms(slice(k, k + 1), shift)[..., 0] if shift else 0.0
            index = winner(sums - terms[..., k] + instead)
            if index != best or pulls:
                weights = scene.links.weights * (~one if not shift else 1)
                links = scene.links._replace(
                    bounds=scene.links.bounds + shift * one, weights=weights
                )
                moves[k, column] = mobile_rmsd(
                    problem, body_rmsds(problem, reference, settle(index, links))
                )[0, 0]
    false_chance = probabilities(pool.scores) @ likelihood.false_chances()
    essential = _essential(problem.links, len(problem.bodies))
    return [
        LinkInfluence(float(false_chance[k]), None if essential[k] else dropped, max(perturbed))
        for k, (dropped, *perturbed) in enumerate(moves.tolist())
    ]


def _essential(links: Links, n_bodies: int) -> Bools:
    """Mark each link without which no chain of links joins all the bodies."""
    joins = np.zeros((len(links.bounds), n_bodies, n_bodies), bool)
    joins[link_indices(links), *np.sort(links.bodies).T] = True
    counts, essential = joins.sum(axis=0), np.zeros(len(joins), bool)
    for k in np.flatnonzero((joins & (counts == 1)).any(axis=(1, 2))):
        essential[k] = connected_components(counts - joins[k], directed=False)[0] > 1
    return essential
