"""Building a complex inside a map, one body at a time, the largest first.

Each body is fitted into the density that those before it leave, and is also set on them in the
poses of their docked pairs. A beam of different partial complexes is kept throughout.
"""

from collections.abc import Sequence

import numpy as np

from foldlink_assembly.evidence.term import HasPlaces
from foldlink_assembly.model.poses import Pose
from foldlink_assembly.model.transforms import IDENTITY
from foldlink_assembly.sampling.joining import Assemblies, join
from foldlink_assembly.sampling.libraries import Libraries
from foldlink_assembly.scoring.problem import Problem


def build(
    problem: Problem, libraries: Libraries, half: int, core: Assemblies | None = None
) -> Assemblies:
    """Place all the bodies of a problem, or all that are not yet in the poses of a `core`."""
    waiting = largest_first(
        problem, [k for k in problem.everyone if not core or k not in core.members]
    )
    # A bent or faint body may prefer another's density, so each half begins with another body.
    built = core or first_places(problem, waiting.pop(half % len(waiting)), half)
    for done, body in enumerate(waiting):
        problem.progress.report("fitting the subunits into the map", done / len(waiting))
        built = with_body(problem, libraries, beam_of(problem, built), body, half)
    return built.reordered(problem.everyone)


def largest_first(problem: Problem, bodies: Sequence[int]) -> list[int]:
    """Order bodies by their size, since a larger one has fewer places in a map."""
    return sorted(bodies, key=lambda body: (problem.shapes[body], body))


def first_places(problem: Problem, body: int, half: int) -> Assemblies:
    """Fit one body into the empty map."""
    assert isinstance(problem.frame, HasPlaces)
    poses = problem.frame.places(Pose([problem.bodies[body]], IDENTITY[None]), 0, half)[:, None]
    return Assemblies.scored(problem, [body], poses, np.zeros(len(poses)))


def with_body(
    problem: Problem, libraries: Libraries, placed: Assemblies, body: int, half: int | None
) -> Assemblies:
    """Add a body to each of some poses, in many ways."""
    unplaced = np.broadcast_to(IDENTITY, (len(placed.poses), 1, 3, 4))
    apart = placed._replace(
        members=[*placed.members, body], poses=np.hstack([placed.poses, unplaced])
    )
    funnel = problem.parameters.joining.narrow
    joined = join(problem, libraries, apart, len(placed.members), funnel, half)
    assert joined
    return joined


def beam_of(problem: Problem, poses: Assemblies) -> Assemblies:
    """Keep the best poses that differ from each other."""
    rules = problem.parameters.map_search
    return poses.distinct(problem, rules.different_pose).take(slice(rules.beam_width))
