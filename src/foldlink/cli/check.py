"""`foldlink check`: what a job would make of its files."""

import json
from pathlib import Path
from typing import Any

import click

from foldlink.cli import options
from foldlink.cli.display import show, show_table
from foldlink.core.effort import EFFORTS
from foldlink.core.errors import InputError
from foldlink.core.settings import load_settings
from foldlink.formats.crosslink_table import read_crosslinks
from foldlink.formats.files import InputFile
from foldlink.plan.estimate import estimate
from foldlink.plan.job import needed_tiers, read_plan
from foldlink.plan.mapping import Fate, count_unique_links
from foldlink.plan.subunits import Subunit

_MOST_ROWS_SHOWN = 20


@click.command()
@click.argument("inputs", nargs=-1, type=options.PATH, metavar="[INPUT]...")
@options.crosslinks()
@options.linker
@options.effort
@click.option("--json", "as_json", is_flag=True, help="Print the findings as JSON.")
def check(
    inputs: tuple[Path, ...],
    crosslinks: Path | None,
    linker: str | None,
    effort: str,
    as_json: bool,
) -> None:
    """Read and map the inputs, and estimate time and memory.

    It computes nothing and starts no service.
    """
    if not inputs and not crosslinks:
        raise InputError("give input files, --crosslinks, or both")
    table = InputFile.load(crosslinks) if crosslinks else None
    plan = read_plan([InputFile.load(p) for p in inputs], table if inputs else None, linker or "")
    findings: dict[str, Any] = {
        "inputs": [_describe(subunit) for subunit in plan.subunits],
        "crosslinks": None,
        "notices": plan.notices,
        "estimate": None,
    }
    if table:
        rows = [m.row for m in plan.crosslinks.rows] if plan.crosslinks else read_crosslinks(table)
        findings["crosslinks"] = {"rows": len(rows), "links": count_unique_links(rows)}
    if plan.crosslinks:
        findings["crosslinks"] |= {
            "fates": plan.crosslinks.fates(),
            "chains": plan.crosslinks.chains,
            "unused": [
                {"line": row.row.line, "fate": row.fate}
                for row in plan.crosslinks.rows
                if row.fate != Fate.USED
            ],
        }
    if inputs:
        try:
            needed_tiers(plan, database=True, single_sequence=False, geometry=False)
        except InputError as error:
            findings["notices"] = [*plan.notices, f"These files are not yet a job: {error}."]
        cost = estimate(plan, EFFORTS[effort], load_settings().threads)
        findings["estimate"] = {"seconds": round(cost.seconds), "memory_bytes": cost.memory_bytes}
    if as_json:
        click.echo(json.dumps(findings, indent=2))
    else:
        _show(findings)


def _describe(subunit: Subunit) -> dict[str, Any]:
    described = {
        "file": subunit.file.filename,
        "name": subunit.name,
        "kind": subunit.kind,
        "chains": [chain.name for chain in subunit.chains],
        "residues": subunit.residues,
    }
    if subunit.alignment:
        described |= {"rows": len(subunit.alignment.rows), "columns": subunit.residues}
    return described


def _show(findings: dict[str, Any]) -> None:
    if findings["inputs"]:
        rows = [
            [
                *(unit["name"], unit["file"]),
                f"alignment of {unit['rows']:,} rows" if "rows" in unit else unit["kind"],
                *(", ".join(unit["chains"]), str(unit["residues"])),
            ]
            for unit in findings["inputs"]
        ]
        show_table(["Subunit", "File", "Kind", "Chains", "Residues"], rows)
        show()
    if table := findings["crosslinks"]:
        show(f"Crosslinks: {table['links']:,} unique in {table['rows']:,} rows")
        for fate, count in table.get("fates", {}).items():
            lines = [str(row["line"]) for row in table["unused"] if row["fate"] == fate]
            listed = ", ".join(lines[:_MOST_ROWS_SHOWN]) + ", ..." * (count > _MOST_ROWS_SHOWN)
            show(f"  {count:,} {fate}" + (f" (line {listed})" if lines else ""))
    for notice in findings["notices"]:
        show(f"Note: {notice}")
    if cost := findings["estimate"]:
        seconds = cost["seconds"]
        time = f"{seconds} s" if seconds < 120 else f"{seconds / 60:.0f} min"
        show(
            f"Estimate: about {time} and {cost['memory_bytes'] / 1e9:.1f} GB on this machine, "
            "apart from any search and first-use set-up."
        )
