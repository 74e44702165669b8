"""A job of one subunit: its domains move as far as its links and any map require."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from foldlink.core.assembly import (
    SUSPECT_FROM,
    Assembly,
    Assessment,
    ComplexModel,
    MeasuredLink,
    Placement,
)
from foldlink.core.em_map import EM_MAP, EmMap, EmMapFit
from foldlink.core.evidence import CROSSLINKS, Evidence, TermSummary
from foldlink.core.motions import STRAIN_TERM, ShapeChange
from foldlink.core.structure import alpha_carbons, join
from foldlink.core.superposition import superpose
from foldlink.crosslinks.mapping import Fate
from foldlink_assembly.analysis.map_fitting import ModelInMap
from foldlink_assembly.analysis.measurement import measure_links
from foldlink_assembly.analysis.violations import with_violation_groups
from foldlink_assembly.assessment.doubts import Doubt, doubts_of_map
from foldlink_assembly.assessment.probability import judge, share_probability
from foldlink_assembly.evidence.crosslinks import Crosslinks
from foldlink_assembly.evidence.em_map.likelihood import MapLikelihood
from foldlink_assembly.model.layout import Layout
from foldlink_assembly.model.subunits import subunit_of_chains
from foldlink_assembly.motion.in_map import shapes_in_map
from foldlink_assembly.motion.linkage import Shape
from foldlink_assembly.motion.parts import find_parts
from foldlink_assembly.motion.posterior import Posterior
from foldlink_assembly.motion.reshaped import Reshaped
from foldlink_assembly.motion.search import HingeSearch, Shapes
from foldlink_assembly.motion.trace import Trace
from foldlink_assembly.motion.weigher import Weigher
from foldlink_assembly.parameters import Parameters
from foldlink_assembly.scoring.setup import Setup

ENGINE = "hinge search"
OTHER_SHAPES = "other shapes fit the evidence about as well"
UNEXPLAINED = "it violates more links than false ones would explain"
BLURRED = "it matches the map too coarsely to fix its shape"
OUTSIDE = "part of it lies outside the density"
_DESCRIPTIONS = {
    CROSSLINKS: Crosslinks.description,
    STRAIN_TERM: "a cost for the contacts that a motion breaks, and for overlaps",
    EM_MAP: MapLikelihood.description,
}


class _Candidate(NamedTuple):
    """A model, its share of the posterior, and each term's log likelihood."""

    model: Reshaped
    share: float
    evidence: dict[str, float]


def model_one_subunit(setup: Setup, em_map: EmMap | None) -> Assembly:
    """Find the shapes of a job's only subunit, and assess the best."""
    setup, rng = _as_given(setup), np.random.default_rng(setup.settings.seed)
    (subunit,), parameters = setup.layout.subunits, setup.parameters
    trace = Trace.of(subunit.structure, [subunit])
    weigher = Weigher.of(trace, setup.layout, setup.links)
    candidates, in_map = _by_links(setup, trace, weigher, rng, bool(em_map)), None
    doubts = list[Doubt]()
    if em_map:
        candidates, in_map = _by_map(candidates, em_map, rng)
        candidates = [_with_links(one, weigher) if weigher else one for one in candidates]
        doubts += _doubts_in_map(in_map.fit, parameters)
    model, share, evidence = candidates[0]
    change, subunit_of = model.change_of(0), subunit_of_chains([subunit])
    assessment = Assessment(
        confident=False,
        doubts=(),
        placements=(_placement(model, change),),
        links=_judge_links(setup, model, weigher),
        suggestions=(),
        rivals=len(candidates) - 1,
        farthest_rival=max(one.model.rmsd_to(model) for one in candidates),
        terms=tuple(TermSummary(name=name, description=_DESCRIPTIONS[name]) for name in evidence),
        em_map=in_map and in_map.fit,
    )
    assessment = with_violation_groups(assessment, model.structure, subunit_of)
    if assessment.violation_groups or not change.explained:
        change = replace(change, explained=False)
        doubts.append(Doubt(UNEXPLAINED, parameters.doubts.factor))
    trust = parameters.moving.moved_factor if change.motions else 1.0
    trust = parameters.following.trust if in_map else trust
    judged = judge(share * trust, [OTHER_SHAPES], doubts)
    shares = share_probability(judged.probability, np.array([one.share for one in candidates]))
    shares = shares.clip(max=judged.probability)  # Model 1 is their middle, not their peak.
    models = tuple(_as_model(one, model, p) for one, p in zip(candidates, shares, strict=True))
    return Assembly(
        models=models,
        assessment=replace(
            assessment, confident=judged.confident, doubts=judged.doubts, shape_changes=(change,)
        ),
        notices=(),
        engine=ENGINE,
        em_map_files=in_map and in_map.files,
        mean_evidence=evidence,
    )


def _as_given(setup: Setup) -> Setup:
    """Keep the first of the conformers that satisfy the most links, and add no residue to it."""
    (subunit,) = setup.layout.subunits
    traces = (alpha_carbons(conformer.structure) for conformer in subunit.conformers)
    counts = [sum(link.is_satisfied(ca) for link in setup.links) for ca in traces]
    best = replace(subunit, conformers=[subunit.conformers[int(np.argmax(counts))]], missing={})
    return replace(setup, layout=Layout([best], setup.links, setup.parameters))


def _by_links(
    setup: Setup, trace: Trace, weigher: Weigher | None, rng: np.random.Generator, has_map: bool
) -> list[_Candidate]:
    """Build the shape that the links ask for, and then others that they allow."""
    (subunit,), rules, given = setup.layout.subunits, setup.parameters.moving, Shape.as_given(trace)
    shapes = Shapes(given, Posterior([given]))
    if weigher:
        parts = find_parts(trace, 0, subunit.split, rules)
        shapes = HingeSearch(weigher, parts, rng, setup.progress).run()
    best, posterior = shapes.best, shapes.posterior
    chosen = [(best, float(np.mean(posterior.rmsds(best) <= rules.same_within)))]
    if has_map:  # It may overrule the links.
        chosen += [(given, 0.0)] * bool(best.linkage.parts)
    elif shapes.best.linkage.parts:
        chosen += posterior.others(best, rules.same_within, rules.least_share)
        del chosen[setup.settings.models :]
    body_of = dict.fromkeys(trace.network.sites, 0)
    start = Reshaped(setup=setup, structure=subunit.structure, body_of=body_of)
    found = list[_Candidate]()
    for shape, share in chosen:
        setup.progress.report("building the models", len(found) / len(chosen))
        model, evidence = start.in_shape(shape, rng), {}
        if shape is best:
            model = replace(model, by_links=shapes, log_odds=shapes.log_odds)
        if weigher:
            strain, evidence[CROSSLINKS] = weigher.terms(shape)
            evidence[STRAIN_TERM] = -strain
        found.append(_Candidate(_on_largest_body(model, start), share, evidence))
    return found


def _on_largest_body(model: Reshaped, given: Reshaped) -> Reshaped:
    """Put a model where its largest body lies as it was given."""
    bodies = list(model.body_of.values())
    if len(set(bodies)) == 1:
        return model
    largest = max(dict.fromkeys(bodies), key=bodies.count)
    still = [site for site, body in model.body_of.items() if body == largest]
    mobile, fixed = (alpha_carbons(one.structure) for one in (model, given))
    back = superpose(*(np.array([ca[site] for site in still]) for ca in (mobile, fixed)))
    return replace(model, structure=join([model.structure], [back]))


def _by_map(
    candidates: Sequence[_Candidate], em_map: EmMap, rng: np.random.Generator
) -> tuple[list[_Candidate], ModelInMap]:
    """Return the shapes that a map allows, the best first, and how that one fits."""
    setup = candidates[0].model.setup
    (subunit,) = setup.layout.subunits
    fitted, shapes = shapes_in_map([one.model for one in reversed(candidates)], em_map, rng)
    in_map = fitted.describe(shapes[0][0], [[chain.name for chain in subunit.structure[0]]])
    found = [
        _Candidate(model, share, {EM_MAP: float(fitted.log_likelihoods[k])})
        for place, (k, model, share) in enumerate(shapes[: setup.settings.models])
        if not place or share >= setup.parameters.moving.least_share
    ]
    return found, in_map


def _doubts_in_map(fit: EmMapFit, parameters: Parameters) -> Iterator[Doubt]:
    """Look for reasons why a map cannot vouch for a shape."""
    rules = parameters.following
    yield from doubts_of_map(fit, parameters.map_doubts)
    for reason, value, span, factors in (
        (BLURRED, fit.fitted_resolution, rules.trusted_resolutions, (1, rules.blurred_factor)),
        (OUTSIDE, fit.subunits[0].inside, rules.inside_shares, (rules.outside_factor, 1)),
    ):
        if (factor := float(np.interp(value, span, factors))) < 1:
            yield Doubt(reason, factor)


def _with_links(candidate: _Candidate, weigher: Weigher) -> _Candidate:
    """Add the links' log likelihood to the evidence for a model."""
    fit = weigher.links.log_likelihood(weigher.lengths_in(candidate.model.structure))
    return candidate._replace(evidence={CROSSLINKS: fit} | candidate.evidence)


def _placement(model: Reshaped, change: ShapeChange) -> Placement:
    if not model.by_links or model.map_gains:
        return Placement(chains=change.chains, spread=0.0)
    best, posterior = model.by_links.best, model.by_links.posterior
    spread = float(np.sqrt(np.square(posterior.rmsds(best)).mean()))
    return Placement(chains=change.chains, spread=round(spread, 1))


def _judge_links(
    setup: Setup, model: Reshaped, weigher: Weigher | None
) -> tuple[MeasuredLink, ...]:
    """Measure each link in model 1, and say how likely it is to be false."""
    subunit_of, paths = subunit_of_chains(setup.layout.subunits), not setup.settings.brief
    measured = measure_links(
        model.structure, setup.links, subunit_of, setup.progress, setup.cores, paths=paths
    )
    false = {}
    if weigher:
        lengths = weigher.lengths_in(model.structure)
        chances = weigher.links.false_probabilities(lengths).round(3).tolist()
        false = dict(zip(weigher.used, chances, strict=True))
    return tuple(
        replace(
            one,
            fate=Fate.WITHIN,
            false_probability=false.get(link),
            suspect=false.get(link, 0.0) >= SUSPECT_FROM and not one.satisfied,
        )
        for link, one in zip(setup.links, measured, strict=True)
    )


def _as_model(candidate: _Candidate, best: Reshaped, probability: float) -> ComplexModel:
    model = candidate.model
    ca, (subunit,) = alpha_carbons(model.structure), model.setup.layout.subunits
    return ComplexModel(
        structure=model.structure,
        score=float(-np.log(max(probability, 1e-300))),
        probability=float(probability),
        rmsd_to_best=model.rmsd_to(best),
        violated_links=sum(not link.is_satisfied(ca) for link in model.setup.links),
        clashes=model.clashes,
        interface=(),
        conformers=(subunit.conformers[0].name,),
        evidence=Evidence.of_terms(candidate.evidence),
    )
