"""A gateway's work does not grow with its queue. What the database reads is counted, not timed."""

import itertools
import random
from datetime import UTC, datetime

import pytest
import sqlalchemy as sa

from foldlink import Client
from foldlink.core.settings import load_settings
from foldlink.v1 import job_pb2
from foldlink_gateway.store import jobs, listing
from foldlink_gateway.store.database import Database
from foldlink_gateway.store.tables import JOBS
from tests import deep_queue
from tests.support import foldlink, stand_in, until

ROWS_READ = """
select (select sum(seq_tup_read) from pg_stat_user_tables)
     + (select sum(idx_tup_read) from pg_stat_user_indexes)
"""
OTHERS_CONNECTED = """
select count(*) from pg_stat_activity
where datname = current_database() and backend_type = 'client backend' and pid <> pg_backend_pid()
"""


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request):
    is_shared = request.param == "postgresql"
    return request.getfixturevalue("postgres").new_database() if is_shared else None


def scalar(store, query):
    with store.begin() as connection:
        return connection.scalar(sa.text(query))


def test_no_operation_reads_the_jobs_that_wait(url, tmp_path):
    store, waiting = deep_queue.engine(tmp_path, url), 30_000
    settings = deep_queue.variables(tmp_path, url) | {"COUNT_SQLITE_STEPS": 1}

    def rows_read_by_postgresql():
        until(lambda: not scalar(store, OTHERS_CONNECTED))  # They report as they end.
        return scalar(store, ROWS_READ)

    with stand_in(tmp_path, "gateway", **settings) as gateway:
        job_id = deep_queue.seed(gateway)
    deep_queue.copy_job(store, job_id, waiting)
    if url:
        with store.begin() as connection:
            connection.execute(sa.text("analyze"))  # As autovacuum does within a minute.
    before = url and rows_read_by_postgresql()

    with stand_in(tmp_path, "gateway", **settings) as gateway:
        for operation in deep_queue.operations(gateway, job_id).values():
            operation()
        caller = deep_queue.Caller(gateway)
        names = [job.name for job in caller.list(page_size=20)]
        stopped = caller("BatchCancelJobs", job_pb2.BatchCancelJobsRequest(names=names)).cancelled
        in_store = gateway.metric("foldlink_jobs")
        steps = gateway.metric("stand_in_sqlite_steps_total")

    assert sorted(stopped) == sorted(names)
    assert in_store == waiting + 32
    # One pass over the queue, by any query of the gateway's or of DBOS's, would be more.
    read = rows_read_by_postgresql() - before if url else steps / 3
    assert 0 < read < waiting


def test_a_whole_batch_is_cancelled_and_no_other_job(tmp_path):
    settings = deep_queue.variables(tmp_path)
    with stand_in(tmp_path, "gateway", **settings) as gateway:
        job_id = deep_queue.seed(gateway)
        deep_queue.copy_job(deep_queue.engine(tmp_path), job_id, 1200)
        other = deep_queue.Caller(gateway, "other")
        theirs = other("CreateJob", deep_queue.request(0, batch="large"))
        token = deep_queue.TOKENS["busy"]

        done = foldlink(
            *("jobs", "cancel", "--label", "batch=large", "--server", gateway.address),
            FOLDLINK_TOKEN=token,
        )

        assert done.stdout.count(" cancelled ") == len(set(done.stdout.splitlines())) == 1225
        with Client(gateway.address, token=token) as client:
            assert client.cancel_all([theirs]) == []
            live = list(client.list_jobs(states=["queued", "running"]))
        assert [job.labels["batch"] for job in live] == ["small"] * 5
        assert other.get(theirs.name).state in jobs.LIVE
        assert gateway.metric("foldlink_jobs_ended_total", state="cancelled") == 1225
        until(lambda: gateway.metric("foldlink_tasks") == 6)
        assert gateway.metric("foldlink_tasks_by_method", method="BuildAlignment") == 6
        assert gateway.metric("foldlink_jobs", state="queued") == 0


@pytest.mark.parametrize("few", [3, 1000])
def test_pages_hold_exactly_the_jobs_that_match_newest_first(url, few, tmp_path, monkeypatch):
    monkeypatch.setattr(listing, "_FEW", few)
    database, rng = Database(load_settings(state=tmp_path, postgres_url=url)), random.Random(0)
    stored = []
    with database.transaction() as connection:
        for number in range(60):
            owner, state = rng.choice("aab"), rng.randint(1, 5)
            labels = {"batch": rng.choice("xxxy"), "day": rng.choice("12")}
            ended = None if state in jobs.LIVE else rng.randint(1, 100)
            new = jobs.NewJob(id=str(number), description=job_pb2.Job(labels=labels))
            jobs.add_all(connection, owner, [new], max_live_jobs=100)
            connection.execute(
                JOBS.update().where(JOBS.c.id == str(number)), {"state": state, "ended": ended}
            )
            stored.insert(0, (str(number), owner, state, labels, ended))

        for states, wanted, since in itertools.product(
            [[], [2], [1, 3, 5]], [{}, {"batch": "y"}, {"batch": "x", "day": "1"}], [None, 40, 95]
        ):
            request = job_pb2.ListJobsRequest(page_size=4, states=states, labels=wanted)
            if since:
                request.min_end_time.FromDatetime(datetime.fromtimestamp(since, UTC))
            listed = []
            while True:
                page, request.page_token = listing.page(connection, "a", request)
                listed += [job.id for job in page]
                if not request.page_token:
                    break

            assert listed == [
                job_id
                for job_id, owner, state, labels, ended in stored
                if owner == "a"
                and state in (states or [state])
                and wanted.items() <= labels.items()
                and (not since or (ended or 0) >= since)
            ]
    database.engine.dispose()
