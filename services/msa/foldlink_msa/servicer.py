"""MsaService."""

from collections.abc import Iterator

import grpc

from foldlink.core.progress import Progress
from foldlink.formats.database import Database, registered
from foldlink.formats.fasta import read_one_sequence
from foldlink.runtime.artifacts import ArtifactStore
from foldlink.runtime.host import Host
from foldlink.runtime.slots import Slots
from foldlink.v1 import msa_pb2, msa_pb2_grpc
from foldlink.wire.messages import database_names
from foldlink.wire.msa import decode_databases, encode_databases, encode_search
from foldlink_msa.api import SearchOptions, search
from foldlink_msa.cache import CacheEntry


def register(host: Host) -> str:
    """Add the service to a server, and return its full name."""
    msa_pb2_grpc.add_MsaServiceServicer_to_server(MsaServicer(host), host.server)
    return "foldlink.v1.MsaService"


class MsaServicer(msa_pb2_grpc.MsaServiceServicer):
    def __init__(self, host: Host) -> None:
        self._host = host
        self._slots = Slots(
            host, "msa", versions=lambda: {k: db.stamp for k, db in self._databases().items()}
        )

    def BuildAlignment(
        self, request: msa_pb2.BuildAlignmentRequest, context: grpc.ServicerContext
    ) -> Iterator[msa_pb2.BuildAlignmentResponse]:
        names, settings = database_names(request), self._host.settings
        caller = self._host.gate.identify(context)

        def work(store: ArtifactStore, progress: Progress) -> msa_pb2.AlignmentResult:
            file = store.read(request.query, "query")
            query = read_one_sequence(file)
            database, metagenomic = decode_databases(request, self._databases())
            cached = CacheEntry(settings, caller.owner, self._slots.revision(names), query.residues)
            if not (found := cached.get()):
                options = SearchOptions(database=database, metagenomic=metagenomic)
                found = search(query.residues, options, settings=settings, progress=progress)
                # A gateway keeps its callers' searches itself, and forgets them with their jobs.
                if not caller.acts_for_another:
                    cached.put(found)
            return encode_search(found, query.name, file, store.put)

        return self._slots.stream(context, msa_pb2.BuildAlignmentResponse, work, names)

    def ListDatabases(
        self, request: msa_pb2.ListDatabasesRequest, context: grpc.ServicerContext
    ) -> msa_pb2.ListDatabasesResponse:
        return encode_databases(self._databases())

    def _databases(self) -> dict[str, Database]:
        settings = self._host.settings
        offered = registered(settings.registry) | registered(settings.databases_folder)
        offered |= self._host.databases
        return {name: database for name, database in sorted(offered.items()) if database.is_present}
