"""The back end for a kind of database."""

from foldlink.core.settings import Settings
from foldlink.formats.database import Database
from foldlink_msa.backends.base import Backend, Workspace
from foldlink_msa.backends.fasta import FastaScanner
from foldlink_msa.backends.hhblits import Hhblits
from foldlink_msa.backends.mmseqs import MmseqsScanner
from foldlink_msa.backends.pooled import Pooled
from foldlink_msa.backends.server import Server, Tickets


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
