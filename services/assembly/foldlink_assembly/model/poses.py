"""Poses: where each rigid body lies."""

from collections.abc import Sequence
from dataclasses import dataclass

from foldlink.core.arrays import Floats
from foldlink.core.crosslinks import Site
from foldlink_assembly.model.bodies import RigidBody
from foldlink_assembly.model.transforms import ROTATION, TRANSLATION, apply


@dataclass(frozen=True)
class Poses:
    """Many poses of the same rigid bodies.

    Only the bodies' places relative to each other have a meaning.

    Attributes:
        bodies: The bodies that are placed. While a complex is being built, these are only some.
        transforms: (n_poses, n_bodies, 3, 4) from each body's own coordinates to its place.
    """

    bodies: Sequence[RigidBody]
    transforms: Floats

    def __len__(self) -> int:
        return len(self.transforms)

    @property
    def rotations(self) -> Floats:
        """(n_poses, n_bodies, 3, 3) the rotation of each body about its centre."""
        return self.transforms[ROTATION]

    @property
    def translations(self) -> Floats:
        """(n_poses, n_bodies, 3) where each body's centre lies, Å."""
        return self.transforms[TRANSLATION]

    def holds(self, *sites: Site) -> bool:
        """Say whether all of these residues are in bodies that are placed."""
        return all(any(site in body.sites for body in self.bodies) for site in sites)

    def alpha_carbon(self, site: Site) -> Floats:
        """Return (n_poses, 3) where a residue's Cα atom lies in each pose, Å.

        Raises:
            KeyError: If no body that is placed holds the residue.
        """
        for place, body in enumerate(self.bodies):
            if site in body.sites:
                return apply(self.transforms[:, place], body.ca[body.sites[site], None])[:, 0]
        raise KeyError(f"no placed body holds {site}")
