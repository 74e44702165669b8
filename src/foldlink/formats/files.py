"""A user's file: its name, its bytes, and what kind of input it is."""

import gzip
import hashlib
import io
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePath
from typing import Literal

import webencodings

from foldlink.core.errors import InputError, LimitError, blame
from foldlink.core.limits import MAX_TEXT_BYTES, MIB, max_file_bytes, require_at_most

Kind = Literal["sequence", "alignment", "structure"]

GZIP_MAGIC = b"\x1f\x8b"
ZIP_MAGIC = b"PK\x03\x04"
ALIGNMENT_SUFFIXES = (".a3m", ".a2m", ".afa", ".aln")
BLOCKED_ALIGNMENT = re.compile(r"\s*(# STOCKHOLM|CLUSTAL|MUSCLE \(|PROBCONS |Kalign )")


@dataclass(frozen=True)
class InputFile:
    """A file that a job reads.

    Attributes:
        filename: Its name without a folder, as messages show it.
        data: Its bytes as they were saved, perhaps gzipped.
        field: The request field that it arrived in.
    """

    filename: str
    data: bytes
    field: str = ""

    @classmethod
    def load(cls, path: str | Path) -> "InputFile":
        """Read a file from disk, or raise InputError if it is unreadable or too large."""
        path = Path(path)
        try:
            with blame(str(path)), path.open("rb") as file:
                require_at_most(path.stat().st_size, max_file_bytes(), "bytes")
                return cls(
                    os.fsencode(path.name).decode(errors="replace"), file.read(max_file_bytes())
                )
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from None

    @property
    def stem(self) -> str:
        return self._unzipped_name.stem

    @property
    def suffix(self) -> str:
        return self._unzipped_name.suffix.lower()

    @property
    def _unzipped_name(self) -> PurePath:
        return PurePath(re.sub(r"(?i)\.gz$", "", self.filename))

    @property
    def digest(self) -> str:
        """The SHA-256 of its bytes, in hexadecimal."""
        return hashlib.sha256(self.data).hexdigest()

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Name this file in any input error that the block raises."""
        with blame(self.filename or self.field, field=self.field):
            yield

    def unpack(self, limit: int) -> bytes:
        """Return the content without gzip, or raise LimitError if that is over `limit` bytes."""
        data = self.data
        if data.startswith(GZIP_MAGIC):
            try:
                data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(limit + 1)
            except (OSError, EOFError, zlib.error) as error:
                raise InputError(f"the gzip file is damaged ({error})") from None
        if len(data) > limit:
            raise LimitError(f"it is larger than the limit of {limit // MIB} MiB, unpacked")
        return data

    @cached_property
    def text(self) -> str:
        """The content, with plain line ends. UTF-8 unless a byte-order mark says otherwise."""
        data = self.unpack(MAX_TEXT_BYTES)
        if data.startswith(ZIP_MAGIC):
            raise InputError("this is a workbook or an archive; save it as text, such as CSV")
        text: str = webencodings.decode(data, "utf-8")[0]
        if not text.strip():
            raise InputError("the file is empty")
        return text.replace("\r\n", "\n").replace("\r", "\n")

    @property
    def is_archive(self) -> bool:
        """Whether it is a zip archive, as a predictor's output is, and no workbook or .npz file."""
        return self.data.startswith(ZIP_MAGIC) and self.suffix not in (".xlsx", ".npz")

    @property
    def unpacked_size(self) -> int:
        """The characters of its text. An archive has limits of its own, and counts as it is."""
        return len(self.data if self.is_archive else self.text)

    @property
    def kind(self) -> Kind:
        """What the file holds, told from its content."""
        if self.is_archive:
            return "structure"
        with self.reading():
            text = self.text
            if re.search(r"^(ATOM  |HETATM|_atom_site\.)", text, re.MULTILINE):
                return "structure"
            if BLOCKED_ALIGNMENT.match(text):
                return "alignment"
            # An alignment without gaps differs from a list of sequences only by its name.
            marked = self.suffix in ALIGNMENT_SUFFIXES
            if not re.search(r"^[ \t]*>", text, re.MULTILINE):
                if re.fullmatch(r"[A-Za-z.\s-]+", text) and (marked or "-" in text):
                    return "alignment"
                if re.search(r"(?im)(^|[,;\t])[ \"]*sequence[ \"]*($|[,;\t])", text[:5000]):
                    return "sequence"  # A table of them.
                raise InputError(
                    "this is not FASTA (no line starts with '>'), an alignment, PDB or mmCIF"
                )
            gapped = re.search(r"^[ \t]*[A-Za-z.]*-", text[text.index(">") :], re.MULTILINE)
            return "alignment" if gapped or marked else "sequence"
