"""Fit how an EM map changes the probability that a docked interface is right.

benchmarks/em_maps.py says how well that does, with each complex left out of its own fit.
"""

import itertools
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import logit

from foldlink_assembly.assessment.map_signs import MapSigns
from foldlink_assembly.assessment.probability import (
    Judgement,
    interface_probability,
    judge_interfaces,
)
from foldlink_assembly.parameters import Parameters
from scripts.logistic import fit_logistic
from scripts.map_trials import fitted_sets, map_outcomes, own_maps
from scripts.trials import Outcome, run

_FOLDS = 10
_PRIOR_WIDTH = 1.0  # Of each weight, in log odds for one standard deviation of its sign.
_PROBED = own_maps(["unbound/pair_1b27", "hard/multi_3aaa"], 20)


def interfaces_of(outcome: Outcome) -> Iterator[tuple[list[float], bool]]:
    """Yield each interface's usual log odds and its map's signs, and whether it is right."""
    docked = {pair: signs for pair, signs in outcome.signs.items() if signs}
    pairs = sorted(docked, key=lambda pair: -docked[pair].contacts)
    for pair in pairs[:1] if outcome.is_pair else pairs:
        usual = interface_probability(docked[pair], Parameters().fitted.calibration)
        right = outcome.right if outcome.is_pair else pair in outcome.right_pairs
        yield [float(logit(usual)), *(outcome.map_signs or {})[pair]], right


def fit(found: Sequence[Outcome]) -> dict[str, float]:
    """Return the log odds for each unit of each sign, and their "intercept"."""
    rows = [interface for one in found for interface in interfaces_of(one)]
    signs, right = map(np.array, zip(*rows, strict=True))
    widths = np.r_[np.inf, _PRIOR_WIDTH / signs.std(axis=0)]
    weights = fit_logistic(np.column_stack([np.ones(len(rows)), signs]), right, widths)
    names = "intercept", "usual", *MapSigns._fields
    return dict(zip(names, weights.round(4).tolist(), strict=True))


def judged(outcome: Outcome, weights: Mapping[str, float]) -> Judgement:
    """Assess an outcome as assembly would, under some weights."""
    shipped = Parameters()
    parameters = replace(shipped, fitted=replace(shipped.fitted, map_calibration=weights))
    arguments = outcome.signs, outcome.subunit_of, outcome.doubts, 1.0, parameters
    return judge_interfaces(*arguments, map_signs=outcome.map_signs)


def cross_validated(tested: Sequence[Outcome]) -> list[Judgement]:
    """Judge each of some outcomes by a fit that has not seen its PDB code."""

    def fold(outcome: Outcome) -> int:
        return zlib.crc32(outcome.trial.code.encode()) % _FOLDS

    fitted_to = fitted_outcomes()
    weights = [fit([one for one in fitted_to if fold(one) != k]) for k in range(_FOLDS)]
    return [judged(one, weights[fold(one)]) for one in tested]


def fitted_outcomes() -> list[Outcome]:
    return map_outcomes(list(itertools.chain(*fitted_sets().values())))


def probe() -> list[float]:
    found = (run(trial, Parameters()) for trial in _PROBED)
    return [x for one in found for signs, right in interfaces_of(one) for x in (*signs, right)]


def fit_weights() -> dict[str, float]:
    return fit(fitted_outcomes())
