"""What a job costs the job store, in statements, and writing for several jobs at once."""

import asyncio
from collections import Counter

import pytest
import sqlalchemy as sa

from foldlink import Client
from foldlink.core.settings import Settings
from foldlink.v1 import job_pb2
from foldlink.v1.common_pb2 import Progress
from foldlink.v1.job_pb2_grpc import JobServiceStub
from foldlink_gateway.store import jobs, references, stages
from foldlink_gateway.store.batching import BatchWriter
from foldlink_gateway.store.database import Database
from foldlink_gateway.store.records import Failure, StageRef, Success
from foldlink_gateway.store.stages import Call, Claim, Reply, Report
from tests import backends
from tests.deep_queue import request
from tests.support import numbered, stand_in, submit, until

DIGEST = "d" * 64
RESULT = Success({"geometry": f"artifacts/{DIGEST}"})


@pytest.fixture(scope="module")
def postgres():
    with backends.postgres() as running:
        yield running


@pytest.fixture(params=["sqlite", "postgresql"])
def connection(request, tmp_path):
    """An open transaction on a store whose live jobs are called 0 to 49."""
    is_shared = request.param == "postgresql"
    url = request.getfixturevalue("postgres").new_database() if is_shared else None
    database = Database(Settings(state=tmp_path, postgres_url=url))
    with database.transaction() as connection:
        new = [jobs.NewJob(id=str(k), description=job_pb2.Job()) for k in range(50)]
        jobs.add_all(connection, "owner", new, max_live_jobs=50)
        yield connection
    database.engine.dispose()


def stage_of(job):
    return StageRef(job=str(job), id=f"{job}-search", title="search", tier="msa")


def call(job, key, queued):
    return Call(stage=stage_of(job), cache_key=key, enqueue=lambda _: queued.append(job))


def reply(job, outcome=RESULT):
    return Reply(stage=stage_of(job), outcome=outcome, seconds=1.0, reusable=True)


@pytest.mark.parametrize("count", [1, 50])
def test_any_number_of_stages_is_queued_and_ended_with_nine_statements(connection, count):
    statements, queued = [], []
    sa.event.listen(connection, "before_cursor_execute", lambda *given: statements.append(given[2]))

    claims = stages.claim_all(connection, [call(k, f"key {k}", queued) for k in range(count)])
    ended = stages.update_all(connection, [reply(k) for k in range(count)])

    assert (claims, ended, queued) == ([Claim.QUEUED] * count, [True] * count, [*range(count)])
    assert len(statements) == 9


def test_equal_repeated_and_cancelled_calls_in_one_batch_are_queued_once(connection):
    queued = []
    jobs.cancel(connection, "owner", ["3"])

    claims = stages.claim_all(connection, [call(k, "same", queued) for k in (0, 1, 0, 3)])

    assert claims[:3] == [Claim.QUEUED, Claim.WAITING, Claim.QUEUED]
    assert (claims[3].reason, queued) == ("CANCELLED", [0])
    assert stages.claim_all(connection, [call(0, "same", queued)]) == [Claim.ALREADY_QUEUED]


def test_a_stage_ends_once_within_a_batch_and_only_a_result_is_reused(connection):
    queued, failure = [], Failure(message="refused")
    stages.claim_all(connection, [call(0, "good", queued), call(1, "bad", queued)])
    report = Report(stage=stage_of(0), state=job_pb2.JOB_STATE_RUNNING, progress=Progress())

    applied = stages.update_all(
        connection, [report, reply(0), reply(1, failure), report, reply(0, failure)]
    )

    assert applied == [True, True, True, False, False]
    again = [call(k, key, queued) for k, key in enumerate(["good", "bad", "good", "bad"])]
    assert stages.claim_all(connection, again) == [RESULT, failure, RESULT, Claim.QUEUED]
    jobs.delete(connection, "0")
    assert references.referenced(connection, "owner", [DIGEST]) == {DIGEST}


def test_writes_that_overlap_share_a_transaction_and_a_bad_one_fails_alone(tmp_path):
    def invert(_, numbers):
        batches.append(numbers)
        return [1 / number for number in numbers]

    async def write_twice():
        writer = BatchWriter(Database(Settings(state=tmp_path)), invert)
        return [
            await asyncio.gather(*map(writer.write, numbers), return_exceptions=True)
            for numbers in ([1, 2, 4], [5, 0])
        ]

    batches = []
    good, (fifth, bad) = asyncio.run(write_twice())

    assert (good, fifth, type(bad)) == ([1, 0.5, 0.25], 0.2, ZeroDivisionError)
    assert batches == [[1, 2, 4], [5, 0], [5], [0]]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with stand_in(tmp_path_factory.mktemp("s"), COUNT_INSERTS=1) as running:
        until(lambda: running.metric("foldlink_replicas") == 3)
        yield running


def test_a_job_of_four_calls_costs_five_workflows_and_one_step(server):
    def inserts():
        tables = ("workflow_status", "operation_outputs")
        return Counter({t: server.metric("stand_in_inserts_total", table=t) for t in tables})

    before = inserts()
    with Client(server.address) as client:
        assert len(client.wait(submit(client, numbered(1000))).stages) == 4

    assert inserts() - before == {"workflow_status": 5, "operation_outputs": 1}


def test_a_job_that_has_succeeded_shows_the_stages_that_are_stored(server):
    with Client(server.address) as client:
        client.wait(name := submit(client, numbered(1001)))
        job = client.get_job(name)

    with Database(Settings(state=server.state)).transaction(alone=True) as connection:
        stored = stages.of_job(connection, name.removeprefix("jobs/"))
    assert (len(stored), list(job.stages)) == (4, stored)


def test_requests_that_are_stored_together_are_answered_each_by_itself(server):
    first, other, twin, reused, unreadable = map(request, (0, 1, 0, 2, 3))
    twin.request_id = reused.request_id = first.request_id
    unreadable.request_id = "a\0b"
    batch = job_pb2.BatchCreateJobsRequest(requests=[first, unreadable, twin, other, reused])
    stub = JobServiceStub(server.channel)

    outcomes, again = (stub.BatchCreateJobs(batch).outcomes for _ in range(2))

    for answered in (outcomes, again):
        reasons = [outcome.error.reason for outcome in answered]
        assert reasons == ["", "INVALID_INPUT", "", "", "REQUEST_ID_REUSED"]
    names = [outcome.job.name for outcome in outcomes]
    assert names == [outcome.job.name for outcome in again]
    assert names[0] == names[2] != names[3]
    listed = stub.ListJobs(job_pb2.ListJobsRequest(page_size=2)).jobs
    assert [job.name for job in listed] == [names[3], names[0]]
