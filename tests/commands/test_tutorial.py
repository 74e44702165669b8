"""The tutorial, the guides and the notebook, run as written."""

import csv
import json
import re
import shlex
import shutil
import subprocess
import sys

import pytest

import foldlink
from tests.support import EXAMPLE, FOLDLINK, ROOT, shared

_SHELL = f'foldlink() {{ {shlex.join(FOLDLINK)} "$@"; }}\n'


def run(command, folder):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def follow(page, folder):
    """Run a page's examples in order, and return what they print."""
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return "".join(
        run(
            ["bash", "-ec", _SHELL + code] if kind == "sh" else [sys.executable, "-c", code], folder
        )
        for kind, code in re.findall(r"```(sh|python)\n(.*?)```", text, re.DOTALL)
    )


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clone")
    shutil.copytree(EXAMPLE, folder / "examples/haemoglobin")
    return folder


@pytest.fixture(scope="module")
def tutorial(clone):
    return follow("tutorial.md", clone)


def test_the_tutorial_shows_what_it_says(clone, tutorial):
    first, second = (
        foldlink.read_result(clone / "results" / name) for name in ("dimer", "contact")
    )

    assert "Links between subunits: 12. Within one: 0." in tutorial
    assert len(first.models) == 10
    assert min(model.met_links for model in first.models) >= 11
    assert first.assessment.rivals > 0
    opening = re.sub(r"\d+%", r"\\d+%", re.escape("\n".join(first.verdict[:2])))
    assert re.search(opening, (ROOT / "docs/tutorial.md").read_text(encoding="utf-8"))
    assert "It makes 1 of your 1 contacts." in second.verdict
    assert "the subunits are rough predictions" in second.assessment.doubts
    assert "except for: --contact HBA:111 HBB:119." in tutorial
    assert "_ihm_derived_distance_restraint" in (clone / "results/haemoglobin.cif").read_text()


def test_the_guide_to_alphafold_models(clone):
    printed = follow("guides/alphafold-models.md", clone)

    assert "pLDDT" in printed
    assert "Rigid bodies of HBA: A:1-70, A:80-141" in printed


@pytest.mark.usefixtures("tutorial")
def test_the_guide_to_predicted_complexes(clone):
    follow("guides/predicted-complexes.md", clone)

    ranked = foldlink.read_result(clone / "results/ranked")
    assert {model.source for model in ranked.models} == {f"model_{k}.cif" for k in (1, 5, 10)}
    assert any(model.source for model in foldlink.read_result(clone / "results/compared").models)
    assert ranked.title == "HBA + HBB"
    assert "HBA and HBB" in ranked.verdict[0]
    foldlink.deposit(ranked, clone / "ranked.cif")
    assert "Ranking of given models" in (clone / "ranked.cif").read_text()


def test_the_guide_to_a_whole_study(clone):
    follow("guides/whole-study.md", clone)

    (pair,) = csv.DictReader((clone / "results/study/pairs.csv").read_text().splitlines())
    assert (pair["status"], pair["satisfied"]) == ("modelled", "12")


@pytest.mark.usefixtures("tutorial")
def test_the_guide_to_doubts(clone):
    assert "the subunits are rough predictions" in follow("guides/not-confident.md", clone)


def test_the_guide_to_a_map(tmp_path):
    shutil.copytree(shared("faults/polii"), tmp_path, dirs_exist_ok=True)
    shutil.copy(shared("measured/polii_map/map.mrc.gz"), tmp_path)

    follow("guides/em-map.md", tmp_path)

    page = (ROOT / "docs/guides/em-map.md").read_text(encoding="utf-8")
    (quoted,) = re.findall(r"```text\n(.*?)```", page, re.DOTALL)
    assembled = foldlink.read_result(tmp_path / "polii")
    assert assembled.assessment.confident
    assert set(quoted.splitlines()) < set(assembled.verdict)
    assert foldlink.read_result(tmp_path / "ranked").assessment.em_map.fits
    assert "EMD-1883" in (tmp_path / "polii.cif").read_text()


def test_the_guide_to_a_protein_that_moves(tmp_path):
    shutil.copytree(shared("faults/c3"), tmp_path, dirs_exist_ok=True)

    follow("guides/moving-proteins.md", tmp_path)

    for state, code in ("C3", "2A73"), ("C3b", "2I07"):
        (change,) = foldlink.read_result(tmp_path / "c3/states" / state).assessment.shape_changes
        assert bool(change.motions) == (state == "C3b")
        assert code in foldlink.read_result(tmp_path / "ranked/states" / state).models[0].source
    assert "_ihm_multi_state_modeling" in (tmp_path / "c3.cif").read_text()


def test_the_notebook(clone):
    cells = json.loads((ROOT / "examples/haemoglobin.ipynb").read_text(encoding="utf-8"))["cells"]
    code = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")

    printed = run([sys.executable, "-c", code + "\nprint(distances.shape[0])"], clone / "examples")

    assert "built with Foldlink" in printed
    assert printed.endswith("\n12\n")
