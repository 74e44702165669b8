"""Options that several commands share. Most can also be set as FOLDLINK_NAME."""

import functools
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click
from click.core import ParameterSource

from foldlink.client.client import Client
from foldlink.core.effort import EFFORTS
from foldlink.core.engines import ENGINES, RESTRAINTS

Command = TypeVar("Command", bound=Callable[..., Any])
PATH = click.Path(path_type=Path, readable=False)


def _option(name: str, **settings: Any) -> Callable[[Command], Command]:
    variable = f"FOLDLINK_{name}".upper().replace("-", "_")
    return click.option(f"--{name}", envvar=variable, show_default=True, **settings)


def output(metavar: str, text: str) -> Callable[[Command], Command]:
    return click.option("-o", "--output", required=True, type=PATH, metavar=metavar, help=text)


def together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    return lambda command: functools.reduce(lambda c, option: option(c), reversed(options), command)


def _assignments(
    name: str, variable: str, metavar: str, kind: type, text: str
) -> Callable[[Command], Command]:
    """Make an option that is repeated as NAME=VALUE, and arrives as a dict."""

    def parse(_context: object, _option: object, entries: tuple[str, ...]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for entry in entries:
            key, _, value = entry.rpartition("=")
            if not key or not value or key in found or (kind is int and not value.isdecimal()):
                raise click.BadParameter(f"{entry!r} is not a new {metavar}")
            found[key] = kind(value)
        return found

    return click.option(
        f"--{name}", variable, multiple=True, metavar=metavar, callback=parse, help=text
    )


def _symmetry(_context: object, _option: object, value: str | None) -> int | None:
    if value and not re.fullmatch(r"[Cc]?\d{1,3}", value):
        raise click.BadParameter(f"{value!r} is not a cyclic symmetry such as C3")
    return int(value.lstrip("Cc")) if value else None


def crosslinks(*, required: bool = False) -> Callable[[Command], Command]:
    """Add a table, and the options that say how to read it."""
    table = "A crosslink table: protein1, residue1, protein2, residue2, or a search engine's own."
    fasta = "The FASTA file of the crosslink search, to match proteins and positions by alignment."
    return together(
        click.option("--crosslinks", type=PATH, required=required, metavar="FILE", help=table),
        _option(
            "linker",
            metavar="NAME",
            help="The reagent of rows that name no known one, such as DSS.",
        ),
        click.option("--sequences", type=PATH, metavar="FASTA", help=fasta),
        _assignments(
            "map", "protein_map", "NAME=SUBUNIT", str, "Match a protein of the table yourself."
        ),
        _assignments(
            "column", "columns", "ROLE=HEADER", str, "Name a column, as in protein1=Bait."
        ),
        click.option(
            "--min-score", type=float, metavar="X", help="Leave out rows that score less."
        ),
        click.option(
            "--max-score", type=float, metavar="X", help="Leave out rows that score more."
        ),
        click.option(
            "--max-fdr",
            type=float,
            metavar="X",
            help="Leave out rows above this FDR, such as 0.05.",
        ),
    )


database = together(
    _option(
        "database",
        metavar="DB",
        help="Where to search for homologues: a name from `foldlink database`, a FASTA file, or "
        "an MMseqs2 or HH-suite database. With --server, a name that the server has.",
    ),
    _option(
        "metagenomic", metavar="DB", help="A second database, for alignments that stay shallow."
    ),
)
# It has no variable, so that no sequence is sent anywhere by a setting that was forgotten.
msa_server = click.option(
    "--msa-server", metavar="URL", help="Send the sequences to this ColabFold-compatible server."
)
candidates = click.option(
    "--candidate",
    "candidates",
    multiple=True,
    type=PATH,
    metavar="ALIGNMENT",
    help="Another alignment of a chain to choose among. May be repeated.",
)
crop = click.option(
    "--crop",
    type=int,
    metavar="N",
    help="Predict a longer chain in pieces of N residues: less memory, and less accuracy.",
)
device = click.option(
    "--device",
    type=click.Choice(["auto", "cpu", "cuda"], case_sensitive=False),
    help="Where the network runs. cuda fails if it cannot be used.  [default: auto]",
)
result_folder = output("DIR", "A new or empty folder for the result.")
single_sequence = click.option(
    "--single-sequence",
    is_flag=True,
    help="Fold FASTA inputs without homologues, at a great cost in accuracy.",
)
# Settings reads FOLDLINK_WEIGHTS, so that the variable is no conflict with --server.
weights = click.option(
    "--weights",
    type=PATH,
    metavar="DIR",
    help="The unpacked model2019_07, instead of a download; or a model of your own.",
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
query = click.option(
    "--query", metavar="ROW", help="The row to fold, if it is not an alignment's first."
)
copies = _assignments("copies", "copies", "NAME=N", int, "The complex has N of this subunit.")
assembly = together(
    copies,
    click.option(
        "--symmetry",
        metavar="Cn",
        callback=_symmetry,
        help="Arrange n copies of each subunit in a ring.",
    ),
    click.option(
        "--contact",
        "contacts",
        nargs=2,
        multiple=True,
        metavar="NAME:RESIDUE NAME:RESIDUE",
        help="Hold two residues of different subunits in contact. May be repeated.",
    ),
    _option(
        "minimize",
        type=click.Choice(["rigid", "side-chains", "main-chain"], case_sensitive=False),
        default="rigid",
        help="What may move to remove the last clashes between subunits.",
    ),
    _option(
        "method",
        type=click.Choice(["dense", "improvised"], case_sensitive=False),
        default="dense",
        help="Where poses come from. The next five options are for improvised.",
    ),
    click.option("--iterations", type=int, metavar="N", help="Runs.  [default: by effort]"),
    click.option(
        "--subset-size",
        type=int,
        metavar="N",
        help="Links per pair of subunits.  [default: 6 to 8]",
    ),
    click.option("--noise", type=float, metavar="Å", help="Noise on each bound.  [default: 2]"),
    click.option(
        "--max-violated",
        type=float,
        metavar="SHARE",
        help="Prune runs that violate more.  [default: 0.5]",
    ),
    click.option(
        "--max-clashes",
        type=int,
        metavar="N",
        help="Prune runs with more per subunit.  [default: 100]",
    ),
)
labels = _assignments("label", "labels", "KEY=VALUE", str, "A label of the jobs. May be repeated.")
homologues = together(database, single_sequence, crop)
# Settings of the servers that a command starts.
local = together(weights, device, msa_server)
job = together(
    *(
        crosslinks(),
        homologues,
        candidates,
        query,
        models,
        effort,
        engine,
        restraints,
        fold_with_links,
    ),
    *(assembly, seed),
)


def priority(default: str) -> Callable[[Command], Command]:
    kinds = click.Choice(["high", "normal", "low"], case_sensitive=False)
    return _option("priority", type=kinds, default=default, help="The place among your own jobs.")


def client(server: str | None, given: Any) -> Client:
    """Make a client, and take the options that are its own out of `given`."""
    return Client(
        server,
        **{name: given.pop(name) for name in ("weights", "device", "msa_server") if name in given},
    )


def drop_inherited_database(given: Any) -> None:
    """--single-sequence and --msa-server outweigh variables that are set for other work."""
    source = click.get_current_context().get_parameter_source
    for name in ("database", "metagenomic"):
        outweighed = given.get("single_sequence") or given.get("msa_server")
        if outweighed and source(name) == ParameterSource.ENVIRONMENT:
            given[name] = None
