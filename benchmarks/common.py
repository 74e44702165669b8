"""What the benchmarks share: the test weights, other programs, and scoring a chain."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil

from foldlink.core.sequence import INSERTIONS
from foldlink.core.structure import alpha_carbons
from foldlink.core.superposition import rmsd, superpose, tm_score
from foldlink.formats.alignments import read_alignment
from foldlink.formats.coordinates import read_structure
from foldlink.formats.files import InputFile
from scripts import fetch_test_weights
from scripts.reference_data import DATA, ROOT

FOLDLINK = [sys.executable, "-m", "foldlink"]
# Where the programs that Foldlink is compared with are installed, each in a folder of its own.
ENVIRONMENTS = Path(os.environ.get("FOLDLINK_BENCHMARK_ENVIRONMENTS") or ROOT / ".cache").absolute()


class Cost(NamedTuple):
    wall: float
    cpu: float
    memory: int  # The peak of the summed resident memory, in bytes.


def measure_command(*arguments: str | Path) -> Cost:
    """Run `foldlink`, and count the servers that it starts too."""
    started, before, peak = time.monotonic(), os.times(), 0
    command = [*FOLDLINK, *arguments]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as run:
        while run.poll() is None:
            peak = max(peak, family_memory(run.pid))
            time.sleep(0.1)
        if run.returncode:
            sys.exit(run.stderr.read().decode())
    return Cost(time.monotonic() - started, sum(os.times()[2:4]) - sum(before[2:4]), peak)


def family_memory(pid: int) -> int:
    """Sum the memory of a process and its descendants, a shared page once; 0 if one has ended."""
    with suppress(psutil.Error):
        family = [psutil.Process(pid), *psutil.Process(pid).children(True)]
        return sum(process.memory_full_info().pss for process in family)
    return 0


def peak_memory(pid: int) -> int:
    """Return the most resident memory that a running process has had, in bytes."""
    return 1024 * int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0])


def write_long_alignment(length: int, rows: int, path: Path) -> None:
    """Simulate one: each row joins unrelated rows of the deepest alignments in data/fold."""
    names = ("7PZB_A", "1K1A_A", "7ZZX_A", "T1034")
    parts = [read_alignment(InputFile.load(DATA / f"fold/{n}/msa.a3m.gz")).rows for n in names]
    with path.open("w") as file:
        for row in range(rows):
            # Each repeat of a chain takes other rows, so that the repeats do not co-vary.
            joined = "".join(p[row and (row + k) % len(p)] for k in range(2) for p in parts)
            columns = joined.encode().translate(None, INSERTIONS).decode()
            file.write(f">row{row}\n{columns[:length]}\n")


def weights() -> Path:
    command = [sys.executable, "-m", "scripts.fetch_test_weights"]
    subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.DEVNULL)
    return fetch_test_weights.FOLDER


def environment(name: str, *requirements: str) -> Path:
    """Install a program that Foldlink is compared with or scored by. Return its Python."""
    folder = ENVIRONMENTS / name
    if not (folder / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "--quiet", *requirements], check=True)
        (folder / "ready").touch()
    return folder / "bin/python"


def conda_environment(name: str, *packages: str) -> Path:
    """As `environment`, for a program from conda-forge. It needs micromamba."""
    folder = ENVIRONMENTS / name
    if not (folder / "bin/python").exists():
        command = ["micromamba", "create", "-yq", "-p", folder, "-c", "conda-forge", *packages]
        subprocess.run(command, check=True)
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


def ligand_rmsd(model: Path, reference: Path) -> float:
    """Superpose chain A, and compare chain B."""
    found, truth = (alpha_carbons(read_structure(InputFile.load(p))) for p in (model, reference))
    (a, true_a), (b, true_b) = (
        np.swapaxes([(found[site], truth[site]) for site in found if site.chain == chain], 0, 1)
        for chain in "AB"
    )
    return rmsd(superpose(a, true_a).apply(b), true_b)
