"""IMP, set up as in its tutorial. `peer_imp_sampling` does the work, in IMP's own environment."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from benchmarks.common import conda_environment
from benchmarks.peer_case import CHAINS, Atoms, Case, run_peer
from foldlink.core.structure import amino_acids, one_letter
from scripts.predicted_cases import quality


def dock(case: Case, folder: Path, *, frames: int) -> float:
    """Sample so many frames of ten Monte Carlo steps, and return the CPU seconds."""
    case.write_subunits(folder)
    for chain in CHAINS:
        residues = amino_acids(case.structure(chain))
        letters = {site.residue.number: one_letter(residue) for site, residue in residues}
        # IMP numbers a sequence from 1. Residues that the structure lacks get no bead.
        sequence = "".join(letters.get(number + 1, "A") for number in range(max(letters)))
        (folder / f"{chain}.txt").write_text(sequence)
    script = Path(__file__).with_name("peer_imp_sampling.py")
    python = conda_environment("imp", "imp=2.24")
    return run_peer([python, "-P", script, case.table, str(frames)], folder)


def models(case: Case, folder: Path) -> Iterator[Atoms]:
    """Yield the frames in the order of their scores, with each subunit's atoms on its beads."""
    fixed, mobile = (quality()["atoms"](case.subunit(chain)) for chain in CHAINS)
    positions = np.array(list(mobile.values()))
    frames = np.unique(np.loadtxt(folder / "frames.txt"), axis=0)  # Sorted by score.
    for quaternion, translation in zip(frames[:, 1:5], frames[:, 5:], strict=True):
        moved = Rotation.from_quat(quaternion, scalar_first=True).apply(positions) + translation
        yield fixed | dict(zip(mobile, moved, strict=True))
