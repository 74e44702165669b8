"""A user's map, and the cropped file that travels in its place."""

import hashlib
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO

import numpy as np

from foldlink.core.em_map import EmMap
from foldlink.core.errors import InputError
from foldlink.core.limits import MAX_USED_MAP_VOXELS
from foldlink.formats.compression import decompressing
from foldlink.formats.em_maps.cropping import crop_and_bin
from foldlink.formats.em_maps.header import HEADER_BYTES, MapHeader, read_header, read_sections
from foldlink.formats.files import InputFile, shown_name
from foldlink.formats.mrc import write_mrc

_NUMBER = r"\d+(?:\.\d+)?"
# The labels of a cropped file. They mark it as done, so it is the same wherever it was cropped.
_LABELS = re.compile(
    rf"Foldlink: cropped and binned for a resolution of (?P<resolution>{_NUMBER})\n"
    r"SHA-256 (?P<digest>[0-9a-f]{64})\n"
    rf"(?P<shape>\d+ \d+ \d+) voxels of (?P<voxel>{_NUMBER} {_NUMBER} {_NUMBER})\n"
    r"(?P<not_numbers>\d+) not numbers; (?P<origins>[12]) origins"
)


@dataclass(frozen=True, kw_only=True)
class MapSource:
    """The file that a map was cropped from.

    Attributes:
        digest: Its SHA-256.
        shape: Its voxels along x, y and z.
        voxel: Their edges, Å.
        not_numbers: How many are NaN or infinite, and were read as 0.
        origins_differ: Its ORIGIN, which was taken, and its NXSTART give different places.
        resolution: The one that it was binned for, Å.
    """

    digest: str
    shape: tuple[int, ...]
    voxel: tuple[float, ...]
    not_numbers: int
    origins_differ: bool
    resolution: float

    def to_labels(self) -> list[str]:
        """Write it as lines for an MRC header."""
        shape, voxel = (" ".join(f"{n:g}" for n in some) for some in (self.shape, self.voxel))
        return [
            f"Foldlink: cropped and binned for a resolution of {self.resolution}",
            f"SHA-256 {self.digest}",
            f"{shape} voxels of {voxel}",
            f"{self.not_numbers} not numbers; {1 + self.origins_differ} origins",
        ]

    @classmethod
    def from_labels(cls, labels: tuple[str, ...]) -> "MapSource | None":
        """Read what `to_labels` wrote. Return None for any other header."""
        if not (found := _LABELS.match("\n".join(labels))):
            return None
        return cls(
            digest=found["digest"],
            shape=tuple(map(int, found["shape"].split())),
            voxel=tuple(map(float, found["voxel"].split())),
            not_numbers=int(found["not_numbers"]),
            origins_differ=found["origins"] == "2",
            resolution=float(found["resolution"]),
        )


@dataclass(frozen=True)
class MapFile(InputFile):
    """An MRC or CCP4 file. It may be gigabytes, so one on disk has a `path` and no `data`."""

    path: Path | None = None

    @classmethod
    def load(cls, path: str | Path) -> "MapFile":
        """Take a map on disk, or refuse it for what its header says."""
        path = Path(path)
        if not path.is_file():  # A pipe can be read only once.
            return cls.of(InputFile.load(path))
        return cls.of(cls(shown_name(path), b"", path=path))

    @classmethod
    def of(cls, file: InputFile) -> "MapFile":
        """Take a file as a map, or refuse it for what its header says."""
        taken = file if isinstance(file, MapFile) else cls(file.filename, file.data, file.field)
        assert taken.header
        return taken

    @cached_property
    def header(self) -> MapHeader:
        with self.reading(), self._content() as content:
            return read_header(content.read(HEADER_BYTES))

    @cached_property
    def source(self) -> MapSource | None:
        """What it was cropped from; None if it is as the user gave it."""
        return MapSource.from_labels(self.header.labels)

    @cached_property
    def digest(self) -> str:
        """The SHA-256 of the user's own file, even after cropping."""
        if self.source:
            return self.source.digest
        with self._stored() as stored:
            return hashlib.file_digest(stored, "sha256").hexdigest()

    def cropped(self, resolution: float) -> "MapFile":
        """Return the file that travels, which is cropped, and binned for a resolution in Å."""
        if self._is_cropped_for(resolution):
            return self
        if resolution not in self._cropped:
            header = self.header
            with self.reading():
                values, lattice, not_numbers = crop_and_bin(self._content, header, resolution)
            source = MapSource(
                digest=self.digest,
                shape=tuple(header.shape.tolist()),
                voxel=tuple(header.voxel.tolist()),
                not_numbers=not_numbers,
                origins_differ=header.origins_differ,
                resolution=float(resolution),
            )
            content = write_mrc(values, lattice.first_voxel, lattice.spacing, source.to_labels())
            self._cropped[resolution] = MapFile(self.filename, content, self.field)
        return self._cropped[resolution]

    def read(self, resolution: float) -> EmMap:
        """Return the map as a job uses it, at a resolution in Å."""
        file = self.cropped(resolution)
        with self.reading(), file._content() as content:
            values = np.array(list(read_sections(content, file.header))).T
            if not np.isfinite(values).all():
                raise InputError("it has been damaged since it was cropped")
        return EmMap(
            name=self.filename or self.field,
            values=np.ascontiguousarray(values),
            origin=file.header.origin,
            spacing=float(file.header.voxel[0]),
            resolution=float(resolution),
        )

    @cached_property
    def _cropped(self) -> dict[float, "MapFile"]:
        return {}

    def _is_cropped_for(self, resolution: float) -> bool:
        """Another program may have changed the grid, and kept the labels."""
        header = self.header
        return bool(
            self.source
            and self.source.resolution == resolution
            and self.data
            and header.shape.prod() <= MAX_USED_MAP_VOXELS
            and header.stored_axes == (2, 1, 0)
            and header.voxel.min() == header.voxel.max()
        )

    @contextmanager
    def _stored(self) -> Iterator[io.BufferedReader | io.BytesIO]:
        try:
            stored = self.path.open("rb") if self.path else io.BytesIO(self.data)
        except OSError as error:
            raise InputError(f"cannot read {self.path}: {error.strerror}") from None
        with stored:
            yield stored

    @contextmanager
    def _content(self) -> Iterator[IO[bytes]]:
        with self._stored() as stored, decompressing(stored) as content:
            yield content


def load_em_map(path: str | Path, resolution: float) -> EmMap:
    """Read an MRC or CCP4 file as a job would use it, at a resolution in Å."""
    return MapFile.load(path).read(resolution)
