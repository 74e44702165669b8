"""Links within a subunit as a footprint: a partner seldom covers the residues that they join.

Such links say nothing of a pose by their length, but they show which side chains the reagent could
reach. So it counts against a pose if it buries those. It counts for it if it buries residues of the
same type that have no link, and the more so the more of that type have one. A pose that buries
residues at random neither gains nor loses on average, whatever the size of its interface.
"""

import itertools
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from foldlink.core.arrays import Floats, Ints
from foldlink.core.crosslinks import Link, Site
from foldlink_assembly.model.bodies import RigidBody
from foldlink_assembly.model.poses import Poses
from foldlink_assembly.model.transforms import apply, relative

_COVERED_WITHIN = 6.0  # Å from the end of a side chain
_OPEN_UP_TO, _BURIED_FROM = 7, 15  # Heavy atoms of the partner that lie so near.
# How often a buried residue is linked, against an open one. Some of a sample is not in the complex.
_BURIED_YIELD = 0.25
_UNSEEN_RESIDUES = 2  # Added to those of a type, so that a few linked ones do not pass for all.
_LEAST_PRESENCE = 0.3  # Fainter atoms cover nothing.


@dataclass(frozen=True, kw_only=True)
class Accessibility:
    """Which residues have reacted within their own subunit.

    Attributes:
        reacted: The ends of links that can only lie within one subunit.
        undecided: The other residues that a link may end on. They are left out, since an end is
            ambiguous or its link joins subunits, which the second stage weighs already.
    """

    reacted: frozenset[Site]
    undecided: frozenset[Site]

    @classmethod
    def of(cls, links: Sequence[Link], subunit_of: Mapping[str, int]) -> "Accessibility":
        """Read a job's links, given the place of each chain's subunit."""
        reacted: set[Site] = set()
        candidates: set[Site] = set()
        for link in links:
            if not link.contact:
                sites = set(itertools.chain(*link.pairs))
                candidates |= sites
                if len({subunit_of[site.chain] for site in sites}) == 1:
                    reacted |= sites.intersection(*link.pairs)
        return cls(reacted=frozenset(reacted), undecided=frozenset(candidates - reacted))

    def log_likelihood(self, poses: Poses) -> Floats:
        """Return (n_poses,) log ratios to the likelihood with nothing buried."""
        total = np.zeros(len(poses))
        for place, body in enumerate(poses.bodies):
            if self.reacted.isdisjoint(body.sites):
                continue
            judged = {site: row for site, row in body.sites.items() if site not in self.undecided}
            types = Counter(body.residue_names[row] for row in judged.values())
            linked = Counter(body.residue_names[judged[s]] for s in self.reacted & judged.keys())
            rows = {site: row for site, row in judged.items() if body.residue_names[row] in linked}
            names = [body.residue_names[row] for row in rows.values()]
            shares = np.array([linked[name] / (types[name] + _UNSEEN_RESIDUES) for name in names])

            covering = _covering_atoms(poses, place, _side_chain_ends(body)[list(rows.values())])
            yields = np.interp(covering, (_OPEN_UP_TO, _BURIED_FROM), (1.0, _BURIED_YIELD))
            has_link = np.array([site in self.reacted for site in rows])
            ratios = np.where(has_link, yields, (1 - shares * yields) / (1 - shares))
            total += np.log(ratios).sum(axis=1)
        return total


def _side_chain_ends(body: RigidBody) -> Floats:
    """Return (n_residues, 3) each amino acid's atom that is farthest from its Cα, Å."""
    atoms = np.flatnonzero(body.residue_of >= 0)
    residues = body.residue_of[atoms]
    reaches = np.linalg.norm(body.positions[atoms] - body.ca[residues], axis=1)
    order = np.lexsort([-reaches, residues])
    ends: Floats = body.positions[atoms[order[np.unique(residues[order], return_index=True)[1]]]]
    return ends


def _covering_atoms(poses: Poses, place: int, points: Floats) -> Ints:
    """Count (n_poses, n_points) other subunits' atoms around (n_points, 3) points of one body."""
    counts = np.zeros((len(poses), len(points)), np.int64)
    for other, body in enumerate(poses.bodies):
        if body.subunit != poses.bodies[place].subunit:
            seen = apply(relative(poses.transforms[:, other], poses.transforms[:, place]), points)
            atoms = KDTree(body.positions[body.presence > _LEAST_PRESENCE])
            counts += atoms.query_ball_point(seen, _COVERED_WITHIN, return_length=True)
    return counts
