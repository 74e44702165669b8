"""The dense search for two bodies: all contacts that the links allow, minimized in stages."""

from collections.abc import Callable

import numpy as np
from scipy.spatial import KDTree

from foldlink.core.arrays import Floats, Ints
from foldlink_assembly.bodies import Body
from foldlink_assembly.kernel.energy import COARSE_SPACING, Links, Scene, Weights
from foldlink_assembly.kernel.placement import SPINS, rough_energies, screen
from foldlink_assembly.poses import IDENTITY, about_z, apply, compose, fingerprints, invert
from foldlink_assembly.problem import Problem, link_indices

SOFT = Weights(clash=1.0, link=1.0, pull=0.0)
# Evaluations for each stage of minimization, and the share of the poses that then go on.
_STAGES = ((8, 0.5), (12, 0.6), (30, 1.0))
_SAME_MINIMUM = 2.0  # Å of RMSD
_START_SLOPE = 0.6  # kT for each Å by which a start overstretches a link
_DRAWN_PER_START = 60
_ATOMS_PER_RESIDUE = 8
_HOPELESS = 8.0  # kT of rough energy
_SCREENED_LINKS = 60  # More would only slow the screen; minimization uses them all.
_FACING = np.array([[1.0, 0, 0, 0], [0, -1, 0, 0], [0, 0, -1, 0]])


def dock(problem: Problem, host: int, guest: int, starts: int, rng: np.random.Generator) -> Floats:
    """Return (n, 2, 3, 4) minima, lowest first. The host, at the origin, must be the larger."""
    scene = problem.scene([host, guest], [1])
    poses = _starts(problem, scene, problem.bodies[guest], starts, rng)
    arrangements = np.stack([np.broadcast_to(IDENTITY, poses.shape), poses], axis=1)
    ca = problem.bodies[guest].ca
    return descend(problem, scene, arrangements, lambda found: fingerprints(found[:, 1], ca))


def descend(
    problem: Problem, scene: Scene, arrangements: Floats, fingerprint: Callable[[Floats], Floats]
) -> Floats:
    """Minimize in stages. Between them, merge those that have met and give up those that lag."""
    for evaluations, share in _STAGES:
        most = int(share * len(arrangements)) + 1
        arrangements, energies = problem.minimize(scene, SOFT, arrangements, evaluations)
        arrangements = arrangements[np.argsort(energies, kind="stable")]
        arrangements = arrangements[
            np.unique(leaders(fingerprint(arrangements), _SAME_MINIMUM))[:most]
        ]
    return arrangements


def leaders(prints: Floats, radius: float) -> Ints:
    """Go through points in order; each that is still free leads the free ones near it."""
    tree, leader = KDTree(prints), np.full(len(prints), -1)
    for k in range(len(prints)):
        if leader[k] < 0:
            near = np.array(tree.query_ball_point(prints[k], radius))
            leader[near[leader[near] < 0]] = k
    return leader


def _starts(
    problem: Problem, scene: Scene, guest: Body, count: int, rng: np.random.Generator
) -> Floats:
    """Draw many poses by the links, and keep those in which the surfaces roughly fit."""
    fields, (host_shape, guest_shape) = problem.fields, scene.shapes
    spots = fields.spots[host_shape], compose(fields.spots[guest_shape], _FACING)
    poses, costs = _contact_poses(*spots, scene.links, _DRAWN_PER_START * count, rng)
    to_voxels = IDENTITY / COARSE_SPACING
    to_voxels[:, 3] = 0.5 - fields.shapes.boxes[host_shape, :3] / COARSE_SPACING
    points = rng.permutation(guest.atoms[guest.atoms[:, 3] > 0.3, :3][::_ATOMS_PER_RESIDUE])
    costs += rough_energies(fields.rough[host_shape], points, compose(to_voxels, poses), _HOPELESS)
    return poses[np.sort(np.argsort(costs, kind="stable")[:count])]


def _contact_poses(
    host_spots: Floats, guest_spots: Floats, links: Links, count: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Draw poses with the surfaces touching, by their links. Return them and their costs."""
    rows, starts, chosen = _across(links, rng)
    swapped = links.bodies[rows, 0]
    ends = [links.points[rows, side ^ swapped] for side in (0, 1)]
    hosts, guests = (
        apply(invert(spots), points).astype(np.float32)
        for spots, points in zip((host_spots, guest_spots), ends, strict=True)
    )
    reaches = np.repeat(links.bounds[chosen], np.diff(starts)) + links.slack[rows]
    slopes, caps = _START_SLOPE * links.weights, -np.log(links.doubts) * links.weights
    costs = starts, reaches.astype("f4"), slopes[chosen].astype("f4"), caps[chosen].astype("f4")
    # The lowest costs under Gumbel noise are a draw in proportion to the likelihood.
    noise = np.log(rng.exponential(size=1_000_003))
    noise = (noise - noise.min()).astype(np.float32)

    # A sample of the spots tells which threshold will pass somewhat more than enough.
    few_hosts, few_guests = hosts[:120], guests[:120]
    sampled = len(few_hosts) * len(few_guests) * SPINS
    _, sample = screen(few_hosts, few_guests, *costs, noise, np.inf, sampled)
    share = min(1.5 * count / (len(hosts) * len(guests) * SPINS), 1.0)
    threshold = float(np.quantile(sample, max(share, 10 / sampled)))
    found, cost = screen(hosts, guests, *costs, noise, threshold + 1e-3, 6 * count)
    best = np.sort(np.argpartition(cost, min(count, len(cost)) - 1)[:count])
    host, guest, spin = found[best].T
    spun = compose(host_spots[:, None], about_z(2 * np.pi * np.arange(SPINS) / SPINS))
    return compose(spun[host, spin], invert(guest_spots)[guest]), cost[best]


def _across(links: Links, rng: np.random.Generator) -> tuple[Ints, Ints, Ints]:
    """Pick links that restrain: their rows between bodies, starts and indices."""
    link = link_indices(links)
    inner = links.bodies[:, 0] == links.bodies[:, 1]
    useful = np.unique(link[~inner & (links.weights[link] > 0)])
    order = np.lexsort([rng.random(len(useful)), -links.weights[useful]])
    chosen = np.sort(useful[order[:_SCREENED_LINKS]])
    rows = np.flatnonzero(np.isin(link, chosen) & ~inner)
    return rows, np.r_[link[rows].searchsorted(chosen), len(rows)], chosen
