"""Parts that move at once, each inside or beside the others.

A motion is six numbers for each part: a rotation vector about its pivot, in radians, and then a
shift in Å. A part rides on the part that holds it.
"""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from foldlink.core.arrays import Bools, Floats, Ints
from foldlink_assembly.model.transforms import (
    IDENTITY,
    ROTATION,
    TRANSLATION,
    apply,
    compose,
    from_parts,
    relative,
)
from foldlink_assembly.motion.parts import Part
from foldlink_assembly.motion.trace import Trace

TURN = np.s_[..., :3]  # Picks rotation vectors from motions.
SHIFT = np.s_[..., 3:]


@dataclass(frozen=True, eq=False)
class Linkage:
    """A subunit as bodies. Body 0 is in no part, and body k + 1 is what part k holds by itself."""

    trace: Trace
    parts: tuple[Part, ...] = ()

    def with_part(self, part: Part, least_residues: int) -> "Linkage | None":
        """Add a part. None if it cuts across another, or leaves too few residues for a body."""
        for other in self.parts:
            if 0 < (other.members & part.members).sum() < min(len(other), len(part)):
                return None
        larger = Linkage(self.trace, (*self.parts, part))
        own, holder = len(larger.parts), larger.holders[-1]
        left = np.bincount(larger.labels, minlength=own + 1)[[own, holder]]
        return larger if left.min() >= min(least_residues, len(part)) else None

    @functools.cached_property
    def order(self) -> Ints:
        """(n_parts,) their places, each before those that it holds."""
        return np.argsort([-len(part) for part in self.parts], kind="stable").astype(np.int64)

    @functools.cached_property
    def labels(self) -> Ints:
        """(n_residues,) each one's body."""
        labels = np.zeros(len(self.trace), np.int64)
        for place in self.order:
            labels[self.parts[place].members] = place + 1
        return labels

    @functools.cached_property
    def holders(self) -> Ints:
        """(n_parts,) the body that each part rides on."""
        holders = np.zeros(len(self.parts), np.int64)
        for rank, place in enumerate(self.order):
            for outer in self.order[:rank]:
                if self.parts[outer].members[self.parts[place].members.argmax()]:
                    holders[place] = outer + 1
        return holders

    @functools.cached_property
    def lets_go(self) -> Bools:
        """(n_bodies,) as in `Part`."""
        return np.array([False, *(part.lets_go for part in self.parts)])

    @functools.cached_property
    def pivots(self) -> Floats:
        """(n_parts, 3) Å."""
        return np.array([part.pivot for part in self.parts]).reshape(-1, 3)

    def transforms(self, motions: Floats) -> Floats:
        """Return the (n, n_bodies, 3, 4) transforms of the bodies for (n, n_parts, 6) motions."""
        placed = np.tile(IDENTITY, (len(motions), len(self.parts) + 1, 1, 1))
        for place in self.order:
            turns = Rotation.from_rotvec(motions[:, place][TURN]).as_matrix()
            pivot = self.pivots[place]
            own = from_parts(turns, pivot - turns @ pivot + motions[:, place][SHIFT])
            placed[:, place + 1] = compose(placed[:, self.holders[place]], own)
        return placed

    def positions(self, motions: Floats, rows: Ints | slice = slice(None)) -> Floats:
        """Return (n, n_rows, 3) where some Cα atoms lie after (n, n_parts, 6) motions, Å."""
        return carried(self.transforms(motions)[:, self.labels[rows]], self.trace.ca[rows])

    def motion_to(self, place: int, transform: Floats, transforms: Floats) -> Floats:
        """Return the (..., 6) motions that give a part some (..., 3, 4) transforms.

        `transforms` are the (n_bodies, 3, 4) present ones, among which is that of its holder.
        """
        own, pivot = relative(transforms[self.holders[place]], transform), self.pivots[place]
        shifts = apply(own, pivot[None])[..., 0, :] - pivot
        return np.concatenate([Rotation.from_matrix(own[ROTATION]).as_rotvec(), shifts], axis=-1)


class Shape(NamedTuple):
    """One (n_parts, 6) motion of a linkage, after an (n_residues, 3) bend in Å, if there is one."""

    linkage: Linkage
    motion: Floats
    bend: Floats | None = None

    @classmethod
    def as_given(cls, trace: Trace) -> "Shape":
        """Return the shape in which nothing has moved."""
        return cls(Linkage(trace), np.zeros((0, 6)))

    @property
    def transforms(self) -> Floats:
        """(n_bodies, 3, 4)."""
        own: Floats = self.linkage.transforms(self.motion[None])[0]
        return own

    @property
    def ca(self) -> Floats:
        """(n_residues, 3) Å."""
        bent = self.linkage.trace.ca + (0 if self.bend is None else self.bend)
        return carried(self.transforms[self.linkage.labels], bent)


def carried(transforms: Floats, points: Floats) -> Floats:
    """Move each of (n, 3) points by its own of (..., n, 3, 4) transforms."""
    turned: Floats = np.einsum("...nxy,ny->...nx", transforms[ROTATION], points)
    return turned + transforms[TRANSLATION]
