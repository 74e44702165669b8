"""How likely a model makes some links, in a way that compares between numbers of copies.

A model's own term judges its links against a complex of its own size. Here the links, and the
chance that they are judged against, are the same whatever the model holds.
"""

import math
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from foldlink.results.links import ModelLink
from foldlink.results.outcome import Outcome

_FALSE_SHARE = 0.1  # Of the links between subunits. Chosen.


def link_log_likelihood(
    outcome: Outcome, satisfied: Sequence[ModelLink], n_links: int, letters: Collection[str]
) -> float:
    """Weigh links against ones drawn blindly. A true one is any pair that model 1 has in reach.

    Args:
        outcome: It has the model.
        satisfied: The links that the model satisfies between two subunits.
        n_links: Those and the others.
        letters: The kinds of residue that can be linked.
    """
    total = (n_links - len(satisfied)) * math.log(_FALSE_SHARE)
    for bound, count in Counter(round(found.link.max_distance) for found in satisfied).items():
        in_reach = _share_in_reach(outcome, letters, bound)
        total += count * math.log(_FALSE_SHARE + (1 - _FALSE_SHARE) / in_reach)
    return total


def _share_in_reach(outcome: Outcome, letters: Collection[str], bound: float) -> float:
    """Of the pairs of linkable residues that need two subunits, find the share that model 1 joins.

    A table cannot tell copies apart, so a pair counts once, whichever copies it is between.
    """
    from scipy.spatial import KDTree  # Slow to import.

    ca, numbers = outcome.alpha_carbons[0], dict[tuple[int, int], int]()
    points, owners, residues = [], [], []
    for place, unit in enumerate(outcome.plan.subunits):
        own_letters = (letter for chain in unit.chains for letter in chain.sequence)
        for row, (site, letter) in enumerate(zip(unit.sites, own_letters, strict=True)):
            if letter in letters:
                number = numbers.setdefault((place - unit.copy, row), len(numbers))
                if site in ca:
                    points.append(ca[site])
                    owners.append(place)
                    residues.append(number)
    near = KDTree(np.reshape(points, (-1, 3))).query_pairs(bound, output_type="ndarray")
    pairs = np.sort(np.array(residues, int)[near], axis=1) @ [len(numbers), 1]
    is_within = np.equal(*np.array(owners, int)[near].T)
    within = np.unique(pairs[is_within])
    n_joined = len(np.setdiff1d(pairs[~is_within], within))
    # One is added to both, since a tethered link may be satisfied where no pair is in reach.
    return (n_joined + 1) / (math.comb(len(numbers) + 1, 2) - len(within) + 1)
