"""From a JobSpec to its plan: what CreateJob checks, and what it stores."""

import grpc

from foldlink.client.wire import CHANNEL_OPTIONS, calling
from foldlink.core.errors import UnavailableError, blame
from foldlink.core.limits import MAX_MODELS, MAX_SUBUNITS, require_at_most
from foldlink.formats.database import require_database
from foldlink.formats.files import InputFile
from foldlink.plan.job import Plan, needed_tiers, read_plan
from foldlink.runtime.artifacts import ArtifactStore
from foldlink.runtime.messages import decode_effort
from foldlink.runtime.server import Host
from foldlink.v1 import common_pb2, job_pb2, msa_pb2
from foldlink.v1.msa_pb2_grpc import MsaServiceStub


def load_plan(spec: job_pb2.JobSpec, store: ArtifactStore) -> tuple[Plan, list[InputFile]]:
    """Return a job's plan, and the files it was read from."""
    require_at_most(len(spec.inputs), MAX_SUBUNITS, "input files", field="inputs")
    inputs = [store.read(given, f"inputs[{k}]") for k, given in enumerate(spec.inputs)]
    table = store.read(spec.crosslinks, "crosslinks") if spec.HasField("crosslinks") else None
    return read_plan(inputs, table, spec.linker), [*inputs, table] if table else inputs


def admit(spec: job_pb2.JobSpec, host: Host) -> Plan:
    """Refuse a job that cannot run."""
    decode_effort(spec.effort)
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
    if "msa" in tiers:
        _ask_for_database(spec.database, host.tier_addresses["msa"])
    return plan


def without_inline_bytes(spec: job_pb2.JobSpec, store: ArtifactStore) -> job_pb2.JobSpec:
    """Move inline files to the artifact store, so that the job store holds only their names."""
    stored = job_pb2.JobSpec()
    stored.CopyFrom(spec)
    given: common_pb2.Input
    for given in (*stored.inputs, stored.crosslinks, stored.geometry):
        if given.HasField("content"):
            given.artifact = store.put(given.content).name
    return stored


def _ask_for_database(name: str, address: str) -> None:
    try:
        with grpc.insecure_channel(address, CHANNEL_OPTIONS) as channel, calling(address):
            request = msa_pb2.ListDatabasesRequest()
            listed = MsaServiceStub(channel).ListDatabases(request, timeout=30).databases
    except UnavailableError:
        return  # The tier may be restarting. It checks the name again when the search starts.
    require_database(name, [database.name for database in listed])
