"""The links within one structure, as evidence of its shape.

As in `evidence.crosslinks`, a true link is drawn from the reactive pairs by the reagent's yield,
and a false one from all of them. Measured yields go on past the reagent's bound because proteins
move. Here the motion is in the model, so the yield fades at the bound.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.spatial.distance import pdist
from scipy.special import logsumexp, softmax

from foldlink.core.arrays import Bools, Floats, Ints
from foldlink.core.crosslinks import Link
from foldlink_assembly.evidence.dependence import kinship_of
from foldlink_assembly.evidence.yields import false_probabilities, half_yield_of_link, yield_at
from foldlink_assembly.motion.kernel.weights import SQUARES_PER_BIN, LinkArrays
from foldlink_assembly.motion.linkage import Linkage
from foldlink_assembly.motion.trace import Trace, crossing
from foldlink_assembly.parameters import Parameters

_MOST_REACTIVE = 160  # Residues that stand for all, in counting the pairs in reach.
_LONGEST = 80.0  # Å; past it, a pair's yield no longer matters to that count.
_BIN_LENGTHS = np.sqrt(SQUARES_PER_BIN * (np.arange(_LONGEST**2 // SQUARES_PER_BIN) + 0.5))


class InnerLinks:
    """At least one link between residues of a trace.

    Attributes:
        bounds: (n_links,) Å.
        given: (n_links,) their lengths in the given structure, Å.
        weights: (n_links,) what each counts for.
    """

    def __init__(self, trace: Trace, links: Sequence[Link], parameters: Parameters) -> None:
        model, yields, rules = parameters.crosslinks, parameters.fitted.yields, parameters.moving
        index, network = trace.network.index, trace.network
        self._pairs = np.array([[index[s] for s in pair] for one in links for pair in one.pairs])
        self._counts = np.array([len(link.pairs) for link in links])
        self._starts = self._counts.cumsum() - self._counts
        self.bounds = np.array([link.max_distance for link in links], float)
        self.given = self.lengths(trace.ca)
        ends = np.stack([network.chains, np.arange(len(trace))], -1)[self._pairs[self._starts]]
        near = kinship_of(ends, rules.same_peptide).near_ends.sum(axis=1)
        self.weights = 1 / (1 + rules.near_ends * (near - 1))
        self._false = false_probabilities(links, model.false_shares, yields, model).T
        self._log_priors = np.log(rules.false_share_priors)
        self._halves = rules.spread * np.array([half_yield_of_link(one, yields) for one in links])
        self._width = rules.fading_width

        self._reactive = _reactive_rows(network.sequence, self._pairs, model.reactive_share)
        self._reactive_pairs = self._reactive[np.transpose(np.triu_indices(len(self._reactive), 1))]
        squares = pdist(trace.ca[self._reactive], "sqeuclidean")
        self._bins = (squares // SQUARES_PER_BIN).astype(int).clip(max=len(_BIN_LENGTHS) - 1)
        tables = self._yields_at(_BIN_LENGTHS[:, None])
        sums = np.bincount(self._bins, minlength=len(tables)) @ tables + model.unseen_pairs
        self._in_reach = sums / (len(self._bins) + model.unseen_pairs)
        usual = np.argsort(sums)[len(sums) // 2]
        self._usual_yields = tables[:, usual] / sums[usual]
        self._given_ratios = self._ratios(self.given)

    def lengths(self, ca: Floats) -> Floats:
        """Return the (n_links,) lengths in Å, for (n_residues, 3) Cα atoms."""
        spans = ca[self._pairs[:, 0]] - ca[self._pairs[:, 1]]
        return np.minimum.reduceat(np.linalg.norm(spans, axis=-1), self._starts)

    def crossing(self, labels: Ints | Bools) -> Bools:
        """Return (n_links,) whether any pair of each joins residues with different labels."""
        return np.logical_or.reduceat(crossing(self._pairs, labels), self._starts)

    def log_likelihood(self, lengths: Floats) -> float:
        """Weigh (n_links,) lengths in Å against random pairs, if as many are in reach as given."""
        return float(logsumexp(self._log_priors + self.weights @ np.log(self._ratios(lengths))))

    def false_probabilities(self, lengths: Floats) -> Floats:
        """Return (n_links,) the probability that each is false, if they have these lengths in Å."""
        ratios = self._ratios(lengths)
        shares = softmax(self._log_priors + self.weights @ np.log(ratios))
        chances: Floats = self._false / ratios @ shares
        return chances

    def arrays(self, linkage: Linkage) -> LinkArrays:
        """Describe the links to the compiled loop, for the motions of one linkage."""
        labels, ratios = linkage.labels, self._given_ratios
        moving = self.crossing(labels)
        others = self.weights * ~moving
        reactive = self._reactive[np.argsort(labels[self._reactive], kind="stable")]
        across = self._usual_yields[self._bins[crossing(self._reactive_pairs, labels)]].sum()
        curves = np.column_stack([self._halves, self.bounds, self._in_reach, self.weights])
        return LinkArrays(
            pairs=self._pairs[moving.repeat(self._counts)],
            starts=np.concatenate([[0], self._counts[moving].cumsum()]),
            curves=curves[moving],
            width=self._width,
            false=np.ascontiguousarray(self._false[moving]),
            others=self._log_priors + others @ np.log(ratios),
            true_others=others @ (1 - self._false / ratios),
            reactive=reactive,
            reactive_starts=labels[reactive].searchsorted(np.arange(len(linkage.parts) + 2)),
            yields=self._usual_yields,
            within_bodies=float(1 - across),
        )

    def _yields_at(self, lengths: Floats) -> Floats:
        return yield_at(lengths, self._halves) * yield_at(lengths, self.bounds, self._width)

    def _ratios(self, lengths: Floats) -> Floats:
        """Return (n_links, n_shares) likelihoods, against that of a pair drawn blindly."""
        true = self._yields_at(lengths) / self._in_reach
        ratios: Floats = self._false + (1 - self._false) * true[:, None]
        return ratios


def _reactive_rows(sequence: str, pairs: Ints, least_share: float) -> Ints:
    """List the residues that the links end on, or that are of a type they often do."""
    types = Counter(sequence[row] for row in pairs.ravel())
    usual = [types[letter] >= least_share * pairs.size for letter in sequence]
    rows = np.union1d(np.flatnonzero(usual), pairs)
    kept: Ints = rows[np.linspace(0, len(rows) - 1, min(len(rows), _MOST_REACTIVE)).astype(int)]
    return kept
