"""What workflows need from their process. DBOS calls them with stored arguments alone."""

from foldlink.runtime.server import Host

_hosts: list[Host] = []


def install(host: Host) -> None:
    _hosts[:] = [host]


def host() -> Host:
    return _hosts[0]
