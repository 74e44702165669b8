"""Cross-validation of assembly on the unbound complexes of data/interfaces that have links.

Each is assembled with a score that was fitted without its fold.
"""

from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import threadpoolctl

from benchmarks.tally import HEADER, Outcome, tally
from foldlink.core.assembly import AssemblySettings
from foldlink.core.settings import load_settings
from foldlink_assembly.api import Subunit, assemble
from foldlink_assembly.scoring.interface import InterfaceScore
from scripts.fit_interface_score import all_minima, fit
from scripts.interface_cases import ACCEPTABLE, load_case
from scripts.reference_data import manifest


def run(entry: dict[str, str], score: InterfaceScore) -> Outcome:
    threadpoolctl.threadpool_limits(1)
    case = load_case(entry, "unbound")
    found = assemble(
        [Subunit.whole(structure) for structure in case.structures],
        case.links,
        AssemblySettings(seed=1),
        score=score,
        cores=ThreadPoolExecutor(1),
    )
    dockq = case.dockq_of([model.structure for model in found.models])
    suspect = [link.suspect for link in found.assessment.links]
    print(
        f"{case.name}  rank 1 {dockq[0]:.2f}  top 10 {dockq.max():.2f}",
        f"probability {found.models[0].probability:.2f}",
        flush=True,
    )
    return Outcome(
        list(dockq >= ACCEPTABLE),
        found.assessment.confident,
        list(zip(case.false, suspect, strict=True)),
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
