"""What several test modules need: paths, the command, and servers in processes of their own."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import grpc
import numpy as np
import pytest
import requests
from google.rpc import error_details_pb2
from grpc_status import rpc_status
from prometheus_client.parser import text_string_to_metric_families

from foldlink.core.engines import installed_engines
from foldlink.core.structure import alpha_carbons
from foldlink.formats.coordinates import read_structure
from foldlink.formats.files import InputFile
from foldlink.v1.common_pb2 import Input

ROOT = Path(__file__).resolve().parents[1]
EXAMPLE = ROOT / "examples/haemoglobin"
STRUCTURES = [EXAMPLE / "HBA.pdb", EXAMPLE / "HBB.pdb"]
LINKS = EXAMPLE / "crosslinks.csv"
GLOBINS = EXAMPLE / "globins45.fasta"
# The first two helices of haemoglobin α: short enough to fold in a moment.
PEPTIDE = "VLSPADKTNVKAAWGKVGAHAGEYGAEALERMFLS"
HEADER = "protein1,residue1,protein2,residue2,linker,max_distance\n"
FOLDLINK = [sys.executable, "-m", "foldlink"]


def shared(path):
    found = ROOT.parent / "shared/data" / path
    if not found.exists():
        pytest.skip(f"needs ../shared/data/{path}")
    return found


def program(name):
    return shutil.which(name) or pytest.skip(f"needs the program {name}")


def pyrosetta(*values):
    """Make a test's parameters skip without PyRosetta."""
    absent = pytest.mark.skipif("rosetta" not in installed_engines(), reason="needs PyRosetta")
    return pytest.param(*values, marks=[pytest.mark.pyrosetta, absent])


def text_file(name, text, encoding="utf-8"):
    return InputFile(name, text.encode(encoding))


def inline(source, filename=""):
    if isinstance(source, Path):
        return Input(filename=source.name, content=source.read_bytes())
    return Input(filename=filename, content=source.encode())


def traces(path):
    """Return each chain's Cα coordinates."""
    chains = {}
    for site, position in alpha_carbons(read_structure(InputFile.load(path))).items():
        chains.setdefault(site.chain, []).append(position)
    return {name: np.array(positions) for name, positions in chains.items()}


def foldlink(*arguments, cwd=None, **variables):
    command = [*FOLDLINK, *map(str, arguments)]
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    return subprocess.run(command, capture_output=True, text=True, cwd=cwd, env=environment)


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return value


@dataclass
class Running:
    process: subprocess.Popen
    state: Path
    address: str
    metrics_url: str
    channel: grpc.Channel

    def metric(self, name, **labels):
        families = text_string_to_metric_families(requests.get(self.metrics_url, timeout=30).text)
        return sum(
            sample.value
            for family in families
            for sample in family.samples
            if sample.name == name and labels.items() <= sample.labels.items()
        )


@contextmanager
def serving(state, *arguments, listen="127.0.0.1:0", **variables):
    command = [*FOLDLINK, "serve", *map(str, arguments), *(["--listen", listen] if listen else [])]
    environment = os.environ | {"FOLDLINK_STATE": str(state)} | variables
    with (
        tempfile.NamedTemporaryFile() as log,
        subprocess.Popen(command, stderr=log, env=environment) as process,
    ):

        def announced():
            text = Path(log.name).read_text()
            assert process.poll() is None, text
            return re.search(r"Serving .* at (\S+)\nMetrics at (\S+)\n", text)

        try:
            address, metrics_url = until(announced).groups()
            with grpc.insecure_channel(address) as channel:
                yield Running(process, state, address, metrics_url, channel)
        finally:
            process.terminate()
        logged = Path(log.name).read_text()
        assert "Traceback" not in logged, logged


def result_of(stream):
    *progress, last = stream
    assert all(event.HasField("progress") for event in progress)
    assert last.HasField("result")
    return last.result


def refusal(call):
    """Run a call that must fail. Return its code, reason, field and message."""
    with pytest.raises(grpc.RpcError) as caught:
        call()
    status = rpc_status.from_call(caught.value)
    info, request = error_details_pb2.ErrorInfo(), error_details_pb2.BadRequest()
    for detail in status.details:
        detail.Unpack(info)
        detail.Unpack(request)
    field = request.field_violations[0].field if request.field_violations else ""
    return caught.value.code().name, info.reason, field, status.message
