"""Simulated proteins with domains, tails and linkers, made of the example's two globins."""

import json

import gemmi
import numpy as np
from scipy.spatial.transform import Rotation

from foldlink.core.structure import ca_trace, from_model
from foldlink.formats.coordinates import read_structure, write_pdb
from foldlink.formats.files import InputFile
from tests.plan.cases import FILES

GLOBINS = [read_structure(file) for file in FILES]
ALPHA_LENGTH, BETA_LENGTH = (len(structure[0][0]) for structure in GLOBINS)
PREDICTED = b"REMARK   3 B-FACTORS ARE PREDICTED LDDT (PLDDT), FROM 0 TO 100\n"
MEASURED = b"EXPDTA    X-RAY DIFFRACTION\n"
STEP = np.array([3.5, 0.0, 0.0])  # Å from one residue of an extended coil to the next


def protein(*parts):
    """Join parts along the x axis into chain A: (0 or 1, pLDDT) is a globin, (n, pLDDT) a coil."""
    chain, end = gemmi.Chain("A"), np.zeros(3)
    for part, plddt in parts:
        residues = _globin(part, end + STEP) if part < 2 else _coil(part, end)
        for residue in residues:
            residue.seqid = gemmi.SeqId(len(chain) + 1, " ")
            for atom in residue:
                atom.b_iso = plddt
            chain.add_residue(residue)
        end = np.array(chain[-1].get_ca().pos.tolist())
    model = gemmi.Model(1)
    model.add_chain(chain)
    return from_model(model)


def as_file(structure, name="X.pdb", header=PREDICTED):
    atoms = [line for line in write_pdb(structure).splitlines(True) if line.startswith(b"ATOM")]
    return InputFile(name, header + b"".join(atoms))


def save_with_pae(folder, structure, pae):
    """Write a model and its PAE as AlphaFold DB does, and return the model's path."""
    path = folder / "AF-X-F1-model_v4.pdb"
    path.write_bytes(as_file(structure).data)
    errors = json.dumps([{"predicted_aligned_error": pae.tolist()}])
    (folder / "AF-X-F1-predicted_aligned_error_v4.json").write_text(errors)
    return path


def turned(structure, first, degrees, axis=(0, 0, 1)):
    """Return a copy in which the residues from index `first` on have turned about that one."""
    moved, pivot = structure.clone(), ca_trace(structure)[first]
    rotation = Rotation.from_rotvec(np.radians(degrees) * np.array(axis))
    for residue in list(moved[0][0])[first:]:
        for atom in residue:
            atom.pos = gemmi.Position(*(rotation.apply(atom.pos.tolist() - pivot) + pivot))
    return moved


def _globin(which, start):
    """Lay a globin from `start` on, with its middle along the x axis and its end beyond that."""
    structure = GLOBINS[which].clone()
    trace = ca_trace(structure)
    towards = (trace.mean(axis=0) + trace[-1]) / 2 - trace[0]
    rotation = Rotation.align_vectors([STEP], [towards])[0]
    for place in structure[0].all():
        position = rotation.apply(place.atom.pos.tolist() - trace[0]) + start
        place.atom.pos = gemmi.Position(*position)
    return [residue.clone() for residue in structure[0][0]]


def _coil(length, end):
    for k in range(1, length + 1):
        residue, atom = gemmi.Residue(), gemmi.Atom()
        residue.name, residue.entity_type, residue.het_flag = "GLY", gemmi.EntityType.Polymer, "A"
        atom.name, atom.element = "CA", gemmi.Element("C")
        atom.pos = gemmi.Position(*(end + k * STEP))
        residue.add_atom(atom)
        yield residue
