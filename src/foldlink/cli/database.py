"""`foldlink database`: the databases that this machine knows by name."""

import re
import shutil
from pathlib import Path

import click

from foldlink.cli import options
from foldlink.cli.display import Bars, show, show_table
from foldlink.client.output import staged
from foldlink.core.errors import InputError
from foldlink.core.progress import Progress
from foldlink.core.settings import load_settings
from foldlink.formats.database import find_database, register, registered

_UNIPROT = "https://ftp.uniprot.org/pub/databases/uniprot"
_PUBLIC = (
    (
        "UniRef30, for HHblits (the heir of the paper's Uniclust30)",
        "70 GB; 260 GB unpacked",
        "https://wwwuser.gwdguser.de/~compbiol/uniclust/",
    ),
    ("UniRef90, FASTA", "45 GB gzipped", f"{_UNIPROT}/uniref/uniref90/"),
    ("UniRef50, FASTA", "13 GB gzipped", f"{_UNIPROT}/uniref/uniref50/"),
    (
        "Swiss-Prot, FASTA (for trials)",
        "0.1 GB gzipped",
        f"{_UNIPROT}/current_release/knowledgebase/complete/",
    ),
    (
        "MGnify clusters, FASTA (for --metagenomic)",
        "70 GB gzipped",
        "https://ftp.ebi.ac.uk/pub/databases/metagenomics/peptide_database/",
    ),
    ("BFD, for HHblits (for --metagenomic)", "270 GB; 1.8 TB unpacked", "https://bfd.mmseqs.com/"),
)


@click.group()
def database() -> None:
    """Register sequence databases, so that --database takes their names."""


@database.command()
@click.argument("name")
@click.argument("path", type=options.PATH)
@click.option("--version", required=True, help="Its release, such as 2024_06. Results record it.")
@click.option(
    "--index",
    type=click.Choice(["mmseqs2", "hhblits"], case_sensitive=False),
    help="Build a database for this program from a FASTA file, and use that.",
)
def add(name: str, path: Path, version: str, index: str | None) -> None:
    """Register a FASTA file, or the MMseqs2 or HH-suite database whose files start with PATH.

    The files stay where they are. `foldlink database list` says where to get public ones.
    """
    registry = load_settings().registry
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}", name):
        raise InputError(
            f"{name!r} cannot be a name: use up to 64 letters, digits, '_', '.' and '-'"
        )
    if not version.strip():
        raise InputError("--version cannot be empty")
    if name.lower() in map(str.lower, registered(registry)):
        raise InputError(f"there is a database {name!r}; remove it first, or choose another name")
    found = find_database(path).model_copy(update={"name": name, "version": version.strip()})
    if index and index != found.kind:
        from foldlink_msa.indexing import PREFIX, build_index

        if found.kind != "fasta":
            raise InputError(
                f"--index needs a FASTA file, and {path} is a database for {found.kind}"
            )
        with Bars() as bars, staged(registry / f"{name}.index") as draft:
            draft.mkdir()
            build_index(found, index, draft, Progress(bars.show_activity))
        # Relative, so that the folder works wherever it is mounted.
        found = found.model_copy(update={"kind": index, "location": f"{name}.index/{PREFIX}"})
    register(registry, found)
    show(f"Added {name} {found.version} ({found.kind}). Use it as --database {name}.")


@database.command("list")
def list_databases() -> None:
    """List the registered databases, and where to get the usual public ones."""
    if known := registered(load_settings().registry).values():
        rows = [
            [
                db.name,
                db.version,
                db.kind,
                _size(db.size) if db.is_present else "missing",
                db.location,
            ]
            for db in known
        ]
        show_table(["Name", "Version", "Kind", "Size", "Files"], rows)
    else:
        show("No database is registered.")
    show()
    show("Public databases, with rough sizes. Foldlink downloads none of them:")
    for title, size, address in _PUBLIC:
        show(f"  {title}: {size}")
        show(f"    {address}")


@database.command()
@click.argument("name")
def remove(name: str) -> None:
    """Forget a database, and delete any index that `add` built. Your own files stay."""
    registry = load_settings().registry
    if name not in (known := registered(registry)):
        raise InputError(f"there is no database {name!r}; there are {', '.join(known) or 'none'}")
    (registry / f"{name}.json").unlink()
    if known[name].path.parent == registry / f"{name}.index":
        shutil.rmtree(known[name].path.parent, ignore_errors=True)
    show(f"Removed {name}.")


def _size(count: int) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e8 else f"{count / 1e6:.2f} MB"
