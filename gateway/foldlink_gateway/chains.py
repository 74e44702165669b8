"""The child workflow that takes one chain from its sequence to relaxed models."""

from typing import TypedDict

from dbos import DBOS

from foldlink.core.errors import blame
from foldlink.core.sequence import Sequence
from foldlink.formats.alignments import write_a3m
from foldlink.formats.fasta import write_fasta
from foldlink.plan.estimate import folding_bytes, inference_bytes
from foldlink.plan.job import Plan
from foldlink.plan.mapping import Fate
from foldlink.runtime.artifacts import ArtifactStore
from foldlink.runtime.messages import decode_effort
from foldlink.v1 import folding_pb2, inference_pb2, job_pb2, msa_pb2
from foldlink.v1.common_pb2 import Input
from foldlink_gateway import calls
from foldlink_gateway.calls import MOST_RECOVERIES, Ticket
from foldlink_gateway.records import Record, decode, encode
from foldlink_gateway.sampling import Sampler
from foldlink_gateway.steps import failing_the_job

# What the tiers know every chain as, so that a sequence under another name finds its stages cached.
QUERY = "query"


class ChainTask(TypedDict):
    """A distinct chain to fold. Files are given as artifact names."""

    title: str
    residues: int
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


def renamed(a3m: bytes, name: str) -> bytes:
    return f">{'_'.join(name.split())}".encode() + a3m[a3m.index(b"\n") :]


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
            fasta = store.put(write_fasta(Sequence(QUERY, subunit.sequence.letters))).name
            alignment = fasta if spec.single_sequence else ""
            tasks[key] = ChainTask(
                title=f"{subunit.name} [{subunit.chains[0].name}]",
                residues=subunit.residues,
                subunits=[],
                fasta=fasta,
                alignment=store.put(renamed(write_a3m(subunit.alignment), QUERY)).name
                if subunit.alignment
                else alignment,
                rows=len(rows) or 1,
                links=[{"residue1": i, "residue2": j, "max_distance": d} for i, j, d in links],
            )
        tasks[key]["subunits"].append(index)
    return list(tasks.values())


@DBOS.workflow(name="chain", max_recovery_attempts=MOST_RECOVERIES)
async def fold_chain(job: Ticket, task: ChainTask, record: Record, models: int) -> Record:
    return await failing_the_job(job, fold(job, task, record, models))


async def fold(job: Ticket, task: ChainTask, record: Record, models: int) -> Record:
    spec, residues = decode(record, job_pb2.JobSpec), task["residues"]
    title, alignment, rows = task["title"], task["alignment"], task["rows"]
    fasta, geometry, weights_digest = Input(artifact=task["fasta"]), spec.geometry, ""
    notices: list[str] = []
    if not spec.HasField("geometry"):
        with blame(title):
            if not alignment:
                search = msa_pb2.BuildAlignmentRequest(query=fasta, database=spec.database)
                found = await calls.call(job, f"{title}: search", search, msa_pb2.AlignmentResult)
                alignment, rows = found.alignment.name, found.rows
                notices = [f"{title}: {notice}" for notice in found.notices]
            predict = inference_pb2.PredictGeometryRequest(alignment=Input(artifact=alignment))
            memory = inference_bytes(residues, rows)
            predicted = await calls.call(
                job, f"{title}: geometry", predict, inference_pb2.GeometryResult, memory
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
    sampler = Sampler(
        job=job, title=title, effort=effort, models=models, memory=folding_bytes(residues)
    )
    decoys, last = await sampler.sample(folding_pb2.FoldDecoysRequest(sequence=fasta, **shared))
    relaxed = await sampler.relax(folding_pb2.RelaxStructureRequest(**shared), decoys)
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
