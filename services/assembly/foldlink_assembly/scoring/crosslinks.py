"""Crosslinks as a restraint: how likely the observed links are, given a pose.

An experiment reports a few of the residue pairs that its reagent can join. Each is a true link,
drawn from the pairs in reach, or a false one, drawn from all. A pose that puts many unreported
pairs in reach thus explains the links less well than one that puts few. Neither the share of false
links nor how strongly a reagent favours short distances is known, so the likelihood is a mean over
several of each.

That count is of the pairs between the rigid bodies of different subunits. A link on a flexible
segment, or within a subunit, is drawn from other pairs, of which about as many are in reach in any
pose. It says only that its own ends are near.
"""

import functools
import itertools
from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logsumexp

from foldlink.core.arrays import Bools, Floats
from foldlink.core.crosslinks import Link
from foldlink_assembly.kernel.energy import LINK_WIDTH
from foldlink_assembly.kernel.minimizer import link_lengths
from foldlink_assembly.kernel.placement import count_in_reach
from foldlink_assembly.model.bodies import RigidBody
from foldlink_assembly.model.poses import Poses
from foldlink_assembly.model.restraints import DistanceRestraint, to_bounds
from foldlink_assembly.model.transforms import relative

# In minimization, the likelihood of a violated link against 1 for a satisfied one: it may be false.
_VIOLATED_LIKELIHOOD = 0.03
_BEYOND_TETHER = 0.1  # Added for a tethered link: its bound holds nine in ten conformations.
# Where a reagent's yield has halved, as a share of its bound: never, or well before the bound.
_HALF_YIELD = np.array([np.inf, 0.8, 0.6])
_FALSE_SHARES = np.array([0.04, 0.25])
_LOG_PRIOR = np.log(np.outer([0.4, 0.3, 0.3], [0.7, 0.3]))[..., None]  # Of those two, in turn.
_LONGEST = 220  # Å; past any bound
_UNSEEN_PAIRS = 3.0  # Added to the pairs in reach, for reactive residues that the files lack.
_RADIUS_PER_RESIDUE = 4.1  # Å, times the cube root of their number: a complex's loose outline.
_USUAL_SHARE = 0.2  # A residue type that has this share of the links' ends is taken as reactive.


@dataclass(frozen=True, kw_only=True)
class CrosslinkFit:
    """How crosslinks fit some poses.

    Log likelihoods are ratios to that of pairs drawn blindly.

    Attributes:
        lengths: (n_poses, n_links) Å, less their slack.
        max_distances: (n_links,) Å.
        idle: (n_links,) whether one body satisfies the link by itself.
        in_reach: (n_yields, n_poses, n_links) the share of all reactive pairs that the link's
            reagent would join.
    """

    lengths: Floats
    max_distances: Floats
    idle: Bools
    in_reach: Floats

    def log_likelihood(self) -> Floats:
        """Return (n_poses,) values for all the links together."""
        return _marginalize(self._sums)

    def log_likelihood_if(self, link: int, shift: float | None) -> Floats:
        """Return the same with one link's bound shifted by some Å, or with None, without it."""
        instead = 0.0 if shift is None else self._terms_of(slice(link, link + 1), shift)[..., 0]
        return _marginalize(self._sums - self._terms[..., link] + instead)

    def false_probabilities(self) -> Floats:
        """Return (n_poses, n_links) probabilities that each link is false, given the pose."""
        posterior = np.exp(_LOG_PRIOR + self._sums - self.log_likelihood())
        false = _FALSE_SHARES[:, None, None] * np.exp(-self._terms.clip(-50))
        return np.where(self.idle, 0.0, (posterior[..., None] * false).sum(axis=(0, 1)))

    @functools.cached_property
    def _terms(self) -> Floats:
        return self._terms_of(slice(None), 0.0)

    @functools.cached_property
    def _sums(self) -> Floats:
        sums: Floats = self._terms.sum(axis=-1)
        return sums

    def _terms_of(self, links: slice, shift: float) -> Floats:
        """Return (n_yields, n_false_shares, n_poses, n_links) log likelihoods of single links."""
        yields = _yields(self.lengths[:, links], self.max_distances[links] + shift)
        true, false = (yields / self.in_reach[..., links])[:, None], _FALSE_SHARES[:, None, None]
        return np.where(self.idle[links], 0.0, np.log(false + (1 - false) * true))


@dataclass(frozen=True, kw_only=True, eq=False)
class Crosslinks(DistanceRestraint):
    """Links that an experiment measured. Any of them may be false.

    Attributes:
        direct: (n_links,) whether each joins the rigid bodies of two subunits themselves.
    """

    direct: Bools

    @classmethod
    def between(
        cls, bodies: Sequence[RigidBody], links: Sequence[Link], tethered: Container[Link] = ()
    ) -> "Crosslinks":
        """Restrain all the bodies of a problem by links between their residues.

        Those in `tethered` stand for links whose ends are on flexible segments.
        """
        bounds, residues = to_bounds(links, bodies, floor=_VIOLATED_LIKELIHOOD, weight=1.0)
        subunits = np.array([body.subunit for body in bodies])[bounds.bodies]
        crossing = np.logical_or.reduceat(subunits[:, 0] != subunits[:, 1], bounds.starts[:-1])
        is_tethered = np.array([link in tethered for link in links])
        bounds = bounds._replace(floors=bounds.floors + _BEYOND_TETHER * is_tethered)
        direct = crossing & ~is_tethered
        return cls(links=links, bounds=bounds, residues=residues, direct=direct)

    def fit(self, poses: Poses) -> CrosslinkFit:
        """Measure the links in poses of all the bodies."""
        counts = self._reactive_distances(poses)
        distinct, which = np.unique(self.bounds.bounds, return_inverse=True)
        middles = np.arange(_LONGEST + 1)[:, None] + 0.5
        yields = _yields(middles, distinct)
        in_pose = (counts @ yields + _UNSEEN_PAIRS) / (counts[0].sum() + _UNSEEN_PAIRS)
        in_any = _distances_in_a_ball(middles[:, 0], poses.bodies)[None] @ yields
        return CrosslinkFit(
            lengths=link_lengths(self.bounds, poses.transforms),
            max_distances=self.bounds.bounds,
            idle=self.bounds.weights == 0,
            in_reach=np.where(self.direct, in_pose[..., which], in_any[..., which]),
        )

    def reactive_rows(self, bodies: Sequence[RigidBody]) -> list[list[int]]:
        """List each body's residues that the links end on, or that are of a type they often do."""
        owners, rows = self.bounds.bodies.ravel().tolist(), self.residues.ravel().tolist()
        ends = list(zip(owners, rows, strict=True))
        names = Counter(bodies[body].residue_names[row] for body, row in ends)
        usual = {name for name, count in names.items() if count >= _USUAL_SHARE * len(ends)}
        linked = set(ends)
        return [
            [
                row
                for row, name in enumerate(body.residue_names)
                if name in usual or (place, row) in linked
            ]
            for place, body in enumerate(bodies)
        ]

    def _reactive_distances(self, poses: Poses) -> Floats:
        """Return (n_poses, _LONGEST + 1) counts of reactive pairs between subunits, by whole Å."""
        rows = self.reactive_rows(poses.bodies)
        points = [body.ca[reactive] for body, reactive in zip(poses.bodies, rows, strict=True)]
        counts = np.zeros((len(poses), _LONGEST + 1))
        for a, b in itertools.combinations(range(len(points)), 2):
            if poses.bodies[a].subunit == poses.bodies[b].subunit:
                continue
            transforms = relative(poses.transforms[:, a], poses.transforms[:, b])
            count_in_reach(points[a], points[b], np.ascontiguousarray(transforms), counts)
        return counts


def _distances_in_a_ball(lengths: Floats, bodies: Sequence[RigidBody]) -> Floats:
    """Return (n,) how common (n,) lengths in Å are between two points of a compact complex."""
    radius = _RADIUS_PER_RESIDUE * np.cbrt(sum(len(body.ca) for body in bodies))
    fraction = (lengths / (2 * radius)).clip(0, 1)
    density: Floats = fraction**2 * (1 - fraction) ** 2 * (2 + fraction)
    density /= density.sum()
    return density


def _marginalize(sums: Floats) -> Floats:
    """Average (n_yields, n_false_shares, n_poses) log likelihoods over the two unknowns."""
    total: Floats = logsumexp(_LOG_PRIOR + sums, axis=(0, 1))
    return total


def _yields(lengths: Floats, max_distances: Floats) -> Floats:
    """Return (n_yields, ...) how readily a reagent joins pairs of some lengths, from 0 to 1."""
    within = expit((max_distances + LINK_WIDTH - lengths) / LINK_WIDTH)
    shares: Floats = within * expit(10 * (_HALF_YIELD[:, None, None] - lengths / max_distances))
    return shares
