"""Assembly inside simulated EM maps."""

from dataclasses import replace

import gemmi
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from foldlink.core.assembly import SPARSE_SEARCH, AssemblySettings, Symmetry
from foldlink.core.effort import EFFORTS
from foldlink.core.em_map import MAP_DOES_NOT_FIT, Hand
from foldlink.core.structure import alpha_carbons, ca_trace, from_model
from foldlink.core.superposition import rmsd
from foldlink.formats.mrc import read_mrc
from foldlink_assembly.api import assemble
from scripts.simulated_maps import moved_at_random, simulate_map
from tests.assembly.cases import CORES, error, lysine_pairs, subunits_of


def run(structures, em_map, links=(), **settings):
    effort = replace(EFFORTS["standard"], docking_starts=200)
    settings = AssemblySettings(**{"effort": effort, "models": 2} | settings)
    return assemble(subunits_of(structures), links, settings, em_map=em_map, cores=CORES)


def apart(structure):
    """Give each chain a file and a frame of its own."""
    parts = []
    for seed, chain in enumerate(structure[0]):
        (model := gemmi.Model(1)).add_chain(chain)
        parts.append(moved_at_random(from_model(model), seed))
    return parts


def ring_of(structure, order, radius):
    """Set copies of a structure's first chain around a tilted axis."""
    model, centre = gemmi.Model(1), ca_trace(apart(structure)[0]).mean(axis=0)
    for k, name in enumerate("ABCDEF"[:order]):
        own, turn = apart(structure)[0], Rotation.from_euler("z", 2 * np.pi * k / order)
        shift = gemmi.Vec3(*turn.apply([radius, 0, 0] - centre))
        own[0].transform_pos_and_adp(gemmi.Transform(gemmi.Mat33(turn.as_matrix().tolist()), shift))
        own[0][0].name = name
        model.add_chain(own[0][0])
    return moved_at_random(from_model(model), 7)


@pytest.fixture(scope="module")
def em_map(dimer):
    return simulate_map(dimer, 12.0)


def test_a_map_alone_places_two_subunits_in_its_frame(dimer, em_map):
    found = run(apart(dimer), em_map)

    (best, second), fit = found.models, found.assessment.em_map
    assert rmsd(ca_trace(best.structure), ca_trace(dimer)) < 2
    assert best.evidence["em_map"] > second.evidence["em_map"]
    assert second.rmsd_to_best > 2
    assert (fit.fits, fit.hand) == (True, Hand.AS_GIVEN)
    assert [one.placed for one in fit.subunits] == [True, True]
    assert fit.unexplained < 0.1
    assert found.assessment.doubts == (SPARSE_SEARCH,)  # And nothing else.


def test_a_map_of_the_wrong_hand_is_mirrored(dimer, em_map):
    found = run(apart(dimer), replace(em_map, values=em_map.values[::-1].copy()))

    used = read_mrc(found.em_map_files.used)[0]
    assert found.assessment.em_map.hand is Hand.MIRRORED
    assert error(found.models[0].structure, dimer) < 2
    assert used == pytest.approx(em_map.values[::-1, :, ::-1])


def test_a_map_overrules_false_links_and_says_so(dimer, em_map):
    false = [link for _, link in lysine_pairs(dimer)[-3:]]

    found = run(apart(dimer), em_map, false)

    assert error(found.models[0].structure, dimer) < 2
    assert [one.against_links for one in found.assessment.em_map.subunits] == [3, 3]


def test_density_that_no_subunit_has_is_left_unexplained(dimer):
    ring = ring_of(dimer, 3, 21)

    found = run(apart(ring)[:2], simulate_map(ring, 10.0))

    true = ca_trace(ring).reshape(3, -1, 3)
    for chain in ca_trace(found.models[0].structure).reshape(2, -1, 3):
        assert min(rmsd(chain, copy) for copy in true) < 3
    assert found.assessment.em_map.unexplained == pytest.approx(1 / 3, abs=0.15)


def test_a_ring_is_built_exactly_about_the_axis_of_its_map(dimer):
    ring = ring_of(dimer, 3, 21)
    copies = [apart(ring)[0] for _ in ring[0]]
    for copy, chain in zip(copies, ring[0], strict=True):
        copy[0][0].name = chain.name

    found = run(copies, simulate_map(ring, 12.0), symmetry=Symmetry(order=3))

    chains, true = (ca_trace(one).reshape(3, -1, 3) for one in (found.models[0].structure, ring))
    assert max(min(rmsd(chain, copy) for copy in true) for chain in chains) < 3
    gaps = np.linalg.norm(chains - np.roll(chains, 1, axis=0), axis=2)
    assert np.ptp(gaps, axis=0).max() < 0.05


def test_the_map_of_another_shape_does_not_fit(dimer):
    stretched = dimer.clone()
    stretched[0].transform_pos_and_adp(
        gemmi.Transform(gemmi.Mat33(np.diag([2.0, 1, 0.5]).tolist()), gemmi.Vec3(0, 0, 0))
    )
    true = [link for _, link in lysine_pairs(dimer)[:8]]
    assert all(link.is_satisfied(alpha_carbons(dimer)) for link in true)

    found = run(apart(dimer), simulate_map(stretched, 12.0), true)

    assert MAP_DOES_NOT_FIT in found.assessment.doubts
    assert found.models[0].probability <= 0.1
    assert not any(one.placed for one in found.assessment.em_map.subunits)
