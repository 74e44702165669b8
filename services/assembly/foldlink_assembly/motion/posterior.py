"""Shapes that are drawn from a posterior: their middle, their spread and their clusters."""

import functools
import math
from collections.abc import Sequence

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax

from foldlink.core.arrays import Floats, Ints
from foldlink.core.superposition import laid_on
from foldlink_assembly.motion.linkage import Shape
from foldlink_assembly.motion.weigher import Hypothesis, Weigher

_DRAWS = 800
_CENTRING_STEPS = np.geomspace(0.4, 0.08, 8)  # As shares of the difference of two draws.
_CENTRING_DRAWS = 100  # For each step.
_USUAL_FROM = 0.4  # The quantile of the draws' weights.
_MOST_COMPARED = 150  # Residues that stand for all in an RMSD.


class Posterior:
    """Shapes of one trace, each as likely as the others."""

    def __init__(self, shapes: Sequence[Shape]) -> None:
        self.shapes = shapes

    @classmethod
    def of(cls, hypotheses: Sequence[Hypothesis], rng: np.random.Generator) -> "Posterior":
        """Draw from some hypotheses by their odds."""
        counts = rng.multinomial(_DRAWS, softmax([one.log_odds for one in hypotheses]))
        return cls(
            [
                Shape(one.linkage, one.motions[k % len(one.motions)])
                for one, count in zip(hypotheses, counts, strict=True)
                for k in rng.permutation(max(count, len(one.motions)))[:count]
            ]
        )

    def middle(self) -> Shape:
        """Return the shape that is nearest to their mean, and so has the least expected error."""
        return self.shapes[self._nearest_to_mean(self._points)]

    def centred(self, weigher: Weigher, rng: np.random.Generator) -> Shape:
        """Take the middle shape nearer still to the mean, while it stays as likely as a usual draw.

        With six freedoms for each part, even the nearest of hundreds of draws is well off the mean.
        """
        best = self.middle()
        linkage = best.linkage
        draws = np.array([shape.motion for shape in self.shapes if shape.linkage is linkage])
        least = np.quantile(weigher.log_weights(linkage, draws), _USUAL_FROM)
        for size in _CENTRING_STEPS:
            first, second = draws[rng.integers(len(draws), size=(2, _CENTRING_DRAWS))]
            tried = best.motion + size * (first - second)
            usual = tried[weigher.log_weights(linkage, tried) >= least]
            shapes = [best, *(Shape(linkage, motion) for motion in usual)]
            best = shapes[self._nearest_to_mean(_coordinates(shapes))]
        return best

    def rmsds(self, shape: Shape) -> Floats:
        """Return (n_shapes,) each one's Cα RMSD from another shape, Å."""
        distances: Floats = np.linalg.norm(self._points - _coordinates([shape]), axis=1)
        return distances

    def spread(self, shape: Shape, rows: Ints, still: Ints) -> float:
        """Return the RMSD of some residues from a shape in Å, when others are superposed."""
        some = [own[:: math.ceil(len(own) / _MOST_COMPARED)] for own in (rows, still)]
        weights = np.repeat([0.0, 1.0], list(map(len, some)))
        fixed = shape.ca[np.concatenate(some)]
        errors = laid_on(_positions(self.shapes, np.concatenate(some)), fixed, weights) - fixed
        return float(np.sqrt(np.square(errors[:, weights == 0]).sum(axis=-1).mean()))

    def others(self, best: Shape, within: float, least_share: float) -> list[tuple[Shape, float]]:
        """Cover the shapes that are not within some Å of the best, and give each cover's share."""
        is_open, found = self.rmsds(best) > within, []
        distances = cdist(self._points, self._points)
        while is_open.mean() >= least_share:
            rows = np.flatnonzero(is_open)
            among = distances[np.ix_(rows, rows)]
            centre = rows[(1 - np.square(among / within)).clip(0).sum(axis=1).argmax()]
            taken = is_open & (distances[centre] <= within)
            if taken.mean() < least_share:
                break
            found.append((self.shapes[centre], float(taken.mean())))
            is_open &= ~taken
        return sorted(found, key=lambda one: -one[1])

    def _nearest_to_mean(self, points: Floats) -> int:
        return int(np.square(points - self._points.mean(axis=0)).sum(axis=1).argmin())

    @functools.cached_property
    def _points(self) -> Floats:
        return _coordinates(self.shapes)


def _positions(shapes: Sequence[Shape], rows: Ints) -> Floats:
    """Return (n_shapes, n_rows, 3) some Cα atoms, Å."""
    found = np.empty((len(shapes), len(rows), 3))
    for linkage in dict.fromkeys(shape.linkage for shape in shapes):
        own = [k for k, shape in enumerate(shapes) if shape.linkage is linkage]
        found[own] = linkage.positions(np.array([shapes[k].motion for k in own]), rows)
    return found


def _coordinates(shapes: Sequence[Shape]) -> Floats:
    """Return (n_shapes, n) numbers whose Euclidean distances are about the Cα RMSDs, Å."""
    ca = shapes[0].linkage.trace.ca
    rows = np.arange(0, len(ca), math.ceil(len(ca) / _MOST_COMPARED))
    laid = laid_on(_positions(shapes, rows), ca[rows], np.ones(len(rows)))
    return laid.reshape(len(shapes), -1) / math.sqrt(len(rows))
