"""CPU time and memory of assembly, from a few simulated subunits to 60.

Subunits of data/interfaces are packed against each other at random, and every two that touch get
links. Their surfaces do not fit, so only the cost is of interest. Each size runs in a process of
its own, after one that compiles the kernels.
"""

import argparse
import itertools
import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import gemmi
import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from foldlink.core.crosslinks import Link
from foldlink.core.structure import alpha_carbons, ca_trace, from_model, with_chain_names
from foldlink.formats.chains import free_chain_names
from foldlink_assembly.api import Subunit, assemble
from scripts.reference_data import interface_chains

LINKS_PER_PAIR = 6
_RESIDUES = range(250, 651)  # 60 such chains have about 22,000.
_GAP, _TOUCHING, _LINKED_WITHIN, _BOUND = 5.0, 10.0, 26.0, 30.0  # Å between Cα atoms
_DIRECTIONS = 10  # Tried for each subunit. It takes the one that brings it nearest to the middle.


class Simulated(NamedTuple):
    structures: list[gemmi.Structure]  # Each where it lies in the complex.
    links: list[Link]

    @property
    def linked_pairs(self) -> int:
        return len({frozenset(site.chain for site in link.pairs[0]) for link in self.links})


def simulate(count: int) -> Simulated:
    """Pack `count` different chains into one compact complex, and link those that touch."""
    rng, structures, links = np.random.default_rng(0), [], []
    chains = (chain for _, chain in interface_chains("unbound") if len(chain) in _RESIDUES)
    for name, chain in zip(free_chain_names(()), itertools.islice(chains, count), strict=False):
        model = gemmi.Model(1)
        model.add_chain(chain)
        structure = with_chain_names(from_model(model), [name])
        rotation = Rotation.random(rng=rng).as_matrix()
        trace = ca_trace(structure) @ rotation.T
        shift = _room_for(trace - trace.mean(axis=0), structures, rng) - trace.mean(axis=0)
        move = gemmi.Transform(gemmi.Mat33(rotation.tolist()), gemmi.Vec3(*shift))
        structure[0].transform_pos_and_adp(move)
        for other in structures:
            distances = cdist(trace + shift, ca_trace(other))
            if distances.min() < _TOUCHING:
                ours, theirs = list(alpha_carbons(structure)), list(alpha_carbons(other))
                near = rng.permutation(np.argwhere(distances < _LINKED_WITHIN))[:LINKS_PER_PAIR]
                links += [Link(((ours[i], theirs[j]),), _BOUND) for i, j in near]
        structures.append(structure)
    return Simulated(structures, links)


def _room_for(trace, structures, rng):
    """Slide a centred trace in from afar until it touches the others. Return where it stops."""
    if not structures:
        return np.zeros(3)
    tree, stops = KDTree(np.vstack([ca_trace(one) for one in structures])), []
    for direction in Rotation.random(_DIRECTIONS, rng=rng).apply([1.0, 0.0, 0.0]):
        distance = 500.0
        while (
            distance > 0 and (gap := tree.query(trace + distance * direction)[0].min()) > _GAP + 1
        ):
            distance -= gap - _GAP
        stops.append(distance * direction)
    return min(stops, key=np.linalg.norm)


def measure(count: int) -> str:
    case, started = simulate(count), time.process_time()
    found = assemble([Subunit.whole(structure) for structure in case.structures], case.links)
    cpu, peak = time.process_time() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    residues = sum(len(ca_trace(structure)) for structure in case.structures)
    return (
        f"{count:2} subunits, {residues:6,} residues, {case.linked_pairs:3} linked pairs: "
        f"{cpu:5.0f} CPU s, {cpu / case.linked_pairs:.1f} for each pair; {peak / 1e6:.2f} GB; "
        f"{found.models[0].violated_links} of {len(case.links)} links violated"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("counts", nargs="*", type=int, default=[5, 15, 30, 60])
    counts, context = parser.parse_args().counts, multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as process:
        process.submit(measure, 3).result()
        for count in counts:
            print(process.submit(measure, count).result(), flush=True)


if __name__ == "__main__":
    main()
