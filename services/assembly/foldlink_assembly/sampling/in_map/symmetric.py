"""Building inside a map under a point group: the map's axes are found, and every body gets its
images about them as soon as it is placed."""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np

from foldlink.core.arrays import Floats
from foldlink.core.assembly import Symmetry
from foldlink_assembly.evidence.em_map.axes import find_axes, seen_from
from foldlink_assembly.evidence.em_map.likelihood import MapLikelihood
from foldlink_assembly.evidence.symmetry import rotations_of
from foldlink_assembly.model.transforms import compose
from foldlink_assembly.sampling.complexes import symmetric_members
from foldlink_assembly.sampling.in_map.building import (
    beam_of,
    first_places,
    largest_first,
    with_body,
)
from foldlink_assembly.sampling.joining import Assemblies, pooled
from foldlink_assembly.sampling.libraries import Libraries
from foldlink_assembly.scoring.problem import Problem


def build_symmetric(
    problem: Problem, libraries: Libraries, symmetry: Symmetry, half: int
) -> Assemblies:
    """Place the bodies that follow a symmetry, exactly so about the axes of the map."""
    term = problem.frame
    assert isinstance(term, MapLikelihood)
    rotations = rotations_of(symmetry)
    axes = find_axes(term, rotations)
    upright = problem.with_frame(term.for_map(seen_from(axes, term.particle)))
    members = symmetric_members(problem, symmetry)
    size = len(members) // symmetry.size
    images = {members[k]: members[k::size] for k in range(size)}

    def with_images(found: Assemblies) -> Assemblies:
        return _symmetrized(upright, found, images, rotations)

    first, *others = largest_first(problem, list(images))
    built = with_images(first_places(upright, first, half))
    for body in others:
        built = with_images(with_body(upright, libraries, beam_of(upright, built), body, half))
    # Each is placed again, now that the others have their density.
    for body in [first, *others] if others else []:
        beam = beam_of(upright, built)
        rest = [k for k in beam.members if k not in images[body]]
        without = Assemblies.scored(upright, rest, beam.reordered(rest).poses)
        built = pooled([built, with_images(with_body(upright, libraries, without, body, half))])
    built = built.distinct(upright)
    return Assemblies.scored(problem, built.members, compose(axes, built.poses), built.interfaces)


def _symmetrized(
    problem: Problem, found: Assemblies, images: Mapping[int, Sequence[int]], rotations: Floats
) -> Assemblies:
    """Give the first unit's bodies in some poses all their images, and minimize the best so."""
    unit = found.reordered([body for body in found.members if body in images])
    members = list(itertools.chain(*zip(*(images[body] for body in unit.members), strict=True)))
    poses = compose(rotations[:, None], unit.poses[:, None]).reshape(-1, len(members), 3, 4)
    scene, rules = problem.scene(members, range(len(unit.members)), rotations), problem.parameters
    best = np.argsort(problem.term_energies(scene, poses), kind="stable")
    poses = poses[best[: rules.map_search.symmetrized]]
    poses, _ = problem.minimize(scene, poses, rules.joining.evaluations)
    return Assemblies.scored(problem, members, poses)
