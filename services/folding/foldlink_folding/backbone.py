"""Between the kernel's arrays and gemmi structures."""

import gemmi
import numpy as np

from foldlink.core.arrays import Floats
from foldlink.core.errors import InputError
from foldlink.core.sequence import Sequence
from foldlink.core.structure import amino_acids, from_model
from foldlink_folding.kernel import ATOM_NAMES


def to_structure(letters: str, atoms: Floats) -> gemmi.Structure:
    """Make chain A, numbered from 1 and centred, from (n_residues, 5, 3) atoms."""
    chain = gemmi.Chain("A")
    centred = np.round(atoms - atoms.mean(axis=(0, 1)), 3)
    for number, (letter, positions) in enumerate(zip(letters, centred, strict=True), start=1):
        residue = gemmi.Residue()
        residue.name = gemmi.expand_one_letter(letter, gemmi.ResidueKind.AA) or "UNK"
        residue.seqid = gemmi.SeqId(number, " ")
        residue.entity_type = gemmi.EntityType.Polymer
        residue.het_flag = "A"
        for name, position in zip(ATOM_NAMES, positions, strict=True):
            if (letter, name) != ("G", "CB"):
                atom = gemmi.Atom()
                atom.name, atom.element = name, gemmi.Element(name[0])
                atom.pos, atom.b_iso = gemmi.Position(*position), 0.0
                residue.add_atom(atom)
        chain.add_residue(residue)
    model = gemmi.Model(1)
    model.add_chain(chain)
    return from_model(model)


def to_torsions(structure: gemmi.Structure) -> tuple[Sequence, Floats]:
    """Read a chain's letters and its (n_residues, 3) phi, psi and omega."""
    residues = dict(amino_acids(structure))
    if len({site.chain for site in residues}) > 1:
        raise InputError("expected one protein chain, found several")
    trace = []
    for site, residue in residues.items():
        for name in ATOM_NAMES[:3]:
            if not (atom := residue.find_atom(name, "*")):
                raise InputError(f"residue {site.residue} has no {name} atom")
            trace.append(atom.pos)
    inner = [gemmi.calculate_dihedral(*trace[k : k + 4]) for k in range(len(trace) - 3)]
    # Omega is kept near +π, where the kernel's penalty is centred.
    torsions = np.array([np.pi, *inner, np.pi, np.pi]).reshape(-1, 3) % (2 * np.pi)
    codes = (gemmi.find_tabulated_residue(res.name).one_letter_code for res in residues.values())
    return Sequence("the chain", "".join(codes).upper().replace(" ", "X")), torsions
