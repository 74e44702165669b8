"""Simulated maps, written byte by byte as other programs write them."""

import struct

import numpy as np

from foldlink.formats.files import InputFile

TYPES = {0: "i1", 1: "i2", 2: "f4", 6: "u2", 12: "f2"}


def mrc_bytes(
    values,
    voxel=(2, 2, 2),
    *,
    origin=(0, 0, 0),
    starts=(0, 0, 0),
    axes=(1, 2, 3),
    mode=2,
    order="<",
    angles=(90, 90, 90),
    extension=b"",
    signature=b"MAP ",
    value_type=None,
):
    """Write (nx, ny, nz) values. `axes` are those of the columns, the rows and the sections."""
    own = [axis - 1 for axis in axes]
    stored = values.transpose(own[::-1])
    if mode == 101:
        nibbles = np.pad(stored, [(0, 0), (0, 0), (0, stored.shape[2] % 2)]).astype("u1")
        body = (nibbles[..., ::2] + 16 * nibbles[..., 1::2]).tobytes()
    else:
        body = stored.astype(order + (value_type or TYPES.get(mode, "f4"))).tobytes()
    header = struct.pack(
        f"{order}10i6f3i3f2i100x3f4s",
        *stored.shape[::-1],
        mode,
        *np.take(starts, own),
        *values.shape,
        *np.multiply(values.shape, voxel),
        *angles,
        *axes,
        *(values.min(), values.max(), 0),
        *(1, len(extension)),
        *origin,
        signature,
    )
    return header.ljust(1024, b"\0") + extension + body


def positions(shape, voxel=(2, 2, 2), origin=(0, 0, 0)):
    """Return the (nx, ny, nz, 3) places of a grid's voxels."""
    return np.moveaxis(np.indices(shape), 0, -1) * np.array(voxel) + origin


def ball(places, centre, radius):
    """Return a density of 1 within a sphere, with a soft edge."""
    return 1 / (1 + np.exp((np.linalg.norm(places - centre, axis=-1) - radius) / 1.5))


def ball_file(radius=22.0, name="ball.mrc"):
    """A ball with about the volume of the haemoglobin dimer."""
    values = ball(positions((32, 32, 32), (4, 4, 4)), 62, radius)
    return InputFile(name, mrc_bytes(values, (4, 4, 4)))
