from contextlib import ExitStack

import pytest

from foldlink import Client
from tests.containers.deployments import Compose, Kubernetes, Weights, cleared, converted
from tests.containers.podman import keep_logs


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_makereport(call):
    if call.excinfo:
        keep_logs()


@pytest.fixture(scope="session")
def given_weights(request, weights, tmp_path_factory):
    if "not every_image" not in request.config.option.markexpr:
        return Weights(weights, "foldlink-training:0.1.0")
    return converted(weights, tmp_path_factory.mktemp("weights"))


@pytest.fixture(scope="module", params=[Kubernetes, Compose], ids=["kubernetes", "compose"])
def site(request, tmp_path_factory, given_weights):
    with ExitStack() as held:
        held.enter_context(cleared())
        deployment = request.param(tmp_path_factory.mktemp("site"), held, given_weights)
        deployment.start()
        yield deployment


@pytest.fixture
def client(site, monkeypatch):
    monkeypatch.setenv("FOLDLINK_TLS_CA", str(site.secrets / "ca.crt"))
    with Client(site.address, token=(site.secrets / "user-token").read_text()) as client:
        yield client
