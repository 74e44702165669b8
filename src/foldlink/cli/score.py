"""`foldlink score`: crosslinks against a structure that you already have."""

import json
from pathlib import Path
from typing import Any

import click
from google.protobuf import json_format

from foldlink.cli import options
from foldlink.cli.display import show, show_table
from foldlink.client.client import Client
from foldlink.crosslinks.mapping import Fate
from foldlink.v1.crosslinks_pb2 import ScoredCrosslink


@click.command()
@click.argument("structure", type=options.PATH)
@options.of("score", required=("crosslinks",))
@click.option("--json", "as_json", is_flag=True, help="Print every row as JSON.")
@options.server
def score(structure: Path, as_json: bool, server: str | None, **table: Any) -> None:
    """Measure crosslinks in an existing complex, straight and through the solvent."""
    with Client(server) as client:
        result = client.score(structure, **table)
    if as_json:
        click.echo(
            json.dumps(
                json_format.MessageToDict(result, preserving_proto_field_name=True), indent=2
            )
        )
        return
    links = [
        row for row in result.crosslinks if row.HasField("pair") and row.fate != Fate.DUPLICATE
    ]
    show_table(
        ["Line", "From", "To", "Bound (Å)", "Straight (Å)", "Path (Å)", ""],
        list(map(_cells, links)),
    )
    show()
    for notice in result.notices:
        show(f"Note: {notice}")
    met = sum(row.distance <= row.max_distance for row in links)
    show(f"{met} of {len(links)} crosslinks are within their bound.")


def _cells(row: ScoredCrosslink) -> list[str]:
    return [
        str(row.line),
        *(f"{site.chain}:{site.residue}" for site in (row.pair.first, row.pair.second)),
        *(f"{row.max_distance:g}", f"{row.distance:.1f}"),
        f"{row.path_length:.1f}" if row.HasField("path_length") else "none",
        "met" if row.distance <= row.max_distance else "violated",
    ]
