"""What the benchmarks share: the test weights, other programs, and scoring a chain."""

import subprocess
import sys
from pathlib import Path

import numpy as np

from foldlink.core.structure import alpha_carbons
from foldlink.core.superposition import tm_score
from foldlink.formats.coordinates import read_structure
from foldlink.formats.files import InputFile
from scripts import fetch_test_weights
from scripts.reference_data import ROOT


def weights() -> Path:
    command = [sys.executable, "-m", "scripts.fetch_test_weights"]
    subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.DEVNULL)
    return fetch_test_weights.FOLDER


def environment(name: str, *requirements: str) -> Path:
    """Install a program that Foldlink is compared with or scored by. Return its Python."""
    folder = ROOT / ".cache" / name
    if not (folder / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "--quiet", *requirements], check=True)
        (folder / "ready").touch()
    return folder / "bin/python"


def chain_tm_score(model: Path, reference: Path, chain: str | None = None) -> float:
    """Match residues by number, and normalize by the reference's length."""
    found, truth = (
        {
            site.residue: position
            for site, position in alpha_carbons(read_structure(InputFile.load(path))).items()
            if chain in (None, site.chain)
        }
        for path in (model, reference)
    )
    return tm_score(np.array([found[number] for number in truth]), np.array(list(truth.values())))
