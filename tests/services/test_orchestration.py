"""What the gateway does with many jobs, on stand-in workers."""

import json
import signal
import sqlite3
import subprocess
import tarfile
from contextlib import ExitStack, closing
from datetime import UTC

import pytest

from foldlink import Client, FoldlinkError
from foldlink.client import transfer
from foldlink.core.errors import JobActiveError, NotFoundError, StorageError, WorkerLostError
from foldlink.v1 import job_pb2
from foldlink.v1.job_pb2 import JOB_STATE_QUEUED, JOB_STATE_SUCCEEDED
from foldlink.v1.job_pb2_grpc import JobServiceStub
from tests.backends import Names
from tests.support import (
    CHAIN_TIERS,
    ROOT,
    await_stage,
    foldlink,
    free_port,
    inline,
    numbered,
    side_by_side,
    stand_in,
    submit,
    text_file,
    tiers_at,
    until,
)

TOKENS = {name: name * 8 for name in ("ada", "bob")}


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    state = tmp_path_factory.mktemp("s")
    (state / "tokens").write_text("".join(f"{n} {token}\n" for n, token in TOKENS.items()))
    limits = {"FOLDLINK_SLOTS": 1, "FOLDLINK_MEMORY_GB": 2, "FOLDLINK_MAX_QUEUED_JOBS": 40}
    with stand_in(state, FOLDLINK_TOKENS=state / "tokens", **limits) as running:
        yield running


@pytest.fixture
def client(stack):
    with Client(stack.address, token=TOKENS["ada"]) as client:
        yield client
        for job in client.list_jobs(states=["queued", "running"]):
            client.cancel(job.name)


def folds(server, code="OK"):
    return server.metric("foldlink_rpc_calls_total", method="FoldDecoys", code=code)


def test_each_request_of_a_batch_is_accepted_or_refused_alone_up_to_the_callers_limit(
    stack, client
):
    def request(letters):
        return {"spec": {"inputs": [inline(f">q\n{letters}")], "database": "db"}}

    requests = [request("M1"), request("MK" * 500), *(request(numbered(k, 50)) for k in range(41))]

    outcomes = (
        JobServiceStub(stack.channel)
        .BatchCreateJobs(
            job_pb2.BatchCreateJobsRequest(requests=requests),
            metadata=[("authorization", f"Bearer {TOKENS['ada']}")],
        )
        .outcomes
    )

    reasons = [outcome.error.reason for outcome in outcomes]
    assert reasons == ["INVALID_INPUT", "LIMIT_EXCEEDED", *[""] * 40, "QUOTA_EXCEEDED"]
    assert outcomes[0].error.field == "spec.inputs[0]"
    assert "GB of memory, and the limit of its workers is 2.00 GB" in outcomes[1].error.message
    client.cancel(outcomes[2].job.name)
    assert client.get_job(submit(client, numbered(41))).state != job_pb2.JOB_STATE_FAILED


def test_a_small_job_does_not_wait_behind_another_callers_urgent_batch(stack, client):
    batch = [submit(client, numbered(100 + k, 4), priority="high") for k in range(30)]
    await_stage(client, batch[0], "decoys", JOB_STATE_SUCCEEDED)

    with Client(stack.address, token=TOKENS["bob"]) as other:
        other.wait(submit(other, numbered(0), priority="low"))

    assert sum(client.get_job(name).state != JOB_STATE_SUCCEEDED for name in batch) >= 10


def test_priority_orders_a_callers_own_jobs(client):
    batch = [submit(client, numbered(200 + k, 3), priority="low") for k in range(35)]

    client.wait(submit(client, numbered(299), priority="high"))

    assert client.get_job(batch[-1]).state == JOB_STATE_QUEUED


def test_a_tier_that_starts_from_zero_serves_the_urgent_job_first_and_the_rest_in_order(tmp_path):
    address = f"127.0.0.1:{free_port()}"
    with (
        stand_in(tmp_path, "gateway", **tiers_at(address)) as gateway,
        Client(gateway.address) as client,
    ):
        normal = [submit(client, numbered(k)) for k in range(20)]
        await_stage(client, normal[15], "search", JOB_STATE_QUEUED)
        urgent = submit(client, numbered(20), priority="high")

        with stand_in(tmp_path, "msa", listen=address, FOLDLINK_SLOTS=1) as tier:

            def served():
                return [f"jobs/{line['job']}" for line in tier.logged() if line["code"] == "OK"]

            until(lambda: len(served()) >= 12)
            assert served()[:12] == [urgent, *normal[:11]]


def test_jobs_are_listed_by_state_label_and_end_and_deleted_once_ended(stack, client):
    done = submit(client, numbered(300), labels={"plate": "7", "row": "' or 1=1 --"})
    client.wait(done)
    slow = submit(client, numbered(301, 100), name="slow", labels={"plate": "7"})

    def names(**filters):
        return [job.name for job in client.list_jobs(**filters)]

    def jobs(*words):
        done = foldlink("jobs", *words, "--server", stack.address, FOLDLINK_TOKEN=TOKENS["ada"])
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert names(labels={"plate": "7"}) == [slow, done]
    assert names(labels={"plate": "7", "row": "' or 1=1 --"}) == [done]
    assert names(labels={"plate": "7"}, states=["succeeded", "failed"]) == [done]
    assert names(min_end_time=client.get_job(done).end_time.ToDatetime(UTC)) == [done]
    with pytest.raises(JobActiveError):
        client.delete(slow)
    assert jobs("cancel", "--label", "plate=7").split()[:2] == [slow, "cancelled"]
    assert jobs("delete", done) == f"Deleted {done}\n"
    assert [j["display_name"] for j in json.loads(jobs("list", "--label=plate=7", "--json"))] == [
        "slow"
    ]
    with pytest.raises(NotFoundError):
        client.get_job(done)


def test_equal_stages_are_computed_once_whatever_the_chain_is_called(stack, client, tmp_path):
    until(lambda: not stack.metric("foldlink_slots_busy"))
    before = folds(stack)

    together = [submit(client, numbered(400, 5), name=name) for name in ("x", "y")]
    results = [*map(client.wait, together), client.wait(submit(client, numbered(400, 5), name="z"))]

    assert folds(stack) == before + 1
    assert [stage.cached for stage in results[2].stages] == [True] * 4
    client.download(results[2], tmp_path)
    assert (tmp_path / "chains/z.a3m").read_text().startswith(">z\n")
    reseeded = client.wait(submit(client, numbered(400, 5), seed=1))
    assert [stage.cached for stage in reseeded.stages] == [True, True, False, False]
    with Client(stack.address, token=TOKENS["bob"]) as other:
        assert not any(stage.cached for stage in other.wait(submit(other, numbered(400, 5))).stages)


def test_a_job_that_waits_for_an_equal_call_computes_it_if_that_is_cancelled(client):
    first = submit(client, numbered(500, 15))
    await_stage(client, first, "decoys")
    second = submit(client, numbered(500, 15))
    await_stage(client, second, "decoys", JOB_STATE_QUEUED)

    client.cancel(first)

    assert [stage.cached for stage in client.wait(second).stages] == [True, True, False, False]


def test_a_damaged_artifact_fails_one_job_and_is_then_made_again(stack, client):
    client.wait(submit(client, numbered(600)))
    maps = [p for p in stack.state.glob("artifacts/*/*") if p.read_bytes() == bytes(2 * 12**2)]
    for path in maps:
        path.write_bytes(b"damage")

    with pytest.raises(FoldlinkError, match="damaged in the store"):
        client.wait(submit(client, numbered(600)))

    assert not client.wait(submit(client, numbered(600))).stages[2].cached


def test_a_job_that_keeps_killing_workers_fails_and_takes_no_other_with_it(tmp_path):
    address = f"127.0.0.1:{free_port()}"
    with (
        stand_in(
            tmp_path, "gateway", "msa", "inference", **tiers_at(address, ["folding"])
        ) as gateway,
        Client(gateway.address) as client,
    ):
        jobs = [submit(client, numbered(0, 10)), submit(client, numbered(1, 3) + "KILL")]
        for name in jobs:
            await_stage(client, name, "decoys", JOB_STATE_QUEUED)
        assert "waiting for the folding service" in str(client.get_job(jobs[0]))
        assert gateway.metric("foldlink_tasks", tier="folding", state="queued") == 2
        for _ in range(3):
            with stand_in(tmp_path, "folding", listen=address, FOLDLINK_SLOTS=2) as worker:
                assert worker.process.wait(60) == -signal.SIGKILL

        with pytest.raises(WorkerLostError, match="3 folding workers in a row died"):
            client.wait(jobs[1])
        with stand_in(tmp_path, "folding", listen=address):
            assert client.wait(jobs[0]).models


def test_replicas_are_found_through_dns_and_one_that_leaves_finishes_its_call(tmp_path):
    names, port = Names(tmp_path / "hosts"), free_port()
    names.set({"folding.test": ["127.0.0.2"]})
    found = names.variables | tiers_at(f"folding.test:{port}", ["folding"])
    with (
        side_by_side(
            stand_in(tmp_path, "gateway", "msa", "inference", **found),
            *(
                stand_in(tmp_path, "folding", listen=f"127.0.0.{k}:{port}", FOLDLINK_SLOTS=1)
                for k in (2, 3)
            ),
        ) as (gateway, old, new),
        Client(gateway.address) as client,
    ):
        long = submit(client, numbered(0, 40))
        await_stage(client, long, "decoys")
        assert old.metric("foldlink_slots_busy") == 1

        names.set({"folding.test": ["127.0.0.3"]})
        old.process.terminate()
        short = submit(client, numbered(1))

        assert all(client.wait(name).models for name in (short, long))
        assert old.process.wait(60) == 0
        assert [line["job"] for line in old.logged() if line["code"] == "OK"] == [long[5:]]
        assert folds(new) == 1
        assert gateway.metric("foldlink_retries_total") == 0


def test_a_gateway_lets_its_calls_finish_and_the_next_one_ends_the_job(tmp_path):
    state = tmp_path / "odd name?"
    with stand_in(state, *CHAIN_TIERS) as workers:
        found = tiers_at(workers.address) | {"listen": f"127.0.0.1:{free_port()}"}
        with Client(found["listen"]) as client:
            with stand_in(state, "gateway", **found) as first:
                job = submit(client, numbered(0, 20))
                await_stage(client, job, "decoys")
                first.process.terminate()
                assert first.process.wait(60) == 0
            with stand_in(state, "gateway", **found):
                assert client.wait(job).models

        assert (folds(workers), folds(workers, "CANCELLED")) == (1, 0)
    with closing(sqlite3.connect(state / "jobs.sqlite")) as store:
        stored = store.execute("select inputs from workflow_input")
        assert {type(json.loads(text)) for (text,) in stored} == {dict}  # No pickle.


def test_old_jobs_and_unused_artifacts_expire_but_not_what_a_live_job_needs(tmp_path):
    address = f"127.0.0.1:{free_port()}"
    brief = {"FOLDLINK_KEEP_DAYS": 2 / 86_400, "FOLDLINK_KEEP_UNUSED_HOURS": 1.5 / 3600}
    brief |= tiers_at(address, ["folding"])
    with (
        stand_in(tmp_path, "gateway", "msa", "inference", **brief) as gateway,
        Client(gateway.address) as client,
    ):
        waiting = submit(client, numbered(0))
        await_stage(client, waiting, "decoys", JOB_STATE_QUEUED)
        needed = set(tmp_path.glob("artifacts/*/*"))
        client.cancel(submit(client, numbered(1)))
        transfer.upload(gateway.channel, text_file("x", "never used"))

        until(lambda: set(tmp_path.glob("artifacts/*/*")) == needed)

        assert [job.name for job in client.list_jobs()] == [waiting]
        with stand_in(tmp_path, "folding", listen=address):
            assert client.wait(waiting).models
        until(lambda: not list(tmp_path.glob("artifacts/*/*")))


def test_a_full_disk_fails_a_job_clearly_and_a_later_one_reuses_its_stages(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=48m", "none", disk]).returncode:
        pytest.skip("needs the right to mount a small disk")
    with ExitStack() as held:
        held.callback(subprocess.run, ["umount", "--lazy", disk], check=True)
        small = {"FOLDLINK_ARTIFACTS": disk, "FOLDLINK_RETRY_SECONDS": 1}
        client = held.enter_context(Client(held.enter_context(stand_in(tmp_path, **small)).address))
        job = submit(client, numbered(0, 10))
        await_stage(client, job, "decoys")
        with pytest.raises(OSError, match="No space left"):
            (disk / "filler").write_bytes(bytes(50 << 20))

        with pytest.raises(StorageError, match="disk that holds the artifacts is full"):
            client.wait(job)
        with pytest.raises(StorageError, match="is full"):
            submit(client, numbered(1))

        (disk / "filler").unlink()
        again = client.wait(submit(client, numbered(0, 10)))
        assert [stage.cached for stage in again.stages] == [True, True, False, False]


def test_the_labelled_jobs_of_a_stored_sample_are_listed_and_the_one_in_flight_ends(tmp_path):
    with tarfile.open(ROOT / "tests/services/stores/format-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")

    with stand_in(tmp_path, FOLDLINK_KEEP_DAYS=36_500) as server, Client(server.address) as client:
        queued, in_flight, done = (job.name for job in client.list_jobs(labels={"a": "label"}))
        for name in (done, in_flight):
            client.download(client.wait(name), tmp_path / name)
            assert (tmp_path / name / "model_1.cif").read_text().startswith("data_")
        assert client.get_job(queued).state == job_pb2.JOB_STATE_CANCELLED
        assert not server.metric("foldlink_rpc_calls_total", method="BuildAlignment")
