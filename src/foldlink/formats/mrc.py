"""MRC files: values on a grid, as ChimeraX and PyMOL read them."""

from collections.abc import Sequence

import gemmi
import numpy as np

from foldlink.core.arrays import Floats, Ints
from foldlink.core.em_map import EmMap
from foldlink.core.resampling import axis_weights, resample

_FIRST_VOXEL_WORDS = (5, 6, 7)  # NXSTART, NYSTART and NZSTART of the MRC2014 header
_CELL_WORD = 11  # The length of the box along x
_EXTENSION_WORD = 24  # The length of what follows the header
_HEADER_BYTES = 1024
_LABEL_COUNT_WORD = 56
_LABEL_WORDS = 20
_ON_LATTICE = 1e-4  # Voxels; far below what any viewer shows.


def write_mrc(
    values: Floats, first_voxel: Ints, spacing: float, labels: Sequence[str] = ()
) -> bytes:
    """Write a map with cubic voxels.

    Args:
        values: (nx, ny, nz).
        first_voxel: (3,) where `values[0, 0, 0]` lies, in voxels from the origin.
        spacing: The edge of a voxel, Å.
        labels: Up to 10 lines of 80 ASCII characters, for the header.
    """
    a, b, c = (spacing * voxels for voxels in values.shape)
    cell = gemmi.UnitCell(a, b, c, 90, 90, 90)
    mrc = gemmi.Ccp4Map()
    mrc.grid = gemmi.FloatGrid(values.astype(np.float32), cell, gemmi.SpaceGroup("P1"))
    mrc.update_ccp4_header()
    for word, start in zip(_FIRST_VOXEL_WORDS, first_voxel.tolist(), strict=True):
        mrc.set_header_i32(word, start)
    for place, label in enumerate(labels):
        mrc.set_header_i32(_LABEL_COUNT_WORD, place + 1)
        mrc.set_header_str(_LABEL_COUNT_WORD + 1 + _LABEL_WORDS * place, label.ljust(80))
    mrc.set_header_i32(_EXTENSION_WORD, 0)  # gemmi adds a symmetry record, which PowerFit misreads.
    # gemmi reads and writes maps only at a path, which a killed server would leave behind.
    return bytes(mrc.ccp4_header)[:_HEADER_BYTES] + values.astype(np.float32).tobytes(order="F")


def write_em_map(em_map: EmMap) -> bytes:
    """Write an EM map so that every program puts it in the same place.

    Programs disagree on the header's ORIGIN, and agree on NXSTART, which counts whole voxels. So a
    map whose origin lies between voxels is first resampled, by less than half of one.
    """
    start, values = em_map.origin / em_map.spacing, em_map.values
    first_voxel = np.rint(start).astype(int)
    if np.abs(first_voxel - start).max() > _ON_LATTICE:
        shifts = zip(values.shape, first_voxel - start, strict=True)
        values = resample(values, [axis_weights(n, np.arange(n) + shift) for n, shift in shifts])
    return write_mrc(values, first_voxel, em_map.spacing)


def read_mrc(content: bytes) -> tuple[Floats, Ints, float]:
    """Read a map that `write_mrc` wrote, and return that function's three arguments."""
    words = np.frombuffer(content, np.int32)
    shape, first_voxel = words[:3], words[np.subtract(_FIRST_VOXEL_WORDS, 1)].astype(int)
    numbers = words.view(np.float32)
    values = numbers[-shape.prod() :].reshape(shape, order="F").copy()
    return values, first_voxel, round(float(numbers[_CELL_WORD - 1]) / int(shape[0]), 5)
