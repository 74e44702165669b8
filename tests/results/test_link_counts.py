"""Links between and within subunits are counted apart, and no probability is shown as certain."""

import csv
import json
import re
import shutil

import gemmi
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foldlink import Client, read_result
from foldlink.core.assembly import SPARSE_SEARCH, Assessment
from foldlink.formats.coordinates import read_structure, write_pdb
from foldlink.formats.files import InputFile
from foldlink.plan.job import Request, read_plan
from foldlink.results.build import BuiltModel, build_outcome
from foldlink.results.folder import write_files
from foldlink.results.ranking import format_probability, round_probability
from foldlink.results.records import Model, Provenance
from tests.support import HEADER, STRUCTURES

# Lysines 7, 11 and 16 are on one helix of HBA, so one copy satisfies links among them.
WITHIN = "HBA,7,HBA,11,DSS\nHBA,11,HBA,16,DSS\n"


def side_by_side(*paths):
    """Return the files' chains as A, B, ..., so far apart that no link joins two."""
    structure = read_structure(InputFile.load(paths[0]))
    for k, path in enumerate(paths[1:], start=1):
        model = read_structure(InputFile.load(path))[0]
        model.transform_pos_and_adp(gemmi.Transform(gemmi.Mat33(), gemmi.Vec3(100 * k, 0, 0)))
        model[0].name = "ABC"[k]
        structure[0].add_chain(model[0])
    return read_structure(InputFile("apart.pdb", write_pdb(structure)))


def outcome_of(rows, paths=STRUCTURES, *, probability=0.4, doubts=(), **request):
    """Build the result of one model whose first two subunits lie far apart."""
    table = InputFile("links.csv", (HEADER + rows).encode())
    plan = read_plan(
        Request(inputs=list(map(InputFile.load, paths)), crosslinks=[table], **request)
    )
    structure = side_by_side(*(paths * 2)[:2])
    model = BuiltModel(
        figures=Model(rank=1, score=0.0, probability=probability, clashes=0),
        structure=structure,
        interface=[plan.restraints()[0].pairs[0][0]],
    )
    empty = dict.fromkeys(("placements", "links", "suggestions"), ())
    return build_outcome(
        plan,
        [model],
        folded={},
        assessment=Assessment(
            confident=not doubts, doubts=doubts, rivals=0, farthest_rival=0.0, **empty
        ),
        notices=[],
        stages=[],
        provenance=Provenance(),
        effort="standard",
    )


def test_links_that_one_copy_satisfies_are_no_evidence_for_a_dimer():
    outcome = outcome_of(WITHIN + "HBA,99,HBA,99,DSS\n", STRUCTURES[:1], copies={"HBA": 2})

    best, files = outcome.result.models[0], dict(write_files(outcome))

    assert (best.met_links, best.measured_links) == (0, 1)
    assert (best.met_inner_links, best.inner_links) == (2, 2)
    assert "Model 1 satisfies 0 of 1 crosslinks between subunits." in outcome.result.verdict
    rows = csv.DictReader(files["crosslinks.csv"].decode().splitlines())
    flags = [(row["between_subunits"], row["satisfied"]) for row in rows]
    assert flags == [("false", "true"), ("false", "true"), ("true", "false")]
    for text in (">0 of 1<", ">2 of 2<"):
        assert text in files["report.html"].decode()


def test_disvis_files_mark_a_pair_that_model_1_chose():
    files = dict(write_files(outcome_of('HBA,7,HBB,8,DSS\nHBA,"11;16",HBB,8,DSS\n')))

    lines = files["links/disvis.HBA.HBB.dat"].decode().splitlines()

    assert lines[:2] == ["A 7 CA B 8 CA 0 30", "# line 3: the nearest of its candidates in model 1"]


def test_the_verdict_says_when_no_link_tests_the_pose():
    verdict = outcome_of(WITHIN, STRUCTURES[:1], copies={"HBA": 2}).result.verdict

    assert verdict[0].startswith("No crosslink tests how 2 copies of HBA bind")
    assert "No crosslink takes two subunits to satisfy, so none tests this pose." in verdict


def test_the_verdict_names_what_the_models_and_the_counts_leave_out(tmp_path):
    paths = [*STRUCTURES, shutil.copy(STRUCTURES[0], tmp_path / "loner.pdb")]

    verdict = " ".join(outcome_of("HBA,7,HBB,8,DSS\nloner,7,loner,11,DSS\n", paths).result.verdict)

    assert "The models leave out loner" in verdict
    assert "could not be measured (unplaced subunit: 1)" in verdict


@pytest.mark.parametrize("probability", [0.996, 0.99999, 1.0])
def test_no_file_shows_a_probability_as_certain(probability):
    outcome = outcome_of("HBA,7,HBB,8,DSS\n", probability=probability)

    files = dict(write_files(outcome))

    assert "with a probability of >99%" in " ".join(outcome.result.verdict)
    assert json.loads(files["result.json"])["models"][0]["probability"] < 1
    assert float(files["interfaces.csv"].splitlines()[1].split(b",")[3]) < 1
    ranking = re.search(r'<table id="models"..*?</p>', files["report.html"].decode(), re.DOTALL)
    assert "100%" not in ranking[0]


def test_a_thin_search_is_named_and_its_probabilities_are_not_scaled_up():
    outcome = outcome_of("HBA,7,HBB,8,DSS\n", probability=0.25, doubts=(SPARSE_SEARCH,))

    page = dict(write_files(outcome))["report.html"].decode()

    assert outcome.result.models[0].probability == 0.25
    assert "too thin to trust" in page
    assert "Together these models have a probability of 25%" in page


@given(st.floats(0, 1))
def test_rounding_keeps_a_probability_close_and_under_one(probability):
    assert format_probability(probability) not in ("0%", "100%")
    assert probability - 0.0011 < round_probability(probability, 3) < 1


def test_rows_of_pooled_tables_keep_their_files(server, tmp_path):
    (tmp_path / "a.csv").write_text(HEADER + "HBA,40,HBB,132,DSS\nHBA,7,HBA,11,DSS\n")
    (tmp_path / "b.csv").write_text(HEADER + "HBA,16,HBA,11,DSS\n")
    with Client(server.address) as client:
        result = client.assemble(
            STRUCTURES,
            crosslinks=[tmp_path / "a.csv", tmp_path / "b.csv"],
            effort="fast",
            models=1,
            output=tmp_path / "out",
        )

    table, verdict = result.link_table(), " ".join(result.verdict)
    rows = [["a.csv", 2, True], ["a.csv", 3, False], ["b.csv", 2, False]]
    assert table[["file", "line", "between_subunits"]].to_numpy().tolist() == rows
    assert [[x.file, x.line, x.between_subunits] for x in result.assessment.links] == rows
    assert table["false_probability"].notna().tolist() == [True, False, False]
    assert "hangs on one link alone: HBA 40 (A) – HBB 132 (B) on a.csv line 2" in verdict
    assert "too thin to trust" in verdict
    assert ">b.csv</td>" in (tmp_path / "out/report.html").read_text()
    assert result == read_result(tmp_path / "out")
