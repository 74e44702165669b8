"""Arrays of poses, (..., 3, 4): a rotation, then a translation."""

import numpy as np

from foldlink.core.arrays import Floats

IDENTITY = np.eye(3, 4)


def compose(outer: Floats, inner: Floats) -> Floats:
    product: Floats = outer[..., :3] @ inner
    product[..., 3] += outer[..., 3]
    return product


def invert(poses: Floats) -> Floats:
    back = np.swapaxes(poses[..., :3], -1, -2)
    return np.concatenate([back, -back @ poses[..., 3:]], axis=-1)


def apply(poses: Floats, points: Floats) -> Floats:
    """Return (..., n, 3) places of (n, 3) points."""
    moved: Floats = points @ np.swapaxes(poses[..., :3], -1, -2) + poses[..., None, :, 3]
    return moved


def about_z(angles: Floats) -> Floats:
    cos, sin, zero = np.cos(angles), np.sin(angles), np.zeros_like(angles)
    rows = [[cos, -sin, zero, zero], [sin, cos, zero, zero], [zero, zero, zero + 1, zero]]
    return np.moveaxis(np.array(rows), (0, 1), (-2, -1))


def fingerprints(poses: Floats, points: Floats) -> Floats:
    """Return (..., 12) numbers whose distance is the RMSD between (n, 3) points in two poses."""
    whole = np.column_stack([points, np.ones(len(points))])
    spreads, axes = np.linalg.eigh(whole.T @ whole / len(points))
    scaled: Floats = poses @ (axes * np.sqrt(spreads.clip(0)))
    return scaled.reshape(*poses.shape[:-2], 12)
