"""Fit the second stage of ranking, and print what each part of it is worth, cross-validated.

It is fitted to the unbound complexes of data/interfaces and the antibodies of data/predicted. Each
is docked, and its best poses are settled under a first-stage score that was fitted without its
fold. Conservation comes from a search of the FASTA file that --database names. All these steps are
kept under .cache/second-stage; delete that after changing the search, or its "settled" folder after
changing the features. With --write it saves second_stage.json.
"""

import argparse
import functools
import json
import zlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import joblib
import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from foldlink.core.arrays import Floats
from foldlink.core.assembly import ImprovisedSettings
from foldlink.core.conservation import conservation
from foldlink.core.effort import EFFORTS
from foldlink.core.structure import code_of
from foldlink_assembly.analysis.ensemble import SHARPNESS, Ensemble
from foldlink_assembly.model.domains import as_given
from foldlink_assembly.model.layout import Layout
from foldlink_assembly.model.poses import Poses
from foldlink_assembly.model.subunits import Subunit
from foldlink_assembly.model.transforms import relative
from foldlink_assembly.sampling.pairwise import dock_dimer
from foldlink_assembly.sampling.search import improvised_poses
from foldlink_assembly.scoring.grids import TableCache
from foldlink_assembly.scoring.interface import InterfaceScore, fitted_score, interface_features
from foldlink_assembly.scoring.problem import Problem
from foldlink_assembly.scoring.second_stage import SETTLED_POSES, WEIGHTS_FILE, settle
from foldlink_assembly.scoring.setup import Setup
from foldlink_assembly.scoring.weighing import ScoredPoses, best_poses, trust_in_interfaces
from scripts import complex_cases, fit_interface_score
from scripts.interface_cases import ACCEPTABLE, Case, load_case
from scripts.interface_homologues import find_homologues
from scripts.reference_data import DATA, ROOT, load_structure, manifest

CACHE = ROOT / ".cache/second-stage"
MEDIUM = 0.49  # DockQ
_FOLDS = range(1, 6)
_IMPROVISED_RUNS = 12
_BEST_DOCKQ = 0.6  # Better poses count no more than this.
# The widths of the priors, in kT for a feature's usual spread among the poses of one complex.
_PRIORS = {"rigid interface": 1.0, "paratope": 1.0, "predicted antibody": 1.0, "conservation": 0.5}
_OTHER_PRIOR = 0.3


class Docked(NamedTuple):
    group: str  # "given links", "drawn links" or "antibodies"
    case: Case
    problem: Problem


class Settled(NamedTuple):
    """The best poses of one complex, before and after they settle."""

    group: str
    case: Case
    problem: Problem
    poses: Floats  # (2, n_poses, 2, 3, 4)
    dockq: Floats  # (n_poses,) after
    links: Floats  # (n_poses,) their log likelihood, after
    features: dict[str, Floats]  # Each (n_poses,), times the trust in the interfaces.
    improvised: Floats  # (n_poses,) whether IMPROVISeD proposed it


@functools.cache
def load_cases() -> list[Docked]:
    antibodies = sorted(DATA.glob("predicted/antibody_*"))
    return [*map(load_unbound, manifest("interfaces")), *map(load_antibody, antibodies)]


def load_unbound(entry: dict[str, str]) -> Docked:
    case = load_case(entry, "unbound")
    problem = fit_interface_score.to_problem(case, fitted_score())
    return Docked("given links" if int(entry["links"]) else "drawn links", case, problem)


def load_antibody(folder: Path) -> Docked:
    plan = complex_cases.Case(folder).plan()
    links, given = plan.restraints(), list(map(Subunit.of, plan.placed))
    for subunits in (given, given[::-1]):  # Until the larger is first.
        setup = Setup(layout=Layout(subunits, links), links=links, cores=ThreadPoolExecutor(1))
        if (problem := setup.problem(domains=as_given(setup.layout.domains))).largest == 0:
            break
    case = Case(
        name=folder.name,
        state="predicted",
        fold=1 + zlib.crc32(folder.name.split("_")[1].encode()) % len(_FOLDS),
        structures=[subunit.structure for subunit in subunits],
        bodies=list(problem.bodies),
        links=links,
        false=[],
        bound=load_structure(folder / "native.pdb.gz"),
    )
    return Docked("antibodies", case, problem)


def with_conservation(cases: Sequence[Docked], database: Path) -> list[Docked]:
    sequences = {
        f"{one.case.name}_{k}": "".join(map(code_of, body.residue_names))
        for one in cases
        for k, body in enumerate(one.problem.bodies)
    }
    found = cached("homologues", lambda: find_homologues(sequences, database))

    def conserved(one: Docked) -> Docked:
        bodies = [
            replace(body, conservation=conservation(found[f"{one.case.name}_{k}"].encode()))
            for k, body in enumerate(one.problem.bodies)
        ]
        return one._replace(problem=replace(one.problem, bodies=bodies))

    return list(map(conserved, cases))


def cached(name: str, compute: Callable[[], object]):
    if not (path := CACHE / name).exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        joblib.dump(compute(), path)
    return joblib.load(path)


def minima_of(one: Docked) -> tuple[Floats, Floats]:
    """Return the poses of the dense search, and those of a few runs of IMPROVISeD."""

    def search() -> tuple[Floats, Floats]:
        rng, problem = np.random.default_rng(0), replace(one.problem, cache=TableCache())
        starts = EFFORTS["standard"].docking_starts // (2 if one.group == "drawn links" else 1)
        dense = dock_dimer(problem, 0, 1, starts, rng).poses
        if one.group == "drawn links":
            return dense, dense[:0]
        runs = improvised_poses(problem, ImprovisedSettings(), _IMPROVISED_RUNS, rng)
        return dense, relative(runs[:, :1], runs)

    return cached(f"minima/{one.case.name}", search)


def link_likelihood(problem: Problem, poses: Floats) -> Floats:
    return sum(one.log_likelihood(Poses(problem.bodies, poses)) for one in problem.restraints)


def first_stages() -> dict[int, InterfaceScore]:
    """Fit the interface score once without each fold."""
    minima = [
        fit_interface_score.Minima(
            poses := minima_of(one)[0][:1500],
            interface_features(*one.problem.cells, poses[:, 1]).astype(np.float32),
            link_likelihood(one.problem, poses),
            one.case.dockq(poses[:, 1]),
            one.case.fold,
            1.0,
        )
        for one in load_cases()
        if one.group != "antibodies"
    ]
    return {k: fit_interface_score.fit([m for m in minima if m.fold != k]) for k in _FOLDS}


def settled(one: Docked) -> Settled:
    def measure() -> tuple:
        (dense, runs), scores = minima_of(one), cached("first-stages", first_stages)
        problem = replace(one.problem, score=scores[one.case.fold], cache=TableCache())
        poses, rigid = (x[:SETTLED_POSES] for x in best_poses(problem, np.vstack([runs, dense])))
        after, features = settle(problem, poses, rigid)
        return (
            np.array([poses, after]),
            one.case.dockq(after[:, 1]),
            link_likelihood(problem, after),
            {name: trust_in_interfaces(problem) * values for name, values in features.items()},
            (poses[:, None] == runs).all(axis=(2, 3, 4)).any(axis=1),
        )

    return Settled(*one, *cached(f"settled/{one.case.name}", measure))


def fit(cases: Sequence[Settled], names: Sequence[str]) -> dict[str, float]:
    """Maximize the probability of the acceptable poses, under Gaussian priors."""
    cases = [case for case in cases if (case.dockq >= ACCEPTABLE).any()]
    tables = [np.column_stack([case.features[name] for name in names]) for case in cases]
    variances = np.array([table.var(axis=0) for table in tables])
    spreads = np.sqrt(variances.sum(axis=0) / (variances > 0).sum(axis=0))
    units = np.array([_PRIORS.get(name, _OTHER_PRIOR) for name in names]) / spreads
    merits = [(c.dockq >= ACCEPTABLE) * c.dockq.clip(0, _BEST_DOCKQ) for c in cases]

    def loss(amounts: Floats) -> tuple[float, Floats]:
        value, gradient = amounts @ amounts / 2, amounts.copy()
        for case, table, merit in zip(cases, tables, merits, strict=True):
            odds = softmax(case.links - table @ (units * amounts)) + 1e-200
            value -= np.log(odds @ merit)
            gradient += units * ((odds * merit / (odds @ merit) - odds) @ table)
        return value, gradient

    amounts = minimize(loss, np.zeros(len(names)), jac=True, method="L-BFGS-B").x
    # The ensemble flattens every score by its sharpness, which this fit has no need of.
    return dict(zip(names, (units * amounts / SHARPNESS).round(4).tolist(), strict=True))


def cross_validated(cases: Sequence[Settled], names: Sequence[str]) -> list[Floats]:
    weights = {k: fit([one for one in cases if one.case.fold != k], names) for k in _FOLDS}
    return [sum(w * c.features[name] for name, w in weights[c.case.fold].items()) for c in cases]


def report(
    label: str,
    cases: Sequence[Settled],
    scores: Sequence[Floats],
    stage: int = 1,
    *,
    means: bool = True,
) -> None:
    """Print for each group the cases with an acceptable pose first / in ten / a medium first."""
    counts: dict[str, Floats] = {}
    for case, interfaces in zip(cases, scores, strict=True):
        poses = case.poses[stage]
        ensemble = Ensemble(
            [ScoredPoses(problem=case.problem, poses=poses, interfaces=interfaces, exact=not means)]
        )
        clusters = ensemble.clusters(10)
        found = case.case.dockq(np.array([cluster.pose[1] for cluster in clusters]))
        right = [found[0] >= ACCEPTABLE, found.max() >= ACCEPTABLE, found[0] >= MEDIUM]
        on_acceptable = ensemble.weights @ (case.dockq >= ACCEPTABLE)
        row = np.array(
            [*right, found[0], clusters[0].probability, np.log(on_acceptable + 0.003), 1]
        )
        for group in (case.group, "all"):
            counts[group] = counts.get(group, 0) + row
    *_, mean_dockq, probability, log_weight, _ = counts["all"] / len(cases)
    cells = [
        f"{group} " + " / ".join(f"{n:.0f}" for n in row[:3])
        for group, row in sorted(counts.items())
    ]
    print(
        f"{label:28}",
        *cells,
        f"DockQ {mean_dockq:.3f}, probability {probability:.2f}, log weight {log_weight:.3f}",
        sep=" | ",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true")
    parser.add_argument("--database", type=Path, required=True, help="such as Swiss-Prot")
    given = parser.parse_args()
    cases = list(map(settled, with_conservation(load_cases(), given.database)))
    every = list(cases[0].features)
    # Most jobs have no alignment, so the other weights are fitted without conservation.
    names = [name for name in every if name != "conservation"]
    if given.write:
        weights = fit(cases, every) | fit(cases, names)
        WEIGHTS_FILE.write_text(json.dumps(weights, indent=2) + "\n")

    def dense_only(scores: Sequence[Floats]) -> list[Floats]:
        return [s + 1e3 * case.improvised for case, s in zip(cases, scores, strict=True)]

    rigid, full = [c.features["rigid interface"] for c in cases], cross_validated(cases, names)
    report("first stage", cases, dense_only(rigid), stage=0, means=False)
    report("first stage, settled poses", cases, dense_only(rigid), means=False)
    report("second stage", cases, dense_only(full), means=False)
    report("second stage, mean poses", cases, dense_only(full))
    report("with conservation", cases, dense_only(cross_validated(cases, every)))
    report("with IMPROVISeD's poses", cases, full)
    for name in names:
        others = [other for other in names if other != name]
        report(f"without {name}", cases, dense_only(cross_validated(cases, others)))


if __name__ == "__main__":
    main()
