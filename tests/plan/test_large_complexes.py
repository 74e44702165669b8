"""The limits of a complex, and what the PDB format can hold of one."""

import gemmi
import pytest

from foldlink.core.errors import LimitError
from foldlink.core.structure import from_model
from foldlink.formats.coordinates import fits_pdb, read_structure
from foldlink.formats.files import InputFile
from foldlink.formats.modelcif import write_modelcif
from foldlink.plan.subunits import read_subunits
from tests.support import text_file


def peptides(count, atoms=("CA",), residues=1):
    """Make a structure of `count` chains, which are named "0", "1", ..."""
    model = gemmi.Model(1)
    for place in range(count):
        chain = gemmi.Chain(str(place))
        for number in range(1, residues + 1):
            residue = gemmi.Residue()
            residue.name, residue.seqid = "GLY", gemmi.SeqId(number, " ")
            residue.entity_type = gemmi.EntityType.Polymer
            for name in atoms:
                atom = gemmi.Atom()
                atom.name, atom.element = name, gemmi.Element(name[0])
                atom.pos = gemmi.Position(5.0 * place, 3.8 * number, 0)
                residue.add_atom(atom)
            chain.add_residue(residue)
        model.add_chain(chain)
    return from_model(model)


def test_copies_count_towards_the_residues_of_a_complex():
    fasta = text_file("x.fasta", ">x\n" + "ACDEFGHIKL" * 50)
    longer = text_file("x.fasta", ">x\nM" + "ACDEFGHIKL" * 50)

    assert len(read_subunits([fasta], {"x": 60})) == 60
    with pytest.raises(LimitError, match="30,060 residues in a complex"):
        read_subunits([longer], {"x": 60})


def test_chains_past_62_get_distinct_names_that_mmcif_keeps():
    pair = InputFile("pair.cif", write_modelcif(peptides(2, residues=5), [], None))
    model = gemmi.Model(1)
    for subunit in read_subunits([pair], {"pair": 40}):
        for chain in subunit.structure[0]:
            model.add_chain(chain)

    written = read_structure(InputFile("model.cif", write_modelcif(from_model(model), [], None)))

    assert [chain.name for chain in written[0]] == [chain.name for chain in model]
    assert len({chain.name for chain in model}) == 80
    assert not fits_pdb(written)


@pytest.mark.parametrize(("residues", "fits"), [(400, True), (420, False)])
def test_pdb_holds_up_to_99999_atoms(residues, fits):
    assert fits_pdb(peptides(60, ("N", "CA", "C", "O"), residues)) == fits
