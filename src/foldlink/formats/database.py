"""Sequence databases: FASTA files, gzipped or not, too large to read whole."""

import codecs
import gzip
import zlib
from collections.abc import Collection, Iterator
from pathlib import Path

from foldlink.core.errors import InputError, NotFoundError, blame
from foldlink.core.limits import MAX_TEXT_BYTES, require_at_most
from foldlink.formats.files import GZIP_MAGIC, InputFile


def database_name(path: Path) -> str:
    return InputFile(path.name, b"").stem


def require_database(name: str, offered: Collection[str]) -> None:
    if name not in offered:
        raise NotFoundError(
            f"the server has no database {name!r}; it has {', '.join(offered) or 'none'}",
            field="database",
        )


def read_blocks(path: Path, name: str, size: int) -> Iterator[tuple[bytes, float]]:
    """Yield whole records, about `size` bytes at a time, with the share of the file read so far."""
    try:
        with path.open("rb") as raw:
            stream = gzip.GzipFile(fileobj=raw) if raw.peek().startswith(GZIP_MAGIC) else raw
            text = stream.read(size).removeprefix(codecs.BOM_UTF8).lstrip()
            if not text.startswith(b">"):
                raise InputError(
                    f"the database {name} is not plain FASTA: it must start with '>'",
                    field="database",
                )
            while text:
                text = text.replace(b"\r", b"\n")
                more = stream.read(size)
                end = text.rfind(b"\n>") + 1 if more else len(text)
                if end:
                    # Old headers may be in any encoding, and HMMER's names must be UTF-8.
                    yield (
                        text[:end].decode(errors="replace").encode(),
                        raw.tell() / path.stat().st_size,
                    )
                text = text[end:] + more
                with blame(f"the database {name}", field="database"):
                    require_at_most(len(text), MAX_TEXT_BYTES, "or more bytes in one record")
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"cannot read the database {name}: {cause}", field="database") from None


def check_database(path: Path) -> None:
    """Refuse at once what is plainly not a database."""
    next(read_blocks(path, str(path), 4096))
