"""DockQ of the ranked complexes for each case in data/assembly, through the whole service."""

import argparse
import csv
import functools
import subprocess
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.common import environment
from foldlink import Client
from foldlink.core.settings import load_settings
from scripts.reference_data import DATA

ACCEPTABLE = 0.23


@functools.cache
def dockq() -> Path:
    return environment("dockq", "dockq==2.1.3")


def score_case(case: Path, effort: str, seed: int) -> list[float]:
    subunits = sorted(set(case.glob("*.pdb.gz")) - {case / "native.pdb.gz"})
    with Client() as client, tempfile.TemporaryDirectory() as out:
        result = client.assemble(
            subunits, crosslinks=case / "crosslinks.csv", output=out, effort=effort, seed=seed
        )
        models = [Path(out, f"model_{model.rank}.pdb") for model in result.models]
        scorer = [dockq(), "-P", Path(__file__).with_name("dockq_scores.py")]
        printed = subprocess.check_output([*scorer, case / "native.pdb.gz", *models], text=True)
    return [float(line) for line in printed.split()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="*", help="which cases, such as 'bm5_*'")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--effort", default="standard")
    options = parser.parse_args()
    dockq()
    cases = sorted(path.parent for path in DATA.glob(f"assembly/{options.pattern}/native.pdb.gz"))
    # For each set and method, DockQ at rank 1 and the best in the top 10 of each case.
    found = defaultdict(list)
    score = functools.partial(score_case, effort=options.effort, seed=options.seed)
    with ThreadPoolExecutor(load_settings().threads) as pool:
        for case, scores in zip(cases, pool.map(score, cases), strict=True):
            print(f"{case.name:32} rank 1 {scores[0]:.3f}   top 10 {max(scores):.3f}", flush=True)
            found[case.name.split("_")[0], "foldlink"].append((scores[0], max(scores)))
    baselines = (DATA / "assembly/baselines.tsv").read_text().splitlines()
    for row in csv.DictReader(baselines, delimiter="\t"):
        if DATA / "assembly" / row["case"] in cases:
            pair = float(row["dockq_top1"]), float(row["dockq_top10"])
            found[row["case"].split("_")[0], row["method"]].append(pair)
    print(f"\nCases with DockQ ≥ {ACCEPTABLE}\n{'set':8}{'method':18} cases  rank 1  top 10")
    for (group, method), pairs in sorted(found.items()):
        first, best = (sum(pair[k] >= ACCEPTABLE for pair in pairs) for k in range(2))
        print(f"{group:8}{method:18}{len(pairs):6}{first:8}{best:8}")


if __name__ == "__main__":
    main()
