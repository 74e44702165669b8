"""SeaweedFS behind a connection that is slow, or that stalls."""

import random

import pytest

from foldlink.core.errors import StorageError
from foldlink.core.settings import Settings
from foldlink.runtime.artifacts import Storage
from tests.backends import cable_to

DATA = random.Random(0).randbytes(25 << 16)  # A cable passes 64 KiB at a time, or less.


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
    return lambda stall: Storage(Settings(state=tmp_path, retry_seconds=stall)).of("0" * 32)


def test_a_slow_transfer_outlasts_the_limit_on_a_stall(store, cable, monkeypatch):
    monkeypatch.setenv("AWS_TIMEOUT", "1s")  # In place of obstore's 30 s for a whole request.
    artifacts = store(stall=4.0)
    cable.pause = 4.5 / 25

    assert artifacts.get(artifacts.put(DATA).name) == DATA


def test_a_stalled_download_fails(store, cable):
    name = store(stall=30.0).put(b"small").name
    cable.flowing.clear()

    with pytest.raises(StorageError, match="cannot be reached"):
        store(stall=0.5).get(name)
