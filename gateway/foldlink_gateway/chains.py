"""The child workflow that takes one chain from its sequence to relaxed models."""

from typing import TypedDict

from dbos import DBOS

from foldlink.core.effort import CHAIN_MODELS
from foldlink.core.errors import blame
from foldlink.formats.a3m import write_a3m
from foldlink.formats.fasta import write_fasta
from foldlink.plan.job import Plan
from foldlink.runtime.artifacts import ArtifactStore
from foldlink.runtime.messages import decode_effort
from foldlink.v1 import folding_pb2, inference_pb2, job_pb2, msa_pb2
from foldlink.v1.common_pb2 import Input
from foldlink_gateway import calls
from foldlink_gateway.records import Record, decode, outcome_of

_DECOYS_PER_CALL = 30


class ChainTask(TypedDict):
    """A distinct chain to fold. Files are given as artifact names."""

    title: str
    subunits: list[int]  # Every subunit of the plan that is this chain.
    fasta: str
    alignment: str  # Empty if it must be searched for, or if the job brings its own geometry.
    rows: int


class FoldedChain(TypedDict):
    subunits: list[int]
    alignment: str
    rows: int
    geometry: str
    contact_probability: float
    weights_digest: str
    models: list[str]  # Best first.
    energies: list[float]
    notices: list[str]


def chain_tasks(plan: Plan, spec: job_pb2.JobSpec, store: ArtifactStore) -> list[ChainTask]:
    """List the chains to fold. Those with the same sequence and homologues are folded once."""
    tasks: dict[tuple[str, ...], ChainTask] = {}
    for index, subunit in enumerate(plan.subunits):
        if not subunit.sequence:
            continue
        rows = subunit.alignment.rows if subunit.alignment else ()
        key = (subunit.sequence.letters, *rows)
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

    # All calls are queued before any is awaited, in a fixed order. Gathering them instead would
    # let a replay swap their results.
    total = max(decode_effort(spec.effort).decoys, models)
    folding = []
    for first in range(0, total, _DECOYS_PER_CALL):
        count = min(_DECOYS_PER_CALL, total - first)
        fold = folding_pb2.FoldDecoysRequest(
            geometry=geometry, sequence=fasta, first_index=first, count=count, seed=spec.seed
        )
        folding.append(
            await calls.start(job_id, f"{title}: decoys {first + 1}-{first + count}", fold)
        )
    ranges = [await call.result(folding_pb2.DecoysResult) for call in folding]
    decoys = sorted((d for done in ranges for d in done.decoys), key=lambda d: (d.energy, d.index))

    relaxing = []
    for decoy in decoys[: max(models, CHAIN_MODELS)]:
        relax = folding_pb2.RelaxStructureRequest(
            geometry=geometry, structure=Input(artifact=decoy.structure.name)
        )
        relaxing.append(await calls.start(job_id, f"{title}: relax decoy {decoy.index + 1}", relax))
    relaxed = [await call.result(folding_pb2.RelaxResult) for call in relaxing]
    relaxed.sort(key=lambda model: model.energy)
    return dict(
        FoldedChain(
            subunits=task["subunits"],
            alignment=alignment,
            rows=rows,
            geometry=geometry.artifact,
            contact_probability=ranges[0].contact_probability,
            weights_digest=weights_digest,
            models=[model.structure.name for model in relaxed],
            energies=[model.energy for model in relaxed],
            notices=notices,
        )
    )
