"""The energy of an arrangement: overstretched links, clashes and contacts.

Each body's effect on a foreign atom is tabulated on a grid, so a pair of bodies costs one
look-up for each atom of the smaller.
"""

import itertools
import math
from typing import NamedTuple

import numba
import numpy as np
from scipy.ndimage import distance_transform_edt

from foldlink.core.arrays import Floats, Ints, Vector
from foldlink_assembly.problem import Body, Links

_OVERLAP_BELOW = 3.2  # Å between heavy atoms
_CONTACT_FADES = (4.5, 6.0)  # Å; a pair counts fully up to the first and not past the second.
_MOST_VOXELS = 8_000_000  # A body too large for this at 1 Å gets a coarser grid.
_LINK_SOFTNESS = 3.0  # Å of excess past which a link pulls less and less, as it may be false.

_compiled = numba.njit(cache=True, nogil=True)


class Weights(NamedTuple):
    link: float
    clash: float
    contact: float


class Field(NamedTuple):
    origin: Floats  # (3,) the position of voxel (0, 0, 0) in the body's coordinates
    spacing: float
    values: Floats  # (nx, ny, nz, 2) clash and contact


class Energy:
    def __init__(self, bodies: list[Body]) -> None:
        self._bodies = bodies
        self._extents = [float(np.linalg.norm(body.surface, axis=1).max()) for body in bodies]
        self._order = sorted(range(len(bodies)), key=lambda k: -len(bodies[k].surface))
        self._fields = {k: _tabulate(bodies[k].surface) for k in self._order[:-1]}

    def evaluate(
        self, rotations: Floats, centres: Floats, links: Links, weights: Weights
    ) -> tuple[float, Floats]:
        """Score bodies at (n, 3, 3) rotations and (n, 3) centres.

        Returns:
            The energy, and (n, 2, 3) its gradient for moving each body and for turning it about
            its centre, in the common frame.
        """
        gradient = np.zeros((len(centres), 2, 3))
        arms = (rotations[links.bodies] @ links.points[..., None])[..., 0]
        energy = _link_energy(links.bodies, arms, centres, links.bounds, weights.link, gradient)
        for host, guest in itertools.combinations(self._order, 2):
            offset = centres[guest] - centres[host]
            if math.hypot(*offset) > self._extents[host] + self._extents[guest] + _CONTACT_FADES[1]:
                continue
            origin, spacing, values = self._fields[host]
            back = rotations[host].T / spacing
            turn, shift = back @ rotations[guest], back @ offset - origin / spacing
            value, *wrench = _field_energy(
                values, self._bodies[guest].surface, turn, shift, weights
            )
            energy += value
            force, torque = np.array(wrench) @ rotations[host].T
            _push(gradient, host, offset, force, -1 / spacing)
            gradient[guest, 0] += force / spacing
            gradient[guest, 1] += torque
            gradient[host, 1] -= torque
        return energy, gradient


def _tabulate(atoms: Floats) -> Field:
    margin = _CONTACT_FADES[1] + 2.0
    origin = atoms.min(axis=0) - margin
    size = atoms.max(axis=0) + margin - origin
    spacing = max(1.0, float(np.cbrt(size.prod() / _MOST_VOXELS)))
    shape = tuple(np.ceil(size / spacing).astype(int) + 1)
    nearest, contacts = np.full(shape, np.inf, np.float32), np.zeros(shape, np.float32)
    _stamp(atoms - origin, spacing, nearest, contacts)
    overlap = np.maximum(_OVERLAP_BELOW - nearest, 0.0)
    # Depth below the surface shows a buried atom the way out, which overlap alone does not.
    depth = np.maximum(distance_transform_edt(overlap > 0, sampling=spacing) - 2.0, 0.0)
    clash = np.minimum(overlap, 1.5) ** 2 + depth
    contact = contacts * np.maximum(1.0 - overlap, 0.0)
    return Field(origin, spacing, np.stack([clash, contact], axis=-1).astype(np.float32))


@_compiled
def _stamp(atoms: Floats, spacing: float, nearest: Floats, contacts: Floats) -> None:
    full, none = _CONTACT_FADES
    for atom in range(len(atoms)):
        x, y, z = atoms[atom, 0], atoms[atom, 1], atoms[atom, 2]
        for i in range(int((x - none) / spacing), int((x + none) / spacing) + 1):
            for j in range(int((y - none) / spacing), int((y + none) / spacing) + 1):
                for k in range(int((z - none) / spacing), int((z + none) / spacing) + 1):
                    dx, dy, dz = i * spacing - x, j * spacing - y, k * spacing - z
                    d = math.sqrt(dx * dx + dy * dy + dz * dz)
                    if d < none:
                        nearest[i, j, k] = min(nearest[i, j, k], d)
                        contacts[i, j, k] += min(1.0, (none - d) / (none - full))


@_compiled
def _push(gradient: Floats, body: int, arm: Floats, force: Floats, sign: float) -> None:
    for a in range(3):
        b, c = (a + 1) % 3, (a + 2) % 3
        gradient[body, 0, a] += sign * force[a]
        gradient[body, 1, a] += sign * (arm[b] * force[c] - arm[c] * force[b])


@_compiled
def _link_energy(
    bodies: Ints, arms: Floats, centres: Floats, bounds: Floats, weight: float, gradient: Floats
) -> float:
    energy = 0.0
    between = np.empty(3)
    for link in range(len(bounds)):
        first, second = bodies[link, 0], bodies[link, 1]
        for a in range(3):
            between[a] = (
                centres[second, a] + arms[link, 1, a] - centres[first, a] - arms[link, 0, a]
            )
        length = math.sqrt(between[0] ** 2 + between[1] ** 2 + between[2] ** 2)
        excess = (length - bounds[link]) / _LINK_SOFTNESS
        if excess > 0:
            energy += weight * math.log1p(excess**2)
            slope = weight * 2 * excess / (1 + excess**2) / _LINK_SOFTNESS
            _push(gradient, second, arms[link, 1], between, slope / length)
            _push(gradient, first, arms[link, 0], between, -slope / length)
    return energy


@_compiled
def _field_energy(
    values: Floats, atoms: Floats, turn: Floats, shift: Floats, weights: Weights
) -> tuple[float, Vector, Vector]:
    """Sum a field over atoms that `turn` and `shift` take to voxels. Adds force and torque."""
    nx, ny, nz, _ = values.shape
    energy = fx = fy = fz = tx = ty = tz = 0.0
    for atom in range(len(atoms)):
        px, py, pz = atoms[atom, 0], atoms[atom, 1], atoms[atom, 2]
        ax = turn[0, 0] * px + turn[0, 1] * py + turn[0, 2] * pz
        ay = turn[1, 0] * px + turn[1, 1] * py + turn[1, 2] * pz
        az = turn[2, 0] * px + turn[2, 1] * py + turn[2, 2] * pz
        x, y, z = ax + shift[0], ay + shift[1], az + shift[2]
        if not (0 <= x < nx - 1 and 0 <= y < ny - 1 and 0 <= z < nz - 1):
            continue
        i, j, k = int(x), int(y), int(z)
        gx = gy = gz = 0.0
        for corner in range(8):
            di, dj, dk = corner >> 2, (corner >> 1) & 1, corner & 1
            value = weights.clash * values[i + di, j + dj, k + dk, 0]
            value -= weights.contact * values[i + di, j + dj, k + dk, 1]
            wx = x - i if di else i + 1 - x
            wy = y - j if dj else j + 1 - y
            wz = z - k if dk else k + 1 - z
            energy += value * wx * wy * wz
            gx += value * (2 * di - 1) * wy * wz
            gy += value * (2 * dj - 1) * wx * wz
            gz += value * (2 * dk - 1) * wx * wy
        fx, fy, fz = fx + gx, fy + gy, fz + gz
        tx, ty, tz = tx + ay * gz - az * gy, ty + az * gx - ax * gz, tz + ax * gy - ay * gx
    return energy, (fx, fy, fz), (tx, ty, tz)
