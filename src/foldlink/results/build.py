"""From the models that the tiers made to a job's result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import gemmi
import numpy as np

from foldlink.core.assembly import Assembly, Assessment
from foldlink.core.copy_numbers import CopyComparison
from foldlink.core.crosslinks import ONE_PROTEIN, Site
from foldlink.core.effort import COMPLEX_MODELS
from foldlink.core.em_map import EmMapFiles
from foldlink.core.names import short_names
from foldlink.core.states import StateComparison
from foldlink.core.structure import alpha_carbons, amino_acids, ca_trace
from foldlink.core.superposition import rmsd, superpose
from foldlink.formats.coordinates import fits_pdb
from foldlink.formats.files import InputFile
from foldlink.molecule.subunits import PlannedSubunit
from foldlink.plan.job import Plan
from foldlink.results.exports import export_notices
from foldlink.results.links import ModelLink, count_links, measure_links
from foldlink.results.outcome import FoldedSubunit, Outcome, Prediction, table_names
from foldlink.results.ranking import alternative_models, round_probability
from foldlink.results.records import Division, Model, Provenance, Stage, SubunitSummary
from foldlink.results.result_data import ResultData
from foldlink.results.verdict import write_verdict

_TOO_LARGE_FOR_PDB = (
    "The models are written as mmCIF only: a PDB file holds at most 62 chains and 99,999 atoms, "
    "with coordinates above -1,000 Å."
)


@dataclass(frozen=True, kw_only=True)
class BuiltModel:
    """A model as a tier made it.

    Attributes:
        figures: Its rank, and what the tier says of it. Its links are not yet counted.
        structure: Its atoms, Å.
        interface: For a complex, the residues within 5 Å of another subunit.
    """

    figures: Model
    structure: gemmi.Structure
    interface: Sequence[Site] = ()


def built_models(found: Assembly) -> list[BuiltModel]:
    """Take the models of an assembly that ran in this process."""
    return [
        BuiltModel(
            figures=Model(
                rank=rank,
                score=model.score,
                probability=model.probability,
                clashes=model.clashes,
                rmsd_to_best=model.rmsd_to_best,
                evidence=model.evidence,
            ),
            structure=model.structure,
            interface=model.interface,
        )
        for rank, model in enumerate(found.models, start=1)
    ]


def build_outcome(
    plan: Plan,
    models: Sequence[BuiltModel],
    *,
    folded: Mapping[int, FoldedSubunit],
    assessment: Assessment | None,
    notices: Sequence[str],
    stages: Sequence[Stage],
    provenance: Provenance,
    effort: str,
    divisions: Sequence[Division] = (),
    density_files: Sequence[bytes] = (),
    em_map_files: EmMapFiles | None = None,
    inputs: Sequence[InputFile] = (),
    folded_with_links: bool = False,
    restraint_kind: str = "all",
    engine: str = "built-in",
    states: StateComparison | None = None,
    copies: CopyComparison | None = None,
) -> Outcome:
    """Measure the links in a job's models, and judge how far the models can be trusted.

    Args:
        plan: The job's subunits and mapped crosslinks.
        models: The models, best first.
        folded: The subunits that were folded, by their index in `plan.subunits`.
        assessment: For a complex, what assembly found of model 1.
        notices: What the tiers had to say. They follow the plan's own notices.
        stages: The calls of tiers.
        provenance: The job's seed and inputs. The network's weights are added from `folded`.
        effort: "fast", "standard" or "paper".
        divisions: After assembly, how each placed subunit was divided.
        density_files: The MRC file of each of the assessment's densities.
        em_map_files: Any map, and the density that model 1 leaves unexplained.
        inputs: The files that `provenance` has the digests of.
        folded_with_links: Whether the links within a chain restrained its folding.
        restraint_kind: What chains were folded from: "all", "distance" or "orientation".
        engine: What folded them: "built-in" or "rosetta".
        states: If the models are of the first of a job's states, their comparison.
        copies: If they are of the best of several numbers of copies, the comparison of those.

    Returns:
        The result, with everything else that its folder is written from.
    """
    subunit_of = {chain.name: k for k, unit in enumerate(plan.subunits) for chain in unit.chains}
    restraints, tables = plan.restraints(), table_names(plan)
    cas = [alpha_carbons(model.structure) for model in models]
    links = [measure_links(restraints, ca, subunit_of) for ca in cas]
    predictions = [subunit.prediction for subunit in folded.values() if subunit.prediction]
    uncalibrated_by = _uncalibrated_by(predictions, restraint_kind, engine) if folded else []
    division_of = dict(zip(plan.placed, divisions, strict=False))
    too_large = [] if all(fits_pdb(model.structure) for model in models) else [_TOO_LARGE_FOR_PDB]
    result = ResultData(
        models=tuple(
            _describe_model(model, models[0], measured, is_complex=plan.is_complex)
            for model, measured in zip(models, links, strict=True)
        ),
        subunits=tuple(
            _describe_subunit(
                subunit,
                folded.get(k),
                division_of.get(subunit, Division()),
                _chain_proteins(subunit, plan),
                placed=subunit in plan.placed,
            )
            for k, subunit in enumerate(plan.subunits)
        ),
        crosslink_fates=plan.crosslinks.fates() if plan.crosslinks else {},
        binding_sites=plan.binding_sites.describe(plan.subunits),
        notices=(*plan.notices, *notices, *export_notices(plan), *too_large),
        stages=tuple(stages),
        provenance=_with_network(provenance, predictions),
        effort=effort,
        assessment=assessment and _classify_links(assessment, links[0], tables),
        states=states,
        copies=copies,
        uncalibrated=bool(uncalibrated_by),
    )
    result = _with_listed_alternatives(result)
    verdict = write_verdict(
        result,
        links=links[0],
        other_links=links[1:],
        uncalibrated_by=uncalibrated_by,
        pooled=len(tables) > 1,
        folded_with_links=folded_with_links,
    )
    return Outcome(
        plan=plan,
        result=replace(result, verdict=verdict),
        models=[model.structure for model in models],
        alpha_carbons=cas,
        links=links,
        interfaces=[model.interface for model in models],
        folded=[subunit for k, subunit in folded.items() if not plan.subunits[k].copy],
        density_files=density_files,
        em_map_files=em_map_files,
        input_names={file.field: file.filename for file in inputs},
    )


def _describe_model(
    model: BuiltModel, best: BuiltModel, links: Sequence[ModelLink], *, is_complex: bool
) -> Model:
    crosslinks = [found for found in links if not found.link.contact]
    figures = replace(
        model.figures,
        score=round(model.figures.score, 2),
        **count_links(crosslinks, is_complex=is_complex)._asdict(),
    )
    if figures.probability is not None:
        figures = replace(figures, probability=round_probability(figures.probability, 4))
    if figures.estimated_tm_score is not None:
        figures = replace(figures, estimated_tm_score=round(figures.estimated_tm_score, 2))
    if not is_complex and figures.source:  # A ranked model may lack residues that the best has.
        return replace(figures, rmsd_to_best=round(figures.rmsd_to_best, 2), clashes=None)
    if not is_complex:
        trace, fixed = ca_trace(model.structure), ca_trace(best.structure)
        deviation = rmsd(superpose(trace, fixed).apply(trace), fixed)
        return replace(figures, rmsd_to_best=round(deviation, 2))
    shared = len(set(model.interface) & set(best.interface))
    return replace(
        figures,
        rmsd_to_best=round(figures.rmsd_to_best, 2),
        interface_residues=len(model.interface),
        shared_interface=round(shared / (len(model.interface) or 1), 2),
    )


def _chain_proteins(subunit: PlannedSubunit, plan: Plan) -> dict[str, str]:
    """Give a subunit's chains the tables' names, unless its own name is that of its protein."""
    chains = {chain.name for chain in subunit.chains}
    is_named = len(chains) == 1 and len(subunit.name) > 1 and not subunit.name.startswith("AF-")
    if is_named or not plan.crosslinks:
        return {}
    proteins: dict[str, str] = {}
    short = short_names(plan.crosslinks.proteins)
    for name, matches in plan.crosslinks.proteins.items():
        for match in matches:
            # One letter is a chain's name.
            if match.chain.name in chains and len(name) > 1 and name != ONE_PROTEIN:
                proteins.setdefault(match.chain.name, short[name])
    return proteins


def _describe_subunit(
    subunit: PlannedSubunit,
    folded: FoldedSubunit | None,
    division: Division,
    proteins: Mapping[str, str],
    *,
    placed: bool,
) -> SubunitSummary:
    summary = SubunitSummary(
        name=subunit.name,
        kind=subunit.kind,
        chains=tuple(chain.name for chain in subunit.chains),
        residues=subunit.residues,
        placed=placed,
        rigid_bodies=division.rigid_bodies,
        flexible_segments=division.flexible_segments,
        proteins=proteins,
    )
    structure = folded.structure if folded else subunit.structure
    if subunit.predicted and structure:
        confidence = [residue.get_ca().b_iso for _, residue in amino_acids(structure)]
        summary = replace(summary, mean_confidence=round(float(np.mean(confidence)), 1))
    if not folded:
        return summary
    alignments = folded.prediction.alignments if folded.prediction else ()
    return replace(
        summary,
        alignments=alignments,
        alignment_rows=next((found.rows for found in alignments if found.chosen), None),
        contact_probability=round(folded.contact_probability, 3),
        model_agreement=round(folded.agreement, 3),
        estimated_tm_score=round(folded.estimated_tm_score, 2),
        decoys=folded.decoys,
        hybrids=folded.hybrids or None,
    )


def _classify_links(
    assessment: Assessment, best_links: Sequence[ModelLink], tables: Sequence[str]
) -> Assessment:
    """Say of each assessed link which table it is from, and whether it lies between subunits."""
    within = {(f.link.file, f.link.line) for f in best_links if not f.between_subunits}
    links = []
    for link in assessment.links:
        # With one table, the line alone names a row.
        file = tables[0] if link.line and len(tables) == 1 else link.file
        between = not link.line or (file, link.line) not in within
        links.append(replace(link, file=file, between_subunits=between))
    return replace(assessment, links=tuple(links))


def _with_listed_alternatives(result: ResultData) -> ResultData:
    """Count alternative poses by the figures that the ranking shows, so that the two agree."""
    if (assessment := result.assessment) is None:
        return result
    listed = alternative_models(result)
    # Asked for only a few models, assembly still counts the alternatives among more.
    if len(result.models) < COMPLEX_MODELS and assessment.rivals > len(listed):
        return result
    farthest = round(max((model.rmsd_to_best for model in listed), default=0.0), 1)
    counted = replace(assessment, rivals=len(listed), farthest_rival=farthest)
    return replace(result, assessment=counted)


def _with_network(provenance: Provenance, predictions: Sequence[Prediction]) -> Provenance:
    if not predictions:
        return provenance
    network = predictions[-1].provenance
    return replace(
        provenance,
        device=network.device or provenance.device,
        model=network.model,
        weights_digest=network.weights_digest,
    )


def _uncalibrated_by(
    predictions: Sequence[Prediction], restraint_kind: str, engine: str
) -> list[str]:
    """Name the sources of geometry that the estimates of accuracy were not fitted to."""
    other_models = dict.fromkeys(p.provenance.model for p in predictions if p.uncalibrated)
    causes = [f"the model {name}, which is not the authors' release" for name in other_models]
    if any(prediction.cropped for prediction in predictions):
        causes.append("crops of the chain")
    if restraint_kind != "all":
        causes.append(f"{restraint_kind} restraints alone")
    if engine == "rosetta":
        causes.append("folding in Rosetta")
    return causes
