"""Scoring finished models with Rosetta's ref2015."""

from collections.abc import Sequence
from concurrent.futures import Executor
from typing import Any

import gemmi
import numpy as np

from foldlink.core.arrays import Floats
from foldlink.core.progress import Progress
from foldlink.formats.coordinates import write_pdb
from foldlink.molecule.rosetta import run_task


def rosetta_energies(
    structures: Sequence[gemmi.Structure], seed: int, progress: Progress, cores: Executor
) -> tuple[Floats, str]:
    """Score each structure after a minimization of its side chains.

    Returns:
        (n_structures,) energies in Rosetta's units, and Rosetta's name and version.
    """

    def run(structure: gemmi.Structure) -> dict[str, Any]:
        files = {"model.pdb": write_pdb(structure)}
        return run_task("rescore", {"model": "model.pdb"}, files, seed, progress)

    progress.report("rescoring with Rosetta")
    found = list(cores.map(run, structures))
    return np.array([result["energy"] for result in found]), f"PyRosetta {found[0]['version']}"
