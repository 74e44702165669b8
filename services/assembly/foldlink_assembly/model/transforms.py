"""Stacks of rigid transforms in the form that the compiled loops read.

A transform is a (3, 4) matrix: a rotation, and then a translation in Å. The search moves a million
of them at a time and hands them to the kernel without a copy, so here they stay plain arrays.
Everywhere else a transform is SciPy's `RigidTransform`. Leading axes broadcast.
"""

import numpy as np

from foldlink.core.arrays import Floats

IDENTITY = np.eye(3, 4)
ROTATION = np.s_[..., :3]  # Picks (..., 3, 3) from transforms.
TRANSLATION = np.s_[..., 3]  # Picks (..., 3).


def from_parts(rotations: Floats, translations: Floats) -> Floats:
    """Join (..., 3, 3) rotations and (..., 3) translations in Å into (..., 3, 4) transforms."""
    return np.concatenate([rotations, translations[..., None]], axis=-1)


def compose(outer: Floats, inner: Floats) -> Floats:
    """Return the (..., 3, 4) transforms that apply `inner` and then `outer`."""
    product: Floats = outer[ROTATION] @ inner
    product[TRANSLATION] += outer[TRANSLATION]
    return product


def invert(transforms: Floats) -> Floats:
    """Return the (..., 3, 4) transforms that undo these."""
    back = np.swapaxes(transforms[ROTATION], -1, -2)
    return np.concatenate([back, -back @ transforms[TRANSLATION][..., None]], axis=-1)


def relative(frame: Floats, transforms: Floats) -> Floats:
    """Return (..., 3, 4) `transforms` as seen from a body that lies at `frame`."""
    return compose(invert(frame), transforms)


def apply(transforms: Floats, points: Floats) -> Floats:
    """Return the (..., n, 3) places to which (..., 3, 4) transforms take (n, 3) points, Å."""
    rotated = points @ np.swapaxes(transforms[ROTATION], -1, -2)
    moved: Floats = rotated + transforms[TRANSLATION][..., None, :]
    return moved


def about_z(angles: Floats) -> Floats:
    """Return (..., 3, 4) rotations about the z axis by (...) angles in radians."""
    cos, sin, zero = np.cos(angles), np.sin(angles), np.zeros_like(angles)
    rows = [[cos, -sin, zero, zero], [sin, cos, zero, zero], [zero, zero, zero + 1, zero]]
    return np.moveaxis(np.array(rows), (0, 1), (-2, -1))


def rmsd_coordinates(transforms: Floats, points: Floats) -> Floats:
    """Describe each placement of some points by 12 numbers, so that placements compare quickly.

    Args:
        transforms: (..., 3, 4).
        points: (n, 3) Å.

    Returns:
        (..., 12) Å. The Euclidean distance between two of these is the RMSD between the points
        under the two transforms.
    """
    homogeneous = np.column_stack([points, np.ones(len(points))])
    spreads, axes = np.linalg.eigh(homogeneous.T @ homogeneous / len(points))
    scaled: Floats = transforms.reshape(-1, 4) @ (axes * np.sqrt(spreads.clip(0)))
    return scaled.reshape(*transforms.shape[:-2], 12)
