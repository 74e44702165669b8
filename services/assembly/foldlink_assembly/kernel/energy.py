"""The energy of an arrangement of rigid bodies, with its gradient on each."""

import math
from typing import NamedTuple

import numpy as np

from foldlink.core.arrays import Floats, Ints, Vector
from foldlink.core.compiled import accumulate, add, callee, cross, dot, get, inlined, minus, scale

UNITS_PER_KT = 512  # Grids hold 16-bit integers.
COARSE_SPACING = 2.0  # Å, of the distance maps
LINK_WIDTH = 1.2  # Å over which a link's likelihood falls at its bound
LINK_TAIL = 10.0  # Å. Past that fall it keeps sinking slowly, which draws distant bodies in.


class Shapes(NamedTuple):
    """The distinct bodies. Each is a guest as atoms, and a host as grids."""

    atom_starts: Ints  # (n_shapes + 1,)
    atoms: Floats  # (n_atoms, 6) position, presence, hardness, and how far off it feels a host
    channels: Ints  # (n_atoms,)
    extents: Floats  # (n_shapes,) the radius of a sphere around the centre that holds every atom
    boxes: Floats  # (n_shapes, 4) the position of the first voxel, and the grids' spacing
    layout: Ints  # (n_shapes, 8) offset and sizes in `grids`, and then in `distances`
    grids: Ints  # flat (n_channels, nx, ny, nz) for each host; the first channel is for clashes
    distances: Floats  # flat (nx, ny, nz) to the host's nearest atom


class Links(NamedTuple):
    """Restraints, each met by the nearest of its alternative pairs of points."""

    starts: Ints  # (n_links + 1,) each link's first alternative
    bodies: Ints  # (n_alternatives, 2)
    points: Floats  # (n_alternatives, 2, 3) in their bodies' coordinates
    slack: Floats  # (n_alternatives,) Å by which doubtful residues may be nearer than they seem
    bounds: Floats  # (n_links,)
    doubts: Floats  # (n_links,) the likelihood of a violated link, against 1 for a met one
    weights: Floats  # (n_links,)


class Scene(NamedTuple):
    """Which bodies there are, which of them move, and what acts between them."""

    shapes: Ints  # (n_bodies,)
    movers: Ints  # (n_movers,) the bodies that have degrees of freedom
    follows: Ints  # (n_bodies,) the mover that a body is, or is an image of; or -1
    turns: Floats  # (n_bodies, 3, 3) about the origin, from that mover to the body
    pairs: Ints  # (n_pairs, 2) host and guest
    shares: Floats  # (n_pairs,) how much each counts
    links: Links


class Weights(NamedTuple):
    clash: float
    link: float
    pull: float  # Per Å, on every body towards their common centre.


@inlined
def turned(poses: Floats, body: int, v: Vector) -> Vector:
    return (
        poses[body, 0, 0] * v[0] + poses[body, 0, 1] * v[1] + poses[body, 0, 2] * v[2],
        poses[body, 1, 0] * v[0] + poses[body, 1, 1] * v[1] + poses[body, 1, 2] * v[2],
        poses[body, 2, 0] * v[0] + poses[body, 2, 1] * v[1] + poses[body, 2, 2] * v[2],
    )


@inlined
def turned_back(poses: Floats, body: int, v: Vector) -> Vector:
    return (
        dot(column(poses, body, 0), v),
        dot(column(poses, body, 1), v),
        dot(column(poses, body, 2), v),
    )


@inlined
def column(poses: Floats, body: int, k: int) -> Vector:
    return poses[body, 0, k], poses[body, 1, k], poses[body, 2, k]


@inlined
def placed(poses: Floats, body: int, point: Vector) -> Vector:
    return add(turned(poses, body, point), column(poses, body, 3), 1.0)


@inlined
def _to_voxels(
    poses: Floats, host: int, guest: int, corner: Vector, spacing: float
) -> tuple[Vector, Vector, Vector, Vector]:
    """Return the columns of the map from a guest's coordinates to its host's voxels."""
    offset = turned_back(poses, host, minus(column(poses, guest, 3), column(poses, host, 3)))
    return (
        scale(turned_back(poses, host, column(poses, guest, 0)), 1 / spacing),
        scale(turned_back(poses, host, column(poses, guest, 1)), 1 / spacing),
        scale(turned_back(poses, host, column(poses, guest, 2)), 1 / spacing),
        scale(minus(offset, corner), 1 / spacing),
    )


@inlined
def _extent(layout: Ints, shape: int, at: int) -> tuple[int, int, int, int]:
    return layout[shape, at], layout[shape, at + 1], layout[shape, at + 2], layout[shape, at + 3]


@inlined
def _push(wrenches: Floats, body: int, other: int, force: Vector, torque: Vector) -> None:
    """Add a gradient and its moment about the origin to one body, and the opposite to another."""
    accumulate(wrenches, body, 0, force)
    accumulate(wrenches, body, 3, torque)
    accumulate(wrenches, other, 0, scale(force, -1.0))
    accumulate(wrenches, other, 3, scale(torque, -1.0))


@callee
def find_near(
    shapes: Shapes, scene: Scene, poses: Floats, margin: float, near: Ints, ends: Ints
) -> None:
    """List for each pair the guest's atoms that are within `margin` of feeling the host."""
    atoms, distances, count = shapes.atoms, shapes.distances, 0
    for pair in range(len(scene.pairs)):
        host, guest = scene.pairs[pair, 0], scene.pairs[pair, 1]
        shape, other = scene.shapes[host], scene.shapes[guest]
        apart = minus(column(poses, guest, 3), column(poses, host, 3))
        if dot(apart, apart) < (shapes.extents[shape] + shapes.extents[other] + 8.0) ** 2:
            u, v, w, shift = _to_voxels(
                poses, host, guest, get(shapes.boxes, shape), COARSE_SPACING
            )
            offset, nx, ny, nz = _extent(shapes.layout, shape, 4)
            for a in range(shapes.atom_starts[other], shapes.atom_starts[other + 1]):
                x, y, z = add(add(add(shift, u, atoms[a, 0]), v, atoms[a, 1]), w, atoms[a, 2])
                if (0 <= x < nx - 1) & (0 <= y < ny - 1) & (0 <= z < nz - 1):
                    voxel = offset + (int(x + 0.5) * ny + int(y + 0.5)) * nz + int(z + 0.5)
                    near[count] = a
                    count += distances[np.uint64(voxel)] < atoms[a, 5] + margin
        ends[pair] = count


@callee
def interface_energy(
    shapes: Shapes,
    scene: Scene,
    poses: Floats,
    clash: float,
    near: Ints,
    ends: Ints,
    wrenches: Floats,
) -> float:
    """Interpolate the hosts' grids at their guests' listed atoms."""
    atoms, channels, grids = shapes.atoms, shapes.channels, shapes.grids
    energy, first = 0.0, 0
    for pair in range(len(scene.pairs)):
        if ends[pair] == first:
            continue
        host, guest = scene.pairs[pair, 0], scene.pairs[pair, 1]
        shape, share = scene.shapes[host], scene.shares[pair] / UNITS_PER_KT
        corner, spacing = get(shapes.boxes, shape), shapes.boxes[shape, 3]
        u, v, w, shift = _to_voxels(poses, host, guest, corner, spacing)
        offset, nx, ny, nz = _extent(shapes.layout, shape, 0)
        force = torque = (0.0, 0.0, 0.0)
        for n in range(first, ends[pair]):
            a = np.uint64(near[np.uint64(n)])
            x, y, z = add(add(add(shift, u, atoms[a, 0]), v, atoms[a, 1]), w, atoms[a, 2])
            if not (0 <= x < nx - 1) & (0 <= y < ny - 1) & (0 <= z < nz - 1):
                continue
            i, j, k = int(x), int(y), int(z)
            hard = offset + (i * ny + j) * nz + k
            soft = hard + channels[a] * nx * ny * nz
            scales = atoms[a, 3], clash * atoms[a, 4]
            v00, z00 = _edge(grids, soft, hard, 0, scales, z - k)
            v01, z01 = _edge(grids, soft, hard, nz, scales, z - k)
            v10, z10 = _edge(grids, soft, hard, ny * nz, scales, z - k)
            v11, z11 = _edge(grids, soft, hard, ny * nz + nz, scales, z - k)
            s, t = x - i, y - j
            low, high = v00 + t * (v01 - v00), v10 + t * (v11 - v10)
            z_low, z_high = z00 + t * (z01 - z00), z10 + t * (z11 - z10)
            slope = (
                high - low,
                v01 - v00 + s * (v11 - v10 - v01 + v00),
                z_low + s * (z_high - z_low),
            )
            energy += share * (low + s * (high - low))
            force, torque = add(force, slope, 1.0), add(torque, cross((x, y, z), slope), 1.0)
        first = ends[pair]
        force = turned(poses, host, scale(force, share / spacing))
        torque = turned(poses, host, scale(torque, share))
        _push(
            wrenches,
            guest,
            host,
            force,
            add(torque, cross(placed(poses, host, corner), force), 1.0),
        )
    return energy


@inlined
def _edge(
    grids: Ints, soft: int, hard: int, step: int, scales: tuple[float, float], t: float
) -> tuple[float, float]:
    """Return the value at `t` along one of a voxel's edges in z, and its slope."""
    low = scales[0] * grids[np.uint64(soft + step)] + scales[1] * grids[np.uint64(hard + step)]
    high = (
        scales[0] * grids[np.uint64(soft + step + 1)]
        + scales[1] * grids[np.uint64(hard + step + 1)]
    )
    return low + t * (high - low), high - low


@inlined
def nearest_alternative(
    links: Links, link: int, poses: Floats
) -> tuple[float, int, Vector, Vector]:
    """Return a link's length less its slack, the alternative that gives it, and that one's ends."""
    found = math.inf, 0, (0.0, 0.0, 0.0), (0.0, 0.0, 0.0)
    points = links.points
    for k in range(links.starts[link], links.starts[link + 1]):
        a = placed(poses, links.bodies[k, 0], (points[k, 0, 0], points[k, 0, 1], points[k, 0, 2]))
        b = placed(poses, links.bodies[k, 1], (points[k, 1, 0], points[k, 1, 1], points[k, 1, 2]))
        length = math.sqrt(dot(minus(b, a), minus(b, a))) - links.slack[k]
        if length < found[0]:
            found = length, k, a, b
    return found


@callee
def link_energy(links: Links, poses: Floats, weight: float, wrenches: Floats) -> float:
    """Sum the negative log likelihoods. A violated link may be false, which bounds its cost."""
    energy = 0.0
    for link in range(len(links.bounds)):
        length, k, a, b = nearest_alternative(links, link, poses)
        excess = length - links.bounds[link] - LINK_WIDTH
        if excess < -8 * LINK_WIDTH:
            continue
        met = 1 / (1 + math.exp(min(excess / LINK_WIDTH, 50.0)))
        stretch = 1 + max(excess, 0.0) / LINK_TAIL
        doubt = links.doubts[link] / stretch
        likelihood = met + (1 - met) * doubt
        slope = (1 - met) * (
            met * (1 - doubt) / LINK_WIDTH + (excess > 0) * doubt / stretch / LINK_TAIL
        )
        energy -= weight * links.weights[link] * math.log(likelihood)
        slope *= weight * links.weights[link] / likelihood
        force = scale(minus(b, a), slope / (length + links.slack[k] + 1e-9))
        _push(wrenches, links.bodies[k, 1], links.bodies[k, 0], force, cross(b, force))
    return energy


@callee
def pull_energy(poses: Floats, weight: float, wrenches: Floats) -> float:
    energy = 0.0
    for body in range(len(poses) if weight else 0):
        for other in range(body):
            v = minus(column(poses, body, 3), column(poses, other, 3))
            d = math.sqrt(dot(v, v) + 1.0)
            energy += weight * d / len(poses)
            force = scale(v, weight / d / len(poses))
            _push(wrenches, body, other, force, cross(column(poses, body, 3), force))
    return energy
