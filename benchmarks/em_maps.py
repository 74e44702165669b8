"""How often model 1 is right with a simulated EM map, and whether its probability says so.

With --cost, some jobs are instead timed with their map and without it.
"""

import argparse
import time
from dataclasses import replace

import numpy as np

from benchmarks.confidence import print_reliability
from foldlink.core.assembly import AssemblySettings
from foldlink.core.em_map import Hand
from scripts.fit_map_calibration import cross_validated
from scripts.map_trials import (
    MapTrial,
    fitted_sets,
    folders_of,
    map_outcomes,
    other_maps,
    own_maps,
    unbound,
)
from scripts.reference_data import on_all_cores


def all_sets() -> dict[str, list[MapTrial]]:
    aside, bm5 = unbound(set_aside=True), folders_of("assembly/bm5_*")
    return fitted_sets() | {
        "unbound-aside": own_maps(aside, 20),
        "bm5": own_maps(bm5, 20),
        "stated-finer": own_maps(bm5[::3], 20, stated=2 / 3),
        "stated-coarser": own_maps(bm5[::3], 20, stated=1.5),
        "mirrored": own_maps(bm5[::3], 20, is_mirrored=True),
        "other-pair": other_maps(unbound(set_aside=False), 20)[::2],
        "other-pair-aside": other_maps([*aside, *bm5], 20)[::2],
        "other-multi": other_maps(folders_of("hard/multi_*"), 15)[::3],
    }


def print_accuracy(sets: dict[str, list[MapTrial]]) -> None:
    stated = []
    print("| Set | Runs | Right | Fit | Mirrored | Confident | Of those, right | Median CPU s |")
    for name, trials in sets.items():
        found = map_outcomes(trials)
        judged, fits = cross_validated(found), [one.map_fit for one in found if one.map_fit]
        right = np.array([one.right for one in found])
        confident = np.array([one.confident for one in judged])
        counts = (
            *(len(found), right.sum(), sum(fit.fits for fit in fits)),
            sum(fit.hand is Hand.MIRRORED for fit in fits),
            *(confident.sum(), (right & confident).sum()),
            round(float(np.median([one.cpu for one in found])), 1),
        )
        print(f"| {name} | {' | '.join(map(str, counts))} |", flush=True)
        if not name.startswith("other"):
            stated += [(one.probability, own) for one, own in zip(judged, right, strict=True)]
    if stated:
        print_reliability("Model 1, with its own map", stated)


def cost_of(trial: MapTrial) -> float:
    """Return the CPU time of a job over that without its map."""
    job, seconds = trial.job(), []
    for own in (job, replace(job, em_map=None)):
        started = time.process_time()
        own.run(AssemblySettings())
        seconds.append(time.process_time() - started)
    return seconds[0] / seconds[1]


def main() -> None:
    sets = all_sets()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", help=f"any of {', '.join(sets)}; all if none")
    parser.add_argument("--cost", type=int, metavar="N", help="time one job in so many")
    given = parser.parse_args()
    chosen = {name: sets[name] for name in given.sets or sets}
    if not given.cost:
        print_accuracy(chosen)
    for name, trials in chosen.items() if given.cost else ():
        if linked := [one for one in trials[:: given.cost] if one.has_links]:
            costs = on_all_cores(cost_of, [linked[0], *linked])[1:]  # The first loads the loops.
            print(f"{name}: median {np.median(costs):.2f}, at most {max(costs):.2f}", flush=True)


if __name__ == "__main__":
    main()
