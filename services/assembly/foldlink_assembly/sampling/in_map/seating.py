"""Letting the bodies of a finished pose sink into their density.

The search keeps atoms apart as if every subunit had its bound shape. One that has not is pushed out
of its seat, and among many subunits those pushes add up. Refinement can make way for the atoms
afterwards, so here the map and the links decide, and the interfaces count for little.
"""

from foldlink_assembly.evidence.em_map.likelihood import MapLikelihood
from foldlink_assembly.model.poses import Pose, Poses
from foldlink_assembly.scoring.problem import Problem


def seated(problem: Problem, pose: Pose) -> Pose:
    """Return a pose with softened interfaces, if it then fits the map better than noise would."""
    term, rules = problem.frame, problem.parameters.map_search
    if not isinstance(term, MapLikelihood):
        return pose
    scene, moved = problem.whole_scene, pose.transforms[None]
    for share in rules.seating_shares:
        soft = scene._replace(shares=share * scene.shares)
        moved, _ = problem.minimize(soft, moved, rules.seating_evaluations)
    before, after = (
        term.log_likelihood(one)[0] for one in (pose.alone(), Poses(pose.bodies, moved))
    )
    if after - before < rules.seating_gain * len(pose.bodies):
        return pose
    return Pose(pose.bodies, moved[0])
