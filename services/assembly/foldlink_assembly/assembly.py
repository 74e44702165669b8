"""Subunits and links in; ranked complexes, and what the data say of them, out."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import NamedTuple

import gemmi
import numpy as np

from foldlink.core.arrays import Floats
from foldlink.core.crosslinks import Link
from foldlink.core.effort import COMPLEX_MODELS
from foldlink.core.progress import Progress
from foldlink.formats.coordinates import write_pdb
from foldlink.molecule.rosetta import run_task
from foldlink_assembly.bodies import to_body
from foldlink_assembly.complexes import Complex, build_complex
from foldlink_assembly.doubts import Rivals, find_doubts, find_rivals
from foldlink_assembly.problem import Problem, build_problem
from foldlink_assembly.ranking import body_rmsds, mobile_rmsd, probabilities
from foldlink_assembly.score import Score, fitted_score
from foldlink_assembly.search import Search, search
from foldlink_assembly.sensitivity import LinkInfluence, weigh_links
from foldlink_assembly.suggestions import Suggestion, suggest_links

SUSPECT_FROM = 0.3  # Chosen by cross-validation on data/interfaces.
_FEWEST_POSES = 1.5  # A cluster whose weight lies on fewer has no width to measure.


class Solution(NamedTuple):
    complex: Complex
    score: float
    probability: float
    rmsd_to_best: float


@dataclass(frozen=True, kw_only=True)
class Assembly:
    solutions: list[Solution]  # Distinct, and best first.
    doubts: list[str]  # Why the first cannot be called confident; empty if it can.
    links: dict[Link, LinkInfluence]
    rivals: Rivals
    precision: Floats | None  # (n_subunits,) Å of RMSD from the first solution, within its cluster
    spread: Floats  # (n_subunits,) the same over all clusters
    suggestions: list[Suggestion]
    all_pruned: bool
    engine: str


def assemble(
    subunits: list[gemmi.Structure],
    predicted: Sequence[bool],
    links: Sequence[Link],
    settings: Search,
    *,
    models: int,
    minimize: str = "rigid",
    rosetta: bool = False,
    score: Score | None = None,
    progress: Progress,
    cores: Executor,
) -> Assembly:
    """Take subunits with distinct chain names, and links that join them into one whole."""
    # A canonical order, so that the same links give the same models however a table lists them.
    canonical = {
        k: k._replace(pairs=tuple(sorted((min(p), max(p)) for p in k.pairs))) for k in links
    }
    ordered = sorted(canonical, key=canonical.__getitem__)
    bodies = [to_body(s, predicted=flag) for s, flag in zip(subunits, predicted, strict=True)]
    problem = build_problem(
        bodies, [canonical[k] for k in ordered], score or fitted_score(), progress, cores
    )
    pool, all_pruned = search(problem, settings)

    progress.report("removing clashes")
    # What the links leave open does not depend on how few models are asked for.
    clusters, masses = map(np.array, zip(*pool.select(max(models, COMPLEX_MODELS)), strict=True))
    picked, chances = clusters[:models], masses[:models]
    finished = list(
        cores.map(
            lambda k: build_complex(problem, subunits, pool.arrangements[k], minimize), picked
        )
    )
    scores, engine = (
        -np.log(chances.clip(1e-300)),
        "dense search" if settings.starts else "improvised",
    )
    if rosetta:
        energies, version = _rescore(problem, finished, settings.seed)
        scores, engine = energies + (pool.scores - pool.interfaces)[picked], f"{engine}, {version}"
    order = np.argsort(scores, kind="stable")
    best = picked[order[0]]
    poses = np.array([*(finished[k].poses for k in order), *pool.arrangements[clusters[models:]]])
    suggestions = suggest_links(problem, poses, np.r_[chances[order], masses[models:]])
    apart = mobile_rmsd(problem, body_rmsds(problem, poses[:1], poses))[0]

    weights = probabilities(pool.scores)
    squares = np.square(body_rmsds(problem, pool.arrangements[best, None], pool.arrangements)[0])
    near = (weights + 1e-300) * (pool.membership[best] > 0.1)
    sampled = near.sum() ** 2 >= _FEWEST_POSES * np.square(near).sum()
    return Assembly(
        solutions=[
            Solution(finished[k], float(scores[k]), float(chances[k]), float(rmsd))
            for k, rmsd in zip(order, apart[:models], strict=True)
        ],
        doubts=find_doubts(pool, best, finished[order[0]], chances[order[0]], settings),
        links=dict(zip(ordered, weigh_links(pool), strict=True)),
        rivals=find_rivals(problem, poses, apart),
        precision=np.sqrt(np.average(squares, axis=0, weights=near)) if sampled else None,
        spread=np.sqrt(weights @ squares),
        suggestions=[s._replace(distances=s.distances[:models]) for s in suggestions],
        all_pruned=all_pruned,
        engine=engine,
    )


def _rescore(problem: Problem, complexes: list[Complex], seed: int) -> tuple[Floats, str]:
    """Return each complex's ref2015 energy, and Rosetta's name."""

    def run(model: Complex) -> dict[str, object]:
        files = {"model.pdb": write_pdb(model.structure)}
        return run_task("rescore", {"model": "model.pdb"}, files, seed, problem.progress)

    problem.progress.report("rescoring with Rosetta")
    found = list(problem.cores.map(run, complexes))
    return np.array([result["energy"] for result in found]), f"PyRosetta {found[0]['version']}"
