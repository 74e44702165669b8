"""Fit the probability of an interface, and write it to the assembly tier's interface_odds.json.

The interfaces are those of model 1 in the simulated cases of data/hard and data/predicted. The
figures that are printed are cross-validated, with the cases of one PDB code kept together.
"""

import json
import zlib
from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from foldlink.core.arrays import Bools, Floats
from foldlink_assembly.analysis.interfaces import FITTED, WEIGHTS_FILE
from scripts.complex_cases import Outcome, outcomes

SETS = "hard/multi_*", "hard/hinge_*", "predicted/pair_*", "predicted/antibody_*"
_FOLDS = 10
_PRIOR_WIDTH = 1.0  # Of each weight, in log odds for one standard deviation of its evidence.
_BINS = (0.0, 0.1, 0.3, 0.5, 0.7, 0.9, 1.0)


def table(found: Sequence[Outcome]) -> tuple[Floats, Bools, list[str]]:
    """Return (n, n_kinds) each interface's evidence, (n,) whether it is right, and its code."""
    rows = [(one, case.code) for case in found for one in case.interfaces]
    evidence = np.array([[one["evidence"][name] for name in FITTED] for one, _ in rows])
    return evidence, np.array([one["right"] for one, _ in rows]), [code for _, code in rows]


def fit(evidence: Floats, right: Bools) -> Floats:
    """Return (1 + n_kinds,) the intercept and the weights of a logistic model."""
    means, spreads = evidence.mean(axis=0), evidence.std(axis=0) + 1e-9
    inputs = np.column_stack([np.ones(len(right)), (evidence - means) / spreads])

    def loss(weights: Floats) -> tuple[float, Floats]:
        odds = inputs @ weights
        value = (
            np.logaddexp(0, odds) - right * odds
        ).sum() + weights @ weights / 2 / _PRIOR_WIDTH**2
        return value, (expit(odds) - right) @ inputs + weights / _PRIOR_WIDTH**2

    intercept, *scaled = minimize(loss, np.zeros(inputs.shape[1]), jac=True).x
    weights = np.array(scaled) / spreads
    return np.r_[intercept - weights @ means, weights]


def predict(weights: Floats, evidence: Floats) -> Floats:
    return expit(weights[0] + evidence @ weights[1:])


def cross_validated(evidence: Floats, right: Bools, codes: Sequence[str]) -> Floats:
    """Return (n,) probabilities, each from a fit that did not see its PDB code."""
    folds, probabilities = (
        np.array([zlib.crc32(c.encode()) % _FOLDS for c in codes]),
        np.empty(len(right)),
    )
    for fold in np.unique(folds):
        held_out = folds == fold
        probabilities[held_out] = predict(
            fit(evidence[~held_out], right[~held_out]), evidence[held_out]
        )
    return probabilities


def print_reliability(probabilities: Floats, right: Bools) -> None:
    print("probability  interfaces  mean given  right")
    bins = np.digitize(probabilities, _BINS[1:-1])
    for k in np.unique(bins):
        chosen = bins == k
        print(
            f"{_BINS[k]:.1f} to {_BINS[k + 1]:.1f}{chosen.sum():13}"
            f"{probabilities[chosen].mean():12.2f}{right[chosen].mean():7.2f}"
        )
    sure = probabilities >= 0.9
    print(f"From 0.9: {right[sure].sum()} of {sure.sum()} are right, of {right.sum()} in all")


def main() -> None:
    evidence, right, codes = table(outcomes(*SETS))
    print_reliability(cross_validated(evidence, right, codes), right)
    names = "intercept", *FITTED
    weights = dict(zip(names, fit(evidence, right).round(4).tolist(), strict=True))
    WEIGHTS_FILE.write_text(json.dumps(weights, indent=2) + "\n")


if __name__ == "__main__":
    main()
