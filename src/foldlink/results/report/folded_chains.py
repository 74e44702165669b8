"""What the page plots of a folded chain: its MSA depth, and its predicted maps."""

import math
from collections.abc import Sequence
from typing import Any

import gemmi
import numpy as np

from foldlink.core.arrays import Floats
from foldlink.core.geometry import REACH
from foldlink.core.sequence import GAP
from foldlink.results.outcome import FoldedSubunit

_MAX_CELLS = 300  # Along a side of a map. In a longer chain, a cell pools several residues.


def folded_chain_data(chain: FoldedSubunit, models: Sequence[gemmi.Structure]) -> dict[str, Any]:
    """Describe a folded chain, with its Cβ atoms in each of the `models`, to 0.1 Å."""
    name, length = chain.structure[0][0].name, len(chain.maps)
    per_cell = math.ceil(length / _MAX_CELLS)
    starts = np.arange(0, length, per_cell)
    upper = np.triu_indices(len(starts), 1)

    def pooled(values: Floats, best: np.ufunc) -> Floats:
        cells: Floats = best.reduceat(best.reduceat(values, starts, axis=0), starts, axis=1)
        return cells[upper].astype(float)

    depth = (chain.alignment.encode() != GAP).sum(axis=0).tolist() if chain.alignment else None
    return {
        "chain": name,
        "depth": depth,
        "perCell": per_cell,
        "reach": REACH,
        # Both are the cells above the diagonal, row by row.
        "contacts": pooled(chain.maps, np.maximum).round(2).tolist(),
        "distances": pooled(chain.maps.T, np.minimum).clip(max=REACH).round(1).tolist(),
        "betaCarbons": [_beta_carbons(model[0][name]) for model in models],
    }


def _beta_carbons(chain: gemmi.Chain) -> list[list[float]]:
    atoms = (residue.find_atom("CB", "*") or residue.get_ca() for residue in chain)
    return [[round(x, 1) for x in atom.pos.tolist()] for atom in atoms]
