"""From an ensemble to the answer: ranked models, and what the data say of the first."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from foldlink.core.arrays import Floats
from foldlink.core.assembly import (
    SUSPECT_FROM,
    Assembly,
    Assessment,
    ComplexModel,
    MeasuredLink,
    Placement,
)
from foldlink.core.crosslinks import Link, Site
from foldlink.core.evidence import INTERFACES, Evidence, TermSummary
from foldlink.core.splits import format_ranges
from foldlink.core.structure import alpha_carbons
from foldlink.crosslinks.mapping import Fate
from foldlink.molecule.predicted import PredictedComplex
from foldlink_assembly.analysis.alternatives import find_alternatives
from foldlink_assembly.analysis.candidates import CandidateModels
from foldlink_assembly.analysis.comparison import mobile_rmsds
from foldlink_assembly.analysis.ensemble import Ensemble
from foldlink_assembly.analysis.localization import localize
from foldlink_assembly.analysis.measurement import measure_links
from foldlink_assembly.analysis.ranking import Ranking
from foldlink_assembly.analysis.sensitivity import LinkInfluence, link_influences
from foldlink_assembly.analysis.suggestions import measured_in, suggest_links
from foldlink_assembly.analysis.violations import with_violation_groups
from foldlink_assembly.assessment.doubts import (
    doubts_of_prediction,
)
from foldlink_assembly.assessment.probability import (
    judge_interfaces,
    search_coverage,
    share_probability,
)
from foldlink_assembly.assessment.signs import convergence
from foldlink_assembly.evidence.interfaces.score import INTERFACES_DESCRIPTION
from foldlink_assembly.evidence.predicted_interfaces import PredictedInterfaces
from foldlink_assembly.evidence.term import DescribesFit
from foldlink_assembly.finishing import finish_clusters
from foldlink_assembly.first_model import examine_first
from foldlink_assembly.model.domains import Domain
from foldlink_assembly.model.layout import Layout
from foldlink_assembly.model.poses import Pose
from foldlink_assembly.model.subunits import Subunit, subunit_of_chains
from foldlink_assembly.refinement.complexes import Complex
from foldlink_assembly.scoring.problem import Problem
from foldlink_assembly.scoring.setup import Setup

_ALL_PRUNED = (
    "Every run clashed badly or violated too many crosslinks; these are the least bad. Check the "
    "table's residue numbers, and whether the links can all come from one pose."
)


def build_result(
    setup: Setup, ensemble: Ensemble, candidates: CandidateModels | None, *, all_pruned: bool
) -> Assembly:
    """Finish the best clusters of an ensemble, and assess the model that comes first.

    `candidates` are the predicted complexes that were offered to the ensemble, if any.
    """
    settings, subunits, links = setup.settings, setup.layout.subunits, setup.links
    clusters, complexes, ranking, engine = finish_clusters(setup, ensemble)
    problems = [ensemble.problem_of(cluster.centre) for cluster in clusters]
    poses = [one.pose for one in complexes] + [one.pose for one in clusters[len(complexes) :]]
    transforms = np.array([pose.transforms for pose in poses])
    subunit_of = subunit_of_chains(subunits)
    rmsds = mobile_rmsds(ensemble.problem, transforms[0], transforms)
    conformers = [
        tuple(unit.conformers[k].name for unit, k in zip(subunits, problem.conformers, strict=True))
        for problem in problems
    ]
    followed = [
        _followed(setup, one, names) for one, names in zip(complexes, conformers, strict=False)
    ]

    first = examine_first(setup, ensemble, clusters[0], complexes[0], followed[0])
    best = complexes[0] = first.model
    signs, doubts = first.signs, first.doubts
    centre = clusters[0].centre
    coverage = search_coverage(settings, setup.parameters)
    at_most, prediction = 1.0, ensemble.part_of(centre).prediction
    if candidates and prediction is not None:
        # Docking weighs the same links again, so it cannot vouch for more than `rank` does.
        at_most = float(np.exp(candidates.log_probabilities()[prediction]))
        doubts += doubts_of_prediction(candidates, prediction)
    judged = judge_interfaces(
        signs, subunit_of, doubts, coverage, setup.parameters, at_most, first.map_signs
    )
    weights = np.array([cluster.weight for cluster in clusters])
    probabilities = share_probability(judged.probability, weights)
    scores = np.sort(ranking.scores) if settings.rosetta else -np.log(probabilities.clip(1e-300))
    traces = [alpha_carbons(model.structure) for model in complexes]
    models = tuple(
        ComplexModel(
            structure=model.structure,
            score=float(scores[rank]),
            probability=float(probabilities[rank]),
            rmsd_to_best=float(rmsds[rank]),
            violated_links=_count_violated(traces[rank], links, subunit_of),
            clashes=model.clashes,
            interface=tuple(model.interface),
            conformers=conformers[rank],
            source="; ".join(prediction.name for prediction in followed[rank]) or None,
            evidence=Evidence.of_terms(clusters[rank].evidence),
        )
        for rank, model in enumerate(complexes)
    )

    alternatives = find_alternatives(problems, poses, rmsds)
    suggestions = suggest_links(problems, transforms, weights)
    assessment = Assessment(
        confident=judged.confident,
        doubts=judged.doubts,
        placements=_placements(subunits, ensemble, centre, best.pose),
        links=_judge_links(setup, ensemble, centre, best, ranking),
        suggestions=tuple(measured_in(one, traces, ensemble.problem) for one in suggestions),
        interfaces=judged.interfaces,
        convergence=convergence(signs),
        rivals=alternatives.number,
        farthest_rival=round(alternatives.farthest, 1),
        em_map=first.map_fit,
        shape_changes=first.changes,
        terms=_summarize_terms(
            [problems[0], *(part.problem for part in ensemble.parts)], best.pose
        ),
    )
    assessment = with_violation_groups(assessment, best.structure, subunit_of)
    notices = [_ALL_PRUNED] if all_pruned else []
    notices += [_loose_domain_notice(setup.layout, d) for d in setup.layout.domains if not d.docked]
    notices += _predicted_segment_notices(best, traces[0])
    notices += _idle_binding_site_notices(setup)
    if len(models) < settings.models:
        notices.append(f"{len(models)} distinct poses were found, not {settings.models}.")
    density_files: tuple[bytes, ...] = ()
    if not settings.brief:
        assessment, density_files = localize(
            assessment, best.structure, setup, ensemble, centre, best.pose, coverage
        )
    return Assembly(
        models=models,
        assessment=assessment,
        density_files=density_files,
        em_map_files=first.map_files,
        notices=tuple(notices),
        engine=engine,
        mean_evidence=ensemble.mean_evidence(ensemble.weights),
    )


def _followed(setup: Setup, model: Complex, conformers: Sequence[str]) -> list[PredictedComplex]:
    """List the predicted complexes whose interfaces a model has."""
    terms = (term for term in setup.terms if isinstance(term, PredictedInterfaces))
    return [one for term in terms for one in term.followed_by(model.structure, conformers)]


def _summarize_terms(problems: Sequence[Problem], pose: Pose) -> tuple[TermSummary, ...]:
    """Have every term describe itself. The first problem is that of model 1, which has `pose`."""
    summaries = {INTERFACES: TermSummary(name=INTERFACES, description=INTERFACES_DESCRIPTION)}
    for term in (term for problem in problems for term in problem.all_terms):
        if term.name not in summaries:
            fit = term.describe_fit(pose) if isinstance(term, DescribesFit) else ""
            summaries[term.name] = TermSummary(
                name=term.name, description=term.description, fit=fit
            )
    return tuple(summaries.values())


def _judge_links(
    setup: Setup, ensemble: Ensemble, centre: int, best: Complex, ranking: Ranking
) -> tuple[MeasuredLink, ...]:
    """Measure each link in model 1, and say what that model owes to it."""
    links = setup.links
    in_full = not setup.settings.brief
    subunit_of = subunit_of_chains(setup.layout.subunits)
    measured = measure_links(
        best.structure, links, subunit_of, setup.progress, setup.cores, paths=in_full
    )
    influences = link_influences(ensemble, centre, ranking, shifts=in_full)
    bounds = setup.restraining(setup.layout.docked)
    return tuple(
        _with_influence(
            one, influences[bounds[link]] if link in bounds else None, link.joins(subunit_of)
        )
        for link, one in zip(links, measured, strict=True)
    )


def _loose_domain_notice(layout: Layout, domain: Domain) -> str:
    residues = alpha_carbons(layout.subunits[domain.subunit].structure)
    return (
        f"The domain {'+'.join(format_ranges(domain.sites, residues))} has fewer than "
        f"{layout.parameters.domains.links_to_dock} links to other subunits, so it was not docked. "
        "Its place in the models is only one of many."
    )


def _idle_binding_site_notices(setup: Setup) -> Iterator[str]:
    docked = frozenset().union(*(domain.sites for domain in setup.layout.docked))
    chains = subunit_of_chains(setup.layout.subunits)
    placed = (one for one in setup.footprints.binding_sites if one.sites[0].chain in chains)
    if idle := [entry for entry in placed if docked.isdisjoint(entry.sites)]:
        yield (
            "Binding sites that lie wholly on flexible segments or undocked domains weigh no "
            f"model: {len(idle)}, of which the first is at {idle[0].sites[0]}."
        )


def _predicted_segment_notices(model: Complex, ca: Mapping[Site, Floats]) -> Iterator[str]:
    for source in dict.fromkeys(model.as_predicted.values()):
        own = [site for site, name in model.as_predicted.items() if name == source]
        ranges = ", ".join(format_ranges(own, ca))
        yield f"In model 1, the flexible residues {ranges} lie where {source} places them."


def _count_violated(
    ca: Mapping[Site, Floats], links: Sequence[Link], subunit_of: Mapping[str, int]
) -> int:
    crosslinks = (link for link in links if not link.contact and link.joins(subunit_of))
    return sum(not link.is_satisfied(ca) for link in crosslinks)


def _placements(
    subunits: Sequence[Subunit], ensemble: Ensemble, centre: int, pose: Pose
) -> tuple[Placement, ...]:
    in_cluster, overall = ensemble.spread_around(pose, centre)
    main = [k for k, body in enumerate(ensemble.problem.bodies) if body.is_main]
    return tuple(
        Placement(
            chains=tuple(chain.name for chain in subunit.structure[0]),
            precision=None if in_cluster is None else round(float(in_cluster[place]), 1),
            spread=round(float(overall[place]), 1),
        )
        for place, subunit in zip(main, subunits, strict=True)
    )


def _with_influence(
    link: MeasuredLink, influence: LinkInfluence | None, joins: bool
) -> MeasuredLink:
    link = replace(link, fate=Fate.USED if joins else Fate.WITHIN)
    if influence is None:
        return link
    dropped, perturbed = influence.shift_if_dropped, influence.shift_if_perturbed
    return replace(
        link,
        false_probability=round(influence.false_probability, 3),
        suspect=influence.false_probability >= SUSPECT_FROM,
        shift_if_dropped=None if dropped is None else round(dropped, 1),
        shift_if_perturbed=perturbed and round(perturbed, 1),
        essential=influence.essential,
    )
