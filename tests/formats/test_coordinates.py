import json
from collections import Counter

import pytest

from foldlink import InputError
from foldlink.core.structure import alpha_carbons, with_chain_names
from foldlink.formats.coordinates import read_structure, write_mmcif, write_pdb
from foldlink.formats.files import InputFile
from tests.support import STRUCTURES, shared, text_file


def atom(number, *, name=" CA ", residue="ALA", alt=" ", code=" ", record="ATOM", x="1.000"):
    element = name[:2].strip()
    return (
        f"{record:6}    1 {name}{alt}{residue:>3} A{number:4}{code}   {x:>8}   2.000   3.000"
        f"  1.00 50.00          {element:>2}\n"
    )


def residues(text):
    return [str(site.residue) for site in alpha_carbons(read_structure(text_file("x.pdb", text)))]


def test_author_numbers_survive_gaps_ions_and_ter_records():
    calcium = atom(200, name="CA  ", residue="CA", record="HETATM")

    found = residues(atom(-1) + atom(65) + atom(65, code="A") + "TER\n" + calcium + atom(80))

    assert found == ["-1", "65", "65A", "80"]


def test_the_first_conformer_and_the_ligands_are_kept_and_water_is_not():
    text = atom(1, alt="A") + atom(1, alt="B", x="9.000") + atom(2, alt="A")
    text += atom(2, alt="B", residue="SER") + "TER\n"
    text += atom(1, name="ZN  ", residue="ZN", record="HETATM")
    text += atom(3, name=" O  ", residue="HOH", record="HETATM")

    kept = read_structure(text_file("x.pdb", text))[0].all()

    assert [(a.residue.name, a.atom.pos.x) for a in kept] == [("ALA", 1), ("ALA", 1), ("ZN", 1)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (atom(1) + atom(2) + "TER\n" + atom(1, x="9.000"), "residue 1 twice"),
        (atom(1) + atom(2) + atom(1, residue="SER"), "residue 1 twice"),
        (atom(1, x="1,500"), "does not fit the PDB format"),
        (atom(1, residue="ALÉ"), "does not fit the PDB format"),
        (atom(1).replace("A   1", "A    "), "does not fit the PDB format"),
        (atom(1, x="99999.99"), "coordinates"),
        (atom(1, name="ZN  ", residue="ZN", record="HETATM"), "no protein chain"),
        ("data_x\nloop_\n_atom_site.id\n_atom_site.Cartn_x\n1\n", "not a readable"),
    ],
)
def test_a_bad_structure_is_refused_with_its_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        residues(text)


@pytest.mark.parametrize("write", [write_pdb, write_mmcif])
def test_a_written_structure_reads_back(write):
    structure = read_structure(InputFile.load(STRUCTURES[0]))

    before, after = map(
        alpha_carbons, (structure, read_structure(InputFile("x", write(structure))))
    )

    assert list(after) == list(before)
    assert all((after[site] == before[site]).all() for site in before)


def test_a_long_chain_name_is_kept_in_mmcif_and_shortened_in_pdb():
    structure = with_chain_names(read_structure(InputFile.load(STRUCTURES[0])), ["ALPHA"])

    cif, pdb = (read_structure(InputFile("x", w(structure))) for w in (write_mmcif, write_pdb))

    assert (cif[0][0].name, pdb[0][0].name) == ("ALPHA", "A")


def test_real_structures_have_their_known_residues():
    expected = json.loads(shared("formats/expected.json").read_text())["structures"]
    assert len(expected) == 13

    for name, entry in expected.items():
        sites = alpha_carbons(read_structure(InputFile.load(shared(f"formats/structures/{name}"))))

        counts = {chain: facts["residues_with_CA"] for chain, facts in entry["chains"].items()}
        assert Counter(site.chain for site in sites) == counts, name


def test_files_joined_end_to_end_keep_all_their_chains():
    joined = read_structure(InputFile("x", b"".join(path.read_bytes() for path in STRUCTURES)))

    assert [(chain.name, len(chain)) for chain in joined[0]] == [("A", 141), ("B", 146)]
