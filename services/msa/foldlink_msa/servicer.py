"""MsaService."""

from collections.abc import Iterator

import grpc

from foldlink.core.progress import Progress
from foldlink.core.sequence import Alignment
from foldlink.formats.alignments import write_a3m
from foldlink.formats.database import Database, registered, require_database
from foldlink.formats.fasta import read_one_sequence
from foldlink.runtime.artifacts import ArtifactStore
from foldlink.runtime.host import Host
from foldlink.runtime.slots import Slots
from foldlink.v1 import msa_pb2, msa_pb2_grpc
from foldlink.wire.messages import database_names, provenance
from foldlink_msa.search import Cache, search


def register(host: Host) -> str:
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
            query, offered = read_one_sequence(file), self._databases()
            for name, field in zip(names, ("database", "metagenomic_database"), strict=False):
                require_database(name, offered, field)
            cache = Cache(settings, caller.owner, self._slots.revision(names), query.residues)
            if not (found := cache.get()):
                found = search(
                    query.residues, [offered[name] for name in names], settings, progress
                )
                # A gateway keeps its callers' searches itself, and forgets them with their jobs.
                if not caller.acts_for_another:
                    cache.put(found)
            result = msa_pb2.AlignmentResult(
                rounds=found.passes,
                notices=found.notices,
                provenance=provenance(found.engine, [file]),
            )
            for label, alignment in found.candidates.items():
                a3m = write_a3m(Alignment((query.name, *alignment.names[1:]), alignment.rows))
                result.candidates.add(
                    label=label, alignment=store.put(a3m), rows=len(alignment.rows)
                )
            result.alignment.CopyFrom(result.candidates[0].alignment)
            result.rows = result.candidates[0].rows
            return result

        return self._slots.stream(context, msa_pb2.BuildAlignmentResponse, work, names)

    def ListDatabases(
        self, request: msa_pb2.ListDatabasesRequest, context: grpc.ServicerContext
    ) -> msa_pb2.ListDatabasesResponse:
        return msa_pb2.ListDatabasesResponse(
            databases=[
                msa_pb2.Database(name=name, size_bytes=db.size, version=db.version, kind=db.kind)
                for name, db in self._databases().items()
            ]
        )

    def _databases(self) -> dict[str, Database]:
        settings = self._host.settings
        offered = registered(settings.registry) | registered(settings.databases_folder)
        offered |= self._host.databases
        return {name: database for name, database in sorted(offered.items()) if database.is_present}
