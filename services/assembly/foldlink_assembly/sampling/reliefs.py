"""A body's surface as points, each with the relief of the surface around it."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter, map_coordinates

from foldlink.core.arrays import Floats, Ints
from foldlink.molecule.internal import normalized
from foldlink_assembly.kernel.fields import add_field
from foldlink_assembly.kernel.grids import lower_to_nearest
from foldlink_assembly.model.bodies import RigidBody
from foldlink_assembly.model.neighbours import distinct_rows
from foldlink_assembly.model.transforms import compose, from_parts
from foldlink_assembly.parameters.sampling import Matching

BEARINGS = 24
STEPS_PER_ANGSTROM = 4  # Heights are whole numbers.
_LEVELS = np.arange(-7.0, 8.0, 2.0)  # Å above a tangent plane, at which a height is sounded
HIGHEST = round(STEPS_PER_ANGSTROM * len(_LEVELS) * (_LEVELS[1] - _LEVELS[0]) / 2)  # Of a height.
_FINEST_VOXEL = 1.25  # Å
_MOST_VOXELS = 12e6  # A body that needs more gets coarser ones.
_PADDING = 8.0  # Å
_SHELL = 0.35  # Voxels that are this near to half inside are moved onto the surface,
_LONGEST_STEP = 0.7  # if that takes no more than so many voxels.
_SOUNDED_AT_ONCE = 1000  # Points.


class Reliefs(NamedTuple):
    """Points that are spread evenly over a body, in a random order."""

    frames: Floats  # (n_points, 3, 4) with z pointing out
    heights: Ints  # (n_rings, BEARINGS, n_points) of the surface above each frame's xy plane


def reliefs_of(body: RigidBody, rules: Matching) -> Reliefs:
    """Describe the surface that lies about halfway to the atoms of a partner."""
    atoms = body.positions[body.presence >= min(rules.least_presence, body.presence.max())]
    corner = atoms.min(axis=0) - _PADDING
    size = atoms.max(axis=0) + _PADDING - corner
    voxel = max(_FINEST_VOXEL, float(np.cbrt(size.prod() / _MOST_VOXELS)))
    squares = np.full(np.ceil(size / voxel).astype(int), np.inf)
    lower_to_nearest(squares, atoms - corner, rules.height + voxel, voxel)
    solid = ((rules.height - np.sqrt(squares, dtype=np.float32)) / voxel + 0.5).clip(0, 1)
    inside = gaussian_filter(solid, rules.blur / voxel)
    frames = _frames(
        corner, voxel, inside, gaussian_filter(solid, rules.normal_blur / voxel), rules
    )

    radius, angle, level = np.meshgrid(
        rules.rings, 2 * np.pi * np.arange(BEARINGS) / BEARINGS, _LEVELS, indexing="ij"
    )
    soundings = np.stack([radius * np.cos(angle), radius * np.sin(angle), level], axis=-1)
    to_voxels = compose(from_parts(np.eye(3), -corner) / voxel, frames)
    heights = np.empty((len(rules.rings), BEARINGS, len(frames)), np.int8)
    for first in range(0, len(frames), _SOUNDED_AT_ONCE):
        some = slice(first, first + _SOUNDED_AT_ONCE)
        filled = np.zeros((len(frames[some]), *level.shape))
        add_field(
            inside, to_voxels[some], soundings.reshape(-1, 3), filled.reshape(len(filled), -1)
        )
        # A column is as high as the part of it that the body fills.
        own = (filled - 0.5).sum(axis=-1) * (_LEVELS[1] - _LEVELS[0])
        heights[..., some] = np.rint(STEPS_PER_ANGSTROM * own).transpose(1, 2, 0)
    return Reliefs(frames, heights)


def _frames(
    corner: Floats, voxel: float, inside: Floats, smooth: Floats, rules: Matching
) -> Floats:
    """Spread (n_points, 3, 4) frames where `inside` is a half, with the normals of `smooth`."""
    voxels = np.argwhere(np.abs(inside - 0.5) < _SHELL)
    slopes = _slopes(inside, voxels)
    squared = np.square(slopes).sum(axis=1, keepdims=True) + 1e-9
    steps = (inside[*voxels.T] - 0.5)[:, None] * slopes / squared
    rng = np.random.default_rng(0)
    points = rng.permutation((voxels - steps)[np.square(steps).sum(axis=1) < _LONGEST_STEP**2])
    points = points[distinct_rows(points, rules.spacing / voxel)]
    outward = -_slopes(smooth, points)
    z = normalized(outward + rng.normal(0, 1e-6, outward.shape))
    x = normalized(np.cross(z, rng.normal(size=z.shape)))
    return np.stack([x, np.cross(z, x), z, corner + voxel * points], axis=2)


def _slopes(field: Floats, points: Floats | Ints) -> Floats:
    """Return (n, 3) the gradient of a grid of values at (n, 3) points, both by the voxel."""
    ahead, behind = (
        [map_coordinates(field, (points + sign * axis).T, float, order=1) for axis in np.eye(3)]
        for sign in (1, -1)
    )
    return np.subtract(ahead, behind).T / 2
