"""`foldlink serve`."""

import importlib
import os
import queue
import signal
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import click

from foldlink.cli import options
from foldlink.cli.display import say
from foldlink.cli.startup import lasting_objects
from foldlink.core.errors import InputError
from foldlink.core.settings import SERVICES, Settings, load_settings
from foldlink.formats.database import (
    SERVER_NAME,
    Database,
    find_database,
    registered,
    server_database,
)
from foldlink.wire.channels import split_address


@click.command()
@click.argument("tiers", nargs=-1, type=click.Choice(SERVICES), metavar="[TIER]...")
@click.option(
    "--listen",
    envvar="FOLDLINK_LISTEN",
    metavar="HOST:PORT",
    help="An address, or unix:PATH. Beyond loopback it needs TLS and credentials.  "
    "[default: a socket that only you can open]",
)
@click.option(
    "--metrics",
    envvar="FOLDLINK_METRICS",
    default="127.0.0.1:0",
    metavar="HOST:PORT",
    help="Where Prometheus metrics are served, or 'off'.  [default: a free port on 127.0.0.1]",
)
@click.option(
    "--probes",
    envvar="FOLDLINK_PROBES",
    metavar="HOST:PORT",
    help="Also answer health checks, and nothing else, here without TLS. The server then loads "
    "its compiled loops and weights before it serves.",
)
@click.option(
    "--database",
    "databases",
    multiple=True,
    metavar="[NAME=]PATH",
    help="Offer a database beside the registered ones, under NAME or its stem. May be repeated.",
)
@options.local
def serve(
    tiers: tuple[str, ...],
    listen: str | None,
    metrics: str,
    probes: str | None,
    databases: tuple[str, ...],
    weights: Path | None,
    device: str | None,
    msa_server: str | None,
) -> None:
    """Run services until interrupted.

    TIER is gateway, msa, inference, folding or assembly. With none, all five run. SIGTERM lets
    running calls finish; Ctrl-C does not. Either way, a restarted gateway resumes its jobs.
    """
    settings = load_settings(weights=weights, device=device)
    names = [name for name in SERVICES if name in tiers or not tiers]
    given = {"weights": weights, "device": device, "database": databases, "msa-server": msa_server}
    options.name_unused_settings(given, names)
    entries = databases or tuple(filter(None, [os.getenv("FOLDLINK_DATABASE")]))
    run_services(
        names,
        settings,
        listen=listen,
        metrics=metrics,
        probes=probes,
        databases=entries,
        msa_server=msa_server,
    )


def run_services(
    names: Sequence[str],
    settings: Settings,
    *,
    listen: str | None,
    metrics: str = "off",
    probes: str | None = None,
    databases: Sequence[str] = (),
    msa_server: str | None = None,
    private: bool = False,
) -> NoReturn:
    """Serve until a signal comes. A `private` server also stops when its standard input closes."""
    # Imported here, so that the other commands start without loading what only servers need.
    with lasting_objects():
        import prometheus_client
        import threadpoolctl

        from foldlink.runtime import kernels, logs
        from foldlink.runtime.server import Server

    os.umask(0o077)  # Sockets, jobs and artifacts are for this user alone.
    logs.configure(settings.log_level)
    if settings.kernels:
        kernels.adopt(settings.kernels, settings.state_folder / "kernels")
    known = registered(settings.registry)
    offered = _name_databases([e for e in databases if e not in known and "msa" in names])
    if msa_server:
        offered[SERVER_NAME] = server_database(msa_server)
    exporter = None
    if metrics != "off":
        host, port = split_address(metrics)
        exporter, _ = prometheus_client.start_http_server(port, host)
    with lasting_objects():
        services = {n: importlib.import_module(f"foldlink_{n}.servicer").register for n in names}
    # Only the features are large enough to gain from BLAS threads, which spin while they wait.
    threadpoolctl.threadpool_limits(settings.threads if "inference" in names else 1)

    graces = queue.SimpleQueue[float]()  # Safe to fill from a signal handler.
    signal.signal(signal.SIGINT, lambda *_: graces.put(0.0))
    signal.signal(signal.SIGTERM, lambda *_: graces.put(0.0 if private else settings.drain_seconds))
    with lasting_objects():
        server = Server(
            services, settings, listen=listen, probes=probes, databases=offered, private=private
        )
    if private:
        threading.Thread(target=_stop_at_end_of_input, args=[graces], daemon=True).start()
    else:
        say(f"Serving {', '.join(names)} at {server.addresses[0]}")
    if exporter:
        say(f"Metrics at http://{metrics.rpartition(':')[0]}:{exporter.server_port}/metrics")
    if server.token_file:
        say(f"Callers need the token in {server.token_file}. Your own commands find it there.")
    grace = _await_stop(graces)
    signal.signal(signal.SIGINT, lambda *_: os._exit(130))
    server.stop(grace)
    # Jobs are durable, so nothing is left to save, and threads in a long solve need not be awaited.
    os._exit(0)


def _await_stop(graces: queue.SimpleQueue[float]) -> float:
    """The system may give a signal to any thread, but its handler runs only once this one wakes."""
    while True:
        with suppress(queue.Empty):
            return graces.get(timeout=1.0)


def _stop_at_end_of_input(graces: queue.SimpleQueue[float]) -> None:
    os.read(0, 1)
    graces.put(0.0)


def _name_databases(entries: list[str]) -> dict[str, Database]:
    databases = {}
    for entry in entries:
        name, _, path = ("", "", entry) if Path(entry).exists() else entry.rpartition("=")
        found = find_database(Path(path))
        name = name or found.name
        if name in databases:
            raise InputError(f"two databases are named {name!r}; give one as NAME=PATH")
        databases[name] = found.model_copy(update={"name": name})
    return databases
