"""The dense search for two bodies: all contacts that the links allow, minimized in stages."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from foldlink.core.arrays import Bools, Floats
from foldlink_assembly.evidence.term import HasProposals
from foldlink_assembly.kernel.energy import Scene
from foldlink_assembly.model.neighbours import distinct_rows, leaders_of
from foldlink_assembly.model.transforms import IDENTITY, rmsd_coordinates
from foldlink_assembly.sampling.starts import Side, draw_starts
from foldlink_assembly.scoring.antibodies import antibody_loops, rough_paratope_shares
from foldlink_assembly.scoring.problem import Problem

_JUDGED_AT_ONCE = 5000  # Starts.


class Minima(NamedTuple):
    """Distinct minimized poses, lowest energy first."""

    poses: Floats  # (n_minima, n_members, 3, 4)
    halves: Bools  # (n_minima, 2) whether the even starts led to each, and whether the odd did


def dock(
    problem: Problem,
    receptor: int,
    ligand: int,
    starts: int,
    rng: np.random.Generator,
    patches: Mapping[int, Bools] | None = None,
) -> Minima:
    """Find the ways in which two bodies fit each other and their terms.

    Args:
        problem: It holds the bodies.
        receptor: The larger body, which stays at the origin.
        ligand: The other.
        starts: How many poses to minimize.
        rng: The source of all randomness.
        patches: For a body that is to touch with some residues only, (n_residues,) those.

    Returns:
        Poses of the receptor and the ligand, in that order.
    """
    scene, ca = problem.scene([receptor, ligand], [1]), problem.bodies[ligand].ca
    patches = patches or {}

    def other_energies(transforms: Floats) -> Floats:
        energies = []
        for some in np.array_split(transforms, len(transforms) // _JUDGED_AT_ONCE + 1):
            problem.progress.raise_if_cancelled()
            energies.append(problem.other_energies(scene.members, with_receptor(some)))
        return np.concatenate(energies)

    transforms = draw_starts(
        problem,
        Side.of_body(problem, receptor, patches.get(receptor)),
        Side.of_body(problem, ligand, patches.get(ligand)),
        scene.links,
        starts,
        rng,
        other_energies if problem.other_terms else None,
    )
    poses = with_receptor(transforms)
    return minimize_in_stages(
        problem, scene, poses, lambda found: rmsd_coordinates(found[:, 1], ca)
    )


def dock_dimer(
    problem: Problem, receptor: int, ligand: int, starts: int, rng: np.random.Generator
) -> Minima:
    """As `dock`, for a problem of two bodies, with a second search at an antibody's loops.

    That runs if the links have led most of the first elsewhere. It is minimized apart, so that its
    poses are not given up for those that satisfy one more link, and its minima follow the others.
    """
    found, loops = dock(problem, receptor, ligand, starts, rng), antibody_loops(problem)
    if not loops:
        return found
    shares = rough_paratope_shares(problem, found.poses[:, np.argsort([receptor, ligand])])
    rules = problem.parameters.antibodies
    if np.mean(shares > rules.at_loops_from) >= rules.enough_at_loops:
        return found
    more = dock(problem, receptor, ligand, max(starts // 2, 1), rng, loops)
    poses, halves = np.vstack([found.poses, more.poses]), np.vstack([found.halves, more.halves])
    return _merged(problem, poses, halves, rmsd_coordinates(poses[:, 1], problem.bodies[ligand].ca))


def proposed_poses(problem: Problem, receptor: int, ligand: int) -> Floats:
    """Return (n, 2, 3, 4) what terms propose for two bodies, as it is and minimized."""
    first, second = problem.bodies[receptor], problem.bodies[ligand]
    proposers = (one for one in problem.terms if isinstance(one, HasProposals))
    transforms = [np.empty((0, 3, 4)), *(one.proposals(first, second) for one in proposers)]
    poses = with_receptor(np.concatenate(transforms))
    if not len(poses):
        return poses
    evaluations = sum(count for count, _ in problem.parameters.docking.stages)
    minimized, _ = problem.minimize(problem.scene([receptor, ligand], [1]), poses, evaluations)
    both = np.concatenate([poses, minimized])
    return both[
        distinct_rows(
            rmsd_coordinates(both[:, 1], second.ca), problem.parameters.docking.same_proposal
        )
    ]


def minimize_in_stages(
    problem: Problem, scene: Scene, poses: Floats, describe: Callable[[Floats], Floats]
) -> Minima:
    """Minimize poses. Between stages, merge those that have met, and drop those with high energy.

    Args:
        problem: It holds the bodies.
        scene: Which of them move.
        poses: (n_starts, n_members, 3, 4).
        describe: Gives for poses (n_poses, n) coordinates whose distances are RMSDs in Å.
    """
    halves = np.arange(len(poses))[:, None] % 2 == np.arange(2)
    for evaluations, share in problem.parameters.docking.stages:
        most = int(share * len(poses)) + 1
        poses, energies = problem.minimize(scene, poses, evaluations)
        order = np.argsort(energies, kind="stable")
        poses, halves = _merged(problem, poses[order], halves[order], describe(poses[order]))
        poses, halves = poses[:most], halves[:most]
    return Minima(poses, halves)


def _merged(problem: Problem, poses: Floats, halves: Bools, coordinates: Floats) -> Minima:
    """Keep the first of the poses that have met, and note each half that led to any of them."""
    leaders = leaders_of(coordinates, problem.parameters.docking.same_minimum)
    np.logical_or.at(halves, leaders, halves.copy())
    kept = np.unique(leaders)
    return Minima(poses[kept], halves[kept])


def with_receptor(transforms: Floats) -> Floats:
    """Turn (n, 3, 4) transforms of a ligand into (n, 2, 3, 4) poses with the receptor unmoved."""
    return np.stack([np.broadcast_to(IDENTITY, transforms.shape), transforms], axis=1)
