"""How well each residue of a protein is conserved among its close homologues."""

import numpy as np

from foldlink.core.arrays import Floats, Ints
from foldlink.core.sequence import GAP

# Homologues that are less alike than this often bind other partners, or bind in other ways.
_MIN_IDENTITY = 0.35
_MIN_ALIGNED = 30  # Residues. The identity of a shorter fragment may be chance.
_CLUSTER_IDENTITY = 0.8  # Sequences more alike than this share one weight.
_MOST_ROWS = 400
_HALF_RELIABLE = 4.0  # A column with so many effective sequences counts half.
_LEAST_SPREAD = 0.03  # Of the columns' entropies, so that the noise in a few is not blown up.


def conservation(msa: Ints) -> Floats:
    """Score each column of an alignment by its entropy, against that of the other columns.

    Args:
        msa: (depth, n_residues) as from `Alignment.encode`. The query comes first.

    Returns:
        (n_residues,) standard deviations by which each is more conserved than the average. They
        shrink towards 0 where there are few distinct homologues, and are 0 with none.
    """
    homologues = _close_homologues(msa)
    one_hot = np.eye(GAP + 1, GAP, dtype=np.float32)[homologues]
    flat = one_hot.reshape(len(homologues), -1)
    alike = flat @ flat.T > _CLUSTER_IDENTITY * flat.sum(axis=1, keepdims=True)
    counts = np.tensordot(1 / alike.sum(axis=1).clip(1), one_hot, 1)
    effective = counts.sum(axis=1)
    shares = counts / effective.clip(1e-9)[:, None]
    entropy = -(shares * np.log(shares.clip(1e-9))).sum(axis=1)
    reliability = effective / (effective + _HALF_RELIABLE)
    excess = np.average(entropy, weights=reliability + 1e-9) - entropy
    spread = np.sqrt(np.average(np.square(excess), weights=reliability + 1e-9))
    scores: Floats = reliability * excess / (spread + _LEAST_SPREAD)
    return scores


def _close_homologues(msa: Ints) -> Ints:
    """Return (n, n_residues) the query and an even sample of the rows that resemble it."""
    is_aligned = msa[1:] != GAP
    aligned, same = is_aligned.sum(axis=1), (is_aligned & (msa[1:] == msa[0])).sum(axis=1)
    is_long = aligned >= min(_MIN_ALIGNED, msa.shape[1] / 2)
    close = 1 + np.flatnonzero(is_long & (same >= _MIN_IDENTITY * aligned))
    step = max(-(-len(close) // _MOST_ROWS), 1)
    return msa[np.r_[0, close[::step]]]
