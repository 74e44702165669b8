"""The signs that an interface of model 1 is right, as the ensemble shows them."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import gemmi
import numpy as np
from scipy.spatial import KDTree
from scipy.special import logit

from foldlink.core.arrays import Floats
from foldlink.core.evidence import CROSSLINKS
from foldlink_assembly.analysis.alternatives import satisfied_links
from foldlink_assembly.analysis.ensemble import Cluster, Ensemble
from foldlink_assembly.analysis.superposition import closeness
from foldlink_assembly.model.clashes import CLASH_BELOW, INTERFACE_WITHIN, pairs_across, place_atoms
from foldlink_assembly.model.poses import Pose
from foldlink_assembly.model.transforms import apply, relative, rmsd_coordinates
from foldlink_assembly.refinement.complexes import Complex
from foldlink_assembly.refinement.rigid import separate_bodies
from foldlink_assembly.scoring.problem import Problem

_TOUCH_WITHIN = 10.0  # Å between the Cα atoms of residues that may be in contact
# Å by which an interface's residues move against their partner where its DockQ falls to 0.23.
_SAME_WITHIN = 7.0
_LEAST_SHARE = 0.005  # No search is thorough enough to show a smaller share of the weight.
_MOST_JOINS = 7  # The calibration has seen no complex of more than eight subunits.
_USUAL_CONTACTS = 100  # Pairs of near residues in an interface.
_FEW_COPIES = 4  # Up to this many, every copy is compared with every other.

RIVALS = "other poses score nearly as well"
UNCERTAIN_INTERFACES = "some of its interfaces are uncertain"
VIOLATED_LINKS = "it violates too many of the links"

ChainPair = tuple[str, str]


class Signs(NamedTuple):
    """What speaks for the interface between two chains."""

    support: float  # The log odds of the ensemble's weight on poses that have the interface.
    size: float  # log(subunits − 1). The more there are, the less of what could be is sampled.
    violated_share: float  # Of the links that restrain the model.
    overlap: float  # log(1 + the model's clashes before refinement, for each further subunit).
    contacts: int  # Pairs of residues that are near each other.
    in_both_halves: bool  # Whether each half of the sampling found it alone.
    is_predicted: bool  # Whether the model has the atoms and the pose of a predicted complex.

    @property
    def breadth(self) -> float:
        """How far a large interface makes up for `size`. A subunit has few places that large."""
        return self.size * math.log(max(self.contacts, 1) / _USUAL_CONTACTS)


class FittedSign(NamedTuple):
    """A sign that has a weight in the calibration."""

    usual: float  # About its value in an interface that is right nine times in ten.
    weakness: str  # What a verdict says if it is much worse than that.


FITTED_SIGNS = {
    "support": FittedSign(1.8, RIVALS),
    "size": FittedSign(0.0, UNCERTAIN_INTERFACES),
    "breadth": FittedSign(0.0, UNCERTAIN_INTERFACES),
    "violated_share": FittedSign(0.0, VIOLATED_LINKS),
    "overlap": FittedSign(2.8, "the subunits overlap"),
}


def gather_signs(
    ensemble: Ensemble, cluster: Cluster, model: Complex, subunit_of: Mapping[str, int]
) -> dict[ChainPair, Signs | None]:
    """Gather the signs for each two chains of different subunits that touch in a model.

    Args:
        ensemble: All the poses.
        cluster: The cluster that the model stands for.
        model: The model.
        subunit_of: For each chain's name, the place of its subunit.

    Returns:
        None for chains that touch only through tails or loose domains, and so by chance.
    """
    problem, found = ensemble.problem_of(cluster.centre), dict[ChainPair, Signs]()
    pose, n_joins = model.pose.transforms, len(problem.conformers) - 1
    violated = ~satisfied_links(problem, model.pose, CROSSLINKS)
    overlap = math.log1p(_rigid_clashes(problem, cluster.pose) / n_joins)
    for contact in find_contacts(problem, pose):
        has = share_with(problem, contact, pose, ensemble.transforms)
        signs = Signs(
            support=float(logit(np.clip(ensemble.weights @ has, _LEAST_SHARE, 1 - _LEAST_SHARE))),
            size=math.log(min(n_joins, _MOST_JOINS)),
            violated_share=float(violated.sum() / max(len(violated), 1)),
            overlap=overlap,
            contacts=0,
            in_both_halves=all(
                (_matches(problem, contact, pose, half) > 0.5).any() for half in ensemble.halves
            ),
            is_predicted=model.is_predicted,
        )
        for chains, count in contact.chain_pairs.items():
            # A chain with several domains has several interfaces. The largest decides its DockQ.
            if chains not in found or count > found[chains].contacts:
                found[chains] = signs._replace(contacts=count)
    touching = _touching_chains(model.structure)
    return {(a, b): found.get((a, b)) for a, b in touching if subunit_of[a] != subunit_of[b]}


def convergence(signs: Mapping[ChainPair, Signs | None]) -> float | None:
    """Return the share of a model's contacts that both halves of the sampling found, if any."""
    if not (docked := list(filter(None, signs.values()))):
        return None
    found = [one.in_both_halves for one in docked]
    return round(float(np.average(found, weights=[one.contacts for one in docked])), 2)


def _rigid_clashes(problem: Problem, pose: Pose) -> int:
    """Count the clashes between subunits that remain when no atom moves within its body."""
    atoms, owners = place_atoms(pose.bodies, separate_bodies(problem, pose.transforms))
    subunits = np.array([body.subunit for body in pose.bodies])
    return len(pairs_across(atoms, subunits[owners], CLASH_BELOW))


def _touching_chains(structure: gemmi.Structure) -> list[ChainPair]:
    names = [chain.name for chain in structure[0]]
    heavy = [
        [a.pos.tolist() for residue in chain for a in residue if not a.is_hydrogen()]
        for chain in structure[0]
    ]
    owners = np.repeat(np.arange(len(heavy)), list(map(len, heavy)))
    touching = np.sort(owners[pairs_across(np.vstack(heavy), owners, INTERFACE_WITHIN)])
    return list(dict.fromkeys((names[a], names[b]) for a, b in np.unique(touching, axis=0)))


class Contact(NamedTuple):
    """Two bodies that are near each other."""

    first: int
    second: int
    residues: (
        Floats  # (n, 3) the Cα atoms of the second that are near the first, in its coordinates
    )
    chain_pairs: Counter[tuple[str, str]]  # The pairs of near residues, by their chains.


def find_contacts(problem: Problem, pose: Floats) -> Iterator[Contact]:
    """Yield the bodies of different subunits that are near in a (n_bodies, 3, 4) pose."""
    bodies = problem.bodies
    trees = [
        KDTree(apply(transform, body.ca)) for transform, body in zip(pose, bodies, strict=True)
    ]
    chains = [[site.chain for site in body.sites] for body in bodies]
    for a, b in itertools.combinations(problem.everyone, 2):
        if problem.in_one_subunit(a, b):
            continue
        near = trees[a].sparse_distance_matrix(trees[b], _TOUCH_WITHIN, output_type="ndarray")
        if len(near):
            names = Counter(
                (chains[a][i], chains[b][j]) for i, j in zip(near["i"], near["j"], strict=True)
            )
            yield Contact(a, b, bodies[b].ca[np.unique(near["j"])], names)


def share_with(problem: Problem, contact: Contact, pose: Floats, poses: Floats) -> Floats:
    """Return (n_poses,) how far each of some poses has an interface of one pose, from 0 to 1."""
    own = max(_matches(problem, contact, pose, pose[None])[0], 1.0)
    shares: Floats = (_matches(problem, contact, pose, poses) / own).clip(0, 1)
    return shares


def _matches(problem: Problem, contact: Contact, pose: Floats, poses: Floats) -> Floats:
    """Count how often each of (n_poses, n_bodies, 3, 4) poses has an interface of one pose."""
    firsts, seconds = problem.copies_of(contact.first), problem.copies_of(contact.second)
    # A few residues would not fix a rotation, so the body's centre counts a little too.
    points = np.vstack([contact.residues, np.zeros((max(len(contact.residues) // 8, 1), 3))])
    target = rmsd_coordinates(relative(pose[contact.first], pose[contact.second]), points)
    counts = np.zeros(len(poses))
    for first in firsts if len(firsts) <= _FEW_COPIES else [contact.first]:
        seen = relative(poses[:, first, None], poses[:, [k for k in seconds if k != first]])
        distances = np.linalg.norm(rmsd_coordinates(seen, points) - target, axis=2)
        counts += closeness(distances, _SAME_WITHIN).max(axis=1)
    return counts
