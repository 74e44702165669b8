"""One protein whose domains follow a simulated map."""

from dataclasses import replace

import numpy as np
import pytest

from foldlink.core.assembly import AssemblySettings
from foldlink.core.em_map import MAP_DOES_NOT_FIT, Hand
from foldlink.core.structure import amino_acids, ca_trace
from foldlink.core.superposition import rmsd
from foldlink_assembly.api import assemble
from foldlink_assembly.motion.modes import soft_modes
from foldlink_assembly.motion.trace import Trace
from foldlink_assembly.one_subunit import BLURRED
from scripts.simulated_maps import moved_at_random, simulate_map
from tests.assembly.cases import CORES, error
from tests.assembly.hinge_cases import CLOSED, OF_CLOSED, OPEN, subunit_of
from tests.plan.domain_cases import ALPHA_LENGTH, GLOBINS, turned


@pytest.fixture(scope="module")
def subunit():
    return subunit_of(OPEN)


def follow(subunit, em_map, links=()):
    found = assemble([subunit], links, AssemblySettings(models=1), em_map=em_map, cores=CORES)
    return found.models[0], found.assessment


def test_a_map_closes_the_hinge_in_its_own_frame(subunit):
    shown = moved_at_random(CLOSED, 0)

    model, assessment = follow(subunit, simulate_map(shown, 10.0), OF_CLOSED)

    (change,) = assessment.shape_changes
    assert rmsd(ca_trace(model.structure), ca_trace(shown)) < 2
    assert change.motions[0].by_map
    assert change.motions[0].angle == pytest.approx(70, abs=8)
    assert (change.violated, assessment.confident) == (0, True)
    assert {"crosslinks", "em_map"} <= {term.name for term in assessment.terms}


def test_a_wide_swing_is_found_in_a_map_of_the_wrong_hand(subunit):
    swung = turned(OPEN, ALPHA_LENGTH, 95, axis=(0, 1, 0))
    em_map = simulate_map(moved_at_random(swung, 1), 10.0, 1)
    mirrored = replace(em_map, values=np.ascontiguousarray(em_map.values[:, :, ::-1]))

    model, assessment = follow(subunit, mirrored)

    assert error(model.structure, swung) < 2
    assert assessment.em_map.hand is Hand.MIRRORED


@pytest.mark.parametrize("resolution", [10.0, 20.0])
def test_the_noise_of_its_own_map_moves_nothing(subunit, resolution):
    model, assessment = follow(subunit, simulate_map(moved_at_random(OPEN, 2), resolution, 2))

    assert error(model.structure, OPEN) < 0.01
    assert not assessment.shape_changes[0].has_moved
    assert assessment.confident == (resolution == 10)
    assert resolution == 10 or BLURRED in assessment.doubts


def test_a_map_of_something_else_does_not_fit():
    rod = OPEN.clone()
    for place in rod[0].all():
        place.atom.pos.y *= 0.4

    _, assessment = follow(subunit_of(GLOBINS[0]), simulate_map(rod, 10.0))

    assert not assessment.confident
    assert MAP_DOES_NOT_FIT in assessment.doubts


def test_soft_modes_are_orthogonal_bends_and_no_rigid_moves(subunit):
    trace = Trace.of(subunit.structure, [subunit])

    modes, stiffness = soft_modes(trace, 5)

    assert np.einsum("anx,bnx->ab", modes, modes) / len(trace) == pytest.approx(np.eye(5), abs=1e-6)
    assert np.abs(modes.mean(axis=1)).max() < 1e-3
    assert np.abs(np.cross(trace.ca, modes).mean(axis=1)).max() < 1e-2
    assert (np.diff(stiffness) >= 0).all()


def test_a_sharp_map_bends_a_single_domain_along_a_soft_mode():
    own = subunit_of(GLOBINS[1])
    trace, bent = Trace.of(own.structure, [own]), own.structure.clone()
    moves = 2 * soft_modes(trace, 3)[0].sum(axis=0) / np.sqrt(3)
    for (_, residue), move in zip(amino_acids(bent), moves, strict=True):
        for atom in residue:
            atom.pos.fromlist((atom.pos.tolist() + move).tolist())

    model, assessment = follow(own, simulate_map(bent, 7.0))

    assert assessment.shape_changes[0].bend > 0.5
    assert error(model.structure, bent) < 0.7 * error(own.structure, bent)
