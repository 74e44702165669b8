"""The parent of a client's private servers. It imports what they share, and forks each of them.

It has one thread and never starts gRPC, so it stays safe to fork. `foldlink.client.launching` is
the other end: it writes a line with the names of services to start. When that pipe closes, they
all stop, so a client that is killed leaves none behind.
"""

import gc
import importlib
import os
import select
import signal
import sys
import time
import traceback
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from foldlink.cli.serve import run_services
from foldlink.cli.startup import exit_status, lasting_objects
from foldlink.client.launching import STOP, Launch
from foldlink.core.errors import FoldlinkError
from foldlink.core.settings import TIERS, load_settings

_WATCH_SECONDS = 0.1
_LOOK_SECONDS = 0.005  # For servers that have been told to stop.
_STOP_SECONDS = 10.0
_OBJECTS_BETWEEN_COLLECTIONS = 700  # Python's own, since a server's garbage may hold large arrays.


class _Servers:
    """The children of this process. Each ends when the pipe that is its input closes."""

    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self._running: dict[int, str] = {}  # By process ID.
        self._their_end, self._our_end = os.pipe()

    def start(self, services: Sequence[str]) -> None:
        """Start services side by side."""
        with lasting_objects():
            for module in _shared_modules(services):
                importlib.import_module(module)
        for service in services:
            if not (pid := os.fork()):
                self._become(service)
            self._running[pid] = service

    def note_ends(self) -> None:
        """Leave the exit status of each server that has ended where the client looks for it."""
        for pid, service in list(self._running.items()):
            ended, status = os.waitpid(pid, os.WNOHANG)
            if ended:
                del self._running[pid]
                with suppress(OSError):
                    # A link is made in one step, and needs no room on a full disk.
                    self._launch.ending(service).symlink_to(str(os.waitstatus_to_exitcode(status)))

    def stop(self) -> None:
        """Tell all to stop, and wait until they have."""
        os.close(self._our_end)
        deadline = time.monotonic() + _STOP_SECONDS
        while self._running:
            for pid, service in self._running.items():
                # One without a socket is still importing, and has nothing to clean up.
                if time.monotonic() > deadline or not self._launch.socket(service).exists():
                    os.kill(pid, signal.SIGKILL)
            time.sleep(_LOOK_SECONDS)
            self.note_ends()

    def _become(self, service: str) -> NoReturn:
        status = 1
        try:
            os.close(self._our_end)
            os.dup2(self._their_end, 0)
            with self._launch.log(service).open("wb") as log:
                os.dup2(log.fileno(), 1)
                os.dup2(log.fileno(), 2)
            _show_as(service)
            run_services(
                [service],
                load_settings(),
                listen=self._launch.address(service),
                msa_server=self._launch.msa_server,
                private=True,
            )
        except (FoldlinkError, OSError) as error:
            status = exit_status(error)
            print(error, file=sys.stderr, flush=True)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(status)


def run(launch: Launch) -> None:
    """Start the services that standard input names, and stop them when it ends."""
    _show_as("launcher")
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # If it were ignored, no status could be read.
    servers, unread = _Servers(launch), b""
    try:
        while True:
            if select.select([0], [], [], _WATCH_SECONDS)[0]:
                read = os.read(0, 4096)
                lines, _, unread = (unread + read).rpartition(b"\n")
                words = lines.decode().split()
                if not read or STOP in words:
                    return
                servers.start(words)
            servers.note_ends()
    finally:
        servers.stop()


def _shared_modules(services: Sequence[str]) -> list[str]:
    """Name the slow imports that several services have. They do the rest side by side."""
    if sys.platform != "linux":  # macOS's own libraries may not survive a fork.
        return []
    modules = ["foldlink.runtime.server"]
    if len(services) > 1:
        modules += ["scipy.spatial"]
    if {"gateway", "assembly"} <= set(services):
        modules += ["foldlink.molecule.domains", "foldlink.wire.screen"]
    if len(set(services) & set(TIERS)) > 1:
        modules += ["foldlink.core.compiled"]
    return modules


def _show_as(name: str) -> None:
    """Name this process for `top`, since all have the command line of the one they came from."""
    with suppress(OSError):
        Path("/proc/self/comm").write_text(f"fl-{name}")


if __name__ == "__main__":
    run(Launch.from_arguments(sys.argv[1:]))
