import json
import os
import re
import shlex
import signal
import subprocess
from pathlib import Path

import psutil
import pytest

from tests.support import (
    FOLDLINK,
    GLOBINS,
    HEADER,
    LINKS,
    PEPTIDE,
    STRUCTURES,
    foldlink,
    traces,
    until,
)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "q.fasta").write_text(f">Q\n{PEPTIDE}\n")
    (tmp_path / "two.fasta").write_text(f">x\n{PEPTIDE}\n>y\n{PEPTIDE}\n")
    (tmp_path / "q.a3m").write_text(f">Q\n{PEPTIDE}\n>hit\n-{PEPTIDE[1:]}\n")
    (tmp_path / "far.csv").write_text(HEADER + "x,933,y,7,DSS,30\n")
    (tmp_path / "full").mkdir()
    (tmp_path / "full/thesis.txt").write_text("precious")
    return tmp_path


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("predict q.fasta -o out", "Give an alignment (.a3m) in its place, or --database"),
        ("predict absent.fasta -o out", "cannot read absent.fasta"),
        ("predict two.fasta --single-sequence -o out", "needs --crosslinks"),
        ("predict two.fasta --crosslinks far.csv -o out", "line 2: x has no residue 933"),
        ("predict q.fasta --database absent -o out", "cannot read the database absent"),
        ("predict q.fasta --database far.csv -o out", "is not plain FASTA"),
        ("predict q.a3m --weights full -o out", "--weights full has no model.xaa.index"),
        ("predict q.a3m --single-sequence -o out", "an alignment is always used whole"),
        ("check --crosslinks far.csv --linker glue", "'glue' is unknown"),
        ("predict q.a3m -o full", "full already exists"),
        ("predict q.a3m -o q.fasta/out", "cannot write to q.fasta/out"),
        ("predict q.a3m --models 0 -o out", "models 0 is not between 1 and 100"),
        ("search two.fasta --database q.fasta -o out", "expected one sequence, found 2"),
        ("search q.fasta --database two.fasta -o two.fasta", "is one of the inputs"),
        ("geometry q.fasta -o out", "--single-sequence"),
        ("fold far.csv q.fasta -o out", "far.csv: this is not a readable .npz"),
        ("assemble q.fasta --crosslinks far.csv -o out", "q.fasta is not a structure"),
        (
            "predict two.fasta --crosslinks far.csv --iterations 5 -o out",
            "needs --method improvised",
        ),
        ("predict q.a3m --candidate two.fasta --crop 9 -o out", "crop 9 is not between 64"),
        (
            "predict q.fasta --database q.fasta --msa-server http://127.0.0.1:9 -o out",
            "cannot go with",
        ),
        ("batch far.csv -o out", "no header has the column name"),
        ("database add ../x q.fasta --version 1", "cannot be a name"),
        ("train full -o out", "holds no alignment"),
        ("check far.csv", "this is not FASTA"),
        ("serve msa --listen 50051", "not an address"),
    ],
)
def test_bad_input_gets_one_message_status_2_and_no_output(folder, command, cause):
    before = {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}

    done = foldlink(*shlex.split(command), cwd=folder)

    (message,) = done.stderr.splitlines()
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in message
    assert {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")} == before


def test_check_reports_inputs_links_and_cost(folder):
    rows = "Q,7,HBB,8,DSS\nHBB,8,Q,7,DSS\nQ,7,albumin,3,DSS\n"
    (folder / "links.csv").write_text(HEADER + rows)
    command = ("check", "q.a3m", STRUCTURES[1], "--crosslinks", "links.csv")

    found = json.loads(foldlink(*command, "--json", cwd=folder).stdout)

    assert {"kind": "alignment", "rows": 2, "columns": 35}.items() <= found["inputs"][0].items()
    assert found["crosslinks"]["links"] == 2
    assert found["crosslinks"]["fates"] == {"used": 1, "duplicate": 1, "other protein": 1}
    assert found["estimate"]["seconds"] > 0
    assert "1 other protein (line 4)" in foldlink(*command, cwd=folder).stdout


def test_score_measures_links_in_a_structure(folder, server):
    (folder / "links.csv").write_text(HEADER + "A,7,A,11,DSS\nA,16,A,90,,12\nA,11,A,7,DSS\n")

    done = foldlink(
        "score", STRUCTURES[0], "--crosslinks", folder / "links.csv", "--server", server.address
    )

    assert re.search(r"3 +A:16 +A:90 +12 +[\d.]+ +[\d.]+ +violated", done.stdout), done.stderr
    assert "1 of 2 crosslinks are within their bound." in done.stdout


def test_the_tiers_one_by_one_give_the_models_of_one_remote_job(folder, weights, server):
    for command in (
        ("search", "q.fasta", "--database", GLOBINS, "--candidates", "all", "-o", "found.a3m"),
        ("geometry", "found.a3m", "all", "--weights", weights, "-o", "new/q.npz"),
        ("fold", "new/q.npz", "q.fasta", "--models", 2, "-o", "steps"),
        ("predict", "q.fasta", "--database", "globins", "--server", server.address, "-o", "whole"),
    ):
        if "all" in command[:3]:
            command = (*command[:2], *folder.glob("all/*.a3m"), *command[3:])
        done = foldlink(*command, cwd=folder)
        assert done.returncode == 0, done.stderr

    assert (folder / "whole/chains/Q.a3m").read_bytes() in map(
        Path.read_bytes, folder.glob("all/*")
    )
    assert (folder / "steps/model_2.cif").read_bytes() == (
        folder / "whole/model_2.cif"
    ).read_bytes()
    assert [len(list(folder.glob(f"{name}/model_*.pdb"))) for name in ("steps", "whole")] == [2, 5]
    assert list(traces(folder / "whole/model_1.pdb")) == ["Q"]


def test_a_poor_single_sequence_model_looks_poor(folder, server):
    (folder / "junk.fasta").write_text(">junk\nSGPQGSPGNQGSSGPPGKQGESGNPGSDGQPGSTG\n")
    (folder / "out").mkdir()

    done = foldlink(
        *("predict", "../junk.fasta", "--single-sequence", "-o", "."),
        cwd=folder / "out",
        FOLDLINK_SERVER=server.address,
        FOLDLINK_DATABASE="globins",
    )

    assert "junk: do not trust this fold" in done.stdout
    assert (folder / "out/chains/junk.a3m").read_text().count(">") == 1


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_job_leaves_no_process_or_folder(tmp_path, number):
    home = tmp_path / "home"
    arguments = ["assemble", *STRUCTURES, "--crosslinks", LINKS, "--effort", "paper", "-o", "out"]
    with subprocess.Popen(
        [*FOLDLINK, *arguments],
        cwd=tmp_path,
        env=os.environ | {"FOLDLINK_HOME": str(home)},
        stderr=subprocess.PIPE,
        text=True,
    ) as command:
        until(lambda: len(list(home.glob("runs/*/artifacts/*/*"))) >= 5)  # Assembly has its inputs.
        servers = psutil.Process(command.pid).children(recursive=True)
        (sockets,) = [link.readlink() for link in home.glob("runs/*/sockets")]
        assert len(servers) == 3  # The launcher, the gateway and the assembly tier.
        assert not [c for s in servers for c in s.net_connections("inet")]

        command.send_signal(number)

        assert "Traceback" not in command.stderr.read()

    def ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    until(lambda: all(map(ended, servers)))
    assert [path.name for path in tmp_path.iterdir()] == ["home"]
    (tmp_path / "q.fa").write_text(f">q\n{PEPTIDE}\n")
    foldlink("search", "q.fa", "--database", GLOBINS, "-o", "x", cwd=tmp_path, FOLDLINK_HOME=home)
    assert not list(home.glob("runs/*/*"))
    assert not sockets.exists()
