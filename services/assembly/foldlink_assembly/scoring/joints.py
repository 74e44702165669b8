"""Restraints between the rigid bodies of one subunit: its linkers, and its given arrangement."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.transform import Rotation

from foldlink.core.arrays import Floats
from foldlink_assembly.model.bodies import RigidBody
from foldlink_assembly.model.domains import Domain, given_probability
from foldlink_assembly.model.poses import Poses
from foldlink_assembly.model.subunits import Subunit
from foldlink_assembly.model.transforms import (
    apply,
    compose,
    from_parts,
    invert,
    relative,
    rmsd_coordinates,
)
from foldlink_assembly.scoring.contacts import Contacts

# A body that is set free finds a fair interface somewhere by chance alone. Moving it costs about
# what that gains, kT, so that only links or an outstanding fit can pay for the move.
_MOVING_COST, _BENDING_COST = 8.0, 4.0
# Å of RMSD within which a body still lies as given, and within which it has bent at its hinge.
_AS_GIVEN_WITHIN, _BENT_WITHIN = 1.0, 8.0
_PROPOSALS = 600
_BEND_ANGLE = np.radians(20)  # The standard deviation of each component of a proposed bend.


class Connectivity(Contacts):
    """A chain stays in one piece: each linker bounds the distance between the bodies it joins."""


@dataclass(frozen=True, eq=False)
class Joint:
    """Two neighbouring bodies of one subunit.

    Attributes:
        fixed: The larger body.
        moving: The smaller.
        probability: That they lie as given, before the links between subunits are seen.
        pivot: (3,) where a linker enters the moving body, in that body's coordinates, Å.
        reach: How far that point can stray, Å.
    """

    fixed: RigidBody
    moving: RigidBody
    probability: float
    pivot: Floats
    reach: float

    @property
    def given(self) -> Floats:
        """(3, 4) where the moving body was given, as seen from the fixed one."""
        return compose(self.fixed.from_file, invert(self.moving.from_file))

    def displacement(self, transforms: Floats) -> Floats:
        """Return (n,) Cα RMSDs in Å from the given place, for (n, 3, 4) places like `given`."""
        found, given = (rmsd_coordinates(t, self.moving.ca) for t in (transforms, self.given))
        distances: Floats = np.linalg.norm(found - given, axis=-1)
        return distances

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        """Return (count, 3, 4) places like `given`: that one, small bends, and any turns."""
        bends = Rotation.from_rotvec(rng.normal(0, _BEND_ANGLE, (count // 2, 3)))
        turns = Rotation.random(count - 1 - len(bends), rng=rng)
        rotations = Rotation.concatenate([Rotation.identity(), bends, turns]).as_matrix()
        strays = rng.normal(0, self.reach / 3, (count, 3)) * rng.random((count, 1))
        strays[0] = 0
        about_pivot = from_parts(rotations, self.pivot - rotations @ self.pivot + strays)
        return compose(self.given, about_pivot)


@dataclass(frozen=True)
class GivenArrangement:
    """The bodies of a subunit cost nothing where they were given, and something anywhere else."""

    joints: Sequence[Joint]

    def log_likelihood(self, poses: Poses) -> Floats:
        """Return (n_poses,) values: 0 if every body lies as given."""
        total, place = np.zeros(len(poses)), {body: k for k, body in enumerate(poses.bodies)}
        for joint in self.joints:
            if joint.fixed in place and joint.moving in place:
                fixed, moving = (poses.transforms[:, place[b]] for b in (joint.fixed, joint.moving))
                moved = joint.displacement(relative(fixed, moving))
                total += _log_prior(moved, joint.probability) - _log_prior(0.0, joint.probability)
        return total

    def proposals(self, first: RigidBody, second: RigidBody) -> Floats:
        """Return (n, 3, 4) places of the second body as seen from the first, if they are joined."""
        for joint in self.joints:
            if {joint.fixed, joint.moving} == {first, second}:
                drawn = joint.draw(_PROPOSALS, np.random.default_rng(0))
                return drawn if joint.fixed is first else invert(drawn)
        return np.empty((0, 3, 4))


def find_joints(
    subunits: Sequence[Subunit],
    domains: Sequence[Domain],
    bodies: Sequence[RigidBody],
    linkers: Connectivity | None,
) -> list[Joint]:
    """Join the bodies of each subunit in a tree, through linkers and the surest arrangements."""
    costs, hinges = np.zeros((len(bodies), len(bodies))), {}
    if linkers:
        bounds = linkers.bounds
        for pair, points, bound in zip(
            bounds.bodies.tolist(), bounds.points, bounds.bounds, strict=True
        ):
            hinges[pair[0], pair[1]], hinges[pair[1], pair[0]] = (
                (points[1], bound),
                (points[0], bound),
            )
    probabilities = {
        (a, b): given_probability(subunits[domains[a].subunit], domains[a].parts, domains[b].parts)
        for a, b in itertools.combinations(range(len(bodies)), 2)
        if domains[a].subunit == domains[b].subunit
    }
    for pair, probability in probabilities.items():
        costs[pair] = 2 - probability - 0.5 * (pair in hinges)
    joints = []
    for a, b in zip(*minimum_spanning_tree(costs).nonzero(), strict=True):
        fixed, moving = sorted((a, b), key=lambda body: -len(bodies[body].ca))
        pivot, reach = hinges.get((fixed, moving)) or _nearest_point(bodies[fixed], bodies[moving])
        probability = float(np.clip(probabilities[min(a, b), max(a, b)], 0.01, 0.99))
        joints.append(Joint(bodies[fixed], bodies[moving], probability, pivot, float(reach)))
    return joints


def _nearest_point(fixed: RigidBody, moving: RigidBody) -> tuple[Floats, float]:
    """Return the pivot and the reach of two bodies that no linker joins."""
    centre = apply(compose(moving.from_file, invert(fixed.from_file)), np.zeros((1, 3)))
    return moving.ca[np.linalg.norm(moving.ca - centre, axis=1).argmin()], _BENT_WITHIN


def _log_prior(moved: Floats | float, probability: float) -> Floats:
    stays = probability * np.exp(-0.5 * np.square(moved / _AS_GIVEN_WITHIN))
    bends = np.exp(-_BENDING_COST - 0.5 * np.square(moved / _BENT_WITHIN))
    prior: Floats = np.log(stays + (1 - probability) * (bends + np.exp(-_MOVING_COST)))
    return prior
