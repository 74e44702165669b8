"""A subunit as a rigid body of typed atoms, each as hard as its position is sure."""

import functools
import hashlib
from dataclasses import dataclass

import gemmi
import numpy as np

from foldlink.core.arrays import Floats, Ints
from foldlink.core.crosslinks import Site
from foldlink.core.structure import amino_acids
from foldlink.molecule.conformations import rotamers
from foldlink.molecule.internal import frames_of
from foldlink.molecule.residues import AMINO_ACID
from foldlink_assembly.atom_types import HARDNESS, atom_kind

# Confidence from 0 to 100, and at each: how much an atom counts at all, how hard it is against
# other atoms, and the slack of a link that ends on it, in Å. Tails below 35 thus give way wholly.
_CONFIDENCE = (35.0, 55.0, 75.0, 92.0)
_PRESENCE, _FIRMNESS, _SLACK = (0.0, 0.6, 0.9, 1.0), (0.0, 0.4, 0.7, 1.0), (5.0, 2.0, 0.7, 0.0)
_MISSING_SIDE_CHAIN = 0.5  # The presence of atoms that a file lacks, in their commonest rotamer.


@dataclass(frozen=True, kw_only=True, eq=False)
class Body:
    """Coordinates are about the body's centre."""

    centre: Floats  # (3,) where that lies in the input
    atoms: Floats  # (n_atoms, 5) position, presence and hardness
    kinds: Ints  # (n_atoms,)
    given: int  # The atoms after these stand in for missing side chains.
    sites: dict[Site, int]  # Rows of the next three.
    ca: Floats  # (n_residues, 3)
    names: list[str]
    slack: Floats

    @property
    def radius(self) -> float:
        """The radius of gyration, but at least 3 Å."""
        return max(float(np.sqrt(np.square(self.atoms[:, :3]).sum(axis=1).mean())), 3.0)

    @property
    def firmness(self) -> float:
        """1 for a measured structure, and less the rougher a prediction is."""
        return float((self.atoms[:, 4] / HARDNESS[self.kinds])[: self.given].mean())

    @functools.cached_property
    def digest(self) -> bytes:
        """The same for bodies of the same atoms and coordinates."""
        return hashlib.sha256(self.atoms.tobytes() + self.kinds.tobytes()).digest()


def to_body(structure: gemmi.Structure, *, predicted: bool = False) -> Body:
    """With `predicted`, the B-factors are confidence from 0 to 100."""
    residues = dict(amino_acids(structure))
    confidence = np.array([r.get_ca().b_iso if predicted else 100.0 for r in residues.values()])
    # A model that is doubtful throughout still needs a shape, so its better half is kept.
    lift = max(_CONFIDENCE[1] - float(np.median(confidence)), 0.0)
    rows, missing = [], []
    for residue in (residue for chain in structure[0] for residue in chain):
        sure = residue.get_ca().b_iso + lift if predicted and residue.get_ca() else 100.0
        rows += [
            (*atom.pos.tolist(), atom_kind(residue.name, atom.name, atom.element.name), sure, 1.0)
            for atom in residue
            if not atom.is_hydrogen()
        ]
        missing += [(*atom, sure, _MISSING_SIDE_CHAIN) for atom in _missing_side_chain(residue)]
    table = np.array(rows + missing)
    centre, kinds = table[: len(rows), :3].mean(axis=0), table[:, 3].astype(np.int64)
    presence = np.interp(table[:, 4], _CONFIDENCE, _PRESENCE) * table[:, 5]
    hardness = np.interp(table[:, 4], _CONFIDENCE, _FIRMNESS) * table[:, 5] * HARDNESS[kinds]
    return Body(
        centre=centre,
        atoms=np.column_stack([table[:, :3] - centre, presence, hardness]),
        kinds=kinds,
        given=len(rows),
        sites={site: row for row, site in enumerate(residues)},
        ca=np.array([residue.get_ca().pos.tolist() for residue in residues.values()]) - centre,
        names=[residue.name for residue in residues.values()],
        slack=np.interp(confidence, _CONFIDENCE, _SLACK),
    )


def _missing_side_chain(residue: gemmi.Residue) -> list[tuple[float, ...]]:
    """Return the position and kind of each atom that a side chain lacks from CB or after it."""
    acid = AMINO_ACID.get(residue.name)
    if not acid or any(residue.find_atom(name, "*") for name in acid.side_chain[1:]):
        return []
    absent = [name for name in acid.side_chain if not residue.find_atom(name, "*")]
    backbone = [residue.find_atom(name, "*") for name in ("N", "CA", "C")]
    if not absent or not all(backbone):
        return []
    frame = frames_of(np.array([atom.pos.tolist() for atom in backbone if atom]))
    library = rotamers(residue.name)
    placed = frame[0] + library.atoms[library.shares.mean(axis=(1, 2)).argmax()] @ frame[1:]
    return [
        (*position, atom_kind(residue.name, name, name[0]))
        for name, position in zip(acid.side_chain, placed, strict=True)
        if name in absent
    ]
