"""Small assembly problems, and running them."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from scipy.spatial.transform import Rotation

from foldlink.core.crosslinks import Link, ResidueId, Site
from foldlink.core.progress import Progress
from foldlink.core.structure import alpha_carbons
from foldlink.core.superposition import rigid_transform, rmsd, superpose
from foldlink_assembly.assembly import assemble
from foldlink_assembly.bodies import to_body
from foldlink_assembly.problem import build_problem
from foldlink_assembly.score import fitted_score
from foldlink_assembly.search import Search

CORES = ThreadPoolExecutor(2)


def random_pose(rng):
    return rigid_transform(Rotation.random(rng=rng).as_matrix(), rng.normal(0, 30, 3))


def site(chain, number):
    return Site(chain, ResidueId(number))


def link(firsts, a, seconds, b, bound=30.0):
    """Link two residues. Several chain letters are alternatives."""
    pairs = [(site(x, a), site(y, b)) for x in firsts for y in seconds]
    return Link(tuple(pair for pair in pairs if pair[0] != pair[1]), bound)


def problem_of(structures, links, predicted=False):
    bodies = [to_body(structure, predicted=predicted) for structure in structures]
    return build_problem(bodies, links, fitted_score(), Progress(), CORES)


def run(structures, links, *, predicted=False, models=5, minimize="rigid", rosetta=False, **search):
    return assemble(
        structures,
        [predicted] * len(structures),
        links,
        Search(**{"starts": 1000} | search),
        models=models,
        minimize=minimize,
        rosetta=rosetta,
        progress=Progress(),
        cores=CORES,
    )


def error(model, reference, renamed=None):
    """Return the Cα RMSD of a whole complex after superposition."""
    ca, true = alpha_carbons(model), alpha_carbons(reference)
    names = renamed or {}
    found = np.array(list(ca.values()))
    truth = np.array([true[key._replace(chain=names.get(key.chain, key.chain))] for key in ca])
    return rmsd(superpose(found, truth).apply(found), truth)
