"""The atom types that the score tells apart."""

import functools

import numpy as np

from foldlink.core.arrays import Ints
from foldlink.core.atom_table import AtomTable

# Each type's hardness, which is low where a side chain can swing aside, and its charge.
_TYPES = {
    "backbone N": (1.0, 0.0),
    "backbone C": (1.0, 0.0),
    "backbone O": (1.0, 0.0),
    "glycine CA": (1.0, 0.0),
    "CB": (0.9, 0.0),
    "aliphatic": (0.7, 0.0),
    "aromatic": (0.6, 0.0),
    "sulfur": (0.5, 0.0),
    "proline": (0.9, 0.0),
    "stem": (0.4, 0.0),
    "amine": (0.2, 0.5),
    "guanidinium": (0.25, 0.25),
    "carboxylate": (0.4, -1 / 3),
    "amide": (0.4, 0.0),
    "hydroxyl": (0.6, 0.0),
    "ring N": (0.5, 0.0),
}
ATOM_TYPES = tuple(_TYPES)
# (n_types,) each: from 0 to 1, and in elementary charges.
HARDNESS, CHARGES = np.array(list(_TYPES.values())).T

_BACKBONE = {"N": "backbone N", "CA": "backbone C", "C": "backbone C", "O": "backbone O"}
# Beyond CB: the type of most of a side chain, and its exceptions.
_SIDE_CHAINS: dict[str, tuple[str, dict[str, str]]] = {
    **{name: ("aliphatic", {}) for name in ("ALA", "VAL", "LEU", "ILE")},
    **{name: ("sulfur", {}) for name in ("CYS", "MET", "MSE")},
    "PHE": ("aromatic", {}),
    "TYR": ("aromatic", {"OH": "hydroxyl"}),
    "TRP": ("aromatic", {"NE1": "ring N"}),
    "HIS": ("ring N", {}),
    "PRO": ("proline", {}),
    "SER": ("hydroxyl", {}),
    "THR": ("hydroxyl", {"CG2": "aliphatic"}),
    "ASN": ("amide", {}),
    "GLN": ("amide", {"CG": "stem"}),
    "ASP": ("carboxylate", {}),
    "GLU": ("carboxylate", {"CG": "stem"}),
    "LYS": ("amine", {"CG": "stem", "CD": "stem"}),
    "ARG": ("guanidinium", {"CG": "stem", "CD": "stem"}),
}
# Ligands, nucleic acids and modified residues are typed by element.
_ELEMENTS = {"C": "CB", "N": "ring N", "O": "hydroxyl", "S": "sulfur", "P": "carboxylate"}


def atom_types(atoms: AtomTable) -> Ints:
    """Return (n_atoms,) each atom's place in `ATOM_TYPES`."""
    kinds = list(
        zip(
            atoms.residue_names.tolist(), atoms.names.tolist(), atoms.elements.tolist(), strict=True
        )
    )
    known = {kind: atom_type(*map(bytes.decode, kind)) for kind in set(kinds)}
    return np.array([known[kind] for kind in kinds], int)


@functools.lru_cache(maxsize=4096)
def atom_type(residue: str, atom: str, element: str) -> int:
    """Return an atom's place in `ATOM_TYPES`, from its residue, its name and its element."""
    if (residue, atom) == ("GLY", "CA"):
        name = "glycine CA"
    elif atom in _BACKBONE and atom[0] == element:
        name = _BACKBONE[atom]
    elif atom in ("OXT", "OP1", "OP2"):
        name = "carboxylate"
    elif residue in _SIDE_CHAINS:
        usual, exceptions = _SIDE_CHAINS[residue]
        plain_cb = atom == "CB" and usual not in ("aliphatic", "proline")
        name = "CB" if plain_cb else exceptions.get(atom, usual)
    else:
        name = _ELEMENTS.get(element, "amide")
    return ATOM_TYPES.index(name)
