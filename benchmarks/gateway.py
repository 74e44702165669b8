"""The gateway's own cost: many jobs through two gateways on PostgreSQL, with stand-in workers.

Each job is one chain of 12 residues at fast effort. It makes four tier calls and a result folder.
Each tier has 32 slots.
"""

import argparse
import itertools
import random
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil

from foldlink import Client
from foldlink.v1 import job_pb2
from foldlink.v1.job_pb2_grpc import JobServiceStub
from tests import backends
from tests.deep_queue import request
from tests.support import (
    CHAIN_TIERS,
    serving,
    side_by_side,
    stand_in,
    tiers_at,
    until,
)


def measure(count: int, database: str, scratch: Path) -> tuple[float, float]:
    shared = {"FOLDLINK_POSTGRES_URL": database, "FOLDLINK_LOG_LEVEL": "warning"}
    with stand_in(scratch, *CHAIN_TIERS, FOLDLINK_SLOTS=32, **shared) as workers:
        variables = shared | tiers_at(workers.address)
        with side_by_side(*(serving(scratch, "gateway", **variables) for _ in "12")) as gateways:
            stubs = [JobServiceStub(gateway.channel) for gateway in gateways]
            processes = [psutil.Process(gateway.process.pid) for gateway in gateways]

            def cpu() -> float:
                return sum(sum(process.cpu_times()[:2]) for process in processes)

            started, before, names = time.monotonic(), cpu(), []

            def submit() -> float:
                for first, stub in zip(range(0, count, 100), itertools.cycle(stubs)):
                    some = map(request, range(first, min(first + 100, count)))
                    created = stub.BatchCreateJobs(job_pb2.BatchCreateJobsRequest(requests=some))
                    names.extend(outcome.job.name for outcome in created.outcomes)
                return time.monotonic()

            submitting, latencies, memory = ThreadPoolExecutor(1).submit(submit), [], []
            until(lambda: names or submitting.done())
            live = job_pb2.ListJobsRequest(page_size=1, states=[1, 2])
            while not submitting.done() or stubs[0].ListJobs(live).jobs:
                memory.append(sum(process.memory_info().rss for process in processes) / 2e6)
                for stub in stubs * 5:
                    asked = time.monotonic()
                    stub.GetJob(job_pb2.GetJobRequest(name=random.choice(names)))
                    latencies.append(1000 * (time.monotonic() - asked))
                    time.sleep(0.1)
            wall, seconds = time.monotonic() - started, cpu() - before
            with Client(gateways[0].address) as client:
                succeeded = {job.name for job in client.list_jobs(states=["succeeded"])}
            ended = [gateway.metric("foldlink_jobs_ended_total") for gateway in gateways]
    print(
        f"{count:,} jobs: {len(succeeded & set(names)):,} succeeded, ended {ended[0]:.0f} +"
        f" {ended[1]:.0f} times; queued in {submitting.result() - started:.0f} s,"
        f" done in {wall:.0f} s\n"
        f"  gateway CPU {1000 * seconds / count:.0f} ms a job; GetJob"
        f" {np.median(latencies):.0f} ms, 99th percentile {np.percentile(latencies, 99):.0f} ms\n"
        "  MB for each gateway, by quarter of the run:",
        *(f"{quarter.max():.0f}" for quarter in np.array_split(np.array(memory), 4)),
        flush=True,
    )
    return wall / count, max(memory)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("counts", nargs="*", type=int, default=[1000, 10_000])
    found = []
    with backends.postgres() as postgres:
        for count in parser.parse_args().counts:
            with tempfile.TemporaryDirectory() as scratch:
                found.append(measure(count, postgres.new_database(), Path(scratch)))
    time_ratio, memory_ratio = np.divide(found[-1], found[0])
    print(f"Last to first: {time_ratio:.2f} × the time a job, {memory_ratio:.2f} × the memory")


if __name__ == "__main__":
    main()
