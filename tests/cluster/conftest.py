import pytest

from tests import backends


@pytest.fixture(scope="session")
def secrets(tmp_path_factory):
    return backends.make_secrets(tmp_path_factory.mktemp("cluster") / "secrets")


@pytest.fixture(scope="module")
def postgres():
    with backends.postgres() as running:
        yield running


@pytest.fixture(scope="session")
def s3(secrets):
    with backends.seaweed(secrets) as running:
        yield running
