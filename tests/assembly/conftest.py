import gemmi
import numpy as np
import pytest

from foldlink.core.structure import from_model, join
from foldlink.crosslinks.mapping import Fate
from foldlink.formats.coordinates import read_structure
from foldlink.formats.files import InputFile
from foldlink.plan.job import Request, read_plan
from tests.assembly.cases import random_pose, run
from tests.support import LINKS, STRUCTURES, shared


@pytest.fixture(scope="session")
def haemoglobin():
    """The example's predicted chains, and its links."""
    inputs = [InputFile.load(path) for path in STRUCTURES]
    plan = read_plan(Request(inputs=inputs, crosslinks=[InputFile.load(LINKS)]))
    return [subunit.structure for subunit in plan.subunits], plan.links(Fate.USED)


@pytest.fixture(scope="session")
def deposited():
    """4HHB, and its four chains, each moved at random."""
    whole = read_structure(InputFile.load(shared("complex/4hhb.pdb.gz")))
    rng, parts = np.random.default_rng(0), {}
    for name in "ABCD":
        model = gemmi.Model(1)
        model.add_chain(whole[0][name])
        parts[name] = join([from_model(model)], [random_pose(rng)])
    return whole, parts


@pytest.fixture(scope="session")
def dimer(haemoglobin):
    """The example's chains, docked."""
    return run(*haemoglobin, starts=500, models=1).models[0].structure
