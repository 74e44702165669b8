import pytest

from foldlink.formats.coordinates import read_structure
from foldlink.formats.files import InputFile
from foldlink.molecule.ideal import ideal_geometry
from foldlink_folding.models import read_backbone
from foldlink_folding.protocol import Target
from tests.support import STRUCTURES


@pytest.fixture(scope="session")
def globin():
    """The sequence and backbone of the example's α chain."""
    return read_backbone(read_structure(InputFile.load(STRUCTURES[0])))


@pytest.fixture(scope="session")
def small(globin):
    """Its first 40 residues, with ideal geometry."""
    sequence, backbone = globin
    return Target(sequence=sequence.residues[:40], geometry=ideal_geometry(backbone[:40]))
