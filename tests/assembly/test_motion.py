"""One protein whose domains follow its links, alone or in a complex. The data are simulated."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial import KDTree

import foldlink
from foldlink.core.atom_table import AtomTable
from foldlink.core.crosslinks import Link
from foldlink.core.splits import range_ends
from foldlink.core.structure import alpha_carbons, amino_acids, ca_trace, join
from foldlink.core.superposition import rigid_transform
from foldlink_assembly.model.layout import Layout
from foldlink_assembly.model.poses import Pose
from foldlink_assembly.model.transforms import invert
from foldlink_assembly.motion.atoms import build_shape
from foldlink_assembly.motion.complexes import move_domains
from foldlink_assembly.motion.linkage import Linkage, Shape
from foldlink_assembly.motion.parts import Part, find_parts
from foldlink_assembly.motion.trace import Trace
from foldlink_assembly.motion.weigher import Weigher
from foldlink_assembly.one_subunit import UNEXPLAINED
from foldlink_assembly.refinement.complexes import build_complex
from tests.assembly.cases import DEFAULTS, error, run, setup_of
from tests.assembly.hinge_cases import (
    BOUND,
    CLOSED,
    OF_CLOSED,
    OPEN,
    TELLING,
    false_links_of,
    links_of,
    subunit_of,
)
from tests.plan.domain_cases import ALPHA_LENGTH, GLOBINS, MEASURED, as_file
from tests.support import foldlink as command

MOTIONS = arrays(float, (2, 6), elements=st.floats(-1.5, 1.5))


def first_residue(ranges):
    return int(range_ends(ranges[0])[0].rpartition(":")[2])


@pytest.fixture(scope="module")
def subunit():
    return subunit_of(OPEN)


@pytest.fixture(scope="module")
def trace(subunit):
    return Trace.of(subunit.structure, [subunit])


@pytest.fixture(scope="module")
def arm(trace):
    """The second globin, and its last helix within it."""
    rows = np.arange(len(trace))
    return Linkage(trace, tuple(Part.of(trace, rows >= k, 0.0) for k in (ALPHA_LENGTH, 265)))


@pytest.fixture(scope="module")
def closed(subunit):
    return run([subunit], OF_CLOSED, models=3)


def test_the_likeliest_hinge_lies_between_the_domains(subunit, trace):
    first, *others = find_parts(trace, 0, subunit.split, DEFAULTS.moving)

    assert np.count_nonzero(first.members != (np.arange(len(trace)) < ALPHA_LENGTH)) <= 5
    assert all(2 * len(part) <= len(trace) for part in (first, *others))


def test_links_of_another_state_close_the_hinge(closed):
    (change,) = closed.assessment.shape_changes
    (motion,) = change.motions

    assert error(closed.models[0].structure, CLOSED) < 0.5 * error(OPEN, CLOSED)
    assert change.probability > 0.9
    assert (change.violated, change.explained) == (0, True)
    assert change.violated_as_given >= len(TELLING)
    assert first_residue(motion.hinges) == pytest.approx(ALPHA_LENGTH, abs=6)
    assert motion.angle == pytest.approx(70, abs=25)
    assert {one.line for one in motion.links} >= {one.line for one in TELLING}
    assert all(one.given_distance > BOUND > one.distance for one in motion.links)


def test_further_models_are_other_shapes_and_less_likely(closed):
    probabilities = [model.probability for model in closed.models]

    assert probabilities == sorted(probabilities, reverse=True)
    assert sum(probabilities) <= 1
    assert all(model.rmsd_to_best > 2 for model in closed.models[1:])


def test_the_same_seed_gives_the_same_shape(subunit, closed):
    again = run([subunit], OF_CLOSED, models=3)

    assert np.array_equal(ca_trace(again.models[0].structure), ca_trace(closed.models[0].structure))


@settings(max_examples=4)
@given(seed=st.integers(0, 1000))
def test_its_own_links_and_two_false_ones_move_no_atom(subunit, seed):
    links = [*links_of(OPEN, count=20, seed=seed), *false_links_of(OPEN, 2, seed)]

    found = run([subunit], links)

    (model,), (change,) = found.models, found.assessment.shape_changes
    assert np.array_equal(ca_trace(model.structure), ca_trace(subunit.structure))
    assert (change.has_moved, change.violated, change.explained) == (False, 2, True)


def test_a_rigid_protein_is_kept_and_said_not_to_explain_its_links():
    found = run([subunit_of(OPEN, rigid=["*"])], OF_CLOSED)

    assert error(found.models[0].structure, OPEN) < 0.01
    assert not found.assessment.confident
    assert UNEXPLAINED in found.assessment.doubts


def test_only_the_users_domains_move_and_one_may_have_two_stretches():
    own = subunit_of(OPEN, domains={"X": "1-138+280-287,146-274"})

    (change,) = run([own], OF_CLOSED, models=1).assessment.shape_changes

    assert change.still == ("A:1-138", "A:280-287")
    assert {motion.residues for motion in change.motions} <= {("A:146-274",)}


@given(motion=MOTIONS)
def test_a_part_is_rigid_and_its_motion_can_be_read_back(arm, motion):
    shape = Shape(arm, motion)

    for body in range(3):
        given_ca, moved = (ca[arm.labels == body][::9] for ca in (arm.trace.ca, shape.ca))
        assert np.linalg.norm(moved - moved[0], axis=1) == pytest.approx(
            np.linalg.norm(given_ca - given_ca[0], axis=1)
        )
    for part in range(2):
        read = arm.motion_to(part, shape.transforms[part + 1], shape.transforms)
        assert read == pytest.approx(motion[part], abs=1e-6)


@settings(max_examples=30)
@given(motion=MOTIONS)
def test_the_compiled_loop_measures_the_shape_that_is_built(subunit, arm, motion):
    weigher = Weigher.of(arm.trace, Layout([subunit], OF_CLOSED, DEFAULTS), OF_CLOSED)
    links, shape = weigher.links, Shape(arm, motion)
    beyond = (links.lengths(shape.ca) / links.bounds - 1).clip(0)

    excess = weigher.weigh(arm)(motion[None])[0, 2]

    expected = links.weights * links.crossing(arm.labels) @ np.log1p(2 * beyond)
    assert excess == pytest.approx(expected, abs=1e-6)


@settings(max_examples=4)
@given(turn=arrays(float, 3, elements=st.floats(-0.2, 0.2)))
def test_a_turned_hinge_keeps_its_bonds_and_hands(turn):
    own = subunit_of(GLOBINS[0])
    trace, layout = Trace.of(own.structure, [own]), Layout([own], [], DEFAULTS)
    part = Part.of(trace, np.arange(len(trace)) >= 115, 0.0)
    shape = Shape(Linkage(trace, (part,)), np.array([[*turn, 0, 0, 0]]))

    built = build_shape(own.structure, shape, layout, [], np.random.default_rng(0)).structure

    before, after = (AtomTable.of(one[0]).positions for one in (own.structure, built))
    first, second = KDTree(before).query_pairs(1.7, output_type="ndarray").T
    lengths = [np.linalg.norm(xyz[first] - xyz[second], axis=1) for xyz in (before, after)]
    assert lengths[1] == pytest.approx(lengths[0], abs=0.2)
    for _, residue in amino_acids(built):
        if residue.name != "GLY":
            corners = np.array([residue[name][0].pos.tolist() for name in ("CA", "N", "C", "CB")])
            assert np.linalg.det(corners[1:] - corners[0]) > 1
    assert np.median(np.linalg.norm(ca_trace(built) - shape.ca, axis=1)[122:]) < 1


@pytest.mark.parametrize("state", ["open", "closed"])
def test_in_a_complex_the_domain_that_no_partner_holds_moves_if_links_ask(subunit, state):
    partner = GLOBINS[1].clone()
    shift = ca_trace(OPEN)[:ALPHA_LENGTH].mean(axis=0) - ca_trace(partner).mean(axis=0) - [34, 0, 0]
    partner = join([partner], [rigid_transform(np.eye(3), shift)])
    own, other = alpha_carbons(subunit.structure), alpha_carbons(partner)
    pairs = itertools.product(list(own)[:ALPHA_LENGTH:12], list(other)[::12])
    links = [Link(((a, b),), BOUND) for a, b in pairs if math.dist(own[a], other[b]) < 24][:8]
    links += OF_CLOSED if state == "closed" else [*links_of(OPEN), *false_links_of(OPEN, 3, 0)]
    setup = setup_of([subunit, partner], links)
    problem, rng = setup.problem(), np.random.default_rng(0)
    pose = Pose(problem.bodies, invert(np.array([body.from_file for body in problem.bodies])))
    docked = build_complex(setup, problem, pose, setup.settings.minimize, rng)

    model, changes, by_links = move_domains(setup, problem, docked, 1.0)

    assert by_links == bool(changes) == (state == "closed")
    shifts = np.linalg.norm(ca_trace(model.structure) - ca_trace(docked.structure), axis=1)
    assert np.median(shifts[:ALPHA_LENGTH]) < 0.5
    if changes:
        assert changes[0].violated == 0
        assert np.median(shifts[ALPHA_LENGTH : len(OPEN[0][0])]) > 10


def test_the_command_says_what_moved_and_which_lines_demand_it(tmp_path, server):
    (tmp_path / "X.pdb").write_bytes(as_file(OPEN, header=MEASURED).data)
    rows = (f"X,{a.residue},X,{b.residue},{BOUND}" for one in OF_CLOSED for a, b in one.pairs)
    header = "protein1,residue1,protein2,residue2,max_distance"
    (tmp_path / "links.csv").write_text("\n".join([header, *rows]))

    done = command(
        *("assemble", "X.pdb", "--crosslinks", "links.csv", "--models", 1, "-o", "out"),
        *("--server", server.address),
        cwd=tmp_path,
    )

    assert done.returncode == 0, done.stderr
    result = foldlink.read_result(tmp_path / "out")
    assert result.verdict[0].startswith("X differs from the given structure")
    assert any("links demand it: X " in line and " on line " in line for line in result.verdict)
    assert error(result.structure(), CLOSED) < 0.5 * error(OPEN, CLOSED)
    assert "hinge" in (tmp_path / "out/methods.txt").read_text()
