"""A user's file: its name, its bytes, and what kind of input it is."""

import hashlib
import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePath
from typing import Literal

import webencodings

from foldlink.core.errors import InputError, LimitError, blame
from foldlink.core.limits import MAX_TEXT_BYTES, MIB, max_file_bytes, require_at_most
from foldlink.formats.compression import decompressing, uncompressed_name

Kind = Literal["sequence", "alignment", "structure"]

ZIP_MAGIC = b"PK\x03\x04"
ALIGNMENT_SUFFIXES = (".a3m", ".a2m", ".afa", ".aln")
BLOCKED_ALIGNMENT = re.compile(r"\s*(# STOCKHOLM|CLUSTAL|MUSCLE \(|PROBCONS |Kalign )")
_TELLING_BYTES = 4096  # From a file's start; enough to tell what it is.
# Files that a structural biologist has at hand, by their signatures.
_NOT_TEXT = {
    rb"PK\x03\x04": "a workbook or an archive; save it as text, such as CSV",
    rb".{208}MAP [\x00\x11\x44]": "an EM map (MRC or CCP4); give it with --em-map",
    rb"MTZ .{4}[\x11\x44]": "an MTZ file of reflections; give the coordinates, as PDB or mmCIF",
    rb".{257}ustar(\x00|  \x00)": "a tar archive; unpack it, and give the folder",
    rb"\x93NUMPY": "a NumPy array; a confidence file is found beside its model",
    rb"\x80[\x02-\x05]": "a Python pickle, which Foldlink never opens",
    rb"\x89PNG|\xff\xd8\xff|%PDF-": "an image or a PDF document",
}
_CONTROL_CHARACTER = re.compile(r"[\x01-\x08\x0e-\x19]")
_MAX_CONTROL_SHARE = 0.02  # Of the characters of a text. Random bytes have four times as many.
_OTHER_TEXT = {
    r"\s*(\{|\[\s*[\[{\d])": "JSON; a confidence file is found beside its model",
    r"\s*<": "a web page or XML",
}


def shown_name(path: Path) -> str:
    """Return a file's name as messages show it."""
    return os.fsencode(path.name).decode(errors="replace")


@dataclass(frozen=True)
class InputFile:
    """A file that a job reads.

    Attributes:
        filename: Its name without a folder, as messages show it.
        data: Its bytes as they were saved, perhaps compressed.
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
                return cls(shown_name(path), file.read(max_file_bytes()))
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
        return PurePath(uncompressed_name(self.filename))

    @property
    def digest(self) -> str:
        """The SHA-256 of its bytes, in hexadecimal."""
        return hashlib.sha256(self.data).hexdigest()

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Name this file in any input error that the block raises."""
        with blame(self.filename or self.field, field=self.field):
            yield

    def head(self, size: int) -> bytes:
        """Return the first `size` bytes of the content, decompressed."""
        with decompressing(io.BytesIO(self.data)) as content:
            return content.read(size)

    def unpack(self, limit: int) -> bytes:
        """Return the content, decompressed, or raise LimitError if that is over `limit` bytes."""
        data = self.head(limit + 1)
        if len(data) > limit:
            raise LimitError(f"it is larger than the limit of {limit // MIB} MiB, unpacked")
        return data

    @cached_property
    def text(self) -> str:
        """The content, with plain line ends. UTF-8 unless a byte-order mark says otherwise."""
        head = self.head(_TELLING_BYTES)
        for signature, what in _NOT_TEXT.items():
            if re.match(signature, head, re.DOTALL):
                raise InputError(f"this is {what}")
        text: str = webencodings.decode(self.unpack(MAX_TEXT_BYTES), "utf-8")[0]
        controls = _CONTROL_CHARACTER.findall(text, 0, _TELLING_BYTES)
        if len(controls) > _MAX_CONTROL_SHARE * _TELLING_BYTES:
            raise InputError("this is a binary file of a kind that Foldlink does not read")
        if not text.strip():
            raise InputError("the file is empty")
        return text.replace("\r\n", "\n").replace("\r", "\n")

    @property
    def is_archive(self) -> bool:
        """Whether it is a zip archive, as a predictor's output is, and no workbook or .npz file."""
        with self.reading():
            return self.head(len(ZIP_MAGIC)) == ZIP_MAGIC and self.suffix not in (".xlsx", ".npz")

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
            for start, what in _OTHER_TEXT.items():
                if re.match(start, text):
                    raise InputError(f"this is {what}")
            # An alignment without gaps differs from a list of sequences only by its name.
            marked = self.suffix in ALIGNMENT_SUFFIXES
            if not re.search(r"^[ \t]*>", text, re.MULTILINE):
                if re.fullmatch(r"[A-Za-z.\s-]+", text) and (marked or "-" in text):
                    return "alignment"
                if re.search(r"(?im)(^|[,;\t])[ \"]*sequence[ \"]*($|[,;\t])", text[:5000]):
                    return "sequence"  # A table of them.
                is_table = re.match(r"([^,;\t\n]*[,;\t]){3}", text)
                raise InputError(
                    "this is not FASTA (no line starts with '>'), an alignment, PDB or mmCIF"
                    + ". It looks like a table; give crosslinks with --crosslinks" * bool(is_table)
                )
            gapped = re.search(r"^[ \t]*[A-Za-z.]*-", text[text.index(">") :], re.MULTILINE)
            return "alignment" if gapped or marked else "sequence"
