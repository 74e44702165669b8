import gemmi
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, pdist
from scipy.spatial.transform import Rotation

from foldlink.core.crosslinks import Link, ResidueId, Site
from foldlink.core.progress import Progress
from foldlink.core.structure import alpha_carbons, from_model, join, with_chain_names
from foldlink.core.superposition import Pose, rmsd, superpose
from foldlink.formats.coordinates import read_structure
from foldlink.formats.files import InputFile
from foldlink.plan.job import read_plan
from foldlink_assembly.energy import Energy, Weights
from foldlink_assembly.localization import embed, localize
from foldlink_assembly.problem import build_problem
from foldlink_assembly.refinement import Objective
from foldlink_assembly.registration import Patch, Registrar
from foldlink_assembly.search import assemble
from foldlink_assembly.starts import StartSampler
from tests.support import LINKS, STRUCTURES, shared

SEEDS = st.integers(0, 10_000)


def random_pose(rng):
    return Pose(Rotation.random(rng=rng).as_matrix(), rng.normal(0, 30, 3))


def link(first, a, second, b, bound=30.0):
    return Link(Site(first, ResidueId(a)), Site(second, ResidueId(b)), bound)


def run(structures, links, runs=20, seed=0):
    problem = build_problem(structures, links)
    return assemble(*problem, runs=runs, models=5, seed=seed, progress=Progress())


@pytest.fixture(scope="module")
def haemoglobin():
    plan = read_plan([InputFile.load(path) for path in STRUCTURES], InputFile.load(LINKS))
    return [subunit.structure for subunit in plan.subunits], plan.crosslinks.links()


@given(SEEDS)
def test_embedding_recovers_points_from_their_distances(seed):
    points = np.random.default_rng(seed).normal(0, 10, (9, 3))

    assert pdist(embed(cdist(points, points))) == pytest.approx(pdist(points), abs=1e-6)


@given(SEEDS)
@settings(max_examples=25)
def test_a_scaffold_keeps_shapes_and_hands_and_treats_links_as_upper_bounds(seed):
    rng = np.random.default_rng(seed)
    points, owners = rng.normal(0, 8, (12, 3)), np.repeat([0, 1], 6)
    upper = np.full((12, 12), np.inf)
    upper[[0, 1, 6, 7], [6, 7, 0, 1]] = 25.0, 80.0, 25.0, 80.0

    scaffold = localize(points, owners, upper, np.zeros((12, 12)), rng)

    for group in (owners == 0, owners == 1):
        assert (
            rmsd(superpose(points[group], scaffold[group]).apply(points[group]), scaffold[group])
            < 0.1
        )
    assert np.linalg.norm(scaffold[0] - scaffold[6]) < 25.1
    assert np.linalg.norm(scaffold[1] - scaffold[7]) < 79


@given(SEEDS, st.tuples(st.booleans(), st.booleans(), st.booleans()), st.booleans())
@settings(max_examples=25)
def test_registration_recovers_three_subunits_from_overlapping_scaffolds(seed, mirrored, closed):
    rng = np.random.default_rng(seed)
    truth = rng.normal(0, 8, (3, 10, 3)) + rng.normal(0, 20, (3, 1, 3))
    ids = np.arange(30).reshape(3, 10)
    subunits = [Patch(ids[k], random_pose(rng).apply(truth[k])) for k in range(3)]
    scaffolds = []
    for k in range(3 if closed else 2):  # Each sees six points of one subunit and six of the next.
        seen = np.r_[ids[k, 4:], ids[(k + 1) % 3, :6]]
        points = random_pose(rng).apply(truth.reshape(-1, 3)[seen])
        scaffolds.append(Patch(seen, -points if mirrored[k] else points))

    poses = Registrar(3 + len(scaffolds)).register(subunits, scaffolds)

    placed = np.vstack(
        [pose.apply(unit.points) for pose, unit in zip(poses, subunits, strict=True)]
    )
    expected = superpose(truth[0], subunits[0].points).apply(truth.reshape(-1, 3))
    assert rmsd(placed, expected) < 0.02


@given(SEEDS)
@settings(max_examples=25)
def test_registration_on_one_scaffold_equals_procrustes(seed):
    rng = np.random.default_rng(seed)
    truth, ids = rng.normal(0, 10, (3, 8, 3)), np.arange(24).reshape(3, 8)
    scaffold = truth + rng.normal(0, 1.5, truth.shape)
    subunits = [Patch(ids[k], random_pose(rng).apply(truth[k])) for k in range(3)]

    poses = Registrar(4).register(subunits, [Patch(ids.ravel(), scaffold.reshape(-1, 3))])

    fits = [superpose(unit.points, part) for unit, part in zip(subunits, scaffold, strict=True)]
    for pose, fit in zip(poses, fits, strict=True):
        assert pose.rotation == pytest.approx(fit.relative_to(fits[0]).rotation, abs=1e-3)
        assert pose.translation == pytest.approx(fit.relative_to(fits[0]).translation, abs=0.05)


def test_starts_vary_their_links_and_bounds_and_nearly_meet_them(haemoglobin):
    sampler = StartSampler(*build_problem(*haemoglobin))

    starts = [sampler.sample(np.random.default_rng(seed)) for seed in range(20)]

    assert {len(links.bounds) for _, links in starts} == {6, 7, 8}
    assert np.concatenate([links.bounds for _, links in starts]).std() == pytest.approx(2, abs=0.4)
    for (first, second), links in starts:
        across = first.apply(links.points[:, 0]) - second.apply(links.points[:, 1])
        assert (np.linalg.norm(across, axis=1) < links.bounds + 2).all()


@pytest.mark.parametrize(
    "weights", [Weights(1.0, 0.0, 0.0), Weights(0.0, 1.0, 0.0), Weights(0.0, 0.0, 1.0)]
)
def test_the_rigid_body_gradient_matches_finite_differences(haemoglobin, weights):
    rng = np.random.default_rng(0)
    bodies, links = build_problem(*haemoglobin)
    poses = [Pose(random_pose(rng).rotation, np.array([x, 1.0, 2.0])) for x in (0.0, 22.0)]
    radii = np.array([body.radius for body in bodies])
    objective = Objective(Energy(bodies), radii, poses, links, weights, attraction=0.1)
    x = rng.normal(0, 3, 12)

    numeric = [(objective(x + h)[0] - objective(x - h)[0]) / 2e-6 for h in np.eye(12) * 1e-6]

    assert objective(x)[1] == pytest.approx(numeric, rel=1e-3, abs=1e-4)


def test_solutions_are_ranked_distinct_rigid_and_repeatable(haemoglobin):
    structures, links = haemoglobin

    solutions = run(structures, links).solutions

    assert len(solutions) == 5
    assert [s.score for s in solutions] == sorted(s.score for s in solutions)
    assert all(solution.rmsd_to_best > 4 for solution in solutions[1:])
    for solution in solutions:
        ca = alpha_carbons(join(structures, solution.poses))
        assert solution.violated_links == sum(k.length(ca) > k.max_distance for k in links)
        assert solution.poses[0].rotation == pytest.approx(np.eye(3))
        rotation = solution.poses[1].rotation
        assert rotation @ rotation.T == pytest.approx(np.eye(3))
        assert np.linalg.det(rotation) == pytest.approx(1)
    assert [s.score for s in run(structures, links[::-1]).solutions] == [s.score for s in solutions]


def test_the_deposited_interface_is_found_despite_a_false_link(haemoglobin):
    deposited = read_structure(InputFile.load(shared("complex/4hhb.pdb.gz")))
    rng, parts = np.random.default_rng(0), []
    for name in "AB":
        model = gemmi.Model(1)
        model.add_chain(deposited[0][name])
        parts.append(join([from_model(model)], [random_pose(rng)]))
    false = link("A", 61, "B", 82)
    native = alpha_carbons(deposited)
    assert false.length(native) > 40

    best = run(parts, [*haemoglobin[1], false], runs=300).solutions[0]

    ca = alpha_carbons(join(parts, best.poses))
    found, truth = np.array(list(ca.values())), np.array([native[site] for site in ca])
    assert rmsd(superpose(found, truth).apply(found), truth) < 2.0
    assert best.violated_links == 1


def test_one_link_is_enough_to_bring_subunits_into_contact(haemoglobin):
    best = run(haemoglobin[0], [link("A", 16, "B", 120, 15.0)]).solutions[0]

    assert best.violated_links == 0
    assert best.score < 0


def test_a_ring_of_four_is_assembled_through_several_scaffolds(haemoglobin):
    structures = [with_chain_names(haemoglobin[0][0], name) for name in "ABCD"]
    ring = zip("ABCD", "BCDA", strict=True)
    links = [link(a, i, b, j) for a, b in ring for i, j in ((11, 40), (16, 90), (7, 99))]

    best = run(structures, links).solutions[0]

    assert best.violated_links <= 1
    assert best.clashes < 30


def test_links_that_no_pose_can_meet_are_reported(haemoglobin):
    links = [link("A", residue, "B", 120, 5.0) for residue in (1, 45, 78, 114, 92)]

    ranking = run(haemoglobin[0], links)

    assert ranking.all_pruned
    assert ranking.solutions[0].violated_links >= 3
