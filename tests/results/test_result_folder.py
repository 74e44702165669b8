"""One job with awkward names, and every file that it writes. The page opens in Chromium."""

import csv
import re

import gemmi
import modelcif.reader
import numpy as np
import pytest

from foldlink import Client, read_result
from foldlink.crosslinks.mapping import Fate, TableOptions
from foldlink.formats.coordinates import read_structure, write_mmcif
from foldlink.formats.files import InputFile
from foldlink.plan.job import Request, read_plan
from foldlink.plan.subunits import read_subunits
from tests.results.pages import colours, drawn, open_offline
from tests.support import HEADER, PEPTIDE, STRUCTURES

SCRIPT = "../<script>document.title=1</script>"
CHAIN = "=B;x"
ROWS = [
    "=1+1,7,beta,8,DSS",
    "=1+1,11,beta,120,DSS",
    f"{SCRIPT},11,beta,65,DSS",
    f'{SCRIPT},"7;16",=1+1,16,DSS',
    "beta,1,beta,144,DSS,5",
    "@other,1,beta,8,DSS",
]


@pytest.fixture(scope="module")
def out(tmp_path_factory, server):
    folder = tmp_path_factory.mktemp("awkward")
    (folder / "pair.fasta").write_text(f">=1+1\n{PEPTIDE}\n>{SCRIPT}\n{PEPTIDE}\n")
    (folder / "links.csv").write_text(HEADER + "\n".join(ROWS))
    beta = read_structure(InputFile.load(STRUCTURES[1]))
    del beta[0][0][40:43]
    beta[0][0].name = CHAIN
    for place in beta[0].all():
        place.atom.b_iso = 20
    (folder / "beta.cif").write_bytes(write_mmcif(beta))
    with Client(server.address) as client:
        result = client.predict(
            [folder / "pair.fasta", folder / "beta.cif"],
            crosslinks=folder / "links.csv",
            database="globins",
            effort="fast",
            models=3,
            output=folder / "out",
        )
    assert [stage.tier for stage in result.stages].count("msa") == 1  # Identical chains fold once.
    return folder / "out"


@pytest.fixture(scope="module")
def page(browser, out):
    with open_offline(browser, out / "report.html") as opened:
        yield opened


def table(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_the_viewer_draws_the_folded_and_the_given_chains_with_their_links(page):
    assert drawn(page).get_attribute("data-drawn") == "216 residues, 5 links"
    assert colours(page, "#viewer canvas") > 200


def test_the_page_has_its_plots_and_shows_names_as_text(page):
    assert page.title() == f"=1+1 + {SCRIPT} + beta · Foldlink"
    assert SCRIPT in page.locator("#crosslinks").inner_text()
    assert "not a confident answer" in page.locator(".verdict").text_content()
    assert page.locator("#link-map [data-link]").count() == 5
    assert page.locator("#link-map path.violated").count() >= 1
    assert page.locator("#models tbody tr").count() == 3
    assert page.locator("#sequences .axis", has_text="MSA depth").count() == 2
    assert page.locator("#sequences image.distances").count() == 2
    inputs = page.locator("#digests td.name").all_text_contents()
    assert {"pair.fasta", "beta.cif", "links.csv"} <= set(inputs)


def test_names_stay_text_in_tables_scripts_and_file_names(out):
    assert [row["protein1"] for row in table(out / "crosslinks.csv")][::5] == ["'=1+1", "'@other"]
    for path in out.rglob("*.csv"):
        cells = [cell for row in csv.reader(path.read_text().splitlines()) for cell in row]
        assert not any(cell.startswith(("=", "@")) for cell in cells), path.name
    for path in (*out.glob("view.*"), *out.glob("links/*.tbl"), *out.glob("links/*.dat")):
        assert not re.search(r"script|1\+1|=B", path.read_text()), path.name
    assert all(re.fullmatch(r"[\w.-]+", path.name) for path in out.rglob("*"))
    assert sorted(path.name for path in out.glob("chains/*.a3m")) == [
        "1_1.a3m",
        "script_document_title_1_script.a3m",
    ]


@pytest.mark.parametrize(
    ("name", "pattern"), [("view.cxc", r"serial_number=(\d+)"), ("view.pml", r" id (\d+)\b(?!-)")]
)
def test_viewer_scripts_join_the_linked_atoms(out, name, pattern):
    block = gemmi.cif.read(str(out / "model_1.cif")).sole_block()
    atoms = {
        row[0]: row for row in block.find("_atom_site.", ["id", "Cartn_x", "Cartn_y", "Cartn_z"])
    }

    ends = [
        [float(x) for x in list(atoms[k])[1:]]
        for k in re.findall(pattern, (out / name).read_text())
    ]

    lengths = np.linalg.norm(np.diff(np.reshape(ends, (-1, 2, 3)), axis=1), axis=2).ravel()
    listed = [float(row["distance_1"]) for row in table(out / "crosslinks.csv")[:5]]
    assert lengths == pytest.approx(listed, abs=0.01)


def test_modelcif_reads_back_with_confidence_for_the_folded_chains_alone(out):
    with (out / "model_2.cif").open() as file:
        (system,) = modelcif.reader.read(file)

    ((model,),) = system.model_groups
    assert [len(entity.sequence) for entity in system.entities] == [
        35,
        146,
    ]  # Equal sequences are one.
    assert len(model.qa_metrics) == 70
    assert (
        len(list(model.get_atoms()))
        == gemmi.read_structure(str(out / "model_2.pdb"))[0].count_atom_sites()
    )


def test_a_notice_counts_the_links_that_other_tools_cannot_name(out):
    assert "links/ leave out up to 3 of the links" in " ".join(read_result(out).notices)


def test_interfaces_and_contacts_are_listed(out):
    rows, lines = table(out / "interfaces.csv"), (out / "chains/1_1.rr").read_text().splitlines()

    assert {row["chain"] for row in rows if row["model_1"] == "1"} == {"A", "B", f"'{CHAIN}"}
    assert (lines[0], lines[4], lines[-1]) == ("PFRMAT RR", PEPTIDE, "END")
    i, j, _, _, chances = np.array([line.split() for line in lines[5:-1]], float).T
    predicted = np.load(out / "chains/1_1.npz")["dist"][..., 1:13].sum(axis=-1)
    assert chances == pytest.approx(predicted[i.astype(int) - 1, j.astype(int) - 1], abs=0.002)
    assert (np.diff(chances) <= 0).all()


def test_exported_links_read_back_as_the_same_links(server, tmp_path):
    (tmp_path / "links.csv").write_text(HEADER + 'HBA,7,HBB,8,DSS\nHBB,65,HBA,"11;16",DSS\n')
    with Client(server.address) as client:
        client.assemble(
            STRUCTURES,
            crosslinks=tmp_path / "links.csv",
            effort="fast",
            models=1,
            output=tmp_path / "o",
        )

    def links(name):
        files = {
            "inputs": list(map(InputFile.load, STRUCTURES)),
            "crosslinks": [InputFile.load(tmp_path / name)],
        }
        plan = read_plan(Request(**files, table=TableOptions(linker="DSS")))
        return [
            (set(map(frozenset, link.pairs)), link.max_distance) for link in plan.links(Fate.USED)
        ]

    assert links("o/links/xiview.csv") == links("o/links/haddock.tbl") == links("links.csv")
    for (pairs, bound), given in zip(
        links("o/links/disvis.HBA.HBB.dat"), links("links.csv"), strict=True
    ):
        assert (pairs <= given[0], bound) == (True, given[1])
    assert read_subunits([InputFile.load(tmp_path / "o/model_1.pdb")])[0].predicted
    assert read_subunits([InputFile.load(tmp_path / "o/model_1.cif")])[0].predicted
