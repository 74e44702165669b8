"""Whole screens: on a server, and on private servers that are killed."""

import csv
import gzip
import json
import subprocess
import sys

import psutil
import pytest
from click.testing import CliRunner

import foldlink
from foldlink.cli.main import main
from foldlink.core.errors import InputError
from foldlink.v1 import job_pb2
from foldlink.v1.job_pb2_grpc import JobServiceStub
from tests.screen.cases import fasta, piece, save, table, write_grid_study
from tests.screen.stop_halfway import finished_calls
from tests.support import CHAIN_TIERS, PEPTIDE, ROOT, inline, refusal, stand_in, until

PIECES = {"A": piece(0, 1, 25), "B": piece(1, 1, 25), "C": piece(0, 50, 75)}
TRIANGLE = "A 7 B 8", "A 16 B 17", "A 11 B 1", "A 7 C 56", "B 8 C 60"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with stand_in(tmp_path_factory.mktemp("state"), "gateway", *CHAIN_TIERS, "assembly") as running:
        yield running


def test_a_screen_folds_assembles_and_isolates_what_fails(server, tmp_path):
    structures = save(tmp_path / "structures", **PIECES, POISON=PIECES["A"])
    (structures / "broken.pdb").write_text("not a structure")
    others = "A 7 A 7", "A 7 new 7", "A 7 absent 3", "A 7 broken 3", "A 11 POISON 7", "B 8 C 900"
    given = {
        "crosslinks": table(*TRIANGLE, *others),
        "structures": structures,
        "sequences": fasta(new=PEPTIDE[:20]),
        "database": "db",
        "groups": True,
        "effort": "fast",
        "notify": [].extend,
        "output": tmp_path / "out",
    }

    with foldlink.Client(server.address) as client:
        screen = client.screen(**given)
        (job,) = client.list_jobs()
        assert client.screen(**given) == screen == client.download_screen(job.name, tmp_path / "b")
        with pytest.raises(InputError, match="other files or options"):
            client.screen(**given, seed=1)

    pairs = {f"{pair.protein1} {pair.protein2}": pair for pair in screen.pairs}
    assert {name: pair.status for name, pair in pairs.items()} == {
        **dict.fromkeys(["A B", "A C", "B C", "A A", "A new"], "modelled"),
        **dict.fromkeys(["A broken", "A POISON"], "failed"),
        "A absent": "no structure",
    }
    assert "broken.pdb" in pairs["A broken"].message
    assert (pairs["B C"].links, pairs["B C"].measured, pairs["B C"].satisfied) == (2, 1, 1)
    with (screen.folder / "pairs.csv").open() as file:
        header, *rows = csv.reader(file)
    assert (
        " ".join(header[:8])
        == "protein1 protein2 links satisfied probability confident status folder"
    )
    assert [row[7] for row in rows] == list(screen.pair_table().folder)
    promising = foldlink.read_result(screen.folder / pairs["A B"].folder)
    assert (len(promising.models), len(promising.structure()[0])) == (3, 2)
    assert promising.link_table().line.tolist()[:3] == [2, 3, 4]
    small = screen.folder / pairs["A new"].folder
    assert b"_atom_site" in gzip.decompress((small / "model_1.cif.gz").read_bytes())
    assert (screen.folder / "folded/new.cif").is_file()
    (group,) = screen.groups
    assert len(foldlink.read_result(screen.folder / group.folder).subunits) == 3
    assert server.metric("stand_in_tables_parsed_total") == 1
    assert server.metric("foldlink_screened_pairs_total", outcome="failed") == 2
    assert server.metric("foldlink_stage_duration_seconds_count", method="ScreenProteins") > 3


def test_over_grpc_the_gateway_matches_the_files_and_refuses_bad_specs(server, tmp_path):
    files = sorted(save(tmp_path, **PIECES).iterdir())
    spec = job_pb2.JobSpec(
        crosslinks=inline(table("A 7 B 8", "A 7 D 8").text),
        screen={"structures": [{"file": inline(path)} for path in files]},
    )
    stub = JobServiceStub(server.channel)

    checked = stub.CheckJob(job_pb2.CheckJobRequest(spec=spec)).screen
    name = stub.CreateJob(job_pb2.CreateJobRequest(spec=spec)).name
    *_, job = stub.WatchJob(job_pb2.WatchJobRequest(name=name))
    stub.DeleteJob(job_pb2.DeleteJobRequest(name=name))

    assert (checked.pairs_to_model, checked.missing) == (1, ["D"])
    assert (job.is_screen, job.result.screen.pairs, job.result.screen.modelled) == (True, 2, 1)
    spec.copies["A"] = 2
    request = job_pb2.CreateJobRequest(spec=spec)
    assert refusal(lambda: stub.CreateJob(request))[::2] == ("INVALID_ARGUMENT", "spec.copies")


def test_the_command_downloads_what_the_folder_lacks_and_a_job_can_be_fetched_again(
    server, database, tmp_path
):
    database.add("AF-P69905-F1", PIECES["A"])
    database.add("AF-P68871-F1", PIECES["B"])
    links = tmp_path / "links.csv"
    links.write_bytes(table("P69905 7 P68871 8").data)
    structures = save(tmp_path / "structures", P68871=PIECES["B"])

    def run(*words):
        done = CliRunner().invoke(main, [*map(str, words), "--server", server.address])
        assert done.exit_code == 0, done.output
        return done.output

    said = run(
        "screen",
        "--crosslinks",
        links,
        "--structures",
        structures,
        "--alphafold-db",
        "-o",
        tmp_path / "a",
    )
    name = run("jobs", "list").split()[0]
    run("jobs", "watch", name, "-o", tmp_path / "b")
    run("jobs", "delete", name)

    assert "leave this machine" in said
    assert all("P69905" in path for path in database.asked)
    screen = foldlink.read_screen(tmp_path / "b")
    assert [p.structure for p in screen.proteins] == ["P68871.pdb", "AF-P69905-F1-model_v6.cif"]
    assert (screen.folder / screen.pairs[0].folder / "report.html").is_file()


def test_a_row_of_a_batch_can_be_a_screen(server, tmp_path):
    save(tmp_path / "models", **PIECES)
    (tmp_path / "links.csv").write_bytes(table("A 7 B 8", "A 7 D 8").data)
    (tmp_path / "batch.csv").write_text(
        "name,structures,inputs,crosslinks,copies\n"
        "study,models,,links.csv,\n"
        "complex,,models/A.pdb;models/B.pdb,links.csv,\n"
        "files,models/A.pdb;models/B.pdb,,links.csv,\n"
        "copies,models,,links.csv,A=2\n"
    )
    given = {"output": tmp_path / "out", "effort": "fast", "models": 1, "notify": [].extend}

    with foldlink.Client(server.address) as client:
        rows = client.batch(tmp_path / "batch.csv", **given)
        for job in list(client.list_jobs()):
            client.delete(job.name)
        assert client.batch(tmp_path / "batch.csv", **given) == rows
        assert not list(client.list_jobs())

    study, single, files, copies = rows
    assert study.verdict == "Linked pairs: 2. Modelled: 1. Likely bind: 0."
    assert (tmp_path / "out/study/pairs/A+B/report.html").is_file()
    assert single.status == "succeeded"
    assert "go under inputs" in files.error
    assert "copies does not apply to a screen" in copies.error


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_screen_that_is_killed_halfway_keeps_its_work_and_gives_the_same_pairs(server, tmp_path):
    given = write_grid_study(tmp_path)
    output, calls = tmp_path / "out", {}

    command = [sys.executable, "-m", "tests.screen.stop_halfway", *given.values(), output]
    with psutil.Popen(command, stdout=subprocess.PIPE, cwd=ROOT) as run:
        before = json.loads(run.stdout.readline())
        run.suspend()  # Or it would restart its servers.
        servers = run.children(recursive=True)
        for process in (*servers, run):
            process.kill()
    until(lambda: all(map(has_ended, servers)))
    assert not (output / "pairs.csv").exists()
    foldlink.screen(**given, output=output, watch=lambda job: calls.update(finished_calls(job)))

    assert len(calls) == 4
    assert len(before) >= 2
    assert before.items() <= calls.items()  # A call that ran again would have another time.
    with foldlink.Client(server.address) as client:
        client.screen(**given, output=tmp_path / "whole")
        client.delete(next(client.list_jobs()).name)
    assert (output / "pairs.csv").read_text() == (tmp_path / "whole/pairs.csv").read_text()
    assert not (output / ".screen/state").exists()
