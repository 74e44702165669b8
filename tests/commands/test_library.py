"""Foldlink as a Python library."""

import csv
import json
import re
import shutil
import subprocess
import sys
import types
import typing
from collections import namedtuple

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import foldlink
from foldlink.cli.main import main
from foldlink.client.ledger import Ledger
from foldlink.client.notebook import progress_panel
from foldlink.client.stamps import difference
from foldlink.options.declarations import Options
from foldlink.v1 import job_pb2
from tests.support import HEADER, PEPTIDE, ROOT, STRUCTURES
from tests.support import foldlink as run_foldlink

COLUMNS = HEADER.strip().split(",")
ROWS = [
    ("HBA", 11, "HBB", 120, "DSS", None),
    ("HBA", 16, "HBB", 120, None, 25.5),
    ("HBA", 99, "HBB", 95, "DSS", 20),
    ("albumin", 3, "HBB", 8, "DSS", None),
]
ASCII = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


def write_table(path, rows):
    with path.open("w", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows([COLUMNS, *rows])
    return path


@pytest.mark.parametrize(
    "convert",
    [
        list,
        iter,
        lambda rows: np.array(rows, dtype=object),
        lambda rows: [[cell for cell in row if cell is not None] for row in rows],
        lambda rows: [dict(zip(COLUMNS, row, strict=True)) for row in rows],
        lambda rows: [namedtuple("Row", COLUMNS)(*row) for row in rows],
        lambda rows: pd.DataFrame(rows, columns=COLUMNS),
        lambda rows: pd.DataFrame(rows, columns=COLUMNS).convert_dtypes(),
        lambda rows: pd.DataFrame(rows, columns=COLUMNS).astype({"residue1": float}),
        lambda rows: pd.DataFrame(rows, columns=COLUMNS).set_index("protein1"),
        lambda rows: pd.DataFrame(rows, columns=COLUMNS, index=[9, 7, 7, 1]),
        lambda rows: pd.DataFrame(rows),
        lambda rows: (row for _, row in pd.DataFrame(rows, columns=COLUMNS).iterrows()),
    ],
)
def test_rows_and_frames_are_read_as_their_file_is(tmp_path, convert):
    from_file = foldlink.check(STRUCTURES, crosslinks=write_table(tmp_path / "rows.csv", ROWS))

    found = foldlink.check(STRUCTURES, crosslinks=convert(ROWS))

    assert found == from_file
    assert found.crosslinks.fates == {"used": 3, "other protein": 1}
    bounds = [row["max_distance"] for row in _rows_of(convert(ROWS))]
    assert bounds == ["", "25.5", "20", ""]


def _rows_of(links):
    (table,) = Options(crosslinks=links).crosslinks
    return csv.DictReader(table.text.splitlines())


def test_tables_are_pooled_by_every_route(tmp_path, server):
    first, second = (
        write_table(tmp_path / "a.csv", ROWS[:2]),
        write_table(tmp_path / "b.csv", ROWS[2:]),
    )
    frame = pd.DataFrame(ROWS[2:], columns=COLUMNS)
    words = ["check", *STRUCTURES, "--crosslinks", first, "--crosslinks", second, "--json"]

    local = foldlink.check(STRUCTURES, crosslinks=[first, second])
    with foldlink.Client(server.address) as client:
        remote = client.check(STRUCTURES, crosslinks=[first, second])
    printed = json.loads(CliRunner().invoke(main, list(map(str, words))).stdout)

    assert [(row.file, row.line) for row in local.crosslinks.lines] == [
        *(("a.csv", 2), ("a.csv", 3), ("b.csv", 2), ("b.csv", 3))
    ]
    assert remote.crosslinks == local.crosslinks
    assert printed["crosslinks"]["fates"] == local.crosslinks.fates
    assert foldlink.check(STRUCTURES, crosslinks=[first, frame]).crosslinks.links == 4


def test_a_misspelt_option_is_a_type_error():
    with pytest.raises(TypeError, match="crosslink"):
        foldlink.assemble(STRUCTURES, output="out", crosslink="links.csv")


def test_the_package_lists_its_names_and_imports_little():
    code = """
import sys, foldlink, foldlink.cli.main
foldlink.cli.main.main(["--help"], standalone_mode=False)
print(sorted({"grpc", "numpy", "pandas", "pydantic"} & sys.modules.keys()))
"""
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)

    assert printed.endswith("[]\n")
    assert {"Client", "Result", "assemble", "check", "predict", "read_result"} < set(dir(foldlink))
    assert all(getattr(foldlink, name) for name in dir(foldlink))
    assert typing.get_type_hints(foldlink.predict)["return"] is foldlink.Result


def test_a_client_loads_nothing_that_only_servers_need():
    code = """
import sys, foldlink.cli.compute, foldlink.cli.check
print(sorted({"ihm", "jinja2", "numba", "pandas", "requests", "scipy"} & sys.modules.keys()))
"""

    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


def test_the_tutorial_runs_as_written(tmp_path):
    shutil.copytree(ROOT / "examples/haemoglobin", tmp_path / "examples/haemoglobin")
    page = (ROOT / "docs/python.md").read_text(encoding="utf-8")
    code = "\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL))

    lines = subprocess.check_output(
        [sys.executable, "-c", code], cwd=tmp_path, text=True
    ).splitlines()

    assert lines[:2] == ["{'used': 12} None", "2 links"]
    assert {"12 satisfied", "['A', 'B']"} < set(lines)
    assert lines[-2] == "Between chains, 12 of 12 are satisfied."


def test_a_notebook_shows_one_panel_in_which_names_stay_text(monkeypatch):
    shown = []

    def display(content, **_):
        shown.append(content)
        return types.SimpleNamespace(update=lambda content, **_: shown.append(content))

    shell = types.SimpleNamespace(kernel=object())
    monkeypatch.setitem(sys.modules, "IPython", types.SimpleNamespace(get_ipython=lambda: shell))
    monkeypatch.setitem(sys.modules, "IPython.display", types.SimpleNamespace(display=display))
    stage = {"title": "<b>: fold", "state": "JOB_STATE_RUNNING", "progress": {"fraction": 0.25}}

    with progress_panel(None) as panel, progress_panel(print) as none:
        panel.show_job(job_pb2.Job(stages=[stage], notices=["<script>"]))
        panel.show_job(job_pb2.Job(stages=[stage], notices=["<script>"]))

    assert none is None
    assert len(shown) == 2
    assert '<progress value="0.25">' in shown[1]["text/html"]
    assert not re.search("<b>|<script>", shown[1]["text/html"])


@pytest.mark.parametrize(
    ("name", "status", "expected"),
    [("hémo_a", 0, "hémo_a"), ("h\udce9mo_a", 2, "is not UTF-8 text")],
)
def test_an_ascii_locale_gives_a_result_or_one_line(tmp_path, name, status, expected):
    table = write_table(tmp_path / "é.csv", [("hémo_a", *row[1:]) for row in ROWS[:3]])

    done = run_foldlink(
        "check", *STRUCTURES, "--crosslinks", table, "--map", f"{name}=HBA", **ASCII
    )

    assert done.returncode == status
    assert expected in (done.stderr if status else done.stdout)
    assert len(done.stderr.splitlines()) == bool(status)


def test_an_ascii_locale_finds_the_files_that_a_manifest_names(tmp_path):
    (tmp_path / "é.fasta").write_text(">q\n1\n")
    (tmp_path / "m.csv").write_text("inputs,crosslinks\né.fasta,ü.csv\n", encoding="utf-8")

    done = run_foldlink("batch", "m.csv", "-o", "résultat", cwd=tmp_path, **ASCII)

    assert done.returncode == 2
    assert done.stderr.startswith("é: failed: --crosslinks: cannot read ü.csv")
    assert "cannot read ü.csv" in (tmp_path / "résultat/summary.csv").read_text(encoding="utf-8")


def test_a_batch_does_not_take_a_result_of_another_database_for_done(tmp_path, monkeypatch):
    stamps = []

    def refuse(stored, stamp, encode):
        stamps.append(stamp)
        raise foldlink.InputError("stop here")

    monkeypatch.setattr("foldlink.client.batch.difference", refuse)
    monkeypatch.setattr(Ledger, "stamp_of", lambda *_: "")
    for name in ("old", "new"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "db.fasta").write_text(f">q\n{PEPTIDE}\n")
    for database, weights in [("old", None), ("old", None), ("new", None), ("old", tmp_path)]:
        foldlink.Client(weights=weights).batch(
            tmp_path / "old/db.fasta",
            database=tmp_path / database / "db.fasta",
            output=tmp_path / "out",
        )

    found = [difference(stamps[0].text, stamp, None) for stamp in stamps[1:]]
    assert found == ["", *["other --weights or another database"] * 2]
