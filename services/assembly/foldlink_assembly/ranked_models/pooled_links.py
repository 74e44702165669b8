"""Links within a protein, by the same likelihood as links between subunits.

A link is drawn from the reactive pairs that a conformer puts in reach. So a closed form, which
satisfies the links of an open one too, loses for the many pairs that it joins and no link reports.
"""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.distance import pdist

from foldlink.core.arrays import Floats
from foldlink.core.crosslinks import Link, Site
from foldlink_assembly.evidence.crosslinks import CrosslinkFit, Crosslinks
from foldlink_assembly.evidence.dependence import link_weights
from foldlink_assembly.evidence.predicted_models import MeasuredModel
from foldlink_assembly.parameters import Parameters


@dataclass(frozen=True, kw_only=True, eq=False)
class PooledLinks:
    """How the same links fit every model.

    Attributes:
        rows: Each link's place in `fit`.
        fit: Its poses are the models.
    """

    rows: Mapping[Link, int]
    fit: CrosslinkFit

    @classmethod
    def of(
        cls,
        models: Sequence[MeasuredModel],
        links: Sequence[Link],
        parameters: Parameters,
        *,
        across_subunits: bool,
    ) -> "PooledLinks | None":
        """Measure links in some models. None if there is none that they all can measure.

        Args:
            models: With the same residues, but for those that only some copies of a protein have.
            links: Distinct ones, as `canonical` gives them.
            parameters: How crosslinks arise.
            across_subunits: Whether pairs between subunits are among those that links are drawn
                from, and not only pairs within one.
        """
        lengths = _lengths(models, links)
        kept = np.isfinite(lengths).all(axis=0)
        if not kept.any():
            return None
        first = models[0]
        rows = {link: row for row, link in enumerate(itertools.compress(links, kept.flat))}
        present = [
            link._replace(pairs=tuple(p for p in link.pairs if first.alpha_carbons.keys() >= {*p}))
            for link in rows
        ]
        term = Crosslinks.between(first.bodies, present, parameters)
        # A body's shape is in question here, so a link that it satisfies by itself counts too.
        weights = link_weights(present, parameters.fitted.yields, parameters.crosslinks.near_within)
        term = replace(
            term, direct=np.ones(len(rows), bool), bounds=term.bounds._replace(weights=weights)
        )
        sites = [list(body.sites) for body in first.bodies]
        groups = [
            [own[row] for row in reactive]
            for own, reactive in zip(sites, term.reactive_rows(first.bodies), strict=True)
        ]
        if across_subunits:
            groups = [[site for group in groups for site in group]]
        fit = term.fit(first.poses)
        pairs = np.array([_count_pairs(model, groups, len(fit.any_pairs)) for model in models])
        return cls(rows=rows, fit=replace(fit, lengths=lengths[:, kept], pairs=pairs))


def _lengths(models: Sequence[MeasuredModel], links: Sequence[Link]) -> Floats:
    """Return (n_models, n_links) Å, less their slack; NaN where a model has no candidate.

    A residue has one slack in all the models, or the least sure of them would fit best.
    """
    if not links:
        return np.empty((len(models), 0))
    ends = [site for link in links for pair in link.pairs for site in pair]
    place_of = {site: place for place, site in enumerate(dict.fromkeys(ends))}
    points = np.full((len(models), len(place_of), 3), np.nan)
    slack = np.zeros(len(place_of))
    for own, model in zip(points, models, strict=True):
        for body in model.bodies:
            sites = body.sites.keys() & place_of.keys()
            places, rows = [place_of[s] for s in sites], [body.sites[s] for s in sites]
            own[places] = body.ca[rows] + body.centre
            slack[places] += body.slack[rows] / len(models)
    first, second = np.reshape([place_of[site] for site in ends], (-1, 2)).T
    starts = np.cumsum([0, *(len(link.pairs) for link in links[:-1])])
    spans = (np.linalg.norm(own[first] - own[second], axis=1) for own in points)
    loose = slack[first] + slack[second]
    return np.array([np.fmin.reduceat((own - loose).clip(0), starts) for own in spans])


def _count_pairs(model: MeasuredModel, groups: Sequence[Sequence[Site]], n_bins: int) -> Floats:
    """Return (n_bins,) counts of the pairs within each group of residues, by whole Å."""
    ca, counts = model.alpha_carbons, np.zeros(n_bins)
    for group in groups:
        lengths = pdist(np.reshape([ca[site] for site in group if site in ca], (-1, 3)))
        counts += np.bincount(lengths.astype(int).clip(max=n_bins - 1), minlength=n_bins)
    return counts
