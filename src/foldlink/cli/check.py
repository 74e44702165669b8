"""`foldlink check`: what a job would make of its files."""

import itertools
import json
from pathlib import Path
from typing import Any

import click

from foldlink.cli import options
from foldlink.cli.display import show, show_table
from foldlink.core.effort import EFFORTS
from foldlink.core.errors import InputError
from foldlink.formats.plddt import UNKNOWN_PREDICTOR
from foldlink.options.declarations import Options
from foldlink.options.kinds import load_paths
from foldlink.plan.findings import (
    Check,
    CheckedInput,
    CheckedMap,
    CheckedProtein,
    CheckedScreen,
    CheckedTable,
    check_files,
)
from foldlink.wire.specs import to_request

_MOST_SHOWN = 20


@click.command()
@click.argument("inputs", nargs=-1, type=options.PATH, metavar="[INPUT]...")
@options.of("check")
@options.structures
@options.groups
@click.option(
    "--alphafold-db",
    is_flag=True,
    help="Check a screen that downloads its missing structures. The check sends nothing.",
)
@click.option("--rows", is_flag=True, help="List every row of the tables with its fate.")
@click.option("--json", "as_json", is_flag=True, help="Print the findings as JSON.")
def check(
    inputs: tuple[Path, ...],
    structures: Path | None,
    groups: bool,
    alphafold_db: bool,
    rows: bool,
    as_json: bool,
    **job: Any,
) -> None:
    """Read and map the inputs, and estimate time and memory.

    It computes nothing and starts no service. With --structures or --alphafold-db, it checks a
    screen.
    """
    options.drop_inherited_database(job)
    given = Options(**job)
    if structures or groups or alphafold_db:
        from foldlink.plan.screen.folder import check_folder_of_structures  # Slow to import.

        found = check_folder_of_structures(
            structures, load_paths(inputs), given, groups=groups, alphafold_db=alphafold_db
        )
    else:
        found = check_files(to_request(load_paths(inputs), given), EFFORTS[given.effort])
    if as_json:
        click.echo(json.dumps(found.to_dict(), indent=2))
    else:
        _show(found, rows)
    if found.refusal:
        raise InputError(found.refusal, field="crosslinks")


def _show(found: Check, every_row: bool) -> None:
    if found.inputs:
        rows = [
            [
                unit.name,
                given.file,
                _kind(given) if unit.rows is None else f"alignment of {unit.rows:,} rows",
                ", ".join(unit.chains),
                str(unit.residues),
                str(len(unit.rigid_bodies) or "after folding"),
            ]
            for given in found.inputs
            for unit in given.subunits
        ]
        show_table(["Subunit", "File", "Kind", "Chains", "Residues", "Rigid bodies"], rows)
        for unit in (unit for given in found.inputs for unit in given.subunits):
            if unit.flexible_segments or len(unit.rigid_bodies) > 1:
                bodies = ", ".join("+".join(body) for body in unit.rigid_bodies)
                flexible = ", ".join(unit.flexible_segments) or "none"
                show(f"Rigid bodies of {unit.name}: {bodies}. Flexible: {flexible}.")
        show()
    if found.crosslinks:
        _show_proteins(found.crosslinks.proteins)
        _show_rows(found.crosslinks, every_row)
    for site in found.binding_sites if every_row else ():
        given = f"{site.file} line {site.line}: {site.protein} {site.residues}, {site.effect}"
        show("; ".join(filter(None, [given, site.fate, ", ".join(site.sites), site.remark])))
    if found.em_map:
        _show_map(found.em_map)
    if found.screen:
        _show_screen(found.screen, every_row)
    for notice in found.notices:
        show(f"Note: {notice}")
    if found.crosslinks and not (found.inputs or found.screen):
        show("For a screen of its pairs, add --structures or --alphafold-db.")
    if found.estimate and not found.refusal:
        time = _duration(found.estimate.seconds)
        show(
            f"Estimate: about {time} and {found.estimate.memory_bytes / 1e9:.1f} GB on this "
            "machine, apart from any search and first-use set-up."
        )


def _duration(seconds: int) -> str:
    if seconds < 120:
        return f"{seconds} s"
    return f"{seconds / 60:.0f} min" if seconds < 3 * 3600 else f"{seconds / 3600:,.0f} hours"


def _show_map(found: CheckedMap) -> None:
    shape, used = (" × ".join(map(str, counts)) for counts in (found.shape, found.used_shape))
    edges = found.voxel if len(set(found.voxel)) > 1 else found.voxel[:1]
    show(
        f"{found.file}: {shape} voxels of {' × '.join(f'{edge:g}' for edge in edges)} Å. At a "
        f"resolution of {found.resolution:g} Å, it is used as {used} of {found.used_voxel:g} Å."
    )
    holds = f"Its density would hold about {found.holds_kda:,g} kDa of protein."
    if found.filled is not None:
        holds += (
            f" The subunits could fill about {found.filled:.0%} of it, and a contour at "
            f"{found.contour:g} encloses their volume."
        )
    show(holds)


def _show_screen(screen: CheckedScreen, every_name: bool) -> None:
    others = {
        "To download, if the database has them": screen.to_download,
        "To fold": screen.to_fold,
    }
    show(
        f"Proteins: {screen.proteins:,}. With a structure: {screen.with_structure:,}."
        + "".join(f" {what}: {count:,}." for what, count in others.items() if count)
    )
    show(
        f"Linked pairs: {screen.pairs:,}, of which homodimers: {screen.homodimers:,}. "
        f"Decoy pairs: {screen.decoy_pairs:,}. To model: {screen.pairs_to_model:,}."
        + f" Groups: {screen.groups:,}."
        * bool(screen.groups)
    )
    if screen.missing:
        names = screen.missing if every_name else screen.missing[:_MOST_SHOWN]
        more = ", ... (--rows lists all)" * (len(names) < len(screen.missing))
        show(f"No structure: {', '.join(names)}{more}")
        show(
            "A file is found by its name, by --map, or by its sequence in --sequences. Without a "
            "file, --alphafold-db needs a UniProt accession, and --database a sequence to fold."
        )


def _kind(given: CheckedInput) -> str:
    if not (confidence := given.confidence):
        return given.kind
    source = "prediction" if confidence.source == UNKNOWN_PREDICTOR else confidence.source
    return source + ", pLDDT" * confidence.plddt + ", PAE" * confidence.pae


def _show_proteins(proteins: tuple[CheckedProtein, ...]) -> None:
    def numbering(protein: CheckedProtein) -> str:
        if protein.offset is None:
            return "as in the table"
        identity = "" if protein.identity is None else f"{protein.identity:.0%} identical, "
        return f"{identity}offset {protein.offset:+d}"

    rows = [
        [protein.name, ", ".join(protein.chains), protein.matched_by, numbering(protein)]
        for protein in proteins
        if protein.matched_by
    ]
    if rows:
        show_table(["Protein", "Chains", "Matched by", "Numbering"], rows)
        show()


def _show_rows(table: CheckedTable, every_row: bool) -> None:
    others = {"looplinks": table.looplinks, "monolinks": table.monolinks, "decoys": table.decoys}
    counts = [f"{table.links:,} unique crosslinks", *(f"{n:,} {k}" for k, n in others.items() if n)]
    show(f"{table.rows:,} rows in {table.format} format: {', '.join(counts)}")
    pooled = len({row.file for row in table.lines}) > 1
    for fate, count in table.fates.items():
        first_rows = [row for row in table.lines if row.fate == fate][:_MOST_SHOWN]
        listed = "; ".join(
            (f"{file} line " if pooled else "line ") + ", ".join(str(row.line) for row in rows)
            for file, rows in itertools.groupby(first_rows, key=lambda row: row.file)
        )
        show(f"  {count:,} {fate} ({listed}{', ...' if count > _MOST_SHOWN else ''})")
    if table.links_between is not None:
        show(
            f"Links between subunits: {table.links_between:,}. Within one: {table.links_within:,}."
        )
    if table.states:
        links = ", ".join(f"{name} ({count:,})" for name, count in table.states.items())
        show(f"States, each with its own and the shared links: {links}.")
    for row in table.lines if every_row else ():
        where = f"{row.file} line {row.line}" if pooled else f"Line {row.line}"
        fate = f"{row.fate}, tethered" if row.tethered else row.fate
        details = (
            " or ".join(row.sites),
            f"in {', '.join(row.states)}" * bool(row.states),
            row.remark,
        )
        show("; ".join(filter(None, [f"{where}: {fate}", *details])))
