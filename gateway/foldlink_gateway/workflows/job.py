"""A whole job: its chains in parallel, then assembly, then the result folder."""

from collections.abc import Callable, Coroutine, Sequence
from typing import Annotated, Any

import sqlalchemy as sa
from dbos import DBOS

from foldlink.core.effort import CHAIN_MODELS
from foldlink.core.errors import FoldlinkError
from foldlink.plan.variants import Variants
from foldlink.runtime.artifacts import ArtifactStore
from foldlink.v1 import assembly_pb2, inference_pb2, job_pb2
from foldlink.wire.chains import ChainTask, FoldedChain
from foldlink.wire.job_results import build_result
from foldlink.wire.records import AsJson, Json, Record, message_to_json
from foldlink_gateway.context import RunningJob
from foldlink_gateway.store import jobs, stages
from foldlink_gateway.store.records import Failure, outcome_from_json
from foldlink_gateway.workflows import assembly, calls, chain, endings

WORKFLOW = "job"
_POLL_SECONDS = 0.2
# `chain.fold` as DBOS knows it. It takes a Ticket, a ChainTask, a JobSpec and a count of models.
ChainWorkflow = Callable[[Json, Json, Json, int], Coroutine[Any, Any, Json]]


class Order(Record, frozen=True):
    """What was decided when a job was accepted. It alone sets the course of the job's workflow.

    Attributes:
        spec: The job's options, with every file as an artifact.
        chains: The distinct chains to fold; none if every subunit is a structure.
        is_complex: Whether the job calls the assembly tier.
        assembly_memory: The bytes that an assembly replica needs for it.
        load_weights: Whether to have the network loaded before the first search.
        conformers: How many models each folded chain of a complex brings to assembly.
        variants: The names of its several results, if it has them. Each is assembled on its own.
    """

    spec: Annotated[job_pb2.JobSpec, AsJson]
    chains: list[ChainTask]
    is_complex: bool
    assembly_memory: int
    load_weights: bool
    conformers: int = 1
    variants: Sequence[str] = ()

    @property
    def models_per_chain(self) -> int:
        return self.conformers if self.is_complex else self.spec.models or CHAIN_MODELS


async def run(job: RunningJob, order: Order, chain_workflow: ChainWorkflow) -> Json:
    """Take a job from the queue to its end. After a restart, DBOS calls this again from the top.

    Args:
        job: The job.
        order: What it must do.
        chain_workflow: Folds a chain as a child workflow.

    Returns:
        An empty result: the real one is in the job's row.
    """
    if order.load_weights:
        # First, so that missing weights are heard of in seconds and not after a long search.
        load = inference_pb2.LoadModelRequest()
        await calls.call(job, "weights", load, inference_pb2.NetworkModel)
    chains = await _fold_chains(job, order, chain_workflow)
    replies = []
    if order.is_complex:
        names = order.variants or [""]
        replies = await assembly.assemble(job, order.spec, names, chains, order.assembly_memory)
    await _finish(job, order, chains, replies)
    return {}


async def _fold_chains(
    job: RunningJob, order: Order, chain_workflow: ChainWorkflow
) -> list[FoldedChain]:
    """Fold several chains as child workflows, and a single one within this workflow."""
    models = order.models_per_chain
    if len(order.chains) == 1:
        return [await chain.fold(job, order.chains[0], order.spec, models)]
    ticket, spec = job.ticket.to_json(), message_to_json(order.spec)
    children = [
        await DBOS.start_workflow_async(chain_workflow, ticket, task.to_json(), spec, models)
        for task in order.chains
    ]
    chains = []
    for child in children:
        outcome = outcome_from_json(await child.get_result(polling_interval_sec=_POLL_SECONDS))
        chains.append(FoldedChain.from_json(outcome.unwrap()))
    return chains


async def _finish(
    job: RunningJob,
    order: Order,
    chains: list[FoldedChain],
    replies: list[assembly_pb2.AssemblyResult],
) -> None:
    """Write the files of the result folder, and end the job, whose row is the checkpoint."""
    listed = await job.gateway.database.run_alone(stages.of_job, job.ticket.id)
    if any(stage.state in jobs.LIVE for stage in listed):
        # An earlier release queued calls for this job that this one does not wait for.
        listed = await job.gateway.database.run(_cancel_stages, job.ticket.id)

    def write_result(store: ArtifactStore) -> job_pb2.JobResult:
        parsed = job.gateway.plans.get(job.ticket.id, order.spec, store)
        # A job that an earlier release accepted has pooled its conditions.
        variants = parsed.variants if order.variants else Variants()
        return build_result(order.spec, parsed.whole, variants, chains, replies, listed, store)

    try:
        await endings.end(job, await job.with_artifacts(write_result))
    except FoldlinkError as error:
        await endings.end(job, Failure.of(error))


def _cancel_stages(connection: sa.Connection, job_id: str) -> list[job_pb2.Stage]:
    """Cancel a job's live stages, and list all of them."""
    if jobs.lock_if_live(connection, job_id):
        stages.cancel_all(connection, [job_id])
    return stages.of_job(connection, job_id)
