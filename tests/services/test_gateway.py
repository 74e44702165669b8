import json
import re

import pytest
from google.protobuf import json_format

from foldlink import Client, FoldlinkError, InputError
from foldlink.core.errors import CancelledError, ConflictError
from foldlink.v1 import check_pb2, job_pb2
from foldlink.v1.job_pb2_grpc import JobServiceStub
from tests.support import (
    EXAMPLE,
    HEADER,
    LINKS,
    PEPTIDE,
    STRUCTURES,
    await_stage,
    foldlink,
    inline,
    refusal,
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
        ({"assembly": {"noise": 1}}, "spec.assembly", "--noise needs --method improvised"),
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
    job = client.submit(STRUCTURES, crosslinks=LINKS, effort="paper")
    await_stage(client, job.name, "assembly")

    assert client.cancel(job.name).state == job_pb2.JOB_STATE_CANCELLED

    hung_up = {"job": job.name.removeprefix("jobs/"), "code": "CANCELLED"}
    until(lambda: any(hung_up.items() <= line.items() for line in server.logged()))
    until(lambda: server.metric("foldlink_slots_busy", tier="assembly") == 0)
    with pytest.raises(CancelledError):
        client.wait(job.name)


def test_a_caller_gets_the_answer_of_the_check_command(server, tmp_path):
    (tmp_path / "links.csv").write_text(
        "Protein1,Protein2,LinkPos1,LinkPos2\nx,y,8,8\nx,y,934,8\nx,z,1,1\n"
    )
    fasta = (EXAMPLE / "haemoglobin.fasta").read_text()
    (tmp_path / "search.fa").write_text(
        re.sub(r">HBB.*", ">y", re.sub(r">HBA.*\n", ">x\nM", fasta))
    )
    spec = job_pb2.JobSpec(
        inputs=map(inline, STRUCTURES),
        crosslinks=inline(tmp_path / "links.csv"),
        linker="DSS",
        table_options={"sequences": inline(tmp_path / "search.fa")},
        copies={"HBB": 2},
    )
    options = "--crosslinks links.csv --linker DSS --sequences search.fa --copies HBB=2 --json"

    remote = JobServiceStub(server.channel).CheckJob(job_pb2.CheckJobRequest(spec=spec))
    local = foldlink("check", *STRUCTURES, *options.split(), cwd=tmp_path)

    printed = json.loads(local.stdout)
    del printed["estimate"]
    assert remote == json_format.ParseDict(printed, check_pb2.JobCheck())
    assert dict(remote.crosslinks.fates) == {"used": 1, "other protein": 1, "out of range": 1}
    assert remote.crosslinks.lines[0].sites == ["A:7 B:8", "A:7 C:8"]
    assert (local.returncode, local.stderr) == (2, f"Error: {remote.refusal}\n")
    assert (
        refusal(
            lambda: JobServiceStub(server.channel).CreateJob(job_pb2.CreateJobRequest(spec=spec))
        )[3]
        == remote.refusal
    )


def test_copies_symmetry_contacts_and_an_unplaced_subunit_reach_the_result(client, tmp_path):
    (tmp_path / "links.csv").write_text(
        HEADER + "HBA,127,HBA,127,DSS\nHBA,7,HBA,139,DSS,15\nHBB,8,HBB,17,DSS"
    )

    result = client.assemble(
        STRUCTURES,
        crosslinks=tmp_path / "links.csv",
        copies={"HBA": 2},
        symmetry=2,
        contacts=[("HBA:126", "HBA:141")],
        effort="fast",
        models=2,
        output=tmp_path / "out",
    )

    assert result.notices[0].startswith("No crosslink joins HBB to HBA")
    assert list(traces(tmp_path / "out/model_1.pdb")) == ["A", "C"]
    assert dict(result.crosslink_fates) == {"used": 2, "unplaced subunit": 1}
    assert "It makes 1 of your 1 contacts." in result.verdict
    assert [list(placement.chains) for placement in result.assessment.placements] == [["A"], ["C"]]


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
