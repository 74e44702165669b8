"""report.html as a user works with it in Chromium: a chain, a dimer, a large complex, a screen."""

import functools
import re
import shutil
import struct
from contextlib import ExitStack
from xml.etree import ElementTree

import numpy as np
import pytest

from foldlink.results.colours import LINK_COLOURS
from foldlink.results.report import scene
from foldlink.results.screen.build import write_screen_files
from foldlink.results.screen.pairs import small_folder
from tests.results import report_cases
from tests.results.pages import column, csv_rows, drawn, open_offline, saved
from tests.results.report_cases import HOSTILE, write_folder
from tests.results.screen_cases import simulated_screen

CASES = ("chain", "dimer", "large_complex", "screen")
DESKTOP, PHONE = {"width": 1100, "height": 500}, {"width": 390, "height": 700}
PRINTED = {"width": 700, "height": 700}  # A4, within its margins.
PAIR = "pairs/6"  # The first pair of the simulated screen.
every_case = pytest.mark.parametrize("page", CASES, indirect=True)
on_dimer = pytest.mark.parametrize("page", ["dimer"], indirect=True)
on_large_complex = pytest.mark.parametrize("page", ["large_complex"], indirect=True)


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    """The path of each case's report."""
    top = tmp_path_factory.mktemp("reports")
    outcomes = {name: getattr(report_cases, name)() for name in CASES[:3]}
    paths = {name: write_folder(outcome, top / name) for name, outcome in outcomes.items()}
    (top / PAIR).mkdir(parents=True)
    for path, content in write_screen_files(simulated_screen(7)):
        (top / path).write_bytes(content)
    for path, content in small_folder(outcomes["dimer"]):
        (top / PAIR / path).write_bytes(content)
    return paths | {"screen": top / PAIR / "report.html"}


@pytest.fixture(scope="module")
def opened(browser, reports):
    """Open each report only once, since a 3D view is slow to start without a GPU."""
    top = reports["screen"].parents[2]
    linked = [top / "viewer.js", top / "index.html", *top.rglob("result.json")]
    with ExitStack() as stack:
        yield functools.cache(
            lambda case: stack.enter_context(
                open_offline(browser, reports[case], may_load=linked, viewport=DESKTOP)
            )
        )


@pytest.fixture
def page(request, opened, reports):
    page = opened(request.param)
    page.folder = reports[request.param].parent
    drawn(page)
    yield page
    page.evaluate("location.hash = ''; scrollTo(0, 0)")
    page.wait_for_selector("tr[data-rank='1'].shown")


def painted_box(page):
    """Return the left, top, right and bottom of what the 3D view shows, as shares of its size."""
    return (
        drawn(page)
        .locator("canvas")
        .evaluate(
            """canvas => {
            const side = 200, copy = new OffscreenCanvas(side, side).getContext("2d");
            copy.drawImage(canvas, 0, 0, side, side);
            const pixels = new Uint32Array(copy.getImageData(0, 0, side, side).data.buffer);
            const painted = [...pixels.keys()].filter((k) => pixels[k] !== 0xffffffff);
            const xs = painted.map((k) => k % side), ys = painted.map((k) => Math.floor(k / side));
            const box = [Math.min(...xs), ys[0], Math.max(...xs) + 1, ys.at(-1) + 1];
            return box.map((edge) => edge / side);
        }"""
        )
    )


def fits(box):
    left, top, right, bottom = box
    return min(left, top) > 0 and max(right, bottom) < 1 and max(right - left, bottom - top) > 0.4


def listed_rows(page):
    return csv_rows((page.folder / "crosslinks.csv").read_bytes())


@every_case
def test_every_model_fits_the_view_and_a_button_resets_it(page):
    for rank in range(page.locator("#models tbody tr").count(), 0, -1):
        page.click(f"#models button[data-model='{rank}']")
        assert drawn(page).get_attribute("data-models") == str(rank)
        assert fits(painted_box(page)), rank

    page.click("#zoom-in", click_count=5)
    assert not fits(painted_box(page))
    page.click("#reset")
    assert fits(painted_box(page))


@every_case
def test_a_picked_link_follows_the_model_in_the_view_the_table_and_the_plots(page):
    rows = listed_rows(page)
    row = max(rows, key=lambda r: abs(float(r["distance_1"] or 0) - float(r["distance_3"] or 0)))
    first, third = (float(row[f"distance_{rank}"]) for rank in (1, 3))
    assert abs(first - third) > 1
    page.fill("#search", row["line"])
    page.locator("#crosslinks tbody button", has_text=re.compile(f"^{row['line']}$")).click()
    page.click("#clear-filters")

    def shown():
        stated = re.search(r"([\d.]+) Å in model (\d)", page.inner_text("#picked"))
        in_table = page.inner_text("#crosslinks tr.picked td[data-label^='Cα']")
        return int(stated[2]), float(stated[1]), float(in_table)

    assert shown() == pytest.approx((1, first, first), abs=0.06)
    page.select_option("#model", "3")
    assert shown() == pytest.approx((3, third, third), abs=0.06)
    assert page.locator("#link-map .picked").count() == 1
    assert page.locator("#histograms .picked").count() == 1
    assert page.locator("#sequences .picked").count() >= 1
    counted = [r for r in rows if r["satisfied"]]
    violated = sum(float(r["distance_3"]) > float(r["max_distance"]) for r in counted)
    assert page.locator("#link-map path.violated").count() == violated
    captions = page.locator("#link-map, #histograms, #sequences").locator("figcaption")
    assert all("model 3" in caption for caption in captions.all_inner_texts())


@every_case
def test_the_selection_is_the_same_after_a_file_link_and_back(page):
    page.select_option("#model", "3")

    page.click("#files a[href='result.json']")
    page.wait_for_url("**/result.json")
    page.go_back()

    assert drawn(page).get_attribute("data-models") == page.input_value("#model") == "3"
    assert page.get_attribute("#models tr.shown", "data-rank") == "3"


@every_case
def test_the_verdict_counts_the_alternative_poses_that_the_table_marks(page):
    marked = page.locator("#models tbody tr:has(.alternative) button[data-model]").all_inner_texts()

    stated = re.search(r"(\d+) alternative .*?\((.*?)\)", page.text_content(".verdict"))

    assert marked == (re.findall(r"\d+", stated[2]) if stated else [])
    assert len(marked) == (int(stated[1]) if stated else 0)
    assert marked or page.folder.name == "chain"


@every_case
def test_the_wheel_scrolls_the_page_over_the_view_and_zooms_only_with_ctrl(page):
    page.hover("#viewer")
    before, top = painted_box(page), page.evaluate("scrollY")

    page.mouse.wheel(0, 100)
    page.wait_for_function("top => scrollY > top", arg=top)
    assert painted_box(page) == before

    page.dispatch_event("#viewer canvas", "wheel", {"deltaY": 100, "ctrlKey": True})
    assert painted_box(page)[0] > before[0]
    page.click("#reset")


@every_case
def test_the_keyboard_alone_chooses_models_and_links_and_turns_the_view(page):
    def tab_to(selector):
        for _ in range(60):
            page.keyboard.press("Tab")
            if page.evaluate("wanted => document.activeElement.matches(wanted)", selector):
                return
        pytest.fail(f"Tab does not reach {selector}")

    page.focus(".verdict summary")
    tab_to("#viewer")
    before = painted_box(page)
    page.keyboard.press("ArrowRight")
    assert painted_box(page) != before
    page.keyboard.press("0")

    tab_to("#models button[data-model='1']")
    page.keyboard.press("ArrowDown")
    assert drawn(page).get_attribute("data-models") == "2"

    tab_to("#crosslinks tbody button")
    page.keyboard.press("Enter")
    page.keyboard.press("ArrowDown")
    assert page.inner_text("#crosslinks tr.picked td") == column(page, "Line")[1]
    assert column(page, "From")[1] in page.inner_text("#picked")


@pytest.mark.parametrize("page", ["chain"], indirect=True)
def test_the_keys_turn_the_view_about_the_screens_own_axes(page):
    _, top, _, bottom = painted_box(page)

    page.focus("#viewer")
    for _ in range(6):
        page.keyboard.press("ArrowRight")

    assert painted_box(page)[1::2] == pytest.approx([top, bottom], abs=0.03)
    page.keyboard.press("0")


@every_case
def test_nothing_is_cut_off_on_a_phone_or_on_paper(page):
    def overflowing():
        return page.evaluate(
            """[...document.querySelectorAll("html, .scroll, figure")]
                .filter((one) => one.scrollWidth > one.clientWidth + 1)
                .map((one) => one.outerHTML.slice(0, 80))"""
        )

    page.set_viewport_size(PRINTED)
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert overflowing() == []
    assert page.locator("#crosslinks tbody tr").count() == len(listed_rows(page))
    assert page.locator(".verdict li").first.is_visible()
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    page.emulate_media(media="screen")

    page.set_viewport_size(PHONE)
    page.wait_for_selector("#crosslinks.stacked")
    assert overflowing() == []
    assert fits(painted_box(page))
    page.set_viewport_size(DESKTOP)
    page.wait_for_selector("#models:not(.stacked)")
    page.click("#reset")


@pytest.mark.parametrize("page", CASES[:3], indirect=True)
def test_models_download_from_the_page_itself(page):
    content = saved(page, page.locator("[data-download='model_3.cif']"))

    assert content == (page.folder / "model_3.cif").read_bytes()
    assert "ask for the folder" in page.inner_text("section:has(#files)")


def test_a_small_report_of_a_screen_says_where_its_models_and_its_script_are(
    browser, reports, tmp_path
):
    assert reports["screen"].stat().st_size < 60_000
    with browser.new_context(offline=True) as context:
        page = context.new_page()
        page.goto(shutil.copy(reports["screen"], tmp_path / "mailed.html").as_uri())

        assert "4 of 6" in page.inner_text("#opening")
        assert "viewer.js, in the screen's folder" in page.inner_text("#viewer-note")
        assert "files are not in this page" in page.inner_text("section:has(#models)")


@pytest.mark.parametrize("page", ["screen"], indirect=True)
def test_a_screens_overview_and_its_reports_lead_to_each_other(page):
    page.get_by_role("link", name="overview").click()
    page.click(f"#pairs a[href='{PAIR}/report.html']")

    assert drawn(page).get_attribute("data-drawn") == "287 residues, 7 links"


@on_large_complex
def test_every_row_is_reachable(page):
    page.fill("#page", "1")
    page.press("#page", "Enter")
    lines = column(page, "Line")
    while page.is_enabled("#next-page"):
        page.dispatch_event("#next-page", "click")
        lines += column(page, "Line")

    assert sorted(lines) == sorted(row["line"] for row in listed_rows(page))
    assert len(lines) > 500


@on_large_complex
def test_links_sort_and_filter_in_the_table_the_view_and_the_map(page):
    wanted = [
        row
        for row in listed_rows(page)
        if {row["protein1"], row["protein2"]} == {"Rpb1", "Rpb2"} and row["satisfied"] == "false"
    ]

    for control, value in (("#protein", "Rpb2"), ("#partner", "Rpb1"), ("#status", "violated")):
        page.select_option(control, value)
    page.click("#sort-line")

    assert len(wanted) > 1
    assert column(page, "Line") == [row["line"] for row in wanted]
    assert drawn(page).get_attribute("data-drawn").endswith(f" {len(wanted)} links")
    assert page.locator("#link-map [data-link]").count() == len(wanted)
    page.click("#sort-status")
    distances = list(map(float, column(page, "Cα")))
    assert distances == sorted(distances, reverse=True)


@on_dimer
def test_an_unused_row_gives_its_reason(page):
    page.select_option("#fate", "other protein")

    (status,) = column(page, "Status")

    assert "a protein that is not among the inputs" in status
    assert column(page, "To") == ["stranger 5"]


@on_dimer
def test_an_overlay_adds_the_second_model_to_the_view_the_table_and_the_histogram(page):
    alone = drawn(page).locator("canvas").evaluate("canvas => canvas.toDataURL()")

    page.select_option("#overlay", "4")

    assert drawn(page).get_attribute("data-models") == "1 4"
    assert drawn(page).locator("canvas").evaluate("canvas => canvas.toDataURL()") != alone
    assert fits(painted_box(page))
    listed = [float(row["distance_4"]) for row in listed_rows(page) if row["satisfied"]]
    shown = list(map(float, column(page, "Cα–Cα in 4")))
    assert sorted(shown) == pytest.approx(sorted(listed), abs=0.06)
    assert page.locator("#histograms .overlaid").count() == 2


@on_dimer
def test_a_link_is_drawn_in_its_colour_and_picked_in_the_view_or_in_the_map(page):
    page.select_option("#status", "violated")
    canvas = drawn(page).locator("canvas")
    page.click("#reset")
    # The reddest pixel can only be a violated link's.
    x, y, colour = canvas.evaluate(
        """canvas => {
            const { clientWidth: width, clientHeight: height } = canvas;
            const copy = new OffscreenCanvas(width, height).getContext("2d");
            copy.drawImage(canvas, 0, 0, width, height);
            const { data } = copy.getImageData(0, 0, width, height);
            let best = 0;
            for (let k = 0; k < data.length; k += 4) {
                if (data[k] - data[k + 1] > data[best] - data[best + 1]) best = k;
            }
            const colour = [...data.slice(best, best + 3)];
            return [(best / 4) % width, Math.floor(best / 4 / width), colour];
        }"""
    )
    assert np.allclose(colour, list(bytes.fromhex(LINK_COLOURS["violated"])), atol=50)

    canvas.click(position={"x": x, "y": y})
    assert "violated by" in page.inner_text("#crosslinks tr.picked")

    page.click("#clear-filters")
    page.locator("#link-map path.satisfied").last.dispatch_event("click")
    assert "satisfied" in page.inner_text("#crosslinks tr.picked")


@on_dimer
def test_the_page_shows_bodies_interfaces_densities_groups_and_sources(page):
    assert re.search(r"1: 1-88;\s+2: 95-135\s+89-94, 136-141", page.inner_text("#subunits"))
    assert "42%" in page.inner_text("#interfaces")
    assert page.inner_text("#shown") == "Model 1 · prediction_1.cif"
    pictures = set()
    for change in (
        lambda: page.select_option("#colouring", "body"),
        lambda: page.click("#interfaces [data-select]"),
        lambda: page.click("#densities [data-select]"),
        lambda: page.click("#violation-groups [data-select]"),
    ):
        change()
        pictures.add(drawn(page).locator("canvas").evaluate("canvas => canvas.toDataURL()"))

    assert len(pictures) == 4
    assert column(page, "Line") == ["6", "7"]


@pytest.mark.parametrize("page", ["chain"], indirect=True)
def test_plots_give_values_on_hover_and_save_as_svg(page):
    page.hover("#histograms rect.satisfied")
    assert page.inner_text("#tooltip") == "4 to 6 Å\n1 satisfied"
    page.hover("#sequences image.distances", position={"x": 150, "y": 20})
    assert re.search(r"Predicted .* Å\nModel 1: [\d.]+ Å", page.inner_text("#tooltip"))

    pictures = [saved(page, button) for button in page.locator("figure .save").all()]

    texts = [" ".join(ElementTree.fromstring(svg).itertext()) for svg in pictures]
    titles = [
        "HBA (A)",
        "Cα–Cα distance (Å)",
        "Confidence",
        "Contact probability",
        "Cβ distance (Å)",
    ]
    assert all(title in text for title, text in zip(titles, texts, strict=True))


@on_dimer
def test_the_view_saves_as_a_large_png_and_tables_as_csv(page):
    before = painted_box(page)
    png = saved(page, page.locator("#save-png"))
    links = csv_rows(saved(page, page.locator("#save-links")))
    models = csv_rows(saved(page, page.get_by_label("Save models.csv")))

    assert max(struct.unpack(">II", png[16:24])) >= 3000
    assert len(png) > 300_000  # A blank picture would be far smaller.
    assert painted_box(page) == before
    assert [model["Probability"] for model in models] == ["0.4", "0.2", "0.1", "0.05"]
    assert sorted(link["line"] for link in links) == sorted(r["line"] for r in listed_rows(page))
    assert links[0]["to"] == f"'{HOSTILE} 61 (B)"


@on_dimer
def test_proteins_and_files_go_by_their_names_which_stay_text(page):
    text = page.text_content("main")

    assert f"{HOSTILE} 120 (B)" in text
    assert f"{HOSTILE}.cif" in page.text_content("#digests")
    assert not re.search(r"inputs\[|\b[AB]:\d", text + page.text_content("header"))
    assert page.locator("img").count() == 0


def test_links_go_by_the_tables_proteins_and_by_their_own_residues(browser, tmp_path):
    report = write_folder(report_cases.with_core(), tmp_path)
    with open_offline(browser, report, viewport=PHONE) as page:
        drawn(page)

        assert set(column(page, "From")) == {"HBA_HUMAN 56 (A)", "HBB_HUMAN 120 (B)"}
        assert "HBA_HUMAN (A)" in page.inner_text("#interfaces")
        assert re.findall(r"\d+%", page.text_content(".verdict")) == ["60%"]


def test_without_webgl_or_links_the_rest_of_the_page_works(browser, tmp_path):
    report = write_folder(report_cases.chain(models=1, linked=False), tmp_path)
    with open_offline(browser, report, in_3d=False) as page:
        page.wait_for_selector("body[data-started]")

        assert "needs WebGL" in page.inner_text("#viewer-note")
        assert page.locator("#sequences figure").count() == 3
        assert page.locator("#link-section").count() == 0


def test_a_model_whose_atoms_the_page_lacks_still_has_its_links(browser, tmp_path, monkeypatch):
    monkeypatch.setattr(scene, "_MAX_ATOMS", 1)
    report = write_folder(report_cases.chain(), tmp_path)
    with open_offline(browser, report, viewport=PHONE) as page:
        drawn(page)
        page.select_option("#model", "2")
        page.click("#crosslinks tbody button")

        assert drawn(page).get_attribute("data-drawn") == "0 residues, 0 links"
        assert "model_2.cif, in the result folder" in page.inner_text("#viewer-note")
        assert "Å in model 2" in page.inner_text("#picked")
