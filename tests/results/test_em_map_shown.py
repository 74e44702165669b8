"""A map in the verdict, the methods, the report, the viewer scripts and the deposition."""

from dataclasses import replace

import numpy as np
import pytest

import foldlink
from foldlink.core.em_map import Hand
from foldlink.core.errors import InputError
from foldlink.formats.mrc import read_mrc
from foldlink.results.methods import write_methods
from foldlink.results.protein_names import ProteinNames
from foldlink.results.report.clouds import em_map_data
from foldlink.results.report.scene import STEPS_PER_ANGSTROM, Scene
from foldlink.results.scripts import write_chimerax
from foldlink.results.verdict import overall_grade, write_verdict
from foldlink.results.wording.em_map import describe_map_fit
from tests.results.deposit_cases import deposit, table
from tests.results.map_cases import FIRST_VOXEL, FIT, SPACING, STRANGER_AT, in_map
from tests.results.pages import drawn, open_offline
from tests.results.report_cases import HOSTILE, dimer, write_folder
from tests.results.test_viewer_scripts import run_pymol

ALPHA, BETA = FIT.subunits


@pytest.fixture(scope="module")
def linked():
    return in_map()


@pytest.fixture(scope="module")
def unlinked():
    return in_map(linked=False)


@pytest.fixture(scope="module")
def folder(unlinked, tmp_path_factory):
    return write_folder(unlinked, tmp_path_factory.mktemp("map")).parent


def with_fit(outcome, **changes):
    assessment = replace(outcome.result.assessment, em_map=replace(FIT, **changes))
    return replace(outcome.result, assessment=assessment)


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, "The map alone places HBA. It does not decide where HBB lies."),
        ({}, "Model 1 leaves 4% of the map's density unexplained."),
        ({}, "The map fits better as you gave it"),
        ({"hand": Hand.MIRRORED}, "lie in em_map/map.mrc, which is mirrored"),
        ({"hand": Hand.EITHER}, "its hand stays open"),
        ({"unexplained": 0.3}, "Next, look at the unexplained density"),
        ({"fitted_resolution": 24.0}, "looks like one of 24 Å"),
        ({"subunits": (ALPHA, replace(BETA, placed=True))}, "places every subunit"),
        ({"subunits": (ALPHA, replace(BETA, against_links=2))}, "disagree about HBB: model 1"),
        ({"subunits": (ALPHA, replace(BETA, log_likelihood=-3))}, "where model 1 puts HBB"),
    ],
)
def test_the_verdict_says_what_the_map_shows(linked, changes, expected):
    assert expected in " ".join(write_verdict(with_fit(linked, **changes)))


def test_a_model_that_does_not_fit_is_said_so_first_and_nothing_is_placed(linked):
    result = with_fit(linked, fits=False, correlation=0.31)

    verdict = write_verdict(result)

    assert verdict[0] == "Model 1 does not fit the map: their correlation is 0.31."
    assert "places" not in " ".join(verdict)
    assert (overall_grade(result), overall_grade(linked.result)) == ("poor", "doubtful")


def test_a_scored_model_is_described_without_the_files_of_a_job():
    sentences = describe_map_fit(replace(FIT, hand=Hand.MIRRORED), ProteinNames(()))

    assert sentences[0] == "The model fits the map, with a correlation of 0.87."
    assert sentences[-1] == "The map has the wrong hand: its mirror image fits better."


def test_a_job_without_links_reads_as_one(unlinked):
    methods = write_methods(unlinked)

    assert unlinked.result.verdict[0].startswith("Model 1 fits the map, with a correlation of 0.87")
    assert "satisf" not in " ".join(unlinked.result.verdict) + methods
    for words in ("of 15 Å resolution", "120 independent", "led by 8.0", "correlation of 0.87"):
        assert words in methods


def test_the_page_keeps_every_model_where_it_lies_in_the_map(linked):
    first, second = Scene(linked.result, linked.models).data()["coordinates"]

    shift = np.subtract(second["steps"][:3], first["steps"][:3]) / STEPS_PER_ANGSTROM
    assert shift.tolist() == [0, 0, 20]


def test_the_pages_contours_lie_where_the_files_do_and_enclose_as_much(linked):
    data = em_map_data(FIT, linked.em_map_files)

    def within(grid):
        reached = np.frombuffer(grid["reached"].encode(), np.uint8).reshape(grid["size"]) - ord("0")
        return grid["origin"] + grid["spacing"] * np.argwhere(reached >= data["contour"])

    volume = (read_mrc(linked.em_map_files.used)[0] >= FIT.contour).sum() * SPACING**3
    assert data["levels"][data["contour"] - 1] == "0.2"
    assert len(within(data["map"])) * data["map"]["spacing"] ** 3 == pytest.approx(volume, rel=0.05)
    assert within(data["unexplained"]).mean(axis=0) == pytest.approx(STRANGER_AT, abs=1.5)


def test_the_report_draws_the_map_and_lists_each_subunits_fit(browser, folder):
    with open_offline(
        browser, folder / "report.html", viewport={"width": 390, "height": 500}
    ) as page:
        assert drawn(page).get_attribute("data-surfaces") == "1"
        assert HOSTILE in page.inner_text("#em-map")
        cells = page.locator("#subunit-fits tbody tr").last.locator("td").all_inner_texts()
        assert cells == ["HBB (B)", "could lie elsewhere", "0.78", "70%", "25.0"]
        assert page.evaluate("document.documentElement.scrollWidth") == 390

        page.click("#em-map button")
        assert drawn(page).get_attribute("data-surfaces") == "2"
        page.fill("#contour", page.get_attribute("#contour", "max"))
        assert drawn(page).get_attribute("data-surfaces") == "1"  # The stranger's density is weak.
        assert page.inner_text("#level") == "0.4"


def test_a_notebook_draws_the_map_too(folder):
    assert "show-unexplained" in foldlink.read_result(folder)._repr_html_()


def test_the_viewers_draw_the_map_around_the_model(unlinked, folder):
    found = "[cmd.get_names(enabled_only=1), [cmd.get_extent(x) for x in cmd.get_names()]]"

    shown, extents = run_pymol(
        folder, ["@view.pml", f"print('FOUND', __import__('json').dumps({found}))"]
    )

    assert [name[len("model_1_abcdef") :] for name in shown] == ["", "_em"]
    assert [low for low, _ in extents[1:]] == [(FIRST_VOXEL * SPACING).tolist()] * 4
    assert "_em style surface step 1 level 0.2 " in write_chimerax(unlinked).decode()


def test_the_entry_has_the_map_with_its_code_and_fit(unlinked, tmp_path):
    (tmp_path / "m.toml").write_text('em_map.accession = "emd-1883"')
    outcome = replace(unlinked, result=with_fit(unlinked, hand=Hand.MIRRORED))

    text, notices = deposit(outcome, tmp_path, metadata=tmp_path / "m.toml")

    datasets = dict(table(text, "ihm_dataset_list", "data_type", "id"))
    assert "Crosslinking-MS data" not in datasets
    assert table(text, "ihm_dataset_related_db_reference", "dataset_list_id", "accession_code") == [
        (datasets["3DEM volume"], "EMD-1883")
    ]
    fits = table(text, "ihm_3dem_restraint", "model_id", "cross_correlation_coefficient")
    assert fits == [("1", "0.870"), ("2", "")]
    assert "mirror image" in notices
    assert "crosslinks" not in notices


@pytest.mark.parametrize(
    ("code", "message"), [("1883", "such as EMD-1883"), ("EMD-1883", "the job had no map")]
)
def test_a_code_that_cannot_be_used_is_refused(tmp_path, code, message):
    (tmp_path / "m.toml").write_text(f'em_map.accession = "{code}"')

    with pytest.raises(InputError, match=message):
        deposit(dimer(), tmp_path, metadata=tmp_path / "m.toml")
