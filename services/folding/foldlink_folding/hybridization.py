"""Refinement by iterative hybridization (Park et al. 2018), under the predicted restraints.

A pool of decoys is improved in rounds. This module makes the start of each hybrid, which an engine
then minimizes; `foldlink.plan.decoys.choose_pool` decides which hybrids join the pool.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from foldlink.core.arrays import Floats
from foldlink.core.geometry import DISTANCE_CENTRES, Geometry
from foldlink.core.superposition import lddt
from foldlink.molecule.internal import ORIGIN, backbone_torsions, frames_of
from foldlink.molecule.residues import Atom
from foldlink_folding.protocol import Target
from foldlink_folding.starts import TorsionSampler

_MIN_SEGMENT = 5  # Residues taken from the second parent; at most a third of the chain.
_PERTURBED_SEGMENTS = 2
_PERTURBED_FLANK = 2  # Residues on either side of a doubtful one that are drawn again with it.
_MIN_DOUBT = 0.01  # In lDDT, so that a pool that agrees everywhere is still perturbed.
_CONSENSUS_WIDTH = 1.0  # Å. Distances in the pool that differ by about this much are averaged.
_CONSENSUS_FLOOR = 1e-3  # Of the peak. A distance that no decoy has is not forbidden.


class Hybridizer:
    """Proposes torsions to minimize, from a pool of decoys.

    Args:
        target: The chain.
        pool: Each (n_residues, 3 or more, 3) N, CA and C in Å, best first.
    """

    def __init__(self, target: Target, pool: Sequence[Floats]) -> None:
        self._torsions = [backbone_torsions(backbone) for backbone in pool]
        self._sampler = TorsionSampler(target.geometry, target.names, target.restraints)
        best = pool[0][:, Atom.CA]
        agreement = np.mean([lddt(backbone[:, Atom.CA], best) for backbone in pool], axis=0)
        doubt = 1 - agreement + _MIN_DOUBT
        self._doubt = doubt / doubt.sum()

    def propose(self, rng: np.random.Generator) -> Floats:
        """Give one decoy a segment of another, and draw new torsions where the pool disagrees.

        Returns:
            (n_residues, 3) phi, psi and omega, radians.
        """
        size, length = len(self._torsions), len(self._doubt)
        first = int(size * rng.random() ** 2)  # The better decoys have more offspring.
        second = (first + rng.integers(1, max(size, 2))) % size
        torsions = self._torsions[first].copy()
        width = min(int(rng.integers(_MIN_SEGMENT, max(length // 3, _MIN_SEGMENT) + 1)), length)
        start = rng.integers(length - width + 1)
        torsions[start : start + width] = self._torsions[second][start : start + width]
        fresh = self._sampler.draw(rng)
        for centre in rng.choice(length, _PERTURBED_SEGMENTS, p=self._doubt):
            segment = slice(max(centre - _PERTURBED_FLANK, 0), centre + _PERTURBED_FLANK + 1)
            torsions[segment] = fresh[segment]
        return torsions


def with_consensus(geometry: Geometry, pool: Sequence[Floats]) -> Geometry:
    """Narrow each predicted distance to those that the pool's decoys have.

    A model that is relaxed under the result lies near the mean of the decoys that resemble it,
    which is more accurate than one of them. Decoys that differ stay apart, each on its own peak.

    Args:
        geometry: The prediction.
        pool: Each (n_residues, 3 or more, 3) N, CA and C, Å.
    """
    cb = np.array([frames_of(backbone)[:, ORIGIN] for backbone in pool])
    narrowed = geometry.dist.copy()
    for i, row in enumerate(narrowed[..., 1:]):
        distances = np.linalg.norm(cb - cb[:, i, None], axis=-1)  # (n_decoys, n_residues)
        offsets = (distances[..., None] - DISTANCE_CENTRES) / _CONSENSUS_WIDTH
        weighted = row * (np.exp(-0.5 * offsets**2).mean(axis=0) + _CONSENSUS_FLOOR)
        # A pair keeps its probability of contact, and so its place among the restraints.
        total = np.maximum(weighted.sum(axis=1, keepdims=True), 1e-12)
        row[:] = weighted * (row.sum(axis=1, keepdims=True) / total)
    return replace(geometry, dist=narrowed)
