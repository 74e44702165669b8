"""Compile the hot loops of the usual jobs now, side by side, so that the first job does not wait.

Each tier runs a tiny job through its own functions. numba keeps the result beside the source.
"""

from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from foldlink.core.assembly import AssemblySettings
from foldlink.core.effort import EFFORTS
from foldlink.core.progress import Progress
from foldlink.core.sequence import AMINO_ACIDS, Alignment
from foldlink.formats.files import InputFile
from foldlink.molecule.ideal import ideal_backbone, ideal_geometry
from foldlink.plan.job import Request, read_plan
from foldlink_assembly import api as assembly
from foldlink_folding import api as folding
from foldlink_inference.devices import Device
from foldlink_inference.ensemble import Ensemble
from foldlink_inference.probe import small_network
from foldlink_msa import diversity

EXAMPLE = Path(__file__).parent.parent / "examples/haemoglobin"


def dock() -> None:
    *chains, links = (InputFile.load(EXAMPLE / f) for f in ("HBA.pdb", "HBB.pdb", "crosslinks.csv"))
    plan = read_plan(Request(inputs=chains, crosslinks=[links]))
    subunits = [assembly.Subunit.of(subunit) for subunit in plan.placed]
    assembly.assemble(subunits, plan.restraints(), AssemblySettings(effort=EFFORTS["fast"]))


def fold() -> None:
    helix = ideal_backbone(np.tile(np.radians([-63, -42, 180]), (len(AMINO_ACIDS), 1)))
    folding.relax_backbones(AMINO_ACIDS, ideal_geometry(helix), [helix])


def search_and_predict() -> None:
    msa = Alignment(("query", "reversed"), (AMINO_ACIDS, AMINO_ACIDS[::-1])).encode()
    diversity.non_redundant(msa, np.arange(len(msa)), 0.9)
    diversity.most_diverse(msa, 1)
    Ensemble([small_network()], Device(threads=1)).predict(msa, range(1), Progress())


if __name__ == "__main__":
    with ProcessPoolExecutor() as pool:
        for done in [pool.submit(job) for job in (dock, fold, search_and_predict)]:
            done.result()
