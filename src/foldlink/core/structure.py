"""What Foldlink reads from a gemmi structure, and how it joins structures into a complex."""

from collections.abc import Iterable, Iterator

import gemmi
import numpy as np

from foldlink.core.arrays import Floats
from foldlink.core.crosslinks import ResidueId, Site
from foldlink.core.superposition import Pose


def amino_acids(structure: gemmi.Structure) -> Iterator[tuple[Site, gemmi.Residue]]:
    """Yield the residues that have a Cα atom. A calcium ion, also named CA, has none."""
    for chain in structure[0]:
        for residue in chain:
            if residue.entity_type == gemmi.EntityType.Polymer and residue.get_ca():
                number = ResidueId(residue.seqid.num or 0, residue.seqid.icode.strip().upper())
                yield Site(chain.name, number), residue


def alpha_carbons(structure: gemmi.Structure) -> dict[Site, Floats]:
    """Return the (3,) position of each residue's Cα atom, in the file's order."""
    return {site: np.array(res.get_ca().pos.tolist()) for site, res in amino_acids(structure)}


def ca_trace(structure: gemmi.Structure) -> Floats:
    """Return those positions as one (n_residues, 3) array."""
    return np.array(list(alpha_carbons(structure).values()))


def with_chain_names(structure: gemmi.Structure, names: Iterable[str]) -> gemmi.Structure:
    renamed = structure.clone()
    for chain, name in zip(renamed[0], names, strict=True):
        chain.name = name
    return renamed


def join(structures: Iterable[gemmi.Structure], poses: Iterable[Pose]) -> gemmi.Structure:
    """Move each structure to its pose and gather the chains, whose names must differ."""
    model = gemmi.Model(1)
    for structure, pose in zip(structures, poses, strict=True):
        moved = structure[0].clone()
        moved.transform_pos_and_adp(
            gemmi.Transform(gemmi.Mat33(pose.rotation.tolist()), gemmi.Vec3(*pose.translation))
        )
        for chain in moved:
            model.add_chain(chain)
    return from_model(model)


def from_model(model: gemmi.Model) -> gemmi.Structure:
    """Wrap coordinates in a structure, with the entities and labels that mmCIF readers expect."""
    structure = gemmi.Structure()
    structure.name = "model"
    structure.add_model(model)
    structure.assign_subchains(force=True)
    structure.ensure_entities()
    for chain in structure[0]:
        polymer = [residue for residue in chain if residue.entity_type == gemmi.EntityType.Polymer]
        # Viewers bond residues whose labels are consecutive, so the labels must keep the gaps.
        steps = np.maximum(np.diff([residue.seqid.num or 0 for residue in polymer]), 1)
        for residue, label in zip(polymer, np.cumsum([1, *steps]), strict=False):
            residue.label_seq = int(label)
        if polymer and (steps == 1).all() and (entity := structure.get_entity(chain.name)):
            entity.full_sequence = [residue.name for residue in polymer]
    return structure
