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
from foldlink.core.settings import Settings
from foldlink.runtime.artifacts import Storage
from foldlink.v1 import job_pb2
from foldlink.v1.job_pb2 import JOB_STATE_QUEUED, JOB_STATE_RUNNING, JOB_STATE_SUCCEEDED
from foldlink.v1.job_pb2_grpc import JobServiceStub
from foldlink_gateway.store import retention
from foldlink_gateway.store.database import Database
from tests.backends import Names
from tests.support import (
    CHAIN_TIERS,
    ROOT,
    await_stage,
    foldlink,
    free_port,
    gated,
    inline,
    make_old,
    numbered,
    side_by_side,
    stand_in,
    submit,
    text_file,
    tiers_at,
    until,
)

TOKENS = {name: name * 8 for name in ("ada", "bob")}
RUNNING_AT_ONCE = 22  # Of one owner's jobs: 16, and two for each of the stack's three slots.


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    state = tmp_path_factory.mktemp("s")
    (state / "tokens").write_text("".join(f"{n} {token}\n" for n, token in TOKENS.items()))
    limits = {"FOLDLINK_SLOTS": 1, "FOLDLINK_MEMORY_GB": 2, "FOLDLINK_MAX_QUEUED_JOBS": 40}
    with stand_in(state, FOLDLINK_TOKENS=state / "tokens", **limits) as running:
        until(lambda: running.metric("foldlink_replicas") == 3)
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

    requests = [request("M1"), request("MK" * 500), *(request(gated(k)) for k in range(41))]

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


def is_folding(client, name, state=JOB_STATE_RUNNING):
    return any(s.tier == "folding" and s.state == state for s in client.get_job(name).stages)


def test_a_small_job_does_not_wait_behind_another_callers_urgent_batch(stack, client):
    batch = {submit(client, gated(k), priority="high"): gated(k) for k in range(100, 140)}
    until(lambda: stack.metric("foldlink_tasks", tier="folding") == RUNNING_AT_ONCE)

    with Client(stack.address, token=TOKENS["bob"]) as other:
        small = submit(other, numbered(0), priority="low")

        def take_turns():
            """Each of the batch's jobs keeps the only slot until the small job waits for it."""
            holders = [name for name in batch if is_folding(client, name)]
            if is_folding(other, small, JOB_STATE_QUEUED):
                stack.release(*map(batch.pop, holders))
            return other.get_job(small).state == JOB_STATE_SUCCEEDED

        until(take_turns)

    assert len(batch) >= 10


def test_priority_orders_a_callers_own_jobs(client):
    def running():
        return {job.name for job in client.list_jobs(states=["running"])}

    batch = [submit(client, gated(200 + k), priority="low") for k in range(RUNNING_AT_ONCE + 5)]
    until(lambda: running() == set(batch[:RUNNING_AT_ONCE]))
    urgent = submit(client, gated(299), priority="high")

    client.cancel(batch[0])

    until(lambda: len(running()) == RUNNING_AT_ONCE)
    assert running() == {urgent, *batch[1:RUNNING_AT_ONCE]}


def test_a_tier_that_starts_from_zero_serves_the_urgent_job_first_and_the_rest_in_order(tmp_path):
    def workflows(query):
        with closing(sqlite3.connect(tmp_path / "jobs.sqlite", timeout=60)) as store:
            rows = store.execute(f"select workflow_uuid from workflow_status where {query}")
            return [f"jobs/{workflow[:32]}" for (workflow,) in rows]

    address = f"127.0.0.1:{free_port()}"
    with (
        stand_in(tmp_path, "gateway", GATHER_UNTIL_SIGNALLED=1, **tiers_at(address)) as gateway,
        Client(gateway.address) as client,
    ):
        normal = [submit(client, numbered(k)) for k in range(20)]
        until(lambda: gateway.metric("foldlink_tasks", tier="msa") == 16)
        urgent = submit(client, numbered(20), priority="high")

        with stand_in(tmp_path, "msa", listen=address, FOLDLINK_SLOTS=1):
            until(lambda: {urgent, normal[16]} <= set(workflows("status = 'PENDING'")))
            gateway.process.send_signal(signal.SIGUSR1)
            until(lambda: gateway.metric("foldlink_tasks", tier="inference") == 18)

            assert workflows("name = 'call' order by rowid") == [urgent, *normal[:17]]


def test_jobs_are_listed_by_state_label_and_end_and_deleted_once_ended(stack, client):
    done = submit(client, numbered(300), labels={"plate": "7", "row": "' or 1=1 --"})
    client.wait(done)
    slow = submit(client, gated(301), name="slow", labels={"plate": "7"})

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


def test_a_job_that_waits_for_an_equal_call_computes_it_if_that_is_cancelled(stack, client):
    first = submit(client, gated(500))
    await_stage(client, first, "decoys")
    second = submit(client, gated(500))
    await_stage(client, second, "decoys", JOB_STATE_QUEUED)

    client.cancel(first)
    stack.release(gated(500))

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
        jobs = [submit(client, gated(k)) for k in range(2)]
        for name in jobs:
            await_stage(client, name, "decoys", JOB_STATE_QUEUED)
        assert "waiting for the folding service" in str(client.get_job(jobs[0]))
        assert gateway.metric("foldlink_tasks", tier="folding", state="queued") == 2
        for caught in (jobs, jobs[1:], jobs[1:]):
            with stand_in(tmp_path, "folding", listen=address, FOLDLINK_SLOTS=2) as worker:
                for name in caught:
                    await_stage(client, name, "decoys")
                assert worker.metric("foldlink_slots_busy") == 2  # Both jobs, or the second alone.
                worker.process.kill()
            until(lambda: not gateway.metric("foldlink_tasks", state="running"))
            gateway.release(gated(0))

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
        long = submit(client, gated(0))
        await_stage(client, long, "decoys")
        assert old.metric("foldlink_slots_busy") == 1

        names.set({"folding.test": ["127.0.0.3"]})
        old.terminate()
        short = submit(client, numbered(1))

        assert client.wait(short).models
        old.release(gated(0))
        assert client.wait(long).models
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
                job = submit(client, gated(0))
                await_stage(client, job, "decoys")
                first.terminate()
                workers.release(gated(0))
                assert first.process.wait(60) == 0
            with stand_in(state, "gateway", **found):
                assert client.wait(job).models

        assert (folds(workers), folds(workers, "CANCELLED")) == (1, 0)
    with closing(sqlite3.connect(state / "jobs.sqlite")) as store:
        stored = store.execute("select inputs from workflow_input")
        assert {type(json.loads(text)) for (text,) in stored} == {dict}  # No pickle.


def test_old_jobs_and_unused_artifacts_expire_but_not_what_a_live_job_needs(tmp_path):
    def sweep_two_days_later():
        make_old(tmp_path)
        settings = Settings(state=tmp_path, keep_days=1e-9)
        retention.sweep(Database(settings), Storage(settings), settings)
        return set(tmp_path.glob("artifacts/*/*"))

    with stand_in(tmp_path) as server, Client(server.address) as client:
        waiting = submit(client, gated(0))
        await_stage(client, waiting, "decoys")
        needed = set(tmp_path.glob("artifacts/*/*"))
        client.cancel(submit(client, gated(1)))
        transfer.upload(server.channel, text_file("x", "never used"))

        assert sweep_two_days_later() == needed

        assert [job.name for job in client.list_jobs()] == [waiting]
        server.release(gated(0))
        assert client.wait(waiting).models
        assert sweep_two_days_later() == set()


def test_a_full_disk_fails_a_job_clearly_and_a_later_one_reuses_its_stages(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=48m", "none", disk]).returncode:
        pytest.skip("needs the right to mount a small disk")
    with ExitStack() as held:
        held.callback(subprocess.run, ["umount", "--lazy", disk], check=True)
        small = {"FOLDLINK_ARTIFACTS": disk, "FOLDLINK_RETRY_SECONDS": 1}
        server = held.enter_context(stand_in(tmp_path, **small))
        client = held.enter_context(Client(server.address))
        job = submit(client, gated(0))
        await_stage(client, job, "decoys")
        with pytest.raises(OSError, match="No space left"):
            (disk / "filler").write_bytes(bytes(50 << 20))
        server.release(gated(0))

        with pytest.raises(StorageError, match="disk that holds the artifacts is full"):
            client.wait(job)
        with pytest.raises(StorageError, match="is full"):
            submit(client, numbered(1))

        (disk / "filler").unlink()
        again = client.wait(submit(client, gated(0)))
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
