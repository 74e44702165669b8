"""The header of an MRC or CCP4 file, and its voxels one section at a time.

The format is MRC2014 (Cheng et al., J. Struct. Biol. 192:146, 2015). It is read here because gemmi
and mrcfile hold a whole compressed map in memory, and gemmi ignores ORIGIN.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

import numpy as np

from foldlink.core.arrays import Floats, Ints
from foldlink.core.errors import InputError, LimitError
from foldlink.core.limits import MAX_COORDINATE, MAX_MAP_EDGE, MAX_MAP_VOXELS, MIB

HEADER_BYTES = 1024
_FIELDS = np.dtype(
    {
        "names": [
            *("counts", "mode", "starts", "intervals", "cell", "angles", "axes", "highest"),
            *("space_group", "extension", "imod", "origin", "signature", "labels"),
        ],
        "formats": [
            *("3<i4", "<i4", "3<i4", "3<i4", "3<f4", "3<f4", "3<i4", "<f4"),
            *("<i4", "<i4", "2<i4", "3<f4", "S4", "10S80"),
        ],
        "offsets": [0, 12, 16, 28, 40, 52, 64, 80, 88, 92, 152, 196, 208, 224],
    }
)
_PACKED_MODE = 101  # Two voxels in each byte.
_TYPES = {0: "i1", 1: "i2", 2: "f4", 6: "u2", 12: "f2", _PACKED_MODE: "u1"}
_NOT_DENSITY = {3: "a Fourier transform", 4: "a Fourier transform", 16: "a colour image"}
_IMOD_STAMP = 1146047817  # Bit 0 of the word after it is set if bytes are signed.
_FIRST_STACK_GROUP = 401  # The space groups from here on mark a stack of volumes.
_MAX_EXTENSION_BYTES = 64 * MIB
_MIN_EDGE = 4  # Voxels.
_RIGHT_ANGLE_TOLERANCE = 0.01  # Degrees; 0.1 Å across a box of 600 Å.
_VOXEL_RANGE = (0.05, 100.0)  # Å; chosen.


@dataclass(frozen=True, kw_only=True, eq=False)
class MapHeader:
    """Where a file's voxels lie, and how they are stored.

    Attributes:
        shape: (3,) the number of voxels along x, y and z.
        voxel: (3,) their edges, Å.
        origin: (3,) where the first one lies, Å.
        origins_differ: ORIGIN and NXSTART are both set, to different places. ORIGIN is taken.
        stored_axes: The axis of the sections, the rows and the columns, each 0, 1 or 2 for x, y, z.
        value_type: That of a voxel, with its byte order.
        packed: Each byte holds two voxels.
        offset: The bytes before the first voxel.
        labels: The header's lines of text.
    """

    shape: Ints
    voxel: Floats
    origin: Floats
    origins_differ: bool
    stored_axes: tuple[int, ...]
    value_type: np.dtype[np.generic]
    packed: bool
    offset: int
    labels: tuple[str, ...]


def read_header(content: bytes) -> MapHeader:
    """Read the start of a map's file.

    Raises:
        InputError: It is not one volume of density in a rectangular box, or it is too large.
    """
    fields = _fields(content)
    stored_axes = tuple(int(axis) - 1 for axis in fields["axes"][::-1])
    to_xyz = np.argsort(fields["axes"])
    shape, mode = fields["counts"][to_xyz].astype(int), int(fields["mode"])
    _require_volume(fields, shape)
    voxel = _voxel(fields, shape)
    by_starts = fields["starts"][to_xyz] * voxel
    # Files from before the year 2000 have no signature, and keep other things in ORIGIN's words.
    has_origin = fields["signature"].startswith(b"MAP") and bool(fields["origin"].any())
    origin = fields["origin"].astype(float) if has_origin else by_starts
    if not np.abs([origin, origin + shape * voxel]).max() <= MAX_COORDINATE:
        raise LimitError(
            f"its header puts its box, which starts at {_numbers(origin, ', ')} Å, farther out "
            f"than the {MAX_COORDINATE:,.0f} Å that a model's coordinates can reach"
        )
    stamp, flags = fields["imod"]
    is_unsigned = not flags & 1 if stamp == _IMOD_STAMP else fields["highest"] > 127
    value_type = np.dtype("u1" if mode == 0 and is_unsigned else _TYPES[mode])
    return MapHeader(
        shape=shape,
        voxel=voxel,
        origin=origin,
        origins_differ=bool(by_starts.any() and (np.abs(origin - by_starts) > voxel / 2).any()),
        stored_axes=stored_axes,
        value_type=value_type.newbyteorder(fields.dtype["mode"].byteorder),
        packed=mode == _PACKED_MODE,
        offset=HEADER_BYTES + int(fields["extension"]),
        labels=tuple(label.decode("latin-1").strip() for label in fields["labels"]),
    )


def read_sections(content: IO[bytes], header: MapHeader) -> Iterator[Floats]:
    """Yield each (n_rows, n_columns) section of a file that has not yet been read from."""
    n_sections, n_rows, n_columns = header.shape[list(header.stored_axes)].tolist()
    row_bytes = (n_columns + 1) // 2 if header.packed else n_columns * header.value_type.itemsize
    content.read(header.offset)
    for done in range(n_sections):
        if len(stored := content.read(n_rows * row_bytes)) < n_rows * row_bytes:
            raise InputError(
                f"it ends after {done:,} of its {n_sections:,} sections; was its download complete?"
            )
        section = np.frombuffer(stored, header.value_type).reshape(n_rows, -1)
        if header.packed:
            high, low = np.divmod(section.view(np.uint8), 16)
            section = np.stack([low, high], axis=-1).reshape(n_rows, -1)[:, :n_columns]
        yield section.astype(np.float32)


def _fields(content: bytes) -> np.void:
    """The byte order is that in which the axes make sense: many files state it wrongly."""
    if len(content) >= HEADER_BYTES:
        for order in ("little", "big"):
            fields: np.void = np.frombuffer(content, _FIELDS.newbyteorder(order), count=1)[0]
            if sorted(fields["axes"]) == [1, 2, 3]:
                return fields
    raise InputError("this is not an MRC or CCP4 map" if content else "the file is empty")


def _require_volume(fields: np.void, shape: Ints) -> None:
    mode, size = int(fields["mode"]), _numbers(shape, " × ")
    if mode not in _TYPES:
        raise InputError(f"it holds {_NOT_DENSITY.get(mode, 'no density')} (mode {mode})")
    if shape.min() < 1 or not 0 <= fields["extension"] <= _MAX_EXTENSION_BYTES:
        raise InputError("its header is damaged")
    if shape.prod(dtype=float) > MAX_MAP_VOXELS or shape.max() > MAX_MAP_EDGE:
        raise LimitError(
            f"{size} voxels is past the limit of {round(MAX_MAP_VOXELS ** (1 / 3))}³ in all, and "
            f"{MAX_MAP_EDGE:,} along an edge. Crop or bin it first"
        )
    is_stack = fields["space_group"] == 0 and fields["intervals"][2] == 1
    if shape.min() < _MIN_EDGE or is_stack or fields["space_group"] >= _FIRST_STACK_GROUP:
        raise InputError(f"it holds an image or a stack ({size}), and not one volume")


def _voxel(fields: np.void, shape: Ints) -> Floats:
    angles = np.where(
        fields["angles"] == 0, 90, fields["angles"]
    )  # Some programs leave them unset.
    if not (np.abs(angles - 90) <= _RIGHT_ANGLE_TOLERANCE).all():
        raise InputError(
            f"its cell is skewed, with angles of {_numbers(angles, ', ')}°, as a crystal's may be. "
            "Resample it on a rectangular grid first"
        )
    intervals = np.where(fields["intervals"] > 0, fields["intervals"], shape)
    voxel: Floats = (fields["cell"].astype(float) / intervals).round(5)
    if not ((voxel >= _VOXEL_RANGE[0]) & (voxel <= _VOXEL_RANGE[1])).all():
        raise InputError(
            f"its header gives a voxel of {_numbers(voxel, ' × ')} Å. Set the true size there"
        )
    return voxel


def _numbers(values: Floats | Ints, between: str) -> str:
    return between.join(f"{value:g}" for value in values)
