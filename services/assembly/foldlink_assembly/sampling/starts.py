"""Starts for docking: ways to lay one surface on another that the terms allow."""

import functools
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from foldlink.core.arrays import Bools, Floats, Ints
from foldlink_assembly.evidence.distances import link_indices
from foldlink_assembly.kernel.energy import COARSE_SPACING, DistanceBounds
from foldlink_assembly.kernel.placement import SPINS, rough_energies, screen
from foldlink_assembly.model.transforms import (
    IDENTITY,
    TRANSLATION,
    about_z,
    apply,
    compose,
    invert,
)
from foldlink_assembly.parameters.sampling import Starts
from foldlink_assembly.scoring.problem import Problem

FACING = np.array([[1.0, 0, 0, 0], [0, -1, 0, 0], [0, 0, -1, 0]])  # Turns a frame's z around.
_SCREENED_AT_ONCE = 200  # Surface points for one core at a time.
_FITTED_AT_ONCE = 50_000  # Placements.


class Side(NamedTuple):
    """One side of a docking: a body, or several that lie in a fixed pose."""

    bodies: Sequence[int]
    pose: Floats  # (n_bodies, 3, 4)
    frames: Floats  # (n_points, 3, 4) on their surface, with z pointing out

    @classmethod
    def of_body(cls, problem: Problem, body: int, patch: Bools | None = None) -> "Side":
        """Return the surface of one body, in its own coordinates.

        With (n_residues,) `patch`, only the points above those residues, if there are any.
        """
        frames = problem.grids.surface_frames[problem.shapes[body]]
        if patch is not None:
            above = patch[KDTree(problem.bodies[body].ca).query(frames[TRANSLATION])[1]]
            frames = frames[above] if above.any() else frames
        return cls([body], IDENTITY[None], frames)


def draw_starts(
    problem: Problem,
    receptor: Side,
    ligand: Side,
    links: DistanceBounds,
    count: int,
    rng: np.random.Generator,
    other_energies: Callable[[Floats], Floats] | None = None,
) -> Floats:
    """Draw many placements by the terms, and keep those whose surfaces fit best.

    Args:
        problem: It holds the bodies.
        receptor: The side that stays.
        ligand: The side that is moved.
        links: Their ends are on side 0, the receptor, or on side 1.
        count: How many to keep.
        rng: The source of all randomness.
        other_energies: Gives for (n, 3, 4) placements (n,) what other terms cost, kT.

    Returns:
        (count, 3, 4) transforms of the ligand.
    """
    facing, rules = compose(ligand.frames, FACING), problem.parameters.starts
    choices, costs = _draw_contacts(
        receptor.frames, facing, links, rules.drawn_per_start * count, rules, rng, problem.cores
    )
    spins = about_z(2 * np.pi * np.arange(SPINS) / SPINS)
    outer, inner = compose(receptor.frames[:, None], spins).reshape(-1, 3, 4), invert(facing)

    def transforms(chosen: Ints) -> Floats:
        return compose(outer[chosen[:, 0]], inner[chosen[:, 1]])

    choices, costs = rough_fit(problem, receptor, ligand, outer, inner, choices, costs, count, rng)
    if other_energies:
        kept = lowest(costs, rules.judged_per_start * count)
        choices, costs = choices[kept], costs[kept] + other_energies(transforms(choices[kept]))
    return transforms(choices[lowest(costs, count)])


def rough_fit(
    problem: Problem,
    receptor: Side,
    ligand: Side,
    outer: Floats,
    inner: Floats,
    choices: Ints,
    costs: Floats,
    count: int,
    rng: np.random.Generator,
) -> tuple[Ints, Floats]:
    """Add to the costs of some placements how well a sample of the ligand's atoms fits.

    Args:
        problem: It holds the bodies.
        receptor: The side that stays.
        ligand: The side that is moved.
        outer: (n_outer, 3, 4) from the frame of a contact to the receptor's coordinates.
        inner: (n_inner, 3, 4) from the ligand's coordinates to such a frame.
        choices: (n, 2) each placement's row of `outer`, and of `inner`.
        costs: (n,) what each has cost so far, kT.
        count: How many will be kept. Those that cannot be among them may be dropped.
        rng: The source of all randomness.

    Returns:
        The `choices` that are left, and their `costs`.
    """
    rules = problem.parameters.starts
    atoms = [
        apply(transform, body.positions[body.presence > rules.least_presence][:: rules.atom_stride])
        for transform, body in zip(
            ligand.pose, (problem.bodies[k] for k in ligand.bodies), strict=True
        )
    ]
    points = np.ascontiguousarray(rng.permutation(np.vstack(atoms)).T)
    for body, transform in zip(receptor.bodies, receptor.pose, strict=True):
        shape, to_voxels = problem.shapes[body], IDENTITY / COARSE_SPACING
        to_voxels[TRANSLATION] = 0.5 - problem.grids.corners[shape] / COARSE_SPACING
        in_voxels = compose(compose(to_voxels, invert(transform)), outer)
        field = problem.grids.rough_fields[shape]
        fit = functools.partial(
            rough_energies, field, points, in_voxels, inner, limit=rules.hopeless
        )
        costs = costs + problem.in_parts(fit, choices, _FITTED_AT_ONCE)
        if len(receptor.bodies) > 1:  # Each further body need only look at what is left.
            kept = lowest(costs, max(2 * len(costs) // 3, 8 * count))
            choices, costs = choices[kept], costs[kept]
    return choices, costs


def lowest(costs: Floats | Ints, count: int) -> Ints:
    """Return the places of the lowest costs, in ascending order. The earlier wins a tie."""
    if count >= len(costs):
        return np.arange(len(costs))
    highest = np.partition(costs, count - 1)[count - 1]
    kept = costs < highest
    kept[np.flatnonzero(costs == highest)[: count - kept.sum()]] = True
    return np.flatnonzero(kept)


def _draw_contacts(
    receptor_frames: Floats,
    ligand_frames: Floats,
    links: DistanceBounds,
    count: int,
    rules: Starts,
    rng: np.random.Generator,
    cores: Executor,
) -> tuple[Ints, Floats]:
    """Draw placements with the surfaces touching, in proportion to the likelihood of the links.

    Returns:
        (count, 2) placements as `screen` gives them, and (count,) what each costs, kT.
    """
    rows, starts, screened = _links_to_screen(links, rules.screened_links, rng)
    swapped = links.bodies[rows, 0]
    ends = [links.points[rows, side ^ swapped] for side in (0, 1)]
    receptor_ends, ligand_ends = (
        apply(invert(frames), points).astype(np.float32)
        for frames, points in zip((receptor_frames, ligand_frames), ends, strict=True)
    )
    by_link = links.floors, links.weights, links.heights, links.halves, links.widths
    floors, weights, heights, halves, widths = (one[screened].astype("f4") for one in by_link)
    penalties = starts, links.slack[rows].astype("f4"), floors, weights, heights, halves, widths
    # The lowest costs under Gumbel noise are a draw in proportion to the likelihood.
    noise = np.log(rng.exponential(size=1_000_003))
    noise = (noise - noise.min()).astype(np.float32)

    # A sample of the surface points tells which threshold will pass somewhat more than enough.
    some_receptor, some_ligand = (
        receptor_ends[: rules.sampled_points],
        ligand_ends[: rules.sampled_points],
    )
    sampled = len(some_receptor) * len(some_ligand) * SPINS
    _, sample = screen(some_receptor, some_ligand, *penalties, noise, 0, np.inf, sampled)
    share = min(1.5 * count / (len(receptor_ends) * len(ligand_ends) * SPINS), 1.0)
    threshold = float(np.quantile(sample, max(share, 10 / sampled))) + 1e-3

    def screen_from(first: int) -> tuple[Ints, Floats]:
        some = receptor_ends[first : first + _SCREENED_AT_ONCE]
        most = min(6 * count, len(some) * len(ligand_ends) * SPINS)
        found, costs = screen(some, ligand_ends, *penalties, noise, first, threshold, most)
        return found.copy(), costs.copy()  # Without the room that they did not need.

    parts = cores.map(screen_from, range(0, len(receptor_ends), _SCREENED_AT_ONCE))
    found, costs = (np.concatenate(own)[: 6 * count] for own in zip(*parts, strict=True))
    best = lowest(costs, count)
    return found[best], costs[best]


def _links_to_screen(
    links: DistanceBounds, most: int, rng: np.random.Generator
) -> tuple[Ints, Ints, Ints]:
    """Pick links that restrain the two bodies.

    Returns:
        Their alternatives that join the two, where each link starts among those, and the links.
    """
    link = link_indices(links)
    within = links.bodies[:, 0] == links.bodies[:, 1]
    useful = np.unique(link[~within & (links.weights[link] > 0)])
    order = np.lexsort([rng.random(len(useful)), -links.weights[useful]])
    screened = np.sort(useful[order[:most]])
    rows = np.flatnonzero(np.isin(link, screened) & ~within)
    return rows, np.r_[link[rows].searchsorted(screened), len(rows)], screened
