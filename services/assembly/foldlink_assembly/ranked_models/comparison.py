"""From the evidence on given models to the probability that each is right.

Models differ in one of two ways. Predictions and docked models of a complex differ in how their
subunits join, and any of their interfaces may be wrong: they have the odds that are fitted to such
models. Conformers are forms of one molecule, whose interfaces, if it has any, are not in question.
They start with even odds, and only experiments tell them apart.
"""

import functools
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace

import numpy as np

from foldlink.core.arrays import Floats
from foldlink.core.crosslinks import Link, Site
from foldlink.core.em_map import EM_MAP
from foldlink.core.evidence import CROSSLINKS
from foldlink.core.footprints import Footprints
from foldlink_assembly.analysis.agreement import same_pose
from foldlink_assembly.analysis.candidates import (
    CandidateModels,
    by_footprint,
    compete,
    find_leaders,
    from_experiments,
    measure_footprints,
    measure_link_evidence,
    odds_of_none,
)
from foldlink_assembly.analysis.map_fitting import FittedModels, ModelInMap
from foldlink_assembly.evidence.predicted_models import MeasuredModel
from foldlink_assembly.evidence.term import Values
from foldlink_assembly.model.segments import canonical, in_one_order
from foldlink_assembly.parameters import Parameters
from foldlink_assembly.ranked_models.pooled_links import PooledLinks
from foldlink_assembly.ranked_models.shapes import shape_rmsds


@dataclass(frozen=True, kw_only=True, eq=False)
class Comparison:
    """Models of one protein or complex, with all that is known for and against each.

    Attributes:
        models: Their bodies are the same subunits, in the same order.
        proteins: For each body, a number that the copies of one protein share.
        joins: What speaks for the way in which each joins its subunits. None for conformers.
        pooled: For conformers, all the links. Otherwise, those within a subunit.
        other_evidence: (n_models,) log likelihoods of the terms that those two do not hold.
        shape_rmsds: (n_models, n_models) how far a protein's shape differs between each two, Å.
        parameters: What each piece of evidence counts.
        in_map: Where they lie in a map, if one is given.
    """

    models: Sequence[MeasuredModel]
    proteins: Sequence[int]
    joins: CandidateModels | None
    pooled: PooledLinks | None
    other_evidence: Values
    shape_rmsds: Floats
    parameters: Parameters
    in_map: FittedModels | None = None

    @classmethod
    def of(
        cls,
        models: Sequence[MeasuredModel],
        proteins: Sequence[int],
        links: Sequence[Link],
        footprints: Footprints,
        uneven: Container[Site],
        parameters: Parameters,
    ) -> "Comparison":
        """Compare models. No link is drawn from the `uneven` residues, which only some have."""
        rules, distinct = parameters.ranking, in_one_order(map(canonical, links))
        rmsds, poses = shape_rmsds(models, proteins), same_pose(models, proteins)
        are_conformers = len(proteins) == 1 or bool(
            not any(model.given.has_plddt for model in models)
            and poses.min() >= 0.5
            and rmsds.max() >= rules.distinct_from
        )
        even = [model.without(uneven) for model in models]
        marks = [measure_footprints(model, links, footprints, parameters) for model in models]
        joins = None
        if not are_conformers:
            between = [link for link in distinct if link.joins(models[0].subunit_of)]
            distinct = [link for link in distinct if not link.joins(models[0].subunit_of)]
            joins = CandidateModels(
                models=models,
                proteins=proteins,
                links=[measure_link_evidence(model, between, parameters) for model in even],
                footprints=marks,
                same_pose=poses,
                parameters=parameters,
            )
        return cls(
            models=models,
            proteins=proteins,
            joins=joins,
            pooled=PooledLinks.of(even, distinct, parameters, across_subunits=are_conformers),
            other_evidence=by_footprint(marks) if are_conformers and len(proteins) > 1 else {},
            shape_rmsds=rmsds,
            parameters=parameters,
        )

    def with_map(self, fitted: FittedModels) -> "Comparison":
        """Add the evidence of a map that the models have been fitted into."""
        evidence = {**self.other_evidence, EM_MAP: fitted.log_likelihoods}
        return replace(self, other_evidence=evidence, in_map=fitted)

    @functools.cached_property
    def evidence(self) -> Values:
        """What each term adds to the (n_models,) log odds that each model is right."""
        if not self.joins:
            return {CROSSLINKS: self._from_pooled, **self.other_evidence}
        terms = {**self.joins.evidence, **self.other_evidence}
        # Links within a subunit tell the models apart, but vouch for no interface of the best.
        within = self._link_weight * self._from_pooled
        best = np.sum([within, *terms.values()], axis=0).argmax()
        terms[CROSSLINKS] = terms[CROSSLINKS] + within - within[best]
        return terms

    @functools.cached_property
    def log_odds(self) -> Floats:
        """(n_models,) log odds, whose differences compare the models."""
        total: Floats = np.sum(list(self.evidence.values()), axis=0)
        return total + (self.parameters.fitted.predictions.prior if self.joins else 0.0)

    @functools.cached_property
    def same_pose(self) -> Floats:
        """(n_models, n_models) how far each two are one answer, from 0 to 1.

        Where interfaces are in question, a domain that no experiment sees makes no other answer.
        """
        rules = self.parameters.ranking
        if not self.joins:
            return (self.shape_rmsds < rules.distinct_from).astype(float)
        differ = self.shape_rmsds >= rules.distinct_in_complex_from
        measured = from_experiments(self.evidence)
        told_apart = np.abs(measured[:, None] - measured) >= rules.told_apart_from
        same: Floats = self.joins.same_pose * ~(differ & told_apart)
        return same

    @functools.cached_property
    def leaders(self) -> list[int]:
        """For each model, the best one that has its pose and shape, which may be itself."""
        return find_leaders(self.log_odds, self.same_pose)

    @functools.cached_property
    def best_in_map(self) -> ModelInMap | None:
        """What any map says of the model that comes first."""
        best = int(self.log_odds.argmax())
        return self.in_map.describe(best, self.models[best].chains) if self.in_map else None

    def log_probabilities(self) -> Floats:
        """Return (n_models,) the log probability that each model is right."""
        evidence, beside = self.evidence, np.zeros(len(self.models))
        if self.best_in_map:
            # Any model explains a map better than no model. It vouches for the best only as far as
            # it prefers the place of each of its subunits, and says nothing of a lone shape.
            lead = max(min(self.best_in_map.leads), 0.0) if self.joins else 0.0
            evidence, beside = {**evidence, EM_MAP: beside + lead}, evidence[EM_MAP] - lead
        none = beside + odds_of_none(evidence, self.parameters)
        if not self.joins and len(set(self.leaders)) > 1:
            # Blind pairs are in reach in any form of a small protein, so only rivals test it.
            none[:] = self.log_odds.max() - self.parameters.ranking.none_behind
        return compete(self.log_odds, self.leaders, none)

    @functools.cached_property
    def link_log_likelihoods(self) -> Floats:
        """(n_models,) of the links that test the models, against pairs drawn blindly."""
        if self.joins:
            return np.array([own.between() for own in self.joins.links])
        return self._from_pooled

    def log_odds_if(self, link: Link, shift: float | None, among: list[int]) -> Floats:
        """Compare some models with a link's bound shifted by some Å, or with None, without it."""
        change = np.zeros(len(among))
        if self.pooled and link in self.pooled.rows:
            changed = self.pooled.fit.log_likelihood_if(self.pooled.rows[link], shift)
            change = (changed - self._from_pooled)[among]
        elif self.joins:
            fits = [self.joins.links[model] for model in among]
            change = np.array([own.between(link, shift) - own.between() for own in fits])
        log_odds: Floats = self.log_odds[among] + self._link_weight * change
        return log_odds

    def false_probabilities(self, model: int) -> dict[Link, float]:
        """Say how likely each link that tests a model is false, if that model is right."""
        if not self.joins:
            rows = self.pooled.rows if self.pooled else {}
            return {link: float(self._pooled_false[model, row]) for link, row in rows.items()}
        own = self.joins.links[model]
        chances = own.fit.false_probabilities()[0].tolist() if own.fit else []
        return dict(zip(own.rows, chances, strict=True))

    @property
    def _link_weight(self) -> float:
        """What any link's log likelihood counts, beside the other terms of the odds."""
        return self.parameters.fitted.predictions.links if self.joins else 1.0

    @functools.cached_property
    def _pooled_false(self) -> Floats:
        assert self.pooled
        return self.pooled.fit.false_probabilities()

    @functools.cached_property
    def _from_pooled(self) -> Floats:
        return self.pooled.fit.log_likelihood() if self.pooled else np.zeros(len(self.models))
