import itertools

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from benchmarks.stereochemistry import inverted_centres
from foldlink.core.structure import alpha_carbons, ca_trace, join, with_chain_names
from foldlink.core.superposition import rmsd, superpose
from foldlink_assembly.solvent import Solvent
from tests.assembly.cases import error, link, random_pose, run, site
from tests.support import pyrosetta

FALSE = link("A", 61, "B", 82)  # Over 40 Å in 4HHB.


def positions(structure, chain):
    return np.array([atom.pos.tolist() for residue in structure[0][chain] for atom in residue])


def true_links(whole, pairs, count, rng):
    """Simulate links between lysines of some pairs of chains."""
    ca = alpha_carbons(whole)
    lysines = [s for s in ca if whole[0][s.chain][str(s.residue)][0].name == "LYS"]
    for first, second in pairs:
        ends = [(a, b) for a in lysines for b in lysines if (a.chain, b.chain) == (first, second)]
        near = [(a, b) for a, b in ends if np.linalg.norm(ca[a] - ca[b]) < 25]
        yield from (near[k] for k in rng.permutation(len(near))[:count])


@pytest.fixture(scope="module")
def predicted(haemoglobin):
    return run(*haemoglobin, predicted=True)


def test_solutions_are_ranked_distinct_rigid_and_repeatable(haemoglobin, predicted):
    (structures, links), solutions = haemoglobin, predicted.solutions

    chances = [solution.probability for solution in solutions]
    assert chances == sorted(chances, reverse=True)
    assert 0.5 < sum(chances) <= 1
    for first, second in itertools.combinations(solutions, 2):
        a, b = (ca_trace(s.complex.structure) for s in (first, second))
        assert rmsd(superpose(a[141:], b[141:]).apply(a[:141]), b[:141]) > 3
    for solution in solutions:
        model = solution.complex.structure
        assert np.linalg.det(solution.complex.poses[..., :3]) == pytest.approx([1, 1])
        assert positions(model, "A") == pytest.approx(positions(structures[0], "A"))
        moved, given = positions(model, "B"), positions(structures[1], "B")
        assert superpose(given, moved).apply(given) == pytest.approx(moved, abs=1e-6)
    again = run(structures, links[::-1], predicted=True)
    assert [solution.score for solution in again.solutions] == [s.score for s in solutions]


def test_predicted_chains_find_the_interface_but_are_not_called_confident(deposited, predicted):
    assert min(error(s.complex.structure, deposited[0]) for s in predicted.solutions) < 5
    assert "the subunits are rough predictions" in predicted.doubts


@pytest.mark.parametrize("order", ["AB", "BA"])
def test_the_interface_is_found_however_the_inputs_lie_and_a_false_link_is_flagged(
    haemoglobin, deposited, order
):
    whole, parts = deposited
    rng = np.random.default_rng(list(order.encode()))
    moved = [join([parts[name]], [random_pose(rng)]) for name in order]

    found = run(moved, [*haemoglobin[1], FALSE], starts=12_000)

    best = found.solutions[0].complex
    assert error(best.structure, whole) < 1.0
    assert (found.doubts, best.clashes <= 3) == ([], True)
    assert [k for k, influence in found.links.items() if influence.false_chance > 0.5] == [FALSE]
    assert max(influence.dropped for influence in found.links.values()) < 2
    assert found.precision is None or found.precision.max() < 3
    assert {site("A", 122), site("B", 112)} <= set(best.interface)


@pytest.mark.parametrize(
    "links",
    [
        [link("A", 16, "B", 120)],
        [link("A", 16, "B", 120), link("A", 60, "B", 8)],
        # Each subunit's anchors lie along one helix, nearly on a line.
        [link("A", 54 + k, "B", 59 + k) for k in (0, 7, 14)],
    ],
    ids=["one", "two", "collinear"],
)
def test_few_links_give_touching_subunits_and_say_that_the_pose_is_open(haemoglobin, links):
    found = run(haemoglobin[0], links, predicted=True, models=10)

    best = found.solutions[0].complex
    assert max(k.length(alpha_carbons(best.structure)) for k in links) <= 30
    assert len(best.interface) > 15
    assert "other poses score nearly as well" in found.doubts
    assert found.spread.max() > 10
    assert 1 < found.precision.max() < 12
    assert (found.links[links[0]].dropped is None) == (len(links) == 1)
    assert found.suggestions
    for first, second, distances in found.suggestions:
        models = [alpha_carbons(solution.complex.structure) for solution in found.solutions]
        assert distances == pytest.approx([np.linalg.norm(m[first] - m[second]) for m in models])
        assert min(distances) < 30 < max(distances)


def test_a_pose_that_rests_on_one_link_moves_without_it(haemoglobin):
    tight, loose = link("A", 60, "B", 65, 6.0), link("A", 7, "B", 8, 150.0)

    found = run(haemoglobin[0], [tight, loose], predicted=True)

    assert found.links[tight].dropped > 0.1
    assert found.links[tight].perturbed > 0.1
    assert found.links[loose][1:] == (0, 0)


def test_contradictory_links_are_suspect_and_no_confident_answer(haemoglobin):
    links = [link("A", residue, "B", 120, 7.0) for residue in (1, 45, 78, 114, 92)]

    found = run(haemoglobin[0], links)

    assert "it violates most of the links" in found.doubts
    assert sum(influence.false_chance > 0.5 for influence in found.links.values()) >= 3


def test_one_model_still_comes_with_its_rivals_and_suggestions(haemoglobin):
    found = run(haemoglobin[0], [link("A", 16, "B", 120)], predicted=True, models=1)

    assert len(found.solutions) == 1
    assert found.rivals.number >= 5
    assert {len(suggestion.distances) for suggestion in found.suggestions} == {1}


def test_random_links_are_no_confident_answer(deposited):
    pairs = np.random.default_rng(0).integers(1, 141, (100, 2)).tolist()
    links = list({link("A", a, "B", b, 25.0): None for a, b in pairs})

    found = run([deposited[1][name] for name in "AB"], links)

    assert "the links fit it no better than random pairs would" in found.doubts


def test_contacts_that_cannot_all_be_made_are_a_doubt(haemoglobin):
    contacts = [link("A", k, "B", 120, 10.0)._replace(contact=True) for k in (1, 45, 78, 114)]

    assert "it misses a contact that you asked for" in run(haemoglobin[0], contacts).doubts


def test_a_chosen_contact_overrules_the_links(haemoglobin, deposited):
    contact = link("A", 61, "B", 65, 10.0)._replace(contact=True)

    found = run([deposited[1][name] for name in "AB"], [*haemoglobin[1], contact])

    assert contact.length(alpha_carbons(found.solutions[0].complex.structure)) < 11
    assert found.links[contact].false_chance == 0


@pytest.mark.parametrize("symmetry", [1, 2])
def test_haemoglobin_is_assembled_from_two_copies_of_each_chain(deposited, symmetry):
    whole, parts = deposited
    structures = [
        with_chain_names(parts[kind], name) for kind, name in zip("ABAB", "ABCD", strict=True)
    ]
    copies = {"A": "AC", "C": "AC", "B": "BD", "D": "BD"}
    pairs = true_links(whole, ["AB", "AD", "AC", "BD"], 6, np.random.default_rng(1))
    links = [
        link(copies[a.chain], a.residue.number, copies[b.chain], b.residue.number) for a, b in pairs
    ]

    found = run(structures, links, starts=3000, symmetry=symmetry, models=3)

    swaps = {}, {"B": "D", "D": "B"}
    errors = [
        min(error(s.complex.structure, whole, swap) for swap in swaps) for s in found.solutions
    ]
    assert errors[0] < 3
    assert (
        min(errors[1:]) > errors[0] + 0.5
    )  # The same complex with its copies swapped is no other.


def test_a_ring_is_exactly_symmetric_and_meets_links_between_copies(haemoglobin):
    structures = [with_chain_names(haemoglobin[0][0], name) for name in "ABCDE"]
    links = [link("ABCDE", 16, "ABCDE", 90, 25.0), link("ABCDE", 60, "ABCDE", 60, 40.0)]

    best = run(structures, links, starts=500, symmetry=5, models=1).solutions[0].complex

    assert error(best.structure, best.structure, dict(zip("ABCDE", "BCDEA", strict=True))) < 0.05
    assert max(k.length(alpha_carbons(best.structure)) - k.max_distance for k in links) <= 0
    assert best.clashes < 5 * 20


@pytest.mark.parametrize(
    ("minimize", "backbone_moves"), [("side-chains", False), ("main-chain", True)]
)
def test_flexible_minimization_removes_clashes_and_keeps_the_chemistry(
    haemoglobin, predicted, minimize, backbone_moves
):
    rank = np.argmax([solution.complex.clashes for solution in predicted.solutions])
    rigid = predicted.solutions[rank].complex

    flexed = run(*haemoglobin, predicted=True, minimize=minimize).solutions[rank].complex

    assert flexed.clashes <= (0 if backbone_moves else 0.3 * rigid.clashes) < rigid.clashes
    assert (rmsd(ca_trace(flexed.structure), ca_trace(rigid.structure)) > 1e-3) == backbone_moves
    before, after = (pdist(positions(c.structure, "B")) for c in (rigid, flexed))
    assert np.abs(after - before)[before < 2.6].max() < 0.15
    assert inverted_centres(flexed.structure) == 0


def test_a_path_goes_around_the_protein_and_a_buried_residue_has_none(deposited):
    solvent, ca = Solvent(deposited[1]["A"]), alpha_carbons(deposited[1]["A"])

    def detour(a, b):
        ends = site("A", a), site("A", b)
        return solvent.path_length(*ends) / np.linalg.norm(ca[ends[0]] - ca[ends[1]])

    assert 1 <= detour(56, 60) < 1.8
    assert detour(60, 99) > 1.4
    assert detour(60, 99) == pytest.approx(detour(99, 60), rel=1e-3)
    assert solvent.path_length(site("A", 105), site("A", 60)) is None


@pytest.mark.parametrize("rosetta", [False, pyrosetta(True)])
def test_either_engine_ranks_the_deposited_interface_first(haemoglobin, deposited, rosetta):
    whole, parts = deposited

    found = run([parts["A"], parts["B"]], haemoglobin[1], models=3, rosetta=rosetta)

    assert error(found.solutions[0].complex.structure, whole) < 1.5
    assert [s.score for s in found.solutions] == sorted(s.score for s in found.solutions)
    assert ("PyRosetta" in found.engine) == rosetta
