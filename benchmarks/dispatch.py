"""How well the gateway keeps replicas busy, and what a large artifact costs it."""

import argparse
import hashlib
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path

import numpy as np
import psutil

from benchmarks.common import peak_memory
from foldlink import Client
from foldlink.formats.files import InputFile
from foldlink.v1 import artifact_pb2
from foldlink.v1.artifact_pb2_grpc import ArtifactServiceStub
from scripts.reference_data import DATA
from tests import backends
from tests.support import (
    free_port,
    numbered,
    serving,
    side_by_side,
    stand_in,
    submit,
    tiers_at,
    until,
)


def utilisation(scratch: Path) -> None:
    """Two gateways, and four one-slot replicas found through DNS. A fifth joins at the end."""
    names, port, ips = (
        backends.Names(scratch / "hosts"),
        free_port(),
        [f"127.0.0.{k}" for k in range(2, 7)],
    )
    names.set({"folding.test": ips[:4]})
    tenths = np.random.default_rng(0).lognormal(2.0, 1.0, 150).clip(1, 50).astype(int)
    with ExitStack() as held:
        database = held.enter_context(backends.postgres()).new_database()
        replicas = (
            stand_in(scratch, "folding", listen=f"{ip}:{port}", FOLDLINK_SLOTS=1) for ip in ips
        )
        others, *replicas = held.enter_context(
            side_by_side(stand_in(scratch, "msa", "inference"), *replicas)
        )
        variables = tiers_at(others.address) | tiers_at(f"folding.test:{port}", ["folding"])
        variables |= names.variables | {"FOLDLINK_POSTGRES_URL": database}
        gateways = held.enter_context(
            side_by_side(*(serving(scratch, "gateway", **variables) for _ in "12"))
        )
        client = held.enter_context(Client(gateways[0].address))
        jobs = [submit(client, numbered(k, length)) for k, length in enumerate(tenths)]
        client.wait(jobs[110])
        joined = time.time()
        names.set({"folding.test": ips})
        until(lambda: replicas[4].metric("foldlink_slots_busy"))
        delay = time.time() - joined
        for job in jobs:
            client.wait(job)
        calls = [line for r in replicas[:4] for line in r.logged() if line["code"] == "OK"]
    ends = np.array([datetime.fromisoformat(line["time"]).timestamp() for line in calls])
    starts = ends - [line["seconds"] for line in calls]
    busy = (ends.clip(max=joined) - starts.clip(max=joined)).sum() / 4 / (joined - starts.min())
    print(f"Calls of 0.1 to 5 s: replicas {busy:.0%} busy; a new one had work after {delay:.1f} s")


def scaling(scratch: Path) -> None:
    """Sixteen real jobs that fold T1008 from its geometry, on replicas pinned to one core each."""
    fasta, npz = (InputFile.load(DATA / "rosetta/T1008.fasta"), DATA / "rosetta/T1008.npz")
    seconds, seeds = [], iter(range(100))
    with side_by_side(*(serving(scratch, "folding", FOLDLINK_THREADS=1) for _ in "12")) as replicas:
        for core, replica in zip(sorted(os.sched_getaffinity(0)), replicas, strict=False):
            for thread in psutil.Process(replica.process.pid).threads():
                os.sched_setaffinity(thread.id, {core})
        for count in (2, 1):
            found = tiers_at(",".join(r.address for r in replicas[:count]), ["folding"])
            with serving(scratch, "gateway", **found) as gateway, Client(gateway.address) as client:
                client.wait(
                    client.submit([fasta], geometry=npz, effort="fast", seed=next(seeds)).name
                )
                started = time.monotonic()
                jobs = [client.submit([fasta], geometry=npz, seed=100 + k).name for k in range(16)]
                for job in jobs:
                    assert not any(stage.cached for stage in client.wait(job).stages)
                seconds.append(time.monotonic() - started)
                for job in jobs:
                    client.delete(job)  # And with it what it cached.
    print(
        f"One replica {seconds[1]:.0f} s, two {seconds[0]:.0f} s: {seconds[1] / seconds[0]:.2f} ×"
    )


def artifact(scratch: Path) -> None:
    """400 MB up and down again, with a folder and with S3 behind the gateway."""
    chunks = [np.random.default_rng(k).bytes(10**6) for k in range(400)]
    digest = hashlib.sha256(b"".join(chunks)).hexdigest()

    def messages() -> Iterator[artifact_pb2.UploadArtifactRequest]:
        return (artifact_pb2.UploadArtifactRequest(chunk=chunk, sha256=digest) for chunk in chunks)

    with backends.seaweed(backends.make_secrets(scratch / "secrets")) as s3:
        for place, variables in (("a folder", {}), ("S3", s3.variables())):
            with serving(scratch, "gateway", **variables) as gateway:
                stub = ArtifactServiceStub(gateway.channel)
                before, started = (
                    psutil.Process(gateway.process.pid).memory_info().rss,
                    time.monotonic(),
                )
                request = artifact_pb2.DownloadArtifactRequest(
                    name=stub.UploadArtifact(messages()).name
                )
                back = hashlib.sha256()
                for response in stub.DownloadArtifact(request):
                    back.update(response.chunk)
                assert back.hexdigest() == digest
                peak = peak_memory(gateway.process.pid)
            print(
                f"400 MB through {place}: {time.monotonic() - started:.0f} s,",
                f"{(peak - before) / 1e6:.0f} MB of extra memory",
            )


def main() -> None:
    parts = {part.__name__: part for part in (utilisation, scaling, artifact)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="|".join(parts), default=list(parts))
    for name in parser.parse_args().parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch))


if __name__ == "__main__":
    main()
