"""A seeded soak: jobs of every kind, through kills, outages and a full disk.

Chains are folded by the stand-in tiers. All that the assembly tier does is real, on small pieces
of haemoglobin and a simulated map. The seed fixes the jobs and the order and length of the faults,
but not their timing.
"""

import functools
import itertools
import random
import resource
import time
import uuid
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress

import gemmi
import grpc
import obstore
import psutil
import pytest
import sqlalchemy as sa

from foldlink.core.settings import load_settings
from foldlink.formats.mrc import write_em_map
from foldlink.runtime.artifacts import Storage
from foldlink.v1 import job_pb2
from foldlink.v1.common_pb2 import Input
from foldlink_gateway.store.jobs import LIVE
from scripts.simulated_maps import simulate_map
from tests import deep_queue
from tests.backends import cable_to
from tests.deep_queue import Caller
from tests.screen.cases import piece, table
from tests.support import (
    CHAIN_TIERS,
    free_port,
    inline,
    numbered,
    side_by_side,
    stand_in,
    tiers_at,
    until,
)

KINDS = ("chain", "complex", "assemble", "rank", "screen", "map", "conditions", "states", "copies")
_PROCESSES = {"gateway": ("gateway",), "chains": CHAIN_TIERS, "assembly": ("assembly",)}
_FULL_BYTES = 256_000  # No file may grow beyond this on the full disk. It leaves room for logs.
_PATIENCE_SECONDS = 900
_RESOLUTION = 12.0  # Å
# With every job ended, each of these must come to 0. A job that ended twice would count as -1.
_UNFINISHED = (
    "select sum(abs(live_jobs)) from foldlink_owners",
    "select count(*) from foldlink_stages where state in (1, 2)",
    "select count(*) from foldlink_cache where result is null",
    "select count(*) from workflow_status where status in ('ENQUEUED', 'PENDING')",
)
_EMPTIED = (
    *(f"foldlink_{name}" for name in ("jobs", "labels", "stages", "cache", "holds")),
    *("workflow_status", "workflow_input", "workflow_output", "operation_outputs"),
)


def _dimer(distance):
    model, partner = piece(0, 1, 25), piece(1, 1, 25)
    partner[0].transform_pos_and_adp(gemmi.Transform(gemmi.Mat33(), gemmi.Vec3(distance, 0, 0)))
    partner[0][0].name = "B"
    model[0].add_chain(partner[0][0])
    return model


@functools.cache
def _map_of_dimer():
    return Input(filename="dimer.mrc", content=write_em_map(simulate_map(_dimer(15), _RESOLUTION)))


def spec_of(kind, number):
    """Return a small job of one kind. Each number gives other work, so that little is cached."""

    def file(name, structure):
        return inline(structure.make_pdb_string(), f"{name}.pdb")

    def moved(distance):
        return file(f"at_{distance}", _dimer(distance))

    first, second = file("A", piece(0, 1, 25)), file("B", piece(1, 1, 25))
    query = inline(f">A\n{numbered(number, 8)}\n", "A.fasta")
    links = {"crosslinks": inline(table("A 7 B 8", "A 11 B 17").text, "links.csv")}
    fast = {"effort": "EFFORT_FAST", "seed": number}
    pair = {"inputs": [first, second], "models": 2, **links, **fast}
    by_condition = "protein1,residue1,protein2,residue2,max_distance,state\n"
    by_condition += "A,7,B,8,30,apo\nA,11,B,17,30,holo\n"
    return {
        "chain": {"inputs": [query], "database": "db", "models": 1, **fast},
        "complex": {"inputs": [query, second], "database": "db", "models": 1, **links, **fast},
        "assemble": pair,
        "map": pair | {"em_map": _map_of_dimer(), "resolution": _RESOLUTION},
        "conditions": pair | {"crosslinks": inline(by_condition, "links.csv")},
        "states": pair | {"assembly": {"states": 2}},
        "copies": pair | {"copies": {"B": 1}, "max_copies": {"B": 2}},
        "rank": {"inputs": [moved(40), moved(41 + number / 100)], "rank": True, **links},
        "screen": {"screen": {"structures": [{"file": first}, {"file": second}]}, **links, **fast},
    }[kind]


def models_of(job):
    """Return the digests of a job's models, or of a screen's table."""
    files = (f for f in job.result.files if "model_" in f.path or f.path == "pairs.csv")
    return {file.path: file.artifact.name for file in files}


class Installation:
    """Servers on PostgreSQL and S3, or else on SQLite and a folder, and what can befall them."""

    def __init__(self, folder, held, postgres, s3):
        self.folder, self._held, self._postgres = folder, held, postgres
        url = postgres and postgres.new_database()
        self.store = deep_queue.engine(folder, url)
        self._listen = {name: f"127.0.0.1:{free_port()}" for name in _PROCESSES}
        (folder / "tmp").mkdir()
        self.variables = (
            deep_queue.variables(folder, url)
            | tiers_at(self._listen["chains"])
            | tiers_at(self._listen["assembly"], ["assembly"])
            | {"FOLDLINK_GATEWAY_NAME": "busy", "FOLDLINK_TAKEOVER_SECONDS": 3}
            | {"FOLDLINK_LOG_LEVEL": "error", "TMPDIR": folder / "tmp"}
        )
        self.faults = {f"kill {name}": lambda name=name: self._killed(name) for name in _PROCESSES}
        if postgres:
            cable = held.enter_context(cable_to(s3.port))
            self.variables |= s3.variables(cable.server_address[1])
            self.faults |= {"restart the database": self._database_down, "cut S3": cable.cut}
        self.faults["fill the disk"] = self._disk_full
        started = held.enter_context(side_by_side(*map(self._server, _PROCESSES)))
        self.servers, self.ever_started = dict(zip(_PROCESSES, started, strict=True)), started

    def restart(self, name, **variables):
        with self._killed(name, **variables):
            pass

    def count(self, query):
        with self.store.begin() as connection:
            return connection.scalar(sa.text(query))

    def artifacts(self):
        """List what the artifact store holds, with any part that a killed writer left."""
        if not self._postgres:
            return [path.name for path in self.folder.glob("artifacts/**/*") if path.is_file()]
        with pytest.MonkeyPatch.context() as patch:
            for name, value in self.variables.items():
                patch.setenv(name, str(value))
            found = obstore.list(Storage(load_settings(state=self.folder)).objects).collect()
        return [entry["path"] for entry in found]

    def _server(self, name, **variables):
        given = self.variables | variables
        return stand_in(self.folder, *_PROCESSES[name], listen=self._listen[name], **given)

    @contextmanager
    def _killed(self, name, **variables):
        self.servers[name].process.kill()
        self.servers[name].process.wait()
        yield
        self.servers[name] = self._held.enter_context(self._server(name, **variables))
        self.ever_started.append(self.servers[name])

    @contextmanager
    def _database_down(self):
        self._postgres.crash()
        try:
            yield
        finally:
            self._postgres.start()

    @contextmanager
    def _disk_full(self):
        """Make writes fail as on a full disk, which only root could make."""
        pids = [server.process.pid for server in self.servers.values()]
        usual = resource.getrlimit(resource.RLIMIT_FSIZE)
        for pid in pids:
            resource.prlimit(pid, resource.RLIMIT_FSIZE, (_FULL_BYTES, usual[1]))
        yield
        for pid in pids:
            resource.prlimit(pid, resource.RLIMIT_FSIZE, usual)

    def call(self, method, request, owner="busy"):
        """Return the gateway's answer, or None if it says to try again."""
        try:
            return Caller(self.servers["gateway"], owner)(method, request)
        except grpc.RpcError as error:
            if error.code() != grpc.StatusCode.UNAVAILABLE:
                raise
            return None

    def insist(self, method, request, owner="busy"):
        return until(lambda: self.call(method, request, owner), _PATIENCE_SECONDS, 0.2)

    def await_end(self, name, owner="busy"):
        def ended():
            job = self.insist("GetJob", job_pb2.GetJobRequest(name=name), owner)
            return job.state not in LIVE and job

        return until(ended, _PATIENCE_SECONDS, 0.2)


def soak(folder, *, seed, rounds, kinds=KINDS, postgres=None, s3=None):
    """Meet every fault `rounds` times, with jobs submitted before and during each.

    Returns:
        How many jobs there were of each kind, and how many times each fault struck.
    """
    rng, tally = random.Random(seed), Counter()
    with ExitStack() as held:
        site, requests = Installation(folder, held, postgres, s3), []
        next_kinds = itertools.cycle(kinds)

        def new_request():
            tally[kind := next(next_kinds)] += 1
            spec = spec_of(kind, len(requests))
            requests.append(job_pb2.CreateJobRequest(spec=spec, request_id=uuid.uuid4().hex))
            return requests[-1]

        endings = {}
        for _ in range(rounds):
            for fault in rng.sample(sorted(site.faults), len(site.faults)):
                site.insist("CreateJob", new_request())
                time.sleep(rng.uniform(0, 1))
                with site.faults[fault]():
                    during = new_request()
                    site.call("CreateJob", during)  # Accepted or not, it must become one job.
                    time.sleep(rng.uniform(0.3, 1.5))
                site.insist("CreateJob", during)
                tally[fault] += 1
                for job in site.insist("ListJobs", job_pb2.ListJobsRequest(page_size=1000)).jobs:
                    if job.state not in LIVE:
                        endings.setdefault(job.name, job.end_time)

        disturbed = [site.await_end(site.insist("CreateJob", one).name) for one in requests]
        assert site.count("select count(*) from foldlink_jobs") == len(requests)
        # Another owner shares no cache, so its jobs are computed afresh.
        names = [site.insist("CreateJob", one, "other").name for one in requests]
        for job, name in zip(disturbed, names, strict=True):
            assert job.state == job_pb2.JOB_STATE_SUCCEEDED, job.error
            assert job.end_time == endings.get(job.name, job.end_time)
            assert models_of(job) == models_of(site.await_end(name, "other")) != {}
        _require_nothing_left(site)
    for server in site.ever_started:
        with suppress(psutil.NoSuchProcess):
            assert psutil.Process(server.process.pid).ppid() != psutil.Process().pid
    return tally


def _require_nothing_left(site):
    until(lambda: not any(map(site.count, _UNFINISHED)), pause=0.2)
    tiers = site.servers["chains"], site.servers["assembly"]
    until(lambda: not any(tier.metric("foldlink_slots_busy") for tier in tiers))
    for server in site.servers.values():
        assert not psutil.Process(server.process.pid).children()
    # A gateway that keeps nothing shows what retention would miss.
    site.restart(
        "gateway", FOLDLINK_KEEP_DAYS=1e-5, FOLDLINK_KEEP_UNUSED_HOURS=3e-4, CLEAR_AT_ONCE=1
    )
    until(lambda: not any(site.count(f"select count(*) from {t}") for t in _EMPTIED), pause=0.2)

    def unswept():
        return {name for name in site.artifacts() if not name.startswith("swept-by-")}

    while before := unswept():  # A long soak leaves thousands, so only a standstill is a failure.
        try:
            until(lambda: unswept() != before, pause=1)
        except AssertionError:
            pytest.fail(f"never swept: {sorted(before)[:20]}")
    left = [path.name for path in (site.folder / "tmp").rglob("*")]
    assert not left, left
