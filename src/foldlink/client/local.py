"""Servers started for one client, each in a process of its own and on a private socket."""

import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import filelock
import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

from foldlink.client.wire import CHANNEL_OPTIONS
from foldlink.core.errors import FoldlinkError
from foldlink.core.settings import TIERS, Settings
from foldlink.formats.database import check_database, database_name

_START_SECONDS = 300.0
_STOP_SECONDS = 10.0


class LocalServices:
    """Their jobs and artifacts last until `close`, so clients never run each other's jobs."""

    def __init__(self, settings: Settings) -> None:
        runs = settings.home.absolute() / "runs"
        runs.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(runs / "lock"):
            _remove_abandoned(runs)
            state = Path(tempfile.mkdtemp(dir=runs))
            self._in_use = filelock.FileLock(state / "in-use", thread_local=False)
            self._in_use.acquire()
        self._settings = settings.model_copy(update={"state": state})
        self._settings.databases_folder.mkdir()
        # Not under the state folder, whose path may pass the 100 bytes that a socket's can have.
        self._sockets = Path(tempfile.mkdtemp(prefix="foldlink-"))
        (state / "sockets").symlink_to(self._sockets)
        self._processes: dict[str, subprocess.Popen[bytes]] = {}
        self._databases: dict[Path, str] = {}
        self._lock = threading.Lock()

    def address(self, service: str) -> str:
        return f"unix:{self._sockets / service}"

    def add_database(self, path: Path) -> str:
        """Offer a FASTA file to the MSA server, and return the name by which to ask for it."""
        check_database(path)
        with self._lock:
            if path.resolve() not in self._databases:
                name = database_name(path)
                while name in self._databases.values():
                    name += "+"
                (self._settings.databases_folder / f"{name}.fasta").symlink_to(path.resolve())
                self._databases[path.resolve()] = name
            return self._databases[path.resolve()]

    def start(self, services: Iterable[str]) -> None:
        """Start those that are not running, side by side, and wait until they answer."""
        with self._lock:
            alive = {name for name, process in self._processes.items() if process.poll() is None}
            started = {name: self._spawn(name) for name in services if name not in alive}
            self._processes.update(started)
            for name in started:
                self._await(name)

    def close(self) -> None:
        for process in self._processes.values():
            if process.stdin:
                process.stdin.close()
        for process in self._processes.values():
            try:
                process.wait(_STOP_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
        self._in_use.release()
        shutil.rmtree(self._settings.state_folder, ignore_errors=True)
        shutil.rmtree(self._sockets, ignore_errors=True)

    def _spawn(self, service: str) -> subprocess.Popen[bytes]:
        values = self._settings.model_dump(exclude_none=True)
        values |= {f"{tier}_address": self.address(tier) for tier in TIERS}
        variables = {f"FOLDLINK_{key.upper()}": str(value) for key, value in values.items()}
        command = [sys.executable, "-P", "-m", "foldlink", "serve", service, "--attached"]
        command += ["--listen", self.address(service), "--metrics", "off"]
        with self._log(service).open("wb") as log:
            # The server ends when this pipe closes, so even a killed client leaves none behind.
            # In a session of its own, it is spared the Ctrl-C that the client handles.
            return subprocess.Popen(
                command,
                env=os.environ | variables | {"FOLDLINK_DATABASE": ""},
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def _await(self, service: str) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while self._processes[service].poll() is None and time.monotonic() < deadline:
            time.sleep(0.05)
            if (self._sockets / service).exists():
                channel = grpc.insecure_channel(self.address(service), CHANNEL_OPTIONS)
                with channel, suppress(grpc.RpcError):
                    request = health_pb2.HealthCheckRequest()
                    health_pb2_grpc.HealthStub(channel).Check(request, timeout=5)  # type: ignore[attr-defined]
                    return
        cause = self._log(service).read_text(errors="replace").strip().rpartition("\n")[2]
        raise FoldlinkError(f"the {service} service did not start: {cause}")

    def _log(self, service: str) -> Path:
        return self._settings.state_folder / f"{service}.log"


def _remove_abandoned(runs: Path) -> None:
    """Remove what clients that were killed left behind."""
    for marker in runs.glob("*/in-use"):
        with suppress(filelock.Timeout, OSError), filelock.FileLock(marker, timeout=0):
            with suppress(OSError):
                sockets = (marker.parent / "sockets").readlink()
                shutil.rmtree(sockets, ignore_errors=True)
            shutil.rmtree(marker.parent, ignore_errors=True)
