"""The term of an EM map, on simulated maps of the example's dimer."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from foldlink.core.superposition import rmsd
from foldlink_assembly.analysis.map_fit import chains_as_body
from foldlink_assembly.evidence.em_map.beads import MASSES, POSITION, beads_of, placed_beads
from foldlink_assembly.evidence.em_map.likelihood import MapLikelihood
from foldlink_assembly.evidence.em_map.places import even_rotations
from foldlink_assembly.evidence.em_map.response import Particle
from foldlink_assembly.model.poses import Pose, Poses
from foldlink_assembly.model.transforms import IDENTITY, apply, compose, from_parts, invert
from scripts.simulated_maps import simulate_map
from tests.assembly.cases import CORES, DEFAULTS


@pytest.fixture(scope="module")
def true(dimer):
    bodies = [chains_as_body(chain, dimer, DEFAULTS, False) for chain in "AB"]
    return Pose(bodies, invert(np.array([body.from_file for body in bodies])))


@pytest.fixture(scope="module")
def em_map(dimer):
    return simulate_map(dimer, 12.0)


@pytest.fixture(scope="module")
def term(em_map, true):
    return guessed(em_map, true).refitted(true)


def guessed(em_map, pose):
    parts = list(map(beads_of, pose.bodies))
    particle = Particle(em_map, sum(beads[MASSES].sum() for beads in parts))
    return MapLikelihood.before_a_model(particle, parts, DEFAULTS, CORES)


def nudged(pose, step):
    """Shift each body by the first three of its six numbers, and turn it about the origin."""
    moves = from_parts(Rotation.from_rotvec(step[:, 3:]).as_matrix(), step[:, :3])
    return Pose(pose.bodies, compose(moves, pose.transforms))


def value(term, pose):
    return term.log_likelihood(pose.alone())[0]


def cost_of_a_shift(term, pose):
    return value(term, pose) - value(term, nudged(pose, np.array([[0] * 6, [5, 0, 0, 0, 0, 0.0]])))


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.integers(0, 10_000))
def test_the_gradient_is_the_slope_of_the_log_likelihood(term, true, seed):
    start, direction = np.random.default_rng(seed).normal(size=(2, 2, 6)) * np.repeat([2, 0.05], 3)
    pose = nudged(true, start)

    ahead, behind = (value(term, nudged(pose, step * direction)) for step in (1e-4, -1e-4))

    slope = np.sum(term.gradient(pose.alone())[0] * direction)
    assert slope == pytest.approx((ahead - behind) / 2e-4, rel=0.02, abs=0.2)


def test_poses_weigh_the_same_together_as_one_by_one(term, true):
    steps = np.random.default_rng(0).normal(size=(6, 2, 6)) * np.repeat([2, 0.05], 3)
    steps[:3, 0] = 0  # These share a body's place, which is then read once.
    poses = [nudged(true, step) for step in steps]

    together = term.log_likelihood(Poses(true.bodies, np.array([p.transforms for p in poses])))

    assert together == pytest.approx([value(term, pose) for pose in poses])


def test_rigid_bodies_and_loose_residues_are_weighed_alike(term, true):
    def loose(pose):
        beads = np.vstack(placed_beads(pose))
        return term.of_points(beads[POSITION], beads[MASSES])[0]

    shifted = nudged(true, np.array([[0] * 6, [2, 0, 0, 0, 0, 0.0]]))

    assert loose(true) - loose(shifted) == pytest.approx(
        value(term, true) - value(term, shifted), rel=0.25
    )


def test_the_units_and_the_solvent_level_of_a_map_do_not_matter(em_map, term, true):
    rescaled = replace(em_map, values=250 * em_map.values - 40)

    other = guessed(rescaled, true).refitted(true)

    assert cost_of_a_shift(other, true) == pytest.approx(cost_of_a_shift(term, true), rel=0.01)


@pytest.mark.parametrize("factor", [2 / 3, 1.5])
def test_a_stated_resolution_that_is_off_by_half_changes_little(em_map, term, true, factor):
    other = guessed(replace(em_map, resolution=factor * em_map.resolution), true).refitted(true)

    assert other.resolution == pytest.approx(term.resolution, rel=0.15)
    assert 0.5 < cost_of_a_shift(other, true) / cost_of_a_shift(term, true) < 2


def test_a_noisier_or_coarser_map_counts_for_less(dimer, em_map, term, true):
    noise = np.random.default_rng(0).normal(0, 1.5 * em_map.values.std(), em_map.values.shape)
    worse = replace(em_map, values=em_map.values + noise), simulate_map(dimer, 24.0)

    costs = [cost_of_a_shift(guessed(one, true).refitted(true), true) for one in worse]

    assert min(costs) > 0
    assert max(costs) < 0.6 * cost_of_a_shift(term, true)


def test_two_bodies_cannot_claim_the_same_density(term, true):
    body, place = true.bodies[0], true.transforms[0]

    once, twice = (value(term, Pose([body] * n, np.array([place] * n))) for n in (1, 2))

    assert twice < once


def test_each_body_is_found_in_the_density_that_the_other_leaves(em_map, true):
    term = guessed(em_map, true)
    for order in ([0, 1], [1, 0]):
        bodies, (fixed, wanted) = [true.bodies[k] for k in order], true.transforms[order]

        best = term.places(Pose(bodies, np.array([fixed, IDENTITY])), 1)[0]

        assert rmsd(apply(best, bodies[1].ca), apply(wanted, bodies[1].ca)) < 2


def test_no_rotation_is_much_further_than_a_step_from_those_that_are_tried():
    tried = Rotation.from_matrix(even_rotations(25.0))

    gaps = [(tried * one.inv()).magnitude().min() for one in Rotation.random(200, rng=0)]

    assert np.degrees(max(gaps)) < 30
