"""A complex's calls to the assembly tier: its pair searches, shared out, and then the whole."""

import asyncio
from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from foldlink.core.limits import MAX_DOCKING_PARTS
from foldlink.plan.variants import Variant
from foldlink.runtime.artifacts import ArtifactStore
from foldlink.v1 import assembly_pb2, job_pb2
from foldlink.v1.common_pb2 import Input
from foldlink.wire import tier_requests
from foldlink.wire.chains import FoldedChain, chains_in
from foldlink.wire.docked_pairs import count_pair_searches
from foldlink.wire.job_results import trials_to_search
from foldlink.wire.predicted import ranking_request
from foldlink.wire.records import Json, message_from_json, message_to_json
from foldlink.wire.specs import variant_spec
from foldlink_gateway.context import RunningJob
from foldlink_gateway.store import jobs, references
from foldlink_gateway.workflows import calls
from foldlink_gateway.workflows.steps import fallible_step

# Recorded beside the request's fields: among how many calls the pair searches are shared out.
# Without it, the call that assembles the whole does them too.
_PARTS = "docking_parts"
_Request = assembly_pb2.AssembleComplexRequest | assembly_pb2.RankModelsRequest


class _Prepared(NamedTuple):
    """The request for one of a job's results, with its name and the title of its stage."""

    name: str
    title: str
    request: _Request
    parts: int


async def assemble(
    job: RunningJob,
    spec: job_pb2.JobSpec,
    variants: Sequence[str],
    chains: list[FoldedChain],
    memory: int,
) -> list[assembly_pb2.AssemblyResult]:
    """Assemble a job's subunits, or rank its models, once for each of its results.

    Calls are queued before any is awaited, so that replicas share them, and in a fixed order, as a
    replay needs.

    Args:
        job: The job.
        spec: Its files and options.
        variants: The names of its variants, or just "" for the whole.
        chains: Those of its subunits that were folded, each with its models and its geometry.
        memory: The bytes that a replica needs for it.
    """
    prepared = [await _prepare(job, spec, name, chains) for name in variants]
    if not (spec.max_copies and spec.HasField("em_map") and variants[1:]):
        return await _run(job, prepared, memory)

    def promising(store: ArtifactStore) -> list[int]:
        parsed = job.gateway.plans.get(job.ticket.id, spec, store)
        return trials_to_search(spec, parsed.whole, parsed.variants, chains, replies, store)

    # A map rules out most numbers of copies after a rough search. The choice of the others follows
    # from the replies alone, so a replay makes it again.
    replies = await _run(job, list(map(_rough, prepared)), memory)
    while places := await job.with_artifacts(promising):
        found = await _run(job, [prepared[place] for place in places], memory)
        for place, reply in zip(places, found, strict=True):
            replies[place] = reply
    return replies


def _rough(full: _Prepared) -> _Prepared:
    assert isinstance(full.request, assembly_pb2.AssembleComplexRequest)
    request = assembly_pb2.AssembleComplexRequest(rough=True)
    request.MergeFrom(full.request)
    return full._replace(title=f"rough {full.title}", request=request, parts=1)


async def _run(
    job: RunningJob, prepared: Sequence[_Prepared], memory: int
) -> list[assembly_pb2.AssemblyResult]:
    docking = [await _dock_pairs(job, one, memory) for one in prepared]
    started = []
    for (_, title, request, _), shares in zip(prepared, docking, strict=True):
        if isinstance(request, assembly_pb2.AssembleComplexRequest):
            results = [await share.result(assembly_pb2.DockPairsResult) for share in shares]
            request.docked.extend(Input(artifact=result.docked.name) for result in results)
        started.append(await calls.start(job, title, request, memory))
    return [await call.result(assembly_pb2.AssemblyResult) for call in started]


async def _prepare(
    job: RunningJob, whole: job_pb2.JobSpec, name: str, chains: list[FoldedChain]
) -> _Prepared:
    """Write the request for one variant, and decide how to share out its pair searches."""
    gateway, job_id = job.gateway, job.ticket.id

    def variant(store: ArtifactStore) -> Variant:
        return gateway.plans.get(job_id, whole, store).variant(name)

    def write_request(store: ArtifactStore) -> Json:
        own = variant(store)
        spec, plan = variant_spec(whole, own), own.offered
        if spec.rank:
            return message_to_json(ranking_request(plan, store))
        folded = chains_in(plan, gateway.plans.get(job_id, whole, store).plan, chains)
        return message_to_json(tier_requests.assembly_request(spec, plan, folded, store))

    def keep_files(connection: sa.Connection, written: Json) -> None:
        if jobs.lock_if_live(connection, job_id):
            references.add(connection, job_id, written)

    async def prepare() -> Json:
        written = await job.with_artifacts(write_request)
        await gateway.database.run(keep_files, written)
        return written

    async def prepare_and_share() -> Json:
        written, plan = await prepare(), (await job.with_artifacts(variant)).plan
        is_dense = not whole.rank and whole.assembly.method != assembly_pb2.METHOD_IMPROVISED
        if not is_dense or (pairs := await asyncio.to_thread(count_pair_searches, plan)) < 2:
            return written
        proposal = min(pairs, await gateway.pools["assembly"].count_idle() or 1, MAX_DOCKING_PARTS)
        return written | {_PARTS: await calls.agree_on_parts(job, written, proposal)}

    def read(written: Json) -> _Request:
        if whole.rank:
            return message_from_json(written, assembly_pb2.RankModelsRequest)
        return message_from_json(written, assembly_pb2.AssembleComplexRequest)

    title = _titled("ranking" if whole.rank else "assembly", name)
    written = await fallible_step("prepare_assembly", prepare_and_share)
    plan = await job.with_artifacts(lambda store: variant(store).offered)
    if not tier_requests.has_restraints_of(read(written), plan):
        # An earlier release recorded the request, and this one maps the table otherwise. The
        # result folder must not show these links beside models that were built from those.
        written = await prepare()
        title += ", with the crosslinks mapped again"
    return _Prepared(name, title, read(written), written.get(_PARTS, 1))


async def _dock_pairs(job: RunningJob, prepared: _Prepared, memory: int) -> list[calls.StartedCall]:
    """Queue the shares of a complex's pair searches, if they are shared out."""
    name, _, whole, parts = prepared
    if parts < 2 or not isinstance(whole, assembly_pb2.AssembleComplexRequest):
        return []
    return [
        await calls.start(
            job,
            _titled(f"docking pairs, part {part + 1} of {parts}", name),
            assembly_pb2.DockPairsRequest(complex=whole, part=part, parts=parts),
            memory,
        )
        for part in range(parts)
    ]


def _titled(stage: str, variant: str) -> str:
    return f"{stage} ({variant})" if variant else stage
