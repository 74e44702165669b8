"""The dense search for two bodies: all contacts that the links allow, minimized in stages."""

from collections.abc import Callable

import numpy as np
from scipy.spatial import KDTree

from foldlink.core.arrays import Floats, Ints
from foldlink_assembly.kernel.energy import COARSE_SPACING, DistanceBounds, Scene
from foldlink_assembly.kernel.placement import SPINS, rough_energies, screen
from foldlink_assembly.model.restraints import Proposer, link_indices
from foldlink_assembly.model.transforms import (
    IDENTITY,
    TRANSLATION,
    about_z,
    apply,
    compose,
    invert,
    rmsd_coordinates,
)
from foldlink_assembly.scoring.problem import Problem

# Evaluations for each stage of minimization, and the share of the poses that then go on.
_STAGES = ((8, 0.5), (12, 0.6), (30, 1.0))
_SAME_MINIMUM = 2.0  # Å of RMSD
_SAME_PROPOSAL = 0.5  # Å of RMSD
_START_SLOPE = 0.6  # kT for each Å by which a start overstretches a link
_DRAWN_PER_START = 60
_ATOMS_PER_RESIDUE = 8
_LEAST_PRESENCE = 0.3  # Fainter atoms are left out of the rough fit.
_HOPELESS = 8.0  # kT of rough energy
_SCREENED_LINKS = 60  # More would only slow the screen; minimization uses them all.
_SAMPLED_POINTS = 120  # Surface points of each body with which the screen's threshold is set.
_FACING = np.array([[1.0, 0, 0, 0], [0, -1, 0, 0], [0, 0, -1, 0]])  # Turns a frame's z around.


def dock(
    problem: Problem, receptor: int, ligand: int, starts: int, rng: np.random.Generator
) -> Floats:
    """Find the ways in which two bodies fit each other and their restraints.

    Args:
        problem: It holds the bodies.
        receptor: The larger body, which stays at the origin.
        ligand: The other.
        starts: How many poses to minimize.
        rng: The source of all randomness.

    Returns:
        (n_minima, 2, 3, 4) distinct poses of the receptor and the ligand, lowest energy first.
    """
    scene, ca = problem.scene([receptor, ligand], [1]), problem.bodies[ligand].ca
    poses = _starts(problem, scene, starts, rng)
    return minimize_in_stages(
        problem, scene, poses, lambda found: rmsd_coordinates(found[:, 1], ca)
    )


def proposed_poses(problem: Problem, receptor: int, ligand: int) -> Floats:
    """Return (n, 2, 3, 4) what restraints propose for two bodies, as it is and minimized."""
    first, second = problem.bodies[receptor], problem.bodies[ligand]
    proposers = (one for one in problem.restraints if isinstance(one, Proposer))
    transforms = [np.empty((0, 3, 4)), *(one.proposals(first, second) for one in proposers)]
    poses = with_receptor(np.concatenate(transforms))
    if not len(poses):
        return poses
    evaluations = sum(count for count, _ in _STAGES)
    minimized, _ = problem.minimize(problem.scene([receptor, ligand], [1]), poses, evaluations)
    both = np.concatenate([poses, minimized])
    return both[distinct_rows(rmsd_coordinates(both[:, 1], second.ca), _SAME_PROPOSAL)]


def minimize_in_stages(
    problem: Problem, scene: Scene, poses: Floats, describe: Callable[[Floats], Floats]
) -> Floats:
    """Minimize poses. Between stages, merge those that have met and give up those that lag.

    Args:
        problem: It holds the bodies.
        scene: Which of them move.
        poses: (n_starts, n_members, 3, 4).
        describe: Gives for poses (n_poses, n) coordinates whose distances are RMSDs in Å.

    Returns:
        (n_minima, n_members, 3, 4) distinct poses, lowest energy first.
    """
    for evaluations, share in _STAGES:
        most = int(share * len(poses)) + 1
        poses, energies = problem.minimize(scene, poses, evaluations)
        poses = poses[np.argsort(energies, kind="stable")]
        poses = poses[distinct_rows(describe(poses), _SAME_MINIMUM)[:most]]
    return poses


def distinct_rows(points: Floats, radius: float) -> Ints:
    """Go through (n, n_dimensions) points in order, and keep each that no kept one is near."""
    tree, covered, kept = KDTree(points), np.zeros(len(points), bool), []
    for row, point in enumerate(points):
        if not covered[row]:
            covered[tree.query_ball_point(point, radius)] = True
            kept.append(row)
    return np.array(kept)


def with_receptor(transforms: Floats) -> Floats:
    """Turn (n, 3, 4) transforms of a ligand into (n, 2, 3, 4) poses with the receptor unmoved."""
    return np.stack([np.broadcast_to(IDENTITY, transforms.shape), transforms], axis=1)


def _starts(problem: Problem, scene: Scene, count: int, rng: np.random.Generator) -> Floats:
    """Draw many poses by the restraints, and keep the `count` whose surfaces fit best."""
    grids, (receptor_shape, ligand_shape) = problem.grids, scene.shapes
    transforms, costs = _draw_contacts(
        grids.surface_frames[receptor_shape],
        compose(grids.surface_frames[ligand_shape], _FACING),
        scene.links,
        _DRAWN_PER_START * count,
        rng,
    )
    to_voxels = IDENTITY / COARSE_SPACING
    to_voxels[TRANSLATION] = 0.5 - grids.corners[receptor_shape] / COARSE_SPACING
    ligand = problem.bodies[scene.members[1]]
    atoms = ligand.positions[ligand.presence > _LEAST_PRESENCE][::_ATOMS_PER_RESIDUE]
    field, in_voxels = grids.rough_fields[receptor_shape], compose(to_voxels, transforms)
    costs += rough_energies(field, rng.permutation(atoms), in_voxels, _HOPELESS)
    if len(problem.restraints) > len(problem.distance_restraints):
        costs += problem.other_energies(scene.members, with_receptor(transforms))
    return with_receptor(transforms[np.sort(np.argsort(costs, kind="stable")[:count])])


def _draw_contacts(
    receptor_frames: Floats,
    ligand_frames: Floats,
    links: DistanceBounds,
    count: int,
    rng: np.random.Generator,
) -> tuple[Floats, Floats]:
    """Draw placements with the surfaces touching, in proportion to the likelihood of the links.

    Returns:
        (count, 3, 4) transforms of the ligand, and (count,) what each costs, kT.
    """
    rows, starts, screened = _links_to_screen(links, rng)
    swapped = links.bodies[rows, 0]
    ends = [links.points[rows, side ^ swapped] for side in (0, 1)]
    receptor_ends, ligand_ends = (
        apply(invert(frames), points).astype(np.float32)
        for frames, points in zip((receptor_frames, ligand_frames), ends, strict=True)
    )
    reaches = np.repeat(links.bounds[screened], np.diff(starts)) + links.slack[rows]
    slopes = (_START_SLOPE * links.weights)[screened]
    caps = (-np.log(links.floors) * links.weights)[screened]
    penalties = starts, reaches.astype("f4"), slopes.astype("f4"), caps.astype("f4")
    # The lowest costs under Gumbel noise are a draw in proportion to the likelihood.
    noise = np.log(rng.exponential(size=1_000_003))
    noise = (noise - noise.min()).astype(np.float32)

    # A sample of the surface points tells which threshold will pass somewhat more than enough.
    some_receptor, some_ligand = receptor_ends[:_SAMPLED_POINTS], ligand_ends[:_SAMPLED_POINTS]
    sampled = len(some_receptor) * len(some_ligand) * SPINS
    _, sample = screen(some_receptor, some_ligand, *penalties, noise, np.inf, sampled)
    share = min(1.5 * count / (len(receptor_ends) * len(ligand_ends) * SPINS), 1.0)
    threshold = float(np.quantile(sample, max(share, 10 / sampled))) + 1e-3
    found, costs = screen(receptor_ends, ligand_ends, *penalties, noise, threshold, 6 * count)
    best = np.sort(np.argpartition(costs, min(count, len(costs)) - 1)[:count])
    receptor_point, ligand_point, spin = found[best].T
    spun = compose(receptor_frames[:, None], about_z(2 * np.pi * np.arange(SPINS) / SPINS))
    return compose(spun[receptor_point, spin], invert(ligand_frames)[ligand_point]), costs[best]


def _links_to_screen(links: DistanceBounds, rng: np.random.Generator) -> tuple[Ints, Ints, Ints]:
    """Pick links that restrain the two bodies.

    Returns:
        Their alternatives that join the two, where each link starts among those, and the links.
    """
    link = link_indices(links)
    within = links.bodies[:, 0] == links.bodies[:, 1]
    useful = np.unique(link[~within & (links.weights[link] > 0)])
    order = np.lexsort([rng.random(len(useful)), -links.weights[useful]])
    screened = np.sort(useful[order[:_SCREENED_LINKS]])
    rows = np.flatnonzero(np.isin(link, screened) & ~within)
    return rows, np.r_[link[rows].searchsorted(screened), len(rows)], screened
