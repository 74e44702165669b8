"""Time and memory to read a prediction with its PAE, and to split it into rigid bodies.

The proteins are simulated: the example's globins as beads on a doubtful string.
"""

import json
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import gemmi
import numpy as np

from foldlink.core.structure import from_model
from foldlink.formats.coordinates import read_structure, write_pdb
from foldlink.formats.files import InputFile
from foldlink.formats.predictor_names import load_input
from foldlink.plan.splits import with_splits
from foldlink.plan.subunits import read_subunits
from scripts.reference_data import ROOT

BEAD, LINKER = 141, 9  # Residues


def write_prediction(folder: Path, n_beads: int) -> Path:
    """Write a model and its PAE as AlphaFold DB does, and return the model's path."""
    globin = read_structure(InputFile.load(ROOT / "examples/haemoglobin/HBA.pdb"))[0][0]
    chain = gemmi.Chain("A")
    for bead in range(n_beads):
        shift = gemmi.Position(*(60.0 * np.array(np.unravel_index(bead, (3, 3, 3)))))
        for place in range(BEAD + LINKER):
            residue = globin[min(place, BEAD - 1)].clone()
            residue.seqid = gemmi.SeqId(len(chain) + 1, " ")
            for atom in residue:
                atom.pos += shift + gemmi.Position(3.5 * max(0, place - BEAD + 1), 0, 0)
                atom.b_iso = 90 if place < BEAD else 35
            chain.add_residue(residue)
    model = gemmi.Model(1)
    model.add_chain(chain)
    beads = np.arange(len(chain)) // (BEAD + LINKER)
    pae = np.where(beads[:, None] == beads, 2, 24) + np.random.default_rng(0).integers(
        4, size=(len(chain),) * 2
    )
    errors = json.dumps([{"predicted_aligned_error": pae.tolist()}], separators=(",", ":"))
    (folder / "AF-X-F1-predicted_aligned_error_v4.json").write_text(errors)
    (path := folder / "AF-X-F1-model_v4.pdb").write_bytes(write_pdb(from_model(model)))
    return path


def peak_megabytes() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def measure(path: Path) -> str:
    """Return a row of the table. The peak of memory only rises, so this needs a fresh process."""
    marks = [(time.process_time(), peak_megabytes())]
    subunits = read_subunits([load_input(path)])
    marks.append((time.process_time(), peak_megabytes()))
    (subunit,) = with_splits(subunits, [])
    marks.append((time.process_time(), peak_megabytes()))
    assert subunit.split
    costs = (f"{seconds:.2f} s, {memory:.0f} MB" for seconds, memory in np.diff(marks, axis=0))
    return f"| {subunit.residues:,} | {len(subunit.split.bodies)} | {' | '.join(costs)} |"


if __name__ == "__main__":
    print("| Residues | Bodies found | Reading | Splitting |")
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, max_tasks_per_child=1) as pool,
    ):
        for n_beads in (2, 20):
            path = pool.submit(write_prediction, Path(folder), n_beads).result()
            print(pool.submit(measure, path).result())
