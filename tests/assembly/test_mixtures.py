"""Two states that are mixed in one table, and the comparison of any two."""

import itertools
import math

import gemmi
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import foldlink
from foldlink.core.assembly import Assembly, AssemblySettings, ComplexModel
from foldlink.core.crosslinks import Link
from foldlink.core.structure import alpha_carbons, ca_trace, with_chain_names
from foldlink.core.superposition import rmsd
from foldlink.results.state_differences import compare_shapes, superposed
from foldlink_assembly.api import Subunit
from foldlink_assembly.mixtures.likelihood import MixtureLikelihood
from foldlink_assembly.mixtures.link_sets import LinkSets
from foldlink_assembly.mixtures.search import StateSearch
from tests.assembly.cases import DEFAULTS, error, link, random_pose, site
from tests.support import STRUCTURES
from tests.support import foldlink as command

BOUND = 20.0


def moved(structure, chains, turn, shift):
    found = structure.clone()
    transform = gemmi.Transform(gemmi.Mat33(turn.as_matrix().tolist()), gemmi.Vec3(*shift))
    for name in chains:
        found[0][name].whole().transform_pos_and_adp(transform)
    return found


@pytest.fixture(scope="module")
def poses(dimer):
    """The dimer, and the same with chain B half a turn around chain A."""
    ca = alpha_carbons(dimer)
    first, second = (np.mean([x for s, x in ca.items() if s.chain == c], axis=0) for c in "AB")
    axis = np.cross(second - first, [0, 0, 1])
    turn = Rotation.from_rotvec(np.pi * axis / np.linalg.norm(axis))
    return dimer, moved(dimer, "B", turn, first - turn.apply(first))


def links_of(pose, count=10):
    """Choose short links between the chains, of which no two have both ends alike."""
    ca, chosen = alpha_carbons(pose), []
    pairs = itertools.product(*([s for s in ca if s.chain == name] for name in "AB"))
    for a, b in sorted(pairs, key=lambda pair: math.dist(ca[pair[0]], ca[pair[1]])):
        gaps = ((a.residue[0] - x.residue[0], b.residue[0] - y.residue[0]) for x, y in chosen)
        if all(min(map(abs, gap)) > 1 and max(map(abs, gap)) > 4 for gap in gaps):
            chosen.append((a, b))
        if len(chosen) == count:
            break
    return [Link((pair,), BOUND) for pair in chosen]


def write_table(path, links, states=()):
    rows = [
        f"HBA,{one.pairs[0][0].residue},HBB,{one.pairs[0][1].residue},{BOUND},{state}"
        for one, state in itertools.zip_longest(links, states, fillvalue="")
    ]
    path.write_text("\n".join(["protein1,residue1,protein2,residue2,max_distance,state", *rows]))
    return path


def search(subunits, links, build, *, has_map=False):
    """Look for two states, where `build` gives the structure for some links."""

    def assembly(own, settings=None, number=1):
        figures = dict.fromkeys(("score", "probability", "rmsd_to_best", "violated_links"), 0)
        model = ComplexModel(structure=build(own), clashes=0, interface=(), **figures)
        return Assembly(models=(model,), assessment=None, notices=(), engine="")

    found = StateSearch(subunits, links, AssemblySettings(), DEFAULTS, assembly)
    return found.run(assembly(links), 2, has_map=has_map)


def most_satisfied(poses):
    traces = list(map(alpha_carbons, poses))
    return lambda links: poses[np.argmax([sum(x.is_satisfied(t) for x in links) for t in traces])]


def test_the_shares_of_the_states_are_those_of_their_links(poses):
    likelihood = MixtureLikelihood(
        links_of(poses[0], 12) + links_of(poses[1], 4), {"A": 0, "B": 1}, DEFAULTS
    )
    first, second = map(likelihood.measure, poses)

    assert likelihood.fit([first, second]).shares == pytest.approx([0.75, 0.25], abs=0.04)
    assert likelihood.fit([first, first]).log_likelihood == pytest.approx(
        likelihood.fit([first]).log_likelihood
    )


def test_a_second_pose_does_not_pay_for_a_few_false_links(haemoglobin, poses):
    ca = alpha_carbons(poses[0])
    false = [link("A", a, "B", b, BOUND) for a, b in [(7, 8), (60, 82), (78, 144), (90, 17)]]
    assert not any(one.is_satisfied(ca) for one in false)

    subunits = list(map(Subunit.whole, haemoglobin[0]))
    found = search(subunits, links_of(poses[0]) + false, lambda _: poses[0])

    (trial,) = found.trials
    assert (len(found.states), trial.kept, trial.unexplained_links) == (1, False, 4)
    assert trial.gain < trial.cost


def test_links_on_one_residue_make_no_pose(haemoglobin, poses):
    ca = alpha_carbons(poses[1])
    end = links_of(poses[1], 1)[0].pairs[0][0]
    near = sorted((s for s in ca if s.chain == "B"), key=lambda s: math.dist(ca[s], ca[end]))
    links = links_of(poses[0]) + [Link(((end, other),), BOUND) for other in near[:16]]

    def build(own):
        return poses[0] if own == links else most_satisfied(poses)(own)

    (trial,) = search(list(map(Subunit.whole, haemoglobin[0])), links, build).trials

    assert trial.gain > trial.cost
    assert not trial.kept


@pytest.mark.parametrize(("predicted", "expected"), [(False, [0, 1]), (True, [1])])
def test_a_measured_structure_is_a_state_without_any_link_but_a_prediction_is_not(
    poses, predicted, expected
):
    subunit = Subunit.whole(poses[0], predicted=predicted)

    found = search([subunit], links_of(poses[1]), most_satisfied(poses))

    assert [poses.index(state.models[0].structure) for state in found.states] == expected


@pytest.mark.parametrize(("has_map", "expected"), [(False, [1, 0]), (True, [0, 1])])
def test_states_come_by_their_shares_unless_a_map_shows_the_first(poses, has_map, expected):
    links = links_of(poses[0], 6) + links_of(poses[1], 12)

    def build(own):
        return poses[0] if own == links else most_satisfied(poses)(own)

    found = search([Subunit.whole(poses[0], predicted=True)], links, build, has_map=has_map)

    assert [poses.index(state.models[0].structure) for state in found.states] == expected


def test_a_search_lets_go_of_one_subunit_and_no_state_loses_any(haemoglobin):
    subunits = [Subunit.whole(with_chain_names(haemoglobin[0][0], name)) for name in "ABC"]
    links = [link("A", k, name, k) for name in "BC" for k in range(10, 70, 10)]
    sets = LinkSets(subunits, links, DEFAULTS)
    unexplained = np.isin(range(12), [0, 9, 10, 11])  # A false one to B, and three to C.

    searched = sets.to_search(unexplained, ~unexplained)
    _, second = sets.of_states(np.array([[10.0] * 9 + [50] * 3, [29.0] * 6 + [50] * 3 + [10] * 3]))

    assert np.flatnonzero(~searched).tolist() == [6, 7, 8]
    assert np.flatnonzero(~second).tolist() == [6, 7, 8]


def test_the_part_that_differs_is_found_in_any_frame(poses):
    pose = random_pose(np.random.default_rng(0))
    elsewhere = moved(poses[1], "AB", pose.rotation, pose.translation)

    found = compare_shapes(("1", "2"), poses[0], elsewhere)
    first, second = superposed([poses[0], elsewhere])

    assert found.rmsd == pytest.approx(error(poses[1], poses[0]), abs=0.01)
    assert found.still == ("B:1-146",)  # The larger chain.
    assert [(part.residues, part.angle) for part in found.moved] == [(("A:1-141",), 180.0)]
    assert first is poses[0]
    assert rmsd(ca_trace(second)[141:], ca_trace(first)[141:]) < 0.01


def test_copies_that_swap_their_names_are_no_difference(poses):
    trimer = poses[0].clone()
    trimer[0].add_chain(poses[1][0]["B"]).name = "C"

    found = compare_shapes(("1", "2"), trimer, with_chain_names(trimer, "ACB"))

    assert (found.rmsd, found.moved) == (0.0, ())


def test_the_command_finds_both_poses_of_a_mixed_table(poses, server, tmp_path):
    table = write_table(tmp_path / "t.csv", links_of(poses[0], 12) + links_of(poses[1], 9))
    options = "--states", 3, "--effort", "fast", "--models", 1, "--server", server.address

    run = command("assemble", *STRUCTURES, "--crosslinks", table, *options, "-o", tmp_path / "out")

    assert run.returncode == 0, run.stderr
    result = foldlink.read_result(tmp_path / "out")
    compared, rows = result.states, result.link_table()
    assert [trial.kept for trial in compared.trials] == [True, False]
    assert set(rows.fate) == {"used"}
    drawn_on = np.array(["1"] * 12 + ["2"] * 9)
    assert (rows.explained_by == drawn_on).sum() >= 18  # A docked pose may miss a link.
    for state, pose in zip(compared.states, poses, strict=True):
        own = foldlink.read_result(result.folder / state.folder)
        own_rows = own.link_table()
        assert error(own.structure(), pose) < compared.differences[0].rmsd / 2
        assert own.crosslink_fates == {"used": state.links, "other state": 21 - state.links}
        used = own_rows.fate == "used"
        assert used[drawn_on == state.name].all()
        assert list(rows[f"distance_in_{state.name}"][used]) == list(own_rows.distance_1[used])


def test_a_batch_ranks_each_condition_by_its_own_links(poses, server, tmp_path):
    links = [*links_of(poses[0], 6), *links_of(poses[1], 7)]
    links.append(Link(((site("A", 7), site("B", 8)),), BOUND))
    write_table(tmp_path / "t.csv", links, ["shut"] * 6 + ["open"] * 7 + ["shared"])
    for name, pose in zip(("one", "two"), poses, strict=True):
        pose.write_pdb(str(tmp_path / f"{name}.pdb"))
    (tmp_path / "jobs.csv").write_text(
        "name,inputs,crosslinks,rank,map\njob,one.pdb;two.pdb,t.csv,true,HBA=A;HBB=B\n"
    )

    run = command(
        "batch", tmp_path / "jobs.csv", "--server", server.address, "-o", tmp_path / "out"
    )

    assert run.returncode == 0, run.stderr
    result = foldlink.read_result(tmp_path / "out/job")
    assert [(one.folder, one.links, one.source) for one in result.states.states] == [
        ("states/open", 8, "two.pdb"),
        ("states/shut", 7, "one.pdb"),
    ]
    assert list(result.link_table().state) == ["shut"] * 6 + ["open"] * 7 + ["open;shut"]
