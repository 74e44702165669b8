"""The estimate of a job's cost follows what makes the job dear."""

import gemmi

import foldlink
from tests.support import HEADER, LINKS, STRUCTURES, text_file


def estimate(first=STRUCTURES[0], links=LINKS):
    return foldlink.check([first, STRUCTURES[1]], crosslinks=links).estimate


def test_many_links_take_longer():
    rows = (f"HBA,{a},HBB,{b},,30\n" for a in range(1, 51) for b in range(1, 101))

    many = estimate(links=text_file("links.csv", HEADER + "".join(rows)))

    assert many.seconds > estimate().seconds


def test_a_distant_chain_needs_memory_for_the_space_between_and_a_stray_atom_does_not(tmp_path):
    stray, apart = (gemmi.read_structure(str(STRUCTURES[0])) for _ in range(2))
    stray[0][0][6]["NZ"][0].pos = gemmi.Position(430, 430, 430)
    for atom in (atom for residue in apart[0][0][-12:] for atom in residue):
        atom.pos += gemmi.Position(300, 300, 300)
    needed = []
    for structure in (stray, apart):
        structure.write_pdb(str(tmp_path / "HBA.pdb"))
        needed.append(estimate(tmp_path / "HBA.pdb").memory_bytes - estimate().memory_bytes)

    assert abs(needed[0]) < 1e6
    assert 0.35e9 < needed[1] < 0.7e9  # Such a job was measured to take 0.46 GB more.
