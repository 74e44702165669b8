"""Options that several commands share. Most can also be set as FOLDLINK_NAME."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from foldlink.core.effort import EFFORTS
from foldlink.core.engines import ENGINES, RESTRAINTS

Command = TypeVar("Command", bound=Callable[..., Any])
PATH = click.Path(path_type=Path, readable=False)


def _option(name: str, **settings: Any) -> Callable[[Command], Command]:
    variable = f"FOLDLINK_{name}".upper().replace("-", "_")
    return click.option(f"--{name}", envvar=variable, show_default=True, **settings)


def output(metavar: str, text: str) -> Callable[[Command], Command]:
    return click.option("-o", "--output", required=True, type=PATH, metavar=metavar, help=text)


def crosslinks(*, required: bool = False) -> Callable[[Command], Command]:
    text = (
        "A table with the columns protein1, residue1, protein2, residue2[, linker, max_distance]."
    )
    return click.option("--crosslinks", type=PATH, required=required, metavar="FILE", help=text)


def database(*, required: bool = False) -> Callable[[Command], Command]:
    text = "A FASTA file to search for homologues; with --server, a name that the server has."
    return _option("database", metavar="DB", required=required, help=text)


result_folder = output("DIR", "A new or empty folder for the result.")
linker = _option("linker", metavar="NAME", help="The reagent of rows that name none, such as DSS.")
single_sequence = click.option(
    "--single-sequence",
    is_flag=True,
    help="Fold FASTA inputs without homologues, at a great cost in accuracy.",
)
# Settings reads FOLDLINK_WEIGHTS, so that the variable is no conflict with --server.
weights = click.option(
    "--weights", type=PATH, metavar="DIR", help="The unpacked model2019_07, instead of a download."
)
server = _option("server", metavar="HOST:PORT", help="Use this server, and start none locally.")
models = _option(
    "models",
    type=int,
    metavar="N",
    help="Models to keep.  [default: 5 of a chain, 10 of a complex]",
)
effort = _option(
    "effort",
    type=click.Choice(list(EFFORTS), case_sensitive=False),
    default="standard",
    help="How much to sample.",
)
seed = _option(
    "seed", type=int, default=0, metavar="N", help="The same seed gives the same models."
)
engine = _option(
    "engine",
    type=click.Choice(ENGINES, case_sensitive=False),
    default=ENGINES[0],
    help="What does the physics. Rosetta needs your own PyRosetta.",
)
restraints = _option(
    "restraints",
    type=click.Choice(RESTRAINTS, case_sensitive=False),
    default=RESTRAINTS[0],
    help="Which predictions restrain a chain.",
)
fold_with_links = click.option(
    "--fold-with-links",
    is_flag=True,
    help="Let crosslinks within a chain restrain it softly. Otherwise they are only measured.",
)
