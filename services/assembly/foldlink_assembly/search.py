"""Many runs of IMPROVISeD, pruned, minimized and ranked."""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from foldlink.core.arrays import Floats
from foldlink.core.progress import Progress
from foldlink.core.superposition import Pose, rmsd
from foldlink_assembly.energy import Energy, Weights
from foldlink_assembly.problem import Body, Links
from foldlink_assembly.refinement import Objective
from foldlink_assembly.starts import StartSampler

ENGINE = "improvised"

CLASH_BELOW = 2.5  # Å between heavy atoms
DISTINCT_ABOVE = 4.0  # Å of Cα RMSD between solutions
# A run is pruned past either threshold. They are lenient, since even rightly placed unbound or
# predicted subunits overlap a little and miss some links.
MOST_VIOLATED = 0.5  # Share of the links
MOST_CLASHES = 100  # For each subunit after the first
# Bounds of 30 Å leave subunits afloat, so a first stage draws them together until they touch.
_SETTLE = Weights(link=10.0, clash=0.3, contact=0.1)
_ATTRACTION = 0.5
# Chosen on complexes of Docking Benchmark 5 that are not among the benchmark's cases.
_SCORE = Weights(link=15.0, clash=1.6, contact=0.1)
_ITERATIONS = 40
_SLACK = 0.5  # Å. A soft bound is overshot a little, so minimization aims this far inside it.


@dataclass(frozen=True, kw_only=True)
class Solution:
    poses: list[Pose]  # From each subunit's input coordinates; the first is the identity.
    score: float
    violated_links: int
    clashes: int
    rmsd_to_best: float


@dataclass(frozen=True, kw_only=True)
class Ranking:
    solutions: list[Solution]  # Distinct, and best first.
    all_pruned: bool  # No run passed the thresholds, so these are the best of those that failed.


def assemble(
    bodies: list[Body], links: Links, *, runs: int, models: int, seed: int, progress: Progress
) -> Ranking:
    """Search for arrangements of bodies that the links join into one connected whole."""
    progress.report("preparing the subunits")
    sampler, energy = StartSampler(bodies, links), Energy(bodies)
    radii = np.array([body.radius for body in bodies])
    trees = [KDTree(body.atoms) for body in bodies]

    def passes(poses: list[Pose]) -> bool:
        few_violated = _count_violated(poses, links) <= MOST_VIOLATED * len(links.bounds)
        return few_violated and _count_clashes(poses, trees) <= MOST_CLASHES * (len(bodies) - 1)

    found = []
    tightened = links._replace(bounds=links.bounds - _SLACK)
    for run in range(runs):
        progress.report("placing the subunits", run / runs)
        poses, subset = sampler.sample(np.random.default_rng([seed, run]))
        settling = Objective(energy, radii, poses, subset, _SETTLE, _ATTRACTION)
        poses, _ = settling.minimize(_ITERATIONS)
        found.append(Objective(energy, radii, poses, tightened, _SCORE, 0.0).minimize(_ITERATIONS))

    progress.report("ranking")
    found.sort(key=lambda entry: entry[1])
    kept = [entry for entry in found if passes(entry[0])]
    solutions: list[Solution] = []
    traces: list[Floats] = []
    for poses, score in kept or found:
        trace = _mobile_trace(poses, bodies)
        if all(rmsd(trace, other) > DISTINCT_ABOVE for other in traces):
            traces.append(trace)
            solutions.append(
                Solution(
                    poses=_from_input_coordinates(poses, bodies),
                    score=score,
                    violated_links=_count_violated(poses, links),
                    clashes=_count_clashes(poses, trees),
                    rmsd_to_best=rmsd(trace, traces[0]),
                )
            )
            if len(solutions) == models:
                break
    return Ranking(solutions=solutions, all_pruned=not kept)


def _count_violated(poses: list[Pose], links: Links) -> int:
    rotations, centres = (np.array(part)[links.bodies] for part in zip(*poses, strict=True))
    ends = np.einsum("leab,leb->lea", rotations, links.points) + centres
    return int((np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1) > links.bounds).sum())


def _count_clashes(poses: list[Pose], trees: list[KDTree]) -> int:
    clashes = 0
    by_size = sorted(range(len(trees)), key=lambda k: -trees[k].n)
    for host, guest in itertools.combinations(by_size, 2):
        atoms = poses[guest].relative_to(poses[host]).apply(trees[guest].data)
        clashes += trees[host].query_ball_point(atoms, CLASH_BELOW, return_length=True).sum()
    return int(clashes)


def _mobile_trace(poses: list[Pose], bodies: list[Body]) -> Floats:
    """Return the Cα atoms of all bodies but the largest, in the frame of the largest."""
    largest = max(range(len(bodies)), key=lambda k: len(bodies[k].ca))
    others = (k for k in range(len(bodies)) if k != largest)
    return np.vstack([poses[k].relative_to(poses[largest]).apply(bodies[k].ca) for k in others])


def _from_input_coordinates(poses: list[Pose], bodies: list[Body]) -> list[Pose]:
    moves = [Pose(p.rotation, p.apply(-b.centre)) for p, b in zip(poses, bodies, strict=True)]
    return [move.relative_to(moves[0]) for move in moves]
