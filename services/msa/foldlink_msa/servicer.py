"""MsaService."""

from collections.abc import Iterator
from pathlib import Path

import grpc

from foldlink.core.progress import Progress
from foldlink.formats.alignments import write_a3m
from foldlink.formats.database import database_name, require_database
from foldlink.formats.fasta import read_one_sequence
from foldlink.runtime.artifacts import ArtifactStore
from foldlink.runtime.host import Host
from foldlink.runtime.messages import provenance
from foldlink.runtime.slots import Slots
from foldlink.v1 import msa_pb2, msa_pb2_grpc
from foldlink_msa.search import ENGINE, search


def register(host: Host) -> str:
    msa_pb2_grpc.add_MsaServiceServicer_to_server(MsaServicer(host), host.server)
    return "foldlink.v1.MsaService"


class MsaServicer(msa_pb2_grpc.MsaServiceServicer):
    def __init__(self, host: Host) -> None:
        self._host = host
        self._slots = Slots(host, "msa", versions=self._versions)

    def BuildAlignment(
        self, request: msa_pb2.BuildAlignmentRequest, context: grpc.ServicerContext
    ) -> Iterator[msa_pb2.BuildAlignmentResponse]:
        def work(store: ArtifactStore, progress: Progress) -> msa_pb2.AlignmentResult:
            file = store.read(request.query, "query")
            query, name, databases = read_one_sequence(file), request.database, self._databases()
            require_database(name, databases)
            found = search(query, databases[name], name, self._host.settings.threads, progress)
            return msa_pb2.AlignmentResult(
                alignment=store.put(write_a3m(found.alignment)),
                rows=len(found.alignment.rows),
                rounds=found.rounds,
                notices=found.notices,
                provenance=provenance(f"{ENGINE} on {name}", [file]),
            )

        return self._slots.stream(context, msa_pb2.BuildAlignmentResponse, work, request.database)

    def ListDatabases(
        self, request: msa_pb2.ListDatabasesRequest, context: grpc.ServicerContext
    ) -> msa_pb2.ListDatabasesResponse:
        return msa_pb2.ListDatabasesResponse(
            databases=[
                msa_pb2.Database(name=name, size_bytes=path.stat().st_size)
                for name, path in self._databases().items()
            ]
        )

    def _versions(self) -> dict[str, str]:
        files = {name: path.stat() for name, path in self._databases().items()}
        return {name: f"{file.st_size} {file.st_mtime_ns}" for name, file in files.items()}

    def _databases(self) -> dict[str, Path]:
        in_folder = {database_name(p): p for p in self._host.settings.databases_folder.glob("*")}
        offered = in_folder | dict(self._host.databases)
        return {name: path for name, path in sorted(offered.items()) if path.is_file()}
