"""Servers started for one client, each in a process of its own and on a private socket."""

import shutil
import signal
import tempfile
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import filelock
import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

from foldlink.client.launching import Launch, Launcher
from foldlink.core.errors import FoldlinkError, InputError
from foldlink.core.names import safe_stems
from foldlink.core.settings import TIERS, Settings
from foldlink.formats.database import find_database, register, registered
from foldlink.wire.channels import Endpoint

_START_SECONDS = 300.0
_REFUSED = 2  # The exit status of a command whose input or settings are at fault.

# Private servers share nothing with a cluster that the same shell is set up for.
_NOT_INHERITED = ("database", "postgres_url", "artifacts", "tokens")
_WATCH_SECONDS = 0.5
_LOOK_SECONDS = 0.02  # For the socket of a server that is starting.


class LocalServices:
    """Their jobs and artifacts last until `close`, unless they are given a folder for their state.

    So clients never run each other's jobs.
    """

    def __init__(self, settings: Settings, state: Path | None, msa_server: str | None) -> None:
        runs = settings.home.absolute() / "runs"
        runs.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(runs / "lock"):
            _remove_abandoned(runs)
            self._run = Path(tempfile.mkdtemp(dir=runs))
            self._in_use = filelock.FileLock(self._run / "in-use", thread_local=False)
            self._in_use.acquire()
        self._settings = settings.model_copy(update={"state": state or self._run})
        shutil.rmtree(self._settings.databases_folder, ignore_errors=True)
        self._settings.databases_folder.mkdir(parents=True)
        # Not under the state folder, whose path may pass the 100 bytes that a socket's can have.
        sockets = Path(tempfile.mkdtemp(prefix="foldlink-"))
        (self._run / "sockets").symlink_to(sockets)
        self._launch = Launch(self._run, sockets, msa_server)
        self._launcher: Launcher | None = None
        self._started: list[str] = []
        self._databases: dict[str, str] = {}  # Names, by location.
        self._failure: FoldlinkError | None = None
        self._lock = threading.Lock()
        self._closed = threading.Event()

    def address(self, service: str) -> str:
        """Return where a service listens once it has started."""
        return self._launch.address(service)

    def add_database(self, given: str | Path) -> str:
        """Offer a database to the MSA server, and return the name by which to ask for it."""
        known = registered(self._settings.registry)
        if str(given) in known and not Path(given).is_file():
            return str(given)
        found = find_database(Path(given))
        with self._lock:
            if found.location not in self._databases:
                name = safe_stems([found.name])[0]
                while name in (*known, *self._databases.values()):
                    name += "+"
                register(self._settings.databases_folder, found.model_copy(update={"name": name}))
                self._databases[found.location] = name
            return self._databases[found.location]

    def identify_database(self, given: str) -> str:
        """Return what tells a database from others of its name, and from other versions of it."""
        known = registered(self._settings.registry)
        is_name = given in known and not Path(given).is_file()
        database = known[given] if is_name else find_database(Path(given))
        size = database.size if database.is_present else 0
        return f"{database.path.resolve()} {database.version} {size}"

    def start(self, services: Iterable[str]) -> None:
        """Start those that are not running, side by side, and wait until they answer."""
        with self._lock:
            if self._failure:
                raise self._failure
            if self._closed.is_set():
                return
            if not (launcher := self._launcher):
                launcher = self._launcher = Launcher(self._launch, self._variables())
                threading.Thread(target=self._supervise, daemon=True).start()
            elif not launcher.is_alive:  # Its servers have ended with it.
                launcher.close()
                launcher = self._launcher = Launcher(self._launch, self._variables())
                services, self._started = [*services, *self._started], []
            missing = [
                name
                for name in dict.fromkeys(services)
                if name not in self._started or launcher.status(name) is not None
            ]
            if missing:
                self._started = list(dict.fromkeys([*self._started, *missing]))
                launcher.start(missing)
            for name in missing:
                self._await(launcher, name)

    def close(self) -> None:
        """Stop the servers, and remove their sockets and any state of their own."""
        self._closed.set()
        self._stop_servers()
        self._in_use.release()
        shutil.rmtree(self._run, ignore_errors=True)
        shutil.rmtree(self._launch.sockets, ignore_errors=True)

    def _stop_servers(self) -> None:
        with self._lock:
            if self._launcher:
                self._launcher.close()

    def _supervise(self) -> None:
        """Restart a server that dies, such as for lack of memory. Its jobs wait for that."""
        while not self._closed.wait(_WATCH_SECONDS):
            try:
                self.start(self._started)
            except FoldlinkError as error:
                self._failure = error
                self._stop_servers()  # Whoever waits on one then asks for it again, and hears why.
                return

    def _variables(self) -> dict[str, str]:
        """Write the servers' settings as they read them."""
        values = self._settings.model_dump(exclude_none=True, exclude={"token"})
        values |= {f"{tier}_address": self.address(tier) for tier in TIERS}
        values |= dict.fromkeys(_NOT_INHERITED, "") | {"log_level": "warning"}
        if "retry_seconds" not in self._settings.model_fields_set:
            values["retry_seconds"] = 0  # A local disk has no outage to wait out.
        return {f"FOLDLINK_{key.upper()}": str(value) for key, value in values.items()}

    def _await(self, launcher: Launcher, service: str) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while (status := launcher.status(service)) is None and time.monotonic() < deadline:
            if self._launch.socket(service).exists():
                channel = Endpoint(self.address(service), self._settings).open()
                with channel, suppress(grpc.RpcError):
                    request = health_pb2.HealthCheckRequest()
                    health_pb2_grpc.HealthStub(channel).Check(request, timeout=5)  # type: ignore[attr-defined]
                    return
            if self._closed.wait(_LOOK_SECONDS):
                return
        log = self._launch.log(service if launcher.is_alive else "launcher")
        text = log.read_text(errors="replace") if log.exists() else ""
        said = text.strip().rpartition("\n")[2]
        if status == _REFUSED and said:
            raise InputError(said)
        cause = "; ".join(filter(None, [said, _describe_end(status)]))
        raise FoldlinkError(f"the {service} service did not start: {cause}")


def _describe_end(status: int | None) -> str:
    """Say what became of a server, from its `Popen.returncode`."""
    if status is None:
        return f"it had not answered after {_START_SECONDS:g} s"
    if status >= 0:
        return f"it ended with status {status}"
    name = next((known.name for known in signal.Signals if known == -status), "unnamed")
    hint = ", which the system sends when memory runs out" if -status == signal.SIGKILL else ""
    return f"it was ended by signal {-status} ({name}){hint}"


def _remove_abandoned(runs: Path) -> None:
    """Remove what clients that were killed left behind."""
    for marker in runs.glob("*/in-use"):
        with suppress(filelock.Timeout, OSError), filelock.FileLock(marker, timeout=0):
            with suppress(OSError):
                sockets = (marker.parent / "sockets").readlink()
                shutil.rmtree(sockets, ignore_errors=True)
            shutil.rmtree(marker.parent, ignore_errors=True)
