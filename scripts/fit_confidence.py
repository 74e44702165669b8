"""Fit the coefficients in foldlink_folding.confidence, and measure their error on unseen chains.

It also tries the signal of Yang et al. 2020: how alike the best models stay when relaxed again
without restraints. With --one-network it fits the coefficients for fast effort.
"""

import argparse
import functools
import itertools
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import threadpoolctl

from foldlink.core.arrays import Floats
from foldlink.core.confidence import POOR, UNCERTAIN
from foldlink.core.effort import EFFORTS, PEERS
from foldlink.core.geometry import BINS, Geometry
from foldlink.core.progress import Progress
from foldlink.core.settings import load_settings
from foldlink.core.superposition import lddt, tm_score
from foldlink_folding.built_in import BuiltIn
from foldlink_folding.confidence import signals
from foldlink_folding.protocol import FoldedBackbone, Target
from scripts.chain_cases import Case, calibration_cases, searched_cases

_SIGNALS = ("contacts", "agreement", "expected lDDT", "drift")


class Measured(NamedTuple):
    chain: str
    signals: Floats  # (n, n_signals), for the model or for each resolved residue
    truth: Floats  # (n,)


def measure(effort: str, case: Case) -> tuple[Measured, Measured]:
    target = Target(sequence=case.letters, geometry=case.geometry(effort))
    engine = BuiltIn(target, Progress())
    decoys = [engine.fold(index, 0) for index in range(EFFORTS[effort].decoys)]
    best = sorted(decoys, key=lambda decoy: decoy.energy)[:3]
    model = engine.add_side_chains(best[0].backbone, 0)[0]
    peers = [decoy.backbone[:, 1] for decoy in decoys[:PEERS] if decoy is not best[0]]
    whole, local = signals(target.geometry, model, peers)

    drift = measure_drift(target, best) if effort == "standard" else np.nan
    trace = model[case.resolved, 1]
    return (
        Measured(
            case.chain,
            np.array([[*whole, local[:, 2].mean(), drift]]),
            np.array([tm_score(trace, case.native)]),
        ),
        Measured(case.chain, local[case.resolved], lddt(trace, case.native)),
    )


def measure_drift(target: Target, best: list[FoldedBackbone]) -> float:
    shape = (len(target.sequence), len(target.sequence), 1)
    nothing = Geometry(**{key: np.tile(np.eye(n)[0], shape) for key, n in BINS.items()})
    free = BuiltIn(replace(target, geometry=nothing), Progress())
    drifted = [free.add_side_chains(decoy.backbone, 0)[0][:, 1] for decoy in best]
    return np.mean([tm_score(*pair) for pair in itertools.combinations(drifted, 2)])


def report(label: str, cases: list[Measured], columns: list[int]) -> None:
    chain = np.concatenate([[case.chain] * len(case.truth) for case in cases])
    truth = np.concatenate([case.truth for case in cases])
    design = np.vstack([case.signals[:, columns] for case in cases])
    design = np.column_stack([np.ones(len(design)), design])
    predicted = np.empty(len(truth))
    for out in (chain == name for name in set(chain)):
        predicted[out] = design[out] @ np.linalg.lstsq(design[~out], truth[~out])[0]
    error = np.sqrt(np.mean((predicted - truth) ** 2))
    print(
        f"{label:9}{', '.join(_SIGNALS[k] for k in columns):42} RMS error {error:.3f},",
        f"r {np.corrcoef(predicted, truth)[0, 1]:.2f};",
        np.linalg.lstsq(design, truth)[0].round(3).tolist(),
    )
    if label == "TM-score" and columns == [0, 1]:
        for low, high in itertools.pairwise((0, POOR, UNCERTAIN, 1)):
            band = truth[(low <= predicted) & (predicted < high)]
            print(f"  estimates of {low} to {high}: {(band >= 0.5).sum()} of {len(band)} reach 0.5")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--one-network", action="store_true")
    effort = "fast" if parser.parse_args().one_network else "standard"
    cases = list(searched_cases() if effort == "fast" else calibration_cases())
    for case in cases:
        case.geometry(effort)
    with threadpoolctl.threadpool_limits(1), ThreadPoolExecutor(load_settings().threads) as pool:
        measured = pool.map(functools.partial(measure, effort), cases)
        models, residues = map(list, zip(*measured, strict=True))
    print(
        f"{len(cases)} cases of {len({case.chain for case in cases})} chains, each left out in turn"
    )
    with_drift = [[0, 3], [0, 1, 3]] if effort == "standard" else []
    for columns in ([0], [0, 1], [0, 1, 2], *with_drift):
        report("TM-score", models, columns)
    report("lDDT", residues, [0, 1, 2])


if __name__ == "__main__":
    main()
