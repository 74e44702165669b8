"""What CreateJob checks before it accepts a job: its options, its files and the workers."""

import asyncio
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from foldlink.core.engines import require_engine
from foldlink.core.errors import InputError, blame
from foldlink.core.limits import (
    MAX_LABEL_CHARACTERS,
    MAX_LABELS,
    require_at_most,
)
from foldlink.formats.database import require_database
from foldlink.plan.estimate import require_memory, tier_needs
from foldlink.plan.job import Plan, needed_tiers
from foldlink.plan.screen.plan import ScreenPlan
from foldlink.runtime.artifacts import ArtifactStore
from foldlink.v1 import job_pb2
from foldlink.wire.enums import from_enum
from foldlink.wire.messages import database_names, decode_engine
from foldlink.wire.screen import decode_screen
from foldlink_gateway.context import Gateway
from foldlink_gateway.plans import ParsedJob, parse_job
from foldlink_gateway.scheduling.replicas import Pool


@dataclass(frozen=True, kw_only=True)
class Admitted:
    """A job that can run: what its files hold, and the tiers that it will call."""

    parsed: ParsedJob
    tiers: list[str]


def check_request(request: job_pb2.CreateJobRequest) -> None:
    """Refuse a request for any field but its spec."""
    _check_text(request.request_id, "request_id")
    _check_text(request.display_name, "display_name")
    check_labels(request.labels)
    from_enum(job_pb2.Priority, request.priority or job_pb2.PRIORITY_NORMAL)


def check_labels(labels: Mapping[str, str]) -> None:
    """Refuse too many labels, or text that the job store cannot hold."""
    require_at_most(len(labels), MAX_LABELS, "labels", field="labels")
    for text in (*labels, *labels.values()):
        _check_text(text, "labels")


def admit(spec: job_pb2.JobSpec, store: ArtifactStore, gateway: Gateway) -> Admitted:
    """Read a job's files, and refuse it if it cannot run.

    Args:
        spec: The job, as the caller sent it.
        store: The caller's artifacts.
        gateway: For what the tiers' replicas offer.

    Raises:
        InputError: An option or a file is at fault, or no replica has the database, the engine or
            the memory for the job.
    """
    if spec.metagenomic_database and not spec.database:
        raise InputError("--metagenomic needs --database", field="metagenomic_database")
    parsed = parse_job(spec, store)
    plan = parsed.plan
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
    if spec.refine and "folding" not in tiers:
        raise InputError(
            "--refine needs a chain to fold; for structures, see --minimize", field="refine"
        )
    _require_workers(spec, plan, tiers, gateway)
    return Admitted(parsed=parsed, tiers=tiers)


def admit_screen(
    spec: job_pb2.JobSpec, open_store: Callable[[], ArtifactStore], gateway: Gateway
) -> ScreenPlan:
    """As `admit`, for a screen. A protein or a pair that is too large fails later, by itself."""
    plan = decode_screen(spec, open_store)
    plan.require_work()
    _require_workers(spec, Plan(subunits=[], placed=[], notices=[]), plan.tiers, gateway)
    return plan


@contextmanager
def within_spec() -> Iterator[None]:
    """Give any input error of the block its field path from the request: "spec.models"."""
    try:
        yield
    except InputError as error:
        error.field = f"spec.{error.field}".rstrip(".")
        raise


def _check_text(text: str, field: str) -> None:
    require_at_most(len(text), MAX_LABEL_CHARACTERS, f"characters in {field}", field=field)
    if "\0" in text:
        raise InputError(f"{field} cannot hold a NUL character", field=field)


def _require_workers(spec: job_pb2.JobSpec, plan: Plan, tiers: list[str], gateway: Gateway) -> None:
    for pool in (gateway.pools[tier] for tier in tiers):
        try:
            if (gateway.pace.is_idle or not pool.live) and not pool.just_refreshed:
                asyncio.run_coroutine_threadsafe(pool.refresh(for_job=True), gateway.loop).result()
            _require_worker(spec, plan, pool)
        except InputError:
            # What the gateway knows of the workers is up to a second old.
            asyncio.run_coroutine_threadsafe(pool.refresh(), gateway.loop).result()
            _require_worker(spec, plan, pool)


def _require_worker(spec: job_pb2.JobSpec, plan: Plan, pool: Pool) -> None:
    """A tier at zero is not held against a job. Its workers check again when they get the work."""
    workers = [replica.worker for replica in pool.live]
    if workers and pool.tier == "msa":
        offered = sorted({name for worker in workers for name in worker.revisions})
        fields = "database", "metagenomic_database"
        for name, field in zip(database_names(spec), fields, strict=False):
            require_database(name, offered, field)
    if workers and pool.tier in ("folding", "assembly"):
        engines = {decode_engine(engine) for worker in workers for engine in worker.engines}
        require_engine(decode_engine(spec.engine), engines)
    if available := pool.largest_memory:
        for name, needed in tier_needs(plan, pool.tier, spec.crop, bool(spec.database)):
            with blame(name, field="inputs"):
                require_memory(pool.tier, needed, available)
