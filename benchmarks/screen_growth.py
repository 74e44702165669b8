"""How a screen's time, memory and output grow from 100 to 1,000 pairs.

What could grow faster than the pairs is the bookkeeping, and not the search, which is the same for
each pair. So the proteins are pieces of 20 residues, and the server searches from only 20 starts.
Each protein is in about four pairs, which have one link each.
"""

import argparse
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import gemmi
import numpy as np
import psutil

from benchmarks.common import measure_command, peak_memory
from foldlink.cli.main import main as foldlink
from foldlink.core.effort import EFFORTS
from foldlink.formats.tables.writer import write_csv
from tests.support import STRUCTURES, serving

LENGTH, STARTS = 20, 20


def write_study(folder: Path, n_pairs: int) -> None:
    rng, n_proteins = np.random.default_rng(0), n_pairs // 2
    (folder / "structures").mkdir(parents=True)
    for number in range(n_proteins):
        structure = gemmi.read_structure(str(STRUCTURES[number % 2]))
        del structure[0][0][LENGTH:]
        for place in structure[0].all():  # So that no two proteins share their grids.
            place.atom.pos += gemmi.Position(*rng.normal(0, 0.02, 3))
        structure.write_pdb(str(folder / f"structures/p{number}.pdb"))
    rows = [
        (f"p{k}", 7, f"p{(k + step) % n_proteins}", 8, 30)
        for k in range(n_proteins)
        for step in (1, 7)
    ]
    header = ("protein1", "residue1", "protein2", "residue2", "max_distance")
    (folder / "links.csv").write_bytes(write_csv([header, *rows]))


def measure(folder: Path, n_pairs: int) -> None:
    program = (sys.executable, "-m", "benchmarks.screen_growth", "serve")
    with serving(folder / "state", "gateway", "assembly", program=program) as server:
        process = psutil.Process(server.process.pid)
        for name, count in (("warm-up", 16), ("study", n_pairs)):
            write_study(folder / name, count)
            before = sum(process.cpu_times()[:2])
            client = measure_command(
                *(
                    "screen",
                    "--crosslinks",
                    folder / name / "links.csv",
                    "-o",
                    folder / name / "out",
                ),
                *("--structures", folder / name / "structures", "--server", server.address),
            )
        seconds, memory = sum(process.cpu_times()[:2]) - before, peak_memory(process.pid)
    size = sum(p.stat().st_size for p in (folder / "study/out").rglob("*") if p.is_file())
    print(
        f"{n_pairs:,} pairs: server {seconds:.1f} CPU s and {memory / 1e6:.0f} MB, command "
        f"{client.cpu:.1f} CPU s and {client.memory / 1e6:.0f} MB, output {size / 1e6:.1f} MB",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", nargs="*", type=int, default=[100, 1000])
    for n_pairs in parser.parse_args().pairs:
        with tempfile.TemporaryDirectory() as folder:
            measure(Path(folder), n_pairs)


if __name__ == "__main__":
    if sys.argv[1:2] == ["serve"]:
        EFFORTS["fast"] = replace(EFFORTS["fast"], docking_starts=STARTS)
        foldlink(sys.argv[1:])
    else:
        main()
