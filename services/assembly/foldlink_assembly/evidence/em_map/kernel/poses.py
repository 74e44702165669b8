"""The map's log likelihood for many poses of rigid bodies, with its gradient on each body."""

from typing import NamedTuple

import numpy as np

from foldlink.core.arrays import Floats, Ints, Vector
from foldlink.core.compiled import (
    accumulate,
    add,
    callee,
    compiled,
    cross,
    dot,
    get,
    inlined,
    minus,
    put,
    scale,
)
from foldlink_assembly.evidence.em_map.kernel.lookups import Table, columns, read_at_beads, triple
from foldlink_assembly.kernel.energy import FORCE, TORQUE, column, turned, turned_back

_SUM = 6  # The column of a sum, after those of its gradient.
_ROUNDS = 12  # Of solving for the occupancies, which converge fast, as bodies overlap little.


class Densities(NamedTuple):
    """The distinct bodies, each with its own density as the likelihood weighs it.

    Attributes:
        bead_starts: (n_shapes + 1,) each shape's first row in `beads`.
        beads: (n_beads, 4) position in Å, and mass in Da.
        extents: (n_shapes,) the radius that holds a shape's beads, Å.
        overlaps: (n_shapes,) the overlap of each with itself.
        layout: (n_shapes, 4) each one's offset in `values`, and then nx, ny, nz.
        origins: (n_shapes, 3) the position of each one's first voxel, Å.
        values: Flat (nx, ny, nz) overlaps with a mass of 1 Da.
        spacing: Of all those grids, Å.
        reach: Two masses that are farther apart do not overlap, Å.
    """

    bead_starts: Ints
    beads: Floats
    extents: Floats
    overlaps: Floats
    layout: Ints
    origins: Floats
    values: Floats
    spacing: float
    reach: float


@compiled
def weigh(
    table: Table, densities: Densities, shapes: Ints, poses: Floats, order: Ints, firmness: float
) -> tuple[Floats, Floats, Floats]:
    """Return by how much each pose raises the log likelihood of the map, against no model.

    That is the sum of the bodies' matches with the map, less half their overlaps with themselves
    and each other, with each body scaled by the occupancy that suits it best.

    Args:
        table: The match of a mass of 1 Da with the map.
        densities: The distinct bodies.
        shapes: (n_bodies,) each body's place among those.
        poses: (n_poses, n_bodies, 3, 4).
        order: (n_poses,) in which to take them. What stays from one to the next is not read again.
        firmness: 1 over the variance of an occupancy about 1.

    Returns:
        (n_poses,) values, (n_poses, n_bodies, 6) gradients, and (n_poses, n_bodies) occupancies.
    """
    n, origin, spacings = len(shapes), triple(table.origin), triple(table.spacings)
    values, gradients = np.empty(len(poses)), np.zeros((len(poses), n, 6))
    occupancies, moved = np.ones((len(poses), n)), np.ones(n, np.bool_)
    matches, overlaps = np.zeros((n, 7)), np.zeros((n, n, 7))
    for done in range(len(order)):
        k = order[done]
        pose, shares, gradient = poses[k], occupancies[k], gradients[k]
        for a in range(n):
            moved[a] = not done or columns(pose, a) != columns(poses[order[done - 1]], a)
            if moved[a]:
                beads = _beads_of(densities, shapes[a])
                found = read_at_beads(table.values, origin, spacings, beads, columns(pose, a))
                _keep(matches, a, found[0], found[1], found[2], column(pose, a, 3))
            for b in range(a):
                if moved[a] or moved[b]:
                    _overlap(densities, shapes, pose, a, b, overlaps)
        for _ in range(_ROUNDS):
            for a in range(n):
                left = matches[a, _SUM] + firmness
                for b in range(n):
                    left -= shares[b] * overlaps[a, b, _SUM]
                shares[a] = max(left / (densities.overlaps[shapes[a]] + firmness), 0.0)
        total = 0.0
        for a in range(n):
            own = matches[a, _SUM] - 0.5 * shares[a] * densities.overlaps[shapes[a]]
            total += shares[a] * own - 0.5 * firmness * (shares[a] - 1) ** 2
            _push(gradient, a, matches, a, shares[a])
            for b in range(n):
                total -= 0.5 * shares[a] * shares[b] * overlaps[a, b, _SUM]
                _push(gradient, a, overlaps[a], b, -shares[a] * shares[b])
        values[k] = total
    return values, gradients, occupancies


@callee
def _beads_of(densities: Densities, shape: int) -> Floats:
    return densities.beads[densities.bead_starts[shape] : densities.bead_starts[shape + 1]]


@inlined
def _keep(rows: Floats, row: int, value: float, force: Vector, moment: Vector, at: Vector) -> None:
    """Write a sum and its gradient, whose moment is about `at`, with that about the origin."""
    put(rows, row, FORCE, force)
    put(rows, row, TORQUE, add(moment, cross(at, force), 1.0))
    rows[row, _SUM] = value


@inlined
def _push(gradient: Floats, body: int, rows: Floats, row: int, factor: float) -> None:
    accumulate(gradient, body, FORCE, scale(get(rows, row, FORCE), factor))
    accumulate(gradient, body, TORQUE, scale(get(rows, row, TORQUE), factor))


@callee
def _overlap(
    densities: Densities, shapes: Ints, pose: Floats, a: int, b: int, overlaps: Floats
) -> None:
    """Write the overlap of two bodies, with its gradient on the first, in both their orders."""
    if len(_beads_of(densities, shapes[a])) > len(_beads_of(densities, shapes[b])):
        a, b = b, a  # The smaller one's beads read the grid of the larger.
    centre, shape = column(pose, a, 3), shapes[b]
    apart = minus(centre, column(pose, b, 3))
    reach = densities.extents[shapes[a]] + densities.extents[shape] + densities.reach
    value, force, moment = 0.0, (0.0, 0.0, 0.0), (0.0, 0.0, 0.0)
    if dot(apart, apart) < reach**2:
        seen = (
            turned_back(pose, b, column(pose, a, 0)),
            turned_back(pose, b, column(pose, a, 1)),
            turned_back(pose, b, column(pose, a, 2)),
            turned_back(pose, b, apart),
        )
        offset, nx, ny, nz = densities.layout[shape]
        grid = densities.values[offset : offset + nx * ny * nz].reshape(nx, ny, nz)
        spacings = densities.spacing, densities.spacing, densities.spacing
        value, force, moment = read_at_beads(
            grid, get(densities.origins, shape), spacings, _beads_of(densities, shapes[a]), seen
        )
        force, moment = turned(pose, b, force), turned(pose, b, moment)
    _keep(overlaps[a], b, value, force, moment, centre)
    _keep(overlaps[b], a, value, scale(force, -1.0), scale(moment, -1.0), centre)
