"""How likely the observed links are, given an arrangement.

An experiment reports a few of the residue pairs that its reagent can join. Each is a true link,
drawn from the pairs in reach, or a false one, drawn from all. An arrangement that puts many
unreported pairs in reach thus explains the links less well than one that puts few. Neither the
share of false links nor how strongly a reagent favours short distances is known, so the likelihood
is a mean over several of each.
"""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logsumexp

from foldlink.core.arrays import Bools, Floats
from foldlink_assembly.kernel.energy import LINK_WIDTH
from foldlink_assembly.kernel.minimizer import link_lengths
from foldlink_assembly.kernel.placement import count_in_reach
from foldlink_assembly.poses import compose, invert
from foldlink_assembly.problem import Problem

# Where a reagent's yield has halved, as a share of its bound: never, or well before the bound.
_HALF_YIELD = np.array([np.inf, 0.8, 0.6])
_FALSE_SHARES = np.array([0.04, 0.25])
_PRIOR = np.log(np.outer([0.4, 0.3, 0.3], [0.7, 0.3]))[..., None]
_LONGEST = 220  # Å; past any bound
_UNSEEN_PAIRS = 3.0  # Added to the pairs in reach, for reactive residues that the files lack.
_CONTACT_COST = 1.0  # Per Å by which a user's contact is too long.


@dataclass(frozen=True, kw_only=True)
class Likelihood:
    lengths: Floats  # (n_arrangements, n_links)
    bounds: Floats  # (n_links,)
    chosen: Bools  # (n_links,)
    idle: Bools  # (n_links,) met within a body
    in_reach: Floats  # (n_yields, n_arrangements, n_links) as a share of all reactive pairs

    def terms(self, links: slice = slice(None), shift: float = 0.0) -> Floats:
        """Return (n_yields, n_false_shares, n_arrangements, n_links) log likelihoods.

        They are ratios to that of a pair drawn blindly. `shift` is added to the bounds.
        """
        lengths, bounds = self.lengths[:, links], self.bounds[links] + shift
        true = (_yields(lengths, bounds) / self.in_reach[..., links])[:, None]
        false = _FALSE_SHARES[:, None, None]
        contact = -_CONTACT_COST * (lengths - bounds).clip(0)
        terms = np.where(self.chosen[links], contact, np.log(false + (1 - false) * true))
        return np.where(self.idle[links], 0.0, terms)

    def false_chances(self) -> Floats:
        """Return (n_arrangements, n_links) chances that a link is false, given the arrangement."""
        terms = self.terms()
        belief = _PRIOR + terms.sum(axis=-1)
        belief = np.exp(belief - marginal(terms.sum(axis=-1)))
        chances = belief[..., None] * _FALSE_SHARES[:, None, None] * np.exp(-terms.clip(-50))
        return np.where(self.chosen | self.idle, 0.0, chances.sum(axis=(0, 1)))


def marginal(sums: Floats) -> Floats:
    """Turn `terms` summed over links into (n_arrangements,) log likelihoods."""
    total: Floats = logsumexp(_PRIOR + sums, axis=(0, 1))
    return total


def build_likelihood(problem: Problem, arrangements: Floats) -> Likelihood:
    bounds = problem.links.bounds
    counts = _reactive_distances(problem, arrangements)
    distinct, which = np.unique(bounds, return_inverse=True)
    by_bound = counts @ _yields(np.arange(_LONGEST + 1)[:, None] + 0.5, distinct) + _UNSEEN_PAIRS
    return Likelihood(
        lengths=link_lengths(problem.links, arrangements),
        bounds=bounds,
        chosen=problem.chosen,
        idle=problem.links.weights == 0,
        in_reach=by_bound[..., which] / (counts[0].sum() + _UNSEEN_PAIRS),
    )


def reactive_rows(problem: Problem) -> list[list[int]]:
    """List each body's residues that the links end on, or that are of a type they often do."""
    measured = ~np.repeat(problem.chosen, np.diff(problem.links.starts))
    owners, rows = problem.links.bodies[measured].ravel(), problem.ends[measured].ravel()
    ends = list(zip(owners.tolist(), rows.tolist(), strict=True))
    names = [problem.bodies[body].names[row] for body, row in ends]
    usual = {name for name in set(names) if names.count(name) >= 0.2 * len(names)}
    linked = set(ends)
    return [
        [row for row, name in enumerate(body.names) if name in usual or (k, row) in linked]
        for k, body in enumerate(problem.bodies)
    ]


def _reactive_distances(problem: Problem, arrangements: Floats) -> Floats:
    """Return (n_arrangements, _LONGEST + 1) counts of reactive pairs between bodies, by whole Å."""
    points = [b.ca[rows] for b, rows in zip(problem.bodies, reactive_rows(problem), strict=True)]
    counts = np.zeros((len(arrangements), _LONGEST + 1))
    for a, b in itertools.combinations(range(len(points)), 2):
        relative = compose(invert(arrangements[:, a]), arrangements[:, b])
        count_in_reach(points[a], points[b], np.ascontiguousarray(relative), counts)
    return counts


def _yields(lengths: Floats, bounds: Floats) -> Floats:
    within = expit((bounds + LINK_WIDTH - lengths) / LINK_WIDTH)
    shares: Floats = within * expit(10 * (_HALF_YIELD[:, None, None] - lengths / bounds))
    return shares
