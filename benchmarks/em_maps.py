"""How often model 1 is right with an EM map, what that costs, and whether its probability says so.

All maps but those of the studies are simulated, by scripts/simulated_maps.py.
"""

import argparse
import functools
import time
import zlib
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from benchmarks.confidence import print_reliability
from foldlink.core.assembly import AssemblySettings
from foldlink.core.em_map import EmMap, EmMapFit, Hand
from scripts.complex_cases import Case, Job, cases
from scripts.interface_cases import unbound_folders
from scripts.reference_data import load_structure, on_all_cores
from scripts.simulated_maps import moved_at_random, simulate_map


class Run(NamedTuple):
    """One job.

    Attributes:
        case: Its subunits and links.
        resolution: Of its simulated map, Å.
        shown: The complex that the map shows.
        has_links: Whether the links are given.
        stated: The factor by which the stated resolution is off.
        is_mirrored: Whether the map has the wrong hand.
    """

    case: Case
    resolution: float
    shown: Case
    has_links: bool = True
    stated: float = 1.0
    is_mirrored: bool = False

    def em_map(self, seed: int) -> EmMap:
        own = zlib.crc32(self.shown.folder.name.encode()) + seed
        shown = moved_at_random(load_structure(self.shown.folder / "native.pdb.gz"), own)
        found = simulate_map(shown, self.resolution, own)
        values = found.values[::-1].copy() if self.is_mirrored else found.values
        return replace(found, values=values, resolution=self.stated * self.resolution)

    def job(self, seed: int) -> Job:
        job = self.case.job()
        return replace(job, links=job.links if self.has_links else [], em_map=self.em_map(seed))


class Outcome(NamedTuple):
    """How a run turned out. `cost` is its CPU time over that without a map, if that was run."""

    right: bool
    dockq: float
    probability: float
    confident: bool
    fit: EmMapFit
    cpu: float
    cost: float


def perform(run: Run, seed: int, with_cost: bool) -> Outcome:
    job, settings = run.job(seed), AssemblySettings(seed=seed, models=10 if with_cost else 1)
    started = time.process_time()
    found = job.run(settings)
    cpu, cost = time.process_time() - started, np.nan
    if with_cost and run.has_links:
        started = time.process_time()
        replace(job, em_map=None).run(settings)
        cost = cpu / (time.process_time() - started)
    best, fit = found.models[0], found.assessment.em_map
    assert fit
    right = job.is_right(best.structure)
    dockq = job.dockq(best.structure) if len(job.subunits) == 2 else np.nan
    print(
        f"  {run.case.folder.name:12} {'right' if right else 'WRONG'}, DockQ {dockq:.2f},",
        f"probability {best.probability:.2f}, correlation {fit.correlation:.2f},",
        f"{fit.fitted_resolution} Å, hand {fit.hand} by {fit.hand_lead},",
        f"map {best.evidence['em_map']:.0f}, {'fits' if fit.fits else 'NO FIT'}, {cpu:.0f} s",
        flush=True,
    )
    return Outcome(right, dockq, best.probability, found.assessment.confident, fit, cpu, cost)


def own_maps(own: Sequence[Case], resolution: float, **changes: object) -> list[Run]:
    return [Run(case, resolution, case)._replace(**changes) for case in own]


def other_maps(own: Sequence[Case], resolution: float) -> list[Run]:
    """Give each case the map of the next in size, which is the hardest to tell from its own."""
    ordered = sorted(own, key=lambda case: len(case.native))
    others = [*ordered[1:], ordered[-2]]
    return [Run(case, resolution, other) for case, other in zip(ordered, others, strict=True)]


def all_sets() -> dict[str, list[Run]]:
    designed, aside = ([*map(Case, unbound_folders(set_aside=one))] for one in (False, True))
    larger, bm5 = cases("hard/multi_*"), cases("assembly/bm5_*")
    return {
        "unbound": own_maps(designed, 20),
        "unbound-aside": own_maps(aside, 20),
        "bm5": own_maps(bm5, 20),
        "multi": own_maps(larger, 15),
        "multi-no-links": own_maps(larger, 15, has_links=False),
        "hinge": own_maps(cases("hard/hinge_*"), 10),
        "predicted-30": own_maps(cases("predicted/pair_*"), 30),
        "stated-finer": own_maps(bm5, 20, stated=2 / 3),
        "stated-coarser": own_maps(bm5, 20, stated=1.5),
        "mirrored": own_maps(bm5, 20, is_mirrored=True),
        "other-pair": other_maps(designed, 20),
        "other-pair-aside": other_maps([*aside, *bm5], 20),
        "other-multi": other_maps(larger, 15),
    }


def main() -> None:
    sets = all_sets()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", help=f"any of {', '.join(sets)}; all if none")
    parser.add_argument("--seed", type=int, default=0, help="of the maps and of the search")
    parser.add_argument("--every", type=int, default=1, help="run only one case in so many")
    parser.add_argument("--cost", action="store_true", help="also run each job without its map")
    given, stated = parser.parse_args(), []
    for name in given.sets or sets:
        runs = sets[name][:: given.every]
        found = on_all_cores(
            functools.partial(perform, seed=given.seed, with_cost=given.cost), runs
        )
        right, confident = np.array([(one.right, one.confident) for one in found]).T
        hands = [one.fit.hand for one in found]
        print(
            f"{name}: {right.sum()} of {len(found)} right;",
            f"{(right & confident).sum()} of {confident.sum()} confident ones right;",
            f"{sum(one.fit.fits for one in found)} fit;",
            *(f"hand {hand} in {hands.count(hand)};" for hand in Hand),
            f"median {np.median([one.cpu for one in found]):.1f} CPU s",
        )
        if costs := [one.cost for one in found if one.cost > 0]:
            print(f"  Against no map: median {np.median(costs):.2f}, at most {max(costs):.2f}")
        stated += [(one.probability, one.right) for one in found]
    print_reliability("Model 1", stated)


if __name__ == "__main__":
    main()
