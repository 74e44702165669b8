"""One chain, from its sequence to relaxed models: MSA search, inference, folding and refinement."""

from foldlink.core.errors import blame
from foldlink.plan.estimate import folding_bytes, inference_bytes
from foldlink.v1 import inference_pb2, job_pb2, msa_pb2
from foldlink.v1.common_pb2 import Input
from foldlink.wire import tier_requests
from foldlink.wire.chains import ChainTask, FoldedChain, StoredAlignment
from foldlink.wire.messages import decode_effort
from foldlink_gateway.context import RunningJob
from foldlink_gateway.workflows import calls
from foldlink_gateway.workflows.decoys import DecoySampler

WORKFLOW = "chain"


async def fold(job: RunningJob, task: ChainTask, spec: job_pb2.JobSpec, models: int) -> FoldedChain:
    """Fold one chain. A supplied alignment or geometry skips the stages before it.

    Args:
        job: The chain's job.
        task: The chain.
        spec: The job's options.
        models: How many relaxed models to keep.
    """
    predicted, geometry, notices = None, spec.geometry, list[str]()
    if not spec.HasField("geometry"):
        with blame(task.title):
            found, notices = await _search(job, task, spec) if task.search else ([], [])
            predicted = await _predict(job, task, spec, [*found, *task.alignments])
        notices += [f"{task.title}: {notice}" for notice in predicted.notices]
        geometry = Input(artifact=predicted.geometry.name)

    sampler = DecoySampler(
        job=job,
        title=task.title,
        effort=decode_effort(spec.effort),
        models=models,
        memory=folding_bytes(task.residues),
    )
    decoys, last = await sampler.sample(tier_requests.decoys_request(spec, task, geometry))
    relax = tier_requests.relax_request(spec, task, geometry)
    relax.one_network = predicted is not None and predicted.networks == 1
    relaxed = await sampler.relax(relax, decoys)
    hybrids = 0
    if task.refine_above is not None and relaxed[0].estimated_tm_score > task.refine_above:
        request = tier_requests.refine_request(spec, task, geometry)
        pool, hybrids = await sampler.refine(request, relaxed, decoys)
        relaxed = await sampler.relax(relax, decoys, pool, relaxed)
    return FoldedChain(
        subunits=task.subunits,
        predicted=predicted,
        geometry=geometry.artifact,
        contact_probability=last.contact_probability,
        maps=last.maps.name,
        decoys=len(decoys),
        hybrids=hybrids,
        models=relaxed[:models],
        notices=notices,
    )


async def _search(
    job: RunningJob, task: ChainTask, spec: job_pb2.JobSpec
) -> tuple[list[StoredAlignment], list[str]]:
    """Return the MSAs that the search found, and its notices."""
    request = tier_requests.search_request(spec, task)
    found = await calls.call(job, f"{task.title}: search", request, msa_pb2.AlignmentResult)
    alignments = [StoredAlignment(c.label, c.alignment.name, c.rows) for c in found.candidates]
    return alignments, [f"{task.title}: {notice}" for notice in found.notices]


async def _predict(
    job: RunningJob, task: ChainTask, spec: job_pb2.JobSpec, alignments: list[StoredAlignment]
) -> inference_pb2.GeometryResult:
    request = tier_requests.geometry_request(spec, alignments)
    depth = max(alignment.depth for alignment in alignments)
    memory = inference_bytes(task.residues, depth, spec.crop, len(alignments))
    title = f"{task.title}: geometry"
    return await calls.call(job, title, request, inference_pb2.GeometryResult, memory)
