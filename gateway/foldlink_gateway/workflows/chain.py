"""The child workflow that takes one chain from its sequence to relaxed models."""

from typing import TypedDict

from dbos import DBOS

from foldlink.core.errors import blame
from foldlink.core.sequence import Alignment, Sequence
from foldlink.crosslinks.mapping import Fate
from foldlink.formats.alignments import write_a3m
from foldlink.formats.fasta import write_fasta
from foldlink.plan.estimate import folding_bytes, inference_bytes
from foldlink.plan.job import Plan
from foldlink.runtime.artifacts import ArtifactStore
from foldlink.v1 import folding_pb2, inference_pb2, job_pb2, msa_pb2
from foldlink.v1.common_pb2 import EFFORT_STANDARD, Input
from foldlink.wire.messages import decode_effort
from foldlink_gateway.scheduling.queues import Ticket
from foldlink_gateway.store.records import Record, decode, encode
from foldlink_gateway.workflows import calls
from foldlink_gateway.workflows.calls import MOST_RECOVERIES
from foldlink_gateway.workflows.decoys import Sampler
from foldlink_gateway.workflows.steps import failing_the_job

# What the tiers know every chain as, so that a sequence under another name finds its stages cached.
QUERY = "query"


class ChainTask(TypedDict):
    """A distinct chain to fold. Files are given as artifact names."""

    title: str
    residues: int
    subunits: list[int]  # Every subunit of the plan that is this chain.
    fasta: str
    # Labels, artifacts and rows. The first is the chain's own, unless one must be searched for.
    alignments: list[tuple[str, str, int]]
    search: bool
    links: list[Record]  # ChainLink messages.


class FoldedChain(TypedDict):
    subunits: list[int]
    predicted: Record | None  # A GeometryResult, unless the job brought its own geometry.
    geometry: str
    contact_probability: float
    maps: str
    decoys: int
    models: list[Record]  # RelaxedModel messages, best first.
    notices: list[str]


def relaxed_models(chain: FoldedChain) -> list[folding_pb2.RelaxedModel]:
    return [decode(model, folding_pb2.RelaxedModel) for model in chain["models"]]


def prediction(chain: FoldedChain) -> inference_pb2.GeometryResult:
    return decode(chain["predicted"] or {}, inference_pb2.GeometryResult)


def chosen_alignment(chain: FoldedChain) -> inference_pb2.ScoredAlignment | None:
    return next((scored for scored in prediction(chain).alignments if scored.chosen), None)


def renamed(a3m: bytes, name: str) -> bytes:
    return f">{'_'.join(name.split())}".encode() + a3m[a3m.index(b"\n") :]


def chain_tasks(plan: Plan, spec: job_pb2.JobSpec, store: ArtifactStore) -> list[ChainTask]:
    """List the chains to fold. Those alike in sequence, homologues and links are folded once."""
    tasks: dict[tuple[object, ...], ChainTask] = {}
    inner = plan.links(Fate.WITHIN) if spec.fold_with_links else []
    for index, subunit in enumerate(plan.subunits):
        if not subunit.sequence:
            continue
        own = [(subunit.file.filename, subunit.alignment)] if subunit.alignment else []
        if spec.single_sequence and not own:
            own = [("the sequence alone", Alignment((QUERY,), (subunit.sequence.residues,)))]
        links = sorted(
            (*sorted(site.residue.number for site in link.pairs[0]), link.max_distance)
            for link in inner
            if any(first.chain == subunit.chains[0].name for first, _ in link.pairs)
            # A link with several candidate sites is only measured.
            and len({(first.residue, second.residue) for first, second in link.pairs}) == 1
        )
        key = (subunit.sequence.residues, *(alignment.rows for _, alignment in own), *links)
        if key not in tasks:
            fasta = store.put(write_fasta(Sequence(QUERY, subunit.sequence.residues))).name
            tasks[key] = ChainTask(
                title=f"{subunit.name} [{subunit.chains[0].name}]",
                residues=subunit.residues,
                subunits=[],
                fasta=fasta,
                alignments=[
                    (label, store.put(renamed(write_a3m(found), QUERY)).name, len(found.rows))
                    for label, found in (*own, *subunit.candidates)
                ],
                search=not own,
                links=[{"residue1": i, "residue2": j, "max_distance": d} for i, j, d in links],
            )
        tasks[key]["subunits"].append(index)
    return list(tasks.values())


@DBOS.workflow(name="chain", max_recovery_attempts=MOST_RECOVERIES)
async def fold_chain(job: Ticket, task: ChainTask, record: Record, models: int) -> Record:
    return await failing_the_job(job, fold(job, task, record, models))


async def fold(job: Ticket, task: ChainTask, record: Record, models: int) -> Record:
    spec, residues = decode(record, job_pb2.JobSpec), task["residues"]
    title, fasta, geometry = task["title"], Input(artifact=task["fasta"]), spec.geometry
    predicted, notices = None, list[str]()
    if not spec.HasField("geometry"):
        with blame(title):
            predicted = await _predict(job, task, spec, notices)
        geometry = Input(artifact=predicted.geometry.name)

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
            predicted=predicted and encode(predicted),
            geometry=geometry.artifact,
            contact_probability=last.contact_probability,
            maps=last.maps.name,
            decoys=len(decoys),
            models=[encode(model) for model in relaxed[:models]],
            notices=notices,
        )
    )


async def _predict(
    job: Ticket, task: ChainTask, spec: job_pb2.JobSpec, notices: list[str]
) -> inference_pb2.GeometryResult:
    title, alignments = task["title"], task["alignments"]
    if task["search"]:
        search = msa_pb2.BuildAlignmentRequest(
            query=Input(artifact=task["fasta"]),
            database=spec.database,
            metagenomic_database=spec.metagenomic_database,
        )
        found = await calls.call(job, f"{title}: search", search, msa_pb2.AlignmentResult)
        alignments = [*((c.label, c.alignment.name, c.rows) for c in found.candidates), *alignments]
        notices.extend(f"{title}: {notice}" for notice in found.notices)
    first, *others = (Input(filename=label, artifact=name) for label, name, _ in alignments)
    if not others:
        first.filename = "the only one"  # So that a file's name does not keep it from the cache.
    predict = inference_pb2.PredictGeometryRequest(
        alignment=first, candidates=others, effort=spec.effort or EFFORT_STANDARD, crop=spec.crop
    )
    rows = max(rows for _, _, rows in alignments)
    memory = inference_bytes(task["residues"], rows, spec.crop, len(alignments))
    return await calls.call(
        job, f"{title}: geometry", predict, inference_pb2.GeometryResult, memory
    )
