"""The last, short minimization, which takes atoms of different subunits out of each other."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import coo_array, eye_array, triu
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from foldlink.core.arrays import Bools, Floats, Ints
from foldlink_assembly.bodies import Body
from foldlink_assembly.kernel.minimizer import link_lengths
from foldlink_assembly.poses import apply
from foldlink_assembly.problem import Problem

CLASH_BELOW = 2.5  # Å between heavy atoms
_ROOM = 2.9  # Å that minimization tries to leave between them
# Unbound side chains overlap even in the right pose, and a body that backed fully out of them would
# leave it. So a rigid body is tethered, at this cost for each Å² of its atoms' mean movement.
_BODY_TETHER = 6.0
_LINK_WALL = 60.0
_LINK_GRACE = 2.0  # A link up to this many Å too long is drawn back within its bound.
_BOND_BELOW, _SULFUR_BOND_BELOW, _FLAT_BOND_BELOW = 1.75, 2.2, 1.43
_STIFFNESS, _ATOM_TETHER = 30.0, 0.02
_FLEXIBLE_WITHIN = 6.0  # Å of another subunit

Energy = Callable[[Floats], tuple[float, Floats]]


def place_atoms(bodies: list[Body], poses: Floats) -> tuple[Floats, Ints]:
    """Return the heavy atoms that the files hold, and each one's body."""
    parts = [apply(p, body.atoms[: body.given, :3]) for p, body in zip(poses, bodies, strict=True)]
    return np.vstack(parts), np.repeat(np.arange(len(bodies)), [len(part) for part in parts])


def pairs_across(atoms: Floats, owners: Ints, cutoff: float) -> Ints:
    """Return (n, 2) atoms of different bodies within `cutoff` of each other."""
    pairs = [np.empty((0, 2), np.int64)]
    edges = owners.searchsorted(np.arange(owners[-1] + 2))
    trees = [KDTree(part) for part in np.split(atoms, edges[1:-1])]
    for a, first in enumerate(trees):
        for b, second in enumerate(trees[:a]):
            found = first.sparse_distance_matrix(second, cutoff, output_type="ndarray")
            pairs.append(np.column_stack([edges[a] + found["i"], edges[b] + found["j"]]))
    return np.vstack(pairs)


def count_clashes(bodies: list[Body], poses: Floats) -> int:
    return len(pairs_across(*place_atoms(bodies, poses), CLASH_BELOW))


def separate_bodies(problem: Problem, poses: Floats) -> Floats:
    """Return the poses after a rigid-body minimization of overlaps."""
    bodies, links = problem.bodies, problem.links
    atoms, owners = place_atoms(bodies, poses)
    pairs = pairs_across(atoms, owners, _ROOM + 1.5)
    presence = np.concatenate([body.atoms[: body.given, 3] for body in bodies])
    ends = (
        np.einsum("kexy,key->kex", poses[links.bodies, :, :3], links.points)
        + poses[links.bodies, :, 3]
    )
    spans = np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1)
    shortest, bounds = (
        np.repeat(x, np.diff(links.starts))
        for x in (link_lengths(links, poses[None])[0], links.bounds)
    )
    held = (spans - links.slack <= shortest + 1e-6) & (
        np.abs(spans - bounds) < _LINK_GRACE + links.slack
    )

    points = np.vstack([atoms[pairs.ravel()], ends[held].reshape(-1, 3)])
    holders = np.concatenate([owners[pairs.ravel()], links.bodies[held].ravel()])
    twos = np.arange(len(points)).reshape(-1, 2)
    overlaps = _springs(twos[: len(pairs)], _ROOM, presence[pairs].prod(axis=1), side=-1)
    walls = _springs(twos[len(pairs) :], bounds[held] - 0.3, _LINK_WALL, side=1)
    radii = np.array([body.radius for body in bodies])[:, None]
    arms = (points - poses[holders, :, 3]) / radii[holders]

    def energy(flat: Floats) -> tuple[float, Floats]:
        shifts, turns = flat.reshape(2, -1, 3)  # Turns are small enough to be taken as linear.
        moved = points + shifts[holders] + np.cross(turns[holders], arms)
        value, slopes = _sum(moved, overlaps, walls)
        gradient = 4 * _BODY_TETHER * flat.reshape(2, -1, 3)
        np.add.at(gradient[0], holders, slopes)
        np.add.at(gradient[1], holders, np.cross(arms, slopes))
        return value + 2 * _BODY_TETHER * float(flat @ flat), gradient.ravel()

    shifts, turns = _descend(energy, np.zeros(6 * len(bodies)), 30).reshape(2, -1, 3)
    rotations = Rotation.from_rotvec(turns / radii).as_matrix() @ poses[..., :3]
    return np.concatenate([rotations, (poses[..., 3] + shifts)[..., None]], axis=2)


def flex(atoms: Floats, owners: Ints, sulfur: Bools, free: Bools) -> Floats:
    """Move those of the `free` atoms that are near an interface, and return all atoms.

    Springs keep the bonds, angles and flat groups that the input has. That needs no template, so
    ligands, nucleic acids and incomplete residues can take part.
    """
    tree = KDTree(atoms)
    moving = np.intersect1d(pairs_across(atoms, owners, _FLEXIBLE_WITHIN), np.flatnonzero(free))
    if not len(moving):
        return atoms
    near = np.unique(np.concatenate(tree.query_ball_point(atoms[moving], _FLEXIBLE_WITHIN)))
    start, owner, movable = atoms[near], owners[near], np.isin(near, moving)
    pairs = KDTree(start).query_pairs(_FLEXIBLE_WITHIN, output_type="ndarray")
    lengths = np.linalg.norm(start[pairs[:, 0]] - start[pairs[:, 1]], axis=1)
    inner = owner[pairs[:, 0]] == owner[pairs[:, 1]]

    def graph(chosen: Bools) -> coo_array:
        half = coo_array((np.ones(chosen.sum()), pairs[chosen].T), shape=(len(near),) * 2)
        return (half + half.T).tocsr()

    longest = np.where(sulfur[near][pairs].any(axis=1), _SULFUR_BOND_BELOW, _BOND_BELOW)
    reach = graph(inner & (lengths < longest)) + eye_array(len(near))
    fixed = triu(reach @ reach + reach @ graph(inner & (lengths < _FLAT_BOND_BELOW)) @ reach, 1)
    stiff = fixed.tocsr()[pairs[:, 0], pairs[:, 1]] > 0
    active = movable[pairs].any(axis=1)
    held, apart = active & stiff, active & ~stiff
    # What is nearer than that within a subunit, such as a metal and its ligands, may stay so.
    room = np.where(inner, np.minimum(lengths, _ROOM), _ROOM)
    terms = (
        _springs(pairs[held], lengths[held], _STIFFNESS),
        _springs(pairs[apart], room[apart], 3.0, side=-1),
    )

    def energy(flat: Floats) -> tuple[float, Floats]:
        moved = start.copy()
        moved[movable] += flat.reshape(-1, 3)
        value, slopes = _sum(moved, *terms)
        return value + _ATOM_TETHER * float(flat @ flat), slopes[
            movable
        ].ravel() + 2 * _ATOM_TETHER * flat

    result = atoms.copy()
    result[moving] += _descend(energy, np.zeros(3 * len(moving)), 200).reshape(-1, 3)
    return result


def _springs(pairs: Ints, rest: Floats | float, stiffness: Floats | float, side: int = 0) -> Energy:
    """With a `side` of 1 they act only when too long, and with -1 only when too short."""

    def energy(points: Floats) -> tuple[float, Floats]:
        spans = points[pairs[:, 1]] - points[pairs[:, 0]]
        lengths = np.sqrt(np.einsum("kx,kx->k", spans, spans) + 1e-12)
        strain = (lengths - rest) * (side * (lengths - rest) >= 0)
        pulls = spans * (2 * stiffness * strain / lengths)[:, None]
        sums = [[np.bincount(end, pull, len(points)) for pull in pulls.T] for end in pairs.T]
        return float(np.sum(stiffness * strain**2)), np.subtract(sums[1], sums[0]).T

    return energy


def _sum(points: Floats, first: Energy, second: Energy) -> tuple[float, Floats]:
    (a, by_a), (b, by_b) = first(points), second(points)
    return a + b, by_a + by_b


def _descend(energy: Energy, start: Floats, iterations: int) -> Floats:
    found: Floats = minimize(
        energy, start, jac=True, method="L-BFGS-B", options={"maxiter": iterations}
    ).x
    return found
