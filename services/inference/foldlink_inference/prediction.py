"""Choosing among alignments, and predicting a long chain in crops."""

import itertools
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from foldlink.core.arrays import Ints
from foldlink.core.effort import Effort
from foldlink.core.geometry import BINS, Geometry
from foldlink.core.progress import Progress
from foldlink.core.sequence import GAP
from foldlink_inference.ensemble import Ensemble, Prediction

_OVERLAP = 0.25  # Of two windows in a row.


class Score(NamedTuple):
    effective_rows: float
    contact_probability: float


@dataclass(frozen=True, kw_only=True)
class Selection:
    geometry: Geometry
    networks: int
    chosen: int
    scores: list[Score]


def select(
    ensemble: Ensemble, alignments: list[Ints], effort: Effort, crop: int, progress: Progress
) -> Selection:
    """Keep the alignment whose likeliest contacts are likeliest (Yang et al. 2020)."""
    count = 1 if effort.one_network else len(ensemble)
    judges = count if effort.whole_ensemble_selects or len(alignments) == 1 else 1
    scores: list[Score] = []
    for k, codes in enumerate(alignments):
        label = f"alignment {k + 1} of {len(alignments)}" * (len(alignments) > 1)
        found = predict(ensemble, codes, range(judges), crop, progress.within(label))
        scores.append(Score(found.effective_rows, found.geometry.contact_probability()))
        if all(scores[k].contact_probability > other.contact_probability for other in scores[:k]):
            chosen, best = k, found.geometry
        del found
    if count > judges:
        rest = predict(ensemble, alignments[chosen], range(judges, count), crop, progress).geometry
        for mean, others in ((getattr(best, key), getattr(rest, key)) for key in BINS):
            mean *= judges / count
            others *= 1 - judges / count
            mean += others
    return Selection(geometry=best, networks=count, chosen=chosen, scores=scores)


def predict(
    ensemble: Ensemble, codes: Ints, members: range, crop: int, progress: Progress
) -> Prediction:
    """With a `crop` below the length, average over crops that each join two windows of columns."""
    length = codes.shape[1]
    if not 0 < crop < length:
        return ensemble.predict(codes, members, progress)
    sums = {key: np.zeros((length, length, n), np.float32) for key, n in BINS.items()}
    totals, depths = np.zeros((length, length, 1), np.float32), []
    pieces = crops(length, crop)
    for k, columns in enumerate(pieces):
        part = codes[:, columns]
        part = part[(part != GAP).any(axis=1) | (np.arange(len(part)) == 0)]
        found = ensemble.predict(part, members, progress.within(f"crop {k + 1} of {len(pieces)}"))
        pairs = np.ix_(columns, columns)
        for key, total in sums.items():
            total[pairs] += getattr(found.geometry, key)
        totals[pairs] += 1
        depths.append(found.effective_rows)
    for total in sums.values():
        total /= totals
    return Prediction(Geometry(**sums), float(np.mean(depths)))


def crops(length: int, size: int) -> list[Ints]:
    """List sets of at most `size` columns, such that every pair of residues is in one."""
    width = size // 2
    count = math.ceil((length - width) / (width * (1 - _OVERLAP))) + 1
    windows = [
        start + np.arange(width) for start in np.linspace(0, length - width, count, dtype=int)
    ]
    return [np.union1d(*pair) for pair in itertools.combinations(windows, 2)]
