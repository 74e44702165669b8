"""How likely a model makes a map and some links, in ways that compare between numbers of copies.

A model's own terms order poses of the same subunits. Its interfaces score better the more it has,
its links are judged against a complex of its own size, and its map within a mask of that size.
Here the data, and the chance that they are judged against, are the same whatever the model holds.
"""

import math
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from foldlink.core.em_map import EmMapFiles
from foldlink.formats.em_maps.extent import find_extent
from foldlink.formats.mrc import read_mrc
from foldlink.results.links import ModelLink
from foldlink.results.outcome import Outcome

_FALSE_SHARE = 0.1  # Of the links between subunits. Chosen.
_BEST_CORRELATION = 0.98  # No model is exact, however clean the map. Chosen.


def map_log_likelihood(files: EmMapFiles, resolution: float) -> tuple[float, float]:
    """Weigh a map against an empty one, by its Fourier shell correlation with a model.

    Each shell is the model's times a factor, plus Gaussian noise. The mask is that of the map's own
    density, and the model is not masked, so what it puts outside counts against it.

    Args:
        files: The map, and the map less the model's density.
        resolution: The shortest wavelength that counts, Å.

    Returns:
        The log likelihood, and the number of independent elements that it is a sum over.
    """
    from scipy import fft, ndimage  # Slow to import.

    (values, _, spacing), (left, _, _) = map(read_mrc, files)
    occupied = find_extent(values, spacing, resolution).occupied
    mask = ndimage.gaussian_filter(occupied.astype(float), 1.0)
    solvent = 0.0 if occupied.all() else np.median(values[~occupied])
    ours, theirs = fft.fftn(mask * (values - solvent)), fft.fftn((values - left).astype(float))
    along = np.ix_(*(fft.fftfreq(n, spacing) for n in values.shape))
    wavenumbers = np.sqrt(sum(np.square(own) for own in along))
    used = (wavenumbers > 0) & (wavenumbers <= 1 / resolution)
    shells = np.ceil(wavenumbers[used] * spacing * min(values.shape)).astype(int)
    cross, own_power, model_power = (
        np.bincount(shells, (first[used] * second[used].conj()).real)
        for first, second in ((ours, theirs), (ours, ours), (theirs, theirs))
    )
    correlations = cross / np.sqrt(own_power * model_power).clip(1e-300)
    elements = np.bincount(shells) * occupied.mean()
    losses = np.log1p(-np.square(correlations.clip(0, _BEST_CORRELATION)))
    return float(-elements @ losses / 2), float(elements.sum())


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
