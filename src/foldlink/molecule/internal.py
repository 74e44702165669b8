"""Between Cartesian and internal coordinates. Every argument may have leading axes."""

import numpy as np

from foldlink.core.arrays import Floats


def normalized(vectors: Floats) -> Floats:
    lengths: Floats = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / np.maximum(lengths, 1e-9)


def bond_angle(a: Floats, b: Floats, c: Floats) -> Floats:
    angle: Floats = np.arccos((normalized(a - b) * normalized(c - b)).sum(axis=-1).clip(-1, 1))
    return angle


def dihedral(a: Floats, b: Floats, c: Floats, d: Floats) -> Floats:
    near, far = np.cross(b - a, c - b), np.cross(c - b, d - c)
    sine = (np.cross(near, far) * normalized(c - b)).sum(axis=-1)
    angle: Floats = np.arctan2(sine, (near * far).sum(axis=-1))
    return angle


def extend(
    a: Floats, b: Floats, c: Floats, length: float, angle: float, twist: Floats | float
) -> Floats:
    """Place atom d from the bond c-d, the angle b-c-d and the dihedral a-b-c-d."""
    along = normalized(c - b)
    normal = normalized(np.cross(b - a, along))
    turn = np.asarray(twist)[..., None]
    sideways = np.cos(turn) * np.cross(normal, along) + np.sin(turn) * normal
    placed: Floats = c + length * (np.sin(angle) * sideways - np.cos(angle) * along)
    return placed


def virtual_cb(n: Floats, ca: Floats, c: Floats) -> Floats:
    """Place CB as in an L-amino acid, by trRosetta's constants."""
    u, v = ca - n, c - ca
    return ca - 0.58273431 * np.cross(u, v) + 0.56802827 * u - 0.54067466 * v


def residue_frames(n: Floats, ca: Floats, cb: Floats) -> Floats:
    """Return (..., 4, 3): the origin CB, and axes x, y, z, with z from CA to CB and x towards N.

    trRosetta's theta and phi are the spherical coordinates of another CB in this frame.
    """
    z = normalized(cb - ca)
    y = normalized(np.cross(z, n - ca))
    return np.stack([cb, np.cross(y, z), y, z], axis=-2)


def frames_of(backbone: Floats) -> Floats:
    """Return those frames for (..., 3 or more, 3) N, CA and C."""
    n, ca, c = backbone[..., 0, :], backbone[..., 1, :], backbone[..., 2, :]
    return residue_frames(n, ca, virtual_cb(n, ca, c))


def backbone_torsions(backbone: Floats) -> Floats:
    """Turn (n_residues, 3+, 3) N, CA and C into (n_residues, 3) phi, psi and the omega after.

    Angles that the ends lack are π.
    """
    trace = backbone[:, :3].reshape(-1, 3)
    inner = dihedral(trace[:-3], trace[1:-2], trace[2:-1], trace[3:])
    return np.concatenate([[np.pi], inner, [np.pi, np.pi]]).reshape(-1, 3)
