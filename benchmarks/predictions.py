"""DockQ of model 1 for the pairs of data/predicted, by each way of using their six predictions.

It runs in one process, through the assembly tier's own functions.
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from foldlink.core.assembly import Assembly
from foldlink.formats.files import InputFile
from foldlink_assembly import api
from scripts.interface_cases import ACCEPTABLE
from scripts.predicted_cases import Pair, pairs

CORES = ThreadPoolExecutor(1)


def rank(pair: Pair, predictions: list[InputFile]) -> Assembly:
    plan = pair.ranking_plan(predictions)
    return api.rank(plan.predictions, plan.restraints(), [["A"], ["B"]], cores=CORES)


def assemble(pair: Pair, predictions: list[InputFile], *, subunits: bool = True) -> Assembly:
    plan = pair.assembly_plan(predictions, subunits=subunits)
    placed = [api.Subunit.of(subunit) for subunit in plan.placed]
    return api.assemble(placed, plan.restraints(), predictions=plan.predictions, cores=CORES)


def wrong(pair: Pair) -> list[InputFile]:
    return [one for one in pair.predictions if pair.prediction_dockq[one.filename] < ACCEPTABLE]


# A way that gives None does not apply to the pair.
WAYS: dict[str, Callable[[Pair], Assembly | None]] = {
    "rank": lambda pair: rank(pair, pair.predictions),
    "rank-wrong": lambda pair: rank(pair, wrong(pair)) if wrong(pair) else None,
    "docking": lambda pair: assemble(pair, []),
    "predicted": lambda pair: assemble(pair, pair.predictions),
    "predicted-wrong": lambda pair: assemble(pair, wrong(pair)) if wrong(pair) else None,
    "supplied": lambda pair: assemble(pair, pair.predictions, subunits=False),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="which PDB codes, such as '1*'")
    parser.add_argument("--way", action="append", choices=WAYS, help="all of them if not given")
    arguments = parser.parse_args()
    outcomes = defaultdict(list)
    for pair in (pair for pattern in arguments.patterns for pair in pairs(pattern)):
        given = pair.prediction_dockq
        for name in ("afm_1.pdb.gz", "boltz_1.pdb.gz"):
            outcomes[name].append((given[name] >= ACCEPTABLE, False))
        outcomes["best of six"].append((max(given.values()) >= ACCEPTABLE, False))
        for way in arguments.way or WAYS:
            started = time.process_time()
            if found := WAYS[way](pair):
                seconds, best = time.process_time() - started, found.models[0]
                dockq, confident = pair.dockq(best.structure), found.assessment.confident
                outcomes[way].append((dockq >= ACCEPTABLE, confident))
                print(
                    f"{pair.name} {way:16} DockQ {dockq:.2f}  probability {best.probability:.2f} "
                    f"{'confident' * confident:9} {seconds:4.1f} CPU s  {best.source or 'docked'}",
                    flush=True,
                )
    print("| Way | Cases | Acceptable first | Confident | Of those, right |\n|---|---|---|---|---|")
    for way, own in outcomes.items():
        right, confident = (sum(column) for column in zip(*own, strict=True))
        print(f"| {way} | {len(own)} | {right} | {confident} | {own.count((True, True))} |")


if __name__ == "__main__":
    main()
