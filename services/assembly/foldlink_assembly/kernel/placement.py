"""Every way to lay a point of one surface on a point of another, screened by the links."""

import math

import numpy as np

from foldlink.core.arrays import Floats, Ints
from foldlink.core.compiled import add, compiled, dot, get, inlined, lean
from foldlink_assembly.kernel.energy import CURVES, STEEPNESS, column, placed, turned

Single = np.float32
SPINS = 24
_COSINES, _SINES = (
    f(2 * np.pi * np.arange(SPINS) / SPINS).astype(np.float32) for f in (np.cos, np.sin)
)
_ZERO, _ONE = np.float32(0), np.float32(1)
_BITS_OF_ONE = np.float32(1).view(np.int32)
_LOG_PER_BIT = np.float32(math.log(2) / 2**23)
_LEEWAY = np.float32(0.02)  # kT, for rounding, before a placement is given up.
_BLOCK = 32  # Points whose voxels are found together.
_REMEMBERED = 24  # Places whose counts are kept.
_ROUNDING = 1e-9


@inlined
def _rough_log(value: Single) -> Single:
    """Read a logarithm off a number's bits, to within 0.06. Unlike `math.log`, it vectorizes."""
    return np.float32(np.int32(np.float32(value).view(np.int32) - _BITS_OF_ONE)) * _LOG_PER_BIT


@inlined
def _rough_cost(length: Single, floor: Single, curve: tuple[Single, Single, Single]) -> Single:
    """Return what a link costs in kT, on a curve's inverse width, onset and height."""
    per_width, onset, height = curve
    x = per_width * (length - onset)
    x, power = x if x > _ZERO else _ZERO, _ONE
    for _ in range(STEEPNESS):
        power *= x
    return _rough_log((_ONE + floor) * (_ONE + power) / (height + floor * (_ONE + power)))


@lean
def _bound_costs(
    receptor: Floats,
    ends: Floats,
    starts: Ints,
    slacks: Floats,
    floors: Floats,
    weights: Floats,
    curves: tuple[Floats, Floats, Floats],
    least: Floats,
) -> None:
    """Fill `least` for one point of the receptor, as if each link had the spin that suits it."""
    per_widths, onsets, heights = curves
    for link in range(len(weights) - 1, -1, -1):
        lengths = least[link, 1]  # Until the costs take their place.
        lengths.fill(np.inf)
        for k in range(starts[link], starts[link + 1]):
            radius, height = np.sqrt(receptor[k, 0] ** 2 + receptor[k, 1] ** 2), receptor[k, 2]
            radii, levels, slack = ends[k, 0], ends[k, 1], slacks[k]
            for g in range(len(lengths)):
                out, up = radii[g] - radius, levels[g] - height
                length = np.sqrt(out * out + up * up) - slack
                lengths[g] = length if length < lengths[g] else lengths[g]
        floor, weight = floors[link], weights[link]
        first = per_widths[link, 0], onsets[link, 0], heights[link, 0]
        costs, later = least[link, 0], least[link + 1, 0]
        for g in range(len(lengths)):
            costs[g] = later[g] + weight * _rough_cost(lengths[g], floor, first)
        second = per_widths[link, 1], onsets[link, 1], heights[link, 1]
        later = least[link + 1, 1]
        for g in range(len(lengths)):
            lengths[g] = later[g] + weight * _rough_cost(lengths[g], floor, second)


@compiled
def screen(
    receptors: Floats,
    ligands: Floats,
    starts: Ints,
    slacks: Floats,
    floors: Floats,
    weights: Floats,
    heights: Floats,
    halves: Floats,
    widths: Floats,
    noise: Floats,
    first_point: int,
    threshold: float,
    limit: int,
) -> tuple[Ints, Floats]:
    """Find the placements that cost less than `threshold`.

    A placement's cost is its links' negative log likelihood on the better curve, plus some noise.

    Args:
        receptors, ligands: (n_points, n_alternatives, 3) each link end, in the frame of each
            surface point, Å. The two frames come to share their origin and their z axis, about
            which the ligand spins.
        starts: (n_links + 1,) each link's first alternative.
        slacks, floors, weights, heights, halves, widths: As in `DistanceBounds`.
        noise: Values of 0 or more, which are used in turn.
        first_point: The number of the first of `receptors`, if they are not all.
        threshold: The highest cost to keep, kT.
        limit: The most to return.

    Returns:
        (n, 2) for each placement, SPINS × the receptor's surface point + the spin, and the ligand's
        surface point; and (n,) its cost.
    """
    found, costs, count = np.empty((limit + 1, 2), np.int32), np.empty(limit + 1, np.float32), 0
    # Each curve's totals, and then the lengths. In one array, they are seen not to overlap.
    by_spin = np.empty((CURVES + 1) * SPINS, np.float32)
    lengths, per_widths, onsets = CURVES * SPINS, _ONE / widths, halves - widths
    curves, n_links = (per_widths, onsets, heights), len(weights)
    # What a ligand's point costs at least from each link on, on each curve, and its ends' places.
    least = np.zeros((n_links + 1, CURVES, len(ligands)), np.float32)
    ends = np.empty((ligands.shape[1], 2, len(ligands)), np.float32)
    for g in range(len(ligands)):
        for k in range(ligands.shape[1]):
            ends[k, 0, g] = np.sqrt(ligands[g, k, 0] ** 2 + ligands[g, k, 1] ** 2)
            ends[k, 1, g] = ligands[g, k, 2]
    offset = first_point * len(ligands) * SPINS % (len(noise) - SPINS) - SPINS
    highest = np.float32(threshold) + _LEEWAY
    for h in range(len(receptors)):
        _bound_costs(receptors[h], ends, starts, slacks, floors, weights, curves, least)
        for g in range(len(ligands)):
            offset += SPINS
            offset -= (len(noise) - SPINS) * (offset >= len(noise) - SPINS)
            alive, allowed = False, highest - min(least[0, 0, g], least[0, 1, g])
            for spin in range(SPINS):
                drawn = noise[np.uint64(offset + spin)]
                by_spin[spin] = by_spin[SPINS + spin] = drawn
                alive |= drawn < allowed
            for link in range(n_links if alive else 0):
                for spin in range(SPINS):
                    by_spin[lengths + spin] = np.inf
                for k in range(starts[link], starts[link + 1]):
                    ax, ay, az = receptors[h, k, 0], receptors[h, k, 1], receptors[h, k, 2]
                    bx, by, bz = ligands[g, k, 0], ligands[g, k, 1], ligands[g, k, 2]
                    fixed = (az - bz) * (az - bz) + ax * ax + ay * ay + bx * bx + by * by
                    along, across, slack = ax * bx + ay * by, ay * bx - ax * by, slacks[k]
                    for spin in range(SPINS):
                        overlap = along * _COSINES[spin] + across * _SINES[spin]
                        length = np.sqrt(abs(fixed - overlap - overlap)) - slack
                        shortest = by_spin[lengths + spin]
                        by_spin[lengths + spin] = length if length < shortest else shortest
                floor, weight, alive = floors[link], weights[link], False
                first = per_widths[link, 0], onsets[link, 0], heights[link, 0]
                second = per_widths[link, 1], onsets[link, 1], heights[link, 1]
                left = highest - least[link + 1, 0, g], highest - least[link + 1, 1, g]
                for spin in range(SPINS):
                    length = by_spin[lengths + spin]
                    one = by_spin[spin] + weight * _rough_cost(length, floor, first)
                    other = by_spin[SPINS + spin] + weight * _rough_cost(length, floor, second)
                    by_spin[spin], by_spin[SPINS + spin] = one, other
                    alive |= (one < left[0]) | (other < left[1])
                if not alive:
                    break
            for spin in range(SPINS if alive else 0):
                total = min(by_spin[spin], by_spin[SPINS + spin])
                # Written in any case, since a branch would often be guessed wrong.
                found[count, 0], found[count, 1], costs[count] = (
                    (first_point + h) * SPINS + spin,
                    g,
                    total,
                )
                count += (total < threshold) & (count < limit)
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
    n_bins, columns = histograms.shape[1], np.empty((3, len(first)))
    for a in range(len(first)):
        columns[0, a], columns[1, a], columns[2, a] = get(first, a)
    # In the poses of a large complex, most pairs of bodies lie as they do in one of a few others.
    places, counts = np.empty(_REMEMBERED, np.int64), np.empty((_REMEMBERED, n_bins))
    bins, n_counted = np.empty(len(first), np.uint32), 0
    for k in range(len(transforms)):
        row, known = 0, min(n_counted, _REMEMBERED)
        while row < known and not _are_same(transforms, k, places[row]):
            row += 1
        if row == known:
            row, n_counted = n_counted % _REMEMBERED, n_counted + 1
            places[row] = k
            for n in range(n_bins):
                counts[row, n] = 0.0
            for b in range(len(second)):
                x, y, z = placed(transforms, k, get(second, b))
                for a in range(len(first)):
                    v = columns[0, a] - x, columns[1, a] - y, columns[2, a] - z
                    bins[a] = np.int32(min(math.sqrt(dot(v, v)), n_bins - 1.0))
                for a in range(len(first)):
                    counts[row, bins[a]] += 1
        for n in range(n_bins):
            histograms[k, n] += counts[row, n]


@inlined
def _are_same(transforms: Floats, one: int, other: int) -> bool:
    for row in range(3):
        for k in range(4):
            if abs(transforms[one, row, k] - transforms[other, row, k]) > _ROUNDING:
                return False
    return True
