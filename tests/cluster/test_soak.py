"""One round of each fault. `python -m benchmarks.soak` runs many."""

import pytest

from tests.soak import KINDS, soak

pytestmark = pytest.mark.skipif("sys.platform != 'linux'", reason="needs Linux's prlimit")


def test_a_cluster_loses_and_leaks_nothing(postgres, s3, tmp_path):
    tally = soak(tmp_path, seed=0, rounds=1, postgres=postgres, s3=s3)

    assert {*KINDS, "kill gateway", "restart the database", "cut S3"} <= set(tally)


def test_one_machine_loses_and_leaks_nothing(tmp_path):
    tally = soak(tmp_path, seed=0, rounds=1, kinds=("chain", "rank"))

    assert tally["fill the disk"] == tally["kill gateway"] == 1
