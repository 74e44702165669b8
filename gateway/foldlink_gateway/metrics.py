"""The gateway's Prometheus metrics."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress

import sqlalchemy as sa
from prometheus_client import REGISTRY, Counter, Gauge, Histogram
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from foldlink.core.errors import KINDS, StorageError
from foldlink.core.settings import TIERS
from foldlink.runtime.metrics import SECONDS
from foldlink.v1 import job_pb2
from foldlink_gateway.store.database import Database
from foldlink_gateway.store.jobs import LIVE
from foldlink_gateway.store.tables import JOBS, STAGES

REPLICAS = Gauge("foldlink_replicas", "Replicas that answer this gateway.", ["tier"])
STAGE_DURATION = Histogram(
    "foldlink_stage_duration_seconds",
    "Workers' time for a stage.",
    ["tier", "method"],
    buckets=SECONDS,
)
CACHE = Counter(
    "foldlink_cache_lookups", "Stages, by whether they were cached.", ["tier", "outcome"]
)
RETRIES = Counter("foldlink_retries", "Calls that had to be made again.", ["tier", "cause"])
ENDED = Counter("foldlink_jobs_ended", "Jobs that this gateway ended.", ["state", "reason"])
SCREENED = Counter("foldlink_screened_pairs", "Pairs of screens that have ended.", ["outcome"])
CONFIDENCE = Histogram(
    "foldlink_model_confidence",
    "Of a job's first model: a chain's estimated TM-score, or a complex's probability.",
    ["kind"],
    buckets=[step / 10 for step in range(1, 11)],
)


def export(
    database: Database,
    *,
    replicas: Mapping[str, Callable[[], int]],
    tiers_by_method: Mapping[str, str],
) -> None:
    """Start every series at zero, and report the backlog and the replicas at each scrape.

    A series that appeared only with its first event would hide that event from rate().

    Args:
        database: Where the backlog is counted.
        replicas: For each tier, what counts its replicas.
        tiers_by_method: The calls that jobs make.
    """
    for tier, count in replicas.items():
        REPLICAS.labels(tier).set_function(count)
        for outcome in ("hit", "miss"):
            CACHE.labels(tier, outcome)
        for cause in ("worker_lost", "storage"):
            RETRIES.labels(tier, cause)
    for method, tier in tiers_by_method.items():
        STAGE_DURATION.labels(tier, method)
    for outcome in _screened(job_pb2.JobResult()):
        SCREENED.labels(outcome)
    for kind in ("chain", "complex"):
        CONFIDENCE.labels(kind)
    for labels in (("succeeded", ""), ("cancelled", ""), *(("failed", why) for why in KINDS)):
        ENDED.labels(*labels)
    REGISTRY.register(_Backlog(database))


def observe_confidence(result: job_pb2.JobResult) -> None:
    """Count the confidence of a job's first model, or the pairs of a screen."""
    for outcome, count in _screened(result).items():
        SCREENED.labels(outcome).inc(count)
    for best in result.models[:1]:
        if best.HasField("probability"):
            CONFIDENCE.labels("complex").observe(best.probability)
        elif best.HasField("estimated_tm_score"):
            CONFIDENCE.labels("chain").observe(best.estimated_tm_score)


def _screened(result: job_pb2.JobResult) -> dict[str, int]:
    screen = result.screen
    return {
        "confident": screen.confident,
        "not_confident": screen.modelled - screen.confident,
        "failed": screen.failed,
        "not_modelled": screen.pairs - screen.modelled - screen.failed,
    }


def state_name(state: int) -> str:
    """Name a JobState as labels and logs do: "queued"."""
    return job_pb2.JobState.Name(state).removeprefix("JOB_STATE_").lower()  # type: ignore[arg-type]


class _Backlog(Collector):
    """Read from the shared store, so every gateway gives the same figures: take their maximum."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def collect(self) -> Iterator[Metric]:
        # With the store away, no figure is better than a zero that would scale the tiers down.
        with suppress(StorageError):
            with self._database.transaction() as connection:
                found = [*_tasks(connection), _jobs(connection)]
            yield from found


def _tasks(connection: sa.Connection) -> Iterator[Metric]:
    keys = STAGES.c.tier, STAGES.c.state
    query = sa.select(*keys, sa.func.count(), sa.func.min(STAGES.c.created)).group_by(*keys)
    rows = connection.execute(query.where(STAGES.c.state.in_(LIVE), ~STAGES.c.cached))
    found, now = {(tier, state): (count, first) for tier, state, count, first in rows}, time.time()
    tasks = GaugeMetricFamily("foldlink_tasks", "Calls of jobs.", labels=["tier", "state"])
    ages = GaugeMetricFamily(
        "foldlink_oldest_task_age_seconds", "How long the oldest one has waited.", labels=["tier"]
    )
    for tier in TIERS:
        for state in LIVE:
            tasks.add_metric([tier, state_name(state)], found.get((tier, state), (0, now))[0])
        ages.add_metric([tier], now - found.get((tier, job_pb2.JOB_STATE_QUEUED), (0, now))[1])
    yield from (tasks, ages)


def _jobs(connection: sa.Connection) -> Metric:
    rows = connection.execute(sa.select(JOBS.c.state, sa.func.count()).group_by(JOBS.c.state))
    counts = {state: count for state, count in rows}  # noqa: C416
    family = GaugeMetricFamily("foldlink_jobs", "Jobs in the store.", labels=["state"])
    for state in filter(None, job_pb2.JobState.values()):
        family.add_metric([state_name(state)], counts.get(state, 0))
    return family
