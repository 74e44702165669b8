"""Between the engines' arrays and gemmi structures."""

from collections.abc import Sequence as Listed

import gemmi
import numpy as np

from foldlink.core.arrays import Floats
from foldlink.core.errors import InputError
from foldlink.core.sequence import Sequence
from foldlink.core.structure import amino_acids, from_model, one_letter
from foldlink.molecule.residues import AMINO_ACID, BACKBONE, residue_names


def to_structure(
    letters: str, residues: Listed[Floats] | Floats, confidence: Floats | None = None
) -> gemmi.Structure:
    """Make chain A, numbered from 1 and centred, from atoms as in a Decoy or a Relaxed."""
    chain = gemmi.Chain("A")
    centre = np.mean([atoms[1] for atoms in residues], axis=0)
    for i, (name, positions) in enumerate(zip(residue_names(letters), residues, strict=True)):
        residue = gemmi.Residue()
        residue.name, residue.seqid = name, gemmi.SeqId(i + 1, " ")
        residue.entity_type, residue.het_flag = gemmi.EntityType.Polymer, "A"
        names = (*AMINO_ACID.get(name, AMINO_ACID["ALA"]).atoms, "OXT")
        for atom_name, position in zip(names, np.round(positions - centre, 3), strict=False):
            atom = gemmi.Atom()
            atom.name, atom.element = atom_name, gemmi.Element(atom_name[0])
            atom.pos = gemmi.Position(*position)
            atom.b_iso = 0.0 if confidence is None else round(confidence[i], 2)
            residue.add_atom(atom)
        chain.add_residue(residue)
    model = gemmi.Model(1)
    model.add_chain(chain)
    return from_model(model)


def read_backbone(structure: gemmi.Structure) -> tuple[Sequence, Floats]:
    """Return a chain's letters and its (n_residues, 3, 3) N, CA and C."""
    residues = dict(amino_acids(structure))
    if len({site.chain for site in residues}) > 1:
        raise InputError("expected one protein chain, found several")
    trace = []
    for site, residue in residues.items():
        for name in BACKBONE[:3]:
            if not (atom := residue.find_atom(name, "*")):
                raise InputError(f"residue {site.residue} has no {name} atom")
            trace.append(atom.pos.tolist())
    letters = "".join(map(one_letter, residues.values()))
    return Sequence("the chain", letters), np.reshape(trace, (-1, 3, 3))
