"""Local commands that are killed or interrupted, and what they leave behind."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from foldlink import Client
from foldlink.client.output import check_file, check_folder, staged
from foldlink.core.errors import InputError
from tests.support import FOLDLINK, LINKS, STRUCTURES, until

WRITER = """
import sys, pathlib
from foldlink.client.output import staged
with staged(pathlib.Path(sys.argv[1])) as draft:
    draft.mkdir()
    (draft / "model_1.cif").write_text("half")
    print(flush=True)
    sys.stdin.read()
"""
STUCK_GATEWAY = """
import os, sys
class Stuck:
    def find_spec(name, *_):
        if name == "foldlink_gateway":
            os.read(0, 1)
            os._exit(0)
sys.meta_path.insert(0, Stuck)
"""


@contextmanager
def writing(folder):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", WRITER, folder], **pipes) as writer:
        writer.stdout.readline()
        yield writer


@pytest.mark.parametrize("exists", [True, False])
def test_a_draft_is_cleared_once_its_writer_is_killed_and_not_before(tmp_path, exists):
    output = tmp_path / "out"
    if exists:
        output.mkdir()
    with writing(output) as writer:
        check_folder(output)
        assert list(tmp_path.rglob("model_1.cif"))
        writer.kill()

    check_folder(output)

    assert list(tmp_path.rglob("*")) == [output] * exists


def test_another_machines_draft_is_no_content_and_is_cleared_after_a_day(tmp_path):
    foreign = tmp_path / ".foldlink-elsewhere"
    (foreign / "draft").mkdir(parents=True)

    check_folder(tmp_path)
    with staged(tmp_path) as draft:
        draft.mkdir()
        (draft / "result.json").touch()
    assert foreign.exists()
    with pytest.raises(InputError, match="already exists"):
        check_folder(tmp_path)

    os.utime(foreign, (0, 0))
    check_file(tmp_path / "out.a3m", [])
    assert [path.name for path in tmp_path.iterdir()] == ["result.json"]


def test_a_users_own_folder_is_never_taken_for_a_draft(tmp_path):
    notes = tmp_path / ".foldlink-notes"
    notes.mkdir()
    (notes / "plan.txt").touch()
    os.utime(notes, (0, 0))

    check_folder(tmp_path / "out")

    assert (notes / "plan.txt").exists()


@contextmanager
def assembling(folder):
    """Run a command whose gateway never finishes starting."""
    (folder / "sitecustomize.py").write_text(STUCK_GATEWAY)
    paths = os.pathsep.join(filter(None, [str(folder), os.getenv("PYTHONPATH")]))
    words = ["assemble", *STRUCTURES, "--crosslinks", LINKS, "-o", folder / "out"]
    with subprocess.Popen(
        [*FOLDLINK, *words],
        env=os.environ | {"PYTHONPATH": paths},
        stderr=subprocess.PIPE,
        text=True,
    ) as command:

        def servers():
            found = {one.name(): one for one in psutil.Process(command.pid).children(True)}
            return {"fl-gateway", "fl-assembly"} <= set(found) and found

        yield command, until(servers, pause=0.01)


def test_a_server_that_is_killed_as_it_starts_is_reported_with_its_signal(tmp_path):
    with assembling(tmp_path) as (command, servers):
        servers["fl-gateway"].kill()
        said = command.stderr.read()

    assert command.returncode == 1
    assert "the gateway service did not start: it was ended by signal 9 (SIGKILL)" in said


def test_an_interrupt_during_start_up_shows_one_word_and_leaves_no_server(tmp_path):
    with assembling(tmp_path) as (command, servers):
        command.send_signal(signal.SIGINT)
        said = command.stderr.read()

    assert (command.returncode, said) == (130, "Cancelled.\n")
    assert not psutil.wait_procs(servers.values(), 30)[1]


def test_a_command_forks_its_servers_and_shares_no_file_with_them(tmp_path):
    with assembling(tmp_path) as (command, servers):
        lines = {tuple(server.cmdline()) for server in servers.values()}
        held = [Path(file.path).name for file in servers["fl-launcher"].open_files()]
        command.kill()

    assert lines == {tuple(map(str, command.args))}
    assert set(held) == {"launcher.log"}


def test_a_python_caller_is_never_forked_and_outlives_its_launcher():
    before = set(psutil.Process().children())
    with Client() as client:
        assert not list(client.list_jobs())
        (launcher,) = set(psutil.Process().children()) - before
        assert "foldlink.cli.launcher" in launcher.cmdline()

        launcher.kill()

        until(lambda: not launcher.is_running())
        assert not list(client.list_jobs())
    assert set(psutil.Process().children()) <= before


def test_grpc_prints_nothing_when_a_server_hangs_up_during_a_call(tmp_path):
    script = """
import sys, threading, grpc, foldlink.wire.channels
from concurrent.futures import ThreadPoolExecutor
called, stopped = threading.Event(), threading.Event()
wait = grpc.unary_unary_rpc_method_handler(lambda *_: called.set() or stopped.wait() and b"")
handlers = [grpc.method_handlers_generic_handler("Service", {"Wait": wait})]
server = grpc.server(ThreadPoolExecutor(1), handlers)
server.add_insecure_port(sys.argv[1])
server.start()
channel = grpc.insecure_channel(sys.argv[1])
call = channel.unary_unary("/Service/Wait").future(b"")
called.wait()
server.stop(0)
print(call.code().name)
stopped.set()
"""
    unset = {name: value for name, value in os.environ.items() if name != "GRPC_VERBOSITY"}

    done = subprocess.run(
        [sys.executable, "-c", script, f"unix:{tmp_path}/s"], capture_output=True, env=unset
    )

    assert done.stdout.strip() in (b"UNAVAILABLE", b"CANCELLED")
    assert done.stderr == b""
