"""From what the tiers returned to a JobResult and the files of its result folder."""

import json
from collections.abc import Iterator

import gemmi
import numpy as np
from google.protobuf import json_format

from foldlink.core.structure import alpha_carbons, amino_acids, ca_trace, with_chain_names
from foldlink.core.superposition import rmsd, superpose
from foldlink.formats.coordinates import write_pdb
from foldlink.formats.modelcif import write_modelcif
from foldlink.plan.job import Plan
from foldlink.plan.mapping import Fate
from foldlink.report.names import safe_stems
from foldlink.report.page import render_report
from foldlink.report.table import write_link_table
from foldlink.runtime.artifacts import ArtifactStore
from foldlink.runtime.messages import provenance
from foldlink.v1 import assembly_pb2, common_pb2, folding_pb2, job_pb2
from foldlink_gateway.admission import load_plan
from foldlink_gateway.chains import FoldedChain
from foldlink_gateway.records import decode
from foldlink_gateway.verdict import write_verdict

FORMAT_VERSION = 1


def subunit_structure(
    plan: Plan, index: int, chains: list[FoldedChain], store: ArtifactStore, rank: int = 0
) -> gemmi.Structure:
    """Return a subunit as it was given or as it was folded, with its chain names in the models."""
    subunit = plan.subunits[index]
    if subunit.structure:
        return subunit.structure
    chain = next(chain for chain in chains if index in chain["subunits"])
    return with_chain_names(
        store.structure(_relaxed(chain)[rank].structure.name), [subunit.chains[0].name]
    )


def build_result(
    spec: job_pb2.JobSpec,
    chains: list[FoldedChain],
    assembled: assembly_pb2.AssemblyResult | None,
    stages: list[job_pb2.Stage],
    store: ArtifactStore,
) -> job_pb2.JobResult:
    plan, inputs = load_plan(spec, store)
    weights_digest = next((chain["weights_digest"] for chain in chains), "")
    result = job_pb2.JobResult(
        format_version=FORMAT_VERSION,
        subunits=_describe_subunits(plan, chains, store),
        crosslink_fates=plan.crosslinks.fates() if plan.crosslinks else {},
        notices=[*plan.notices, *(notice for chain in chains for notice in chain["notices"])],
        stages=stages,
        provenance=provenance("foldlink", inputs, seed=spec.seed, weights_digest=weights_digest),
        effort=spec.effort or common_pb2.EFFORT_STANDARD,
    )
    if spec.HasField("geometry"):
        result.provenance.input_digests["geometry"] = spec.geometry.artifact.rpartition("/")[2]
    if assembled:
        result.notices.extend(assembled.notices)
        structures = [store.structure(found.structure.name) for found in assembled.complexes]
        for found in assembled.complexes:
            result.models.add(
                score=found.score, clashes=found.clashes, rmsd_to_best=found.rmsd_to_best
            )
    else:
        relaxed = _relaxed(chains[0])
        structures = [subunit_structure(plan, 0, chains, store, k) for k in range(len(relaxed))]
        traces = [ca_trace(structure) for structure in structures]
        for folded, trace in zip(relaxed, traces, strict=True):
            result.models.add(
                score=folded.energy,
                rmsd_to_best=rmsd(superpose(trace, traces[0]).apply(trace), traces[0]),
                estimated_tm_score=round(folded.estimated_tm_score, 2),
            )

    cas = [alpha_carbons(structure) for structure in structures]
    fate = Fate.USED if plan.is_complex else Fate.WITHIN
    links = plan.crosslinks.links(fate) if plan.crosslinks else []
    inner = plan.crosslinks.links(Fate.WITHIN) if plan.crosslinks and plan.is_complex else []
    inner = [link for link in inner if link.first in cas[0]]
    for rank, (model, ca) in enumerate(zip(result.models, cas, strict=True), start=1):
        model.rank, model.measured_links = rank, len(links)
        model.met_links, model.met_inner_links = (
            sum((link.length(ca) or 0.0) <= link.max_distance for link in some)
            for some in (links, inner)
        )
        model.inner_links = len(inner)
        model.score, model.rmsd_to_best = round(model.score, 2), round(model.rmsd_to_best, 2)
    result.verdict.extend(write_verdict(result))

    summary = json_format.MessageToDict(
        result, preserving_proto_field_name=True, always_print_fields_with_no_presence=True
    )
    del summary["files"]
    rows = plan.crosslinks.rows if plan.crosslinks else []
    files = {
        "result.json": store.put(
            json.dumps(summary, indent=2, ensure_ascii=False).encode() + b"\n"
        ),
        "report.html": store.put(render_report(summary, rows, cas[0])),
        "crosslinks.csv": store.put(write_link_table(rows, cas)),
    }
    scored = [
        c for unit in result.subunits if unit.HasField("mean_confidence") for c in unit.chains
    ]
    for model, structure in zip(result.models, structures, strict=True):
        estimate = model.estimated_tm_score if model.HasField("estimated_tm_score") else None
        files[f"model_{model.rank}.pdb"] = store.put(write_pdb(structure))
        files[f"model_{model.rank}.cif"] = store.put(write_modelcif(structure, scored, estimate))
    files.update(_chain_files(plan, chains, store))
    result.files.extend(job_pb2.ResultFile(path=p, artifact=a) for p, a in files.items())
    return result


def _describe_subunits(
    plan: Plan, chains: list[FoldedChain], store: ArtifactStore
) -> list[job_pb2.Subunit]:
    described = [
        job_pb2.Subunit(
            name=subunit.name,
            kind=subunit.kind,
            chains=[chain.name for chain in subunit.chains],
            residues=subunit.residues,
            placed=subunit in plan.placed,
        )
        for subunit in plan.subunits
    ]
    for chain in chains:
        best = _relaxed(chain)[0]
        residues = amino_acids(store.structure(best.structure.name))
        folded = job_pb2.Subunit(
            alignment_rows=chain["rows"] if chain["alignment"] else None,
            contact_probability=round(chain["contact_probability"], 3),
            model_agreement=round(best.agreement, 3),
            estimated_tm_score=round(best.estimated_tm_score, 2),
            mean_confidence=round(float(np.mean([r.get_ca().b_iso for _, r in residues])), 1),
            decoys=chain["decoys"],
        )
        for index in chain["subunits"]:
            described[index].MergeFrom(folded)
    return described


def _chain_files(
    plan: Plan, chains: list[FoldedChain], store: ArtifactStore
) -> Iterator[tuple[str, common_pb2.Artifact]]:
    stems = safe_stems([subunit.name for subunit in plan.subunits])
    for chain in chains:
        for index in chain["subunits"]:
            stem = f"chains/{stems[index]}"
            if chain["alignment"]:
                yield f"{stem}.a3m", store.describe(chain["alignment"])
            yield f"{stem}.npz", store.describe(chain["geometry"])
            yield f"{stem}.pdb", store.put(write_pdb(subunit_structure(plan, index, chains, store)))


def _relaxed(chain: FoldedChain) -> list[folding_pb2.RelaxedModel]:
    return [decode(model, folding_pb2.RelaxedModel) for model in chain["models"]]
