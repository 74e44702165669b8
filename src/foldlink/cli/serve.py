"""`foldlink serve`."""

import importlib
import logging
import os
import signal
import sys
import threading
from pathlib import Path

import click

from foldlink.cli import options
from foldlink.cli.display import say
from foldlink.core.errors import InputError
from foldlink.core.settings import SERVICES, load_settings
from foldlink.formats.database import check_database, database_name

_GRACE_SECONDS = 5.0


@click.command()
@click.argument("tiers", nargs=-1, type=click.Choice(SERVICES), metavar="[TIER]...")
@click.option(
    "--listen",
    envvar="FOLDLINK_LISTEN",
    metavar="HOST:PORT",
    help="A loopback address, or unix:PATH.  [default: a socket that only you can open]",
)
@click.option(
    "--metrics",
    envvar="FOLDLINK_METRICS",
    default="127.0.0.1:0",
    metavar="HOST:PORT",
    help="Where Prometheus metrics are served, or 'off'.  [default: a free port on 127.0.0.1]",
)
@click.option(
    "--database",
    "databases",
    multiple=True,
    metavar="[NAME=]FILE",
    help="Offer a FASTA file for searching, under NAME or its stem. May be repeated.",
)
@options.weights
@click.option("--attached", is_flag=True, hidden=True, help="Stop when standard input closes.")
def serve(
    tiers: tuple[str, ...],
    listen: str | None,
    metrics: str,
    databases: tuple[str, ...],
    weights: Path | None,
    attached: bool,
) -> None:
    """Run services until interrupted.

    TIER is gateway, msa, inference, folding or assembly. With none, all five run.
    """
    # Imported here, so that the other commands start without loading what only servers need.
    import prometheus_client
    import threadpoolctl

    from foldlink.runtime.server import Server, split_address

    os.umask(0o077)  # Sockets, jobs and artifacts are for this user alone.
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    settings = load_settings(weights=weights)
    names = [name for name in SERVICES if name in tiers or not tiers]
    offered = _name_databases(databases or tuple(filter(None, [os.getenv("FOLDLINK_DATABASE")])))
    exporter = None
    if metrics != "off":
        host, port = split_address(metrics)
        exporter, _ = prometheus_client.start_http_server(port, host)
    services = {n: importlib.import_module(f"foldlink_{n}.servicer").register for n in names}
    # Only the features are large enough to gain from BLAS threads, which spin while they wait.
    threadpoolctl.threadpool_limits(settings.threads if "inference" in names else 1)

    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    server = Server(services, settings, listen, offered)
    say(f"Serving {', '.join(names)} at {server.addresses[0]}")
    if exporter:
        say(f"Metrics at http://{metrics.rpartition(':')[0]}:{exporter.server_port}/metrics")
    if not server.addresses[0].startswith("unix:"):
        say("Note: every user of this machine can call that address.", style="yellow")
    if attached:
        threading.Thread(target=_stop_at_end_of_input, args=[stopping], daemon=True).start()
    stopping.wait()
    server.stop(0.0 if attached else _GRACE_SECONDS)
    # Jobs are durable, so nothing is left to save, and threads in a long solve need not be awaited.
    os._exit(0)


def _stop_at_end_of_input(stopping: threading.Event) -> None:
    sys.stdin.read()
    stopping.set()


def _name_databases(entries: tuple[str, ...]) -> dict[str, Path]:
    databases = {}
    for entry in entries:
        name, _, file = ("", "", entry) if Path(entry).exists() else entry.rpartition("=")
        check_database(Path(file))
        name = name or database_name(Path(file))
        if name in databases:
            raise InputError(f"two databases are named {name!r}; give one as NAME=FILE")
        databases[name] = Path(file).absolute()
    return databases
