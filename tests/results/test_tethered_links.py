"""Every file shows a tethered link's real distance, and the bound that its tether widens."""

import csv
import io
import json
import math

import pytest

from foldlink import read_result
from foldlink.core.structure import alpha_carbons
from foldlink.results.build import BuiltModel, build_outcome
from foldlink.results.records import Model, Provenance
from foldlink.results.report import notebook
from foldlink_assembly.analysis.measurement import score_crosslinks
from tests.crosslinks.test_tethers import site
from tests.crosslinks.test_untestable_links import TAILED
from tests.plan.cases import FILES, plan
from tests.results.pages import open_offline
from tests.results.report_cases import _assessment, write_folder

BOUND = 46.5  # 30 Å, and the slack of 10 residues.


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """A result whose one testable link ends 10 residues past A:141, and the distance from there."""
    made = plan(FILES, "HBA,151,HBB,8,DSS", "HBA,350,HBB,8,DSS", sequences=TAILED)
    structure = made.subunits[0].structure.clone()
    beta = structure[0].add_chain(made.subunits[1].structure[0][0])
    ca = alpha_carbons(structure)
    shift = ca[site("A", 141)] - ca[site("B", 8)] + [40.0, 0.0, 0.0]
    for atom in (atom for residue in beta for atom in residue):
        atom.pos.fromlist([x + step for x, step in zip(atom.pos.tolist(), shift, strict=True)])
    outcome = build_outcome(
        made,
        [BuiltModel(figures=Model(rank=1, score=0, probability=0.5), structure=structure)],
        folded={},
        assessment=_assessment(made, links=score_crosslinks(structure, made.restraints()).links),
        notices=[],
        stages=[],
        provenance=Provenance(),
        effort="standard",
    )
    return write_folder(outcome, tmp_path_factory.mktemp("result")).parent


def test_the_tables_and_exports_agree(saved):
    (measured,) = json.loads((saved / "result.json").read_text())["assessment"]["links"]
    result = read_result(saved)
    tethered, loose = result.link_table().to_dict("records")

    figures = [measured[name] for name in ("distance", "max_distance", "slack")]
    assert figures == pytest.approx([40, BOUND, 16.5], abs=0.02)
    figures = [tethered[name] for name in ("distance_1", "bound_1", "max_distance")]
    assert figures == pytest.approx([40, BOUND, 30], abs=0.02)
    assert (tethered["site1"], tethered["missing1"], tethered["satisfied"]) == ("141", "151", True)
    assert (loose["fate"], loose["satisfied"]) == ("not testable", None)
    assert math.isnan(loose["distance_1"])
    assert (result.models[0].met_links, result.models[0].measured_links) == (1, 1)
    assert any("not testable: 1" in sentence for sentence in result.verdict)
    for name in ("haddock.tbl", "disvis.HBA.HBB.dat"):
        text = (saved / "links" / name).read_text()
        assert (text.count("141"), text.count("tethered")) == (1, 1)
        assert " 46.49" in text
    for name in ("view.cxc", "view.pml"):
        text = (saved / name).read_text()
        assert "40.0 A between its anchors, with a widened bound of 46.5 A" in text


def test_a_notebook_judges_by_the_widened_bound(saved, monkeypatch):
    drawn, view_data = [], notebook.view_data

    def record(result, scene, links, maps):
        drawn.extend(links)
        return view_data(result, scene, links, maps)

    monkeypatch.setattr(notebook, "view_data", record)

    read_result(saved)._repr_html_()

    assert [(round(one.distance), one.satisfied) for one in drawn[0]] == [(40, True)]


def test_the_report_and_its_saved_table_agree(saved, browser):
    with open_offline(browser, saved / "report.html") as page:
        rows = page.locator("#crosslinks tbody tr")
        rows.first.click()
        tethered, details, loose = rows.all_inner_texts()
        with page.expect_download() as download:
            page.click("#save-links")
        table = csv.DictReader(io.StringIO(download.value.path().read_text("utf-8-sig")))

    assert tethered.split()[-2:] == ["40.0", "46.5"]
    assert "measured between HBA 141 (A) and HBB 8 (B)" in details
    assert "not testable" in loose
    row = next(table)
    assert (row["measured_from"], row["distance_1"], row["bound_1"]) == (
        "HBA 141 (A)",
        "40",
        "46.49",
    )
