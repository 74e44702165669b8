"""How far the probabilities of a thin search can be trusted, on the pairs of data/predicted.

For each way of searching, it compares how often model 1 is acceptable with the probability that
the ensemble gives it. Their ratio bounds the share of all probability that the search may claim.
"""

import numpy as np

from foldlink.core.assembly import AssemblySettings, Method
from foldlink.core.effort import EFFORTS
from foldlink_assembly.api import Subunit, assemble
from foldlink_assembly.config import SearchConfig
from scripts.complex_cases import cases
from scripts.interface_cases import ACCEPTABLE
from scripts.predicted_cases import heavy_atoms, quality

WAYS = {
    "fast": AssemblySettings(effort=EFFORTS["fast"], models=1),
    "improvised, fast": AssemblySettings(
        method=Method.IMPROVISED, effort=EFFORTS["fast"], models=1
    ),
}


def main() -> None:
    for name, settings in WAYS.items():
        rows = []
        for case in cases("predicted/pair_*"):
            plan = case.plan()
            (model,) = assemble(
                [Subunit.of(s) for s in plan.placed], plan.restraints(), settings
            ).models
            dockq = quality()["dockq"](heavy_atoms(model.structure), case.native, "A", "B")
            rows.append((model.probability, dockq >= ACCEPTABLE))
        shown, right = np.array(rows).T
        coverage = SearchConfig.from_settings(settings).coverage
        print(
            f"{name}: acceptable first in {right.sum():.0f} of {len(right)} ({right.mean():.2f});",
            f"mean probability {shown.mean():.2f},",
            f"or {shown.mean() / coverage:.2f} if it claimed all",
            flush=True,
        )


if __name__ == "__main__":
    main()
