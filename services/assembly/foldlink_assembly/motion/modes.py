"""The soft ways in which a subunit can bend: the normal modes of an elastic network.

Springs join Cα atoms that are near each other (Atilgan et al. 2001), and short stretches of a chain
move as rigid blocks (Tama et al. 2000), which makes the problem small.
"""

import math

import numpy as np
from scipy import linalg, sparse
from scipy.spatial import KDTree

from foldlink.core.arrays import Floats
from foldlink.molecule.contact_network import runs
from foldlink_assembly.motion.trace import Trace

_CUTOFF = 12.0  # Å
_FADING = 8.0  # Å at which a spring has 1/e of the stiffness of the shortest.
_MOST_BLOCKS = 80
_LEAST_BLOCK = 6  # Residues
# Each residue is also held this weakly where it is, so that a loose tail is not all that is soft.
_FLOOR = 1e-4
_RIGID_MODES = 6


def soft_modes(trace: Trace, count: int) -> tuple[Floats, Floats]:
    """Find a subunit's softest bends.

    Returns:
        (n_modes, n_residues, 3) the move of each Cα atom for an RMSD of 1 Å, the softest first; and
        (n_modes,) each one's stiffness over that of the first. There are at most `count`.
    """
    ca = trace.ca
    pairs = KDTree(ca).query_pairs(_CUTOFF, output_type="ndarray")
    spans = ca[pairs[:, 1]] - ca[pairs[:, 0]]
    lengths = np.linalg.norm(spans, axis=1, keepdims=True).clip(1e-6)
    slopes = spans / lengths * np.exp(-0.5 * np.square(lengths / _FADING))
    columns = (3 * pairs[:, :, None] + np.arange(3)).ravel()
    stretches = sparse.csr_array(
        (np.hstack([-slopes, slopes]).ravel(), columns, 6 * np.arange(len(pairs) + 1)),
        shape=(len(pairs), ca.size),
    )
    blocks = _rigid_blocks(trace)
    reduced = stretches @ blocks
    last = min(_RIGID_MODES + count, blocks.shape[1]) - 1
    values, vectors = linalg.eigh((reduced.T @ reduced).toarray(), subset_by_index=(0, last))
    modes = (blocks @ vectors[:, _RIGID_MODES:]).T.reshape(-1, len(ca), 3) * math.sqrt(len(ca))
    stiffness = values[_RIGID_MODES:] + _FLOOR
    return modes, stiffness / stiffness[:1]


def _rigid_blocks(trace: Trace) -> sparse.csr_array:
    """Return (3 n_residues, n) orthonormal columns: the shifts and turns of each block."""
    size, bases = max(_LEAST_BLOCK, math.ceil(len(trace) / _MOST_BLOCKS)), []
    pieces = np.concatenate([[0], np.cumsum(~trace.network.is_bonded)])
    for start, stop, _ in runs(pieces):
        for ca in np.array_split(trace.ca[start:stop], max((stop - start) // size, 1)):
            turns = np.cross(np.eye(3)[:, None], ca - ca.mean(axis=0))
            shifts = np.broadcast_to(np.eye(3)[:, None], turns.shape)
            bases.append(linalg.orth(np.vstack([shifts, turns]).reshape(6, -1).T))
    return sparse.csr_array(sparse.block_diag(bases))
