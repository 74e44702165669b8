"""Results on disk: a destination is checked before the work, and appears whole or not at all."""

import os
import shutil
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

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
def resumable_folder(output: Path, own_name: str, command: str) -> Iterator[Path]:
    """Take a new folder, or that of an earlier run of a command, and keep other runs out of it.

    Yields:
        Its hidden subfolder `own_name`, by which the command knows its own.
    """
    own = output.absolute() / own_name
    if not own.is_dir():
        check_folder(output)
        output.mkdir(parents=True, exist_ok=True)
        own.mkdir(mode=0o700, exist_ok=True)
    try:
        lock = filelock.FileLock(own / "lock").acquire(timeout=0)
    except filelock.Timeout:
        raise FoldlinkError(f"another {command} is writing to {output}") from None
    with lock:
        for draft in output.glob(".foldlink-*"):  # Of a run that was killed.
            shutil.rmtree(draft, ignore_errors=True)
        yield own


def folder_id(own: Path) -> str:
    """Return what labels the jobs of a `resumable_folder`. It is made at the first call."""
    if not (own / "id").exists():
        with staged(own / "id") as draft:
            draft.write_text(uuid.uuid4().hex[:16])
    return (own / "id").read_text()


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write to {path}: {error.strerror}") from None


def _probe(folder: Path) -> None:
    folder = folder.absolute()
    tempfile.TemporaryFile(dir=next(p for p in (folder, *folder.parents) if p.exists())).close()
