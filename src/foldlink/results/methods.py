"""The methods paragraph: how a result was made, with its settings, versions and citations."""

import shlex
from collections.abc import Iterable, Iterator, Mapping

from foldlink.core.assembly import SymmetryKind
from foldlink.core.crosslinks import Link
from foldlink.core.em_map import EM_MAP
from foldlink.core.limits import MAX_SUBUNITS
from foldlink.crosslinks.rows import Fate
from foldlink.options import kinds
from foldlink.options.declarations import OPTIONS, Options
from foldlink.plan.job import Plan
from foldlink.results.outcome import Outcome
from foldlink.results.protein_names import in_words
from foldlink.results.ranking import format_probability, ranks_conformers
from foldlink.results.result_data import ResultData
from foldlink.results.wording.em_map import map_fit
from foldlink.results.wording.methods import (
    report_copies,
    report_hinge_search,
    report_map,
    report_motions,
    report_states,
)

METHODS_FILE = "methods.txt"

# A work is listed below the paragraph if the paragraph cites it by this key.
_REFERENCES = {
    "Eastman et al., 2024": (
        "Eastman P, et al. (2024) OpenMM 8: molecular dynamics simulation with machine learning "
        "potentials. J. Phys. Chem. B 128, 109-116. doi:10.1021/acs.jpcb.3c06662"
    ),
    "Larralde and Zeller, 2023": (
        "Larralde M, Zeller G (2023) PyHMMER: a Python library binding to HMMER for efficient "
        "sequence analysis. Bioinformatics 39, btad214. doi:10.1093/bioinformatics/btad214"
    ),
    "Yang et al., 2020": (
        "Yang J, et al. (2020) Improved protein structure prediction using predicted interresidue "
        "orientations. Proc. Natl. Acad. Sci. USA 117, 1496-1503. doi:10.1073/pnas.1914677117"
    ),
}
_PROGRAM_CITATIONS = {"pyhmmer": "Larralde and Zeller, 2023", "OpenMM": "Eastman et al., 2024"}
_REFINEMENTS = {
    "rigid": "by rigid-body minimization",
    "side-chains": "by repacking and minimizing the side chains that clash",
    "main-chain": "by repacking side chains and minimizing all atoms near a clash",
    "anneal": "by repacking, minimization and simulated annealing of their interfaces",
}
# The paragraph has these in its sentences. A database may be a path, so its stage names it.
_STATED_ELSEWHERE = ("effort", "seed", "rank", "resolution", "database", "metagenomic")


def write_methods(outcome: Outcome) -> str:
    """Say how a result was made, for the methods section of a paper.

    Returns:
        One paragraph, and then each work that it cites, with an empty line before each.
    """
    result = outcome.result
    sentences = [
        f"The models of {result.title} were {'ranked' if result.is_ranking else 'built'} with "
        f"Foldlink {result.provenance.version} ({result.effort} effort, random seed "
        f"{result.provenance.seed or 0}).",
        *_given_structures(outcome),
        *_folding(outcome),
        *_crosslinks(outcome),
        *_binding_sites(result),
        *report_map(result),
        *_assembly(outcome),
        *report_states(result),
        *report_copies(result),
        *_fit(result),
        *report_motions(result),
    ]
    if outcome.options:
        sentences.append(describe_options(outcome.options))
    return with_references(" ".join(sentences))


def with_references(paragraph: str) -> str:
    """Add each work that a paragraph cites, with an empty line before each."""
    return "\n\n".join([paragraph, *(v for key, v in _REFERENCES.items() if key in paragraph)])


def describe_options(options: Options) -> str:
    """Say in a sentence which options differ from their defaults."""
    if changed := " ".join(_changed_options(options)):
        return f"Options were at their defaults, except for: {changed}."
    return "All other options were at their defaults."


def describe_bounds(bounds: Iterable[tuple[str, float]]) -> str:
    """Sum up each link's reagent and bound in Å, in a sentence; "" if there is no link."""
    by_reagent: dict[str, set[float]] = {}
    for reagent, bound in bounds:
        by_reagent.setdefault(reagent, set()).add(bound)
    described = [
        f"{min(values):g}{f' to {max(values):g}' * (len(values) > 1)} Å"
        + f" for {reagent}" * bool(reagent)
        for reagent, values in by_reagent.items()
    ]
    return f"The upper bound between Cα atoms was {in_words(described, most=20)}." * bool(described)


def _given_structures(outcome: Outcome) -> Iterator[str]:
    if outcome.result.is_ranking:
        return
    given = [unit for unit in outcome.plan.placed if unit.kind == "structure"]
    origins: dict[str, list[str]] = {}
    for unit in given:
        by = f" by {unit.predictor}" if unit.predictor not in ("", "unknown") else " beforehand"
        origin = f"structures predicted{by}" if unit.predicted else "given structures"
        origins.setdefault(origin, []).append(unit.name)
    for origin, names in origins.items():
        yield f"For {in_words(names, most=MAX_SUBUNITS)}, modelling started from {origin}."


def _folding(outcome: Outcome) -> Iterator[str]:
    result = outcome.result
    if not outcome.folded:
        return
    if searches := _programs(result, "msa"):
        yield f"Homologues were found with {searches}."
    if any(chain.prediction for chain in outcome.folded):
        yield (
            "Distances and orientations between residues were predicted with the trRosetta network "
            f"(Yang et al., 2020), with the weights {result.provenance.model}."
        )
    chains = "; ".join(
        f"{chain.name}: "
        + (f"MSA depth {chain.alignment.depth:,}, " if chain.alignment else "")
        + f"{chain.decoys} coarse models, "
        + f"refined with {chain.hybrids} hybrids of them, " * bool(chain.hybrids)
        + f"estimated TM-score {chain.estimated_tm_score:.2f}"
        for chain in outcome.folded
    )
    geometry = "these" if outcome.folded[0].prediction else "given"
    engine = _programs(result, "folding")
    yield f"Each chain was folded under {geometry} restraints ({chains})."
    if engine:
        yield f"The folding engine was {engine}."


def engines_of(result: ResultData, tier: str) -> list[str]:
    """List the programs that a tier's stages ran, with their versions."""
    made_by = (stage.provenance for stage in result.stages if stage.tier == tier)
    return list(dict.fromkeys(one.engine for one in made_by if one and one.engine))


def _programs(result: ResultData, tier: str) -> str:
    """Name a tier's programs, each with its citation."""
    return " and ".join(
        engine + "".join(f" ({key})" for name, key in _PROGRAM_CITATIONS.items() if name in engine)
        for engine in engines_of(result, tier)
    )


def _crosslinks(outcome: Outcome) -> Iterator[str]:
    if not outcome.rows:
        return
    measured: list[tuple[str, Link]] = [
        (mapped.reagent.name if mapped.reagent else mapped.row.linker, mapped.link)
        for mapped in outcome.rows
        if mapped.link and any(one.measured(mapped) for one in outcome.states or [outcome])
    ]
    others = [
        f'{count:,} as "{fate}"'
        for fate, count in outcome.result.crosslink_fates.items()
        if fate not in (Fate.USED, Fate.WITHIN, Fate.MONOLINK)
    ]
    monolinks = outcome.result.crosslink_fates.get(Fate.MONOLINK, 0)
    yield (
        f"Of {len(outcome.rows):,} rows of crosslinking-MS data, {len(measured):,} were distinct "
        f"links that could be measured in the models"
        + f", and {monolinks:,} {'were mono-links' if monolinks > 1 else 'was a mono-link'}"
        * bool(monolinks)
        + f" (set aside were {', '.join(others)})" * bool(others)
        + "."
    )
    if measured:
        yield describe_bounds((reagent, link.max_distance) for reagent, link in measured)
    if tethered := sum(bool(link.tethers) for _, link in measured):
        yield (
            f"{tethered:,} of the links ended on a residue without coordinates, and "
            f"{'were' if tethered > 1 else 'was'} tethered: where a model lacks the residue, the "
            "link was measured from the nearest resolved one, with its bound widened by the reach "
            "of the residues in between."
        )
    if outcome.folded and outcome.options:
        restrained = "restrained" if outcome.options.fold_with_links else "did not restrain"
        yield f"Links within a chain {restrained} its folding."


def _binding_sites(result: ResultData) -> Iterator[str]:
    if rows := result.binding_sites:
        effects = [row.effect for row in rows if row.fate == Fate.USED]
        yield (
            f"Binding-site data gave {len(effects):,} of {len(rows):,} rows that could be used: "
            f"{effects.count('interface'):,} for residues in an interface, and "
            f"{effects.count('exposed'):,} for exposed ones."
        )


def _assembly(outcome: Outcome) -> Iterator[str]:
    result, options = outcome.result, outcome.options
    if result.is_ranking:
        how = "each fitted into the map as a rigid body" if map_fit(result) else "unmoved"
        yield f"The given models were put in order, {how}, by {_terms(result)}."
        if ranks_conformers(result):
            yield (
                "They were taken as conformers, and compared on the same links, with those within "
                "a chain counted in full."
            )
        return
    if not result.assessment:
        return
    if not result.is_complex:
        yield from report_hinge_search(result)
        yield f"Shapes were weighted by {_terms(result)}."
        return
    placed = [unit for unit in result.subunits if unit.placed]
    if bodies := sum(len(unit.rigid_bodies) for unit in placed):
        flexible = sum(len(unit.flexible_segments) for unit in placed)
        segments = f" and {flexible} flexible segment{'s' * (flexible > 1)}" * bool(flexible)
        yield f"The {len(placed)} subunits were represented as {bodies} rigid bodies{segments}."
    yield from _symmetry(outcome.plan)
    search = (
        "by distance geometry on subsets of the links (IMPROVISeD)"
        if options and options.method == "improvised"
        else "by a dense rigid-body search"
    )
    if map_fit(result):
        search += " and by an exhaustive (FFT) fit into the map"
    if predictions := len(outcome.plan.predictions):
        search += f" and from the interfaces of {predictions} predicted complex"
        search += "es" * (predictions > 1)
    yield f"Poses were sampled {search}, and clustered. They were weighted by {_terms(result)}."
    if options:
        refinement = _REFINEMENTS[options.minimize]
        yield f"The models that stand for the best clusters were refined {refinement}."
        if options.engine == "rosetta":
            yield "They were then ranked by PyRosetta's ref2015 energy, and by the other terms."


def _symmetry(plan: Plan) -> Iterator[str]:
    symmetry = plan.symmetry
    if names := [unit.name for k, unit in enumerate(plan.placed) if symmetry.applies_to(k)]:
        is_cyclic = symmetry.kind is SymmetryKind.CYCLIC
        kind, rings = ("Cyclic", "a ring") if is_cyclic else ("Dihedral", "two opposed rings")
        yield (
            f"{kind} symmetry ({symmetry}: {rings} of {symmetry.order}) was imposed on the copies "
            f"of {in_words(names, most=MAX_SUBUNITS)}."
        )


def _terms(result: ResultData) -> str:
    """List the evidence that weighed the models. An older release's answer names none."""
    terms = result.assessment.terms if result.assessment else ()
    described = [term.description for term in terms]
    if "," in "".join(described[:-1]):
        return f"{'; '.join(described[:-1])}; and {described[-1]}"
    return in_words(described, most=len(terms)) or "their evidence"


def _fit(result: ResultData) -> Iterator[str]:
    best = result.models[0]
    if best.measured_links:
        which = f"first of {len(result.models)} models" if result.models[1:] else "model"
        between = " between subunits" * result.is_complex
        within = f", and {best.met_inner_links} of {best.inner_links} within them"
        yield (
            f"The {which} satisfies "
            f"{best.met_links} of {best.measured_links} links{between}"
            f"{within * bool(best.inner_links)}."
        )
    if fit := map_fit(result):
        yield (
            f"Model 1 {'fits' if fit.fits else 'does not fit'} the map, with a correlation of "
            f"{fit.correlation:.2f}, and leaves unexplained {fit.unexplained:.0%} of the density "
            f"above the contour that encloses the subunits' volume (level {fit.contour:.3g})."
        )
    if (assessment := result.assessment) and best.probability is not None:
        yield from (term.fit for term in assessment.terms if term.fit and term.name != EM_MAP)
        judged = "a confident answer" if assessment.confident else "not a confident answer"
        reasons = f", since {in_words(assessment.doubts, most=20)}" * bool(assessment.doubts)
        yield (
            f"Model 1 has a calibrated probability of {format_probability(best.probability)} of "
            f"being right, and is {judged}{reasons}."
        )


def _changed_options(options: Options) -> Iterator[str]:
    """Write the options that differ from their defaults as on the command line, without files."""
    for name, option in OPTIONS.items():
        value, kind = getattr(options, name), option.kind
        is_file = isinstance(kind.item if isinstance(kind, kinds.Repeated) else kind, kinds.File)
        if is_file or not option.flag or name in _STATED_ELSEWHERE or value == option.default:
            continue
        if value is True:
            yield option.flag
        elif isinstance(value, Mapping):
            for key, one in value.items():
                yield shlex.join([option.flag, f"{key}={one}"])
        else:
            for one in value if isinstance(value, tuple) else [value]:
                yield shlex.join([option.flag, *(one if kind.words > 1 else [str(one)])])
