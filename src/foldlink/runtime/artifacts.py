"""The content-addressed store through which large values travel: a folder, or an S3 bucket."""

import hashlib
import io
import logging
import os
import re
import secrets
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import IO, Any, NamedTuple

import gemmi
import obstore
from obstore.store import LocalStore, S3Store

from foldlink.core.errors import (
    ChecksumError,
    InputError,
    LimitError,
    NotFoundError,
    StorageError,
    blame,
)
from foldlink.core.limits import MAX_INLINE_BYTES, MIB, max_file_bytes, require_at_most
from foldlink.core.settings import Settings
from foldlink.formats.coordinates import read_structure
from foldlink.formats.files import InputFile
from foldlink.v1.common_pb2 import Artifact, Input
from foldlink.wire.errors import CHUNK_BYTES

logger = logging.getLogger(__name__)

NAME = re.compile("artifacts/([0-9a-f]{64})")
_DELETION_MARK = re.compile("deleting-[0-9a-f]{32}-[0-9a-f]{64}")
_PART_BYTES = 5 * MIB  # The least that S3 takes.
_SPARED_BYTES = 32 * MIB  # On a laptop the job store shares the disk, and must record the failure.
_STALL_SECONDS = 30  # S3 has stalled if it sends nothing for this long.
_UPLOAD_STALLS = 10  # One part of an upload may take this many times as long.
_LONGEST_DELETION = timedelta(minutes=2)  # An older mark is that of a sweeper that was killed.
_NO_TIME_LIMIT = timedelta(days=365)  # obstore cannot turn off its limit on a whole request.
# obstore reads these from AWS_* variables, but not once it is given any option of the same group.
_CLIENT_OPTIONS = (
    "allow_http",
    "allow_invalid_certificates",
    "connect_timeout",
    "proxy_url",
    "proxy_ca_certificate",
    "proxy_excludes",
)


def _open_bucket(url: str, *, silence: timedelta, retry_for: timedelta) -> S3Store:
    """Open a bucket whose requests may take any time, but fail after `silence` with no data."""
    options: Any = {"timeout": _NO_TIME_LIMIT, "read_timeout": silence}
    for name in _CLIENT_OPTIONS:
        if value := os.environ.get(f"AWS_{name.upper()}"):
            options[name] = value
    return S3Store.from_url(url, client_options=options, retry_config={"retry_timeout": retry_for})


def name_of(data: bytes) -> str:
    """Return the name that these bytes have as an artifact: "artifacts/" and their SHA-256."""
    return f"artifacts/{hashlib.sha256(data).hexdigest()}"


class _Entry(NamedTuple):
    size_bytes: int
    written: datetime


class Storage:
    """Everyone's artifacts, as objects named OWNER/SHA-256.

    A folder's single files are read and written directly: obstore hands each request to threads of
    its own, which costs more than a small file does.
    """

    def __init__(self, settings: Settings, *, private: bool = False) -> None:
        """With `private`, the only caller is this machine's user, so errors name their cause."""
        self._private, self._keep_unused = private, timedelta(hours=settings.keep_unused_hours)
        place = settings.artifacts or str(settings.state_folder / "artifacts")
        self.objects: LocalStore | S3Store
        self._uploads: LocalStore | S3Store
        self._folder: Path | None = None
        self._spools = settings.state_folder
        if place.startswith("s3://"):
            stall = timedelta(seconds=min(_STALL_SECONDS, settings.retry_seconds or _STALL_SECONDS))
            self.objects = _open_bucket(place, silence=stall, retry_for=stall)
            # S3 says nothing until it has a whole part, so a slow upload looks like a stall.
            self._uploads = _open_bucket(place, silence=_UPLOAD_STALLS * stall, retry_for=stall)
        elif "://" in place:
            raise InputError("FOLDLINK_ARTIFACTS must be a folder, or s3://BUCKET/PREFIX")
        else:
            self._folder = self._spools = Path(place).absolute()
            self.objects = self._uploads = LocalStore(self._folder, mkdir=True)

    def of(self, owner: str) -> "ArtifactStore":
        """Return the part of the store that belongs to one owner."""
        return ArtifactStore(self, owner)

    def write(self, path: str, data: bytes | IO[bytes], size: int) -> None:
        """Write an object of `size` bytes. Raises StorageError if the store cannot take it."""
        try:
            with self.reaching():
                self.require_room(size)
                was_ageing = self.is_ageing(path)
                self._put(path, data)
                # A sweeper that has just found the old copy may delete the new one in its place.
                if was_ageing and not self._survives_sweep(path):
                    self._put(path, data)
        except FileNotFoundError:
            raise StorageError("the artifact store's bucket or folder does not exist") from None

    def read(self, path: str) -> bytes:
        """Return a whole object. Raises FileNotFoundError if it is absent."""
        with self.reaching():
            if self._folder:
                return (self._folder / path).read_bytes()
            return bytes(obstore.get(self.objects, path).bytes())

    def look_up(self, path: str) -> _Entry:
        """Return an object's size and date. Raises FileNotFoundError if it is absent."""
        with self.reaching():
            if self._folder:
                status = (self._folder / path).stat()
                return _Entry(status.st_size, datetime.fromtimestamp(status.st_mtime, UTC))
            found = obstore.head(self.objects, path)
            return _Entry(found["size"], found["last_modified"])

    def require_room(self, size: int) -> None:
        """Raise StorageError if the store is a folder whose disk cannot spare `size` bytes."""
        if self._folder and shutil.disk_usage(self._folder).free < size + _SPARED_BYTES:
            raise self._failure("the disk that holds the artifacts is full", "No space left")

    @contextmanager
    def spool(self) -> Iterator[IO[bytes]]:
        """Give a file with no name, which not even a killed server leaves behind."""
        with self.reaching(), tempfile.TemporaryFile(dir=self._spools) as file:
            yield file

    def written_before(self, cutoff: datetime) -> Iterator[list[tuple[str, str]]]:
        """Yield owners and digests, some hundreds at a time."""
        with self.reaching():
            for found in obstore.list(self.objects, chunk_size=500):
                paths = (entry["path"] for entry in found if entry["last_modified"] < cutoff)
                ours = (re.fullmatch("([0-9a-f]{32})/([0-9a-f]{64})", path) for path in paths)
                yield [(match[1], match[2]) for match in ours if match]

    def cutoff(self) -> datetime:
        """Return the time before which an unused artifact must have been written to be deleted."""
        return datetime.now(UTC) - self._keep_unused

    def is_ageing(self, path: str) -> bool:
        """Return whether an object exists, and is over halfway to the age at which it is swept."""
        written = self._written(path)
        return written is not None and written < self.cutoff() + self._keep_unused / 2

    def remove(self, owner: str, digest: str, *, if_written_before: datetime) -> None:
        """Delete an artifact, unless it has been written again since that time.

        S3 cannot check and delete in one step. A mark stands meanwhile, for `write` to wait on.
        """
        path = f"{owner}/{digest}"
        with self.reaching(), suppress(FileNotFoundError):  # Another sweeper was quicker.
            obstore.put(self.objects, _deletion_mark(path), b"")
            try:
                if self.look_up(path).written < if_written_before:
                    obstore.delete(self.objects, path)
            finally:
                obstore.delete(self.objects, _deletion_mark(path))

    def remove_unfinished(self, cutoff: datetime) -> None:
        """Delete what servers that were killed before `cutoff` had half written or half deleted."""
        with self.reaching(), suppress(FileNotFoundError):  # Another sweeper was quicker.
            for path in self._folder.glob(f"*/{'[0-9a-f]' * 64}#*") if self._folder else ():
                if path.stat().st_mtime < cutoff.timestamp():
                    path.unlink()
            for entry in obstore.list_with_delimiter(self.objects)["objects"]:
                if _DELETION_MARK.fullmatch(entry["path"]) and entry["last_modified"] < cutoff:
                    obstore.delete(self.objects, entry["path"])

    def mark(self, name: str) -> None:
        """Leave an empty object at the top of the store, for other servers to find."""
        if not self.has_mark(name):
            self.write(name, b"", 0)

    def has_mark(self, name: str) -> bool:
        return self._written(name) is not None

    def is_empty(self) -> bool:
        with self.reaching(), suppress(FileNotFoundError):
            return not next(iter(obstore.list(self.objects, chunk_size=1)), None)
        return True

    @contextmanager
    def reaching(self) -> Iterator[None]:
        """Turn any failure of the store in the block, but a missing object, into a StorageError."""
        try:
            yield
        except FileNotFoundError:
            raise
        except (obstore.exceptions.BaseError, OSError) as error:
            cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
            logger.warning("the artifact store failed: %s", cause)
            full = "No space left" in str(error) or "quota exceeded" in str(error)
            fault = "is full" if full else "cannot be reached or written"
            raise self._failure(f"the artifact store {fault}", cause) from None

    def _failure(self, message: str, cause: str) -> StorageError:
        """The cause names hosts and paths, which are for the operator and not for other callers."""
        if self._private:
            message += f" ({self._folder}: {cause.rpartition(': ')[2]})"
        return StorageError(message)

    def _put(self, path: str, data: bytes | IO[bytes]) -> None:
        if not isinstance(data, bytes):
            data.seek(0)
        if self._folder:
            _write_whole(self._folder / path, data)
        else:
            obstore.put(self._uploads, path, data, chunk_size=_PART_BYTES, max_concurrency=2)

    def _written(self, path: str) -> datetime | None:
        with suppress(FileNotFoundError):
            return self.look_up(path).written
        return None

    def _survives_sweep(self, path: str) -> bool:
        """Wait for any deletion that is under way, and return whether the object is still there."""
        while (begun := self._written(_deletion_mark(path))) and (
            datetime.now(UTC) - begun < _LONGEST_DELETION
        ):
            time.sleep(0.05)
        return self._written(path) is not None


def _write_whole(path: Path, data: bytes | IO[bytes]) -> None:
    """Write a file that appears whole or not at all."""
    with suppress(FileNotFoundError):  # Replacing a file makes the system flush it, which is slow.
        if isinstance(data, bytes) and len(data) <= MIB and path.read_bytes() == data:
            os.utime(path)
            return
    draft = Path(f"{path}#{secrets.randbits(63)}")  # obstore's lists leave out such a name.
    if not path.parent.is_dir():
        path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with draft.open("xb") as file:
            shutil.copyfileobj(io.BytesIO(data) if isinstance(data, bytes) else data, file, MIB)
        draft.replace(path)
    except OSError:
        draft.unlink(missing_ok=True)
        raise


def _deletion_mark(path: str) -> str:
    return f"deleting-{path.replace('/', '-')}"


class ArtifactStore:
    """One owner's artifacts, for one call. Nothing that a request holds can reach another's."""

    def __init__(self, storage: Storage, owner: str) -> None:
        self._storage = storage
        self._owner, self._read_bytes = owner, 0
        self._structures: dict[str, gemmi.Structure] = {}

    def put(self, data: bytes) -> Artifact:
        """Store bytes. Storing the same ones again changes nothing but their age."""
        name = name_of(data)
        self._storage.write(self._path(name), data, len(data))
        return Artifact(name=name, size_bytes=len(data))

    def put_file(self, file: IO[bytes], digest: str) -> Artifact:
        """Store all that was written to `file`, without holding it in memory."""
        artifact = Artifact(name=f"artifacts/{digest}", size_bytes=file.tell())
        self._storage.write(self._path(artifact.name), file, artifact.size_bytes)
        return artifact

    def renew(self, name: str) -> None:
        """Write an ageing artifact again, so that no sweep takes it before a job refers to it."""
        if self._storage.is_ageing(self._path(name)):
            with self._storage.spool() as spool:
                spool.writelines(self.chunks(name, 0))
                self.put_file(spool, name.rpartition("/")[2])
        else:
            self.describe(name)  # It may have been swept just now.

    def describe(self, name: str) -> Artifact:
        """Return an artifact's size without reading it. Raises NotFoundError if it is absent."""
        with self._opening(name) as path:
            return Artifact(name=name, size_bytes=self._storage.look_up(path).size_bytes)

    def get(self, name: str) -> bytes:
        """Return an artifact's bytes.

        Raises:
            NotFoundError: This owner has no such artifact.
            ChecksumError: It is damaged.
            StorageError: The store cannot be reached.
        """
        with self._opening(name) as path:
            data = self._storage.read(path)
        if name != name_of(data):
            raise ChecksumError(f"{name} is damaged in the store; upload or compute it again")
        return data

    def structure(self, name: str) -> gemmi.Structure:
        """Read a structure once for the life of this object. Do not change it."""
        if name not in self._structures:
            self._structures[name] = read_structure(InputFile(name, self.get(name)))
        return self._structures[name]

    def chunks(self, name: str, offset: int) -> Iterator[bytes]:
        """Yield an artifact from byte `offset` on, in pieces that fit a gRPC message."""
        size = self.describe(name).size_bytes
        if not 0 <= offset <= size:
            raise InputError(f"offset {offset} is outside the {size} bytes", field="offset")
        for start in range(offset, size, _PART_BYTES):
            with self._opening(name) as path:
                end = min(start + _PART_BYTES, size)
                part = memoryview(
                    obstore.get_range(self._storage.objects, path, start=start, end=end)
                )
            yield from (bytes(part[k : k + CHUNK_BYTES]) for k in range(0, len(part), CHUNK_BYTES))

    def read(self, given: Input, field: str) -> InputFile:
        """Fetch the file in one field of a request."""
        with blame(field, field=field):
            if given.HasField("artifact"):
                self._read_bytes += self.describe(given.artifact).size_bytes
                require_at_most(self._read_bytes, max_file_bytes(), "or more bytes in one request")
                return InputFile(given.filename, self.get(given.artifact), field)
            if not given.HasField("content"):
                raise InputError("give its content, or an artifact's name")
            if len(given.content) > MAX_INLINE_BYTES:
                raise LimitError("inline content is limited to 1 MiB; upload it as an artifact")
            return InputFile(given.filename, given.content, field)

    def _path(self, name: str) -> str:
        if not (found := NAME.fullmatch(name)):
            raise InputError(f"{name!r} is not an artifact's name: 'artifacts/' and a SHA-256")
        return f"{self._owner}/{found[1]}"

    @contextmanager
    def _opening(self, name: str) -> Iterator[str]:
        try:
            with self._storage.reaching():
                yield self._path(name)
        except FileNotFoundError:
            raise NotFoundError(f"this server's store has no {name}") from None
