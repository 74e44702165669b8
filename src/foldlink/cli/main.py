"""The command's entry point, where every failure becomes one message and an exit status."""

import io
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

    def main(self, *arguments: Any, **settings: Any) -> Any:  # type: ignore[override]
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                # Otherwise "Å" ends in a traceback wherever the locale has no such letter.
                stream.reconfigure(errors="backslashreplace")
        return super().main(*arguments, **settings)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        if command and not ctx.resilient_parsing:
            _refuse_dropped_values(command, rest)
        return name, command, rest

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


def _refuse_dropped_values(command: click.Command, words: list[str]) -> None:
    """Stop if an option that takes one value is given two, of which click would keep the last."""
    if isinstance(command, click.Group):
        if words and words[0] in command.commands:
            _refuse_dropped_values(command.commands[words[0]], words[1:])
        return
    options = [p for p in command.params if isinstance(p, click.Option) and not p.is_flag]
    # A stand-in for the command, which keeps every value of every option as it was typed.
    collector = click.Command(
        None,
        params=[
            click.Option([*option.opts, str(option.name)], multiple=True, nargs=option.nargs)
            for option in options
        ],
        context_settings={"ignore_unknown_options": True, "resilient_parsing": True},
        add_help_option=False,
    )
    given = collector.make_context(None, list(words)).params
    for option in options:
        values = list(dict.fromkeys(given[str(option.name)] or ()))
        if len(values) > 1 and not option.multiple:
            raise InputError(
                f"{max(option.opts, key=len)} takes one value, but is given "
                f"{' and '.join(map(repr, values))}; keep one"
            )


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
