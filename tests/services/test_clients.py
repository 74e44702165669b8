"""The examples of docs/clients.md, run as written."""

import re
import shutil
import subprocess
import sys

import pytest

from tests.support import ROOT, program, traces


@pytest.fixture
def run(server, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    shutil.copytree(ROOT / "protos", tmp_path / "protos")
    page = (ROOT / "docs/clients.md").read_text().replace("50051", server.address.split(":")[1])

    def run(language, number):
        code = re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL)[number]
        shell = [sys.executable] if language == "python" else ["bash", "-eo", "pipefail"]
        return subprocess.check_output([*shell, "-c", code], cwd=tmp_path, text=True)

    return run


def test_python_with_private_servers(run, tmp_path):
    assert run("python", 0).endswith(" of 12\n")
    assert list(traces(tmp_path / "results/from-python/model_1.cif")) == ["A", "B"]


def test_python_with_a_server(run, tmp_path):
    assert run("python", 1) == "HBA + HBB\n"
    assert list(traces(tmp_path / "results/sample-17/model_1.cif")) == ["A", "B"]


def test_grpcurl(run, tmp_path):
    program("grpcurl"), program("jq")

    assert "rpc WatchJob" in run("sh", 0)
    assert list(map(len, traces(tmp_path / "model_1.pdb").values())) == [141, 146]


def test_node(run, tmp_path):
    program("npm")

    assert "of 12 crosslinks" in run("sh", 1)
    assert list(traces(tmp_path / "results/from-node/model_1.pdb")) == ["A", "B"]
