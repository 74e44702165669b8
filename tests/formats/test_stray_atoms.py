"""Atoms far from the rest of a structure."""

import gemmi
import pytest

from foldlink.formats.coordinates import read_coordinates
from tests.support import STRUCTURES, text_file


def read(structure):
    return read_coordinates(text_file("a.pdb", structure.make_pdb_string()))


def shift(residues, distance):
    for residue in residues:
        for atom in residue:
            atom.pos += gemmi.Position(distance, 0, 0)


@pytest.fixture
def globin():
    return gemmi.read_structure(str(STRUCTURES[0]))


def test_far_atoms_are_named_and_left_out_and_the_rest_stay(globin):
    whole = read(globin).conformers[0]
    globin[0][0][6]["NZ"][0].pos = gemmi.Position(430, 430, 430)
    globin[0][0][10]["CB"][0].pos = gemmi.Position(10, -900, 0)

    found = read(globin)

    assert found.notices[-1].endswith("left out: NZ of LYS A:7, CB of LYS A:11.")
    (kept,) = found.conformers
    assert kept[0].count_atom_sites() == whole[0].count_atom_sites() - 2
    assert kept.calculate_box().get_size().approx(whole.calculate_box().get_size(), 1.5)


def test_a_far_residue_goes_whole(globin):
    shift([globin[0][0][6]], 300)

    found = read(globin)

    assert "and 6 more" in found.notices[-1]
    assert 7 not in [residue.seqid.num for residue in found.conformers[0][0][0]]


@pytest.mark.parametrize(("residues", "distance"), [(3, 300), (1, 45)])
def test_a_distant_peptide_and_a_residue_that_is_not_so_far_stay(globin, residues, distance):
    before = read(globin)
    shift(globin[0][0][:residues], distance)

    after = read(globin)

    assert after.notices == before.notices
    assert after.conformers[0][0].count_atom_sites() == before.conformers[0][0].count_atom_sites()
