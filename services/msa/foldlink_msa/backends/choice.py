"""The back end for a kind of database."""

import re
from pathlib import Path

from foldlink.core.errors import InputError
from foldlink.core.settings import Settings
from foldlink.formats.database import Database, read_blocks
from foldlink_msa.backends.base import Backend, Workspace
from foldlink_msa.backends.fasta import FastaScanner
from foldlink_msa.backends.hhblits import Hhblits
from foldlink_msa.backends.mmseqs import MmseqsScanner
from foldlink_msa.backends.pooled import Pooled
from foldlink_msa.backends.server import Server, Tickets

_SAMPLE_BYTES = 100_000
_NUCLEOTIDES = b"ACGTUN"
_NUCLEOTIDE_SHARE = 0.95  # Proteins have about 0.25. The rest allows for ambiguity codes.
_MMSEQS_NUCLEOTIDES = b"\x01"  # The first byte of a .dbtype file.


def require_proteins(database: Database) -> None:
    """Refuse DNA and RNA, in which a search would find nothing and blame the query.

    Raises:
        InputError: The database holds nucleotides, or is FASTA that cannot be read.
    """
    if database.kind == "fasta":
        records, _ = next(read_blocks(database.path, database.name, _SAMPLE_BYTES))
        sample = re.sub(rb">.*|[^A-Z]", b"", records.upper())
        others = sample.translate(None, _NUCLEOTIDES)
        is_nucleic = len(others) < (1 - _NUCLEOTIDE_SHARE) * len(sample)
    elif database.kind == "mmseqs2":
        is_nucleic = Path(f"{database.path}.dbtype").read_bytes().startswith(_MMSEQS_NUCLEOTIDES)
    else:
        return
    if is_nucleic:
        raise InputError(
            f"the database {database.name} holds DNA or RNA; give one of protein sequences",
            field="database",
        )


def open_backends(
    databases: list[Database], workspace: Workspace, settings: Settings
) -> list[Backend]:
    """Return the back end of the main database, and that of a metagenomic one if there is one."""
    backends: list[Backend] = []
    for database in databases:
        match database.kind:
            case "fasta":
                backends.append(Pooled(FastaScanner(database, workspace), workspace))
            case "mmseqs2":
                backends.append(Pooled(MmseqsScanner(database, workspace), workspace))
            case "hhblits":
                backends.append(Hhblits(database, workspace))
            case "server":
                lock = settings.home / "msa-server.lock"
                tickets = Tickets(database.location, settings.contact, lock, workspace.progress)
                backends.append(Server(tickets, metagenomic=bool(backends)))
                if len(databases) == 1:
                    backends.append(Server(tickets, metagenomic=True))
    return backends
