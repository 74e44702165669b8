"""From the evidence on some models of one complex to the probability that each is right."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from foldlink.core.arrays import Bools, Floats
from foldlink.core.crosslinks import Link
from foldlink.core.evidence import INTERFACES
from foldlink.core.footprints import Footprints
from foldlink.core.progress import Progress
from foldlink.molecule.predicted import PredictedComplex
from foldlink_assembly.analysis.agreement import joining_interfaces, same_pose
from foldlink_assembly.evidence.accessibility import Accessibility
from foldlink_assembly.evidence.binding_sites import BindingSites
from foldlink_assembly.evidence.crosslinks import CrosslinkFit, Crosslinks
from foldlink_assembly.evidence.em_map.likelihood import MapLikelihood
from foldlink_assembly.evidence.interfaces.score import INTERFACES_DESCRIPTION
from foldlink_assembly.evidence.predicted_models import (
    MeasuredModel,
    PredictedInterface,
    measure_model,
)
from foldlink_assembly.evidence.term import Values
from foldlink_assembly.model.segments import canonical, in_one_order
from foldlink_assembly.model.table_cache import TableCache
from foldlink_assembly.parameters import Parameters

_CONFIDENCE = "predictor_confidence"
_SHARED_POSE = "shared_pose"
_EXPERIMENTS = Crosslinks.name, BindingSites.name, Accessibility.name, MapLikelihood.name
# What the methods paragraph calls each term of a ranking.
DESCRIPTIONS = {
    Crosslinks.name: Crosslinks.description,
    Accessibility.name: Accessibility.description,
    BindingSites.name: BindingSites.description,
    MapLikelihood.name: MapLikelihood.description,
    INTERFACES: INTERFACES_DESCRIPTION,
    _CONFIDENCE: "any confidence scores of their predictor",
    _SHARED_POSE: "their agreement with each other",
}


@dataclass(frozen=True, kw_only=True, eq=False)
class LinkEvidence:
    """How the crosslinks fit one model. One that ends on a residue that it lacks says nothing.

    Attributes:
        rows: For each link between chains that the model can measure, its place in `fit`.
        fit: Those links; None if there are none.
        within: The log likelihood of the links that lie within one chain.
    """

    rows: Mapping[Link, int]
    fit: CrosslinkFit | None
    within: float

    def between(self, without: Link | None = None, shift: float | None = None) -> float:
        """Return the log likelihood of the links between chains.

        Args:
            without: A link to leave out.
            shift: If given, that link stays, and its bound is shifted by this many Å.
        """
        if not self.fit:
            return 0.0
        if without not in self.rows:
            return self._whole
        assert without
        return float(self.fit.log_likelihood_if(self.rows[without], shift)[0])

    @functools.cached_property
    def _whole(self) -> float:
        return float(self.fit.log_likelihood()[0]) if self.fit else 0.0


def measure_link_evidence(
    model: MeasuredModel, links: Sequence[Link], parameters: Parameters
) -> LinkEvidence:
    """Measure distinct links, as `canonical` gives them, in one model."""
    ca, rules = model.alpha_carbons, parameters.crosslinks
    slack = {site: body.slack[row] for body in model.bodies for site, row in body.sites.items()}
    subunit_of, between, within = model.subunit_of, {}, 0.0
    for link in links:
        pairs = tuple(pair for pair in link.pairs if pair[0] in ca and pair[1] in ca)
        if any(subunit_of[first.chain] != subunit_of[second.chain] for first, second in pairs):
            between[link] = link._replace(pairs=pairs)
        elif found := link.shortest(ca):
            room = (
                link.max_distance + rules.width_within_chain + sum(slack[site] for site in found[1])
            )
            satisfied = expit((room - found[0]) / rules.width_within_chain)
            floor = rules.violated_within_chain
            within += np.log(floor + (1 - floor) * satisfied)
    term = Crosslinks.between(model.bodies, list(between.values()), parameters) if between else None
    return LinkEvidence(
        rows={link: row for row, link in enumerate(between)},
        fit=term.fit(model.poses) if term else None,
        within=within,
    )


def measure_footprints(
    model: MeasuredModel, links: Sequence[Link], footprints: Footprints, parameters: Parameters
) -> dict[str, float]:
    """Return the log likelihood of one model under each kind of footprint that is given."""
    bodies, cache = model.bodies, TableCache()
    terms = (
        BindingSites.of(bodies, footprints.binding_sites, parameters.binding_sites, cache),
        Accessibility.of(bodies, links, footprints.monolinks, parameters, cache)
        if footprints.monolinks
        else None,
    )
    return {term.name: float(term.log_likelihood(model.poses)[0]) for term in terms if term}


@dataclass(frozen=True, kw_only=True, eq=False)
class CandidateModels:
    """Models of one complex, with all that is known for and against each.

    Attributes:
        models: Their bodies are the same chains, in the same order.
        proteins: For each body, a number that the copies of one protein share.
        links: For each model, how the crosslinks fit it.
        footprints: For each model, the log likelihood of any mono-links and binding sites.
        same_pose: (n_models, n_models) how far each two have one pose, from 0 to 1.
        parameters: What each piece of evidence counts.
    """

    models: Sequence[MeasuredModel]
    proteins: Sequence[int]
    links: Sequence[LinkEvidence]
    footprints: Sequence[Mapping[str, float]]
    same_pose: Floats
    parameters: Parameters

    @classmethod
    def of(
        cls,
        given: Sequence[PredictedComplex],
        links: Sequence[Link],
        copies: Sequence[Sequence[str]],
        parameters: Parameters,
        progress: Progress,
        footprints: Footprints | None = None,
    ) -> "CandidateModels":
        """Measure each model, and compare them. `copies` has the names of each protein's chains."""
        chains = [(name,) for names in copies for name in names]
        proteins = [protein for protein, names in enumerate(copies) for _ in names]
        distinct, models, evidence = in_one_order(map(canonical, links)), [], []
        for place, one in enumerate(given):
            progress.report("measuring the models", place / len(given))
            models.append(measure_model(one, chains, parameters))
            evidence.append(measure_link_evidence(models[-1], distinct, parameters))
        known = footprints or Footprints()
        return cls(
            models=models,
            proteins=proteins,
            links=evidence,
            footprints=[measure_footprints(one, links, known, parameters) for one in models],
            same_pose=same_pose(models, proteins),
            parameters=parameters,
        )

    @functools.cached_property
    def agreement(self) -> Floats:
        """(n_models,) the share of all models that have each one's pose."""
        shares: Floats = self.same_pose.mean(axis=1)
        return shares

    @functools.cached_property
    def joining(self) -> list[list[PredictedInterface]]:
        """For each model, the interfaces that hold it together."""
        return list(map(joining_interfaces, self.models))

    @functools.cached_property
    def in_pieces(self) -> Bools:
        """(n_models,) whether each one's interfaces fail to join all its chains."""
        return np.array([len(joining) < len(self.proteins) - 1 for joining in self.joining])

    def link_evidence(self) -> Floats:
        """Return (n_models,) log likelihoods of the links.

        Links within a chain tell the models apart, but say nothing for the best of them.
        """
        within = np.array([own.within for own in self.links])
        between = np.array([own.between() for own in self.links])
        evidence: Floats = between + within - within.max()
        return evidence

    @functools.cached_property
    def evidence(self) -> Values:
        """What each term adds to the (n_models,) log odds that each model is right.

        A model is no likelier than the weakest of the interfaces that hold it together.
        """
        weights, apart = self.parameters.fitted.predictions, self.parameters.predictions.apart
        weakest = [
            min(joining, key=lambda interface: interface.log_odds(weights), default=None)
            for joining in self.joining
        ]
        fit, confidence = np.array(
            [(one.fit, one.confidence) if one else (0, 0) for one in weakest]
        ).T
        return {
            Crosslinks.name: weights.links * self.link_evidence(),
            **{name: weights.links * own for name, own in by_footprint(self.footprints).items()},
            INTERFACES: weights.interface * fit - apart * self.in_pieces,
            _CONFIDENCE: weights.confidence * confidence,
            _SHARED_POSE: weights.agreement * np.log(self.agreement),
        }

    @functools.cached_property
    def prior_log_odds(self) -> Floats:
        """(n_models,) the log odds that each model is right, before the links are seen."""
        return self.log_odds - self.evidence[Crosslinks.name]

    @functools.cached_property
    def log_odds(self) -> Floats:
        """(n_models,) log odds, whose differences compare the models."""
        total: Floats = np.sum(list(self.evidence.values()), axis=0)
        return self.parameters.fitted.predictions.prior + total

    @functools.cached_property
    def leaders(self) -> list[int]:
        """For each model, the best one that has its pose, which may be itself."""
        return find_leaders(self.log_odds, self.same_pose)

    def log_probabilities(self) -> Floats:
        """Return (n_models,) the log probability that each model's pose is the right one."""
        return compete(self.log_odds, self.leaders, odds_of_none(self.evidence, self.parameters))


def by_footprint(footprints: Sequence[Mapping[str, float]]) -> Values:
    """Gather what `measure_footprints` gives for each model, as (n_models,) values by name."""
    names = dict.fromkeys(name for own in footprints for name in own)
    return {name: np.array([own.get(name, 0.0) for own in footprints]) for name in names}


def find_leaders(log_odds: Floats, same_pose: Floats) -> list[int]:
    """Give each model the best one that has its pose, by (n_models, n_models) from 0 to 1."""
    found: dict[int, int] = {}
    distinct: list[int] = []
    for model in np.argsort(-log_odds, kind="stable").tolist():
        found[model] = next((k for k in distinct if same_pose[model, k] >= 0.5), model)
        if found[model] == model:
            distinct.append(model)
    return [found[model] for model in range(len(log_odds))]


def from_experiments(evidence: Values) -> Floats:
    """Add up the (n_models,) values of the terms that are measurements."""
    total: Floats = np.sum([evidence[name] for name in _EXPERIMENTS if name in evidence], axis=0)
    return total


def odds_of_none(evidence: Values, parameters: Parameters) -> Floats:
    """Return (n_models,) the log odds, beside each model's own, of a pose that no model has.

    Many such poses fit the experiments as well, so those count against them only up to a bound.
    """
    return (from_experiments(evidence) - parameters.predictions.most_from_links).clip(0)


def compete(log_odds: Floats, leaders: Sequence[int], none: Floats) -> Floats:
    """Turn (n_models,) log odds into the log probability that each model's pose is the right one.

    A model competes with the best model of every other pose, and with `none` being right. Models of
    one pose do not compete, and do not add up: their errors are not independent.
    """
    distinct = np.unique(leaders)
    others = np.where(np.array(leaders)[:, None] == distinct, -np.inf, log_odds[distinct])
    total: Floats = np.logaddexp.reduce(np.column_stack([none, log_odds, others]), axis=1)
    return log_odds - total
