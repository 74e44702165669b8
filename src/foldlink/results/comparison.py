"""What model 1 is compared with: the given structure, or the other states; and what differs."""

import itertools
from typing import NamedTuple

import gemmi
import numpy as np
from scipy.spatial.transform import RigidTransform

from foldlink.core.motions import ShapeChange
from foldlink.core.states import StateDifference
from foldlink.core.structure import alpha_carbons, from_model, join
from foldlink.core.superposition import superpose
from foldlink.results.candidates import sites_in
from foldlink.results.colours import MOVED_COLOURS
from foldlink.results.outcome import Outcome
from foldlink.results.result_data import ResultData
from foldlink.results.state_differences import superposed
from foldlink.results.wording.motions import list_motions, shape_changes
from foldlink.results.wording.states import name_state, several_states

GIVEN = "the given structure"


class Reference(NamedTuple):
    """A structure in the frame of model 1, and its name in a sentence."""

    name: str
    structure: gemmi.Structure


def list_references(outcome: Outcome) -> list[Reference]:
    """List model 1 of each other state, and then the given structure if model 1 differs from it."""
    references = []
    if comparison := several_states(outcome.result):
        structures = superposed([state.models[0] for state in outcome.states])
        names = (name_state(state.name) for state in comparison.states)
        references += list(map(Reference, names, structures))[1:]
    given = [_as_given(outcome, one) for one in shape_changes(outcome.result) if one.has_moved]
    if parts := [one for one in given if one]:
        replaced = {chain.name for part in parts for chain in part[0]}
        rest = gemmi.Model(1)
        for chain in outcome.models[0][0]:
            if chain.name not in replaced:
                rest.add_chain(chain)
        parts += [from_model(rest)] if len(rest) else []
        references.append(Reference(GIVEN, join(parts, [RigidTransform.identity()] * len(parts))))
    return references


def opens_on_comparison(result: ResultData) -> bool:
    """Say whether what moves is a result's main finding, so that a picture should show that."""
    return bool(several_states(result)) or not result.is_complex


def main_reference(result: ResultData) -> int:
    """Return the index, among the references, of the one that differs most from model 1."""
    difference = _main_difference(result)
    others = [state.name for state in result.states.states[1:]] if result.states else []
    return others.index(difference.states[1]) if difference else 0


def moved_parts(result: ResultData) -> dict[str, tuple[str, ...]]:
    """Give a colour to the ranges of each part that lies elsewhere in the main reference.

    The main ones come first. If the colours run out, the last stands for all the other parts.
    """
    if several_states(result):
        difference = _main_difference(result)
        parts = [part.residues for part in difference.moved] if difference else []
    else:
        parts = [motion.residues for motion in list_motions(result)]
    last = len(MOVED_COLOURS) - 1
    if parts[last:]:
        parts[last:] = [tuple(itertools.chain(*parts[last:]))]
    return dict(zip(MOVED_COLOURS, parts, strict=False))


def _main_difference(result: ResultData) -> StateDifference | None:
    if (comparison := several_states(result)) is None:
        return None
    first = comparison.states[0].name
    own = (one for one in comparison.differences if one.states[0] == first)
    return max(own, key=lambda one: one.rmsd, default=None)


def _as_given(outcome: Outcome, change: ShapeChange) -> gemmi.Structure | None:
    """Lay a subunit's given structure on its still part in model 1. A folded one has none."""
    placed, chosen = outcome.plan.placed, outcome.result.models[0].conformers
    index = next(k for k, unit in enumerate(placed) if unit.chains[0].name in change.chains)
    conformers = placed[index].conformers
    if not conformers:
        return None
    given = next((x for x in conformers if chosen and x.name == chosen[index]), conformers[0])
    before, after = alpha_carbons(given.structure), outcome.alpha_carbons[0]
    shared = [site for site in before if site in after]
    still = sites_in(change.still, shared) or shared
    mobile, fixed = (np.array([ca[site] for site in still]) for ca in (before, after))
    return join([given.structure], [superpose(mobile, fixed)])
