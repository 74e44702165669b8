"""Where homologues cover a query unevenly, as they do when its domains also occur apart."""

import itertools
import re

import numpy as np

from foldlink.core.arrays import Bools, Ints
from foldlink.core.sequence import GAP

Region = tuple[int, int]  # The index of its first column, and of the one after its last.

# A column is shallow if it has under this share of the deepest column's homologues.
_SHALLOW_SHARE = 0.1
_MIN_DEEPEST_COLUMN = 10  # With fewer homologues, no column counts as shallow.
_MIN_REGION_RESIDUES = 40
_MAX_REGIONS = 3


def shallow_regions(msa: Ints) -> list[Region]:
    """Find the longest runs of columns that few homologues cover.

    Args:
        msa: (depth, n_residues) as from `Alignment.encode`.

    Returns:
        Up to three regions, in the sequence's order.
    """
    return _shallow_runs(msa[1:] != GAP)


def domains_of(msa: Ints) -> list[Region]:
    """Cut a query where few homologues reach across from one part to the next.

    That sets apart a shallow region, also once it has been filled with hits of its own.

    Args:
        msa: (depth, n_residues) as from `Alignment.encode`.

    Returns:
        The parts of at least 40 residues, in order; none if the query is covered evenly.
    """
    covered = msa[1:] != GAP
    deepest = covered.sum(axis=0).argmax()
    apart = _shallow_runs(covered[covered[:, deepest]])
    if not apart:
        return []
    domains = []
    for start, stop in itertools.pairwise(sorted({0, *itertools.chain(*apart), msa.shape[1]})):
        # A region may itself hold domains that share no homologues.
        inner = domains_of(msa[:, start:stop]) if (start, stop) in apart else []
        domains += [(start + a, start + b) for a, b in inner] or [(start, stop)]
    return [(start, stop) for start, stop in domains if stop - start >= _MIN_REGION_RESIDUES]


def _shallow_runs(covered: Bools) -> list[Region]:
    depths = covered.sum(axis=0)
    if depths.max() < _MIN_DEEPEST_COLUMN:
        return []
    is_shallow = (depths < _SHALLOW_SHARE * depths.max()).astype(np.uint8).tobytes()
    runs = re.finditer(b"\x01{%d,}" % _MIN_REGION_RESIDUES, is_shallow)
    longest = sorted(runs, key=lambda run: -len(run[0]))[:_MAX_REGIONS]
    return sorted(run.span() for run in longest)
