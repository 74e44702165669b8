"""ArtifactService."""

import hashlib
from collections.abc import Iterator

import grpc

from foldlink.core.errors import ChecksumError, InputError, blame
from foldlink.core.limits import max_file_bytes, require_at_most
from foldlink.runtime.host import Host
from foldlink.v1 import artifact_pb2, artifact_pb2_grpc
from foldlink.v1.common_pb2 import Artifact


class ArtifactServicer(artifact_pb2_grpc.ArtifactServiceServicer):
    def __init__(self, host: Host) -> None:
        self._host = host
        largest = host.settings.max_upload_gb
        self._largest = min(max_file_bytes(), int(largest * 1e9)) if largest else max_file_bytes()

    def UploadArtifact(
        self, requests: Iterator[artifact_pb2.UploadArtifactRequest], context: grpc.ServicerContext
    ) -> Artifact:
        caller, digest, claimed = self._host.gate.identify(context), hashlib.sha256(), ""
        with self._host.storage.spool() as spool:
            for message in requests:
                size = len(message.chunk)
                require_at_most(spool.tell() + size, self._largest, "or more bytes", field="chunk")
                self._host.allowance.spend(caller, size)
                self._host.storage.require_room(size)
                claimed = message.sha256.lower() or claimed
                digest.update(message.chunk)
                spool.write(message.chunk)
            if not claimed:
                raise InputError("an upload must state its sha256", field="sha256")
            if claimed != digest.hexdigest():
                raise ChecksumError(f"the bytes have SHA-256 {digest.hexdigest()}, not {claimed}")
            return self._host.storage.of(caller.owner).put_file(spool, claimed)

    def DownloadArtifact(
        self, request: artifact_pb2.DownloadArtifactRequest, context: grpc.ServicerContext
    ) -> Iterator[artifact_pb2.DownloadArtifactResponse]:
        with blame(field="name"):
            for chunk in self._host.store(context).chunks(request.name, request.offset):
                yield artifact_pb2.DownloadArtifactResponse(chunk=chunk)

    def GetArtifact(
        self, request: artifact_pb2.GetArtifactRequest, context: grpc.ServicerContext
    ) -> Artifact:
        with blame(field="name"):
            return self._host.store(context).describe(request.name)
