"""The main job, from an installation that cannot see the checkout."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.support import GLOBINS, HEADER, PEPTIDE, ROOT, program

SOURCES = ("pyproject.toml", "README.md", "LICENSE", ".gitignore", "src", "gateway", "services")


def uv(*arguments):
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *arguments], check=True)


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_main_job_runs_outside_the_checkout(tmp_path, weights, origin):
    source, venv = tmp_path / "source", tmp_path / "venv"
    source.mkdir()
    for name in SOURCES:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, source / name)
    if origin == "wheel":
        uv("build", "--out-dir", tmp_path, source)
        (requirement,) = tmp_path.glob("*.whl")
    else:
        git = [
            program("git"),
            "-C",
            source,
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@localhost",
        ]
        for command in (
            ["init", "-q"],
            ["add", "."],
            ["commit", "-q", "--no-gpg-sign", "-m", "Test"],
        ):
            subprocess.run([*git, *command], check=True)
        requirement = f"git+{source.as_uri()}"
    uv("venv", "--python", sys.executable, venv)
    uv("pip", "install", "--python", venv, "--constraint", ROOT / "requirements.txt", requirement)
    shutil.rmtree(source)
    (tmp_path / "two.fasta").write_text(f">one\n{PEPTIDE}\n>two\n{PEPTIDE[2:]}\n")
    (tmp_path / "links.csv").write_text(HEADER + "one,7,two,9,DSS\none,16,two,14,DSS\n")

    subprocess.run(
        [
            *(venv / "bin/foldlink", "predict", "two.fasta", "--crosslinks", "links.csv"),
            *("--database", GLOBINS, "--weights", weights, "--effort", "fast", "-o", "out"),
        ],
        cwd=tmp_path,
        check=True,
    )

    shutil.rmtree(venv)
    assert json.loads((tmp_path / "out/result.json").read_text())["models"][0]["met_links"] == 2
    assert "one + two" in (tmp_path / "out/report.html").read_text()
