"""What each operation costs a gateway with 1,000, 10,000 and 100,000 jobs waiting.

Thirty jobs are submitted, and the rest are copies of one of them, inserted in bulk. No worker runs.
Costs are CPU time of the gateway and the database together, so other load changes them little.
"""

import argparse
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import nullcontext, suppress
from pathlib import Path

import psutil
import sqlalchemy as sa

from foldlink import Client
from foldlink.v1 import job_pb2
from tests import backends, deep_queue
from tests.support import CHAIN_TIERS, serving, stand_in, tiers_at

_REPEATS = 20
_IDLE_AFTER_SECONDS, _IDLE_SECONDS = 35, 30


def cpu_seconds(pid: int) -> float:
    """Return the CPU time of a process with its children, the ended ones too."""
    process = psutil.Process(pid)
    seconds = sum(process.cpu_times()[2:4])
    for one in (process, *process.children()):
        with suppress(OSError):  # Linux's clock for another process, which is finer than psutil.
            seconds += time.clock_gettime(~one.pid << 3 | 2)
    return seconds


def measure(waiting: int, folder: Path, postgres: backends.Postgres | None) -> dict[str, str]:
    url = postgres.new_database() if postgres else None
    store, figures = deep_queue.engine(folder, url), {}
    variables = deep_queue.variables(folder, url)
    with serving(folder, "gateway", **variables) as gateway:
        job_id = deep_queue.seed(gateway)
    deep_queue.copy_job(store, job_id, waiting - 14)  # Of the seed's 30, 16 have started.
    size = (folder / "jobs.sqlite").stat().st_size if not url else 0
    database = []
    if postgres:
        with store.begin() as connection:
            connection.execute(sa.text("analyze"))  # As autovacuum does within a minute.
            size = connection.scalar(sa.text("select pg_database_size(current_database())"))
        database = [int((postgres.folder / "data/postmaster.pid").read_text().split()[0])]
    before_start = sum(map(cpu_seconds, database))

    with serving(folder, "gateway", **variables) as gateway:

        def cpu() -> float:
            return sum(map(cpu_seconds, [gateway.process.pid, *database]))

        def milliseconds(work: Callable[[], object], repeats: int = _REPEATS) -> float:
            """Return the median, which leaves out the gateway's chores."""
            costs = []
            for _ in range(repeats):
                before = cpu()
                work()
                costs.append(1000 * (cpu() - before))
            return sorted(costs)[repeats // 2]

        figures["A restart"] = f"{cpu() - before_start:.1f} s"
        for name, operation in deep_queue.operations(gateway, job_id).items():
            if "starts" in name:
                started = time.monotonic()
                operation()
                figures[f"{name}, wall time"] = f"{time.monotonic() - started:.1f} s"
            else:
                figures[name] = f"{milliseconds(operation):.1f} ms"
        some = job_pb2.BatchCreateJobsRequest(requests=map(deep_queue.request, range(100)))
        cost = milliseconds(lambda: deep_queue.Caller(gateway)("BatchCreateJobs", some), 1)
        figures["BatchCreateJobs, for each job"] = f"{cost / len(some.requests):.1f} ms"
        with Client(gateway.address, token=deep_queue.TOKENS["busy"]) as client:
            batch = client.list_jobs(labels={"batch": "large"}, states=["queued", "running"])
            cost = milliseconds(lambda: client.cancel_all(batch), 1)
        assert gateway.metric("foldlink_jobs_ended_total", state="cancelled") >= waiting
        figures["Listing and cancelling the batch, for each job"] = f"{cost / waiting:.2f} ms"
        memory = psutil.Process(gateway.process.pid).memory_info().rss
    return figures | {"Memory": f"{memory / 1e6:.0f} MB", "The store": f"{size / 1e6:.0f} MB"}


def idle_share(folder: Path, url: str) -> float:
    """Return the share of a core that a gateway takes with no job, beside its four tiers."""
    tiers = (*CHAIN_TIERS, "assembly")
    with stand_in(folder, *tiers) as workers:
        variables = tiers_at(workers.address, tiers) | {"FOLDLINK_POSTGRES_URL": url}
        with serving(folder, "gateway", **variables) as gateway:
            time.sleep(_IDLE_AFTER_SECONDS)
            before = cpu_seconds(gateway.process.pid)
            time.sleep(_IDLE_SECONDS)
            return (cpu_seconds(gateway.process.pid) - before) / _IDLE_SECONDS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("counts", nargs="*", type=int, default=[1000, 10_000, 100_000])
    parser.add_argument("--sqlite", action="store_true", help="In place of PostgreSQL.")
    parser.add_argument("--idle", action="store_true", help="Measure a gateway with no job.")
    given, rows = parser.parse_args(), defaultdict(list)
    with nullcontext() if given.sqlite else backends.postgres() as postgres:
        if given.idle:
            with tempfile.TemporaryDirectory() as scratch:
                share = idle_share(Path(scratch), postgres.new_database() if postgres else "")
            print(f"An idle gateway takes {share:.2%} of a core.")
            return
        for count in given.counts:
            with tempfile.TemporaryDirectory() as scratch:
                for name, figure in measure(count, Path(scratch), postgres).items():
                    rows[name].append(figure)
    for name, cells in {"Jobs waiting": [f"{n:,}" for n in given.counts], **rows}.items():
        print("|", " | ".join([name, *cells]), "|")


if __name__ == "__main__":
    main()
