"""Every way to lay a point of one surface on a point of another, screened by the links."""

import math

import numpy as np

from foldlink.core.arrays import Floats, Ints
from foldlink.core.compiled import add, compiled, get
from foldlink_assembly.kernel.energy import column, placed, turned

SPINS = 24
_COSINES, _SINES = (
    f(2 * np.pi * np.arange(SPINS) / SPINS).astype(np.float32) for f in (np.cos, np.sin)
)
_ZERO = np.float32(0)
_BLOCK = 32  # Points whose voxels are found together.


@compiled
def screen(
    receptors: Floats,
    ligands: Floats,
    starts: Ints,
    reaches: Floats,
    slopes: Floats,
    caps: Floats,
    noise: Floats,
    threshold: float,
    limit: int,
) -> tuple[Ints, Floats]:
    """Find the placements that cost less than `threshold`.

    A placement's cost is its links' excess lengths, each scaled and capped, plus some noise.

    Args:
        receptors, ligands: (n_points, n_alternatives, 3) each link end, in the frame of each
            surface point, Å. The two frames come to share their origin and their z axis, about
            which the ligand spins.
        starts: (n_links + 1,) each link's first alternative.
        reaches: (n_alternatives,) the length that costs nothing, Å.
        slopes: (n_links,) kT for each Å past that.
        caps: (n_links,) the most that a link can cost, kT.
        noise: Values of 0 or more, which are used in turn.
        threshold: The highest cost to keep, kT.
        limit: The most to return.

    Returns:
        (n, 2) for each placement, SPINS × the receptor's surface point + the spin, and the ligand's
        surface point; and (n,) its cost.
    """
    found, costs, count = np.empty((limit, 2), np.int32), np.empty(limit, np.float32), 0
    total, excess = np.empty(SPINS, np.float32), np.empty(SPINS, np.float32)
    for h in range(len(receptors)):
        for g in range(len(ligands)):
            offset = (h * len(ligands) + g) * SPINS % (len(noise) - SPINS)
            for spin in range(SPINS):
                total[spin] = noise[np.uint64(offset + spin)]
            alive = True
            for link in range(len(caps)):
                excess.fill(np.inf)
                for k in range(starts[link], starts[link + 1]):
                    ax, ay, bx, by = (
                        receptors[h, k, 0],
                        receptors[h, k, 1],
                        ligands[g, k, 0],
                        ligands[g, k, 1],
                    )
                    fixed = (receptors[h, k, 2] - ligands[g, k, 2]) * (
                        receptors[h, k, 2] - ligands[g, k, 2]
                    )
                    fixed += ax * ax + ay * ay + bx * bx + by * by
                    along, across, reach = ax * bx + ay * by, ay * bx - ax * by, reaches[k]
                    for spin in range(SPINS):
                        overlap = along * _COSINES[spin] + across * _SINES[spin]
                        over = np.sqrt(abs(fixed - overlap - overlap)) - reach
                        excess[spin] = over if over < excess[spin] else excess[spin]
                slope, cap, alive = slopes[link], caps[link], False
                for spin in range(SPINS):
                    cost = slope * excess[spin] if excess[spin] > _ZERO else _ZERO
                    total[spin] += cost if cost < cap else cap
                    alive |= total[spin] < np.float32(threshold)
                if not alive:
                    break
            for spin in range(SPINS if alive else 0):
                if total[spin] < threshold and count < limit:
                    found[count, 0], found[count, 1] = h * SPINS + spin, g
                    costs[count] = total[spin]
                    count += 1
    return found[:count], costs[:count]


@compiled
def rough_energies(
    field: Floats, points: Floats, outer: Floats, inner: Floats, choices: Ints, limit: float
) -> Floats:
    """Sum a field over some points of a ligand, without interpolation.

    Args:
        field: (nx, ny, nz) energies around the receptor, kT; zero in the first voxel.
        points: (3, n_points) in the ligand's coordinates, Å.
        outer: (n_outer, 3, 4) from the frames of a contact to the field's voxels.
        inner: (n_inner, 3, 4) from the ligand's coordinates to such frames.
        choices: (n, 2) each placement's row of `outer`, and of `inner`.
        limit: A sum is given up once it passes this, kT.

    Returns:
        (n,) energies, kT.
    """
    energies, (nx, ny, nz), flat = np.empty(len(choices)), field.shape, field.ravel()
    voxels = np.empty(_BLOCK, np.int32)
    for k in range(len(choices)):
        h, g = choices[k, 0], choices[k, 1]
        u, v = turned(outer, h, column(inner, g, 0)), turned(outer, h, column(inner, g, 1))
        w, shift = turned(outer, h, column(inner, g, 2)), placed(outer, h, column(inner, g, 3))
        total, first = 0.0, 0
        while first < points.shape[1] and total <= limit:
            count = min(_BLOCK, points.shape[1] - first)
            for n in range(count):
                p = np.uint64(first + n)
                x, y, z = add(add(add(shift, u, points[0, p]), v, points[1, p]), w, points[2, p])
                inside = (x >= 0) & (x < nx) & (y >= 0) & (y < ny) & (z >= 0) & (z < nz)
                voxel = (np.floor(x) * ny + np.floor(y)) * nz + np.floor(z)
                voxels[n] = np.int32(voxel if inside else 0.0)
            for n in range(count):
                total += flat[np.uint32(voxels[n])]
                if total > limit:
                    break
            first += count
        energies[k] = total
    return energies


@compiled
def count_in_reach(first: Floats, second: Floats, transforms: Floats, histograms: Floats) -> None:
    """Count the distances between two sets of points, by whole Å.

    Args:
        first: (n_first, 3) points that stay, Å.
        second: (n_second, 3) points that are moved, Å.
        transforms: (n, 3, 4) places of the second set.
        histograms: (n, n_bins) counts to add to. The last bin takes all longer distances.
    """
    for k in range(len(transforms)):
        for b in range(len(second)):
            px, py, pz = placed(transforms, k, get(second, b))
            for a in range(len(first)):
                d = math.sqrt(
                    (first[a, 0] - px) ** 2 + (first[a, 1] - py) ** 2 + (first[a, 2] - pz) ** 2
                )
                histograms[k, min(int(d), histograms.shape[1] - 1)] += 1
