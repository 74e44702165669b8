"""How `rank` tells conformers apart, and fits many models into one map."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Ranking:
    """When given models are different conformers, and when they share their places in a map."""

    # Å of Cα RMSD between two models of one protein, from which they are different conformers.
    distinct_from: float = 2.0
    # The same for a protein in two models of a complex whose interfaces are in question. Predictors
    # that agree on an interface differ by less in nine of ten pairs of data/predicted.
    distinct_in_complex_from: float = 4.0
    # Such models must also differ by this much in the log odds that experiments give them, which
    # is a factor of about 4.
    told_apart_from: float = 1.4
    # The log odds by which a shape that no model has trails the best of several conformers, which
    # leaves it 2%.
    none_behind: float = 4.0
    # The share of the links that the right conformer may violate together, as its domains sway.
    most_swaying: float = 0.1
    # A model takes its places in a map from one whose RMSD from it is under this share of the
    # resolution.
    same_in_map: float = 0.4
    # The most models that are searched for in a map. Any others take the places of the nearest.
    most_searched: int = 25
    # The best places of each, which are compared once the noise is known.
    places: int = 6
