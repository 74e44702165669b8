"""Channels to a server: in the clear only on this machine, and always with a deadline."""

import ipaddress
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import grpc

from foldlink.core.errors import InputError
from foldlink.core.limits import MIB
from foldlink.core.settings import Settings, read_setting_file

# gRPC writes lines of its own to standard error, as when a server hangs up. What matters of them
# arrives as an error too. It reads this variable when the first channel or server is made.
os.environ.setdefault("GRPC_VERBOSITY", "NONE")

Metadata = tuple[tuple[str, str], ...]

# Room for 20 inline subunits and a table, or for the scores of the longest table.
MESSAGE_SIZE = ("grpc.max_receive_message_length", 32 * MIB)
PING_SECONDS = 30
_OPTIONS = (
    MESSAGE_SIZE,
    # A proxy named in the environment would otherwise be sent the sequences.
    ("grpc.enable_http_proxy", 0),
    # Pings notice a machine that vanished in the middle of a silent call.
    ("grpc.keepalive_time_ms", 1000 * PING_SECONDS),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.initial_reconnect_backoff_ms", 200),
    ("grpc.max_reconnect_backoff_ms", 1000),
    ("grpc.use_local_subchannel_pool", 1),
)
_UNARY_SECONDS = 900.0


def split_address(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    if not (host and port.isdecimal() and int(port) < 2**16):
        raise InputError(f"{address!r} is not an address such as 127.0.0.1:50051")
    return host.strip("[]"), int(port)


def join_address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def token_file(settings: Settings, address: str) -> Path:
    """Where a loopback server leaves the token that it made up, for its own user to find."""
    host, port = split_address(address)
    name = str(port) if host in ("localhost", "127.0.0.1", "::1") else f"{host}_{port}"
    return settings.home.absolute() / "tokens" / name


@dataclass(frozen=True)
class Endpoint:
    address: str
    settings: Settings
    host_name: str = ""  # What the server's certificate must say, if the address was resolved.

    def open(self) -> grpc.Channel:
        """Return a channel that adds the token, and a deadline to calls that have none."""
        if credentials := self._credentials():
            channel = grpc.secure_channel(self.address, credentials, self._options())
        else:
            channel = grpc.insecure_channel(self.address, self._options())
        return grpc.intercept_channel(channel, _Defaults(self))

    def open_async(self) -> grpc.aio.Channel:
        """Return a channel whose calls must each be given `metadata` and a deadline."""
        if credentials := self._credentials():
            return grpc.aio.secure_channel(self.address, credentials, self._options())
        return grpc.aio.insecure_channel(self.address, self._options())

    def metadata(self) -> Metadata:
        if self.address.startswith("unix:"):
            return ()
        token = self.settings.token.get_secret_value().strip() if self.settings.token else ""
        if not (token.isascii() and token.isprintable()):
            raise InputError("FOLDLINK_TOKEN must be one line of ASCII")
        if not token and is_loopback(split_address(self.address)[0]):
            # Read at every call, since a restarted server has a new one.
            with suppress(OSError):
                token = token_file(self.settings, self.address).read_text()
        return (("authorization", f"Bearer {token}"),) if token else ()

    def _credentials(self) -> grpc.ChannelCredentials | None:
        if self.address.startswith("unix:"):
            return None
        if is_loopback(split_address(self.address)[0]) and not self.settings.tls_ca:
            return None
        roots, key, certificate = (
            read_setting_file(self.settings, name)
            for name in ("tls_ca", "client_key", "client_cert")
        )
        if bool(key) != bool(certificate):
            raise InputError("FOLDLINK_CLIENT_CERT and FOLDLINK_CLIENT_KEY go together")
        return grpc.ssl_channel_credentials(roots, key, certificate)

    def _options(self) -> list[tuple[str, Any]]:
        named = [("grpc.ssl_target_name_override", self.host_name)] if self.host_name else []
        return [*_OPTIONS, *named]


class _Defaults(
    grpc.UnaryUnaryClientInterceptor,
    grpc.UnaryStreamClientInterceptor,
    grpc.StreamUnaryClientInterceptor,
    grpc.StreamStreamClientInterceptor,
):
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint

    def intercept_unary_unary(
        self, continuation: Callable[..., Any], client_call_details: Any, request: Any
    ) -> Any:
        return continuation(self._complete(client_call_details, _UNARY_SECONDS), request)

    def intercept_unary_stream(
        self, continuation: Callable[..., Any], client_call_details: Any, request: Any
    ) -> Any:
        seconds = 3600 * self._endpoint.settings.call_hours
        return continuation(self._complete(client_call_details, seconds), request)

    intercept_stream_unary = intercept_stream_stream = intercept_unary_stream  # type: ignore[assignment]

    def _complete(self, details: Any, seconds: float) -> Any:
        metadata = (*(details.metadata or ()), *self._endpoint.metadata())
        return details._replace(timeout=details.timeout or seconds, metadata=metadata)
