"""Cross-validation of assembly on the unbound complexes of data/interfaces that have links.

Each is assembled with an interface score that was fitted without its fold, by
scripts/fit_second_stage.py. The few weights of the second stage are those that Foldlink ships with.
"""

from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import threadpoolctl

from benchmarks.tally import HEADER, Outcome, tally
from foldlink.core.assembly import AssemblySettings
from foldlink.core.settings import load_settings
from foldlink_assembly.api import Subunit, assemble
from foldlink_assembly.scoring.interface import InterfaceScore
from scripts.fit_second_stage import MEDIUM, cached, first_stages
from scripts.interface_cases import ACCEPTABLE, load_case
from scripts.predicted_cases import heavy_atoms, quality
from scripts.reference_data import manifest


def run(entry: dict[str, str], score: InterfaceScore) -> tuple[Outcome, float]:
    """Return how a complex turned out, and the DockQ of its model 1."""
    threadpoolctl.threadpool_limits(1)
    case = load_case(entry, "unbound")
    found = assemble(
        [Subunit.whole(structure) for structure in case.structures],
        case.links,
        AssemblySettings(seed=1),
        score=score,
        cores=ThreadPoolExecutor(1),
    )
    native = heavy_atoms(case.bound)
    dockq = np.array(
        [quality()["dockq"](heavy_atoms(one.structure), native, "A", "B") for one in found.models]
    )
    suspect = [link.suspect for link in found.assessment.links]
    print(
        f"{case.name}  rank 1 {dockq[0]:.2f}  top 10 {dockq.max():.2f}",
        f"probability {found.models[0].probability:.2f}",
        flush=True,
    )
    outcome = Outcome(
        list(dockq >= ACCEPTABLE),
        found.assessment.confident,
        list(zip(case.false, suspect, strict=True)),
    )
    return outcome, dockq[0]


def main() -> None:
    entries = [entry for entry in manifest("interfaces") if int(entry["links"])]
    scores = cached("first-stages", first_stages)
    with ProcessPoolExecutor(load_settings().threads) as pool:
        found = list(pool.map(run, entries, [scores[int(entry["fold"])] for entry in entries]))
    print(HEADER, tally("interfaces, unbound", [outcome for outcome, _ in found]), sep="\n")
    print(f"Model 1 is of medium quality or better in {sum(q >= MEDIUM for _, q in found)}.")


if __name__ == "__main__":
    main()
