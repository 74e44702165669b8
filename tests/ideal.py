"""The geometry that a perfect network would predict, measured without the folding kernel."""

import numpy as np

from foldlink.core.geometry import BINS, Geometry
from foldlink.core.structure import amino_acids


def backbone(structure, chain):
    """Return a chain's N, CA and C coordinates, each (n_residues, 3)."""
    residues = [residue for site, residue in amino_acids(structure) if site.chain == chain]
    return [np.array([r[name][0].pos.tolist() for r in residues]) for name in ("N", "CA", "C")]


def dihedral(a, b, c, d):
    first, axis, last = b - a, c - b, d - c
    near, far = np.cross(first, axis), np.cross(axis, last)
    sine = np.linalg.norm(axis, axis=-1) * (first * far).sum(axis=-1)
    return np.arctan2(sine, (near * far).sum(axis=-1))


def measure(n, ca, c):
    """Return dist, omega, theta and phi for every pair, in Å and radians."""
    u, v = ca - n, c - ca
    cb = ca - 0.58273431 * np.cross(u, v) + 0.56802827 * u - 0.54067466 * v
    across, back = cb[None] - cb[:, None], (ca - cb)[:, None]
    return {
        "dist": np.linalg.norm(across, axis=-1),
        "omega": dihedral(ca[:, None], cb[:, None], cb[None], ca[None]),
        "theta": dihedral(n[:, None], ca[:, None], cb[:, None], cb[None]),
        "phi": np.arctan2(np.linalg.norm(np.cross(back, across), axis=-1), (back * across).sum(-1)),
    }


def ideal_geometry(n, ca, c):
    values = measure(n, ca, c)
    near = (values["dist"] < 20) & ~np.eye(len(ca), dtype=bool)
    arrays = {}
    for key, bins in BINS.items():
        k = np.arange(1, bins)
        if key == "dist":
            offset = (values[key][..., None] - (1.75 + 0.5 * k)) / 1.0
        else:
            centres = (-7.5 if key == "phi" else -187.5) + 15 * k
            offset = ((np.degrees(values[key])[..., None] - centres + 180) % 360 - 180) / 20
        bell = np.exp(-0.5 * offset**2) + 1e-4
        bell *= near[..., None] / bell.sum(axis=-1, keepdims=True)
        arrays[key] = np.concatenate([~near[..., None], bell], axis=-1).astype(np.float32)
    return Geometry(**arrays)
