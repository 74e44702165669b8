"""Cross-validation of assembly on the unbound complexes of data/interfaces that have links.

Each is assembled with a score that was fitted without its fold.
"""

from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import threadpoolctl

from benchmarks.tally import HEADER, Outcome, tally
from foldlink.core.effort import COMPLEX_MODELS, EFFORTS
from foldlink.core.progress import Progress
from foldlink.core.settings import load_settings
from foldlink_assembly.assembly import SUSPECT_FROM, assemble
from foldlink_assembly.poses import compose, invert
from foldlink_assembly.score import Score
from foldlink_assembly.search import Search
from scripts.fit_interface_score import all_minima, fit
from scripts.interface_cases import ACCEPTABLE, load_case
from scripts.reference_data import manifest


def run(entry: dict[str, str], score: Score) -> Outcome:
    threadpoolctl.threadpool_limits(1)
    case = load_case(entry, "unbound")
    found = assemble(
        case.structures,
        [False, False],
        case.links,
        Search(starts=EFFORTS["standard"].docking_starts, seed=1),
        models=COMPLEX_MODELS,
        score=score,
        progress=Progress(),
        cores=ThreadPoolExecutor(1),
    )
    poses = np.array([solution.complex.poses for solution in found.solutions])
    dockq = case.dockq(compose(invert(poses[:, 0]), poses[:, 1]))
    suspect = [found.links[link].false_chance >= SUSPECT_FROM for link in case.links]
    print(
        f"{case.name}  rank 1 {dockq[0]:.2f}  top 10 {dockq.max():.2f}",
        f"probability {found.solutions[0].probability:.2f}",
        flush=True,
    )
    return Outcome(
        list(dockq >= ACCEPTABLE), not found.doubts, list(zip(case.false, suspect, strict=True))
    )


def main() -> None:
    minima, entries = all_minima(), [e for e in manifest("interfaces") if int(e["links"])]
    folds = {entry["fold"] for entry in entries}
    scores = {fold: fit([case for case in minima if case.fold != int(fold)]) for fold in folds}
    with ProcessPoolExecutor(load_settings().threads) as pool:
        outcomes = list(pool.map(run, entries, [scores[entry["fold"]] for entry in entries]))
    print(HEADER, tally("interfaces, unbound", outcomes), sep="\n")


if __name__ == "__main__":
    main()
