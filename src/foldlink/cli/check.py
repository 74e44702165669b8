"""`foldlink check`: what a job would make of its files."""

import json
from pathlib import Path
from typing import Any

import click

from foldlink.cli import options
from foldlink.cli.display import show, show_table
from foldlink.core.effort import EFFORTS
from foldlink.core.settings import load_settings
from foldlink.options.declarations import Options
from foldlink.options.kinds import load_paths
from foldlink.plan.estimate import estimate
from foldlink.plan.findings import check_files
from foldlink.wire.specs import to_request

_MOST_SHOWN = 20


@click.command()
@click.argument("inputs", nargs=-1, type=options.PATH, metavar="[INPUT]...")
@options.of("check")
@click.option("--rows", is_flag=True, help="List every row of the table with its fate.")
@click.option("--json", "as_json", is_flag=True, help="Print the findings as JSON.")
def check(inputs: tuple[Path, ...], rows: bool, as_json: bool, **job: Any) -> None:
    """Read and map the inputs, and estimate time and memory.

    It computes nothing and starts no service.
    """
    given = Options(**job)
    findings, plan = check_files(to_request(load_paths(inputs), given))
    if plan:
        cost = estimate(plan, EFFORTS[given.effort], load_settings().threads)
        findings["estimate"] = {"seconds": round(cost.seconds), "memory_bytes": cost.memory_bytes}
    if as_json:
        click.echo(json.dumps(findings, indent=2))
    else:
        _show(findings, rows)
    if plan and plan.refusal:
        raise plan.refusal


def _show(findings: dict[str, Any], every_row: bool) -> None:
    if findings["inputs"]:
        rows = [
            [
                *(unit["name"], given["file"]),
                f"alignment of {unit['rows']:,} rows" if "rows" in unit else given["kind"],
                *(", ".join(unit["chains"]), str(unit["residues"])),
            ]
            for given in findings["inputs"]
            for unit in given["subunits"]
        ]
        show_table(["Subunit", "File", "Kind", "Chains", "Residues"], rows)
        show()
    if findings["crosslinks"]:
        _show_crosslinks(findings["crosslinks"], every_row)
    for notice in findings["notices"]:
        show(f"Note: {notice}")
    if "estimate" in findings and "refusal" not in findings:
        seconds, memory = findings["estimate"]["seconds"], findings["estimate"]["memory_bytes"]
        time = f"{seconds} s" if seconds < 120 else f"{seconds / 60:.0f} min"
        show(
            f"Estimate: about {time} and {memory / 1e9:.1f} GB on this machine, "
            "apart from any search and first-use set-up."
        )


def _show_crosslinks(table: dict[str, Any], every_row: bool) -> None:
    if matched := [protein for protein in table.get("proteins", []) if "chains" in protein]:
        rows = [
            [
                *(protein["name"], ", ".join(protein["chains"]), protein["matched_by"]),
                f"{protein['identity']:.0%} identical, offset {protein['offset']:+d}"
                if "identity" in protein
                else "as in the table",
            ]
            for protein in matched
        ]
        show_table(["Protein", "Chains", "Matched by", "Numbering"], rows)
        show()
    others = [
        f"{table[kind]:,} {kind}" for kind in ("looplinks", "monolinks", "decoys") if table[kind]
    ]
    counts = ", ".join([f"{table['links']:,} unique crosslinks", *others])
    show(f"{table['rows']:,} rows in {table['format']} format: {counts}")
    for fate, count in table.get("fates", {}).items():
        lines = [str(row["line"]) for row in table["lines"] if row["fate"] == fate]
        listed = ", ".join(lines[:_MOST_SHOWN]) + ", ..." * (count > _MOST_SHOWN)
        show(f"  {count:,} {fate} (line {listed})")
    for row in table.get("lines", []) if every_row else ():
        details = [" or ".join(row.get("sites", [])), row.get("remark", "")]
        show("; ".join(filter(None, [f"Line {row['line']}: {row['fate']}", *details])))
