"""Finding the model to serve. The authors' release is converted once, and checked at every load."""

import hashlib
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from foldlink.core.errors import FoldlinkError, WeightsError
from foldlink.core.machine import exclusive
from foldlink.core.progress import Progress
from foldlink.core.settings import Settings
from foldlink_inference import release
from foldlink_inference.architecture import Tensors
from foldlink_inference.model import MANIFEST, RELEASE, Manifest, read_manifest, read_model

Model = tuple[Manifest, list[Tensors]]


def offered_model(settings: Settings) -> Manifest:
    """Describe what `load_model` would load, without the work."""
    with suppress(WeightsError):  # Loading says what is wrong.
        if settings.weights:
            return read_manifest(settings.weights)
    return RELEASE


def load_model(settings: Settings, progress: Progress) -> Model:
    """Load the model that the settings name, converting or downloading it if need be.

    Args:
        settings: `weights` is a model folder, the authors' checkpoints, or unset for a download.
        progress: Takes reports, and can cancel the work.

    Returns:
        The manifest, and the tensors of each network.

    Raises:
        WeightsError: The named weights are missing or damaged.
        DownloadError: The release cannot be fetched.
    """
    if settings.weights and (settings.weights / MANIFEST).exists():
        return read_model(settings.weights)
    checkpoints = _find_checkpoints(settings.weights) if settings.weights else None
    root = settings.home.absolute() / "weights"
    cache = root / release.NAME
    # A named folder is checked even when the cache is full, but its export is needed only once.
    stamp = cache / f"source-{_fingerprint(checkpoints)}" if checkpoints else None
    root.mkdir(parents=True, exist_ok=True)
    with exclusive(root / "lock", progress, "waiting for another process to prepare the weights"):
        with suppress(WeightsError):
            if (not stamp or stamp.exists()) and (model := read_model(cache))[0].calibrated:
                return model
        with _scratch(root / "partial") as scratch:
            staged = scratch / "model"
            staged.mkdir()
            if checkpoints:
                _export(checkpoints, staged, progress)
            else:
                _download_and_export(settings.weights_url, scratch, staged, progress)
            shutil.rmtree(cache, ignore_errors=True)
            staged.rename(cache)
        if stamp:
            stamp.touch()
        return read_model(cache)


def _fingerprint(folder: Path) -> str:
    digest = hashlib.sha256()
    for name in release.FILES:
        digest.update((folder / name).read_bytes())
    return digest.hexdigest()


def _find_checkpoints(folder: Path) -> Path:
    if (folder / release.NAME).is_dir():
        folder = folder / release.NAME
    if not folder.is_dir():
        raise WeightsError(f"--weights {folder} is not a folder; unpack {release.NAME}.tar.bz2")
    if missing := [name for name in release.FILES if not (folder / name).is_file()]:
        raise WeightsError(f"--weights {folder} has no {missing[0]}; unpack {release.NAME}.tar.bz2")
    return folder.absolute()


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
def _scratch(folder: Path) -> Iterator[Path]:
    """Give an empty folder. Its name is fixed, so that the next run clears a killed run's files."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
