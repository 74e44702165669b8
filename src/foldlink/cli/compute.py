"""The commands that compute. Each is a thin caller of `foldlink.Client`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from foldlink.cli import options
from foldlink.cli.display import Bars, show
from foldlink.cli.summary import show_result
from foldlink.client.client import Client


@click.command()
@click.argument("inputs", nargs=-1, type=options.PATH, metavar="INPUT...")
@options.result_folder
@options.of("predict")
@options.local
@options.server
def predict(inputs: tuple[Path, ...], output: Path, server: str | None, **job: Any) -> None:
    """Model a chain or a complex.

    Each INPUT is a FASTA file, an alignment or a structure. Together they are the subunits of one
    complex, which needs --crosslinks or --em-map.
    """
    options.require_inputs(inputs, job)
    options.drop_inherited_database(job)
    with Bars() as bars, make_client(server, job) as client:
        result = client.predict(inputs, output=output, watch=bars.watch_job, **job)
    show_result(result, output)


@click.command()
@click.argument("fasta", type=options.PATH)
@options.output("OUT.a3m", "The alignment to write.")
@options.of("search")
@options.msa_server
@click.option(
    "--candidates",
    type=options.PATH,
    metavar="DIR",
    help="Write all the distinct alignments here, for `foldlink geometry` to choose among.",
)
@options.server
def search(fasta: Path, output: Path, server: str | None, **given: Any) -> None:
    """Find the homologues of one sequence."""
    options.drop_inherited_database(given)
    with Bars() as bars, make_client(server, given) as client:
        result = client.search(fasta, output=output, watch=bars.watch_call, **given)
        bars.notify(list(result.notices))
    show(f"Wrote {output}: the query and {result.rows - 1:,} homologues.")


@click.command()
@click.argument("alignments", nargs=-1, required=True, type=options.PATH, metavar="ALIGNMENT...")
@options.output("OUT.npz", "The geometry to write.")
@options.of("geometry")
@options.weights
@options.device
@options.server
def geometry(alignments: tuple[Path, ...], output: Path, server: str | None, **given: Any) -> None:
    """Predict distances and orientations from an alignment, or from the best of several."""
    with Bars() as bars, make_client(server, given) as client:
        result = client.geometry(
            alignments[0], candidates=alignments[1:], output=output, watch=bars.watch_call, **given
        )
    for scored in result.alignments if len(alignments) > 1 else ():
        show(
            f"{scored.label}: {scored.rows:,} sequences, score {scored.score:.3f}"
            + ", chosen" * scored.chosen
        )
    for notice in result.notices:
        show(notice)
    probability = f"{result.contact_probability:.2f}"
    made = f"{result.provenance.model} on {result.provenance.device}"
    show(f"Wrote {output}: {result.length} residues, contact probability {probability} ({made}).")


@click.command()
@click.argument("geometry", type=options.PATH, metavar="GEOMETRY.npz")
@click.argument("fasta", type=options.PATH)
@options.result_folder
@options.of("fold")
@options.server
def fold(fasta: Path, output: Path, server: str | None, **job: Any) -> None:
    """Fold one chain from its geometry."""
    with Bars() as bars, Client(server) as client:
        result = client.predict(fasta, output=output, watch=bars.watch_job, **job)
    show_result(result, output)


@click.command("restraints")
@click.argument("geometry", type=options.PATH, metavar="GEOMETRY.npz")
@click.argument("chain", type=options.PATH, metavar="FASTA_OR_MODEL")
@options.output("OUT.cst", "The constraint file to write.")
@options.of("restraints")
@options.server
def export_restraints(
    geometry: Path, chain: Path, output: Path, server: str | None, **given: Any
) -> None:
    """Write a chain's restraints as a Rosetta constraint file.

    It needs no PyRosetta.
    """
    with Bars() as bars, Client(server) as client:
        result = client.export_restraints(
            geometry, chain, output=output, watch=bars.watch_call, **given
        )
    show(f"Wrote {output}: {result.count:,} restraints.")
    if not result.count:
        show("No pair of residues is likely enough to be near. Pairs with glycine are left out.")


@click.command()
@click.argument("structures", nargs=-1, type=options.PATH, metavar="STRUCTURE...")
@options.result_folder
@options.of("assemble")
@options.server
def assemble(structures: tuple[Path, ...], output: Path, server: str | None, **job: Any) -> None:
    """Place known structures so that they satisfy crosslinks and fit an EM map.

    Each STRUCTURE is a PDB or mmCIF file whose chains move as one. Given only one, this moves its
    domains. It needs --crosslinks, --em-map or both.
    """
    options.require_inputs(structures, job)
    with Bars() as bars, Client(server) as client:
        result = client.assemble(structures, output=output, watch=bars.watch_job, **job)
    show_result(result, output)


@click.command()
@click.argument("models", nargs=-1, required=True, type=options.PATH, metavar="MODEL...")
@options.result_folder
@options.of("rank")
@options.server
def rank(models: tuple[Path, ...], output: Path, server: str | None, **job: Any) -> None:
    """Order existing models of one protein or complex by the evidence.

    Each MODEL is a PDB or mmCIF file of one model or many, or a predictor's folder or zip archive.
    The evidence is the crosslinks and any map. For predicted complexes, it is also the interfaces,
    agreement among the models, and the predictor's confidence.
    """
    with Bars() as bars, Client(server) as client:
        result = client.rank(models, output=output, watch=bars.watch_job, **job)
    show_result(result, output)


@contextmanager
def make_client(server: str | None, given: dict[str, Any]) -> Iterator[Client]:
    """Make a client, take its own options out of `given`, and in the end name those not needed."""
    settings = {name: given.pop(name, None) for name in ("weights", "device")}
    with Client(server, msa_server=given.pop("msa_server", None), **settings) as client:
        yield client
    options.name_unused_settings(settings, client.tiers_needed)
