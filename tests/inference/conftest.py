import pytest

from foldlink.core.progress import Progress
from foldlink.core.settings import Settings
from foldlink_inference.weights import load_model


@pytest.fixture(scope="session")
def networks(weights):
    return load_model(Settings(weights=weights), Progress())[1]
