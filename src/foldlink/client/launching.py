"""The client's end of the launcher, the process that starts and stops its private servers.

A Python caller gets a new interpreter for it, whatever threads or connections it has. A command has
already imported most of what a server needs, so it forks itself if that is safe.
"""

import importlib
import os
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn, Self

STOP = "stop"
_MODULE = "foldlink.cli.launcher"
_INTERRUPTS = signal.SIGINT, signal.SIGTERM, signal.SIGHUP


@dataclass(frozen=True)
class Launch:
    """What a launcher and its client agree on: where its servers' files are, and their settings."""

    logs: Path
    sockets: Path
    msa_server: str | None

    @classmethod
    def from_arguments(cls, arguments: Sequence[str]) -> Self:
        logs, sockets, msa_server = arguments
        return cls(Path(logs), Path(sockets), msa_server or None)

    def arguments(self) -> list[str]:
        return [str(self.logs), str(self.sockets), self.msa_server or ""]

    def socket(self, service: str) -> Path:
        return self.sockets / service

    def address(self, service: str) -> str:
        return f"unix:{self.socket(service)}"

    def log(self, service: str) -> Path:
        return self.logs / f"{service}.log"

    def ending(self, service: str) -> Path:
        """A link whose target is the exit status of a server that has ended."""
        return self.sockets / f"{service}.ended"


_may_fork = threading.Event()


def allow_fork() -> None:
    """Let the first launcher be a fork of this process, which must not use gRPC before then."""
    _may_fork.set()


class Launcher:
    """A running launcher. It and its servers end with `close`, or when this process does."""

    def __init__(self, launch: Launch, variables: Mapping[str, str]) -> None:
        self._launch = launch
        forks = _may_fork.is_set() and _is_safe_to_fork()
        _may_fork.clear()
        theirs, ours = os.pipe()
        self._orders = os.fdopen(ours, "wb", buffering=0)
        self._process: subprocess.Popen[bytes] | _Fork
        with os.fdopen(theirs, "rb") as orders, launch.log("launcher").open("wb") as log:
            if forks:
                self._process = _fork(launch, variables, theirs, log.fileno())
                return
            # With no locale set, take paths for UTF-8.
            utf8 = {"PYTHONUTF8": "1"} if sys.getfilesystemencoding() == "ascii" else {}
            # In a session of its own, it is spared the Ctrl-C that the client handles.
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", _MODULE, *launch.arguments()],
                env={"OPENBLAS_THREAD_TIMEOUT": "20", **os.environ, **variables, **utf8},
                stdin=orders,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def start(self, services: Sequence[str]) -> None:
        """Ask for services that are not running, and return at once."""
        for service in services:
            self._launch.ending(service).unlink(missing_ok=True)
            self._launch.socket(service).unlink(missing_ok=True)
        self._order(" ".join(services))

    def status(self, service: str) -> int | None:
        """Return None while a service runs, and then its status as `Popen.returncode` gives it."""
        try:
            return int(self._launch.ending(service).readlink().name)
        except FileNotFoundError:
            return self._process.poll()

    def close(self) -> None:
        """Stop the servers, and wait until they have ended."""
        if not self._orders.closed:
            self._order(STOP)  # A process that the caller has forked would keep the pipe open.
            self._orders.close()
        self._process.wait()

    def _order(self, line: str) -> None:
        with suppress(BrokenPipeError):  # `status` then tells.
            self._orders.write(f"{line}\n".encode())


class _Fork:
    """A forked child, with the methods of `subprocess.Popen` that are needed."""

    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._status: int | None = None

    def poll(self, options: int = os.WNOHANG) -> int | None:
        if self._status is None:
            try:
                ended, status = os.waitpid(self._pid, options)
            except ChildProcessError:  # The system reaps children where SIGCHLD is ignored.
                ended, status = self._pid, 0
            self._status = os.waitstatus_to_exitcode(status) if ended else None
        return self._status

    def wait(self) -> None:
        self.poll(0)


def _is_safe_to_fork() -> bool:
    """Another thread may hold a lock, which a fork would keep locked for ever."""
    is_alone = threading.active_count() == 1
    return sys.platform == "linux" and is_alone and sys.getfilesystemencoding() != "ascii"


def _fork(launch: Launch, variables: Mapping[str, str], orders: int, log: int) -> _Fork:
    # An interrupt must not reach the fork while it would still clean up after the command.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, _INTERRUPTS)
    try:
        if not (pid := os.fork()):
            _detach_and_run(launch, variables, orders, log)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    return _Fork(pid)


def _detach_and_run(
    launch: Launch, variables: Mapping[str, str], orders: int, log: int
) -> NoReturn:
    """Make a fork like a new process: without the command's terminal, files, locks and handlers."""
    status = 1
    try:
        os.setsid()
        for number in _INTERRUPTS:
            signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _INTERRUPTS)
        os.dup2(orders, 0)
        os.dup2(log, 1)
        os.dup2(log, 2)
        # Replaced and not closed, so that no object of the command's can touch a later file.
        nothing = os.open(os.devnull, os.O_RDWR)
        for descriptor in {int(p.name) for p in Path("/proc/self/fd").iterdir()} - {
            0,
            1,
            2,
            nothing,
        }:
            os.dup2(nothing, descriptor, inheritable=False)
        sys.stdout, sys.stderr = (
            os.fdopen(k, "w", 1, "utf-8", "backslashreplace", closefd=False) for k in (1, 2)
        )
        os.environ.update(variables)
        importlib.import_module(_MODULE).run(launch)
        status = 0
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(status)
