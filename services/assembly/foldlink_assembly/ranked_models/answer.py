"""The answer of `rank`: given models in order, and what the data say of the first."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace

import numpy as np

from foldlink.core.arrays import Floats
from foldlink.core.assembly import (
    NONE_FITS,
    SUSPECT_FROM,
    Assembly,
    Assessment,
    ComplexModel,
    MeasuredLink,
    Placement,
    is_alternative,
)
from foldlink.core.crosslinks import Link
from foldlink.core.evidence import CROSSLINKS, Evidence, TermSummary
from foldlink.core.progress import Progress
from foldlink.crosslinks.mapping import Fate
from foldlink_assembly.analysis.agreement import chain_rmsds
from foldlink_assembly.analysis.candidates import DESCRIPTIONS
from foldlink_assembly.analysis.measurement import measure_links
from foldlink_assembly.analysis.sensitivity import BOUND_SHIFT
from foldlink_assembly.analysis.violations import group_violations
from foldlink_assembly.assessment.probability import WEAK_EVIDENCE, Judgement, judge
from foldlink_assembly.assessment.signs import RIVALS
from foldlink_assembly.evidence.yields import usual_false_share
from foldlink_assembly.model.segments import canonical
from foldlink_assembly.ranked_models.comparison import Comparison
from foldlink_assembly.ranked_models.doubts import doubts_of_ranked


@dataclass(frozen=True, kw_only=True, eq=False)
class _Ranking:
    """Candidate models in order. Arrays and lists are in the models' given order.

    Attributes:
        order: The models, best first.
        log_probabilities: (n_models,) that each has the right pose.
        leaders: For each model, the best one of its pose.
        rmsds: (n_models, n_subunits) Cα RMSDs from the best model, Å.
        mobile_rmsds: (n_models,) the same over all subunits but the largest, or for conformers over
            all of them, Å.
        satisfied: For each model, whether it satisfies each link that takes two of its subunits,
            or for conformers each link.
    """

    order: list[int]
    log_probabilities: Floats
    leaders: list[int]
    rmsds: Floats
    mobile_rmsds: Floats
    satisfied: list[list[bool]]

    @property
    def pose_weights(self) -> dict[int, float]:
        """The probability of each distinct pose, by its best model."""
        return {k: float(np.exp(self.log_probabilities[k])) for k in dict.fromkeys(self.leaders)}


def order_models(
    comparison: Comparison, links: Sequence[Link], progress: Progress, cores: Executor
) -> Assembly:
    """Put models in order, and assess the one that comes first."""
    ranking = _decide(comparison, links)
    first = ranking.order[0]
    best = comparison.models[first]
    present = [link for link in links if link.shortest(best.alpha_carbons)]
    measured = measure_links(best.given.structure, present, best.subunit_of, progress, cores)
    weighed = list(_judge_links(comparison, ranking, present, measured))
    grouped, groups = group_violations(best.given.structure, weighed, best.subunit_of)
    judged, in_map = _judge(comparison, ranking, grouped), comparison.best_in_map
    counts = [sum(own) for own in ranking.satisfied]
    alternatives = [
        float(ranking.mobile_rmsds[k])
        for k in ranking.pose_weights
        if is_alternative(counts[k], counts[first], ranking.mobile_rmsds[k])
        and NONE_FITS not in judged.doubts
        and comparison.joins
        and not in_map
    ]
    terms = [name for name in comparison.evidence if links or name != CROSSLINKS or not in_map]
    assessment = Assessment(
        confident=judged.confident,
        doubts=judged.doubts,
        placements=tuple(_placements(best.chains, ranking)),
        links=grouped,
        suggestions=(),
        rivals=len(alternatives),
        farthest_rival=round(max(alternatives, default=0.0), 1),
        violation_groups=groups,
        terms=tuple(TermSummary(name=name, description=DESCRIPTIONS[name]) for name in terms),
        em_map=in_map.fit if in_map else None,
    )
    # What lowers the first model's probability lowers the others' too, so that none overtakes it.
    probabilities = judged.probability * np.exp(
        ranking.log_probabilities - ranking.log_probabilities[first]
    )
    models = tuple(
        _describe(comparison, ranking, terms, k, float(probabilities[k])) for k in ranking.order
    )
    return Assembly(
        models=models,
        assessment=assessment,
        notices=(),
        engine="ranking",
        em_map_files=in_map.files if in_map else None,
    )


def _decide(comparison: Comparison, links: Sequence[Link]) -> _Ranking:
    log_probabilities, models = comparison.log_probabilities(), comparison.models
    order = np.argsort(-comparison.log_odds, kind="stable").tolist()
    # The links count in full between models, but not against none being right. A model that is
    # behind another for that reason is still no likelier.
    log_probabilities[order] = np.minimum.accumulate(log_probabilities[order])
    best = models[order[0]]
    rmsds = np.array([chain_rmsds(best, model, comparison.proteins) for model in models])
    sizes, subunit_of = np.array([len(body.ca) for body in best.bodies]), best.subunit_of
    if comparison.joins:
        sizes[sizes.argmax()] = 0
        links = [link for link in links if link.joins(subunit_of)]
    return _Ranking(
        order=order,
        log_probabilities=log_probabilities,
        leaders=comparison.leaders,
        rmsds=rmsds,
        mobile_rmsds=np.sqrt(np.square(rmsds) @ sizes / sizes.sum()),
        satisfied=[
            [
                span.satisfied
                for link in links
                if (span := link.measure(ca))
                and (not comparison.joins or link.is_between_subunits(ca, subunit_of))
            ]
            for ca in (model.alpha_carbons for model in models)
        ],
    )


def _describe(
    comparison: Comparison, ranking: _Ranking, terms: Sequence[str], place: int, probability: float
) -> ComplexModel:
    model, leader, joins = comparison.models[place], ranking.leaders[place], comparison.joins
    in_map = comparison.in_map
    evidence = replace(
        Evidence.of_terms({name: comparison.evidence[name][place] for name in terms}),
        link_log_likelihood=round(float(comparison.link_log_likelihoods[place]), 2),
        interface_score=round(sum(interface.score for interface in model.interfaces), 2),
        # One among very many models has a share that would round to 0, which marks no ranking.
        agreement=max(round(float(comparison.same_pose[place].mean()), 2), 0.01),
        same_pose_as=None if leader == place else ranking.order.index(leader) + 1,
        em_map_correlation=in_map.correlation(place) if in_map else None,
    )
    joining = joins.joining[place] if joins else []
    if weakest := min(joining, key=lambda one: one.confidence, default=None):
        iptm, pae = weakest.stated
        evidence = replace(
            evidence,
            iptm=iptm and round(iptm, 2),
            interface_pae=pae and round(pae, 1),
            interface_plddt=weakest.plddt and round(weakest.plddt, 1),
        )
    return ComplexModel(
        structure=in_map.structure(place) if in_map else model.given.structure,
        score=-math.log(max(probability, 1e-300)),
        probability=probability,
        rmsd_to_best=float(ranking.mobile_rmsds[place]),
        violated_links=ranking.satisfied[place].count(False),
        clashes=model.clashes,
        interface=model.interface_residues,
        source=model.given.name,
        evidence=evidence,
    )


def _judge(
    comparison: Comparison,
    ranking: _Ranking,
    links: Sequence[MeasuredLink],
) -> Judgement:
    first = ranking.order[0]
    probability = ranking.pose_weights[first]
    others = sum(ranking.pose_weights.values()) - probability
    doubts = list(doubts_of_ranked(comparison, first, ranking.satisfied, links))
    rivals = RIVALS if comparison.joins else "other conformers fit about as well"
    weaknesses = [rivals if others >= 1 - probability - others else WEAK_EVIDENCE]
    none_fits = any(doubt.reason == NONE_FITS for doubt in doubts)
    return judge(probability, [] if none_fits else weaknesses, doubts)


def _placements(chains: Sequence[tuple[str, ...]], ranking: _Ranking) -> Iterator[Placement]:
    """Measure how far each subunit moves among the models of the best pose, and among all."""
    leaders, squares = np.array(ranking.leaders), np.square(ranking.rmsds)
    relative = np.exp(ranking.log_probabilities - ranking.log_probabilities.max())
    shares = relative / np.bincount(leaders)[leaders]
    alike = leaders == ranking.order[0]
    overall = np.sqrt(shares @ squares / shares.sum())
    in_pose = np.sqrt(squares[alike].mean(axis=0))
    for names, precision, spread in zip(chains, in_pose.tolist(), overall.tolist(), strict=True):
        yield Placement(
            chains=names,
            precision=round(precision, 1) if alike.sum() > 1 else None,
            spread=round(spread, 1),
        )


def _judge_links(
    comparison: Comparison,
    ranking: _Ranking,
    links: Sequence[Link],
    measured: Sequence[MeasuredLink],
) -> Iterator[MeasuredLink]:
    """Say of each link how likely it is false, and whether the order hangs on it.

    A model condemns a link only as far as it is believed itself.
    """
    usually_false, poses = usual_false_share(comparison.parameters), ranking.pose_weights
    false = {k: comparison.false_probabilities(k) for k in poses}
    # The best model of a pose stands for it, since dropping one link seldom changes that.
    leaders = list(poses)
    subunit_of = comparison.models[0].subunit_of

    def move_if(link: Link, shift: float | None) -> float:
        log_odds = comparison.log_odds_if(link, shift, leaders)
        return round(float(ranking.mobile_rmsds[leaders[log_odds.argmax()]]), 1)

    for given, found in zip(links, measured, strict=True):
        link = canonical(given)
        if link not in false[ranking.order[0]]:
            yield replace(found, fate=Fate.WITHIN)
            continue
        judges = [k for k in poses if link in false[k]]
        probability = sum(poses[k] * false[k][link] for k in judges)
        probability += usually_false * (1 - sum(poses[k] for k in judges))
        yield replace(
            found,
            fate=Fate.USED if link.joins(subunit_of) else Fate.WITHIN,
            false_probability=round(probability, 3),
            suspect=probability >= SUSPECT_FROM,
            shift_if_dropped=move_if(link, None),
            shift_if_perturbed=max(move_if(link, -BOUND_SHIFT), move_if(link, BOUND_SHIFT)),
        )
