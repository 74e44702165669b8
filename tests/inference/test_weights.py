"""Getting the weights, from a folder and from a local HTTP server."""

import http.server
import io
import shutil
import socket
import subprocess
import sys
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from foldlink.core.errors import DownloadError, WeightsError
from foldlink.core.progress import Progress
from foldlink.core.settings import Settings
from foldlink_inference import release
from foldlink_inference.architecture import variable_names
from foldlink_inference.model import digest_of
from foldlink_inference.weights import load_model
from tests.support import PEPTIDE, foldlink, shared


def pack(files, mode="w:bz2"):
    buffer = io.BytesIO()
    with tarfile.open(
        fileobj=buffer, mode=mode, **({"compresslevel": 1} if ":" in mode else {})
    ) as tar:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def as_released(folder):
    return {f"model2019_07/{path.name}": path.read_bytes() for path in folder.iterdir()}


@pytest.fixture(scope="module")
def archive(weights):
    return pack(as_released(weights) | {"../escaped": b"x", "model2019_07/model.xaa.meta": b"x"})


@pytest.fixture
def host():
    """An HTTP server that sends `body`, and claims `length` bytes unless that is None."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests += 1
            self.send_response(server.status)
            if server.length is not None:
                self.send_header("Content-Length", str(server.length))
            self.end_headers()
            self.wfile.write(server.body)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.status, server.length, server.body, server.requests = 200, None, b"", 0
        server.url = f"http://127.0.0.1:{server.server_port}/model2019_07.tar.bz2"
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield server
        server.shutdown()


def cached(home):
    return sorted(path.name for path in (home / "weights").iterdir() if path.name != "lock")


def test_two_first_users_download_and_export_once(host, archive, tmp_path):
    host.body, host.length = archive, len(archive)
    settings, seen = Settings(home=tmp_path, weights_url=host.url), []
    progress = Progress(lambda activity, fraction: seen.append((activity, fraction)))

    with ThreadPoolExecutor() as pool:
        first, second = pool.map(lambda _: load_model(settings, progress), range(2))

    assert [digest_of(networks) for _, networks in (first, second)] == [release.DIGEST] * 2
    assert host.requests == 1
    assert ("downloading the weights", 1.0) in seen
    assert seen.count(("converting the weights, once", 0.0)) == 1
    assert cached(tmp_path) == ["model2019_07"]
    assert not list(tmp_path.rglob("escaped"))


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("cut short", "cut short"),
        ("cut short without a length", "cannot be unpacked"),
        ("missing", "status 404"),
        ("a login page", "cannot be unpacked"),
        ("another archive", "has no model.xaa.index"),
    ],
)
def test_a_failed_download_names_the_address_and_caches_nothing(
    host, archive, tmp_path, fault, cause
):
    host.status, host.length, host.body = {
        "cut short": (200, len(archive), archive[:500_000]),
        "cut short without a length": (200, None, archive[:500_000]),
        "missing": (404, 0, b""),
        "a login page": (200, None, b"<html>Sign in</html>"),
        "another archive": (200, None, pack({"README": b"x"})),
    }[fault]

    with pytest.raises(DownloadError, match=f"{host.url}: .*{cause}.*--weights"):
        load_model(Settings(home=tmp_path, weights_url=host.url), Progress())

    assert cached(tmp_path) == []


def test_other_trained_weights_are_refused_from_the_download(host, weights, tmp_path):
    files = as_released(weights)
    for part in ("index", "data-00000-of-00001"):
        files[f"model2019_07/model.xae.{part}"] = files[f"model2019_07/model.xaa.{part}"]
    host.body = pack(files, "w")

    with pytest.raises(DownloadError, match=f"not the authors' release.*{release.DIGEST}"):
        load_model(Settings(home=tmp_path, weights_url=host.url), Progress())

    assert cached(tmp_path) == []


def test_a_damaged_folder_is_refused_even_when_the_cache_is_full(weights, tmp_path):
    load_model(Settings(weights=weights), Progress())
    folder = shutil.copytree(weights, tmp_path / "model2019_07")
    with (folder / "model.xac.data-00000-of-00001").open("r+b") as file:
        file.write(b"damage")

    with pytest.raises(WeightsError, match=r"model\.xac is damaged"):
        load_model(Settings(weights=tmp_path), Progress())


def test_a_damaged_cache_is_rebuilt_and_a_damaged_model_folder_refused(weights, home, tmp_path):
    done = foldlink("weights", "--weights", weights, "-o", tmp_path / "model")
    assert release.DIGEST in done.stdout
    for folder in (home / "weights/model2019_07", tmp_path / "model"):
        shutil.copy(folder / "network_1.npz", folder / "network_3.npz")

    assert digest_of(load_model(Settings(weights=weights), Progress())[1]) == release.DIGEST
    with pytest.raises(WeightsError, match="do not have the digest in its manifest"):
        load_model(Settings(weights=tmp_path / "model"), Progress())


def test_the_authors_checkpoint_indexes_hold_every_variable_that_is_read():
    listing = (
        "import sys, tensorflow as tf\n"
        "print(*tf.train.load_checkpoint(sys.argv[1]).get_variable_to_shape_map())"
    )
    prefix = shared("network/model.xaa.index").with_suffix("")

    names = subprocess.check_output([sys.executable, "-c", listing, prefix], text=True).split()

    assert len(variable_names()) == 502
    assert set(variable_names()) < set(names)


def test_the_command_reports_an_unreachable_address(tmp_path):
    (tmp_path / "q.a3m").write_text(f">q\n{PEPTIDE}\n")
    with socket.socket() as bound:  # Bound but not listening, so connections are refused.
        bound.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{bound.getsockname()[1]}/model2019_07.tar.bz2"

        done = foldlink(
            "predict",
            "q.a3m",
            "-o",
            "out",
            cwd=tmp_path,
            FOLDLINK_HOME="home",
            FOLDLINK_WEIGHTS_URL=url,
        )

    assert done.returncode == 1
    (message,) = done.stderr.splitlines()
    assert url in message
    assert "--weights" in message
    assert not (tmp_path / "out").exists()


def test_telemetry_is_off_before_the_runtime_loads(monkeypatch):
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "0")
    probe = (
        "import os, sys\n"
        "def watch(event, arguments):\n"
        "    if event == 'import' and arguments[0] == 'onnxruntime':\n"
        "        print(os.environ['ORT_DISABLE_TELEMETRY'], flush=True)\n"
        "        os._exit(0)\n"
        "sys.addaudithook(watch)\n"
        "import foldlink_inference.servicer"
    )

    assert subprocess.check_output([sys.executable, "-c", probe], text=True) == "1\n"
