"""From what the tiers returned to a JobResult and the files of its result folder."""

import json
from collections.abc import Iterator

import gemmi
import numpy as np
from google.protobuf import json_format

from foldlink.core.effort import CHAIN_MODELS
from foldlink.core.structure import alpha_carbons, ca_trace, with_chain_names
from foldlink.core.superposition import rmsd, superpose, tm_score
from foldlink.formats.coordinates import read_structure, write_mmcif, write_pdb
from foldlink.formats.files import InputFile
from foldlink.plan.job import Plan
from foldlink.plan.mapping import Fate
from foldlink.report.names import safe_stems
from foldlink.report.page import render_report
from foldlink.report.table import write_link_table
from foldlink.runtime.artifacts import ArtifactStore
from foldlink.runtime.messages import provenance
from foldlink.v1 import assembly_pb2, common_pb2, job_pb2
from foldlink_gateway.admission import load_plan
from foldlink_gateway.chains import FoldedChain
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
    return with_chain_names(_fetch(chain["models"][rank], store), [subunit.chains[0].name])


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
        structures = [_fetch(found.structure.name, store) for found in assembled.complexes]
        for found in assembled.complexes:
            result.models.add(
                score=found.score, clashes=found.clashes, rmsd_to_best=found.rmsd_to_best
            )
    else:
        ranks = range(spec.models or CHAIN_MODELS)
        structures = [subunit_structure(plan, 0, chains, store, rank) for rank in ranks]
        traces = [ca_trace(structure) for structure in structures]
        for energy, trace in zip(chains[0]["energies"], traces, strict=False):
            spread = rmsd(superpose(trace, traces[0]).apply(trace), traces[0])
            result.models.add(score=energy, rmsd_to_best=spread)

    cas = [alpha_carbons(structure) for structure in structures]
    fate = Fate.USED if plan.is_complex else Fate.WITHIN
    links = plan.crosslinks.links(fate) if plan.crosslinks else []
    for rank, (model, ca) in enumerate(zip(result.models, cas, strict=True), start=1):
        model.rank, model.measured_links = rank, len(links)
        model.met_links = sum((link.length(ca) or 0.0) <= link.max_distance for link in links)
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
    for rank, structure in enumerate(structures, start=1):
        files[f"model_{rank}.pdb"] = store.put(write_pdb(structure))
        files[f"model_{rank}.cif"] = store.put(write_mmcif(structure))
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
        best, *others = (ca_trace(_fetch(name, store)) for name in chain["models"][:CHAIN_MODELS])
        folded = job_pb2.Subunit(
            alignment_rows=chain["rows"] if chain["alignment"] else None,
            contact_probability=round(chain["contact_probability"], 3),
            model_agreement=round(float(np.mean([tm_score(other, best) for other in others])), 3),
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


def _fetch(artifact: str, store: ArtifactStore) -> gemmi.Structure:
    return read_structure(InputFile(artifact, store.get(artifact)))
