import json
import sqlite3
from contextlib import closing

import pytest

from foldlink import Client, FoldlinkError, InputError
from foldlink.core.errors import CancelledError, ConflictError
from foldlink.v1 import job_pb2
from foldlink.v1.job_pb2_grpc import JobServiceStub
from tests.support import (
    HEADER,
    LINKS,
    PEPTIDE,
    STRUCTURES,
    inline,
    refusal,
    serving,
    traces,
    until,
)

QUICK = {"crosslinks": LINKS, "effort": "fast", "models": 2}


@pytest.fixture
def client(server):
    with Client(server.address) as client:
        yield client


@pytest.fixture
def peptide(tmp_path):
    (tmp_path / "q.fasta").write_text(f">q\n{PEPTIDE}\n")
    return tmp_path / "q.fasta"


def stages(client, job, state):
    return [stage.title for stage in client.get_job(job.name).stages if stage.state == state]


def test_a_request_id_makes_one_job_and_cannot_be_reused_for_another(client):
    first, again = (client.submit(STRUCTURES, request_id="once", **QUICK) for _ in range(2))

    assert first.name == again.name
    with pytest.raises(ConflictError):
        client.submit(STRUCTURES, request_id="once", seed=1, **QUICK)
    assert client.wait(first.name).provenance.seed == 0
    assert client.cancel(first.name).state == job_pb2.JOB_STATE_SUCCEEDED


def test_validate_only_gives_notices_and_queues_nothing(server, client):
    before = len(list(client.list_jobs()))
    spec = job_pb2.JobSpec(inputs=[inline(">q\nMQXFVKTLTG\n")], single_sequence=True)

    job = JobServiceStub(server.channel).CreateJob(
        job_pb2.CreateJobRequest(spec=spec, validate_only=True)
    )

    assert "q holds X" in job.notices[0]
    assert len(list(client.list_jobs())) == before


@pytest.mark.parametrize(
    ("spec", "field", "cause"),
    [
        ({}, "spec.inputs", "at least one input"),
        ({"inputs": [inline(f">q\n{PEPTIDE}")]}, "spec.database", "--single-sequence"),
        (
            {"inputs": [inline(f">q\n{PEPTIDE}")], "database": "x"},
            "spec.database",
            "it has globins",
        ),
        (
            {"inputs": [inline(STRUCTURES[0]), inline(">q\nM1")]},
            "spec.inputs[1]",
            "not an amino acid",
        ),
        (
            {"inputs": map(inline, STRUCTURES), "crosslinks": inline("x")},
            "spec.crosslinks",
            "header",
        ),
        ({"models": 101}, "spec.models", "limit of 100"),
        ({"engine": 9}, "spec.engine", "unknown"),
        (
            {
                "inputs": [inline(f">q\n{PEPTIDE}")],
                "single_sequence": True,
                "fold_with_links": True,
            },
            "spec.fold_with_links",
            "needs --crosslinks",
        ),
        ({"effort": 9}, "spec.effort", "unknown"),
    ],
)
def test_a_bad_job_is_refused_with_the_field_at_fault(server, spec, field, cause):
    request = job_pb2.CreateJobRequest(spec=spec)

    _, _, named, message = refusal(lambda: JobServiceStub(server.channel).CreateJob(request))

    assert named == field
    assert cause in message


def test_pages_list_each_job_once_while_new_ones_arrive(server, client):
    stub = JobServiceStub(server.channel)

    def add():
        return client.cancel(client.submit(STRUCTURES, **QUICK).name).name

    names = [add() for _ in range(3)]

    first = stub.ListJobs(job_pb2.ListJobsRequest(page_size=2))
    add()
    second = stub.ListJobs(job_pb2.ListJobsRequest(page_size=1, page_token=first.next_page_token))

    assert [job.name for job in (*first.jobs, *second.jobs)] == names[::-1]


def test_cancelling_a_job_stops_its_tier_call(server, client):
    def cancelled_calls():
        return server.metric("foldlink_rpc_calls_total", method="AssembleComplex", code="CANCELLED")

    until(lambda: server.metric("foldlink_slots_busy", tier="assembly") == 0)
    before = cancelled_calls()
    job = client.submit(STRUCTURES, crosslinks=LINKS, effort="paper")
    until(lambda: server.metric("foldlink_slots_busy", tier="assembly"))

    assert client.cancel(job.name).state == job_pb2.JOB_STATE_CANCELLED

    until(lambda: server.metric("foldlink_slots_busy", tier="assembly") == 0)
    until(lambda: cancelled_calls() == before + 1)
    with pytest.raises(CancelledError):
        client.wait(job.name)


def test_identical_chains_are_folded_once_and_join_a_given_structure(client, tmp_path):
    (tmp_path / "pair.fasta").write_text(f">=1+1\n{PEPTIDE}\n>../<script>\n{PEPTIDE}\n")
    (tmp_path / "links.csv").write_text(HEADER + "=1+1,7,HBB,8,DSS\n../<script>,11,B,120,DSS\n")
    inputs, out = [tmp_path / "pair.fasta", STRUCTURES[1]], tmp_path / "out"

    result = client.predict(
        inputs, crosslinks=tmp_path / "links.csv", database="globins", effort="fast", output=out
    )

    assert [stage.tier for stage in result.stages].count("msa") == 1
    assert {k: len(v) for k, v in traces(out / "model_1.cif").items()} == {
        "A": 35,
        "C": 35,
        "B": 146,
    }
    assert list(traces(out / "model_1.pdb")) == ["A", "C", "B"]
    assert sorted(path.name for path in out.glob("chains/*.a3m")) == ["1_1.a3m", "script.a3m"]
    assert "<script>" not in (out / "report.html").read_text()
    assert ",'=1+1," in (out / "crosslinks.csv").read_text()


def test_a_tiers_refusal_fails_the_job_as_bad_input(client, peptide, tmp_path):
    with pytest.raises(InputError, match=r"q\.fasta: this is not a readable \.npz"):
        client.predict(peptide, geometry=peptide, output=tmp_path / "out")

    assert next(client.list_jobs()).error.reason == "INVALID_INPUT"
    assert not (tmp_path / "out").exists()


def test_a_server_cannot_write_outside_the_result_folder(client, tmp_path):
    result = job_pb2.JobResult(files=[{"path": "../outside"}])

    with pytest.raises(FoldlinkError, match="outside the result"):
        client.download(result, tmp_path / "out")

    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("stop", ["kill", "terminate"])
def test_a_job_outlives_its_gateway_and_repeats_no_finished_stage(
    server, client, peptide, tmp_path, stop
):
    options = {"database": "globins", "models": 8, "seed": 5}
    state = server.state.parent / f"gateway {stop}?"
    state.mkdir()
    (state / "artifacts").symlink_to(server.state / "artifacts")
    tiers = {f"FOLDLINK_{t}_ADDRESS": server.address for t in ("MSA", "INFERENCE", "FOLDING")}
    undisturbed = client.predict(peptide, output=tmp_path / "out", **options)
    predictions = server.metric("foldlink_rpc_calls_total", method="PredictGeometry")

    with serving(state, "gateway", **tiers) as gateway, Client(gateway.address) as first:
        job = first.submit(peptide, **options)
        until(lambda: any("relax" in s for s in stages(first, job, job_pb2.JOB_STATE_RUNNING)))
        getattr(gateway.process, stop)()
        gateway.process.wait()
    with serving(state, "gateway", **tiers) as gateway, Client(gateway.address) as second:
        resumed = second.wait(job.name)

    def models(result):
        return [file for file in result.files if file.path.startswith("model_")]

    assert len(models(resumed)) == 16
    assert models(resumed) == models(undisturbed)
    assert server.metric("foldlink_rpc_calls_total", method="PredictGeometry") == predictions + 1
    with closing(sqlite3.connect(state / "jobs.sqlite")) as store:
        outputs = store.execute("select output from operation_outputs where output is not null")
        assert any(isinstance(value, dict) for value in [json.loads(text) for (text,) in outputs])


def test_a_job_waits_for_a_tier_that_starts_late(tmp_path_factory):
    state = tmp_path_factory.mktemp("s")
    with serving(state, "gateway") as gateway, Client(gateway.address) as client:
        job = client.submit(STRUCTURES, **QUICK)
        until(lambda: stages(client, job, job_pb2.JOB_STATE_RUNNING))

        with serving(state, "assembly", listen=None):
            assert len(client.wait(job.name).models) == 2
