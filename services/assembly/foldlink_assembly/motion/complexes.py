"""Moving the domains of a docked complex's best model, as far as links and a map require.

Docking has already placed the bodies of each subunit's split. Here any other hinge may give.
"""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from foldlink.core.crosslinks import Link
from foldlink.core.motions import ShapeChange
from foldlink.core.structure import alpha_carbons
from foldlink.molecule.domains import MIN_BODY_RESIDUES
from foldlink_assembly.model.subunits import subunit_of_chains
from foldlink_assembly.motion.parts import Part, find_parts, with_other_sides
from foldlink_assembly.motion.reshaped import Reshaped
from foldlink_assembly.motion.search import HingeSearch
from foldlink_assembly.motion.trace import Trace
from foldlink_assembly.motion.weigher import Weigher
from foldlink_assembly.refinement.atoms import Atoms
from foldlink_assembly.refinement.complexes import Complex, contacts_of
from foldlink_assembly.scoring.problem import Problem
from foldlink_assembly.scoring.setup import Setup

MOVED_AFTER_DOCKING = "a subunit was docked in a shape that its links contradict"  # A doubt.
_OCCUPANCIES = 0.6, 1.3  # A body that seems weaker or stronger than this is misplaced instead.


class MovedComplex(NamedTuple):
    """The best model of a complex, once its domains have moved.

    Attributes:
        model: Its `pose` is still that of the search.
        changes: One for each subunit that differs from the structure that was given.
        by_links: Whether links have moved a part that docking had kept rigid.
    """

    model: Complex
    changes: tuple[ShapeChange, ...]
    by_links: bool


def move_domains(setup: Setup, problem: Problem, model: Complex, weight: float) -> MovedComplex:
    """Let a model follow its links and any map.

    Args:
        setup: The job.
        problem: The problem that the model's pose was found for.
        model: The model.
        weight: The share of the ensemble that has its pose.
    """
    layout, settings = setup.layout, setup.settings
    rng = np.random.default_rng(settings.seed)
    docked = (site for domain in layout.docked if problem.is_in_frame for site in domain.sites)
    found = given = Reshaped(
        setup=setup,
        structure=model.structure,
        body_of={site: k for k, domain in enumerate(layout.domains) for site in domain.sites},
        by_map=frozenset(docked),
    )
    # One copy could not move alone without breaking a symmetry.
    if not (settings.brief or model.is_predicted or settings.symmetry.size > 1):
        if setup.em_map:
            shares = setup.em_map.occupancies(model.pose).clip(*_OCCUPANCIES)
            own = zip(model.pose.bodies, shares.tolist(), strict=True)
            found = found.following(
                setup.em_map, rng, {s: x for body, x in own for s in body.sites}
            )
        else:
            found = _following_links(found, problem, rng)
    if found is not given:
        arbitrary = layout.arbitrary.difference(model.as_predicted)
        atoms = Atoms.of(found.structure, subunit_of_chains(layout.subunits), {})
        clashes, interface = contacts_of(atoms, atoms.given, arbitrary)
        model = replace(model, structure=found.structure, clashes=clashes, interface=interface)
    changes = (found.change_of(k, problem.conformers[k], weight) for k in _divided(found))
    return MovedComplex(model, tuple(one for one in changes if one.has_moved), bool(found.by_links))


def _following_links(given: Reshaped, problem: Problem, rng: np.random.Generator) -> Reshaped:
    """Move the domains that several links ask for."""
    setup = given.setup
    layout, rules = setup.layout, setup.parameters.moving
    # The links of a protein that has copies do not say in which of them it has moved.
    single = {problem.bodies[group[0]].subunit for group in problem.copies if len(group) == 1}
    asking = _asking_links(given)
    counts = Counter(subunit for ends in asking.values() for subunit in ends)
    if not (suspects := [k for k in sorted(single) if counts[k] >= rules.least_in_complex]):
        return given
    trace = Trace.of(given.structure, layout.subunits)
    if not (weigher := Weigher.of(trace, layout, setup.links)):
        return given
    n_subunits = np.array([len(asking.get(link, ())) for link in weigher.used])
    found = []
    for k in suspects:
        size = np.count_nonzero(trace.subunits == k)
        for part in with_other_sides(trace, find_parts(trace, k, layout.subunits[k].split, rules)):
            own = n_subunits[weigher.links.crossing(part.members)]
            inner, every = np.count_nonzero(own == 1), np.count_nonzero(own)
            is_domain = MIN_BODY_RESIDUES <= len(part) <= size - MIN_BODY_RESIDUES
            least = max(rules.least_in_complex, rules.share_in_complex * len(own))
            if is_domain and every >= least:
                factor = rules.by_inner if inner >= rules.least_in_complex else rules.by_outer
                found.append((every, replace(part, log_odds=part.log_odds + math.log(factor))))
    found.sort(key=lambda one: -rules.link_promise * one[0] - one[1].log_odds)
    if not (parts := [part for _, part in found[: rules.most_in_complex]]):
        return given
    # If a whole subunit explains the links better by moving, the fault is in the pose.
    wholes = [Part.of(trace, trace.subunits == k, 0.0) for k in suspects]
    rivals = [replace(whole, lets_go=True) for whole in wholes]
    parts.sort(key=lambda part: -part.log_odds)
    shapes = HingeSearch(weigher, parts, rng, setup.progress, rivals).run(in_complex=True)
    if not shapes.best.linkage.parts:
        return given
    return replace(given.in_shape(shapes.best, rng), by_links=shapes)


def _asking_links(model: Reshaped) -> dict[Link, set[int]]:
    """Find the crosslinks that may ask for a motion, each with the subunits that it ends on.

    A link between subunits must be far too long, since an error of the pose violates it too.
    """
    setup, ca, asking = model.setup, alpha_carbons(model.structure), {}
    subunit_of, rules = subunit_of_chains(setup.layout.subunits), setup.parameters.moving
    for link in setup.links:
        if not link.contact and (span := link.measure(ca)):
            ends = {subunit_of[site.chain] for site in span.pair}
            longest = span.bound + rules.grace if len(ends) == 1 else rules.far_past * span.bound
            if span.distance > longest:
                asking[link] = ends
    return asking


def _divided(model: Reshaped) -> Iterator[int]:
    """Yield the subunits that have bent, or whose residues have not all moved as one."""
    subunit_of = subunit_of_chains(model.setup.layout.subunits)
    bodies: set[tuple[int, object]] = {(subunit_of[s.chain], b) for s, b in model.body_of.items()}
    counts = Counter(subunit for subunit, _ in bodies)
    yield from (k for k in sorted(counts) if counts[k] > 1 or model.bends.get(k))
