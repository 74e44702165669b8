"""Results on disk: a destination is checked before the work, and appears whole or not at all."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from foldlink.core.errors import FoldlinkError, InputError


def check_folder(folder: Path) -> None:
    with _writing(folder):
        if os.path.lexists(folder) and (not folder.is_dir() or any(folder.iterdir())):
            raise InputError(f"{folder} already exists; choose a new or empty folder")
        _probe(folder)


def check_file(path: Path, inputs: Iterable[Path]) -> None:
    with _writing(path):
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is not a plain file; give a file name for the output")
        if path.exists() and any(other.exists() and path.samefile(other) for other in inputs):
            raise InputError(f"{path} is one of the inputs; give another name for the output")
        _probe(path.absolute().parent)


@contextmanager
def staged(destination: Path) -> Iterator[Path]:
    """Give a path at which to build a file or a folder, and move it into place if all goes well."""
    # An existing folder is filled, not replaced: it may be a mount or someone's working directory.
    filling = destination.is_dir()
    parent = destination if filling else destination.absolute().parent
    parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".foldlink-", dir=parent) as scratch:
        draft = Path(scratch, "draft")
        yield draft
        if not filling:
            draft.replace(destination)
        elif any(entry.name != Path(scratch).name for entry in destination.iterdir()):
            kept = draft.replace(tempfile.mkdtemp(prefix="result-", dir=destination))
            raise FoldlinkError(f"{destination} is no longer empty, so the result is in {kept}")
        else:
            for entry in list(draft.iterdir()):
                entry.rename(destination / entry.name)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write to {path}: {error.strerror}") from None


def _probe(folder: Path) -> None:
    folder = folder.absolute()
    tempfile.TemporaryFile(dir=next(p for p in (folder, *folder.parents) if p.exists())).close()
