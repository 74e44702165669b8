"""For each interface of a known complex, find the step of assembly that lost it.

python -m benchmarks.lost_interfaces measured/ap2_nef measured/atp_synthase
"""

import argparse
import itertools
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from scipy.spatial.distance import cdist

from foldlink.core.arrays import Floats
from foldlink.core.superposition import superpose
from foldlink_assembly.analysis.ensemble import Ensemble
from foldlink_assembly.config import SearchConfig
from foldlink_assembly.model.layout import Layout
from foldlink_assembly.model.transforms import apply, relative, rmsd_coordinates
from foldlink_assembly.parameters import Parameters
from foldlink_assembly.preparation import prepare
from foldlink_assembly.sampling.ensembles import sample_poses
from foldlink_assembly.sampling.libraries import Libraries
from foldlink_assembly.scoring.problem import Problem
from foldlink_assembly.scoring.setup import Setup
from scripts.complex_cases import Case, Job
from scripts.predicted_cases import heavy_atoms, quality
from scripts.reference_data import DATA, on_all_cores

_TOUCH_WITHIN = 10.0  # Å between Cα atoms
_FEWEST_RESIDUES = 8  # Of an interface, on the smaller body.
_SAME_WITHIN = 6.0  # Å of RMSD over those residues
_FITS_WITHIN = 2.0  # Å from the reference at which a residue counts half in a superposition


def reference_chains(job: Job) -> dict[str, str]:
    """Give each chain of the subunits the reference's chain that it is, if there is one."""
    theirs = quality()["by_chain"](job.native)
    groups = [*job.copies, *(chain for chain in theirs if chain not in "".join(job.copies))]
    left, found = {group: iter(group) for group in groups}, {}
    for subunit in job.subunits:
        for chain, atoms in quality()["by_chain"](heavy_atoms(subunit.structure)).items():
            shared = {group: len(atoms.keys() & theirs[group[0]].keys()) for group in groups}
            group = max(shared, key=shared.__getitem__) if job.copies else chain
            found[chain] = next(left.get(group, iter("")), "")
    return found


def true_places(job: Job, problem: Problem) -> dict[int, Floats]:
    """Lay on the reference each body that it has, by the part of it that fits best."""
    names, places = reference_chains(job), {}
    for place, body in enumerate(problem.bodies):
        keys = {row: (names[s.chain], s.residue.number, "CA") for s, row in body.sites.items()}
        true = {row: job.native[key] for row, key in keys.items() if key in job.native}
        if len(true) >= _FEWEST_RESIDUES:
            own, fixed, weights = (
                body.ca[list(true)],
                np.array([*true.values()]),
                np.ones(len(true)),
            )
            for _ in range(5):
                fit = superpose(own, fixed, weights)
                weights = (1 + np.square((fit.apply(own) - fixed) / _FITS_WITHIN).sum(axis=1)) ** -2
            places[place] = fit.as_matrix()[:3]
    return places


def fates(job: Job, libraries: Libraries, ensemble: Ensemble) -> Iterator[str]:
    problem = ensemble.problem
    places, first = true_places(job, problem), ensemble.clusters(1)[0].centre
    for a, b in itertools.combinations(places, 2):
        true, bodies = relative(places[a], places[b]), problem.bodies
        near = cdist(bodies[a].ca, apply(true, bodies[b].ca)).min(axis=0) < _TOUCH_WITHIN
        if near.sum() < _FEWEST_RESIDUES or problem.in_one_subunit(a, b):
            continue

        def matches(
            transforms: Floats, true: Floats = true, rim: Floats = bodies[b].ca[near]
        ) -> Floats:
            offsets = rmsd_coordinates(transforms, rim) - rmsd_coordinates(true, rim)
            return np.linalg.norm(offsets, axis=-1) < _SAME_WITHIN

        poses, library = ensemble.transforms, libraries.between(a, b)
        copies = itertools.product(problem.copies_of(a), problem.copies_of(b))
        has = np.any([matches(relative(poses[:, x], poses[:, y])) for x, y in copies], axis=0)
        fate = "its pair's search misses it" if library else "its pair is not docked"
        if has[first]:
            fate = "found"
        elif has.any():
            fate = f"outranked by {ensemble.scores[has].min() - ensemble.scores[first]:.0f} kT"
        elif library and (ranks := np.flatnonzero(matches(library.transforms))).size:
            fate = f"lost in joining, from rank {ranks[0] + 1} of its pair"
        pair = np.array([[places[a], places[b]]])
        relaxed, _ = problem.minimize(problem.scene([a, b], [1]), pair, 40)
        score = problem.interface_scores([a, b], relaxed)[0]
        names = " and ".join(f"the body from {next(iter(bodies[k].sites))}" for k in (a, b))
        yield f"  {names}, {score:.0f} kT: {fate}"


def describe(name: str) -> str:
    job = Case(DATA / name).job()
    layout = Layout(job.subunits, job.links, Parameters())
    setup = Setup(
        layout=layout, links=job.links, footprints=job.footprints, cores=ThreadPoolExecutor(1)
    )
    setup, notices = prepare(setup, job.unlinked, None)
    problem, config = setup.problem(), SearchConfig.from_settings(setup.settings)
    libraries = Libraries(problem)
    libraries.fill(problem.everyone, config)
    ensemble = Ensemble(sample_poses(setup, config.docked).parts)
    return "\n".join([name, *notices, *fates(job, libraries, ensemble)])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="+", help="folders of the reference data")
    print(*on_all_cores(describe, parser.parse_args().cases), sep="\n")
