"""A job as a DBOS workflow: each chain in parallel, then assembly, then the result folder."""

import asyncio
from typing import cast

from dbos import DBOS

from foldlink.core.effort import CHAIN_MODELS
from foldlink.core.errors import FoldlinkError
from foldlink.formats.modelcif import write_modelcif
from foldlink.runtime.links import encode_link
from foldlink.v1 import assembly_pb2, inference_pb2, job_pb2
from foldlink_gateway import calls, environment
from foldlink_gateway.admission import load_plan
from foldlink_gateway.chains import ChainTask, FoldedChain, fold_chain
from foldlink_gateway.engine import POLL_SECONDS
from foldlink_gateway.folder import subunit_structure
from foldlink_gateway.records import Record, decode, encode, outcome_of, unwrap
from foldlink_gateway.results import build_result


@DBOS.workflow(name="job")
async def run_job(spec: Record, tasks: list[ChainTask], is_complex: bool) -> Record:
    return await outcome_of(_run(spec, tasks, is_complex))


async def _run(record: Record, tasks: list[ChainTask], is_complex: bool) -> Record:
    job_id, spec = DBOS.workflow_id, decode(record, job_pb2.JobSpec)
    assert job_id
    if tasks and not spec.HasField("geometry"):
        # First, so that missing weights are heard of in seconds and not after a long search.
        load = inference_pb2.LoadModelRequest()
        await calls.call(job_id, "weights", load, inference_pb2.NetworkModel)

    models = 1 if is_complex else spec.models or CHAIN_MODELS
    handles = [
        await DBOS.start_workflow_async(fold_chain, job_id, t, record, models) for t in tasks
    ]
    try:
        chains = [
            cast(FoldedChain, unwrap(await handle.get_result(polling_interval_sec=POLL_SECONDS)))
            for handle in handles
        ]
    except FoldlinkError:
        await DBOS.cancel_workflows_async([h.workflow_id for h in handles], cancel_children=True)
        raise

    assembled = None
    if is_complex:
        request = decode(
            unwrap(await _prepare_assembly(record, chains)), assembly_pb2.AssembleComplexRequest
        )
        assembled = encode(
            await calls.call(job_id, "assembly", request, assembly_pb2.AssemblyResult)
        )
    return unwrap(await _finish(job_id, record, chains, assembled))


@DBOS.step(name="prepare_assembly")
async def _prepare_assembly(record: Record, chains: list[FoldedChain]) -> Record:
    """Give the assembly tier the placed subunits and their links, under the models' chain names."""

    def prepare() -> Record:
        spec, store = decode(record, job_pb2.JobSpec), environment.host().store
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

    return await outcome_of(asyncio.to_thread(prepare))


@DBOS.step(name="finish")
async def _finish(
    job_id: str, record: Record, chains: list[FoldedChain], assembled: Record | None
) -> Record:
    status = await DBOS.get_workflow_status_async(job_id)
    assert status

    def finish() -> Record:
        result = build_result(
            decode(record, job_pb2.JobSpec),
            chains,
            decode(assembled, assembly_pb2.AssemblyResult) if assembled else None,
            calls.read_stages(status.attributes or {}),
            environment.host().store,
        )
        return encode(result)

    return await outcome_of(asyncio.to_thread(finish))
