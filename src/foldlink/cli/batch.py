"""`foldlink batch`."""

import sys
from collections import Counter
from pathlib import Path
from typing import Any

import click

from foldlink.cli import options
from foldlink.cli.compute import make_client
from foldlink.cli.display import Bars, say, show
from foldlink.client.ledger import Ledger
from foldlink.core.errors import KINDS, InputError


@click.command()
@click.argument("inputs", nargs=-1, required=True, type=options.PATH, metavar="INPUT...")
@options.output("DIR", "A new or empty folder, or that of an earlier run to resume.")
@options.of("predict")
@options.local
@options.labels
@options.priority("low")
@options.server
def batch(
    inputs: tuple[Path, ...],
    output: Path,
    server: str | None,
    labels: dict[str, str],
    priority: str,
    **job: Any,
) -> None:
    """Run a job for each sequence, alignment or manifest row.

    Each INPUT is a FASTA file, an alignment, a folder of those, or a CSV manifest. Run the same
    command again to resume: it redoes only what is missing or has failed.
    """
    options.drop_inherited_database(job)
    seen, identity = 0, ""

    def watch(ledger: Ledger, total: int) -> None:
        nonlocal seen, identity
        identity, fresh = ledger.id, len(ledger.rows) - seen
        latest = [row for row, _ in zip(reversed(ledger.rows.values()), range(fresh), strict=False)]
        for row in reversed(latest):
            if row.error:
                say(f"{row.name}: {row.status}: {row.error}", style="red")
            else:
                figure = "" if row.confidence is None else f" ({min(row.confidence, 0.99):.2f})"
                say(f"{row.name}: {row.verdict}{figure}", style="dim")
        seen = len(ledger.rows)
        bars.show_count(seen, total)

    try:
        with Bars() as bars, make_client(server, job) as client:
            rows = client.batch(
                inputs,
                output=output,
                labels=labels,
                priority=priority,
                watch=watch,
                notify=bars.notify,
                **job,
            )
    except KeyboardInterrupt:
        if server and identity:
            say(f"The server goes on; `foldlink jobs cancel --label batch={identity}` stops it.")
        say("Run the same command again to resume.")
        sys.exit(130)
    counts = Counter(row.status for row in rows)
    tally = ", ".join(f"{count:,} {status}" for status, count in counts.items())
    show(f"{tally}. See {output / 'summary.csv'}.")
    if reasons := {row.reason for row in rows if row.error}:
        sys.exit(2 if all(issubclass(KINDS.get(r, Exception), InputError) for r in reasons) else 1)
