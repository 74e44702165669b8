import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, pdist

from foldlink.core.assembly import SPARSE_SEARCH, ImprovisedSettings, Method
from foldlink.core.structure import with_chain_names
from foldlink.core.superposition import rmsd, superpose
from foldlink_assembly.sampling.improvised.localization import embed, localize
from foldlink_assembly.sampling.improvised.registration import Patch, Registrar
from foldlink_assembly.sampling.improvised.runs import StartSampler, settle_alternatives
from tests.assembly.cases import false_links, link, problem_of, random_pose, run

SEEDS = st.integers(0, 10_000)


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
        expected = fits[0].inv() * fit
        assert (pose.rotation * expected.rotation.inv()).magnitude() < 2e-3
        assert pose.translation == pytest.approx(expected.translation, abs=0.05)


@pytest.mark.parametrize(
    ("options", "sizes", "noise"),
    [({}, {6, 7, 8}, 2), ({"subset_size": 4, "noise": 0.5}, {4}, 0.5)],
)
def test_starts_vary_their_links_and_bounds_and_nearly_satisfy_them(
    haemoglobin, options, sizes, noise
):
    problem, rng = problem_of(*haemoglobin), np.random.default_rng(0)
    sampler = StartSampler(
        problem.bodies, settle_alternatives(problem, rng), ImprovisedSettings(**options)
    )

    starts = [sampler.sample(rng) for _ in range(20)]

    assert {len(links.bounds) for _, links in starts} == sizes
    bounds = np.concatenate([links.bounds for _, links in starts])
    assert bounds.std() == pytest.approx(noise, rel=0.25)
    for (first, second), links in starts:
        across = first.apply(links.points[:, 0]) - second.apply(links.points[:, 1])
        assert (np.linalg.norm(across, axis=1) < links.bounds + 2).all()


def test_a_ring_of_four_is_assembled_through_several_scaffolds(haemoglobin):
    structures = [with_chain_names(haemoglobin[0][0], name) for name in "ABCD"]
    ring = zip("ABCD", "BCDA", strict=True)
    links = [link(a, i, b, j) for a, b in ring for i, j in ((11, 40), (16, 90), (7, 99))]

    found = run(
        structures, links, method=Method.IMPROVISED, improvised=ImprovisedSettings(iterations=12)
    )

    assert found.engine == "improvised"
    assert not any("least bad" in notice for notice in found.notices)
    assert len(false_links(found, links)) <= 1
    assert found.models[0].clashes < 40
    assert SPARSE_SEARCH in found.assessment.doubts


@pytest.mark.parametrize(("most", "pruned"), [(0.5, True), (1.0, False)])
def test_runs_that_violate_too_many_links_are_pruned(haemoglobin, most, pruned):
    links = [link("A", residue, "B", 120, 5.0) for residue in (1, 45, 78, 114, 92)]

    found = run(
        haemoglobin[0],
        links,
        method=Method.IMPROVISED,
        improvised=ImprovisedSettings(iterations=5, max_violated=most),
    )

    assert any("least bad" in notice for notice in found.notices) == pruned
