"""The signs that an interface of model 1 is right, as an EM map shows them.

A map's likelihood takes the subunits to be rigid and exact, so it can prefer a wrong pose by 10
or more. The ensemble's weight is then all on one pose, right or wrong, and says little.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

from foldlink.core.em_map import EmMapFit
from foldlink_assembly.analysis.ensemble import Ensemble
from foldlink_assembly.assessment.signs import ChainPair, find_contacts, share_with
from foldlink_assembly.model.poses import Pose
from foldlink_assembly.scoring.problem import Problem

WEAK_MAP = "the map says too little about it"


class MapSigns(NamedTuple):
    """What a map says for the interface between two chains. Each is log(1 + a log likelihood)."""

    lead: float  # Of the best pose that has the interface, over the best that lacks it.
    gain: float  # What the fainter of the two subunits adds.


def gather_map_signs(
    ensemble: Ensemble, problem: Problem, pose: Pose, fit: EmMapFit
) -> Mapping[ChainPair, MapSigns]:
    """Gather the signs for each two chains whose rigid bodies touch in a pose of a problem."""
    own = {chain: subunit for subunit in fit.subunits for chain in subunit.chains}
    scores, found = ensemble.scores, dict[ChainPair, tuple[int, MapSigns]]()
    for contact in find_contacts(problem, pose.transforms):
        has = share_with(problem, contact, pose.transforms, ensemble.transforms) > 0.5
        with_it, without = (scores[k].min(initial=scores.max()) for k in (has, ~has))
        for chains, count in contact.chain_pairs.items():
            signs = MapSigns(
                lead=_compressed(without - with_it),
                gain=_compressed(min(own[chain].log_likelihood for chain in chains)),
            )
            found[chains] = max(found.get(chains, (0, signs)), (count, signs))
    return {chains: signs for chains, (_, signs) in found.items()}


def _compressed(log_likelihood: float) -> float:
    return math.copysign(math.log1p(abs(log_likelihood)), log_likelihood)
