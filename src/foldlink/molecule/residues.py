"""The heavy atoms of the twenty amino acids at pH 7: their bonds, hydrogens and sizes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import gemmi

from foldlink.core.crosslinks import ResidueId

BACKBONE = ("N", "CA", "C", "O")


class Atom:
    """The rows of a residue's array of heavy atoms."""

    N, CA, C, O, CB = range(5)  # noqa: E741


# Each side chain atom as parent>atom:hydrogens, parents first; then the bonds that close rings.
_SIDE_CHAINS = {
    "ALA": "CA>CB:3",
    "ARG": "CA>CB:2 CB>CG:2 CG>CD:2 CD>NE:1 NE>CZ:0 CZ>NH1:2 CZ>NH2:2",
    "ASN": "CA>CB:2 CB>CG:0 CG>OD1:0 CG>ND2:2",
    "ASP": "CA>CB:2 CB>CG:0 CG>OD1:0 CG>OD2:0",
    "CYS": "CA>CB:2 CB>SG:1",
    "GLN": "CA>CB:2 CB>CG:2 CG>CD:0 CD>OE1:0 CD>NE2:2",
    "GLU": "CA>CB:2 CB>CG:2 CG>CD:0 CD>OE1:0 CD>OE2:0",
    "GLY": "",
    "HIS": "CA>CB:2 CB>CG:0 CG>ND1:0 CG>CD2:1 ND1>CE1:1 CD2>NE2:1 CE1-NE2",
    "ILE": "CA>CB:1 CB>CG1:2 CB>CG2:3 CG1>CD1:3",
    "LEU": "CA>CB:2 CB>CG:1 CG>CD1:3 CG>CD2:3",
    "LYS": "CA>CB:2 CB>CG:2 CG>CD:2 CD>CE:2 CE>NZ:3",
    "MET": "CA>CB:2 CB>CG:2 CG>SD:0 SD>CE:3",
    "PHE": "CA>CB:2 CB>CG:0 CG>CD1:1 CG>CD2:1 CD1>CE1:1 CD2>CE2:1 CE1>CZ:1 CE2-CZ",
    "PRO": "CA>CB:2 CB>CG:2 CG>CD:2 CD-N",
    "SER": "CA>CB:2 CB>OG:1",
    "THR": "CA>CB:1 CB>OG1:1 CB>CG2:3",
    "TRP": "CA>CB:2 CB>CG:0 CG>CD1:1 CG>CD2:0 CD1>NE1:1 CD2>CE2:0 CD2>CE3:1 CE2>CZ2:1 "
    "CE3>CZ3:1 CZ2>CH2:1 NE1-CE2 CZ3-CH2",
    "TYR": "CA>CB:2 CB>CG:0 CG>CD1:1 CG>CD2:1 CD1>CE1:1 CD2>CE2:1 CE1>CZ:0 CZ>OH:1 CE2-CZ",
    "VAL": "CA>CB:1 CB>CG1:3 CB>CG2:3",
}
# Radii with the hydrogens folded in, Å. Two atoms that can share a hydrogen come closer.
_RADII = {"C": 1.85, "N": 1.5, "O": 1.4, "S": 1.8}
_FLAT_CARBON = 1.65
POLAR_CONTACT = 2.6  # Å


@dataclass(frozen=True, kw_only=True)
class AminoAcid:
    """A residue in the middle of a chain."""

    atoms: tuple[str, ...]  # The backbone, then the side chain.
    parents: dict[str, str]
    bonds: tuple[tuple[str, str], ...]
    hydrogens: dict[str, int]

    @property
    def side_chain(self) -> tuple[str, ...]:
        return self.atoms[len(BACKBONE) :]

    def ancestors(self, atom: str) -> tuple[str, str, str]:
        """Return the three atoms that lead to one beyond CB, the farthest first."""
        parent = self.parents[atom]
        return self.parents[self.parents[parent]], self.parents[parent], parent

    def radius(self, atom: str) -> float:
        """Return an atom's radius in Å, with its hydrogens folded in."""
        partners = sum(atom in bond for bond in self.bonds) + self.hydrogens[atom] + (atom == "C")
        return _FLAT_CARBON if atom[0] == "C" and partners == 3 else _RADII[atom[0]]


def is_polar(atom: str) -> bool:
    """Whether an atom of this name is a nitrogen or an oxygen."""
    return atom[0] in "NO"


def _parse(name: str, text: str) -> AminoAcid:
    parents = {"CA": "N", "C": "CA", "O": "C"}
    hydrogens = {"N": int(name != "PRO"), "CA": 1 + (name == "GLY"), "C": 0, "O": 0}
    rings = []
    for word in text.split():
        if ">" in word:
            parent, atom, count = word.replace(":", ">").split(">")
            parents[atom], hydrogens[atom] = parent, int(count)
        else:
            first, second = word.split("-")
            rings.append((first, second))
    bonds = (*((parent, atom) for atom, parent in parents.items()), *rings)
    return AminoAcid(atoms=tuple(hydrogens), parents=parents, bonds=bonds, hydrogens=hydrogens)


AMINO_ACID = {name: _parse(name, text) for name, text in _SIDE_CHAINS.items()}


def residue_names(sequence: str) -> list[str]:
    """Turn one-letter codes into three-letter codes, with UNK for an unknown letter."""
    return [gemmi.expand_one_letter(letter, gemmi.ResidueKind.AA) or "UNK" for letter in sequence]


def template_name(name: str) -> str:
    """Name the residue that is built in another's place: alanine, for any but the twenty."""
    return name if name in AMINO_ACID else "ALA"


def make_residue(
    name: str, residue_id: ResidueId, positions: Iterable[Sequence[float]], b_factor: float = 0.0
) -> gemmi.Residue:
    """Make a residue of a protein chain.

    Args:
        name: Its three-letter code.
        residue_id: Its number.
        positions: (n_atoms, 3), Å: its first atoms in the order of AMINO_ACID, and OXT if there is
            one more.
        b_factor: For all of them.
    """
    residue = gemmi.Residue()
    residue.name = name
    residue.seqid = gemmi.SeqId(residue_id.number, residue_id.insertion_code or " ")
    residue.entity_type, residue.het_flag = gemmi.EntityType.Polymer, "A"
    atom_names = (*AMINO_ACID[template_name(name)].atoms, "OXT")
    for atom_name, position in zip(atom_names, positions, strict=False):
        atom = gemmi.Atom()
        atom.name, atom.element = atom_name, gemmi.Element(atom_name[0])
        atom.pos, atom.b_iso = gemmi.Position(*position), b_factor
        residue.add_atom(atom)
    return residue
