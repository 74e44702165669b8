"""The cache of exported networks: filled once, atomically, and checked at every load."""

import hashlib
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from foldlink.core.errors import FoldlinkError, WeightsError
from foldlink.core.progress import Progress
from foldlink.core.settings import Settings
from foldlink_inference import release

_GRAPH_VERSION = 1  # Raise it when graph.py changes what it builds.
_MODELS = tuple(f"{network}.onnx" for network in release.NETWORKS)


def prepare_networks(settings: Settings, progress: Progress) -> list[Path]:
    """Return the five ONNX files, from `settings.weights` if set and else from the download."""
    checkpoints = _find_checkpoints(settings.weights) if settings.weights else None
    root = settings.home.absolute() / "weights"
    cache = root / f"{release.NAME}-onnx{_GRAPH_VERSION}"
    # A named folder is checked even when the cache is full, but its export is needed only once.
    stamp = _fingerprint(checkpoints, release.FILES) if checkpoints else None
    root.mkdir(parents=True, exist_ok=True)
    with _exclusive(root / "lock", progress):
        if not _intact(cache) or (stamp and not (cache / f"source-{stamp}").exists()):
            with _scratch(root / "partial") as scratch:
                staged = scratch / "onnx"
                staged.mkdir()
                if checkpoints:
                    _export(checkpoints, staged, progress)
                else:
                    _download_and_export(settings.weights_url, scratch, staged, progress)
                if not _intact(cache):
                    (staged / f"models-{_fingerprint(staged, _MODELS)}").touch()
                    shutil.rmtree(cache, ignore_errors=True)
                    staged.rename(cache)
            if stamp:
                (cache / f"source-{stamp}").touch()
    return [cache / name for name in _MODELS]


def _find_checkpoints(folder: Path) -> Path:
    if (folder / release.NAME).is_dir():
        folder = folder / release.NAME
    if not folder.is_dir():
        raise WeightsError(f"--weights {folder} is not a folder; unpack {release.NAME}.tar.bz2")
    if missing := [name for name in release.FILES if not (folder / name).is_file()]:
        raise WeightsError(f"--weights {folder} has no {missing[0]}; unpack {release.NAME}.tar.bz2")
    return folder.absolute()


def _fingerprint(folder: Path, names: tuple[str, ...]) -> str:
    digest = hashlib.sha256()
    for name in names:
        digest.update((folder / name).read_bytes())
    return digest.hexdigest()


def _intact(cache: Path) -> bool:
    present = all((cache / name).is_file() for name in _MODELS)
    return present and (cache / f"models-{_fingerprint(cache, _MODELS)}").exists()


def _download_and_export(url: str, scratch: Path, out: Path, progress: Progress) -> None:
    release.download_release(url, scratch, progress)
    try:
        _export(scratch, out, progress, source="what arrived")
    except WeightsError as error:
        raise release.download_failure(url, error.message) from None


def _export(checkpoints: Path, out: Path, progress: Progress, source: str = "") -> None:
    progress.report("converting the weights, once")
    command = [sys.executable, "-P", "-m", "foldlink_inference.export", str(checkpoints), str(out)]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdout=pipe, stderr=pipe, text=True) as process:
        progress.on_cancel(process.kill)
        refusal, log = process.communicate()
    progress.raise_if_cancelled()
    if process.returncode == 2:
        source = source or f"--weights {checkpoints}"
        raise WeightsError(f"{source} is not the authors' release: {refusal.strip()}")
    if process.returncode:
        cause = log.strip().rpartition("\n")[2]
        raise FoldlinkError(f"converting the weights ended with {process.returncode}: {cause}")


@contextmanager
def _exclusive(path: Path, progress: Progress) -> Iterator[None]:
    lock = filelock.FileLock(path)
    while True:
        with suppress(filelock.Timeout):
            lock.acquire(timeout=0.5)
            break
        progress.report("waiting for another process to prepare the weights")
    try:
        yield
    finally:
        lock.release()


@contextmanager
def _scratch(folder: Path) -> Iterator[Path]:
    """Give an empty folder. Its name is fixed, so that the next run clears a killed run's files."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
