"""Motions, conformers, states and numbers of copies, as a user reads and sees them."""

from dataclasses import replace

import numpy as np
import pytest

from foldlink.core.assembly import NONE_FITS, MeasuredLink, ViolationGroup
from foldlink.core.copy_numbers import CopyComparison, CopyTrial
from foldlink.core.errors import InputError
from foldlink.core.motions import ShapeChange
from foldlink.core.states import StateComparison, StateOrigin, StateTrial
from foldlink.core.structure import ca_trace, join
from foldlink.results.comparison import list_references
from foldlink.results.methods import write_methods
from foldlink.results.report.page import render_report
from foldlink.results.verdict import overall_grade, write_verdict
from foldlink.results.wording.copies import copy_cells
from tests.results import report_cases, shape_cases
from tests.results.deposit_cases import deposit, read_back, table
from tests.results.pages import column, drawn, open_offline
from tests.results.report_cases import HOSTILE, write_folder
from tests.results.shape_cases import CHANGE, MOTION, SHIFT
from tests.results.test_opening import assessed
from tests.results.test_viewer_scripts import run_pymol

PHONE = {"width": 390, "height": 500}
ANOTHER_STATE = {
    "violation_groups": (ViolationGroup(cause="another state", residues=("B:8",), chance=0.01),),
    "links": (MeasuredLink(line=2, violation_group=1),),
}


@pytest.fixture(scope="module")
def moved():
    return shape_cases.moved()


@pytest.fixture(scope="module")
def conditions():
    return shape_cases.conditions(("closed", HOSTILE))


def test_the_verdict_says_what_moved_how_far_about_what_and_why(moved):
    verdict = moved.result.verdict

    assert verdict[0].endswith("with a probability of 97%: HBB 101-146 (B) moved by 30 Å.")
    assert (
        "In motion 1, HBB 101-146 (B) moved by 30 Å and turned by 12°, about HBB 99-102 (B). "
        "1 link demands it: HBB 8 (B) – HBB 144 (B) on line 4, from 25 to 13 Å."
    ) in " ".join(verdict)
    assert "HBB 101-146 (B) moved by 30 Å" in write_methods(moved)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (ShapeChange(chains=("B",), probability=0.1, links=9, violated=1), "explains the data"),
        (
            ShapeChange(chains=("B",), probability=0.1, links=9, violated=6, explained=False),
            "violates 6 of 9 crosslinks",
        ),
        (replace(CHANGE, motions=(), bend=2.5), "the map bends it by 2.5 Å"),
    ],
)
def test_the_verdict_opens_on_whether_the_given_structure_will_do(moved, change, expected):
    assert expected in write_verdict(assessed(moved.result, shape_changes=(change,)))[0]


def test_a_motion_within_a_complex_is_described_too():
    change = replace(CHANGE, motions=(replace(MOTION, links=(), by_map=True),))

    verdict = " ".join(
        write_verdict(assessed(report_cases.dimer().result, shape_changes=(change,)))
    )

    assert "moved by 30 Å and turned by 12°" in verdict
    assert "The map demands it." in verdict


def test_the_given_structure_is_laid_on_the_part_that_is_still(moved):
    turned = join([moved.models[0]], [report_cases._placed((50, 0, 0), 0)])
    sites = moved.alpha_carbons[0]
    cas = [dict(zip(sites, ca_trace(turned), strict=True))]

    ((_, given),) = list_references(replace(moved, models=[turned], alpha_carbons=cas))

    gaps = np.linalg.norm(ca_trace(given) - ca_trace(turned), axis=1)
    assert gaps == pytest.approx([0] * 100 + [SHIFT] * 46, abs=0.01)


def test_the_report_lays_the_given_structure_over_a_motion(browser, moved, tmp_path):
    with open_offline(browser, write_folder(moved, tmp_path), viewport=PHONE) as page:
        assert drawn(page).get_attribute("data-models") == "1 -1"
        assert page.inner_text("#shown") == "Model 1 over the given structure"
        assert "moves: HBB 101-146 (B)" in page.inner_text("#keys")

        page.click("#motions [data-select]")

        assert "balls mark its hinges, HBB 99-102 (B)" in page.inner_text("#picked")
        assert column(page, "Cα–Cα in") == ["13.3", "24.9"]
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


def test_the_verdict_on_conformers_names_the_links_that_decide():
    result = shape_cases.conformers().result

    assert result.verdict[0].endswith("the data point to the shape of closed.cif.")
    assert (
        "Of the two, only model 2 satisfies 1 link: HBB 8 (B) – HBB 144 (B) on line 6, 13 Å "
        "against 25."
    ) in result.verdict
    unfit = write_verdict(assessed(result, confident=False, doubts=(NONE_FITS,)))
    assert "give model 1 to `foldlink assemble`" in unfit[2]


def test_violations_that_suggest_another_state_give_the_command_once(moved, conditions):
    single, several = (
        " ".join(write_verdict(assessed(one.result, **ANOTHER_STATE)))
        for one in (moved, conditions)
    )

    assert single.count("`foldlink assemble ... --states 2`") == 1
    assert "--states" not in several


def test_the_verdict_compares_conditions_before_it_judges_the_first(conditions):
    verdict = conditions.result.verdict

    assert verdict[0].endswith("between them, HBB 101-146 (B) moves by 30 Å.")
    assert f"exact shape of state {HOSTILE}," in verdict[1]
    turn = verdict.index("The models in this folder, and all that follows, are of state closed.")
    assert "explains the data" in verdict[turn + 1]
    assert overall_grade(conditions.result) == "doubtful"
    assert "closed (4 links, 2 its own)" in write_methods(conditions)


def test_a_state_that_does_not_pay_for_itself_is_said_not_to(moved, conditions):
    trial = StateTrial(
        states=2, unexplained_links=5, explained_links=2, gain=3.1, cost=9.0, kept=False
    )
    states = conditions.result.states.states[:1]
    mixture = StateComparison(origin=StateOrigin.MIXTURE, states=states, trials=(trial,))

    verdict = write_verdict(replace(moved.result, states=mixture))

    assert verdict[1].endswith("a second state does not pay for itself.")
    assert "explains 2 of the 5 violated links, and gains 3.1" in verdict[3]
    on_one = replace(mixture, trials=(replace(trial, gain=12.0),))
    assert "all end on one residue" in write_verdict(replace(moved.result, states=on_one))[3]


def test_a_given_structure_that_no_link_needs_is_not_counted_as_a_found_state(conditions):
    given = conditions.result.states
    links = tuple(link for link in given.links if HOSTILE in link.explained_by)
    mixture = replace(given, origin=StateOrigin.MIXTURE, links=links)

    believe, doubt, *_ = write_verdict(replace(conditions.result, states=mixture))

    assert believe.startswith("The links need another state of HBB than the given structure")
    assert doubt.endswith("the sample need not hold the given structure.")


def test_a_mixture_gives_each_states_share_and_what_it_gained(conditions, tmp_path):
    trial = StateTrial(
        states=2, unexplained_links=6, explained_links=5, gain=14.0, cost=9.0, kept=True
    )
    given = conditions.result.states
    states = [replace(one, share=x) for one, x in zip(given.states, (0.7, 0.3), strict=True)]
    mixture = replace(given, origin=StateOrigin.MIXTURE, states=tuple(states), trials=(trial,))
    result = replace(conditions.result, states=mixture)

    verdict = " ".join(write_verdict(result))
    text, _ = deposit(replace(conditions, result=result), tmp_path)

    for words in ("links need 2 states of HBB", "30% of the true links", "State 2 pays for itself"):
        assert words in verdict
    kinds = table(text, "ihm_multi_state_modeling", "experiment_type", "population_fraction")
    assert kinds == [("Fraction of bulk", "")] * 2
    assert '<td class="number">14.0</td>' in (tmp_path / "result/report.html").read_text()


def test_the_report_gives_each_links_length_in_each_state(browser, conditions, tmp_path):
    with open_offline(browser, write_folder(conditions, tmp_path), in_3d=False) as page:
        rows = page.locator("#state-links tbody tr")
        cells = [row.locator("td").all_inner_texts()[:5] for row in rows.all()]

        assert page.inner_text("#shown") == f"Model 1 of state closed over state {HOSTILE}"
        assert cells[0] == ["HBB 17 (B) – HBB 120 (B)", "5", "closed", "12.2", "35.5"]
        assert [row[2] for row in cells] == ["closed", "closed", HOSTILE, "all", "all"]
        assert "4 are measured" in page.inner_text("#row-counts")
        assert "1 other state" in page.inner_text("#row-counts")


def test_the_entry_and_pymol_have_every_state_superposed(conditions, tmp_path):
    text, _ = deposit(conditions, tmp_path)
    ends = "[cmd.get_coords(f'{x} and name CA')[[0, -1]].tolist() for x in cmd.get_object_list()]"
    script = ["@view.pml", f"print('FOUND', __import__('json').dumps({ends}))"]

    drawn_ends = run_pymol(tmp_path / "result", script)

    (states,) = read_back(text)[0].state_groups
    assert [state.name for state in states] == ["closed", HOSTILE]
    atoms = [[a for a in state[0][0].get_atoms() if a.atom_id == "CA"] for state in states]
    written_ends = [[(a.x, a.y, a.z) for a in (own[0], own[-1])] for own in atoms]
    for first, second in (written_ends, drawn_ends):
        assert np.subtract(second, first) == pytest.approx(
            np.array([[0, 0, 0], [SHIFT, 0, 0]]), abs=0.1
        )
    fits = table(text, "ihm_cross_link_result", "ensemble_id", "median_distance", "details")
    assert [(k, round(float(length), 1)) for k, length, _ in fits[-2:]] == [
        ("1", 24.9),
        ("2", 13.3),
    ]
    assert ["no restraint on this state" in details for *_, details in fits[-2:]] == [True, False]


def test_states_of_different_sequences_are_sent_to_their_own_entries(conditions, tmp_path):
    first, second = conditions.states
    mutant = second.models[0].clone()
    mutant[0][0][4].name = "ALA"
    outcome = replace(conditions, states=[first, replace(second, models=[mutant])])

    with pytest.raises(InputError, match=r"B:5 is PRO in one state and ALA in another.* states/"):
        deposit(outcome, tmp_path)


@pytest.mark.parametrize(
    ("decided", "expected"),
    [
        (True, "the data point to 3 copies of ring, with C3 symmetry."),
        (False, "cannot tell the number of copies: they allow 3 or 4 copies of ring."),
    ],
)
def test_numbers_of_copies_are_compared_in_one_table(decided, expected):
    def trial(number, behind, ruled_out):
        return CopyTrial(
            copies={"ring": number},
            symmetry=f"C{number}",
            folder=f"copies/ring{number}",
            evidence={},
            behind=behind,
            ruled_out=ruled_out,
        )

    trials = (trial(3, 0.0, False), trial(4, 2.0, decided), trial(2, 12.0, True))
    copies = CopyComparison(trials=trials, decided=decided, margin=5.0)
    outcome = report_cases.confident_trimer()
    result = replace(outcome.result, copies=copies)
    outcome = replace(outcome, result=replace(result, verdict=write_verdict(result)))

    judged = [cell.text for cell in copy_cells(copies)["Judged"]]
    assert outcome.result.verdict[0].endswith(expected)
    assert judged == ["best", "ruled out" if decided else "possible", "ruled out"]
    assert overall_grade(result) == ("sound" if decided else "doubtful")
    assert b'href="copies/ring4/report.html"' in render_report(outcome, paths=[])
    assert "3 combinations of copy numbers" in write_methods(outcome)
