"""What workflows need from their process. DBOS calls them with stored arguments alone."""

import asyncio
from dataclasses import dataclass

from dbos import DBOSClient

from foldlink.runtime.host import Host
from foldlink_gateway.scheduling.replicas import Pool
from foldlink_gateway.scheduling.watch import Watch
from foldlink_gateway.store.database import Database


@dataclass(frozen=True, kw_only=True)
class Gateway:
    host: Host
    database: Database
    queues: DBOSClient
    watch: Watch
    pools: dict[str, Pool]  # By tier.
    loop: asyncio.AbstractEventLoop  # Workflows run on it, and it alone changes the pools.


_gateways: list[Gateway] = []


def install(gateway: Gateway) -> None:
    _gateways[:] = [gateway]


def current() -> Gateway:
    return _gateways[0]
