"""Folding and docking together: a complex's folded chains are fitted into its best models."""

from foldlink.core.effort import FITTED_MODELS
from foldlink.plan.estimate import folding_bytes
from foldlink.v1 import assembly_pb2, folding_pb2, job_pb2
from foldlink.wire import tier_requests
from foldlink.wire.chains import ChainTask, FoldedChain
from foldlink_gateway.context import RunningJob
from foldlink_gateway.workflows import calls

_FITTED = (
    "It was fitted into the best models and docked again. Each fitted shape favours its own pose, "
    "so the models' probabilities run high."
)


async def fit_chains(
    job: RunningJob,
    spec: job_pb2.JobSpec,
    tasks: list[ChainTask],
    chains: list[FoldedChain],
    assembled: assembly_pb2.AssemblyResult,
) -> list[FoldedChain]:
    """Fit each chain into each of the best models, in a call of its own.

    Args:
        job: The job.
        spec: Its files and options.
        tasks: Its distinct chains.
        chains: What folding made of each.
        assembled: The models that were built from those.

    Returns:
        The chains, with the shapes that they take in those models, for a second assembly.
    """
    plans, best = job.gateway.plans, assembled.complexes[:FITTED_MODELS]
    plan = (await job.with_artifacts(lambda store: plans.get(job.ticket.id, spec, store))).plan
    # Every call is queued before any is awaited, in a fixed order, as a replay needs.
    started = [
        [
            await calls.start(
                job, f"{task.title}: fit into model {rank}", request, folding_bytes(task.residues)
            )
            for rank, request in enumerate(
                tier_requests.fit_requests(spec, plan, task, chain, best), start=1
            )
        ]
        for task, chain in zip(tasks, chains, strict=True)
    ]
    fitted = []
    for task, chain, own in zip(tasks, chains, started, strict=True):
        names = [(await call.result(folding_pb2.FitResult)).structure.name for call in own]
        notices = [*chain.notices, f"{task.title}: {_FITTED}"] if names else chain.notices
        fitted.append(chain.model_copy(update={"fitted": tuple(names), "notices": notices}))
    return fitted
