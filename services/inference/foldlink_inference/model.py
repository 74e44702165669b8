"""A model folder: an .npz file of tensors for each network, and a manifest with their digest."""

import hashlib
import zipfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pydantic

from foldlink.core.errors import WeightsError
from foldlink_inference import release
from foldlink_inference.architecture import Tensors

MANIFEST = "manifest.json"


class Manifest(pydantic.BaseModel):
    """What a model folder says of itself. `training` has the settings of the run that made it."""

    format_version: Literal[1] = 1
    name: str = pydantic.Field(min_length=1, max_length=200)
    digest: str
    networks: pydantic.PositiveInt
    training: Mapping[str, Any] = {}

    @property
    def calibrated(self) -> bool:
        """The estimates of accuracy are fitted to the authors' release alone."""
        return self.digest == release.DIGEST


RELEASE = Manifest(name=release.NAME, digest=release.DIGEST, networks=len(release.NETWORKS))


def digest_of(networks: Iterable[Tensors]) -> str:
    """Return the SHA-256 of the tensors' float32 bytes, network by network, sorted by name."""
    digest = hashlib.sha256()
    for tensors in networks:
        for name in sorted(tensors):
            digest.update(tensors[name].astype("<f4").tobytes())
    return digest.hexdigest()


def write_model(
    folder: Path, name: str, networks: list[Tensors], training: Mapping[str, Any] | None = None
) -> Manifest:
    """Write networks and their manifest into an existing folder, and return the manifest."""
    manifest = Manifest(
        name=name, digest=digest_of(networks), networks=len(networks), training=training or {}
    )
    for k, tensors in enumerate(networks, start=1):
        np.savez(folder / f"network_{k}.npz", allow_pickle=False, **tensors)
    (folder / MANIFEST).write_text(manifest.model_dump_json(indent=2) + "\n")
    return manifest


def read_manifest(folder: Path) -> Manifest:
    """Read a model folder's manifest, without its tensors.

    Raises:
        WeightsError: It is missing or damaged.
    """
    try:
        return Manifest.model_validate_json((folder / MANIFEST).read_bytes())
    except (OSError, ValueError):
        raise WeightsError(f"{folder / MANIFEST} is not the manifest of a model") from None


def read_model(folder: Path) -> tuple[Manifest, list[Tensors]]:
    """Read a model folder's manifest, and the tensors of each network.

    Raises:
        WeightsError: A file is missing or damaged, or the tensors lack the manifest's digest.
    """
    manifest, networks = read_manifest(folder), list[Tensors]()
    for path in (folder / f"network_{k + 1}.npz" for k in range(manifest.networks)):
        try:
            with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
                networks.append(dict(archive))
        except (OSError, ValueError, EOFError, zipfile.BadZipFile):
            raise WeightsError(f"{path} is missing or damaged") from None
    if digest_of(networks) != manifest.digest:
        raise WeightsError(f"the tensors in {folder} do not have the digest in its manifest")
    return manifest, networks
