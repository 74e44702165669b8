"""The files of a result folder."""

import json
from collections.abc import Iterator

import gemmi
import numpy as np
from google.protobuf import json_format

from foldlink.core.crosslinks import Site
from foldlink.core.names import safe_stems
from foldlink.formats.alignments import read_alignment
from foldlink.formats.coordinates import write_pdb
from foldlink.formats.files import InputFile
from foldlink.formats.modelcif import write_modelcif
from foldlink.plan.job import Plan
from foldlink.results import exports, scripts, table
from foldlink.results.outcome import Folded, Outcome
from foldlink.results.report.page import render_report
from foldlink.runtime.artifacts import ArtifactStore
from foldlink.v1 import job_pb2
from foldlink.wire.chains import FoldedChain, rename_query, subunit_structure


def write_folder(
    result: job_pb2.JobResult,
    plan: Plan,
    models: list[gemmi.Structure],
    interfaces: list[list[Site]],
    chains: list[FoldedChain],
    store: ArtifactStore,
) -> Iterator[job_pb2.ResultFile]:
    summary = json_format.MessageToDict(
        result, preserving_proto_field_name=True, always_print_fields_with_no_presence=True
    )
    del summary["files"]
    own = [(k, c) for c in chains for k in c.subunits if not plan.subunits[k].copy]
    folded = [_describe(plan, index, chain, store) for index, chain in own]
    outcome = Outcome(
        plan=plan, summary=summary, models=models, interfaces=interfaces, folded=folded
    )
    for path, content in _job_files(outcome):
        yield job_pb2.ResultFile(path=path, artifact=store.put(content))
    stems = safe_stems([chain.name for chain in folded])
    for stem, (_, chain), described in zip(stems, own, folded, strict=True):
        artifacts = {"npz": store.describe(chain.geometry)}
        if chosen := chain.chosen_alignment:
            artifacts["a3m"] = store.put(rename_query(store.get(chosen.artifact), described.name))
        artifacts["pdb"] = store.put(write_pdb(described.structure, predicted=True))
        artifacts["rr"] = store.put(exports.write_casp_rr(described, stem))
        for kind, artifact in artifacts.items():
            yield job_pb2.ResultFile(path=f"chains/{stem}.{kind}", artifact=artifact)


def _job_files(outcome: Outcome) -> Iterator[tuple[str, bytes]]:
    plan = outcome.plan
    yield "result.json", json.dumps(outcome.summary, indent=2, ensure_ascii=False).encode() + b"\n"
    yield "report.html", render_report(outcome)
    yield "crosslinks.csv", table.write_link_table(outcome)
    yield "view.cxc", scripts.write_chimerax(outcome)
    yield "view.pml", scripts.write_pymol(outcome)
    predicted = all(subunit.predicted for subunit in plan.placed)
    for model, structure in zip(outcome.summary["models"], outcome.models, strict=True):
        estimate = model.get("estimated_tm_score")
        yield f"model_{model['rank']}.pdb", write_pdb(structure, predicted=predicted)
        yield f"model_{model['rank']}.cif", write_modelcif(structure, plan.scored_chains, estimate)
    if plan.crosslinks:
        yield "links/xiview.csv", exports.write_xiview(outcome)
    if plan.is_complex:
        yield "interfaces.csv", table.write_interface_table(outcome)
        yield "links/haddock.tbl", exports.write_haddock(outcome)
        yield from ((f"links/{name}", text) for name, text in exports.write_disvis(outcome).items())


def _describe(plan: Plan, index: int, chain: FoldedChain, store: ArtifactStore) -> Folded:
    subunit, aligned = plan.subunits[index], chain.chosen_alignment
    maps = np.frombuffer(store.get(chain.maps), "<f2").astype(np.float32)
    return Folded(
        name=subunit.name,
        letters=subunit.chains[0].letters,
        structure=subunit_structure(plan, index, [chain], store),
        alignment=read_alignment(InputFile("", store.get(aligned.artifact))) if aligned else None,
        maps=maps.reshape(subunit.residues, subunit.residues),
    )
