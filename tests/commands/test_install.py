"""The main job, from an installation that cannot see the checkout."""

import json
import shutil
import subprocess
import sys

from tests.support import GLOBINS, HEADER, PEPTIDE, ROOT, program

SOURCES = ("pyproject.toml", "README.md", "LICENSE", ".gitignore", "src", "gateway", "services")
INSTALLERS_OWN = ("RECORD", "direct_url.json", "uv_cache.json", "uv_build.json")


def uv(*arguments):
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *arguments], check=True)


def files_in(packages):
    """Return the content of each of Foldlink's installed files, but for the installer's records."""
    return {
        path.relative_to(packages): path.read_bytes()
        for path in packages.glob("foldlink*/**/*")
        if path.is_file() and path.suffix != ".pyc" and path.name not in INSTALLERS_OWN
    }


def test_the_wheel_and_git_install_the_same_files_and_the_main_job_runs_on_them(tmp_path, weights):
    source, venv = tmp_path / "source", tmp_path / "venv"
    source.mkdir()
    for name in SOURCES:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, source / name)
    uv("build", "--out-dir", tmp_path, source)
    (requirement,) = tmp_path.glob("*.whl")
    author = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    for command in (["init", "-q"], ["add", "."], ["commit", "-q", "--no-gpg-sign", "-m", "Test"]):
        subprocess.run([program("git"), "-C", source, *author, *command], check=True)
    from_git = ["--no-deps", "--target", tmp_path / "from-git", f"git+{source.as_uri()}"]
    uv("pip", "install", "--python", sys.executable, *from_git)
    uv("venv", "--python", sys.executable, venv)
    uv("pip", "install", "--python", venv, "--constraint", ROOT / "requirements.txt", requirement)
    shutil.rmtree(source)
    (packages,) = venv.glob("lib/*/site-packages")
    assert files_in(tmp_path / "from-git") == files_in(packages) != {}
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
