"""Symmetry: the rotations of a point group, and the prior that copies are arranged by one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from foldlink.core.arrays import Floats
from foldlink.core.assembly import Symmetry, SymmetryKind
from foldlink_assembly.model.bodies import RigidBody
from foldlink_assembly.model.poses import Pose, Poses
from foldlink_assembly.model.transforms import about_z, compose, invert, rmsd_coordinates
from foldlink_assembly.parameters.evidence import SymmetryPrior

_MOST_CHECKED = 4  # Copies that are checked, however many there are.
_ABOUT_X = np.diag([1.0, -1.0, -1.0, 0.0])[:3]


def rotations_of(symmetry: Symmetry) -> Floats:
    """Return a point group's (size, 3, 4) rotations. Its main axis is z, and a twofold one is x."""
    ring = about_z(2 * np.pi * np.arange(symmetry.order) / symmetry.order)
    if symmetry.kind is SymmetryKind.CYCLIC:
        return ring
    return np.concatenate([ring, compose(ring, _ABOUT_X)])


@dataclass(frozen=True)
class LikelySymmetry:
    """Copies of a subunit are more often symmetric than not, though nobody has said that they are.

    Attributes:
        groups: For each subunit that has copies, their main bodies.
        prior: How much likelier a symmetry is, and how exact it must be.
    """

    name: ClassVar[str] = "symmetry"
    description: ClassVar[str] = "a prior that copies of a subunit lie symmetrically"

    groups: Sequence[Sequence[RigidBody]]
    prior: SymmetryPrior

    def log_likelihood(self, poses: Poses) -> Floats:
        """Return (n_poses,) values: 0 for copies that are far from any symmetry, else more."""
        total, prior = np.zeros(len(poses)), self.prior
        for errors in self._asymmetries(poses):
            log_closeness = -0.5 * np.square(errors / prior.symmetric_within)
            total += np.logaddexp(0, prior.log_odds + log_closeness)
        return total

    def describe_fit(self, pose: Pose) -> str:
        """Say how symmetric the copies of model 1 are."""
        worst = max(float(errors[0]) for errors in self._asymmetries(pose.alone()))
        return f"The copies are up to {worst:.1f} Å (Cα RMSD) from an exact symmetry."

    def _asymmetries(self, poses: Poses) -> Iterator[Floats]:
        """Yield the (n_poses,) `asymmetry` of each group whose copies are all placed."""
        place = {body: k for k, body in enumerate(poses.bodies)}
        for group in self.groups:
            if all(body in place for body in group):
                yield asymmetry(poses.transforms[:, [place[body] for body in group]], group[0].ca)


def asymmetry(transforms: Floats, ca: Floats) -> Floats:
    """Measure how far some copies are from forming a point group.

    In a point group, the motion that takes the first copy to another takes every copy to a copy.

    Args:
        transforms: (n_poses, n_copies, 3, 4).
        ca: (n_residues, 3) the Cα atoms of one copy, Å.

    Returns:
        (n_poses,) the largest Cα RMSD between a copy so moved and the copy nearest to it, Å.
    """
    places = rmsd_coordinates(transforms, ca)
    checked = transforms[:, 1:_MOST_CHECKED]
    motions = compose(checked, invert(transforms[:, :1]))
    moved = rmsd_coordinates(compose(motions[:, :, None], checked[:, None]), ca)
    moved = moved.reshape(len(transforms), checked.shape[1] ** 2, 12)
    squares = (
        np.square(moved).sum(axis=2)[:, :, None]
        - 2 * moved @ places.mT
        + np.square(places).sum(axis=2)[:, None]
    )
    errors: Floats = np.sqrt(squares.min(axis=2).max(axis=1, initial=0))
    return errors
