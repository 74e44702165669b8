"""MRC files: values on a grid, as ChimeraX and PyMOL read them."""

import tempfile
from pathlib import Path

import gemmi
import numpy as np

from foldlink.core.arrays import Floats, Ints

_FIRST_VOXEL_WORDS = (5, 6, 7)  # NXSTART, NYSTART and NZSTART of the MRC2014 header


def write_mrc(values: Floats, first_voxel: Ints, spacing: float) -> bytes:
    """Write a map with cubic voxels.

    Args:
        values: (nx, ny, nz).
        first_voxel: (3,) where `values[0, 0, 0]` lies, in voxels from the origin.
        spacing: The edge of a voxel, Å.
    """
    a, b, c = (spacing * voxels for voxels in values.shape)
    cell = gemmi.UnitCell(a, b, c, 90, 90, 90)
    mrc = gemmi.Ccp4Map()
    mrc.grid = gemmi.FloatGrid(values.astype(np.float32), cell, gemmi.SpaceGroup("P1"))
    mrc.update_ccp4_header()
    for word, start in zip(_FIRST_VOXEL_WORDS, first_voxel.tolist(), strict=True):
        mrc.set_header_i32(word, start)
    with tempfile.TemporaryDirectory() as scratch:  # gemmi writes maps only to a path.
        path = Path(scratch, "map.mrc")
        mrc.write_ccp4_map(str(path))
        return path.read_bytes()


def read_mrc(content: bytes) -> tuple[Floats, Ints, float]:
    """Read a map that `write_mrc` wrote, and return that function's three arguments."""
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "map.mrc")
        path.write_bytes(content)
        mrc = gemmi.read_ccp4_map(str(path))
    first_voxel = np.array([mrc.header_i32(word) for word in _FIRST_VOXEL_WORDS])
    return np.array(mrc.grid.array), first_voxel, mrc.grid.unit_cell.a / mrc.grid.nu
