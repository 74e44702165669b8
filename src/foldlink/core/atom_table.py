"""A model's atoms as arrays, since visiting each from Python is most of the cost of a structure."""

from dataclasses import dataclass

import gemmi
import numpy as np
from numpy.typing import NDArray

from foldlink.core.arrays import Bools, Floats, Ints


@dataclass(frozen=True, kw_only=True, eq=False)
class AtomTable:
    """The atoms of a model, in the file's order. Names are bytes, such as b"CA".

    Attributes:
        positions: (n_atoms, 3) Å.
        names: (n_atoms,).
        residue_names: (n_atoms,).
        elements: (n_atoms,) symbols such as b"Se"; b"X" if unknown.
        has_altloc: (n_atoms,) whether each is one of several locations.
        residue_of: (n_atoms,) the place of each one's residue among those of all chains.
    """

    positions: Floats
    names: NDArray[np.bytes_]
    residue_names: NDArray[np.bytes_]
    elements: NDArray[np.bytes_]
    has_altloc: Bools
    residue_of: Ints

    @classmethod
    def of(cls, model: gemmi.Model) -> "AtomTable":
        """Copy a model's atoms."""
        sizes = [len(residue) for chain in model for residue in chain]
        residue_of = np.repeat(np.arange(len(sizes)), sizes)
        structure = gemmi.Structure()
        structure.add_model(model)
        try:
            flat = gemmi.FlatStructure(structure)
        except RuntimeError:  # It holds no name of eight letters or more.
            sites = list(model.all())
            return cls(
                positions=np.array([site.atom.pos.tolist() for site in sites]).reshape(-1, 3),
                names=np.array([site.atom.name.encode() for site in sites], bytes),
                residue_names=np.array([site.residue.name.encode() for site in sites], bytes),
                elements=np.array([site.atom.element.name.encode() for site in sites], bytes),
                has_altloc=np.array([site.atom.has_altloc() for site in sites], bool),
                residue_of=residue_of,
            )
        return cls(
            positions=np.array(flat.pos),
            names=np.array(flat.atom_names).view("S8").ravel(),
            residue_names=np.array(flat.residue_names).view("S8").ravel(),
            elements=np.array(flat.element_names),
            has_altloc=np.asarray(flat.altlocs) != 0,
            residue_of=residue_of,
        )

    @property
    def is_hydrogen(self) -> Bools:
        """(n_atoms,) whether each is hydrogen or deuterium."""
        return np.isin(self.elements, [b"H", b"D"])
