"""Files to and from a server's artifact store."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

import grpc

from foldlink.core.errors import ChecksumError
from foldlink.formats.files import InputFile
from foldlink.v1 import artifact_pb2, common_pb2
from foldlink.v1.artifact_pb2_grpc import ArtifactServiceStub
from foldlink.wire.errors import CHUNK_BYTES


def by_name(file: InputFile) -> common_pb2.Input:
    """Refer to a file as if it had been uploaded."""
    return common_pb2.Input(filename=file.filename, artifact=f"artifacts/{file.digest}")


def upload(channel: grpc.Channel, file: InputFile) -> common_pb2.Input:
    """Send a file to a server's artifact store, and return what refers to it there."""

    def messages() -> Iterator[artifact_pb2.UploadArtifactRequest]:
        yield artifact_pb2.UploadArtifactRequest(sha256=file.digest)
        for start in range(0, len(file.data), CHUNK_BYTES):
            yield artifact_pb2.UploadArtifactRequest(chunk=file.data[start : start + CHUNK_BYTES])

    artifact = ArtifactServiceStub(channel).UploadArtifact(messages())
    return common_pb2.Input(filename=file.filename, artifact=artifact.name)


def download(channel: grpc.Channel, name: str, path: Path) -> None:
    """Write the artifact of this name to a file, and check its digest."""
    digest = hashlib.sha256()
    request = artifact_pb2.DownloadArtifactRequest(name=name)
    with path.open("wb") as file:
        for response in ArtifactServiceStub(channel).DownloadArtifact(request):
            digest.update(response.chunk)
            file.write(response.chunk)
    if name != f"artifacts/{digest.hexdigest()}":
        raise ChecksumError(f"{path.name} arrived damaged: its SHA-256 is not that of its name")
