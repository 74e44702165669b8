"""Contacts as a restraint: distances that are known, and so never taken to be false."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from foldlink.core.arrays import Bools, Floats
from foldlink.core.crosslinks import Link
from foldlink_assembly.kernel.minimizer import link_lengths
from foldlink_assembly.model.bodies import RigidBody
from foldlink_assembly.model.poses import Poses
from foldlink_assembly.model.restraints import DistanceRestraint, to_bounds

# In minimization, a contact pulls harder and from farther away than a crosslink.
_VIOLATED_LIKELIHOOD, _WEIGHT = 1e-3, 4.0
# kT for each Å by which a contact is too long: at first, and in addition past a near miss. The
# second keeps even an excellent interface elsewhere from overruling the user.
_COST, _FURTHER_COST = 1.0, 2.0
_NEAR_MISS = 5.0  # Å


@dataclass(frozen=True, kw_only=True)
class ContactFit:
    """How contacts fit some poses.

    Attributes:
        excess: (n_poses, n_contacts) Å past each bound; negative within it.
        idle: (n_contacts,) whether one body makes the contact by itself.
    """

    excess: Floats
    idle: Bools

    def log_likelihood(self) -> Floats:
        """Return (n_poses,) values for all the contacts together: 0 if all are made."""
        return self._total(self.excess)

    def log_likelihood_if(self, link: int, shift: float | None) -> Floats:
        """Return the same with one contact's bound shifted by some Å, or with None, without it."""
        excess = self.excess.copy()
        excess[:, link] -= np.inf if shift is None else shift
        return self._total(excess)

    def false_probabilities(self) -> Floats:
        """Return (n_poses, n_contacts) zeros."""
        return np.zeros_like(self.excess)

    def _total(self, excess: Floats) -> Floats:
        costs = _COST * excess.clip(0) + _FURTHER_COST * (excess - _NEAR_MISS).clip(0)
        total: Floats = -costs[:, ~self.idle].sum(axis=1)
        return total


class Contacts(DistanceRestraint):
    """Residues that a user holds to be in contact."""

    @classmethod
    def between(cls, bodies: Sequence[RigidBody], links: Sequence[Link]) -> Self:
        """Restrain all the bodies of a problem by contacts between their residues."""
        bounds, residues = to_bounds(links, bodies, floor=_VIOLATED_LIKELIHOOD, weight=_WEIGHT)
        return cls(links=links, bounds=bounds, residues=residues)

    def fit(self, poses: Poses) -> ContactFit:
        """Measure the contacts in poses of all the bodies."""
        lengths = link_lengths(self.bounds, poses.transforms)
        return ContactFit(excess=lengths - self.bounds.bounds, idle=self.bounds.weights == 0)
