"""Fit the interface score on data/interfaces, and write it to the assembly tier's score.json.

Every complex is docked from its unbound parts, and every second one from its bound parts too, each
moved at random first. The weights maximize the probability of the acceptable poses among the
minima, under Gaussian priors. The search does not depend on them, so its minima are kept under
.cache/interface-minima; delete that after changing the search.
"""

import json
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import fields
from typing import NamedTuple

import numpy as np
import threadpoolctl
from scipy.optimize import minimize

from foldlink.core.arrays import Floats
from foldlink.core.progress import Progress
from foldlink.core.settings import load_settings
from foldlink_assembly.model.atom_types import ATOM_TYPES, CHARGES
from foldlink_assembly.model.poses import Poses
from foldlink_assembly.sampling.pairwise import dock
from foldlink_assembly.scoring.crosslinks import Crosslinks
from foldlink_assembly.scoring.interface import WEIGHTS_FILE, InterfaceScore, interface_features
from foldlink_assembly.scoring.potential import SHELLS
from foldlink_assembly.scoring.problem import Problem
from scripts.interface_cases import ACCEPTABLE, Case, case_keys, load_case
from scripts.reference_data import ROOT

CACHE = ROOT / ".cache/interface-minima"
_STARTS = 6000
_BOUND_WEIGHT = 0.7
_BEST_DOCKQ = 0.6  # Better poses count no more than this.
# The widths of the priors, for the middle shell; and each shell's against it.
_SHAPE, _DESOLVATION, _CHEMISTRY, _CONTACT, _OTHERS = 0.01, 0.004, 0.015, 0.015, 0.3
_BY_SHELL = (4.0, 1.0, 0.3)
_SIZE = (len(SHELLS), len(ATOM_TYPES), len(ATOM_TYPES))
_NOTHING = {
    "shape": np.zeros(_SIZE[:1]),
    "desolvation": np.zeros(_SIZE[:2]),
    "contact": np.zeros(_SIZE),
    "clash": np.zeros(()),
    "electrostatics": np.zeros(()),
}


class Minima(NamedTuple):
    poses: Floats
    features: Floats
    likelihood: Floats
    dockq: Floats
    fold: int
    weight: float


def to_problem(case: Case, score: InterfaceScore) -> Problem:
    return Problem(
        bodies=case.bodies,
        restraints=[Crosslinks.between(case.bodies, case.links)],
        score=score,
        progress=Progress(),
        cores=ThreadPoolExecutor(1),
    )


def find_minima(key: tuple[dict[str, str], str]) -> Minima:
    path = CACHE / f"{key[0]['complex']}-{key[1]}.npz"
    if not path.exists():
        threadpoolctl.threadpool_limits(1)
        case = load_case(*key)
        problem = to_problem(case, InterfaceScore(**_NOTHING))
        found = dock(problem, 0, 1, _STARTS, np.random.default_rng(0)).poses
        minima = Minima(
            found,
            interface_features(*problem.cells, found[:, 1]).astype(np.float32),
            problem.restraints[0].log_likelihood(Poses(case.bodies, found)),
            case.dockq(found[:, 1]),
            case.fold,
            _BOUND_WEIGHT if case.state == "bound" else 1.0,
        )
        CACHE.mkdir(parents=True, exist_ok=True)
        np.savez(path, **minima._asdict())
    return Minima(**np.load(path))


def all_minima() -> list[Minima]:
    with ProcessPoolExecutor(load_settings().threads) as pool:
        return list(pool.map(find_minima, case_keys()))


def fit(cases: list[Minima]) -> InterfaceScore:
    cases = [case for case in cases if (case.dockq >= ACCEPTABLE).any()]
    directions = _directions()
    basis = np.array([direction.weights() for direction in directions], np.float32)
    table = np.vstack([case.features - case.features.mean(axis=0) for case in cases])
    offsets = np.concatenate([case.likelihood for case in cases])
    merit = np.concatenate([(c.dockq >= ACCEPTABLE) * c.dockq.clip(0, _BEST_DOCKQ) for c in cases])
    sizes, weights = [len(case.dockq) for case in cases], np.array([case.weight for case in cases])
    starts, owner = np.cumsum([0, *sizes[:-1]]), np.repeat(np.arange(len(cases)), sizes)

    def loss(amounts: Floats) -> tuple[float, Floats]:
        logits = offsets - table @ (amounts.astype(np.float32) @ basis)
        odds = np.exp((logits - np.maximum.reduceat(logits, starts)[owner]).clip(-300))
        every, good = np.add.reduceat(odds, starts), np.add.reduceat(odds * merit, starts)
        slopes = weights[owner] * odds * (merit / good[owner] - 1 / every[owner])
        value = weights @ np.log(every / good) + amounts @ amounts / 2
        return value, basis @ (slopes.astype(np.float32) @ table) + amounts

    options = {"maxiter": 80, "ftol": 1e-5}
    amounts = minimize(loss, np.zeros(len(basis)), jac=True, method="L-BFGS-B", options=options).x
    parts = {key: [getattr(direction, key) for direction in directions] for key in _NOTHING}
    return InterfaceScore(**{key: np.tensordot(amounts, part, 1) for key, part in parts.items()})


def _directions() -> list[InterfaceScore]:
    """List the ways in which the score can change, each as large as its prior allows."""

    def atom_types(**shares: float) -> Floats:
        return np.array([shares.get(kind.replace(" ", "_"), 0.0) for kind in ATOM_TYPES])

    def both(first: Floats, second: Floats) -> Floats:
        return np.outer(first, second) + np.outer(second, first)

    greasy = atom_types(aliphatic=1, aromatic=1, sulfur=1, proline=0.5)
    donor = atom_types(backbone_N=1, hydroxyl=1, amine=0.5, guanidinium=0.5, amide=0.5, ring_N=0.5)
    acceptor = atom_types(backbone_O=1, hydroxyl=1, carboxylate=0.67, amide=0.4, ring_N=0.4)
    chemistry = [np.outer(x, x) for x in (greasy, acceptor, 3 * CHARGES)] + [both(donor, acceptor)]
    single = np.eye(len(ATOM_TYPES))
    changes = [
        ("shape", _SHAPE),
        *(("desolvation", _DESOLVATION * kind) for kind in single),
        *(("desolvation", _CHEMISTRY * group) for group in (greasy, 3 * abs(CHARGES))),
        *(("contact", _CHEMISTRY * pattern) for pattern in chemistry),
        *(
            ("contact", _CONTACT * both(a, b).clip(0, 1))
            for k, a in enumerate(single)
            for b in single[k:]
        ),
    ]
    directions = [
        InterfaceScore(**_NOTHING | {key: np.array(_OTHERS)}) for key in ("clash", "electrostatics")
    ]
    for shell in np.diag(_BY_SHELL):
        directions += [
            InterfaceScore(**_NOTHING | {key: np.multiply.outer(shell, x)}) for key, x in changes
        ]
    return directions


def main() -> None:
    score = fit(all_minima())
    rows = [
        f'"{f.name}": {json.dumps(getattr(score, f.name).round(5).tolist())}' for f in fields(score)
    ]
    WEIGHTS_FILE.write_text("{\n" + ",\n".join(rows) + "\n}\n")


if __name__ == "__main__":
    main()
