"""`foldlink score`: crosslinks and a map against a structure that you already have."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
from google.protobuf import json_format

from foldlink.cli import options
from foldlink.cli.display import show, show_table
from foldlink.cli.startup import lasting_objects
from foldlink.client.client import Client
from foldlink.core.assembly import MeasuredLink
from foldlink.options.declarations import Options
from foldlink.results.score import Score
from foldlink.scoring import score_here
from foldlink.wire.results import from_message


@click.command()
@click.argument("structure", type=options.PATH)
@options.of("score")
@click.option("--json", "as_json", is_flag=True, help="Print every row as JSON.")
@options.server
def score(structure: Path, as_json: bool, server: str | None, **evidence: Any) -> None:
    """Measure crosslinks in an existing structure, and fit it into an EM map.

    Give --crosslinks, --em-map or both. Links are measured straight and over the surface. Those
    between chains are counted apart from those within one, which test no interface.
    """
    if server:
        with Client(server) as client:
            answer = client.score(structure, **evidence)
    else:
        with lasting_objects():
            answer = score_here(structure, Options(**evidence))
    found = from_message(answer, Score)
    if as_json:
        content = json_format.MessageToDict(answer, preserving_proto_field_name=True)
        click.echo(json.dumps(found.counts._asdict() | content, indent=2))
        return
    if found.links:
        columns = _columns(found.links)
        if len({row.file for row in found.crosslinks}) < 2:
            del columns["File"]
        if len(found.chains) < 2:
            del columns["Chains"]
        show_table(list(columns), [list(row) for row in zip(*columns.values(), strict=True)])
        show("Distances are in Å. SASD is the solvent-accessible surface distance.")
        show()
    for sentence in (*(f"Note: {notice}" for notice in found.notices), *found.verdict):
        show(sentence)


def _columns(links: Sequence[MeasuredLink]) -> dict[str, list[str]]:
    return {
        "File": [link.file for link in links],
        "Line": [str(link.line) for link in links],
        "From": [str(link.pair.first) for link in links if link.pair],
        "To": [str(link.pair.second) for link in links if link.pair],
        "Chains": ["between" if link.between_subunits else "within" for link in links],
        "Bound": [f"{round(link.max_distance or 0.0, 1):g}" for link in links],
        "Cα–Cα": [f"{link.distance:.1f}" for link in links],
        "SASD": [
            "none" if link.path_length is None else f"{link.path_length:.1f}" for link in links
        ],
        "": [
            ("satisfied" if link.satisfied else "violated")
            + (", tethered" if link.tethered else "")
            + (f", group {link.violation_group}" if link.violation_group else "")
            for link in links
        ],
    }
