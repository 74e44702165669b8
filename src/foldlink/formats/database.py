"""Sequence databases: FASTA files, gzipped or not, too large to read whole."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, cast

from foldlink.core.errors import InputError
from foldlink.formats.files import GZIP_MAGIC, InputFile

_BYTE_ORDER_MARK = b"\xef\xbb\xbf"


def database_name(path: Path) -> str:
    return InputFile(path.name, b"").stem


@contextmanager
def open_database(path: Path, name: str) -> Iterator[tuple[BinaryIO, BinaryIO]]:
    """Yield the FASTA text as a stream, and the file on disk, whose position shows progress."""
    try:
        with path.open("rb") as raw:
            zipped = raw.peek().startswith(GZIP_MAGIC)
            stream = gzip.GzipFile(fileobj=raw) if zipped else raw
            head = stream.peek(4096)
            if not head.removeprefix(_BYTE_ORDER_MARK).lstrip().startswith(b">"):
                raise InputError(
                    f"the database {name} is not plain FASTA: it must start with '>'",
                    field="database",
                )
            stream.read(head.index(b">"))
            yield cast(BinaryIO, stream), raw
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"cannot read the database {name}: {cause}", field="database") from None


def check_database(path: Path) -> None:
    """Refuse at once what is plainly not a database."""
    with open_database(path, str(path)):
        return
