"""From what the tiers returned to a JobResult."""

import gemmi
import numpy as np

from foldlink.core.crosslinks import Site
from foldlink.core.structure import alpha_carbons, amino_acids, ca_trace
from foldlink.core.superposition import rmsd, superpose
from foldlink.crosslinks.mapping import Fate
from foldlink.formats.files import InputFile
from foldlink.plan.job import Plan
from foldlink.runtime.artifacts import ArtifactStore
from foldlink.v1 import assembly_pb2, common_pb2, job_pb2
from foldlink.wire.chains import FoldedChain, subunit_structure
from foldlink.wire.links import decode_site
from foldlink.wire.messages import provenance
from foldlink_gateway.folder import write_folder
from foldlink_gateway.verdict import write_verdict

FORMAT_VERSION = 1


def build_result(
    spec: job_pb2.JobSpec,
    plan: Plan,
    inputs: list[InputFile],
    chains: list[FoldedChain],
    assembled: assembly_pb2.AssemblyResult | None,
    stages: list[job_pb2.Stage],
    store: ArtifactStore,
) -> job_pb2.JobResult:
    predictions = [chain.prediction for chain in chains]
    result = job_pb2.JobResult(
        format_version=FORMAT_VERSION,
        subunits=[_describe_subunit(plan, k, chains, store) for k in range(len(plan.subunits))],
        crosslink_fates=plan.crosslinks.fates() if plan.crosslinks else {},
        notices=[*plan.notices, *(notice for chain in chains for notice in chain.notices)],
        stages=stages,
        provenance=provenance("foldlink", inputs, seed=spec.seed),
        effort=spec.effort or common_pb2.EFFORT_STANDARD,
    )
    for made in (found.provenance for found in predictions):
        result.provenance.MergeFrom(
            common_pb2.Provenance(
                device=made.device, model=made.model, weights_digest=made.weights_digest
            )
        )
    doubts = [f"the model {result.provenance.model}, which is not the authors' release"] * any(
        found.uncalibrated for found in predictions
    ) + ["crops of the chain"] * any(found.cropped for found in predictions)
    doubts += ["one network alone"] * any(found.networks == 1 for found in predictions)
    result.uncalibrated = bool(doubts)
    if spec.HasField("geometry"):
        result.provenance.input_digests["geometry"] = spec.geometry.artifact.rpartition("/")[2]
    interfaces: list[list[Site]] = []
    if assembled:
        interfaces = [list(map(decode_site, found.interface)) for found in assembled.complexes]
        structures = [store.structure(found.structure.name) for found in assembled.complexes]
        _add_complexes(result, assembled, interfaces)
    else:
        ranks = range(len(chains[0].models))
        structures = [subunit_structure(plan, 0, chains, store, rank) for rank in ranks]
        _add_chains(result, chains[0], structures)

    links = plan.links(Fate.USED if plan.is_complex else Fate.WITHIN)
    inner = plan.links(Fate.WITHIN) if plan.is_complex else []
    for rank, (model, structure) in enumerate(zip(result.models, structures, strict=True), start=1):
        ca = alpha_carbons(structure)
        model.rank, model.measured_links, model.inner_links = rank, len(links), len(inner)
        model.met_links = sum(link.is_satisfied(ca) for link in links)
        model.met_inner_links = sum(link.is_satisfied(ca) for link in inner)
        model.score, model.rmsd_to_best = round(model.score, 2), round(model.rmsd_to_best, 2)
    result.verdict.extend(write_verdict(result, doubts))
    result.files.extend(list(write_folder(result, plan, structures, interfaces, chains, store)))
    return result


def _add_complexes(
    result: job_pb2.JobResult, assembled: assembly_pb2.AssemblyResult, interfaces: list[list[Site]]
) -> None:
    result.notices.extend(assembled.notices)
    result.assessment.CopyFrom(assembled.assessment)
    for found, interface in zip(assembled.complexes, interfaces, strict=True):
        result.models.add(
            score=found.score,
            clashes=found.clashes,
            rmsd_to_best=found.rmsd_to_best,
            probability=round(found.probability, 4),
            interface_residues=len(interface),
            shared_interface=round(
                len(set(interface) & set(interfaces[0])) / (len(interface) or 1), 2
            ),
        )


def _add_chains(
    result: job_pb2.JobResult, chain: FoldedChain, structures: list[gemmi.Structure]
) -> None:
    traces = list(map(ca_trace, structures))
    for model, trace in zip(chain.models, traces, strict=True):
        result.models.add(
            score=model.energy,
            rmsd_to_best=rmsd(superpose(trace, traces[0]).apply(trace), traces[0]),
            estimated_tm_score=round(model.estimated_tm_score, 2),
        )


def _describe_subunit(
    plan: Plan, index: int, chains: list[FoldedChain], store: ArtifactStore
) -> job_pb2.Subunit:
    subunit = plan.subunits[index]
    described = job_pb2.Subunit(
        name=subunit.name,
        kind=subunit.kind,
        chains=[chain.name for chain in subunit.chains],
        residues=subunit.residues,
        placed=subunit in plan.placed,
    )
    if subunit.predicted:
        residues = amino_acids(subunit_structure(plan, index, chains, store))
        described.mean_confidence = round(
            float(np.mean([r.get_ca().b_iso for _, r in residues])), 1
        )
    for chain in (chain for chain in chains if index in chain.subunits):
        best = chain.models[0]
        if chosen := chain.chosen_alignment:
            described.alignment_rows = chosen.rows
            described.alignments.extend(chain.prediction.alignments)
        described.contact_probability = round(chain.contact_probability, 3)
        described.model_agreement = round(best.agreement, 3)
        described.estimated_tm_score = round(best.estimated_tm_score, 2)
        described.decoys = chain.decoys
    return described
