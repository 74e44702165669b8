"""The probability that model 1 is right, and whether it is therefore confident.

A model is right if every subunit is joined to the rest by an interface with a DockQ of 0.23 or
more. The ensemble's own weights run high, so the signs of a docked interface are turned into its
probability by a logistic model, which scripts/fit_calibration.py fits to known complexes. The odds
of a predicted complex are fitted likewise, by scripts/fit_predictions.py. Doubts then lower either.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree
from scipy.special import expit, logit

from foldlink.core.arrays import Floats
from foldlink.core.assembly import SPARSE_SEARCH, AssemblySettings, Interface, Method
from foldlink.core.effort import EFFORTS
from foldlink.core.interfaces import CONFIDENT_FROM
from foldlink_assembly.assessment.doubts import Doubt
from foldlink_assembly.assessment.map_signs import WEAK_MAP, MapSigns
from foldlink_assembly.assessment.signs import (
    FITTED_SIGNS,
    RIVALS,
    UNCERTAIN_INTERFACES,
    ChainPair,
    Signs,
)
from foldlink_assembly.parameters import Parameters

WEAK_EVIDENCE = "the evidence for it is weak"
_SUREST = 0.99  # No fit has seen enough cases to vouch for more.
_BY_CHANCE = 0.01  # The probability of a subunit that touches nothing.
_DIGITS = 3  # A probability is judged as it is written.


@dataclass(frozen=True, kw_only=True)
class Judgement:
    """How far model 1 can be trusted.

    Attributes:
        probability: That it is right.
        doubts: If it is not confident, what has lowered that probability.
        interfaces: The probability of each interface that was judged by itself.
    """

    probability: float
    doubts: tuple[str, ...]
    interfaces: tuple[Interface, ...] = ()

    @property
    def confident(self) -> bool:
        return self.probability >= CONFIDENT_FROM


def judge(
    probability: float,
    weaknesses: Sequence[str],
    doubts: Iterable[Doubt],
    interfaces: Iterable[Interface] = (),
) -> Judgement:
    """Lower a fitted probability by a model's doubts. Every judgement ends here.

    Args:
        probability: That the model is right, by a fit to known complexes.
        weaknesses: Why that is no higher. They are named if it is too low by itself.
        doubts: The faults that the fit knows nothing of.
        interfaces: As the judgement is to hold them.
    """
    doubts = list(doubts)
    reasons = list(weaknesses) if round(probability, _DIGITS) < CONFIDENT_FROM else []
    lowered = min(probability, _SUREST) * math.prod(doubt.factor for doubt in doubts)
    return Judgement(
        probability=max(round(lowered, _DIGITS), 10.0**-_DIGITS),
        doubts=tuple(dict.fromkeys([*reasons, *(doubt.reason for doubt in doubts)])),
        interfaces=tuple(interfaces),
    )


def judge_interfaces(
    signs: Mapping[ChainPair, Signs | None],
    subunit_of: Mapping[str, int],
    doubts: Sequence[Doubt],
    coverage: float,
    parameters: Parameters,
    at_most: float = 1.0,
    map_signs: Mapping[ChainPair, MapSigns] | None = None,
) -> Judgement:
    """Judge a model of assembly by the surest interfaces that join all its subunits.

    Args:
        signs: For each two chains of different subunits that touch. None if they touch only by
            chance, through tails or loose domains.
        subunit_of: For each chain's name, the place of its subunit.
        doubts: The model's faults.
        coverage: The share of all probability that the search can claim, from 0 to 1.
        parameters: They hold the calibration.
        at_most: For a predicted complex, the probability that its own fitted odds give it.
        map_signs: What any map adds to the signs.
    """
    weights, n_joins = parameters.fitted.calibration, len(set(subunit_of.values())) - 1
    fitted = {
        pair: interface_probability(own, weights) if own else 0.0 for pair, own in signs.items()
    }
    for pair, in_map in (map_signs or {}).items():
        if signs.get(pair):
            fitted[pair] = probability_in_map(
                fitted[pair], in_map, parameters.fitted.map_calibration
            )
    kept = min(at_most / probability_of_whole(fitted, subunit_of), 1.0)
    fitted = {pair: p * kept ** (1 / n_joins) for pair, p in fitted.items()}
    if coverage < 1:
        doubts = [Doubt(SPARSE_SEARCH, coverage**n_joins), *doubts]
    # The interfaces that join the model share what its doubts cost.
    share = math.prod(doubt.factor for doubt in doubts) ** (1 / n_joins)
    interfaces = [
        Interface(chains=pair, probability=round(share * p, _DIGITS)) for pair, p in fitted.items()
    ]
    weaknesses = [UNCERTAIN_INTERFACES]
    if kept < 1:
        weaknesses = [WEAK_EVIDENCE]
    elif n_joins == 1:
        best = max(fitted, key=fitted.__getitem__, default=None)
        weaknesses = _weaknesses(signs[best] if best else None, parameters)
        if map_signs:
            weaknesses = [WEAK_MAP if one == WEAK_EVIDENCE else one for one in weaknesses]
    return judge(probability_of_whole(fitted, subunit_of), weaknesses, doubts, interfaces)


def interface_probability(signs: Signs, weights: Mapping[str, float]) -> float:
    """Return the probability that an interface has a DockQ of 0.23 or more."""
    if signs.is_predicted:  # Its weight in the ensemble comes from odds that are already fitted.
        return min(float(expit(signs.support)), _SUREST)
    terms = (weights[name] * getattr(signs, name) for name in FITTED_SIGNS)
    return min(float(expit(weights["intercept"] + sum(terms))), _SUREST)


def probability_in_map(usual: float, signs: MapSigns, weights: Mapping[str, float]) -> float:
    """Correct the `usual` probability of an interface by what a map says of it."""
    terms = (weights[name] * value for name, value in signs._asdict().items())
    odds = weights["intercept"] + weights["usual"] * logit(usual) + sum(terms)
    return min(float(expit(odds)), _SUREST)


def probability_of_whole(
    interfaces: Mapping[ChainPair, float], subunit_of: Mapping[str, int]
) -> float:
    """Return the probability that the surest interfaces which join all subunits are all right."""
    size = len(set(subunit_of.values()))
    costs = np.zeros((size, size))
    for pair in sorted(interfaces, key=interfaces.__getitem__):
        first, second = sorted(subunit_of[chain] for chain in pair)
        costs[first, second] = -np.log(np.clip(interfaces[pair], _BY_CHANCE, _SUREST))
    n_parts = connected_components(costs, directed=False)[0]
    return float(np.exp(-minimum_spanning_tree(costs).sum()) * _BY_CHANCE ** (n_parts - 1))


def search_coverage(settings: AssemblySettings, parameters: Parameters) -> float:
    """Return the share of all probability that a search may claim for the poses that it found."""
    if settings.method is Method.IMPROVISED:
        return parameters.doubts.improvised_factor
    is_full = settings.effort.docking_starts >= EFFORTS["standard"].docking_starts
    return 1.0 if is_full else parameters.doubts.fast_factor


def share_probability(first: float, weights: Floats) -> Floats:
    """Give every model a probability, from that of model 1 and (n_models,) shares of the weight.

    If model 1 is less likely than its weight says, so are the others, and the rest belongs to poses
    that the search missed or weighed too lightly. If it is likelier, the others share what is left.
    """
    own = float(np.clip(weights[0], 1e-9, 1 - 1e-9))
    shares: Floats = weights * min(first / own, (1 - first) / (1 - own))
    shares[0] = first
    return shares


def _weaknesses(signs: Signs | None, parameters: Parameters) -> list[str]:
    """Name the signs that cost an interface most, against those of one that is usually right."""
    if signs is None:
        return ["its rigid bodies do not touch"]
    if signs.is_predicted:
        return [RIVALS]
    weights = parameters.fitted.calibration
    costs = {
        name: weights[name] * (sign.usual - getattr(signs, name))
        for name, sign in FITTED_SIGNS.items()
    }
    ordered = sorted(costs, key=lambda name: -costs[name])
    named = [name for name in ordered if costs[name] >= parameters.doubts.named_from]
    return list(dict.fromkeys(FITTED_SIGNS[name].weakness for name in named)) or [WEAK_EVIDENCE]
