"""A job as a DBOS workflow: each chain in parallel, then assembly, then the result folder."""

from typing import TypedDict, cast

import sqlalchemy as sa
from dbos import DBOS

from foldlink.core.effort import CHAIN_MODELS
from foldlink.formats.modelcif import write_modelcif
from foldlink.runtime.artifacts import ArtifactStore
from foldlink.v1 import assembly_pb2, inference_pb2, job_pb2
from foldlink.wire.links import encode_link
from foldlink_gateway import environment
from foldlink_gateway.admission import load_plan
from foldlink_gateway.folder import subunit_structure
from foldlink_gateway.results import build_result
from foldlink_gateway.scheduling.queues import Ticket
from foldlink_gateway.store import jobs, references, stages
from foldlink_gateway.store.records import Record, decode, encode, outcome_of, unwrap
from foldlink_gateway.workflows import calls, endings
from foldlink_gateway.workflows.calls import MOST_RECOVERIES
from foldlink_gateway.workflows.chain import ChainTask, FoldedChain, fold, fold_chain
from foldlink_gateway.workflows.steps import failing_the_job, with_artifacts

NAME = "job"
_POLL_SECONDS = 0.2


class Order(TypedDict):
    """What admission decided."""

    spec: Record
    chains: list[ChainTask]
    is_complex: bool
    assembly_memory: int
    load_weights: bool


@DBOS.workflow(name=NAME, max_recovery_attempts=MOST_RECOVERIES)
async def run_job(job: Ticket, order: Order) -> None:
    await failing_the_job(job, _run(job, order))


async def _run(job: Ticket, order: Order) -> Record:
    record = order["spec"]
    if order["load_weights"]:
        # First, so that missing weights are heard of in seconds and not after a long search.
        load = inference_pb2.LoadModelRequest()
        await calls.call(job, "weights", load, inference_pb2.NetworkModel)
    models = 1 if order["is_complex"] else record.get("models", CHAIN_MODELS)
    if len(order["chains"]) == 1:
        folded = [await fold(job, order["chains"][0], record, models)]
    else:
        handles = [
            await DBOS.start_workflow_async(fold_chain, job, task, record, models)
            for task in order["chains"]
        ]
        folded = [
            unwrap(await handle.get_result(polling_interval_sec=_POLL_SECONDS))
            for handle in handles
        ]
    chains, assembled = cast(list[FoldedChain], folded), None
    if order["is_complex"]:
        prepared = unwrap(await _prepare_assembly(job, record, chains))
        request = decode(prepared, assembly_pb2.AssembleComplexRequest)
        kind, memory = assembly_pb2.AssemblyResult, order["assembly_memory"]
        assembled = encode(await calls.call(job, "assembly", request, kind, memory))
    await _finish(job, record, chains, assembled)
    return {}


@DBOS.step(name="prepare_assembly")
async def _prepare_assembly(job: Ticket, record: Record, chains: list[FoldedChain]) -> Record:
    """Give the assembly tier the placed subunits and their links, under the models' chain names."""

    def prepare(store: ArtifactStore) -> Record:
        spec = decode(record, job_pb2.JobSpec)
        plan, _ = load_plan(spec, store)
        request = assembly_pb2.AssembleComplexRequest(
            links=[encode_link(*numbered) for numbered in plan.numbered_links()],
            assembly=spec.assembly,
            engine=spec.engine,
            models=spec.models,
            effort=spec.effort,
            seed=spec.seed,
        )
        for subunit in plan.placed:
            index = plan.subunits.index(subunit)
            structure = subunit_structure(plan, index, chains, store)
            text = write_modelcif(structure, plan.scored_chains, None)
            request.subunits.append(store.put_input(f"subunit {index + 1}.cif", text))
        return encode(request)

    def hold(connection: sa.Connection) -> None:
        if jobs.keep_running(connection, job["id"]):
            references.hold(connection, job["id"], outcome)

    outcome = await outcome_of(with_artifacts(job, prepare))
    await environment.current().database.run(hold)
    return outcome


@DBOS.step(name="finish")
async def _finish(
    job: Ticket, record: Record, chains: list[FoldedChain], assembled: Record | None
) -> None:
    listed = await environment.current().database.run(stages.of_job, job["id"])

    def finish(store: ArtifactStore) -> Record:
        complexes = decode(assembled, assembly_pb2.AssemblyResult) if assembled else None
        return encode(
            build_result(decode(record, job_pb2.JobSpec), chains, complexes, listed, store)
        )

    await endings.end(job["id"], await outcome_of(with_artifacts(job, finish)))
