"""What a server gives each service that it runs."""

import threading
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import grpc

from foldlink.core.settings import Settings
from foldlink.formats.database import Database
from foldlink.runtime.access import Gate
from foldlink.runtime.allowance import Allowance
from foldlink.runtime.artifacts import ArtifactStore, Storage
from foldlink.v1.worker_pb2 import Worker


@dataclass(frozen=True, kw_only=True)
class Host:
    """The gRPC server, and all that its services share."""

    server: grpc.Server
    settings: Settings
    gate: Gate
    allowance: Allowance
    storage: Storage
    databases: Mapping[str, Database]
    tier_addresses: Mapping[str, list[str]]
    warms_up: bool = False  # Whether services load all that they need before they serve.
    id: str = field(default_factory=lambda: uuid.uuid4().hex)  # New at every start.
    workers: dict[str, Callable[[], Worker]] = field(default_factory=dict)
    stopping: threading.Event = field(default_factory=threading.Event)
    # Each is given the seconds of grace, and returns when its own work has ended.
    drains: list[Callable[[float], None]] = field(default_factory=list)

    def store(self, context: grpc.ServicerContext) -> ArtifactStore:
        """Return the artifacts that this call may touch."""
        return self.storage.of(self.gate.identify(context).owner)


# Adds a service to a host's server, and returns its full name.
Registration = Callable[[Host], str]
