"""The child workflow that takes one chain from its sequence to relaxed models."""

from typing import TypedDict

from dbos import DBOS

from foldlink.core.errors import blame
from foldlink.formats.alignments import write_a3m
from foldlink.formats.fasta import write_fasta
from foldlink.plan.job import Plan
from foldlink.plan.mapping import Fate
from foldlink.runtime.artifacts import ArtifactStore
from foldlink.runtime.messages import decode_effort
from foldlink.v1 import folding_pb2, inference_pb2, job_pb2, msa_pb2
from foldlink.v1.common_pb2 import Input
from foldlink_gateway import calls, sampling
from foldlink_gateway.records import Record, decode, encode, outcome_of


class ChainTask(TypedDict):
    """A distinct chain to fold. Files are given as artifact names."""

    title: str
    subunits: list[int]  # Every subunit of the plan that is this chain.
    fasta: str
    alignment: str  # Empty if it must be searched for, or if the job brings its own geometry.
    rows: int
    links: list[Record]  # ChainLink messages.


class FoldedChain(TypedDict):
    subunits: list[int]
    alignment: str
    rows: int
    geometry: str
    contact_probability: float
    maps: str
    weights_digest: str
    decoys: int
    models: list[Record]  # RelaxedModel messages, best first.
    notices: list[str]


def relaxed_models(chain: FoldedChain) -> list[folding_pb2.RelaxedModel]:
    return [decode(model, folding_pb2.RelaxedModel) for model in chain["models"]]


def chain_tasks(plan: Plan, spec: job_pb2.JobSpec, store: ArtifactStore) -> list[ChainTask]:
    """List the chains to fold. Those alike in sequence, homologues and links are folded once."""
    tasks: dict[tuple[object, ...], ChainTask] = {}
    inner = plan.links(Fate.WITHIN) if spec.fold_with_links else []
    for index, subunit in enumerate(plan.subunits):
        if not subunit.sequence:
            continue
        rows = subunit.alignment.rows if subunit.alignment else ()
        links = sorted(
            (*sorted(site.residue.number for site in link.pairs[0]), link.max_distance)
            for link in inner
            if any(first.chain == subunit.chains[0].name for first, _ in link.pairs)
            # A link with several candidate sites is only measured.
            and len({(first.residue, second.residue) for first, second in link.pairs}) == 1
        )
        key = (subunit.sequence.letters, *rows, *links)
        if key not in tasks:
            fasta = store.put(write_fasta(subunit.sequence)).name
            alignment = fasta if spec.single_sequence else ""
            tasks[key] = ChainTask(
                title=f"{subunit.name} [{subunit.chains[0].name}]",
                subunits=[],
                fasta=fasta,
                alignment=store.put(write_a3m(subunit.alignment)).name
                if subunit.alignment
                else alignment,
                rows=len(rows) or 1,
                links=[{"residue1": i, "residue2": j, "max_distance": d} for i, j, d in links],
            )
        tasks[key]["subunits"].append(index)
    return list(tasks.values())


@DBOS.workflow(name="chain")
async def fold_chain(job_id: str, task: ChainTask, spec: Record, models: int) -> Record:
    return await outcome_of(_fold(job_id, task, decode(spec, job_pb2.JobSpec), models))


async def _fold(job_id: str, task: ChainTask, spec: job_pb2.JobSpec, models: int) -> Record:
    title, alignment, rows = task["title"], task["alignment"], task["rows"]
    fasta, geometry, weights_digest = Input(artifact=task["fasta"]), spec.geometry, ""
    notices: list[str] = []
    if not spec.HasField("geometry"):
        with blame(title):
            if not alignment:
                search = msa_pb2.BuildAlignmentRequest(query=fasta, database=spec.database)
                found = await calls.call(
                    job_id, f"{title}: search", search, msa_pb2.AlignmentResult
                )
                alignment, rows, notices = found.alignment.name, found.rows, list(found.notices)
            predict = inference_pb2.PredictGeometryRequest(alignment=Input(artifact=alignment))
            predicted = await calls.call(
                job_id, f"{title}: geometry", predict, inference_pb2.GeometryResult
            )
        geometry = Input(artifact=predicted.geometry.name)
        weights_digest = predicted.provenance.weights_digest

    effort = decode_effort(spec.effort)
    shared: Record = {
        "geometry": geometry,
        "seed": spec.seed,
        "engine": spec.engine,
        "restraints": spec.restraints,
        "links": task["links"],
    }
    fold = folding_pb2.FoldDecoysRequest(sequence=fasta, **shared)
    decoys, last = await sampling.sample(job_id, title, fold, effort, models)
    relax = folding_pb2.RelaxStructureRequest(**shared)
    relaxed = await sampling.relax(job_id, title, relax, decoys, effort, models)
    return dict(
        FoldedChain(
            subunits=task["subunits"],
            alignment=alignment,
            rows=rows,
            geometry=geometry.artifact,
            contact_probability=last.contact_probability,
            maps=last.maps.name,
            weights_digest=weights_digest,
            decoys=len(decoys),
            models=[encode(model) for model in relaxed[:models]],
            notices=notices,
        )
    )
