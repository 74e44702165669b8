import pytest
from playwright.sync_api import sync_playwright

from tests.support import program


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
        flags.append("--disable-gpu-compositing")  # With no GPU, the plain compositor is quicker.
        chromium = playwright.chromium.launch(executable_path=program("chromium"), args=flags)
        yield chromium
        chromium.close()
