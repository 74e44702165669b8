"""A complex's one call to the assembly tier."""

import sqlalchemy as sa

from foldlink.runtime.artifacts import ArtifactStore
from foldlink.v1 import assembly_pb2, job_pb2
from foldlink.wire import tier_requests
from foldlink.wire.chains import FoldedChain
from foldlink.wire.predicted import ranking_request
from foldlink.wire.records import Json, message_from_json, message_to_json
from foldlink_gateway.context import RunningJob
from foldlink_gateway.store import jobs, references
from foldlink_gateway.workflows import calls
from foldlink_gateway.workflows.steps import fallible_step


async def assemble(
    job: RunningJob, spec: job_pb2.JobSpec, chains: list[FoldedChain], memory: int
) -> assembly_pb2.AssemblyResult:
    """Assemble a job's subunits, or rank its models.

    Args:
        job: The job.
        spec: Its files and options.
        chains: Those of its subunits that were folded, each with its models and its geometry.
        memory: The bytes that a replica needs for it.
    """
    gateway, job_id = job.gateway, job.ticket.id

    def write_request(store: ArtifactStore) -> Json:
        plan = gateway.plans.get(job_id, spec, store).plan
        if spec.rank:
            return message_to_json(ranking_request(plan, store))
        return message_to_json(tier_requests.assembly_request(spec, plan, chains, store))

    def keep_files(connection: sa.Connection, written: Json) -> None:
        if jobs.lock_if_live(connection, job_id):
            references.add(connection, job_id, written)

    async def prepare() -> Json:
        written = await job.with_artifacts(write_request)
        await gateway.database.run(keep_files, written)
        return written

    def read(written: Json) -> assembly_pb2.AssembleComplexRequest | assembly_pb2.RankModelsRequest:
        if spec.rank:
            return message_from_json(written, assembly_pb2.RankModelsRequest)
        return message_from_json(written, assembly_pb2.AssembleComplexRequest)

    title = "ranking" if spec.rank else "assembly"
    request = read(await fallible_step("prepare_assembly", prepare))
    parsed = await job.with_artifacts(lambda store: gateway.plans.get(job_id, spec, store))
    if not tier_requests.has_restraints_of(request, parsed.plan):
        # An earlier release recorded the request, and this one maps the table otherwise. The
        # result folder must not show these links beside models that were built from those.
        request = read(await prepare())
        title += ", with the crosslinks mapped again"
    return await calls.call(job, title, request, assembly_pb2.AssemblyResult, memory)
