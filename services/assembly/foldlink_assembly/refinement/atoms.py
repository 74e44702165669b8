"""Minimizing the side chains, or all the atoms, near the interfaces."""

import numpy as np
from scipy.sparse import coo_array, eye_array, triu
from scipy.spatial import KDTree

from foldlink.core.arrays import Bools, Floats, Ints
from foldlink_assembly.refinement.springs import ROOM, Acts, both, descend, springs
from foldlink_assembly.scoring.clashes import pairs_across

# Å. Atoms nearer than these are bonded, and a bond as short as the last lies in a flat group.
_BOND_BELOW, _SULFUR_BOND_BELOW, _FLAT_BOND_BELOW = 1.75, 2.2, 1.43
_BOND_STIFFNESS, _OVERLAP_STIFFNESS, _ATOM_STIFFNESS = 30.0, 3.0, 0.02
_FLEXIBLE_WITHIN = 6.0  # Å of another subunit


def minimize_atoms(atoms: Floats, subunits: Ints, is_sulfur: Bools, is_free: Bools) -> Floats:
    """Move atoms near an interface out of each other.

    Springs keep the bonds, angles and flat groups that the input has. That needs no template, so
    ligands, nucleic acids and incomplete residues can take part.

    Args:
        atoms: (n_atoms, 3) heavy atoms, Å.
        subunits: (n_atoms,) the subunit of each, in ascending order.
        is_sulfur: (n_atoms,) whether each is sulfur or selenium, whose bonds are longer.
        is_free: (n_atoms,) whether each may move.

    Returns:
        (n_atoms, 3) all the atoms, Å.
    """
    touching = pairs_across(atoms, subunits, _FLEXIBLE_WITHIN)
    moving = np.intersect1d(touching, np.flatnonzero(is_free))
    if not len(moving):
        return atoms
    around = KDTree(atoms).query_ball_point(atoms[moving], _FLEXIBLE_WITHIN)
    near = np.unique(np.concatenate(around))
    start, subunit, moves = atoms[near], subunits[near], np.isin(near, moving)
    pairs = KDTree(start).query_pairs(_FLEXIBLE_WITHIN, output_type="ndarray")
    lengths = np.linalg.norm(start[pairs[:, 0]] - start[pairs[:, 1]], axis=1)
    within = subunit[pairs[:, 0]] == subunit[pairs[:, 1]]

    def graph(chosen: Bools) -> coo_array:
        half = coo_array((np.ones(chosen.sum()), pairs[chosen].T), shape=(len(near),) * 2)
        return (half + half.T).tocsr()

    # Distances are kept over one or two bonds, and over three if the middle one is flat.
    longest = np.where(is_sulfur[near][pairs].any(axis=1), _SULFUR_BOND_BELOW, _BOND_BELOW)
    bonded = graph(within & (lengths < longest)) + eye_array(len(near))
    flat = graph(within & (lengths < _FLAT_BOND_BELOW))
    kept = triu(bonded @ bonded + bonded @ flat @ bonded, 1).tocsr()[pairs[:, 0], pairs[:, 1]] > 0
    active = moves[pairs].any(axis=1)
    stiff, apart = active & kept, active & ~kept
    # What is nearer than that within a subunit, such as a metal and its ligands, may stay so.
    room = np.where(within, np.minimum(lengths, ROOM), ROOM)
    strain = both(
        springs(pairs[stiff], lengths[stiff], _BOND_STIFFNESS),
        springs(pairs[apart], room[apart], _OVERLAP_STIFFNESS, Acts.IF_TOO_SHORT),
    )

    def energy(shifts: Floats) -> tuple[float, Floats]:
        moved = start.copy()
        moved[moves] += shifts.reshape(-1, 3)
        value, slopes = strain(moved)
        gradient = slopes[moves].ravel() + 2 * _ATOM_STIFFNESS * shifts
        return value + _ATOM_STIFFNESS * float(shifts @ shifts), gradient

    result = atoms.copy()
    result[moving] += descend(energy, 3 * len(moving), 200).reshape(-1, 3)
    return result
