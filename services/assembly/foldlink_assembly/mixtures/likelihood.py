"""How likely some crosslinks are if each is false, or comes from one of several states.

It is the model of `evidence.crosslinks`, over the Cα atoms of finished models. So it needs to know
nothing of how a state was made, by docking or by a hinge.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import gemmi
import numpy as np
from scipy.spatial.distance import pdist
from scipy.special import logsumexp

from foldlink.core.arrays import Bools, Floats
from foldlink.core.crosslinks import Link, is_satisfied
from foldlink.core.structure import alpha_carbons, amino_acids
from foldlink_assembly.evidence.crosslinks import PAIR_LENGTHS, curves_of
from foldlink_assembly.evidence.dependence import link_weights
from foldlink_assembly.evidence.yields import false_probabilities, yield_at
from foldlink_assembly.parameters import Parameters


def weights_of(links: Sequence[Link], parameters: Parameters) -> Floats:
    """Return (n_links,) what each counts for. Only links with both ends near each other share it.

    Those on one residue err together in length, but each says by itself which state it is from.
    """
    yields = replace(parameters.fitted.yields, shared_end=0.0)
    return link_weights(links, yields, parameters.crosslinks.near_within)


class Measured(NamedTuple):
    """Some links in one state.

    Attributes:
        lengths: (n_links,) less any slack, Å.
        satisfied: (n_links,) whether each is within its bound.
        ratios: (n_curves, n_links) its likelihood as a true link, against that of a random pair.
    """

    lengths: Floats
    satisfied: Bools
    ratios: Floats


class MixtureFit(NamedTuple):
    """How well some states explain the links together."""

    log_likelihood: float
    shares: Floats  # (n_states,) of the true links.


class MixtureLikelihood:
    """Weighs sets of states by the same crosslinks.

    Args:
        links: The crosslinks, without contacts.
        subunit_of: For each chain's name, the place of its subunit.
        parameters: They hold the reagents' yields.
    """

    def __init__(
        self, links: Sequence[Link], subunit_of: Mapping[str, int], parameters: Parameters
    ) -> None:
        model, yields = parameters.crosslinks, parameters.fitted.yields
        self._links, self._subunit_of, self._parameters = links, subunit_of, parameters
        self._curves, between_priors = curves_of(links, parameters)
        self._false = false_probabilities(links, model.false_shares, yields, model)
        self._between = np.array([link.joins(subunit_of) for link in links])
        # Links between subunits are more often false than those within, so are a table apart.
        sources = [(link.file, link.reagent, link.joins(subunit_of)) for link in links]
        _, firsts, self._tables = np.unique(sources, True, True, axis=0)
        within_priors = between_priors + np.log(
            np.divide(parameters.moving.false_share_priors, yields.false_share_priors)
        )
        # (n_curves, n_false_shares, n_tables)
        self._log_priors = np.where(
            self._between[firsts], between_priors[..., None], within_priors[..., None]
        )
        self._weights = weights_of(links, parameters)

    def measure(self, structure: gemmi.Structure) -> Measured:
        """Measure the links in one state. One on a subunit that it lacks is violated."""
        ca, model = alpha_carbons(structure), self._parameters.crosslinks
        found = (link.length(ca) for link in self._links)
        lengths = np.array([PAIR_LENGTHS[-1] if length is None else length for length in found])
        pairs, ratios = self._reactive_pairs(structure), []
        for halves, width, _ in self._curves:
            distinct, which = np.unique(halves, return_inverse=True)
            in_reach = pairs @ yield_at(PAIR_LENGTHS[:, None], distinct, width) + model.unseen_pairs
            in_reach /= pairs.sum(axis=1, keepdims=True) + model.unseen_pairs
            ratios.append(yield_at(lengths, halves, width) / in_reach[1 * self._between, which])
        return Measured(
            satisfied=is_satisfied(lengths, np.array([link.max_distance for link in self._links])),
            lengths=lengths,
            ratios=np.array(ratios),
        )

    def fit(self, states: Sequence[Measured]) -> MixtureFit:
        """Find the states' shares of the links by expectation maximization."""
        ratios = np.stack([state.ratios for state in states], axis=-1)[:, None]
        counted = np.eye(self._tables.max() + 1)[self._tables] * self._weights[:, None]
        shares = np.full(len(states), 1 / len(states))
        for _ in range(self._parameters.mixtures.share_rounds if states[1:] else 1):
            # (n_curves, n_false_shares, n_links, n_states)
            true = (1 - self._false[..., None]) * shares * ratios
            either = self._false + true.sum(axis=-1)
            joint = np.log(either) @ counted + self._log_priors
            by_table = logsumexp(joint, axis=(0, 1))
            posterior = np.exp(joint - by_table) @ counted.T
            links_from = np.einsum("cfl,cfls->s", posterior / either, true)
            shares = links_from / links_from.sum()
        return MixtureFit(float(by_table.sum()), shares)

    def _reactive_pairs(self, structure: gemmi.Structure) -> Floats:
        """Return (2, n_bins) counts of reactive pairs by whole Å: within subunits, and between."""
        residues = dict(amino_acids(structure))
        ends = [site for link in self._links for site in link.pairs[0] if site in residues]
        # Every residue of their types: the linked ones alone would be chosen for being in reach.
        types = {residues[site].name for site in ends}
        sites = [site for site, residue in residues.items() if residue.name in types]
        sites = sites[:: math.ceil(len(sites) / self._parameters.mixtures.most_reactive)]
        points = np.array([residues[site].get_ca().pos.tolist() for site in sites])
        bins = pdist(points).astype(int).clip(max=len(PAIR_LENGTHS) - 1)
        between = pdist([[self._subunit_of[site.chain]] for site in sites]) > 0
        counts = [
            np.bincount(bins[own], minlength=len(PAIR_LENGTHS)) for own in (~between, between)
        ]
        return np.array(counts, float)
