"""Weighing the motions of a structure by its links and their strain."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import gemmi
import numpy as np

from foldlink.core.arrays import Floats
from foldlink.core.crosslinks import Link
from foldlink.core.structure import alpha_carbons
from foldlink_assembly.model.layout import Layout
from foldlink_assembly.motion.kernel.weights import Bodies, weigh
from foldlink_assembly.motion.linkage import Linkage, Shape
from foldlink_assembly.motion.links import InnerLinks
from foldlink_assembly.motion.strain import Strains
from foldlink_assembly.motion.tempering import Prior, Weigh, free_parts
from foldlink_assembly.motion.trace import Trace


class Hypothesis(NamedTuple):
    """That some parts have moved: (n, n_parts, 6) draws of how, and its log odds against none."""

    linkage: Linkage
    motions: Floats
    log_odds: float


class Weigher:
    """The evidence on the shape of one trace.

    Attributes:
        trace: The structure.
        rules: What motions cost.
        used: The crosslinks whose ends its rigid residues hold, in the order of `links`.
        links: The same as arrays. An end on a flexible segment is replaced by its anchor.
        weigh: Gives for a linkage the function that weighs its motions.
    """

    def __init__(self, trace: Trace, layout: Layout, anchored: dict[Link, Link]) -> None:
        self.trace, self.rules, self.used = trace, layout.parameters.moving, list(anchored)
        self.links = InnerLinks(trace, list(anchored.values()), layout.parameters)
        self.weigh = functools.lru_cache(maxsize=2)(self._bind)

    @classmethod
    def of(cls, trace: Trace, layout: Layout, links: Sequence[Link]) -> "Weigher | None":
        """Take the crosslinks of a layout's subunits. None if there are none."""
        holding = layout.holding(layout.domains)
        found = {
            link: own for link in links if not link.contact and (own := holding.anchored(link))
        }
        return cls(trace, layout, found) if found else None

    def terms(self, shape: Shape) -> tuple[float, float]:
        """Return a shape's strain in kT, and its links' log likelihood against random pairs."""
        strain, log_likelihood, _ = self.weigh(shape.linkage)(shape.motion[None])[0]
        return float(strain), float(log_likelihood)

    def lengths_in(self, model: gemmi.Structure) -> Floats:
        """Return the (n_links,) lengths in a model of the trace, Å."""
        ca = alpha_carbons(model)
        return self.links.lengths(np.array([ca[site] for site in self.trace.network.sites]))

    def log_weights(self, linkage: Linkage, motions: Floats) -> Floats:
        """Return (n,) the links' log likelihood less the strain, for (n, n_parts, 6) motions."""
        strain, log_likelihood, _ = self.weigh(linkage)(motions).T
        weights: Floats = log_likelihood - strain
        return weights

    def free(
        self, held: Hypothesis, linkage: Linkage, count: int, moves: int, rng: np.random.Generator
    ) -> Hypothesis:
        """Draw `count` motions of a linkage that has the parts of `held`, and then further ones."""
        motions, log_factor = free_parts(
            held.motions[rng.integers(len(held.motions), size=count)],
            Prior(linkage, self.rules),
            self.weigh(held.linkage),
            self.weigh(linkage),
            moves,
            self.rules.pull,
            rng,
        )
        prior = sum(part.log_odds for part in linkage.parts[len(held.linkage.parts) :])
        return Hypothesis(linkage, motions, held.log_odds + prior + log_factor)

    @functools.cached_property
    def _strains(self) -> Strains:
        return Strains(self.trace, self.rules)

    def _bind(self, linkage: Linkage) -> Weigh:
        bodies = Bodies(
            linkage.order, linkage.holders, linkage.pivots, linkage.labels, self.trace.ca
        )
        arrays = bodies, self._strains.of(linkage), self.links.arrays(linkage)
        at_rest = weigh(*arrays, np.zeros((1, len(linkage.parts), 6)))[0] * [1, 0, 0]
        return lambda motions: weigh(*arrays, motions) - at_rest
