"""Telling at a glance that a model's atoms need no mending, as those of most files do not."""

import gemmi
import numpy as np

from foldlink.core.atom_table import AtomTable
from foldlink.formats.force_fields import has_standard_atoms


def is_tidy(model: gemmi.Model) -> bool:
    """Say whether each residue and atom is there once, and amino acids' atoms are as in the PDB."""
    if any(len({str(residue.seqid) for residue in chain}) < len(chain) for chain in model):
        return False
    atoms = AtomTable.of(model)
    order = np.lexsort([atoms.names, atoms.residue_of])
    names, residues = atoms.names[order], atoms.residue_of[order]
    repeats = (names[1:] == names[:-1]) & (residues[1:] == residues[:-1])
    return not (repeats.any() or atoms.has_altloc.any()) and has_standard_atoms(atoms)
