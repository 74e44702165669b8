"""The energy of one pose of the rigid bodies, with its gradient on each body.

Gradients are gathered in `wrenches`, (n_bodies, 6): the gradient with respect to a shift, and then
its moment about the origin.
"""

import math
from typing import NamedTuple

from foldlink.core.arrays import Floats, Ints, Vector
from foldlink.core.compiled import (
    accumulate,
    add,
    cross,
    dot,
    inlined,
    lean,
    minus,
    scale,
)

UNITS_PER_KT = 512  # Grids hold 16-bit integers.
COARSE_SPACING = 2.0  # Å, of the distance maps
CLEARANCE_SPACING = 4.0  # Å, of the maps that tell which runs of atoms are far from a receptor
MOST_CLEARANCE = 24.0  # Å. Those maps reach so far.
RUN = 16  # Atoms, or about two residues.
# The power of the length by which a link's likelihood falls. Measured tables fit 5 or 6 best.
STEEPNESS = 6
CURVES = 2  # The search weighs the links on a measured curve, and on one that is flat to the bound.
USUAL_YIELD = 0.25  # The geometric mean over true links. A link of this yield costs nothing.

# Columns of `Shapes.atoms`. The first three are the position, Å.
PRESENCE = 3
HARDNESS = 4
REACH = 5
# The same of `Shapes.runs`.
RUN_REACH = 3
# Columns of `Shapes.boxes`. The first three are the position of the first voxel, Å.
SPACING = 3
CLEARANCE_CORNER = 4
# Where three sets of four columns begin in `Shapes.layout`. Each is an offset, and then nx, ny, nz.
GRID_LAYOUT = 0
DISTANCE_LAYOUT = 4
CLEARANCE_LAYOUT = 8
# Where two sets of three columns begin in an array of wrenches.
FORCE = 0
TORQUE = 3


class Shapes(NamedTuple):
    """The distinct rigid bodies. Each has atoms to be a ligand, and grids if it is a receptor.

    Attributes:
        atom_starts: (n_shapes + 1,) each shape's first row in `atoms`.
        atoms: (n_atoms, 6) position, presence, hardness, and the reach in Å at which the atom
            feels a receptor. It is in Fortran's order, so that loops over atoms vectorize. It ends
            in `RUN` spare rows.
        run_starts: (n_shapes + 1,) each shape's first row in `runs`.
        runs: (n_runs, 4) for every `RUN` atoms of a shape, their centre and the distance from it
            at which any of them feels a receptor, Å. It is in Fortran's order too.
        channels: (n_atoms,) the grid that each atom reads, which depends on its charge.
        extents: (n_shapes,) the radius of a sphere about the centre that holds every atom, Å.
        boxes: (n_shapes, 7) the position of the first voxel, the grids' spacing, and the position
            of the first voxel of `clearances`, Å.
        layout: (n_shapes, 12) each shape's offset and sizes in `grids`, `distances` and
            `clearances`.
        grids: Flat (n_channels, nx, ny, nz) energies for each receptor, in 1/UNITS_PER_KT of kT.
            The first channel is for clashes.
        distances: Flat (nx, ny, nz) distances to the shape's nearest atom, Å.
        clearances: The same on a coarser and wider grid, up to `MOST_CLEARANCE`.
    """

    atom_starts: Ints
    atoms: Floats
    run_starts: Ints
    runs: Floats
    channels: Ints
    extents: Floats
    boxes: Floats
    layout: Ints
    grids: Ints
    distances: Floats
    clearances: Floats


class DistanceBounds(NamedTuple):
    """Upper bounds on distances. Each link is measured by the nearest of its alternative pairs.

    Its likelihood is floor + height / (1 + x^STEEPNESS), where x = 1 + (length − half) / width.
    Each link has two such curves. All the links follow their first, or all follow their second.

    Attributes:
        starts: (n_links + 1,) each link's first alternative.
        bodies: (n_alternatives, 2) the rigid body of each end.
        points: (n_alternatives, 2, 3) each end, in its body's coordinates, Å.
        slack: (n_alternatives,) Å by which the ends may be nearer than these points are.
        bounds: (n_links,) Å.
        floors: (n_links,) the likelihood that is left at any length, since a link may be false.
        weights: (n_links,) how much each link counts; 0 if it cannot restrain anything.
        heights: (n_links, CURVES) the rest of the likelihood of a short link; at most 1.
        halves: (n_links, CURVES) the length at which that has halved, Å.
        widths: (n_links, CURVES) Å before that length at which it begins to fall.
    """

    starts: Ints
    bodies: Ints
    points: Floats
    slack: Floats
    bounds: Floats
    floors: Floats
    weights: Floats
    heights: Floats
    halves: Floats
    widths: Floats


class Scene(NamedTuple):
    """Some rigid bodies, which of them move, and what acts between them.

    Attributes:
        members: (n_bodies,) which of the problem's bodies these are. The other arrays count bodies
            by their place in this one.
        shapes: (n_bodies,) each body's place in `Shapes`.
        movers: (n_movers,) the bodies that have degrees of freedom.
        follows: (n_bodies,) the mover that a body is, or is a symmetry image of; -1 if it is fixed.
        turns: (n_bodies, 3, 3) the rotation about the origin from that mover to the body.
        pairs: (n_pairs, 2) the receptor and the ligand of each interface.
        shares: (n_pairs,) how much each interface counts.
        links: The distance bounds among these bodies.
    """

    members: Ints
    shapes: Ints
    movers: Ints
    follows: Ints
    turns: Floats
    pairs: Ints
    shares: Floats
    links: DistanceBounds


class Weights(NamedTuple):
    """Factors on the terms of the energy."""

    clash: float
    link: float
    pull: float  # kT per Å, on every body towards their common centre


@inlined
def turned(pose: Floats, body: int, v: Vector) -> Vector:
    """Rotate a vector as a body's transform does."""
    return (
        pose[body, 0, 0] * v[0] + pose[body, 0, 1] * v[1] + pose[body, 0, 2] * v[2],
        pose[body, 1, 0] * v[0] + pose[body, 1, 1] * v[1] + pose[body, 1, 2] * v[2],
        pose[body, 2, 0] * v[0] + pose[body, 2, 1] * v[1] + pose[body, 2, 2] * v[2],
    )


@inlined
def turned_back(pose: Floats, body: int, v: Vector) -> Vector:
    """Undo the rotation of a body's transform."""
    return (
        dot(column(pose, body, 0), v),
        dot(column(pose, body, 1), v),
        dot(column(pose, body, 2), v),
    )


@inlined
def column(pose: Floats, body: int, k: int) -> Vector:
    """Read a column of a body's transform. Column 3 is the translation."""
    return pose[body, 0, k], pose[body, 1, k], pose[body, 2, k]


@inlined
def placed(pose: Floats, body: int, point: Vector) -> Vector:
    """Take a point from a body's own coordinates to where the body lies."""
    return add(turned(pose, body, point), column(pose, body, 3), 1.0)


@inlined
def push(wrenches: Floats, body: int, other: int, force: Vector, torque: Vector) -> None:
    """Add a gradient and its moment about the origin to one body, and the opposite to another."""
    accumulate(wrenches, body, FORCE, force)
    accumulate(wrenches, body, TORQUE, torque)
    accumulate(wrenches, other, FORCE, scale(force, -1.0))
    accumulate(wrenches, other, TORQUE, scale(torque, -1.0))


@inlined
def nearest_alternative(
    links: DistanceBounds, link: int, pose: Floats
) -> tuple[float, int, Vector, Vector]:
    """Return a link's length less its slack, the alternative that gives it, and that one's ends."""
    found = math.inf, 0, (0.0, 0.0, 0.0), (0.0, 0.0, 0.0)
    points = links.points
    for k in range(links.starts[link], links.starts[link + 1]):
        a = placed(pose, links.bodies[k, 0], (points[k, 0, 0], points[k, 0, 1], points[k, 0, 2]))
        b = placed(pose, links.bodies[k, 1], (points[k, 1, 0], points[k, 1, 1], points[k, 1, 2]))
        length = math.sqrt(dot(minus(b, a), minus(b, a))) - links.slack[k]
        if length < found[0]:
            found = length, k, a, b
    return found


@inlined
def on_curve(
    links: DistanceBounds, link: int, curve: int, length: float, counts: float
) -> tuple[float, float]:
    """Return what a link costs on one curve in kT, if it `counts` so much, and the slope."""
    width, height, floor = links.widths[link, curve], links.heights[link, curve], links.floors[link]
    x = max(1 + (length - links.halves[link, curve]) / width, 0.0)
    power = x ** (STEEPNESS - 1)
    share = 1 / (1 + x * power)
    likelihood = floor + height * share
    slope = counts * height * STEEPNESS * power * share**2 / width / likelihood
    return -counts * math.log(likelihood / (floor + USUAL_YIELD)), slope


@inlined
def mean_of_curves(first: float, second: float) -> tuple[float, float, float]:
    """Return the energy of two curves' mean likelihood, from theirs, and each one's weight."""
    lowest = min(first, second)
    one, other = math.exp(lowest - first), math.exp(lowest - second)
    return lowest - math.log((one + other) / CURVES), one, other


@lean
def link_energy(
    links: DistanceBounds, pose: Floats, weight: float, wrenches: Floats, on_curves: Floats
) -> float:
    """Return the links' negative log likelihood, as a mean over their two curves."""
    if not len(links.bounds):
        return 0.0
    on_curves.fill(0.0)
    first, second, n_bodies = 0.0, 0.0, len(pose)
    for link in range(len(links.bounds)):
        counts = weight * links.weights[link]
        if counts == 0:
            continue
        length, k, a, b = nearest_alternative(links, link, pose)
        along = scale(minus(b, a), 1 / (length + links.slack[k] + 1e-9))
        for curve in range(CURVES):
            cost, slope = on_curve(links, link, curve, length, counts)
            first, second = (first, second + cost) if curve else (first + cost, second)
            force, rows = scale(along, slope), curve * n_bodies
            push(
                on_curves,
                rows + links.bodies[k, 1],
                rows + links.bodies[k, 0],
                force,
                cross(b, force),
            )
    energy, one, other = mean_of_curves(first, second)
    for body in range(n_bodies):
        for k in range(6):
            both = one * on_curves[body, k] + other * on_curves[n_bodies + body, k]
            wrenches[body, k] += both / (one + other)
    return energy


@lean
def pull_energy(pose: Floats, weight: float, wrenches: Floats) -> float:
    """Draw all bodies towards each other, so that those that float come into contact."""
    energy = 0.0
    for body in range(len(pose) if weight else 0):
        for other in range(body):
            v = minus(column(pose, body, 3), column(pose, other, 3))
            d = math.sqrt(dot(v, v) + 1.0)
            energy += weight * d / len(pose)
            force = scale(v, weight / d / len(pose))
            push(wrenches, body, other, force, cross(column(pose, body, 3), force))
    return energy
