"""SeaweedFS behind a connection that is slow, or that stalls."""

import random

import pytest

from foldlink.core.errors import StorageError
from foldlink.core.settings import Settings
from foldlink.runtime.artifacts import Storage
from tests.backends import cable_to

DATA = random.Random(0).randbytes(25 << 16)  # A cable passes 64 KiB at a time, or less.
STALL_SECONDS = 1.0


@pytest.fixture
def cable(s3):
    with cable_to(s3.port) as cable:
        yield cable


@pytest.fixture
def store(s3, cable, monkeypatch, tmp_path):
    for name, value in s3.variables(cable.server_address[1]).items():
        monkeypatch.setenv(name, value)
    # A new SeaweedFS can take 20 s over its first object, so that is written with patience.
    Storage(Settings(state=tmp_path)).of("0" * 32).put(b"first")
    return lambda: Storage(Settings(state=tmp_path, retry_seconds=STALL_SECONDS)).of("0" * 32)


def test_a_slow_transfer_outlasts_the_limit_on_a_stall(store, cable, monkeypatch):
    monkeypatch.setenv("AWS_TIMEOUT", "1s")  # In place of obstore's 30 s for a whole request.
    artifacts = store()
    cable.pause = 1.5 * STALL_SECONDS / 25

    assert artifacts.get(artifacts.put(DATA).name) == DATA


def test_a_stalled_download_fails(store, cable):
    artifacts = store()
    name = artifacts.put(b"small").name
    cable.pause = 2 * STALL_SECONDS

    with pytest.raises(StorageError, match="cannot be reached"):
        artifacts.get(name)
