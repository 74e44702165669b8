"""The command's entry point, where every failure becomes one message and an exit status."""

import signal
import sys
from typing import Any

import click

from foldlink import __version__
from foldlink.cli import batch, check, compute, database, doctor, jobs, models, score, serve
from foldlink.cli.display import say
from foldlink.core.errors import FoldlinkError, InputError


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        # A scheduler's signal or a closed terminal is cleaned up after like Ctrl-C, unless the
        # user chose to ignore it, as with nohup.
        for number in (signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, signal.default_int_handler)
        try:
            return super().invoke(ctx)
        except (FoldlinkError, OSError) as error:
            say(f"Error: {error}", style="red")
            sys.exit(2 if isinstance(error, InputError) else 1)
        except KeyboardInterrupt:
            say("Cancelled.")
            sys.exit(130)


@click.group(
    cls=_Commands,
    commands=[
        *(compute.predict, batch.batch, compute.search, compute.geometry, compute.fold),
        *(compute.assemble, score.score, compute.export_restraints, check.check, serve.serve),
        *(jobs.jobs, models.weights, database.database, models.train, doctor.doctor),
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__)
def main() -> None:
    """3D models of proteins and their complexes from sequences and crosslinking-MS data."""
