"""From a JobSpec to its plan: what CreateJob checks, and what it stores."""

import asyncio
from collections.abc import Iterator

from foldlink.core.engines import require_engine
from foldlink.core.errors import InputError, blame
from foldlink.core.limits import (
    MAX_LABEL_CHARACTERS,
    MAX_LABELS,
    MAX_MODELS,
    require_at_most,
    require_crop,
)
from foldlink.formats.database import require_database
from foldlink.formats.files import InputFile
from foldlink.plan.estimate import require_memory, tier_needs
from foldlink.plan.job import Plan, needed_tiers, read_plan
from foldlink.runtime.artifacts import ArtifactStore, name_of
from foldlink.v1 import common_pb2, job_pb2
from foldlink.v1.worker_pb2 import Worker
from foldlink.wire.links import load_request
from foldlink.wire.messages import (
    database_names,
    decode_effort,
    decode_engine,
    decode_restraints,
)
from foldlink_gateway.environment import Gateway


def load_plan(spec: job_pb2.JobSpec, store: ArtifactStore) -> tuple[Plan, list[InputFile]]:
    """Return a job's plan, and the files it was read from."""
    request = load_request(spec, "inputs", store)
    return read_plan(request), request.files


def check_labels(labels: dict[str, str]) -> None:
    require_at_most(len(labels), MAX_LABELS, "labels", field="labels")
    for text in (*labels, *labels.values()):
        check_text(text, "labels")


def check_text(text: str, field: str) -> None:
    require_at_most(len(text), MAX_LABEL_CHARACTERS, f"characters in {field}", field=field)
    if "\0" in text:
        raise InputError(f"{field} cannot hold a NUL character", field=field)


def admit(spec: job_pb2.JobSpec, store: ArtifactStore, gateway: Gateway) -> tuple[Plan, list[str]]:
    """Refuse a job that cannot run. Return its plan and the tiers that it needs."""
    decode_effort(spec.effort)
    decode_restraints(spec.restraints)
    decode_engine(spec.engine)
    require_at_most(spec.models, MAX_MODELS, "models", field="models")
    require_crop(spec.crop)
    if spec.metagenomic_database and not spec.database:
        raise InputError("--metagenomic needs --database", field="metagenomic_database")
    plan, _ = load_plan(spec, store)
    tiers = needed_tiers(
        plan,
        database=bool(spec.database),
        single_sequence=spec.single_sequence,
        geometry=spec.HasField("geometry"),
    )
    # The gateway loads no tensors, so the folding tier checks what geometry holds.
    if spec.geometry.HasField("artifact"):
        with blame("geometry", field="geometry"):
            store.describe(spec.geometry.artifact)
    elif spec.HasField("geometry"):
        store.read(spec.geometry, "geometry")
    if spec.fold_with_links and not (plan.crosslinks and "folding" in tiers):
        raise InputError(
            "--fold-with-links needs --crosslinks and a chain to fold", field="fold_with_links"
        )
    for tier in tiers:
        pool = gateway.pools[tier]
        try:
            if not pool.live and not pool.just_refreshed:
                asyncio.run_coroutine_threadsafe(pool.refresh(), gateway.loop).result()
            _require_worker(spec, plan, tier, gateway)
        except InputError:
            # What the gateway knows of the workers is up to a second old.
            asyncio.run_coroutine_threadsafe(pool.refresh(), gateway.loop).result()
            _require_worker(spec, plan, tier, gateway)
    return plan, tiers


def by_name(spec: job_pb2.JobSpec) -> tuple[job_pb2.JobSpec, list[bytes]]:
    """Replace inline files by their names as artifacts. Also return their bytes, to be stored."""
    named, contents = job_pb2.JobSpec(), []
    named.CopyFrom(spec)
    for given in _files(named):
        if given.HasField("content"):
            contents.append(given.content)
            given.artifact = name_of(given.content)
    return named, contents


def _files(spec: job_pb2.JobSpec) -> Iterator[common_pb2.Input]:
    yield from (
        *spec.inputs,
        *spec.candidates,
        spec.crosslinks,
        spec.geometry,
        spec.table_options.sequences,
    )


def _require_worker(spec: job_pb2.JobSpec, plan: Plan, tier: str, gateway: Gateway) -> None:
    """A tier at zero is not held against a job. Its workers check again when they get the work."""
    pool = gateway.pools[tier]
    workers: list[Worker] = [replica.worker for replica in pool.live]
    if workers and tier == "msa":
        offered = sorted({name for worker in workers for name in worker.revisions})
        for name, field in zip(
            database_names(spec), ("database", "metagenomic_database"), strict=False
        ):
            require_database(name, offered, field)
    if workers and tier in ("folding", "assembly"):
        engines = {decode_engine(engine) for worker in workers for engine in worker.engines}
        require_engine(decode_engine(spec.engine), engines)
    for name, needed in (
        tier_needs(plan, tier, spec.crop, bool(spec.database)) if pool.largest_memory else ()
    ):
        with blame(name, field="inputs"):
            require_memory(tier, needed, pool.largest_memory)
