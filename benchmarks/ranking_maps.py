"""`rank` with a simulated map and no links: of predicted pairs, and of two forms of one protein.

The map is of the reference, in a frame of its own, and every other one is mirrored.
"""

import argparse
import time
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

import gemmi
import numpy as np

from foldlink.molecule.predicted import PredictedComplex
from foldlink_assembly import api
from scripts.interface_cases import ACCEPTABLE
from scripts.motion_cases import two_state_cases
from scripts.predicted_cases import pairs
from scripts.reference_data import load_structure
from scripts.simulated_maps import moved_at_random, simulate_map

CORES = ThreadPoolExecutor(1)


class Trial(NamedTuple):
    group: str
    name: str
    models: Sequence[PredictedComplex]
    right: set[str]  # The names of the models that are.
    shown: gemmi.Structure  # What the map is of.


def predicted(every: int) -> Iterator[Trial]:
    """All six predictions; the wrong ones alone; and all in the map of the pair before."""
    other = None
    for pair in list(pairs())[::every]:
        models = pair.ranking_plan(pair.predictions).predictions
        right = {name for name, dockq in pair.prediction_dockq.items() if dockq >= ACCEPTABLE}
        native = load_structure(pair.folder / "native.pdb.gz")
        yield Trial("predictions", pair.name, models, right, native)
        if wrong := [model for model in models if model.name not in right]:
            yield Trial("wrong predictions alone", pair.name, wrong, set(), native)
        if other:
            yield Trial("map of another pair", pair.name, models, set(), other)
        other = native


def conformers(every: int) -> Iterator[Trial]:
    """Both forms, in the map of each, and in that of the protein before."""
    other = None
    for case in two_state_cases()[::every]:
        forms = {"unbound": case.unbound, "bound": case.bound}
        models = [PredictedComplex(name=name, structure=form) for name, form in forms.items()]
        for name, form in forms.items():
            yield Trial("two forms", f"{case.name} {name}", models, {name}, form)
        if other:
            yield Trial("map of another protein", case.name, models, set(), other)
        other = case.bound


def main() -> None:
    sets = {"predicted": predicted, "conformers": conformers}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set", action="append", choices=sets, help="both if not given")
    parser.add_argument("--resolution", type=float, default=15.0, help="Å")
    parser.add_argument("--every", type=int, default=1, help="take one case in so many")
    arguments, outcomes = parser.parse_args(), defaultdict(list)
    for trial in (one for name in arguments.set or sets for one in sets[name](arguments.every)):
        seed = zlib.crc32(trial.name.encode())
        em_map = simulate_map(moved_at_random(trial.shown, seed), arguments.resolution, seed)
        if seed % 2:
            em_map = replace(em_map, values=em_map.values[:, :, ::-1].copy())
        copies = [[chain.name] for chain in trial.models[0].structure[0]]
        started = time.process_time()
        found = api.rank(trial.models, [], copies, em_map=em_map, cores=CORES)
        seconds, best, fit = time.process_time() - started, found.models[0], found.assessment.em_map
        is_right, confident = best.source in trial.right, found.assessment.confident
        outcomes[trial.group].append(
            (bool(trial.right), is_right, fit.fits, confident, confident and is_right, seconds)
        )
        values = " ".join(f"{model.evidence['em_map']:.0f}" for model in found.models)
        print(
            f"{trial.name:16} {trial.group:24} {'right' if is_right else 'wrong'} "
            f"{best.probability:.2f} fits {fit.fits:d} r {fit.correlation:.2f} {values}",
            flush=True,
        )
    print(
        "| Set | Cases | With a right model | Right first | Fits | Confident | And right | CPU s |"
    )
    print("|---" * 8 + "|")
    for group, own in outcomes.items():
        *counts, seconds = np.sum(own, axis=0)
        cells = " | ".join(f"{count:.0f}" for count in counts)
        print(f"| {group} | {len(own)} | {cells} | {seconds / len(own):.1f} |")


if __name__ == "__main__":
    main()
