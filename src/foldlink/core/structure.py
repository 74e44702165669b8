"""What Foldlink reads from a gemmi structure, and how it joins structures into a complex."""

import functools
import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import gemmi
import numpy as np

from foldlink.core.arrays import Floats
from foldlink.core.crosslinks import ResidueId, Site

if TYPE_CHECKING:
    from scipy.spatial.transform import RigidTransform

_LONGEST_GAP = 100  # A longer jump in numbering is a convention, not that many missing residues.
_POLYMER = gemmi.EntityType.Polymer
_DISULFIDE = 2.3  # Å between sulfur atoms


def amino_acids(structure: gemmi.Structure) -> Iterator[tuple[Site, gemmi.Residue]]:
    """Yield the amino acids that have a Cα atom, with their sites, in the file's order.

    Every array over a structure's residues is in this order.
    """
    for chain in structure[0]:
        for residue in chain:
            if is_amino_acid(residue):
                yield site_of(chain, residue), residue


def is_amino_acid(residue: gemmi.Residue) -> bool:
    """Say whether a residue is part of a chain and has a Cα atom. A calcium ion, CA, is not."""
    return residue.entity_type is _POLYMER and residue.get_ca() is not None


def site_of(chain: gemmi.Chain, residue: gemmi.Residue) -> Site:
    """Name a residue by its chain, and its author's number and insertion code."""
    number = residue.seqid
    return _site(chain.name, number.num, number.icode)


@functools.lru_cache(maxsize=1 << 15)  # The models of a job have the same residues.
def _site(chain: str, number: int | None, insertion_code: str) -> Site:
    return Site(chain, ResidueId(number or 0, insertion_code.strip().upper()))


def one_letter(residue: gemmi.Residue) -> str:
    """Return an amino acid's one-letter code, that of its parent if it is modified, or X."""
    return code_of(residue.name)


def code_of(name: str) -> str:
    """As `one_letter`, from a residue name such as "MSE"."""
    return gemmi.find_tabulated_residue(name).one_letter_code.upper().strip() or "X"


def alpha_carbons(structure: gemmi.Structure) -> dict[Site, Floats]:
    """Return the (3,) position of each residue's Cα atom in Å, in the file's order."""
    return {site: np.array(res.get_ca().pos.tolist()) for site, res in amino_acids(structure)}


def ca_trace(structure: gemmi.Structure) -> Floats:
    """Return the (n_residues, 3) Cα coordinates in Å, in the order of `amino_acids`."""
    return np.array(list(alpha_carbons(structure).values()))


def with_chain_names(structure: gemmi.Structure, names: Iterable[str]) -> gemmi.Structure:
    """Return a copy whose chains have these names, one for each chain in order."""
    renamed = structure[0].clone()
    for chain, name in zip(renamed, names, strict=True):
        chain.name = name
    return from_model(renamed)


def join(
    structures: Iterable[gemmi.Structure], transforms: Iterable["RigidTransform"]
) -> gemmi.Structure:
    """Move each structure by its transform, and gather the chains into one complex.

    Args:
        structures: The parts, whose chain names must differ. They are not changed.
        transforms: One for each structure, with translations in Å.
    """
    model = gemmi.Model(1)
    for structure, transform in zip(structures, transforms, strict=True):
        moved, matrix = structure[0].clone(), transform.as_matrix()
        moved.transform_pos_and_adp(
            gemmi.Transform(gemmi.Mat33(matrix[:3, :3].tolist()), gemmi.Vec3(*matrix[:3, 3]))
        )
        for chain in moved:
            model.add_chain(chain)
    return from_model(model)


def from_model(model: gemmi.Model) -> gemmi.Structure:
    """Wrap coordinates in a structure, with the entities and labels that mmCIF readers expect."""
    structure = gemmi.Structure()
    structure.name = "model"
    structure.add_model(model)
    _label_chains(structure)
    for chain in structure[0]:
        polymer = [residue for residue in chain if residue.entity_type == gemmi.EntityType.Polymer]
        # Viewers bond residues whose labels are consecutive, so the labels must keep the gaps.
        steps = np.diff([residue.seqid.num or 0 for residue in polymer]).clip(1, _LONGEST_GAP)
        sequence: list[str] = []
        for residue, step in zip(polymer, [1, *steps], strict=False):
            sequence += [*["UNK"] * (step - 1), residue.name]
            residue.label_seq = len(sequence)
        if polymer and (entity := structure.get_entity_of(chain.get_polymer())):
            entity.full_sequence = sequence
    _add_disulfides(structure)
    return structure


def _label_chains(structure: gemmi.Structure) -> None:
    """Label subchains and entities afresh: those that chains bring from their files would clash."""
    structure.assign_subchains(force=True)
    labels: dict[str, str] = {}
    for chain in structure[0]:
        for residue in chain:
            plain = residue.subchain == f"{chain.name}xp" and re.fullmatch("[A-Za-z]+", chain.name)
            residue.subchain = labels.setdefault(
                residue.subchain, chain.name if plain else f"X{len(labels)}"
            )
            residue.entity_id = ""
    structure.ensure_entities()
    for number, entity in enumerate(structure.entities, start=1):
        entity.name = str(number)
    structure.add_entity_ids(overwrite=True)


def _add_disulfides(structure: gemmi.Structure) -> None:
    sulfurs = [
        (gemmi.make_address(chain, residue, atom), atom.pos.tolist())
        for chain in structure[0]
        for residue in chain
        if residue.name == "CYS" and (atom := residue.find_atom("SG", "*"))
    ]
    positions = np.nan_to_num([position for _, position in sulfurs]).reshape(-1, 3)
    from scipy.spatial import KDTree  # Slow to import, and most commands never come here.

    pairs = KDTree(positions).query(positions, 2, distance_upper_bound=_DISULFIDE)[1]
    for first, second in pairs[(pairs[:, 0] < pairs[:, 1]) & (pairs[:, 1] < len(sulfurs))]:
        bond = gemmi.Connection()
        bond.name = f"disulf{len(structure.connections) + 1}"
        bond.type, bond.asu = gemmi.ConnectionType.Disulf, gemmi.Asu.Same
        bond.partner1, bond.partner2 = sulfurs[first][0], sulfurs[second][0]
        structure.connections.append(bond)
