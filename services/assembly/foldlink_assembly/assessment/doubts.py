"""Doubts: faults of a model that its fitted probability knows nothing of. Each lowers it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from scipy.special import bdtrc

from foldlink.core.copy_numbers import ROUGH_SEARCH
from foldlink.core.em_map import MAP_DOES_NOT_FIT, EmMapFit
from foldlink.core.evidence import CROSSLINKS
from foldlink.core.structure import alpha_carbons
from foldlink.molecule.predicted import PredictedComplex
from foldlink_assembly.analysis.alternatives import satisfied_links
from foldlink_assembly.analysis.candidates import CandidateModels
from foldlink_assembly.analysis.ensemble import Cluster
from foldlink_assembly.assessment.signs import VIOLATED_LINKS
from foldlink_assembly.evidence.contacts import Contacts
from foldlink_assembly.model.subunits import subunit_of_chains
from foldlink_assembly.parameters.assessment import Doubting
from foldlink_assembly.parameters.em_map import MapDoubts
from foldlink_assembly.refinement.complexes import Complex
from foldlink_assembly.scoring.problem import Problem
from foldlink_assembly.scoring.setup import Setup

UNTESTED = "no link needs two subunits to be satisfied"


class Doubt(NamedTuple):
    """A reason not to trust model 1, and the factor that it puts on its probability."""

    reason: str
    factor: float


def doubts_of_assembled(
    setup: Setup,
    problem: Problem,
    cluster: Cluster,
    model: Complex,
    followed: Sequence[PredictedComplex],
) -> Iterator[Doubt]:
    """Look for faults in a model that assembly has built.

    Args:
        setup: The job.
        problem: The problem that its pose was found for.
        cluster: The cluster that it stands for.
        model: The model.
        followed: The predicted complexes whose interfaces it has.
    """
    rules, n_subunits = problem.parameters.doubts, len(problem.conformers)
    satisfied = satisfied_links(problem, model.pose, CROSSLINKS)
    if satisfied.sum() < rules.least_satisfied_share * len(satisfied):
        yield Doubt(VIOLATED_LINKS, rules.contradicted_factor)
    if cluster.evidence.get(CROSSLINKS, 0.0) < rules.least_link_evidence:
        yield Doubt("the links fit it no better than random pairs would", rules.contradicted_factor)
    if not (problem.links.weights.any() or setup.em_map):
        yield Doubt(UNTESTED, rules.factor)
    if not satisfied_links(problem, model.pose, Contacts.name, rules.contact_grace).all():
        yield Doubt("it misses a contact that you asked for", rules.factor)
    if not problem.parameters.map_search.thorough:
        yield Doubt(ROUGH_SEARCH, rules.factor)
    if _has_another_shape(setup, model):
        yield Doubt("links within a subunit say that it has another shape", rules.factor)
    if problem.least_confidence_weight < rules.roughest_calibrated:
        yield Doubt("the subunits are rough predictions", rules.rough_factor)
    if len(problem.bodies) > n_subunits and model.unclosed:
        yield Doubt("a linker cannot span its gap", rules.factor)
    yield from unread_confidence(followed, rules)


def doubts_of_map(fit: EmMapFit, rules: MapDoubts) -> Iterator[Doubt]:
    """Look for faults in how a model fits a map."""
    if not fit.fits:
        yield Doubt(MAP_DOES_NOT_FIT, rules.misfit_factor)
    elif fit.hand_lead is not None and fit.hand_lead < rules.chance_lead:
        yield Doubt("the map's mirror image fits nearly as well", rules.either_hand_factor)


def _has_another_shape(setup: Setup, model: Complex) -> bool:
    """Say whether more links within any one subunit are far too long than chance explains."""
    rules, subunit_of = setup.parameters.doubts, subunit_of_chains(setup.layout.subunits)
    ca, too_long = alpha_carbons(model.structure), defaultdict[int, list[bool]](list)
    for link in setup.links:
        if not link.joins(subunit_of) and (span := link.measure(ca)):
            too_long[subunit_of[span.pair[0].chain]].append(
                span.distance > rules.far_past * span.bound
            )
    # Of several subunits, one may have many by chance.
    return any(
        sum(own) >= rules.fewest_far
        and len(too_long) * bdtrc(sum(own) - 1, len(own), rules.usual_far_share)
        < rules.far_by_chance
        for own in too_long.values()
    )


def doubts_of_prediction(candidates: CandidateModels, place: int) -> Iterator[Doubt]:
    """Look for faults in one predicted complex itself, whatever the links say of it."""
    rules = candidates.parameters.doubts
    model, joining = candidates.models[place], candidates.joining[place]
    least_iptm = candidates.parameters.predictions.iptm_range[0]
    iptms = [one.stated.iptm for one in joining if one.stated.iptm is not None]
    if min(iptms, default=1) < least_iptm or any(
        one.confidence < rules.doubted_below for one in joining
    ):
        yield Doubt("its predictor doubts it", rules.factor)
    if candidates.in_pieces[place]:
        yield Doubt("its chains do not all touch", rules.factor)
    if model.clashes > rules.most_predicted_clashes * (len(model.bodies) - 1):
        yield Doubt("its chains overlap", rules.factor)


def unread_confidence(predictions: Sequence[PredictedComplex], rules: Doubting) -> Iterator[Doubt]:
    """Doubt predictions whose confidence may be in a file that could not be read."""
    if any(prediction.unread_confidence for prediction in predictions):
        yield Doubt("a file that may hold its predictor's confidence was not read", rules.factor)
