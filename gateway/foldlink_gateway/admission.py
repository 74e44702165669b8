"""From a JobSpec to its plan: what CreateJob checks, and what it stores."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import grpc

from foldlink.client.wire import CHANNEL_OPTIONS, calling
from foldlink.core.engines import require_engine
from foldlink.core.errors import InputError, UnavailableError, blame
from foldlink.core.limits import MAX_MODELS, require_at_most
from foldlink.formats.database import require_database
from foldlink.formats.files import InputFile
from foldlink.plan.job import Plan, needed_tiers, read_plan
from foldlink.runtime.artifacts import ArtifactStore
from foldlink.runtime.links import load_request
from foldlink.runtime.messages import decode_effort, decode_engine, decode_restraints
from foldlink.runtime.server import Host
from foldlink.v1 import common_pb2, job_pb2, msa_pb2
from foldlink.v1.assembly_pb2_grpc import AssemblyServiceStub
from foldlink.v1.common_pb2 import ListEnginesRequest
from foldlink.v1.folding_pb2_grpc import FoldingServiceStub
from foldlink.v1.msa_pb2_grpc import MsaServiceStub

_ENGINE_STUBS = {"folding": FoldingServiceStub, "assembly": AssemblyServiceStub}


def load_plan(spec: job_pb2.JobSpec, store: ArtifactStore) -> tuple[Plan, list[InputFile]]:
    """Return a job's plan, and the files it was read from."""
    request = load_request(spec, "inputs", store)
    return read_plan(request), request.files


def admit(spec: job_pb2.JobSpec, host: Host) -> Plan:
    """Refuse a job that cannot run."""
    decode_effort(spec.effort)
    decode_restraints(spec.restraints)
    engine = decode_engine(spec.engine)
    require_at_most(spec.models, MAX_MODELS, "models", field="models")
    plan, _ = load_plan(spec, host.store)
    tiers = needed_tiers(
        plan,
        database=bool(spec.database),
        single_sequence=spec.single_sequence,
        geometry=spec.HasField("geometry"),
    )
    # The gateway loads no tensors, so the folding tier checks what geometry holds.
    if spec.geometry.HasField("artifact"):
        with blame("geometry", field="geometry"):
            host.store.describe(spec.geometry.artifact)
    elif spec.HasField("geometry"):
        host.store.read(spec.geometry, "geometry")
    if spec.fold_with_links and not (plan.crosslinks and "folding" in tiers):
        raise InputError(
            "--fold-with-links needs --crosslinks and a chain to fold", field="fold_with_links"
        )
    # A tier that does not answer may be restarting. It checks again when its work starts.
    for address in host.tier_addresses["msa"] if "msa" in tiers else ():
        with suppress(UnavailableError):
            listed = _ask(address, MsaServiceStub, "ListDatabases", msa_pb2.ListDatabasesRequest())
            require_database(spec.database, [database.name for database in listed.databases])
    for tier in _ENGINE_STUBS.keys() & tiers if engine == "rosetta" else ():
        for address in host.tier_addresses[tier]:
            with suppress(UnavailableError):
                listed = _ask(address, _ENGINE_STUBS[tier], "ListEngines", ListEnginesRequest())
                require_engine(engine, [decode_engine(value) for value in listed.engines])
    return plan


def without_inline_bytes(spec: job_pb2.JobSpec, store: ArtifactStore) -> job_pb2.JobSpec:
    """Move inline files to the artifact store, so that the job store holds only their names."""
    stored = job_pb2.JobSpec()
    stored.CopyFrom(spec)
    given: common_pb2.Input
    for given in (
        *stored.inputs,
        stored.crosslinks,
        stored.geometry,
        stored.table_options.sequences,
    ):
        if given.HasField("content"):
            given.artifact = store.put(given.content).name
    return stored


def _ask(address: str, stub: Callable[[grpc.Channel], Any], method: str, request: object) -> Any:
    with grpc.insecure_channel(address, CHANNEL_OPTIONS) as channel, calling(address):
        return getattr(stub(channel), method)(request, timeout=30)
