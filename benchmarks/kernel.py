"""The cost of folding's energy and gradient, against a plain version and against length.

Both versions replay the points of one real minimization from a random start. T1001 has predicted
geometry. The others have ideal geometry, from the first residues of a long deposited chain.
"""

import time

import numba
import numpy as np
import scipy.optimize
import threadpoolctl

from benchmarks import plain_kernel
from foldlink.core.progress import Progress
from foldlink.core.superposition import tm_score
from foldlink.molecule.ideal import ideal_geometry
from foldlink_folding.built_in import COLLAPSE_WEIGHTS, BuiltIn
from foldlink_folding.kernel.minimizer import evaluate, workspace
from foldlink_folding.models import read_backbone
from foldlink_folding.protocol import Target
from foldlink_folding.restraints import CUTOFFS, build_restraints
from foldlink_folding.spheres import centroid_chain
from foldlink_folding.starts import TorsionSampler
from scripts.chain_cases import calibration_cases
from scripts.reference_data import DATA, load_structure

LENGTHS = (100, 250, 500, 1000)
CALLS = 400


@numba.njit
def replay_tuned(points, chain, weights, terms):
    pieces = workspace(terms)
    return np.array([evaluate(point, chain, weights, terms, pieces)[0] for point in points])


@numba.njit
def replay_plain(points, chain, weights, terms):
    return np.array([plain_kernel.evaluate(point, chain, weights, terms)[0] for point in points])


def compare(label: str, target: Target, native: np.ndarray | None = None) -> None:
    names, length = target.names, len(target.sequence)
    terms = build_restraints(target.geometry).select(CUTOFFS[0])
    problem = centroid_chain(names, np.full(length, np.pi), target.links), COLLAPSE_WEIGHTS, terms
    points, pieces = [], workspace(terms)

    def recorded(flat: np.ndarray) -> tuple[float, np.ndarray]:
        points.append(flat.reshape(-1, 3).copy())
        energy, gradient = evaluate(points[-1], *problem, pieces)
        return energy, gradient.ravel()

    start = TorsionSampler(target.geometry, names, "all").draw(np.random.default_rng(0))
    scipy.optimize.minimize(
        recorded, start.ravel(), jac=True, method="L-BFGS-B", options={"maxfun": CALLS}
    )
    seconds, energies = [], []
    for replay in (replay_tuned, replay_plain):
        replay(np.array(points[:1]), *problem)
        started = time.process_time()
        energies.append(replay(np.array(points), *problem))
        seconds.append((time.process_time() - started) / len(points))
    np.testing.assert_allclose(*energies, rtol=1e-3, atol=length)
    count = (terms.curves >= 0).sum()
    line = f"{label:8}{length:7}{count:12,}{seconds[1] / seconds[0]:10.1f}"
    line += f"{seconds[0] / count * 1e9:18.1f}"
    if native is not None:
        engine = BuiltIn(target, Progress())
        best = min((engine.fold(index, 0) for index in range(3)), key=lambda decoy: decoy.energy)
        line += f"{tm_score(best.backbone[:, 1], native):22.2f}"
    print(line, flush=True)


def main() -> None:
    threadpoolctl.threadpool_limits(1)
    print("geometry length  restraints  speed-up  ns per restraint  TM-score, best of 3")
    first = next(calibration_cases())
    compare(first.chain, Target(sequence=first.letters, geometry=first.geometry()))
    path = DATA / "assembly/real_polii_rpb1_rpb5/A.pdb.gz"
    sequence, backbone = read_backbone(load_structure(path))
    for length in LENGTHS:
        part = backbone[:length]
        compare(
            "ideal",
            Target(sequence=sequence.residues[:length], geometry=ideal_geometry(part)),
            part[:, 1],
        )


if __name__ == "__main__":
    main()
