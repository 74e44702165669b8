"""The second stage of ranking two subunits: settle their best poses, and score these anew.

Unbound and predicted subunits overlap in the right pose, so a search with hard bodies holds them a
little apart. Softer bodies close that gap, but would let a whole search drift into false fits.
scripts/fit_second_stage.py writes the weights, and measures what each feature is worth.
"""

import functools
import itertools
import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from foldlink.core.arrays import Bools, Floats
from foldlink_assembly.kernel.contacts import CHARGE
from foldlink_assembly.model.atom_types import HARDNESS
from foldlink_assembly.model.transforms import relative
from foldlink_assembly.scoring.antibodies import antibody_loops
from foldlink_assembly.scoring.crosslinks import Crosslinks
from foldlink_assembly.scoring.interface import (
    CLASH,
    CONTACTS,
    cell_order,
    interface_features,
    to_cells,
)
from foldlink_assembly.scoring.kernel.burial import COUNTERIONS, NEARBY, cover_atoms
from foldlink_assembly.scoring.problem import Problem
from foldlink_assembly.scoring.surfaces import Surface, softened

WEIGHTS_FILE = Path(__file__).with_name("second_stage.json")
SETTLED_POSES = 300
_EVALUATIONS = 30
# Å². A pose that overlaps more has sunk into its partner, as it can where pLDDT is low. It stays.
_MOST_OVERLAP = 40.0
# A pose fits already if it scores better than this, in kT, with less overlap than this, in Å² for
# each pair of atoms in contact. Nearly all bound subunits do, and few unbound ones.
_GOOD_BELOW, _SNUG_OVERLAP = -8.0, 0.0015
_COVERED_AT_ONCE = 25  # Poses for one core at a time.
# So many nearby atoms of a partner cover an atom's surface, and bury it deeply.
_COVERING, _BURYING = 2.5, 7.0
_SMALLEST_AREA = 3.0  # Exposed atoms. The paratope's share of a smaller contact counts for less.
_MOST_LINKED = 20  # With more linked residues than the fit saw, each counts for less.


@functools.cache
def fitted_weights() -> Mapping[str, float]:
    """Return the kT for each unit of each feature that Foldlink ships with."""
    weights: dict[str, float] = json.loads(WEIGHTS_FILE.read_text())
    return weights


def settle(problem: Problem, poses: Floats, scores: Floats) -> tuple[Floats, dict[str, Floats]]:
    """Minimize poses of two subunits with softened atoms, and measure their interfaces.

    Each subunit moves as one, with any hinge as the pose has it.

    Args:
        problem: Its bodies are those of two subunits.
        poses: (n_poses, n_bodies, 3, 4) minima of the search.
        scores: (n_poses,) their interface scores, kT.

    Returns:
        The settled poses, and each feature's (n_poses,) values by its name.
    """
    surfaces = [Surface.of(body) for body in problem.bodies]
    soft = replace(problem, bodies=list(map(softened, problem.bodies, surfaces)))
    n_first = sum(body.subunit == problem.bodies[0].subunit for body in problem.bodies)
    settled, _ = soft.minimize(soft.group_scene(soft.everyone, n_first), poses, _EVALUATIONS)
    is_predicted = any(body.slack.any() for body in problem.bodies)
    if is_predicted:
        sunk = _features_if_sure(problem, n_first, settled)[:, CLASH] > _MOST_OVERLAP
        settled[sunk] = poses[sunk]
    some = np.array_split(settled, -(-len(settled) // _COVERED_AT_ONCE))
    with_loops = {problem.bodies[k].subunit for k in antibody_loops(problem)}
    antibody = [k for k, body in enumerate(problem.bodies) if body.subunit in with_loops]
    measure = functools.partial(_burial, problem, surfaces, n_first, antibody)
    parts = list(problem.cores.map(measure, some))
    burial = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    # They are measured like the others, but softening would only push them out of their fit.
    snug = _fit_already(problem, n_first, poses, scores)
    settled[snug] = poses[snug]
    # Predicted CDRs are less accurate than their pLDDT says, so the fit may trust them less.
    doubtful = scores * (is_predicted and burial["paratope"].any())
    return settled, {"rigid interface": scores, **burial, "predicted antibody": doubtful}


def _fit_already(problem: Problem, n_first: int, poses: Floats, scores: Floats) -> Bools:
    """Return (n_poses,) whether the surfaces match as well as those cut from one complex do."""
    fit: Bools = scores < _GOOD_BELOW
    if fit.any():
        features = _features_if_sure(problem, n_first, poses[fit])
        fit[fit] = features[:, CLASH] < _SNUG_OVERLAP * features[:, CONTACTS].sum(axis=1)
    return fit


def _features_if_sure(problem: Problem, n_first: int, poses: Floats) -> Floats:
    """Return (n_poses, n_features) the subunits' interface, as if all their atoms were hard."""
    cells = [to_cells(replace(body, hardness=HARDNESS[body.types])) for body in problem.bodies]
    pairs = itertools.product(problem.everyone[:n_first], problem.everyone[n_first:])
    parts = [
        interface_features(cells[a], cells[b], relative(poses[:, a], poses[:, b])) for a, b in pairs
    ]
    features: Floats = np.sum(parts, axis=0)
    return features


def _burial(
    problem: Problem, surfaces: Sequence[Surface], n_first: int, antibody: list[int], poses: Floats
) -> dict[str, Floats]:
    """Measure what the subunits hide of each other.

    The first has `n_first` of the bodies. `antibody` lists those of an antibody, if one is.
    """
    problem.progress.raise_if_cancelled()
    cells, sides = problem.cells, (problem.everyone[:n_first], problem.everyone[n_first:])
    counts = [np.zeros((len(poses), len(one.atoms), 2)) for one in cells]
    for a, b in itertools.product(*sides):
        transforms = np.ascontiguousarray(relative(poses[:, a], poses[:, b]))
        cover_atoms(cells[a], cells[b], transforms, counts[a], counts[b])

    linked = {
        end
        for restraint in problem.restraints
        if isinstance(restraint, Crosslinks)
        for end in zip(restraint.bounds.bodies.flat, restraint.residues.flat, strict=True)
    }
    charges, bridges, link_ends, conserved = np.zeros((4, len(poses)))
    areas, paratopes = np.zeros((2, len(cells), len(poses)))
    for place, (body, surface) in enumerate(zip(problem.bodies, surfaces, strict=True)):
        pose, atom = np.nonzero(counts[place][..., NEARBY])
        nearby, paired = counts[place][pose, atom, NEARBY], counts[place][pose, atom, COUNTERIONS]
        row, charge = cell_order(body)[atom], np.abs(cells[place].atoms[atom, CHARGE])
        covered = surface.exposure[row] * -np.expm1(-nearby / _COVERING)
        buried = np.sqrt(surface.exposure[row]) * -np.expm1(-np.square(nearby / _BURYING))
        is_linked = np.isin(body.residue_of[row], [end for owner, end in linked if owner == place])
        total = functools.partial(np.bincount, pose, minlength=len(poses))
        charges += total(buried * charge * np.exp(-paired))
        bridges += total(charge * -np.expm1(-paired))
        link_ends += total(buried * is_linked)
        conserved += total(covered * surface.conservation[row])
        areas[place], paratopes[place] = total(covered), total(covered * surface.paratope[row])

    return {
        "buried charges": charges,
        "salt bridges": bridges,
        "buried link ends": link_ends / max(len(linked) / _MOST_LINKED, 1.0),
        # An antibody and its antigen have not evolved together.
        "conservation": conserved * (not antibody),
        "paratope": paratopes[antibody].sum(axis=0)
        / (areas[antibody].sum(axis=0) + _SMALLEST_AREA),
    }
