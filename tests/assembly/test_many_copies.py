"""The short cuts that make a complex of many copies quick change no result."""

from dataclasses import replace

import numpy as np
import pytest

from foldlink.core.structure import with_chain_names
from foldlink_assembly.config import SearchConfig
from foldlink_assembly.evidence.distances import without_idle_alternatives
from foldlink_assembly.kernel.minimizer import link_lengths
from foldlink_assembly.model.transforms import compose
from foldlink_assembly.sampling import incremental
from foldlink_assembly.sampling.joining import Assemblies
from foldlink_assembly.sampling.libraries import Libraries
from tests.assembly.cases import link, random_pose, setup_of

NAMES = "ABCDEF"


@pytest.fixture(scope="module")
def setup(haemoglobin):
    structures = [with_chain_names(haemoglobin[0][0], name) for name in NAMES]
    return setup_of(structures, [link(NAMES, 16, NAMES, 90, 15.0), link(NAMES, 60, NAMES, 60)])


@pytest.mark.parametrize("n_first", [1, 3, 5])
def test_links_keep_their_lengths_without_their_idle_alternatives(setup, n_first):
    rng, links = np.random.default_rng(n_first), setup.problem().links
    poses = np.array([[random_pose(rng).as_matrix()[:3] for _ in NAMES] for _ in range(3)])
    moved = np.repeat(poses, 10, axis=0)
    for pose in moved:
        pose[n_first:] = compose(random_pose(rng).as_matrix()[:3], pose[n_first:])

    fewer = without_idle_alternatives(links, poses, n_first)

    assert len(fewer.slack) < len(links.slack)
    assert link_lengths(fewer, moved) == pytest.approx(link_lengths(links, moved))


def test_other_copies_join_as_the_first_two_did_without_a_search(setup, monkeypatch):
    problem = setup.problem()
    libraries = Libraries(problem)
    libraries.fill(
        problem.everyone, replace(SearchConfig.from_settings(setup.settings), starts=300)
    )
    a, b, c, d = map(Assemblies.of_body, range(4))
    joiner, afresh = (incremental.Joiner(problem, libraries) for _ in range(2))
    joiner.join(a, b)
    expected = afresh.join(c, d)
    monkeypatch.delattr(incremental, "join")

    found = joiner.join(c, d)

    assert found.members == expected.members == [2, 3]
    assert found.energies == pytest.approx(expected.energies)
    assert found.poses[0] == pytest.approx(expected.poses[0])
