"""What several test modules need: paths, the command, and servers in processes of their own."""

import atexit
import itertools
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import grpc
import numpy as np
import pytest
import requests
from google.rpc import error_details_pb2
from grpc_health.v1 import health_pb2
from grpc_health.v1.health_pb2_grpc import HealthStub
from grpc_status import rpc_status
from prometheus_client.parser import text_string_to_metric_families

from foldlink.core.engines import installed_engines
from foldlink.core.settings import load_settings
from foldlink.core.structure import alpha_carbons
from foldlink.formats.coordinates import read_structure
from foldlink.formats.files import InputFile
from foldlink.v1.common_pb2 import Input
from foldlink.v1.job_pb2 import JOB_STATE_RUNNING
from foldlink.wire.channels import Endpoint
from scripts.reference_data import DATA
from tests.logs import keep, kept_log

ROOT = Path(__file__).resolve().parents[1]
EXAMPLE = ROOT / "examples/haemoglobin"
STRUCTURES = [EXAMPLE / "HBA.pdb", EXAMPLE / "HBB.pdb"]
LINKS = EXAMPLE / "crosslinks.csv"
GLOBINS = EXAMPLE / "globins45.fasta"
# The first two helices of haemoglobin α: short enough to fold in a moment.
PEPTIDE = "VLSPADKTNVKAAWGKVGAHAGEYGAEALERMFLS"
HEADER = "protein1,residue1,protein2,residue2,linker,max_distance\n"
FOLDLINK = [sys.executable, "-m", "foldlink"]
CHAIN_TIERS = ("msa", "inference", "folding")
_PORTS = itertools.cycle(range(20_000, 30_000))


def shared(path):
    found = DATA / path
    if not found.exists():
        pytest.skip(f"needs {path} in the data folder, FOLDLINK_DATA")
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
    done = subprocess.run(command, capture_output=True, text=True, cwd=cwd, env=environment)
    keep(f"stderr of foldlink {' '.join(command[len(FOLDLINK) :][:1])}", done.stderr)
    return done


def until(condition, seconds=120, pause=0.05):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(pause)
    return value


def metric_at(url, name, **labels):
    """Add up a server's samples of one metric that have these labels."""
    return sum(
        sample.value
        for family in text_string_to_metric_families(requests.get(url, timeout=30).text)
        for sample in family.samples
        if sample.name == name and labels.items() <= sample.labels.items()
    )


@dataclass
class Running:
    process: subprocess.Popen
    state: Path
    address: str
    metrics_url: str
    channel: grpc.Channel
    log: Path

    def logged(self):
        return [json.loads(line) for line in self.log.read_text().split("\n")[:-1]]

    def terminate(self):
        """Send SIGTERM, and return once the server takes no more calls."""

        def refuses():
            with suppress(grpc.RpcError):
                answer = HealthStub(self.channel).Check(health_pb2.HealthCheckRequest())
                return answer.status != health_pb2.HealthCheckResponse.SERVING
            return True

        self.process.terminate()
        until(refuses)

    def release(self, *sequences):
        """Let the stand-ins that have this state folder fold some `gated` sequences."""
        (self.state / "released").mkdir(exist_ok=True)
        for letters in sequences:
            (self.state / "released" / letters).touch()

    def metric(self, name, **labels):
        return metric_at(self.metrics_url, name, **labels)


@contextmanager
def serving(state, *arguments, listen="127.0.0.1:0", program=(*FOLDLINK, "serve"), **variables):
    command = [*program, *map(str, arguments), *(["--listen", listen] if listen else [])]
    given = {"FOLDLINK_STATE": state} | variables
    title = " ".join(["serve", *command[len(program) :]])
    environment = os.environ | {name: str(value) for name, value in given.items()}
    with (
        kept_log(f"stderr of {title}") as said,
        kept_log(f"log of {title}") as log,
        subprocess.Popen(command, stdout=log, stderr=said, env=environment) as process,
    ):

        def announced():
            text = Path(said.name).read_text()
            assert process.poll() is None, text
            return re.search(r"Serving .* at (\S+)\nMetrics at (\S+)\n", text)

        try:
            address, metrics_url = until(announced).groups()
            with Endpoint(address, load_settings()).open() as channel:
                yield Running(process, state, address, metrics_url, channel, Path(log.name))
        finally:
            process.send_signal(signal.SIGCONT)
            process.send_signal(signal.SIGINT)
        logged = Path(said.name).read_text() + Path(log.name).read_text()
        tracebacks = re.findall('(?s:Traceback.*)|.*"traceback".*', logged)
        assert not tracebacks, tracebacks


@contextmanager
def side_by_side(*managers):
    """Enter context managers in threads, so that their servers start at the same time."""
    with ExitStack() as stack, ThreadPoolExecutor(len(managers)) as threads:
        yield list(threads.map(stack.enter_context, managers))


def free_port():
    """Return a port that stays free, even while a server on it restarts.

    It lies below those that the system hands out. Its UDP twin keeps other tests away from it.
    """
    while True:
        address, twin = ("127.0.0.1", next(_PORTS)), socket.socket(type=socket.SOCK_DGRAM)
        with socket.socket() as probe, suppress(OSError):
            twin.bind(address)
            probe.bind(address)
            atexit.register(twin.close)
            return address[1]
        twin.close()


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


def make_old(state, hours=48):
    """Date every artifact in a state folder back, and return their paths."""
    paths = list(state.glob("artifacts/*/*"))
    for path in paths:
        os.utime(path, (time.time() - 3600 * hours,) * 2)
    return paths


def stand_in(state, *services, **variables):
    """Serve with tiers that compute nothing. See stand_in.py."""
    script = (sys.executable, "-P", str(ROOT / "tests/stand_in.py"))
    return serving(state, *(services or ("gateway", *CHAIN_TIERS)), program=script, **variables)


def tiers_at(address, tiers=CHAIN_TIERS):
    return {f"FOLDLINK_{tier.upper()}_ADDRESS": address for tier in tiers}


def numbered(number, tenths=0):
    """A sequence for this number alone, which a stand-in folds in so many tenths of a second."""
    return (
        "MPEQ" + f"{number:08}".translate(str.maketrans("0123456789", "ACDEFGHMNP")) + "W" * tenths
    )


def gated(number):
    """As `numbered`, but a stand-in goes on folding it until `Running.release` is called."""
    return f"{numbered(number)}WAIT"


def submit(client, letters, name="q", **options):
    quick = {"database": "db", "effort": "fast", "models": 1}
    return client.submit([text_file("q.fa", f">{name}\n{letters}\n")], **quick | options).name


def await_stage(client, name, word, state=JOB_STATE_RUNNING):
    until(lambda: any(word in s.title and s.state == state for s in client.get_job(name).stages))
