"""Refinement by iterative hybridization (Park et al. 2018), under the predicted restraints.

A pool of decoys is improved in rounds. This module makes the start of each hybrid, which an engine
then minimizes; `foldlink.plan.decoys.choose_pool` decides which hybrids join the pool.
"""

from collections.abc import Sequence

import numpy as np

from foldlink.core.arrays import Floats
from foldlink.core.superposition import lddt
from foldlink.molecule.internal import backbone_torsions
from foldlink.molecule.residues import Atom
from foldlink_folding.protocol import Target
from foldlink_folding.starts import TorsionSampler

_MIN_SEGMENT = 5  # Residues taken from the second parent; at most a third of the chain.
_PERTURBED_SEGMENTS = 2
_PERTURBED_FLANK = 2  # Residues on either side of a doubtful one that are drawn again with it.
_MIN_DOUBT = 0.01  # In lDDT, so that a pool that agrees everywhere is still perturbed.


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
