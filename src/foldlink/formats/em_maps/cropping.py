"""Cropping and binning a map as it streams past, so that it is never in memory whole."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import IO, NamedTuple

import numpy as np

from foldlink.core.arrays import Floats, Ints
from foldlink.core.errors import InputError
from foldlink.core.limits import MAX_USED_MAP_VOXELS
from foldlink.core.resampling import axis_weights, resample
from foldlink.formats.em_maps.extent import find_extent
from foldlink.formats.em_maps.header import MapHeader, read_sections

Opener = Callable[[], AbstractContextManager[IO[bytes]]]  # Gives the content from its start.

VOXELS_PER_RESOLUTION = 3  # Half as many again as the least that can hold it.
_NEARLY_AS_FINE = 1.15  # A file's own voxels are kept if binning would enlarge them by less.
_MARGIN = (
    15.0  # Å of solvent, or the resolution if that is more. The likelihood learns noise there.
)
_SURVEY_VOXELS = 96**3  # The density is looked for in a copy of at most this size,
_SURVEY_SPACING = 4.0  # and with voxels of at least this many Å.
_SPACING_STEP = 0.01  # Å
_ROUNDING = 1e-3  # Voxels.
_LARGEST_VALUE = 1e30  # Sums of larger ones would overflow.


class Lattice(NamedTuple):
    """Cubic voxels, of which one lies at the origin if they are continued.

    Attributes:
        first_voxel: (3,) where the first lies, in voxels from the origin.
        shape: (3,) their number along x, y and z.
        spacing: Their edge, Å.
    """

    first_voxel: Ints
    shape: Ints
    spacing: float


class Sampled(NamedTuple):
    """A map on a lattice, and how many voxels of its file are no numbers, and were read as 0."""

    values: Floats
    lattice: Lattice
    not_numbers: int


def crop_and_bin(open_content: Opener, header: MapHeader, resolution: float) -> Sampled:
    """Keep all of a map's density and a margin of solvent, on voxels that suit its resolution (Å).

    The file is read twice: coarsely to find the density, and then to sample it.
    """
    own = float(header.voxel.max())
    wanted = round(resolution / VOXELS_PER_RESOLUTION, 2)
    spacing = wanted if wanted > _NEARLY_AS_FINE * own else own
    box = np.array([header.origin, header.origin + (header.shape - 1) * header.voxel])
    coarse = _lattice_within(box, max(spacing, _SURVEY_SPACING), _SURVEY_VOXELS)
    survey = _sample(open_content, header, coarse)
    occupied = np.argwhere(find_extent(survey.values, coarse.spacing, resolution).occupied)
    points = (coarse.first_voxel + occupied) * coarse.spacing
    margin = max(_MARGIN, resolution) + coarse.spacing
    kept = np.array([points.min(axis=0) - margin, points.max(axis=0) + margin]).clip(*box)
    return _sample(open_content, header, _lattice_within(kept, spacing, MAX_USED_MAP_VOXELS))


def _lattice_within(box: Floats, spacing: float, most_voxels: int) -> Lattice:
    """Fill a box, given as its (2, 3) corners in Å. The voxels grow if there would be too many."""
    while True:
        first = np.ceil(box[0] / spacing - _ROUNDING).astype(int)
        shape = np.floor(box[1] / spacing + _ROUNDING).astype(int) - first + 1
        if shape.min() < VOXELS_PER_RESOLUTION:
            edges = " × ".join(f"{edge:.3g}" for edge in box[1] - box[0])
            raise InputError(
                f"its box of {edges} Å is too small to hold a protein at this resolution. Check "
                "--resolution, and the voxel size in its header"
            )
        if shape.prod() <= most_voxels:
            return Lattice(first, shape, spacing)
        spacing = round(spacing + _SPACING_STEP, 2)


def _sample(open_content: Opener, header: MapHeader, lattice: Lattice) -> Sampled:
    weights = []
    for axis in header.stored_axes:
        positions = (lattice.first_voxel[axis] + np.arange(lattice.shape[axis])) * lattice.spacing
        in_voxels = (positions - header.origin[axis]) / header.voxel[axis]
        step = lattice.spacing / header.voxel[axis]
        weights.append(axis_weights(header.shape[axis], in_voxels.round(4), step))
    across, *within = weights
    values = np.zeros(list(map(len, weights)), np.float32)
    not_numbers = 0
    with open_content() as content:
        for place, section in enumerate(read_sections(content, header)):
            is_number = np.abs(section) < _LARGEST_VALUE
            not_numbers += section.size - int(np.count_nonzero(is_number))
            if len(reached := np.flatnonzero(across[:, place])):
                binned = resample(np.where(is_number, section, 0), within)
                values[reached] += across[reached, place, None, None] * binned
    return Sampled(values.transpose(np.argsort(header.stored_axes)), lattice, not_numbers)
