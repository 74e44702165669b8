"""Geometry as a NumPy archive with trRosetta's keys."""

import io
import math
import threading
import zipfile
import zlib
from tokenize import TokenError

import numpy as np

from foldlink.core.arrays import Floats
from foldlink.core.errors import InputError
from foldlink.core.geometry import BINS, Geometry
from foldlink.core.limits import max_file_bytes, max_residues, require_at_most
from foldlink.formats.files import InputFile

_SUM_TOLERANCE = 0.02  # Leaves room for files saved as float16.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, TokenError, ValueError)
# NumPy parses a header with `ast`, which early Python 3.11 cannot run in two threads at once.
HEADER_LOCK = threading.Lock()


def read_geometry(file: InputFile, length: int) -> Geometry:
    """Read the geometry of a chain of `length` residues.

    Args:
        file: An .npz archive with the arrays dist, omega, theta and phi, in any float type, each
            (length, length, n_bins).
        length: The number of residues.

    Raises:
        InputError: It is damaged, or an array is missing, misshapen or not probabilities.
    """
    require_at_most(length, max_residues(), "residues")
    with file.reading():
        try:
            with zipfile.ZipFile(io.BytesIO(file.unpack(max_file_bytes()))) as archive:
                return Geometry(**{key: _read_array(archive, key, length) for key in BINS})
        except _DAMAGE as error:
            raise InputError(f"this is not a readable .npz file ({error})") from None


def _read_array(archive: zipfile.ZipFile, key: str, length: int) -> Floats:
    if f"{key}.npy" not in archive.namelist():
        raise InputError(f"it has no array {key!r}; geometry needs {', '.join(BINS)}")
    with archive.open(f"{key}.npy") as member:
        # The header comes first, so that a wrong or huge array is refused before it is unpacked.
        with HEADER_LOCK:
            np.lib.format.read_magic(member)
            shape, by_column, dtype = np.lib.format.read_array_header_1_0(member)
        expected = (length, length, BINS[key])
        if shape != expected:
            raise InputError(
                f"{key} has shape {shape}, but a sequence of {length} residues needs {expected}"
            )
        if dtype.kind != "f":
            raise InputError(f"{key} holds {dtype} values, not probabilities")
        values = np.frombuffer(member.read(math.prod(shape) * dtype.itemsize), dtype)
    array = values.reshape(shape, order="F" if by_column else "C").astype(np.float32, copy=False)
    if not np.isfinite(array).all():
        raise InputError(f"{key} holds NaN or infinite values")
    if array.min() < 0 or np.abs(array.sum(axis=-1) - 1).max() > _SUM_TOLERANCE:
        raise InputError(f"{key} does not hold probabilities that sum to 1 for every pair")
    return array


def write_geometry(geometry: Geometry) -> bytes:
    """Return an uncompressed .npz file of the four arrays, which trRosetta's scripts can read."""
    buffer = io.BytesIO()
    np.savez(buffer, **{key: getattr(geometry, key) for key in BINS})
    return buffer.getvalue()
