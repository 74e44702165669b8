"""Docking part of a complex against all the rest, which finds sites between two neighbours."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from foldlink.core.arrays import Floats
from foldlink.core.crosslinks import is_satisfied
from foldlink_assembly.evidence.distances import link_indices, only_links
from foldlink_assembly.kernel.energy import DistanceBounds
from foldlink_assembly.model.transforms import TRANSLATION, apply, compose, rmsd_coordinates
from foldlink_assembly.sampling.joining import Assemblies, scores_across
from foldlink_assembly.sampling.pairwise import minimize_in_stages
from foldlink_assembly.sampling.starts import Side, draw_starts
from foldlink_assembly.scoring.problem import Problem


def dock_against_rest(
    problem: Problem, apart: Assemblies, n_fixed: int, starts: int, rng: np.random.Generator
) -> Assemblies:
    """Search anew for the place of a group of bodies, on the surface that the others form.

    Args:
        problem: It holds the bodies.
        apart: As for `join`. Only its first pose is used.
        n_fixed: The number of its members that stay. The others move as one.
        starts: How many poses to minimize.
        rng: The source of all randomness.
    """
    members, pose = apart.members, apart.poses[0]
    scene = problem.group_scene(members, pose[None], n_fixed)
    links = _between_sides(scene.links, pose, n_fixed)
    ends = [
        links.points[(links.bodies == side) & (links.bodies[:, ::-1] != side)] for side in (0, 1)
    ]
    receptor = _surface(problem, members[:n_fixed], pose[:n_fixed], ends[0], rng)
    ligand = _surface(problem, members[n_fixed:], pose[n_fixed:], ends[1], rng)
    transforms = draw_starts(problem, receptor, ligand, links, starts, rng)
    poses = np.repeat(pose[None], len(transforms), axis=0)
    poses[:, n_fixed:] = compose(transforms[:, None], pose[n_fixed:])
    ca = problem.bodies[members[n_fixed]].ca
    # A map is dear to ask at every step, so it only judges the minima.
    minima = minimize_in_stages(
        problem.out_of_frame(), scene, poses, lambda p: rmsd_coordinates(p[:, n_fixed], ca)
    )
    poses = minima.poses[: problem.parameters.revision.groove_scored]
    interfaces = apart.interfaces[0] + scores_across(problem, members, n_fixed, poses)
    return Assemblies.scored(problem, members, poses, interfaces)


def _between_sides(links: DistanceBounds, pose: Floats, n_fixed: int) -> DistanceBounds:
    """Rewrite for two sides the links that neither satisfies alone, as they lie in a pose."""
    points = apply(pose[links.bodies], links.points[..., None, :])[..., 0, :]
    sides, link = (links.bodies >= n_fixed).astype(np.int64), link_indices(links)
    lengths = np.linalg.norm(points[:, 0] - points[:, 1], axis=1) - links.slack
    settled = link[(sides[:, 0] == sides[:, 1]) & is_satisfied(lengths, links.bounds[link])]
    open_links = ~np.isin(np.arange(len(links.bounds)), settled)
    return only_links(links._replace(bodies=sides, points=points), open_links)


def _surface(
    problem: Problem,
    bodies: Sequence[int],
    pose: Floats,
    link_ends: Floats,
    rng: np.random.Generator,
) -> Side:
    """Return the open surface of some bodies, or its part that is nearest to (n, 3) link ends."""
    placed = list(zip(bodies, pose, strict=True))
    own = [compose(transform, Side.of_body(problem, body).frames) for body, transform in placed]
    traces = [apply(transform, problem.bodies[body].ca) for body, transform in placed]
    frames, owners = np.concatenate(own), np.repeat(np.arange(len(own)), list(map(len, own)))
    atom_owners = np.repeat(np.arange(len(traces)), list(map(len, traces)))
    gaps, nearest = KDTree(np.vstack(traces)).query(frames[TRANSLATION])
    is_open = (atom_owners[nearest] == owners) | (gaps > problem.parameters.revision.covered_within)
    frames, owners = frames[is_open], owners[is_open]
    remoteness = rng.random(len(frames))
    if len(link_ends):
        remoteness += KDTree(link_ends).query(frames[TRANSLATION])[0] / 10
    kept = rng.permutation(np.argsort(remoteness)[: problem.parameters.revision.groove_points])
    counts = np.bincount(owners[kept], minlength=len(bodies))
    near = [k for k in np.argsort(-counts, kind="stable") if counts[k]]
    return Side([bodies[k] for k in near], pose[near], frames[kept])
