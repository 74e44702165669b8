"""Atoms that lie far from the rest of a structure, as a typing slip or a placeholder puts them.

One such atom would set the size of every grid that is laid over the structure.
"""

import gemmi
import numpy as np

from foldlink.core.atom_table import AtomTable
from foldlink.core.limits import MAX_COORDINATE

STRAY_DISTANCE = 50.0  # Å of empty space, along an axis, between a stray atom and the rest.
_MAX_STRAY_ATOMS = 50  # Together in one place: a residue or a small ligand.
_MIN_STRUCTURE_ATOMS = 100  # Fewer leave it open which atoms are the strays.
_MOST_NAMED = 3


def remove_stray_atoms(model: gemmi.Model) -> str:
    """Remove lone atoms, residues and ligands that lie far away. A distant chain stays.

    Returns:
        A notice that names them, or "" if there are none.
    """
    positions = AtomTable.of(model).positions
    if not (np.abs(positions) <= MAX_COORDINATE).all():
        return ""  # The file is damaged, and is refused.
    # Empty slabs cut space into cells. `cell` says which one each atom is in.
    slabs = np.zeros(positions.shape, dtype=int)
    for axis, values in enumerate(positions.T):
        ordered = np.sort(values)
        after_gaps = ordered[1:][np.diff(ordered) > STRAY_DISTANCE]
        slabs[:, axis] = after_gaps.searchsorted(values, "right")
    if not slabs.any():
        return ""
    sites = list(model.all())
    _, cell, atoms = np.unique(slabs, axis=0, return_inverse=True, return_counts=True)
    residues = np.bincount(cell, [site.atom.name == "CA" for site in sites])
    is_stray = ((atoms <= _MAX_STRAY_ATOMS) & (residues <= 1))[cell]
    if not is_stray.any() or atoms.max() < _MIN_STRUCTURE_ATOMS:
        return ""
    names = [
        f"{site.atom.name} of {site.residue.name} {site.chain.name}:{site.residue.seqid}"
        for site in (sites[k] for k in np.flatnonzero(is_stray)[:_MOST_NAMED])
    ]
    flags = iter(is_stray[::-1])
    for chain in reversed(model):
        for place in reversed(range(len(chain))):
            for index in reversed(range(len(chain[place]))):
                if next(flags):
                    del chain[place][index]
            if not len(chain[place]):
                del chain[place]
    more = f" and {is_stray.sum() - len(names):,} more" * int(is_stray.sum() > len(names))
    return (
        f"atoms that lie over {STRAY_DISTANCE:g} Å from the rest are left out: "
        f"{', '.join(names)}{more}."
    )
