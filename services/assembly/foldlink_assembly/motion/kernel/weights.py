"""What a motion costs, and how well the links fit it. A point is a place that a body carries."""

import math
from typing import NamedTuple

import numpy as np

from foldlink.core.arrays import Floats, Ints, Vector
from foldlink.core.compiled import (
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
from foldlink_assembly.kernel.energy import STEEPNESS, turned, turned_back

SQUARES_PER_BIN = 8.0  # Å² of squared length, in a table of yields.
_FAR = 0.5  # The share of its bound past which a link's excess grows only as a logarithm.
HALF, BOUND, IN_REACH, WEIGHT = range(4)  # Columns of `LinkArrays.curves`.


class Bodies(NamedTuple):
    """As in `Linkage`."""

    order: Ints
    holders: Ints
    pivots: Floats
    labels: Ints
    ca: Floats


class Strain(NamedTuple):
    """What resists a motion.

    Attributes:
        seams: (n_seams, 2) bodies that touch or are bonded.
        seam_points: (n_seams, 5) where, in Å; the square of how far they slide freely, in Å²; and
            the cost of more, in kT.
        ties: (n_ties, 2) residues that a stretch of chain or a disulfide joins.
        reaches: (n_ties,) how far apart those can be, Å.
        stretch_cost: kT for each Å² beyond that.
        probes: (n_probes,) residues that stand for the moving bodies in overlaps.
        probe_costs: (n_probes,) kT for a full overlap.
        nearest: (nx, ny, nz) the residue that lies nearest to each cell, as it was given.
        grid: The grid's first corner and spacing, and the distances at which an overlap begins
            and is full, Å.
    """

    seams: Ints
    seam_points: Floats
    ties: Ints
    reaches: Floats
    stretch_cost: float
    probes: Ints
    probe_costs: Floats
    nearest: Ints
    grid: Floats


class LinkArrays(NamedTuple):
    """The links whose length a motion can change.

    Attributes:
        pairs: (n_pairs, 2) residues.
        starts: (n_links + 1,) each link's first pair.
        curves: (n_links, 4) where its yield halves and its bound, in Å; the mean yield of
            all reactive pairs in the given structure; and what it counts for.
        width: The share of the bound over which the yield fades before it.
        false: (n_links, n_shares) its prior probability of being false.
        others: (n_shares,) each share's log prior, plus the log likelihood of the other links.
        true_others: (n_shares,) how many of those are true.
        reactive: (n_reactive,) residues, body by body.
        reactive_starts: (n_bodies + 1,) each body's first.
        yields: (n_bins,) by squared length, over the sum for all reactive pairs as they were given.
        within_bodies: The part of that sum that no motion changes.
    """

    pairs: Ints
    starts: Ints
    curves: Floats
    width: float
    false: Floats
    others: Floats
    true_others: Floats
    reactive: Ints
    reactive_starts: Ints
    yields: Floats
    within_bodies: float


@inlined
def _carried(pose: Floats, body: int, point: Vector) -> Vector:
    return add(
        turned(pose, body, point), (pose[body, 0, 3], pose[body, 1, 3], pose[body, 2, 3]), 1.0
    )


@inlined
def _rotated(turn: Vector, v: Vector) -> Vector:
    angle = math.sqrt(dot(turn, turn)) + 1e-12
    axis = scale(turn, 1 / angle)
    across = cross(axis, v)
    return add(add(v, across, math.sin(angle)), cross(axis, across), 1 - math.cos(angle))


@callee
def _place(bodies: Bodies, motion: Floats, pose: Floats) -> None:
    """Write the (n_bodies, 3, 4) transforms of an (n_parts, 6) motion, but for the first."""
    for part in bodies.order:
        turn, pivot, holder = get(motion, part), get(bodies.pivots, part), bodies.holders[part]
        for k in range(3):
            column = turned(
                pose, holder, _rotated(turn, (1.0 * (k == 0), 1.0 * (k == 1), 1.0 * (k == 2)))
            )
            pose[part + 1, 0, k], pose[part + 1, 1, k], pose[part + 1, 2, k] = column
        moved = _carried(pose, holder, add(pivot, get(motion, part, 3), 1.0))
        shift = minus(moved, turned(pose, part + 1, pivot))
        pose[part + 1, 0, 3], pose[part + 1, 1, 3], pose[part + 1, 2, 3] = shift


@inlined
def _length(pose: Floats, labels: Ints, ca: Floats, first: int, second: int) -> float:
    span = minus(
        _carried(pose, labels[first], get(ca, first)),
        _carried(pose, labels[second], get(ca, second)),
    )
    return math.sqrt(dot(span, span))


@callee
def _strain(bodies: Bodies, strain: Strain, pose: Floats) -> float:
    labels, ca, seams, points, ties = (
        bodies.labels,
        bodies.ca,
        strain.seams,
        strain.seam_points,
        strain.ties,
    )
    energy = 0.0
    for k in range(len(seams)):
        point = get(points, k)
        slid = minus(_carried(pose, seams[k, 0], point), _carried(pose, seams[k, 1], point))
        energy += points[k, 4] * math.log1p(dot(slid, slid) / points[k, 3])
    for k in range(len(ties)):
        excess = _length(pose, labels, ca, ties[k, 0], ties[k, 1]) - strain.reaches[k]
        energy += strain.stretch_cost * max(excess, 0.0) ** 2

    nearest, grid, probes, costs = strain.nearest, strain.grid, strain.probes, strain.probe_costs
    corner, spacing, touching, overlapping = (grid[0], grid[1], grid[2]), grid[3], grid[4], grid[5]
    nx, ny, nz = nearest.shape
    for k in range(len(probes)):
        own = labels[probes[k]]
        placed = _carried(pose, own, get(ca, probes[k]))
        for body in range(own):
            shift = pose[body, 0, 3], pose[body, 1, 3], pose[body, 2, 3]
            seen = turned_back(pose, body, minus(placed, shift))
            x, y, z = scale(minus(seen, corner), 1 / spacing)
            if 0 <= x < nx and 0 <= y < ny and 0 <= z < nz:
                other = nearest[int(x), int(y), int(z)]
                if labels[other] == body:
                    span = minus(seen, get(ca, other))
                    depth = (touching - math.sqrt(dot(span, span))) / (touching - overlapping)
                    energy += costs[k] * min(max(depth, 0.0), 1.0)
    return energy


@callee
def _log_likelihood(
    bodies: Bodies, links: LinkArrays, pose: Floats, placed: Floats, sums: Floats
) -> tuple[float, float]:
    labels, ca, pairs, curves, false = (
        bodies.labels,
        bodies.ca,
        links.pairs,
        links.curves,
        links.false,
    )
    reactive, firsts, yields = links.reactive, links.reactive_starts, links.yields
    for k in range(len(reactive)):
        put(placed, k, 0, _carried(pose, labels[reactive[k]], get(ca, reactive[k])))
    # A shape that brings more pairs into reach makes each true link less likely.
    in_reach, last = links.within_bodies, len(yields) - 1
    for body in range(1, len(pose)):
        for a in range(firsts[body], firsts[body + 1]):
            point = get(placed, a)
            for b in range(firsts[body]):
                span = minus(point, get(placed, b))
                in_reach += yields[min(int(dot(span, span) * (1 / SQUARES_PER_BIN)), last)]
    for share in range(len(sums)):
        sums[share] = links.others[share] - links.true_others[share] * math.log(in_reach)
    excess = 0.0
    for link in range(len(curves)):
        length = math.inf
        for k in range(links.starts[link], links.starts[link + 1]):
            length = min(length, _length(pose, labels, ca, pairs[k, 0], pairs[k, 1]))
        beyond = max(length / curves[link, BOUND] - 1, 0.0)
        excess += curves[link, WEIGHT] * math.log1p(beyond / _FAR)
        fading = max(1 + (length / curves[link, BOUND] - 1) / links.width, 0.0)
        falling = (1 + (length / curves[link, HALF]) ** STEEPNESS) * (1 + fading**STEEPNESS)
        true = 1 / (falling * curves[link, IN_REACH] * in_reach)
        for share in range(len(sums)):
            chance = false[link, share]
            sums[share] += curves[link, WEIGHT] * math.log(chance + (1 - chance) * true)
    best, total = sums.max(), 0.0
    for value in sums:
        total += math.exp(value - best)
    return best + math.log(total), excess


@compiled
def weigh(bodies: Bodies, strain: Strain, links: LinkArrays, motions: Floats) -> Floats:
    """Weigh (n, n_parts, 6) motions.

    Returns:
        (n, 3) the strain in kT; the links' log likelihood; and a measure of how far they are past
        their bounds, which still falls where the likelihood is flat.
    """
    found, pose = np.empty((len(motions), 3)), np.zeros((len(bodies.order) + 1, 3, 4))
    placed, sums = np.empty((len(links.reactive), 3)), np.empty(len(links.others))
    for k in range(3):
        pose[0, k, k] = 1.0
    for k in range(len(motions)):
        _place(bodies, motions[k], pose)
        found[k, 0] = _strain(bodies, strain, pose)
        found[k, 1], found[k, 2] = _log_likelihood(bodies, links, pose, placed, sums)
    return found
