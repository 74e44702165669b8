"""A gRPC server with what every Foldlink server offers: artifacts, health and reflection."""

import ipaddress
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import filelock
import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from foldlink.client.wire import MESSAGE_SIZE
from foldlink.core.errors import FoldlinkError, InputError
from foldlink.core.settings import TIERS, Settings
from foldlink.runtime.artifacts import ArtifactServicer, ArtifactStore
from foldlink.runtime.interceptor import Interceptor
from foldlink.v1.artifact_pb2_grpc import add_ArtifactServiceServicer_to_server

_THREADS = 256  # Most wait on streams; slots limit the computing.
_SOCKET_PATH_BYTES = 103  # The shorter of Linux's and macOS's limits.


@dataclass(frozen=True, kw_only=True)
class Host:
    """What a server gives each service that it runs."""

    server: grpc.Server
    settings: Settings
    store: ArtifactStore
    databases: Mapping[str, Path]
    tier_addresses: Mapping[str, list[str]]


# Adds a service to a host's server, and returns its full name.
Registration = Callable[[Host], str]


class Server:
    def __init__(
        self,
        services: Mapping[str, Registration],
        settings: Settings,
        listen: str | None,
        databases: Mapping[str, Path],
    ) -> None:
        """Run `services` at `listen`, or else on a socket for each in the state folder."""
        settings.state_folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._server = grpc.server(
            ThreadPoolExecutor(_THREADS),
            interceptors=[Interceptor()],
            options=[MESSAGE_SIZE, ("grpc.so_reuseport", 0)],
        )
        self._locks: list[filelock.BaseFileLock] = []
        wanted = [listen] if listen else [settings.socket_address(name) for name in services]
        self.addresses = [self._bind(address) for address in wanted]
        if "gateway" in services:
            self._claim(settings.state_folder / "jobs", "keeps its jobs in")
        host = Host(
            server=self._server,
            settings=settings,
            store=ArtifactStore(settings.state_folder),
            databases=databases,
            tier_addresses={
                tier: self.addresses[:1] if tier in services else settings.tier_addresses(tier)
                for tier in TIERS
            },
        )
        add_ArtifactServiceServicer_to_server(ArtifactServicer(host.store), self._server)
        names = ["foldlink.v1.ArtifactService", *(add(host) for add in services.values())]
        self._health = health.HealthServicer()
        for name in names:
            self._health.set(name, health_pb2.HealthCheckResponse.SERVING)
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        names += [health.SERVICE_NAME, reflection.SERVICE_NAME]
        reflection.enable_server_reflection(names, self._server)
        self._server.start()

    def stop(self, grace: float) -> None:
        """Refuse new calls, give running ones `grace` seconds, and cancel the rest."""
        self._health.enter_graceful_shutdown()
        self._server.stop(grace).wait()
        for lock in self._locks:
            lock.release()

    def _bind(self, address: str) -> str:
        if address.startswith("unix:"):
            path = Path(address.removeprefix("unix:")).absolute()
            if len(bytes(path)) > _SOCKET_PATH_BYTES:
                raise InputError(f"{path} is too long for a socket; give --listen a shorter path")
            # gRPC would silently take over the socket of a running server.
            self._claim(path, "listens on")
        else:
            host, _ = split_address(address)
            require_loopback(host)
        try:
            port = self._server.add_insecure_port(address)
        except RuntimeError:
            raise FoldlinkError(f"cannot listen on {address}; is it in use?") from None
        return address if address.startswith("unix:") else f"{address.rpartition(':')[0]}:{port}"

    def _claim(self, path: Path, use: str) -> None:
        self._locks.append(filelock.FileLock(f"{path}.lock", timeout=0, thread_local=False))
        try:
            self._locks[-1].acquire()
        except filelock.Timeout:
            raise FoldlinkError(f"another Foldlink server {use} {path}") from None


def split_address(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    if not (host and port.isdecimal() and int(port) < 2**16):
        raise InputError(f"{address!r} is not an address such as 127.0.0.1:50051")
    return host.strip("[]"), int(port)


def require_loopback(host: str) -> None:
    try:
        local = ipaddress.ip_address(host).is_loopback
    except ValueError:
        local = host == "localhost"
    if not local:
        raise InputError(
            f"{host} is open to other machines, and Foldlink has no encryption or login. Listen "
            "on 127.0.0.1 or a unix: socket, and reach that through SSH or a TLS proxy"
        )
