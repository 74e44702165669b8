"""The authors' release of trained networks: what it holds, and fetching it."""

import shutil
import tarfile
import tempfile
from pathlib import Path, PurePosixPath
from typing import IO

import requests

from foldlink.core.errors import DownloadError
from foldlink.core.limits import MIB
from foldlink.core.progress import Progress

NAME = "model2019_07"
NETWORKS = tuple(f"model.xa{letter}" for letter in "abcde")
FILES = tuple(f"{net}.{part}" for net in NETWORKS for part in ("index", "data-00000-of-00001"))
# The archive has no published checksum, so its tensors are pinned: SHA-256 over their float32
# bytes, network by network, sorted by variable name.
DIGEST = "7c9a3e67462b08b7a338a624837cbada17f5a64bb4e72d50e0d566c6a83603d7"

_LARGEST_BYTES = 1024 * MIB
_TIMEOUTS = (4.0, 10.0)  # Seconds to connect, and of silence in mid-transfer.


def download_failure(url: str, cause: str) -> DownloadError:
    """Explain a failed download, and how to do without one."""
    return DownloadError(
        f"could not download the network's weights from {url}: {cause}. Fetch that archive "
        "another way, unpack it, and give the folder as --weights"
    )


def download_release(url: str, folder: Path, progress: Progress) -> None:
    """Put the release's checkpoint files in `folder`.

    Raises:
        DownloadError: The archive cannot be fetched or unpacked, or lacks a file.
    """
    with tempfile.TemporaryFile(dir=folder) as archive:
        try:
            _fetch(url, archive, progress)
        except requests.HTTPError as error:
            status = error.response.status_code
            raise download_failure(url, f"the server answered with status {status}") from None
        except requests.RequestException:
            cause = "the transfer was cut short" if archive.tell() else "it cannot be reached"
            raise download_failure(url, cause) from None
        archive.seek(0)
        try:
            _unpack(archive, folder, progress)
        except (tarfile.TarError, EOFError, OSError) as error:
            raise download_failure(url, f"the archive cannot be unpacked ({error})") from None
    if missing := [name for name in FILES if not (folder / name).exists()]:
        raise download_failure(url, f"the archive has no {missing[0]}")


def _fetch(url: str, archive: IO[bytes], progress: Progress) -> None:
    progress.report("downloading the weights")
    with requests.get(url, stream=True, timeout=_TIMEOUTS) as response:
        response.raise_for_status()
        total = int(response.headers.get("Content-Length", 0))
        for chunk in response.iter_content(MIB // 16):
            archive.write(chunk)
            if archive.tell() > _LARGEST_BYTES:
                raise download_failure(url, "it is far larger than the release")
            progress.report("downloading the weights", archive.tell() / total if total else 0.0)


def _unpack(archive: IO[bytes], folder: Path, progress: Progress) -> None:
    # Only the expected names are written, so no member can land outside the folder.
    wanted = set(FILES)
    with tarfile.open(fileobj=archive, mode="r|*") as tar:
        for member in tar:
            progress.report("unpacking the weights", 1 - len(wanted) / len(FILES))
            name = PurePosixPath(member.name).name
            expected = name in wanted and member.isfile() and member.size <= _LARGEST_BYTES
            if expected and (source := tar.extractfile(member)):
                wanted.remove(name)
                with (folder / name).open("wb") as target:
                    shutil.copyfileobj(source, target)
