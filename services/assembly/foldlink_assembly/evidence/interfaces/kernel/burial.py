"""How far atoms are hidden from water: by their own body, and by a partner."""

import math

import numpy as np

from foldlink.core.arrays import Floats, Ints
from foldlink.core.compiled import compiled, dot, get, inlined, minus
from foldlink_assembly.kernel.contacts import CHARGE, PRESENCE, Cells, list_neighbours
from foldlink_assembly.kernel.energy import placed

# Columns of what `cover_atoms` adds up for each atom, as smooth counts of the partner's atoms.
NEARBY = 0
COUNTERIONS = 1
_NEARBY_FADES = (3.5, 7.0)  # Å; no further than `Cells.near` reaches
_COUNTERION_FADES = (4.0, 5.0)  # Å


@compiled
def exposed_shares(atoms: Floats, pairs: Ints, directions: Floats, radius: float) -> Floats:
    """Measure each atom's solvent-accessible surface, after Shrake and Rupley 1973.

    Args:
        atoms: (n_atoms, 3) Å.
        pairs: (n_pairs, 2) those within twice the radius.
        directions: (n, 3) unit vectors, spread evenly.
        radius: Of an atom and a water molecule together, Å.

    Returns:
        (n_atoms,) the share of each one's sphere that no other covers.
    """
    free = np.ones((len(atoms), len(directions)), np.bool_)
    for pair in range(len(pairs)):
        first, second = pairs[pair, 0], pairs[pair, 1]
        span = minus(get(atoms, second), get(atoms, first))
        rim = dot(span, span) / (2 * radius)
        for k in range(len(directions)):
            along = dot(get(directions, k), span)
            free[first, k] &= along < rim
            free[second, k] &= -along < rim
    shares: Floats = free.sum(axis=1) / len(directions)
    return shares


@inlined
def _fading(distance: float, fades: tuple[float, float]) -> float:
    share = min(max((fades[1] - distance) / (fades[1] - fades[0]), 0.0), 1.0)
    return share * share * (3 - 2 * share)


@compiled
def cover_atoms(
    receptor: Cells, ligand: Cells, transforms: Floats, on_receptor: Floats, on_ligand: Floats
) -> None:
    """Count for each atom of two bodies the atoms of the other that are around it.

    Args:
        receptor: The body that stays at the origin.
        ligand: The body that is moved.
        transforms: (n, 3, 4) places of the ligand.
        on_receptor: (n, n_receptor_atoms, 2) counts to add to.
        on_ligand: (n, n_ligand_atoms, 2) the same.
    """
    atoms, others = receptor.atoms, ligand.atoms
    near = np.empty(len(atoms) + 1, np.uint32)
    for k in range(len(transforms)):
        for g in range(len(others)):
            at = placed(transforms, k, get(others, g))
            for n in range(list_neighbours(atoms, receptor.near, at, near)):
                h = near[n]
                span = minus(get(atoms, h), at)
                distance = math.sqrt(dot(span, span))
                nearby = _fading(distance, _NEARBY_FADES)
                on_receptor[k, h, NEARBY] += nearby * others[g, PRESENCE]
                on_ligand[k, g, NEARBY] += nearby * atoms[h, PRESENCE]
                if atoms[h, CHARGE] * others[g, CHARGE] < 0:
                    both = atoms[h, PRESENCE] * others[g, PRESENCE]
                    bridge = both * _fading(distance, _COUNTERION_FADES)
                    on_receptor[k, h, COUNTERIONS] += bridge
                    on_ligand[k, g, COUNTERIONS] += bridge
