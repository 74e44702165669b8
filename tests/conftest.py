import os
import signal
import subprocess
import sys

import filelock
import hypothesis
import pytest

from scripts import fetch_test_weights
from tests import logs
from tests.support import GLOBINS, ROOT, serving

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=150)
hypothesis.settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    excused = any(map(item.get_closest_marker, ("pyrosetta", "gpu")))
    if report.skipped and os.environ.get("CI") and not excused:
        report.outcome, report.longrepr = "failed", f"CI allows no such skip: {report.longrepr[2]}"
    if report.failed:
        report.sections += logs.sections()
    return report


def pytest_runtest_logstart():
    logs.forget_closed()


@pytest.fixture(scope="session", autouse=True)
def home(tmp_path_factory):
    """Keep the tests out of the user's own Foldlink, and off the network."""
    folder = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("FOLDLINK_")]:
            patch.delenv(name)
        patch.setenv("FOLDLINK_HOME", str(folder))
        patch.setenv("FOLDLINK_WEIGHTS_URL", "nowhere://tests-download-nothing")
        patch.setenv("FOLDLINK_ALPHAFOLD_DB_URL", "nowhere://tests-download-nothing")
        patch.setenv("no_proxy", "127.0.0.1," + os.environ.get("no_proxy", ""))
        yield folder


@pytest.fixture(scope="session", autouse=True)
def interruptible_children():
    """Undo the ignored SIGINT of a shell's background job, which commands would inherit.

    A `preexec_fn` cannot do it: that runs gRPC's fork handlers in the child, and while a call is
    under way they crash about one child in thirty.
    """
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def weights():
    with filelock.FileLock(fetch_test_weights.FOLDER.with_suffix(".lock")):  # Workers share them.
        subprocess.run([sys.executable, "-m", "scripts.fetch_test_weights"], cwd=ROOT, check=True)
    return fetch_test_weights.FOLDER


@pytest.fixture(scope="session")
def server(tmp_path_factory, weights):
    """All five services at one loopback address."""
    state = tmp_path_factory.mktemp("state")
    with serving(state, "--weights", weights, "--database", f"globins={GLOBINS}") as running:
        yield running
