"""The content-addressed store through which large values travel."""

import hashlib
import re
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import gemmi
import grpc
import obstore
from obstore.store import LocalStore

from foldlink.client.wire import CHUNK_BYTES
from foldlink.core.errors import ChecksumError, InputError, LimitError, NotFoundError, blame
from foldlink.core.limits import MAX_FILE_BYTES, MAX_INLINE_BYTES, require_at_most
from foldlink.formats.coordinates import read_structure
from foldlink.formats.files import InputFile
from foldlink.v1 import artifact_pb2, artifact_pb2_grpc
from foldlink.v1.common_pb2 import Artifact, Input


class ArtifactStore:
    """Keeps artifacts in the folder `artifacts` under `root`."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._store = LocalStore(root, mkdir=True)

    def put(self, data: bytes) -> Artifact:
        name = f"artifacts/{hashlib.sha256(data).hexdigest()}"
        obstore.put(self._store, name, data)
        return Artifact(name=name, size_bytes=len(data))

    def put_input(self, filename: str, data: bytes) -> Input:
        return Input(filename=filename, artifact=self.put(data).name)

    def put_stream(self, messages: Iterable[artifact_pb2.UploadArtifactRequest]) -> Artifact:
        """Store an upload without holding it in memory, if it has the digest it claims."""
        digest, claimed = hashlib.sha256(), ""
        with tempfile.NamedTemporaryFile(dir=self._root) as spool:
            for message in messages:
                claimed = message.sha256.lower() or claimed
                digest.update(message.chunk)
                spool.write(message.chunk)
                require_at_most(spool.tell(), MAX_FILE_BYTES, "or more bytes", field="chunk")
            if not claimed:
                raise InputError("an upload must state its sha256", field="sha256")
            if claimed != digest.hexdigest():
                raise ChecksumError(f"the bytes have SHA-256 {digest.hexdigest()}, not {claimed}")
            spool.flush()
            obstore.put(self._store, f"artifacts/{claimed}", Path(spool.name))
            return Artifact(name=f"artifacts/{claimed}", size_bytes=spool.tell())

    def describe(self, name: str) -> Artifact:
        if not re.fullmatch("artifacts/[0-9a-f]{64}", name):
            raise InputError(f"{name!r} is not an artifact's name: 'artifacts/' and a SHA-256")
        try:
            return Artifact(name=name, size_bytes=obstore.head(self._store, name)["size"])
        except FileNotFoundError:
            raise NotFoundError(f"this server's store has no {name}") from None

    def get(self, name: str) -> bytes:
        data = bytes(obstore.get(self._store, self.describe(name).name).bytes())
        if name != f"artifacts/{hashlib.sha256(data).hexdigest()}":
            raise ChecksumError(f"{name} is damaged in the store; upload or compute it again")
        return data

    def structure(self, name: str) -> gemmi.Structure:
        return read_structure(InputFile(name, self.get(name)))

    def chunks(self, name: str, offset: int) -> Iterator[bytes]:
        size = self.describe(name).size_bytes
        if not 0 <= offset <= size:
            raise InputError(f"offset {offset} is outside the {size} bytes", field="offset")
        for start in range(offset, size, CHUNK_BYTES):
            end = min(start + CHUNK_BYTES, size)
            yield bytes(obstore.get_range(self._store, name, start=start, end=end))

    def read(self, given: Input, field: str) -> InputFile:
        """Fetch the file in one field of a request."""
        with blame(field, field=field):
            if given.HasField("artifact"):
                return InputFile(given.filename, self.get(given.artifact), field)
            if not given.HasField("content"):
                raise InputError("give its content, or an artifact's name")
            if len(given.content) > MAX_INLINE_BYTES:
                raise LimitError("inline content is limited to 1 MiB; upload it as an artifact")
            return InputFile(given.filename, given.content, field)


class ArtifactServicer(artifact_pb2_grpc.ArtifactServiceServicer):
    def __init__(self, store: ArtifactStore) -> None:
        self._store = store

    def UploadArtifact(
        self, requests: Iterator[artifact_pb2.UploadArtifactRequest], context: grpc.ServicerContext
    ) -> Artifact:
        return self._store.put_stream(requests)

    def DownloadArtifact(
        self, request: artifact_pb2.DownloadArtifactRequest, context: grpc.ServicerContext
    ) -> Iterator[artifact_pb2.DownloadArtifactResponse]:
        with blame(field="name"):
            for chunk in self._store.chunks(request.name, request.offset):
                yield artifact_pb2.DownloadArtifactResponse(chunk=chunk)

    def GetArtifact(
        self, request: artifact_pb2.GetArtifactRequest, context: grpc.ServicerContext
    ) -> Artifact:
        with blame(field="name"):
            return self._store.describe(request.name)
