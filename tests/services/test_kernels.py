"""The compiled loops that an image holds."""

import os
import subprocess
import sys

import pytest

from foldlink.core.settings import TIERS
from foldlink.core.signatures import named, signatures_of
from foldlink.runtime.kernels import LEVELS, best_level
from tests.support import serving

V2, V3, V4 = "x86-64-v2", "x86-64-v3", "x86-64-v4"


@pytest.mark.skipif(V2 not in LEVELS, reason="needs an x86 processor")
@pytest.mark.parametrize(
    ("lacking", "offered", "expected"),
    [
        ("", [V2, V3, V4], V4),
        ("", [V2], V2),
        ("avx512vl", [V2, V3, V4], V3),
        ("fma", [V2, V3, V4], V2),
        ("fma", [V3, V4], None),
    ],
)
def test_a_server_takes_the_highest_level_that_its_processor_runs(lacking, offered, expected):
    features = set(" ".join(LEVELS.values()).split()) - {lacking}

    assert best_level(features, offered) == expected


@pytest.mark.parametrize("tier", TIERS)
def test_each_recorded_loop_exists_and_takes_so_many_arguments(tier):
    for name, calls in signatures_of(tier).items():
        assert set(map(len, calls)) == {named(name).py_func.__code__.co_argcount}


def test_a_server_with_probes_has_loaded_an_images_loops_before_it_serves(tmp_path):
    level = next(iter(LEVELS))
    command = [sys.executable, "-m", "foldlink.runtime.kernels", tmp_path / "image", "msa", level]
    subprocess.run(command, check=True)
    told = {"FOLDLINK_KERNELS": tmp_path / "image", "NUMBA_DEBUG_CACHE": 1, "PYTHONUNBUFFERED": 1}

    with serving(tmp_path, "msa", "--probes", "127.0.0.1:0", **told) as server:
        said = server.log.read_text()

    assert said.count("data loaded from") == len(signatures_of("msa"))
    assert f"{os.sep}{level}{os.sep}" in said
    assert "saved to" not in said
