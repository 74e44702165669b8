"""Every way to lay a spot of one surface on a spot of another, screened by the links."""

import math

import numpy as np

from foldlink.core.arrays import Floats, Ints
from foldlink.core.compiled import compiled, get
from foldlink_assembly.kernel.energy import placed

SPINS = 24
_COSINES, _SINES = (
    f(2 * np.pi * np.arange(SPINS) / SPINS).astype(np.float32) for f in (np.cos, np.sin)
)
_ZERO = np.float32(0)


@compiled
def screen(
    hosts: Floats,
    guests: Floats,
    starts: Ints,
    reaches: Floats,
    slopes: Floats,
    caps: Floats,
    noise: Floats,
    threshold: float,
    limit: int,
) -> tuple[Ints, Floats]:
    """Return the host spot, guest spot and spin of placements that cost less than `threshold`.

    A placement's cost is its links' excess lengths, each scaled and capped, plus some noise.

    Args:
        hosts, guests: (n_spots, n_alternatives, 3) each link end in each spot's frame. The two
            frames come to share their origin and z axis, about which the guest's spins.
        starts: (n_links + 1,) each link's first alternative.
        reaches: (n_alternatives,) the length that costs nothing.
        slopes, caps: (n_links,).
        noise: Values of 0 or more, which are used in turn.
        limit: The most to return.
    """
    found, costs, count = np.empty((limit, 3), np.int64), np.empty(limit, np.float32), 0
    total, excess = np.empty(SPINS, np.float32), np.empty(SPINS, np.float32)
    for h in range(len(hosts)):
        for g in range(len(guests)):
            offset = (h * len(guests) + g) * SPINS % (len(noise) - SPINS)
            for spin in range(SPINS):
                total[spin] = noise[np.uint64(offset + spin)]
            alive = True
            for link in range(len(caps)):
                excess.fill(np.inf)
                for k in range(starts[link], starts[link + 1]):
                    ax, ay, bx, by = (
                        hosts[h, k, 0],
                        hosts[h, k, 1],
                        guests[g, k, 0],
                        guests[g, k, 1],
                    )
                    fixed = (hosts[h, k, 2] - guests[g, k, 2]) * (hosts[h, k, 2] - guests[g, k, 2])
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
                    found[count, 0], found[count, 1], found[count, 2] = h, g, spin
                    costs[count] = total[spin]
                    count += 1
    return found[:count], costs[:count]


@compiled
def rough_energies(field: Floats, points: Floats, poses: Floats, limit: float) -> Floats:
    """Sum a field at the voxels to which each pose takes some points. Give up past `limit`."""
    energies, (nx, ny, nz) = np.zeros(len(poses)), field.shape
    for k in range(len(poses)):
        total = 0.0
        for p in range(len(points)):
            x, y, z = placed(poses, k, get(points, p))
            if (0 <= x < nx) & (0 <= y < ny) & (0 <= z < nz):
                total += field[np.uint64(x), np.uint64(y), np.uint64(z)]
                if total > limit:
                    break
        energies[k] = total
    return energies


@compiled
def count_in_reach(first: Floats, second: Floats, poses: Floats, histograms: Floats) -> None:
    """Add to (n_poses, n_bins) counts, by whole Å, the distances from `first` to posed `second`."""
    for k in range(len(poses)):
        for b in range(len(second)):
            px, py, pz = placed(poses, k, get(second, b))
            for a in range(len(first)):
                d = math.sqrt(
                    (first[a, 0] - px) ** 2 + (first[a, 1] - py) ** 2 + (first[a, 2] - pz) ** 2
                )
                histograms[k, min(int(d), histograms.shape[1] - 1)] += 1
