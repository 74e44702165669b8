"""The command's entry point, where every failure becomes one message and an exit status."""

import atexit
import gc
import importlib
import io
import os
import signal
import sys
from collections import UserDict
from typing import Any

import click

from foldlink.cli.startup import exit_status, lasting_objects
from foldlink.client.launching import allow_fork
from foldlink.core.errors import FoldlinkError, InputError

# Each command's place in this package, and its line in `foldlink --help`.
COMMANDS = {
    "predict": ("compute.predict", "Model a chain or a complex."),
    "batch": ("batch.batch", "Run a job for each sequence, alignment or manifest row."),
    "search": ("compute.search", "Find the homologues of one sequence."),
    "geometry": ("compute.geometry", "Predict distances and orientations from an alignment."),
    "fold": ("compute.fold", "Fold one chain from its geometry."),
    "assemble": ("compute.assemble", "Place known structures so that they satisfy crosslinks."),
    "rank": ("compute.rank", "Order existing models or conformers by the evidence."),
    "screen": ("screen.screen", "Model every linked pair of proteins in a study."),
    "score": ("score.score", "Measure crosslinks and a map against a structure."),
    "deposit": ("deposit.deposit", "Write a result as IHMCIF, for PDB-IHM."),
    "restraints": ("compute.export_restraints", "Write a chain's Rosetta constraint file."),
    "check": ("check.check", "Read and map the inputs, and estimate time and memory."),
    "serve": ("serve.serve", "Run services until interrupted."),
    "jobs": ("jobs.jobs", "Submit, list, follow, cancel and delete a server's jobs."),
    "weights": ("models.weights", "Prepare the network's weights."),
    "database": ("database.database", "Register sequence databases."),
    "train": ("models.train", "Train or fine-tune networks."),
    "doctor": ("doctor.doctor", "Check the installation by folding a short helix."),
}
# At Python's own 700, looking for garbage takes a quarter of the time of a large table.
_OBJECTS_BETWEEN_COLLECTIONS = 10_000


class _OnDemand(UserDict[str, Any]):
    """The commands, each imported when it is needed, so that the others cost it no time."""

    def __getitem__(self, name: str) -> Any:
        module, _, attribute = self.data[name][0].partition(".")
        with lasting_objects():
            return getattr(importlib.import_module(f"foldlink.cli.{module}"), attribute)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])

    def main(self, *arguments: Any, **settings: Any) -> Any:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                # A locale without "Å" must not end in a traceback. ASCII means that none is set.
                if stream.encoding.lower() in ("ascii", "utf-8"):
                    stream.reconfigure(encoding="utf-8", errors="surrogateescape")
                else:
                    stream.reconfigure(errors="backslashreplace")
        # Before NumPy is imported. Each of its idle threads would spin for 0.1 s.
        os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")  # 2 ** 20 cycles
        atexit.register(gc.freeze)  # Or Python would look for garbage once more as it ends.
        if not arguments and "args" not in settings:  # The process is the command's own.
            allow_fork()
        return super().main(*arguments, **settings)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        if command and not ctx.resilient_parsing:
            _refuse_dropped_values(command, rest)
        if name not in ("serve", "train"):  # Their garbage may hold large arrays.
            gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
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
            _say(f"Error: {error}", style="red")
            sys.exit(exit_status(error))
        except UnicodeEncodeError as error:
            _say(f"Error: {error.object[:100]!r} cannot be encoded; use a UTF-8 locale", "red")
            sys.exit(2)
        except KeyboardInterrupt:
            _say("Cancelled.")
            sys.exit(130)


def _say(text: str, style: str | None = None) -> None:
    from foldlink.cli.display import say  # `--help` does without what that imports.

    say(text, style=style)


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
    commands=_OnDemand(COMMANDS),
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="foldlink")
def main() -> None:
    """3D models of proteins and their complexes from sequences and crosslinking-MS data."""
