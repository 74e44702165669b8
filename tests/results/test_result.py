"""The typed result, read from a folder of format 1.

`format-1/` holds four files that Foldlink 0.1.0 wrote for the first 18 residues of the example's
two chains, named "NA" and "=B", with five made-up rows.
"""

import dataclasses
import json
import shutil
import subprocess
import sys
import typing
from pathlib import Path

import pytest

import foldlink
from foldlink.core.structure import alpha_carbons
from foldlink.results.result_data import write_result_json
from foldlink.v1 import job_pb2
from foldlink.wire.results import decode_result, encode_result
from tests.results.pages import colours, drawn, open_offline

SAMPLE = Path(__file__).parent / "format-1"
MARKUP = '"></iframe><script>document.title=1</script><b>$x$'


@pytest.fixture
def result():
    return foldlink.read_result(SAMPLE)


def includes(new, old):
    """Say whether JSON has every key and value of older JSON."""
    if isinstance(old, dict):
        return all(key in new and includes(new[key], old[key]) for key in old)
    if isinstance(old, list):
        return len(new) == len(old) and all(map(includes, new, old))
    return new == old


def test_a_released_result_keeps_every_key_and_value(result):
    assert (result.models[0].met_links, result.models[0].measured_links) == (2, 2)
    assert (result.effort, result.stages[0].state) == ("fast", "succeeded")
    assert str(result.assessment.links[0].pair.first) == "A:7"
    old = json.loads((SAMPLE / "result.json").read_bytes())
    assert includes(json.loads(write_result_json(result)), old)
    assert decode_result(encode_result(result)) == result
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.models[0].rank = 2


def records_in(annotation):
    if dataclasses.is_dataclass(annotation):
        return [annotation]
    return [found for part in typing.get_args(annotation) for found in records_in(part)]


def test_each_record_has_the_fields_of_its_message():
    waiting, seen = [(foldlink.Result, job_pb2.JobResult.DESCRIPTOR)], set()
    while waiting:
        record, message = waiting.pop()
        seen.add(message.name)
        hints = typing.get_type_hints(record)
        # A screen's result is read as a Screen, and never as a Result.
        fields = [f for f in message.fields if f.full_name != "foldlink.v1.JobResult.screen"]
        assert hints.keys() - ({"folder"} if record is foldlink.Result else set()) == {
            field.name for field in fields
        }, record
        for field in fields:
            waiting += [(inner, field.message_type) for inner in records_in(hints[field.name])]

    assert {"Model", "Assessment", "ScoredCrosslink", "Artifact"} <= seen


def test_tables_are_frames_with_names_as_the_user_wrote_them(result):
    models, links = result.model_table(), result.link_table()

    assert models["rank"].tolist() == [1, 2]
    assert models[["met_inner_links", "inner_links"]].to_numpy().tolist() == [[0, 1], [0, 1]]
    assert "estimated_tm_score" not in models
    assert links["protein1"].tolist() == ["NA", "NA", "NA", "=B", "albumin"]
    assert links["residue1"].tolist() == ["7", "11;16", "7", "8", "3"]
    assert links["distance_2"].isna().tolist() == [False] * 4 + [True]


def test_each_structure_has_the_distances_of_the_table(result):
    for rank in (1, 2):
        ca = {str(site): xyz for site, xyz in alpha_carbons(result.structure(rank)).items()}

        distance = sum((ca["A:7"] - ca["B:8"]) ** 2) ** 0.5

        assert distance == pytest.approx(result.link_table()[f"distance_{rank}"][0], abs=0.01)
    with pytest.raises(foldlink.InputError, match="ranks run from 1 to 2"):
        result.structure(0)


def test_a_result_on_the_server_says_what_it_lacks(result):
    remote = decode_result(encode_result(result))

    assert len(remote.model_table()) == 2
    assert "download the result first" in remote._repr_html_()
    with pytest.raises(foldlink.InputError, match="download the result first"):
        remote.link_table()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (None, "not a result folder"),
        (lambda text: text[:200], "not a Foldlink result"),
        (lambda text: text.replace('"rank": 1', '"rank": "first"'), "models.0.rank"),
        (lambda _: '{"format_version": 2}', "upgrade Foldlink"),
    ],
)
def test_what_is_not_a_result_is_refused_with_the_cause(tmp_path, change, cause):
    if change:
        (tmp_path / "result.json").write_bytes(
            change((SAMPLE / "result.json").read_bytes().decode()).encode()
        )

    with pytest.raises(foldlink.InputError, match=cause):
        foldlink.read_result(tmp_path)


def test_reading_a_result_loads_neither_protobuf_nor_pandas():
    code = "import sys, foldlink; foldlink.read_result(sys.argv[1]); print(*sys.modules)"

    loaded = subprocess.check_output([sys.executable, "-c", code, SAMPLE], text=True).split()

    assert not {"google.protobuf", "grpc", "pandas"} & set(loaded)


def test_two_results_in_one_notebook_each_draw_and_show_text_as_text(browser, result, tmp_path):
    folder = shutil.copytree(SAMPLE, tmp_path / "<i>")
    rows = (folder / "crosslinks.csv").read_text().splitlines()
    (folder / "crosslinks.csv").write_text("\n".join(rows[:2]))
    named = dataclasses.replace(result.subunits[0], name=MARKUP)
    other = dataclasses.replace(
        result,
        subunits=(named, result.subunits[1]),
        verdict=(MARKUP,),
        notices=(MARKUP,),
        folder=folder,
    )
    notebook = tmp_path / "notebook.html"
    cells = result._repr_html_() + other._repr_html_()
    notebook.write_bytes(f'<meta charset="utf-8"><title>mine</title>{cells}'.encode())

    with open_offline(browser, notebook) as page:
        views = page.main_frame.child_frames
        counts = {drawn(view).get_attribute("data-drawn") for view in views}
        assert counts == {"36 residues, 3 links", "36 residues, 1 links"}
        assert all(colours(view, "#viewer canvas") > 50 for view in views)
        first, second = page.locator(".foldlink-result").all_inner_texts()
        assert "not a confident answer" in first
        assert second.count(MARKUP) == 3
        assert (page.title(), page.locator("script, b, i, [id]").count()) == ("mine", 0)
