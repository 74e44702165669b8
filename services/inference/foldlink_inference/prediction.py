"""Choosing among alignments, and predicting a long chain in crops."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from foldlink.core.arrays import Ints
from foldlink.core.geometry import BINS, Geometry
from foldlink.core.inference import InferenceOptions, MsaScore
from foldlink.core.progress import Progress
from foldlink.core.sequence import GAP
from foldlink_inference.ensemble import Ensemble, Prediction

_OVERLAP = 0.25  # Of two windows in a row.


@dataclass(frozen=True, kw_only=True)
class Selection:
    """As the fields of GeometryPrediction."""

    geometry: Geometry
    networks: int
    chosen: MsaScore
    scores: tuple[MsaScore, ...]


def select(
    ensemble: Ensemble, msas: Mapping[int, Ints], options: InferenceOptions, progress: Progress
) -> Selection:
    """Predict from the MSA whose likeliest contacts are likeliest (Yang et al. 2020).

    Args:
        ensemble: The networks.
        msas: Each (depth, n_residues) as from `Alignment.encode`, under the index for its score.
        options: The effort says how many networks score every MSA. The rest run on the best alone.
        progress: Takes reports, and can cancel the work.
    """
    effort, crop = options.effort, options.crop
    n_networks = 1 if effort.one_network else len(ensemble)
    n_scoring = n_networks if effort.whole_ensemble_selects or len(msas) == 1 else 1
    scores: list[MsaScore] = []
    for number, (index, msa) in enumerate(msas.items(), start=1):
        label = f"alignment {number} of {len(msas)}" if len(msas) > 1 else ""
        found = predict(ensemble, msa, range(n_scoring), crop, progress.within(label))
        score = MsaScore(
            index=index,
            depth=len(msa),
            neff=found.neff,
            contact_probability=found.geometry.contact_probability(),
        )
        if all(score.contact_probability > other.contact_probability for other in scores):
            chosen, best = score, found.geometry
        scores.append(score)
        del found  # Only the best geometry stays in memory during the next prediction.
    if n_networks > n_scoring:
        rest = predict(ensemble, msas[chosen.index], range(n_scoring, n_networks), crop, progress)
        for mean, others in ((getattr(best, key), getattr(rest.geometry, key)) for key in BINS):
            mean *= n_scoring / n_networks
            others *= 1 - n_scoring / n_networks
            mean += others
    return Selection(geometry=best, networks=n_networks, chosen=chosen, scores=tuple(scores))


def predict(
    ensemble: Ensemble, msa: Ints, members: range, crop: int, progress: Progress
) -> Prediction:
    """Predict from one MSA, whole or in crops.

    Args:
        ensemble: The networks.
        msa: (depth, n_residues) as from `Alignment.encode`.
        members: Which networks to average.
        crop: A longer chain is predicted in pieces of at most this many residues; 0 for never.
        progress: Takes reports, and can cancel the work.

    Returns:
        The geometry and Neff. Both are averaged over the crops, if there are any.
    """
    length = msa.shape[1]
    if not 0 < crop < length:
        return ensemble.predict(msa, members, progress)
    sums = {key: np.zeros((length, length, n), np.float32) for key, n in BINS.items()}
    totals, neffs = np.zeros((length, length, 1), np.float32), []
    pieces = crops(length, crop)
    for k, columns in enumerate(pieces):
        part = msa[:, columns]
        part = part[(part != GAP).any(axis=1) | (np.arange(len(part)) == 0)]
        found = ensemble.predict(part, members, progress.within(f"crop {k + 1} of {len(pieces)}"))
        pairs = np.ix_(columns, columns)
        for key, total in sums.items():
            total[pairs] += getattr(found.geometry, key)
        totals[pairs] += 1
        neffs.append(found.neff)
    for total in sums.values():
        total /= totals
    return Prediction(Geometry(**sums), float(np.mean(neffs)))


def crops(length: int, size: int) -> list[Ints]:
    """Cut a chain of `length` residues so that every pair of them is in some crop.

    Returns:
        For each crop, at most `size` ascending column indices: two windows joined.
    """
    width = size // 2
    count = math.ceil((length - width) / (width * (1 - _OVERLAP))) + 1
    windows = [
        start + np.arange(width) for start in np.linspace(0, length - width, count, dtype=int)
    ]
    return [np.union1d(*pair) for pair in itertools.combinations(windows, 2)]
