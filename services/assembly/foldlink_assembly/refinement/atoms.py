"""The heavy atoms of a complex as arrays, and which of them are bonded or overlap."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass

import gemmi
import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from foldlink.core.arrays import Bools, Floats, Ints
from foldlink.core.crosslinks import Site
from foldlink.core.structure import is_amino_acid, site_of

ROOM = 2.7  # Å that refinement leaves between any two heavy atoms that are not bonded
# Å. Two atoms begin to repel each other at the sum of these.
_POLAR_RADIUS = ROOM / 2
_OTHER_RADIUS = 1.65
LONGEST_BOND = 3.0  # Å, as to a metal
_BOND_GRACE = 0.35  # Å past the sum of two covalent radii
_BETWEEN_AMINO_ACIDS = [b"C-N", b"N-C", b"SG-SG", b"C-NZ", b"NZ-C"]
_MAIN_CHAIN = [b"N", b"CA", b"C", b"O", b"OXT", b"CB"]
_ELEMENTS = [gemmi.Element(number) for number in range(119)]
_COVALENT_RADII = np.array([element.covalent_r for element in _ELEMENTS])
_RADII = np.array(
    [
        _POLAR_RADIUS if one.name in ("N", "O") or one.is_metal else _OTHER_RADIUS
        for one in _ELEMENTS
    ]
)


@dataclass(frozen=True, kw_only=True, eq=False)
class Atoms:
    """The atoms of a structure that has no hydrogens, in its order.

    Attributes:
        given: (n_atoms, 3) their positions before refinement, Å.
        names: (n_atoms,) such as b"CA".
        elements: (n_atoms,) atomic numbers.
        residue_of: (n_atoms,) each one's place in `residues`.
        subunits: (n_atoms,) each one's subunit, in ascending order.
        pieces: (n_atoms,) equal for atoms of one chain that lie to each other as they were given.
        residues: The structure's own residues.
        sites: The site of each residue.
        is_amino_acid: (n_residues,).
        starts: (n_residues + 1,) each residue's first atom.
    """

    given: Floats
    names: NDArray[np.bytes_]
    elements: Ints
    residue_of: Ints
    subunits: Ints
    pieces: Ints
    residues: list[gemmi.Residue]
    sites: list[Site]
    is_amino_acid: Bools
    starts: Ints

    @classmethod
    def of(
        cls, structure: gemmi.Structure, subunit_of: Mapping[str, int], piece_of: Mapping[Site, int]
    ) -> "Atoms":
        """Read a structure.

        Args:
            structure: One model, with the chains of each subunit together.
            subunit_of: For each chain's name, its subunit.
            piece_of: For the residues of subunits that have moving parts, the part of each.
        """
        flat = gemmi.FlatStructure(structure)
        residues = [residue for chain in structure[0] for residue in chain]
        sites = [site_of(chain, residue) for chain in structure[0] for residue in chain]
        sizes = [len(residue) for residue in residues]
        numbers: dict[object, int] = {}
        pieces = [numbers.setdefault((s.chain, piece_of.get(s)), len(numbers)) for s in sites]
        return cls(
            given=np.array(flat.pos),
            names=np.ascontiguousarray(flat.atom_names).view("S8").ravel(),
            elements=np.array(flat.elements, np.int64),
            residue_of=np.repeat(np.arange(len(residues)), sizes),
            subunits=np.repeat([subunit_of[site.chain] for site in sites], sizes),
            pieces=np.repeat(pieces, sizes),
            residues=residues,
            sites=sites,
            is_amino_acid=np.array([is_amino_acid(residue) for residue in residues]),
            starts=np.cumsum([0, *sizes]),
        )

    @functools.cached_property
    def radii(self) -> Floats:
        """(n_atoms,) Å. Two atoms overlap if they are nearer than the sum of theirs."""
        radii: Floats = _RADII[self.elements]
        return radii

    @functools.cached_property
    def in_side_chain(self) -> Bools:
        """(n_atoms,) whether each lies beyond the Cβ of an amino acid."""
        return self.is_amino_acid[self.residue_of] & ~np.isin(self.names, _MAIN_CHAIN)

    @functools.cached_property
    def alpha_carbons(self) -> dict[Site, int]:
        """The row of each amino acid's Cα atom."""
        rows = np.flatnonzero((self.names == b"CA") & self.is_amino_acid[self.residue_of])
        return {self.sites[self.residue_of[row]]: row for row in rows.tolist()}

    def are_bonded(self, pairs: Ints) -> Bools:
        """Tell from their given distances which of (n_pairs, 2) atoms are bonded.

        That needs no template, so ligands, metal sites, nucleic acids and incomplete residues are
        all covered. Amino acids that were moved into each other are not mistaken for bonded.
        """
        longest = _COVALENT_RADII[self.elements[pairs]].sum(axis=1) + _BOND_GRACE
        bonded: Bools = (lengths(self.given, pairs) < longest) & ~differ(self.subunits, pairs)
        moved = bonded & differ(self.pieces, pairs)
        moved &= self.is_amino_acid[self.residue_of[pairs]].all(axis=1)
        ends = pairs[moved]
        kinds = [b"-".join(names) for names in self.names[ends].tolist()]
        adjacent = np.ptp(self.residue_of[ends], axis=1) == 1
        bonded[moved] = np.isin(kinds, _BETWEEN_AMINO_ACIDS) & (
            adjacent | self.in_side_chain[ends].any(axis=1)
        )
        return bonded

    def rows_by_name(self, residue: int) -> dict[str, int]:
        """Return the row of each atom of the residue at some place in `residues`."""
        start, stop = self.starts[residue : residue + 2].tolist()
        names = self.names[start:stop].tolist()
        return {name.decode(): row for row, name in enumerate(names, start)}

    def whole_residues(self, rows: Ints) -> Bools:
        """Return (n_atoms,) whether each atom is in a residue that has one of some atoms."""
        chosen = np.zeros(len(self.residues), bool)
        chosen[self.residue_of[rows]] = True
        whole: Bools = chosen[self.residue_of]
        return whole

    def write(self, positions: Floats) -> None:
        """Move the structure's atoms to (n_atoms, 3) positions in Å."""
        rows = np.flatnonzero((positions != self.given).any(axis=1))
        residues = self.residue_of[rows]
        places = zip(residues.tolist(), (rows - self.starts[residues]).tolist(), strict=True)
        for (residue, atom), position in zip(places, positions[rows].tolist(), strict=True):
            self.residues[residue][atom].pos = gemmi.Position(*position)


def lengths(positions: Floats, pairs: Ints) -> Floats:
    """Return (n_pairs,) the distances in Å between (n_pairs, 2) rows of (n_atoms, 3) positions."""
    spans = positions[pairs[:, 0]] - positions[pairs[:, 1]]
    found: Floats = np.sqrt(np.einsum("kx,kx->k", spans, spans))
    return found


def differ(labels: Ints, pairs: Ints) -> Bools:
    """Return (n_pairs,) whether the two atoms of each pair have different (n_atoms,) labels."""
    different: Bools = labels[pairs[:, 0]] != labels[pairs[:, 1]]
    return different


def pairs_within(positions: Floats, cutoff: float) -> Ints:
    """Return (n_pairs, 2) the rows of (n_atoms, 3) positions within some Å, lower first."""
    pairs: Ints = KDTree(positions, balanced_tree=False).query_pairs(cutoff, output_type="ndarray")
    return pairs


def near(positions: Floats, rows: Ints, cutoff: float) -> Ints:
    """Return the rows of (n_atoms, 3) positions that are within some Å of one of `rows`."""
    chosen = positions[rows]
    low, high = chosen.min(axis=0, initial=np.inf), chosen.max(axis=0, initial=-np.inf)
    boxed = np.flatnonzero(((positions > low - cutoff) & (positions < high + cutoff)).all(axis=1))
    tree = KDTree(chosen, balanced_tree=False)
    found: Ints = boxed[tree.query(positions[boxed], distance_upper_bound=cutoff)[0] < cutoff]
    return found
