"""Deep queues, made by copying the rows of a job that was really submitted.

The copies have their own IDs, numbers and ranks, and run like any job. They share their input.
"""

import json
import uuid
from datetime import UTC, datetime

import requests
import sqlalchemy as sa

from foldlink.v1 import job_pb2
from foldlink.v1.job_pb2_grpc import JobServiceStub
from tests.support import inline, numbered, until

TOKENS = {"busy": "b" * 32, "other": "o" * 32}
# Each table that holds part of a waiting job, and its column for the job's ID.
_TABLES = {
    "foldlink_jobs": "id",
    "foldlink_labels": "job",
    "foldlink_holds": "job",
    "workflow_status": "workflow_uuid",
    "workflow_input": "workflow_uuid",
}


def variables(folder, postgres_url=None):
    """Settings for a gateway with two owners, who may queue any number of jobs."""
    (folder / "tokens").write_text("".join(f"{name} {token}\n" for name, token in TOKENS.items()))
    return {
        "FOLDLINK_POSTGRES_URL": postgres_url or "",
        "FOLDLINK_TOKENS": folder / "tokens",
        "FOLDLINK_TOKEN": TOKENS["busy"],
        "FOLDLINK_MAX_QUEUED_JOBS": 10**7,
    }


def engine(folder, postgres_url=None):
    """Open the job store, with DBOS's tables under their plain names."""
    if not postgres_url:
        return sa.create_engine(f"sqlite:///{folder}/jobs.sqlite", poolclass=sa.NullPool)
    url = sa.make_url(postgres_url).set(drivername="postgresql+psycopg")
    schemas = {"options": "-c search_path=public,dbos"}
    return sa.create_engine(url, connect_args=schemas, poolclass=sa.NullPool)


def request(number, **labels):
    spec = {"database": "db", "effort": "EFFORT_FAST", "models": 1}
    query = inline(f">job{number}\n{numbered(number)}\n")
    return job_pb2.CreateJobRequest(
        spec=spec | {"inputs": [query]}, request_id=uuid.uuid4().hex, labels=labels
    )


class Caller:
    """One owner's calls to a gateway."""

    def __init__(self, gateway, owner="busy"):
        self.stub, self.token = JobServiceStub(gateway.channel), TOKENS[owner]

    def __call__(self, method, message):
        metadata = [("authorization", f"Bearer {self.token}")]
        return getattr(self.stub, method)(message, metadata=metadata)

    def list(self, **filters):
        return self("ListJobs", job_pb2.ListJobsRequest(**filters)).jobs

    def get(self, name):
        return self("GetJob", job_pb2.GetJobRequest(name=name))


def seed(gateway):
    """Submit a small batch, and the start of a large one. Return the ID of a job that waits."""
    caller = Caller(gateway)
    batches = ["small"] * 5 + ["large"] * 25  # More than a gateway without workers starts.
    jobs = [caller("CreateJob", request(k, batch=batch)) for k, batch in enumerate(batches)]
    until(lambda: len(caller.list(states=["JOB_STATE_RUNNING"])) == 16)
    return jobs[-1].name.removeprefix("jobs/")


def copy_job(store, job_id, count):
    """Queue `count` copies of a waiting job."""
    with store.begin() as connection:

        def run(statement, **values):
            return connection.execute(sa.text(statement), values | {"job": job_id})

        last = run("select max(number) from foldlink_jobs").scalar()
        number = run("select number from foldlink_jobs where id = :job").scalar()
        rank = run("select priority from workflow_status where workflow_uuid = :job").scalar()
        ids = json.dumps([uuid.uuid4().hex for _ in range(count)])
        listed = (
            f"select value as new_id, key + 1 + {last} as new_number from json_each(:ids)"
            if store.name == "sqlite"
            else f"select new_id, place + {last} as new_number from json_array_elements_text("
            "cast(:ids as json)) with ordinality as listed(new_id, place)"
        )
        run(f"create temporary table copies as {listed}", ids=ids)
        new_rank = f"new_number + {rank - number}"
        changed = {
            "number": "new_number",
            "request_id": "new_id",
            "priority": new_rank,
            "inputs": f"replace(replace(inputs, :job, new_id), '{rank}', cast({new_rank} as text))",
        }
        for table, key in _TABLES.items():
            columns = list(run(f"select * from {table} limit 0").keys())
            names = ", ".join(f'"{name}"' for name in columns)
            values = ", ".join((changed | {key: "new_id"}).get(c, f'"{c}"') for c in columns)
            run(
                f"insert into {table} ({names}) select {values} from {table}, copies"
                f" where {key} = :job order by new_number"
            )
        run(
            f"update foldlink_owners set live_jobs = live_jobs + {count}"
            " where owner = (select owner from foldlink_jobs where id = :job)"
        )
        if store.name == "postgresql":
            run(f"select setval('foldlink_jobs_number_seq', {last + count})")


def operations(gateway, job_id):
    """Return what users and monitors do to a gateway that `seed` has filled, by name."""
    busy, other = Caller(gateway), Caller(gateway, "other")
    running, large = ["JOB_STATE_RUNNING"], {"batch": "large"}

    def expect(*counts, **filters):
        assert len(busy.list(**filters)) in counts

    def start_another_owners_job():
        name = other("CreateJob", request(0)).name
        until(lambda: other.get(name).stages, pause=0.02)
        other("CancelJob", job_pb2.CancelJobRequest(name=name))

    return {
        "CreateJob": lambda: busy("CreateJob", request(0, batch="large")),
        "GetJob": lambda: busy.get(f"jobs/{job_id}"),
        "ListJobs": lambda: expect(100),
        # On PostgreSQL, each new gateway starts more jobs before it resumes those of the last.
        "ListJobs, the running ones": lambda: expect(*range(16, 100), states=running),
        "ListJobs, a small old batch": lambda: expect(5, labels={"batch": "small"}),
        "ListJobs, the large batch": lambda: expect(100, labels=large),
        "ListJobs, its latest endings": lambda: expect(
            0, labels=large, min_end_time=datetime.now(UTC)
        ),
        "A metrics scrape": lambda: requests.get(gateway.metrics_url, timeout=60),
        "Another owner's job starts": start_another_owners_job,
    }
