"""Crosslinks as a term: how likely the observed links are, given a pose.

An experiment reports a few of the residue pairs that its reagent can join. Each is a true link,
drawn by the reagent's yield at its length, or a false one, drawn from all pairs. A pose that puts
many unreported pairs in reach thus explains the links less well than one that puts few. Tables
differ in their share of false links, and in their spread: how much longer than usual their links
are. So each table's likelihood is a mean over several of both.

That count is of the pairs between the rigid bodies of different subunits. A link on a flexible
segment, or within a subunit, is drawn from other pairs, of which about as many are in reach in any
pose. It says only that its own ends are near.
"""

import functools
import itertools
from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from foldlink.core.arrays import Bools, Floats, Ints
from foldlink.core.crosslinks import Link
from foldlink.core.evidence import CROSSLINKS
from foldlink_assembly.evidence.dependence import link_weights
from foldlink_assembly.evidence.distances import DistanceTerm, scale_for_shift, to_bounds
from foldlink_assembly.evidence.yields import false_probabilities, half_yield_of_link, yield_at
from foldlink_assembly.kernel.minimizer import link_lengths
from foldlink_assembly.kernel.placement import count_in_reach
from foldlink_assembly.model.bodies import RigidBody
from foldlink_assembly.model.poses import Poses
from foldlink_assembly.model.transforms import relative
from foldlink_assembly.parameters import Parameters
from foldlink_assembly.parameters.evidence import CrosslinkModel

_LONGEST = 220  # Å; past any bound
PAIR_LENGTHS = np.arange(_LONGEST + 1) + 0.5  # Å; of the bins in which pairs are counted


class Curve(NamedTuple):
    """One way in which a table's yields may fall with length."""

    halves: Floats  # (n_links,) Å
    width: float  # As a share of that: how far before it the yield begins to fall.
    prior: float


def curves_of(links: Sequence[Link], parameters: Parameters) -> tuple[list[Curve], Floats]:
    """Return the curves that the table of some links may have, with the flat one last.

    With them come the (n_curves, n_false_shares) log priors of each with each share of false links.
    """
    model, yields = parameters.crosslinks, parameters.fitted.yields
    usual = np.array([half_yield_of_link(link, yields) for link in links])
    curves = [
        Curve(spread * usual, 1.0, (1 - model.flat_prior) * prior)
        for spread, prior in zip(model.spreads, yields.spread_priors, strict=True)
    ]
    max_distances = np.array([link.max_distance for link in links], float)
    curves.append(Curve(max_distances, model.flat_width, model.flat_prior))
    return curves, np.log(np.outer([one.prior for one in curves], yields.false_share_priors))


@dataclass(frozen=True, kw_only=True, eq=False)
class Crosslinks(DistanceTerm):
    """Links that an experiment measured. Any of them may be false.

    Attributes:
        model: How crosslinks arise.
        direct: (n_links,) whether each joins the rigid bodies of two subunits themselves.
        tables: (n_links,) a number that the links of one reagent in one file share.
        curves: Those that a table may have.
        false: (n_false_shares, n_links) each link's prior probability of being false.
        log_priors: (n_curves, n_false_shares) of a table's having each curve and each share.
    """

    name = CROSSLINKS
    description = (
        "a likelihood of the crosslinks, fitted to measured yields, that allows for false ones"
    )

    model: CrosslinkModel
    direct: Bools
    tables: Ints
    curves: Sequence[Curve]
    false: Floats
    log_priors: Floats

    @classmethod
    def between(
        cls,
        bodies: Sequence[RigidBody],
        links: Sequence[Link],
        parameters: Parameters,
        tethered: Container[Link] = (),
    ) -> "Crosslinks":
        """Restrain all the bodies of a problem by links between their residues.

        Those in `tethered` stand for links whose ends are on flexible segments.
        """
        model, yields = parameters.crosslinks, parameters.fitted.yields
        curves, log_priors = curves_of(links, parameters)
        usual = np.array([half_yield_of_link(link, yields) for link in links])
        shares = [model.search_false_share, *model.false_shares]
        searched, *false = false_probabilities(links, shares, yields, model)
        two = Curve(model.search_spread * usual, 1.0, 1 - model.flat_prior), curves[-1]
        any_pairs = _distances_in_a_ball(bodies, model)
        in_reach = np.transpose(
            [any_pairs @ yield_at(PAIR_LENGTHS[:, None], *one[:2]) for one in two]
        )
        narrowest = in_reach.min(axis=1)
        bounds, residues = to_bounds(
            links,
            bodies,
            floors=narrowest * searched / (1 - searched),
            weight=1.0,
            heights=np.ascontiguousarray(narrowest[:, None] / in_reach),
            halves=np.column_stack([one.halves for one in two]),
            widths=np.column_stack([one.width * one.halves for one in two]),
        )
        restraining = bounds.weights > 0
        bounds.weights[restraining] = link_weights(
            list(itertools.compress(links, restraining)), yields, model.near_within
        )
        subunits = np.array([body.subunit for body in bodies])[bounds.bodies]
        crossing = np.logical_or.reduceat(subunits[:, 0] != subunits[:, 1], bounds.starts[:-1])
        sources = [(link.file, link.reagent) for link in links]
        return cls(
            links=links,
            bounds=bounds,
            residues=residues,
            model=model,
            direct=crossing & np.array([link not in tethered for link in links]),
            tables=np.unique(sources, axis=0, return_inverse=True)[1],
            curves=curves,
            false=np.array(false),
            log_priors=log_priors,
        )

    def fit(self, poses: Poses) -> "CrosslinkFit":
        """Measure the links in poses of all the bodies."""
        return CrosslinkFit(
            term=self,
            lengths=link_lengths(self.bounds, poses.transforms),
            pairs=self._reactive_distances(poses),
            any_pairs=_distances_in_a_ball(poses.bodies, self.model),
        )

    def reactive_rows(self, bodies: Sequence[RigidBody]) -> list[list[int]]:
        """List each body's residues that the links end on, or that are of a type they often do."""
        owners, rows = self.bounds.bodies.ravel().tolist(), self.residues.ravel().tolist()
        ends = list(zip(owners, rows, strict=True))
        names = Counter(bodies[body].residue_names[row] for body, row in ends)
        usual = {
            name for name, count in names.items() if count >= self.model.reactive_share * len(ends)
        }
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
        for a, body in enumerate(poses.bodies[:-1]):
            seen = relative(poses.transforms[:, a, None], poses.transforms[:, a + 1 :])
            for b, transforms in enumerate(np.ascontiguousarray(seen.swapaxes(0, 1)), a + 1):
                if poses.bodies[b].subunit != body.subunit:
                    count_in_reach(points[a], points[b], transforms, counts)
        return counts


@dataclass(frozen=True, kw_only=True)
class CrosslinkFit:
    """How crosslinks fit some poses. Log likelihoods are ratios to that of pairs drawn blindly.

    Attributes:
        term: The links.
        lengths: (n_poses, n_links) Å, less their slack.
        pairs: (n_poses, n_bins) counts of the reactive pairs between subunits, by whole Å.
        any_pairs: (n_bins,) the shares of all pairs of residues, in any pose.
    """

    term: Crosslinks
    lengths: Floats
    pairs: Floats
    any_pairs: Floats

    def log_likelihood(self) -> Floats:
        """Return (n_poses,) values for all the links together."""
        total: Floats = self._by_table.sum(axis=-1)
        return total

    def log_likelihood_if(self, link: int, shift: float | None) -> Floats:
        """Return the same with one link's bound shifted by some Å, or with None, without it."""
        term, own = self.term, slice(link, link + 1)

        def part_of(scale: float) -> Floats:
            ratios = np.array([self._ratios(curve, own, scale) for curve in term.curves])
            logs: Floats = term.bounds.weights[link] * np.log(ratios[..., 0])
            return logs

        table = term.tables[link]
        joint = self._joint[..., table] - part_of(1.0)
        if shift is not None:
            joint += part_of(scale_for_shift(term.bounds.bounds[link], shift))
        changed: Floats = logsumexp(joint, axis=(0, 1)) - self._by_table[:, table]
        return self.log_likelihood() + changed

    def false_probabilities(self) -> Floats:
        """Return (n_poses, n_links) probabilities that each link is false, given the pose."""
        term, total = self.term, np.zeros_like(self.lengths)
        for curve, posterior in zip(term.curves, np.exp(self._joint - self._by_table), strict=True):
            false = term.false[:, None] / self._ratios(curve)
            total += (posterior[..., term.tables] * false).sum(axis=0)
        return np.where(term.bounds.weights > 0, total, 0.0)

    @functools.cached_property
    def _joint(self) -> Floats:
        """(n_curves, n_false_shares, n_poses, n_tables) log priors plus log likelihoods."""
        term = self.term
        counted = np.eye(term.tables.max() + 1)[term.tables] * term.bounds.weights[:, None]
        sums = np.array([np.log(self._ratios(curve)) @ counted for curve in term.curves])
        joint: Floats = sums + term.log_priors[..., None, None]
        return joint

    @functools.cached_property
    def _by_table(self) -> Floats:
        """(n_poses, n_tables) log likelihoods."""
        means: Floats = logsumexp(self._joint, axis=(0, 1))
        return means

    def _ratios(self, curve: Curve, links: slice = slice(None), scale: float = 1.0) -> Floats:
        """Return (n_false_shares, n_poses, n_links) likelihoods of single links on one curve."""
        halves, unseen = scale * curve.halves[links], self.term.model.unseen_pairs
        distinct, which = np.unique(halves, return_inverse=True)
        by_bin = yield_at(PAIR_LENGTHS[:, None], distinct, curve.width)
        in_pose = (self.pairs @ by_bin + unseen) / (self.pairs[0].sum() + unseen)
        in_any = self.any_pairs @ by_bin
        in_reach = np.where(self.term.direct[links], in_pose[:, which], in_any[which])
        true = yield_at(self.lengths[:, links], halves, curve.width) / in_reach
        false = self.term.false[:, None, links]
        ratios: Floats = false + (1 - false) * true
        return ratios


def _distances_in_a_ball(bodies: Sequence[RigidBody], model: CrosslinkModel) -> Floats:
    """Return (n_bins,) how common each whole Å is between two points of a compact complex."""
    radius = model.radius_per_residue * np.cbrt(sum(len(body.ca) for body in bodies))
    fraction = (PAIR_LENGTHS / (2 * radius)).clip(0, 1)
    density: Floats = fraction**2 * (1 - fraction) ** 2 * (2 + fraction)
    density /= density.sum()
    return density
