"""A gRPC server with what every Foldlink server offers: artifacts, health and reflection."""

import importlib
import tempfile
import threading
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import filelock
import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from foldlink.core.errors import FoldlinkError, InputError
from foldlink.core.settings import TIERS, Settings, read_setting_file
from foldlink.formats.database import Database
from foldlink.runtime.access import Gate
from foldlink.runtime.allowance import Allowance
from foldlink.runtime.artifacts import Storage
from foldlink.runtime.host import Host, Registration
from foldlink.runtime.interceptor import Interceptor
from foldlink.runtime.slots import WorkerServicer
from foldlink.runtime.sweeping import sweep_without_gateway
from foldlink.runtime.transfers import ArtifactServicer
from foldlink.v1.artifact_pb2_grpc import add_ArtifactServiceServicer_to_server
from foldlink.v1.worker_pb2_grpc import add_WorkerServiceServicer_to_server
from foldlink.wire.channels import (
    MESSAGE_SIZE,
    PING_SECONDS,
    is_loopback,
    join_address,
    split_address,
    token_file,
)

_THREADS = 1024  # Made as needed. Most wait on streams; slots limit the computing.
_SOCKET_PATH_BYTES = 103  # The shorter of Linux's and macOS's limits.
_LOCK_SECONDS = 5.0  # A server whose client was just killed takes a moment to end.
# Commands import these only when they come to need them.
_IMPORTED_LATE = [f"scipy.{part}" for part in ("cluster", "ndimage", "optimize", "spatial")]
_OPTIONS = (
    MESSAGE_SIZE,
    ("grpc.so_reuseport", 0),
    ("grpc.http2.min_ping_interval_without_data_ms", 1000 * PING_SECONDS // 3),
)


class Server:
    """A running gRPC server. It listens from the moment that it is made."""

    def __init__(
        self,
        services: Mapping[str, Registration],
        settings: Settings,
        *,
        listen: str | None,
        probes: str | None = None,
        databases: Mapping[str, Database],
        private: bool = False,
    ) -> None:
        """Run `services` at `listen`, or else on a socket for each in the state folder.

        A `private` server was started by its only client, whose errors may name local paths.
        One that answers `probes` does so only once its first call would be as quick as any.
        """
        settings.state_folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._settings, self._gate, allowance = settings, Gate(settings), Allowance(settings)
        self._held, self._private = ExitStack(), private
        self._server = grpc.server(
            ThreadPoolExecutor(_THREADS),
            interceptors=[Interceptor(self._gate, allowance)],
            options=_OPTIONS,
        )
        self.token_file: Path | None = None
        wanted = [listen] if listen else [settings.socket_address(name) for name in services]
        self.addresses = [self._bind(address) for address in wanted]
        if "gateway" in services and not settings.postgres_url:
            self._claim(settings.state_folder / "jobs", "keeps its jobs in", _LOCK_SECONDS)
        own = self._inner_address() if "gateway" in services and len(services) > 1 else ""
        self._host = host = Host(
            server=self._server,
            settings=settings,
            gate=self._gate,
            allowance=allowance,
            storage=Storage(settings, private=private),
            databases=databases,
            warms_up=bool(probes),
            tier_addresses={
                tier: [own] if tier in services else settings.tier_addresses(tier) for tier in TIERS
            },
        )
        for module in _IMPORTED_LATE if host.warms_up else ():
            importlib.import_module(module)
        add_ArtifactServiceServicer_to_server(ArtifactServicer(host), self._server)
        names = ["foldlink.v1.ArtifactService", *(add(host) for add in services.values())]
        if host.workers:
            add_WorkerServiceServicer_to_server(WorkerServicer(host), self._server)
            names.append("foldlink.v1.WorkerService")
        self._health = health.HealthServicer(experimental_non_blocking=False)
        for name in names:
            self._health.set(name, health_pb2.HealthCheckResponse.SERVING)
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        names += [health.SERVICE_NAME, reflection.SERVICE_NAME]
        reflection.enable_server_reflection(names, self._server)
        self._server.start()
        if "gateway" not in services:
            sweeping = host.storage, settings, host.stopping
            threading.Thread(target=sweep_without_gateway, args=sweeping, daemon=True).start()
        if probes:
            self._serve_probes(probes)

    def stop(self, grace: float) -> None:
        """Refuse new calls, give running ones `grace` seconds, and cancel the rest."""
        deadline = time.monotonic() + grace
        self._health.enter_graceful_shutdown()
        self._host.stopping.set()
        stopped = self._server.stop(grace)
        for drain in self._host.drains:
            drain(max(0.0, deadline - time.monotonic()))
        stopped.wait()
        self._held.close()

    def _bind(self, address: str) -> str:
        if address.startswith("unix:"):
            path = Path(address.removeprefix("unix:")).absolute()
            if len(bytes(path)) > _SOCKET_PATH_BYTES:
                raise InputError(f"{path} is too long for a socket; give --listen a shorter path")
            # gRPC would silently take over the socket of a running server.
            self._claim(path, "listens on", _LOCK_SECONDS if self._private else 0)
            _listen(self._server, address, None)
            return address
        host, _ = split_address(address)
        credentials = tls_credentials(self._settings)
        require_protection(host, tls=bool(credentials), logins=self._gate.has_credentials)
        address = join_address(host, _listen(self._server, address, credentials))
        if not self._gate.has_credentials:
            self.token_file = token_file(self._settings, address)
            self._gate.invent_token(self.token_file)
            self._held.callback(self.token_file.unlink, missing_ok=True)
        return address

    def _inner_address(self) -> str:
        """Where a gateway calls the tiers of its own process, with no need of credentials."""
        if self.addresses[0].startswith("unix:"):
            return self.addresses[0]
        folder = self._held.enter_context(tempfile.TemporaryDirectory(prefix="foldlink-"))
        return self._bind(f"unix:{folder}/tiers")

    def _serve_probes(self, address: str) -> None:
        """Offer health alone, in the clear, because Kubernetes' gRPC probes cannot speak TLS."""
        split_address(address)
        check = grpc.unary_unary_rpc_method_handler(
            self._health.Check,
            health_pb2.HealthCheckRequest.FromString,
            health_pb2.HealthCheckResponse.SerializeToString,
        )
        handlers = [grpc.method_handlers_generic_handler(health.SERVICE_NAME, {"Check": check})]
        server = grpc.server(ThreadPoolExecutor(2), handlers, options=[("grpc.so_reuseport", 0)])
        _listen(server, address, None)
        server.start()
        self._held.callback(server.stop, 0)

    def _claim(self, path: Path, use: str, patience: float) -> None:
        try:
            lock = filelock.FileLock(f"{path}.lock", timeout=patience, thread_local=False)
            self._held.enter_context(lock)
        except filelock.Timeout:
            raise FoldlinkError(f"another Foldlink server {use} {path}") from None


def tls_credentials(settings: Settings) -> grpc.ServerCredentials | None:
    """Return the server's TLS credentials, or None if the settings have none."""
    key, certificate, clients = (
        read_setting_file(settings, name) for name in ("tls_key", "tls_cert", "tls_client_ca")
    )
    if not (key or certificate or clients):
        return None
    if not (key and certificate):
        raise InputError("TLS needs both FOLDLINK_TLS_CERT and FOLDLINK_TLS_KEY")

    def current() -> grpc.ServerCertificateConfiguration:
        """Asked at every connection, so that a renewed certificate needs no restart."""
        pair = (read_setting_file(settings, name) or b"" for name in ("tls_key", "tls_cert"))
        return grpc.ssl_server_certificate_configuration([(next(pair), next(pair))], clients)

    return grpc.dynamic_ssl_server_credentials(current(), current, bool(clients))


def require_protection(host: str, *, tls: bool, logins: bool) -> None:
    """Raise InputError if other machines could reach `host` without both TLS and a login."""
    if not (is_loopback(host) or (tls and logins)):
        raise InputError(
            f"{host} is open to other machines, so it needs TLS (FOLDLINK_TLS_CERT and "
            "FOLDLINK_TLS_KEY) and credentials (FOLDLINK_TOKENS or FOLDLINK_TLS_CLIENT_CA)"
        )


def _listen(server: grpc.Server, address: str, credentials: grpc.ServerCredentials | None) -> int:
    try:
        if credentials:
            return server.add_secure_port(address, credentials)
        return server.add_insecure_port(address)
    except RuntimeError:
        doubt = ", and does the key fit the certificate" if credentials else ""
        raise FoldlinkError(f"cannot listen on {address}; is it in use{doubt}?") from None
