"""CPU time on one core and peak memory of whole commands, as ratios to `check`'s estimates.

The example comes first, and is also scored against 4HHB. Then come single chains of growing
length, made by joining the chains of data/fold end to end. Their alignments are simulated: each
row joins unrelated rows of those chains' alignments.
"""

import argparse
import json
import os
import subprocess
import tempfile
from pathlib import Path

from benchmarks.common import (
    FOLDLINK,
    chain_tm_score,
    ligand_rmsd,
    measure_command,
    weights,
    write_long_alignment,
)
from scripts.predicted_cases import quality
from scripts.reference_data import DATA, ROOT

EXAMPLE = ROOT / "examples/haemoglobin"
ROWS = 3000


def measure(label: str, inputs: list[str | Path], options: list[str | Path]) -> None:
    estimate = json.loads(subprocess.check_output([*FOLDLINK, "check", "--json", *inputs]))[
        "estimate"
    ]
    _, seconds, peak = measure_command("predict", *inputs, *options)
    print(
        f"{label:20} {seconds:5.0f} CPU s, {seconds / estimate['seconds']:.2f} × the estimate;"
        f" {peak / 1e9:5.1f} GB, {peak / estimate['memory_bytes']:.2f} × the estimate",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lengths", nargs="*", type=int, default=[100, 200, 400, 700])
    lengths = parser.parse_args().lengths
    os.environ["FOLDLINK_WEIGHTS"] = str(weights())
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        example = [EXAMPLE / "haemoglobin.fasta", "--crosslinks", EXAMPLE / "crosslinks.csv"]
        os.environ["FOLDLINK_THREADS"] = "1"
        os.environ["NUMBA_CACHE_DIR"] = str(scratch / "numba")
        # The first run compiles, and the first in each home converts the weights.
        for label, home in (
            ("example, compiling", "a"),
            ("example, first use", "b"),
            ("example", "b"),
        ):
            os.environ["FOLDLINK_HOME"] = str(scratch / home)
            measure(
                label, example, ["--database", EXAMPLE / "globins45.fasta", "-o", scratch / label]
            )
        pair = scratch / "example/model_1.pdb", DATA / "complex/4hhb.pdb.gz"
        print("  TM-scores against 4HHB:", *(f"{chain_tm_score(*pair, c):.3f}" for c in "AB"))
        models = sorted(scratch.glob("example/model_*.pdb"), key=lambda path: int(path.stem[6:]))
        print("  Ligand RMSDs by rank:", *(f"{ligand_rmsd(path, pair[1]):.1f}" for path in models))
        atoms, dockq = quality()["atoms"], quality()["dockq"]
        scores = (dockq(atoms(path), atoms(pair[1]), "A", "B") for path in models)
        print("  DockQ by rank:", *(f"{score:.2f}" for score in scores))
        for length in lengths:
            write_long_alignment(length, ROWS, scratch / "long.a3m")
            measure(f"{length} residues", [scratch / "long.a3m"], ["-o", scratch / str(length)])


if __name__ == "__main__":
    main()
