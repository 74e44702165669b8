"""DockQ of the ranked complexes for each case in data/assembly, through the whole service.

A model is acceptable if every subunit has an interface with a DockQ of at least 0.23.
"""

import argparse
import csv
import functools
import itertools
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.tally import HEADER, Outcome, tally
from foldlink import Client
from scripts.interface_cases import ACCEPTABLE
from scripts.predicted_cases import quality
from scripts.reference_data import DATA


def run(case: Path, client: Client, **options: object) -> Outcome:
    subunits = sorted(set(case.glob("*.pdb.gz")) - {case / "native.pdb.gz"})
    with tempfile.TemporaryDirectory() as out:
        result = client.assemble(
            subunits, crosslinks=case / "crosslinks.csv", output=out, **options
        )
        models = [Path(out, f"model_{model.rank}.pdb") for model in result.models]
        atoms = [quality()["atoms"](model) for model in models]
    native = quality()["atoms"](case / "native.pdb.gz")
    chains = [chain for unit in result.subunits for chain in unit.chains]
    pairs = [p for p in itertools.combinations(chains, 2) if quality()["contacts"](native, *p, 5)]
    scores = [{pair: quality()["dockq"](model, native, *pair) for pair in pairs} for model in atoms]
    weakest = [
        min(max((q for pair, q in dockq.items() if chain in pair), default=0) for chain in chains)
        for dockq in scores
    ]
    truth = list(csv.DictReader((case / "truth.csv").read_text().splitlines()))
    flags = [
        (truth[link.line - 2]["planted_false"] == "yes", link.suspect)
        for link in result.assessment.links
        if truth[link.line - 2]["planted_false"]
    ]
    confident = result.assessment.confident
    print(
        f"{case.name:28} rank 1 {weakest[0]:.2f}  top 10 {max(weakest):.2f}",
        "; ".join(result.assessment.doubts) or "confident",
        flush=True,
    )
    return Outcome([dockq >= ACCEPTABLE for dockq in weakest], confident, flags)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="*", help="which cases, such as 'bm5_*'")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--effort", default="standard")
    parser.add_argument("--method", default="dense")
    options = vars(parser.parse_args())
    cases = sorted(p.parent for p in DATA.glob(f"assembly/{options.pop('pattern')}/native.pdb.gz"))
    sets = defaultdict(list)
    with Client() as client, ThreadPoolExecutor(2) as pool:
        outcomes = pool.map(functools.partial(run, client=client, **options), cases)
        for case, outcome in zip(cases, outcomes, strict=True):
            first, second, *_ = case.name.split("_")
            for name in ("all", first, *[f"isb_{second}"] * (first == "isb")):
                sets[name].append(outcome)
    print(HEADER, *(tally(*item) for item in sorted(sets.items())), sep="\n")


if __name__ == "__main__":
    main()
