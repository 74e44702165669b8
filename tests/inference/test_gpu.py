"""The CUDA path. `make test-gpu` runs these where there is a GPU."""

import shutil

import numpy as np
import pytest

from foldlink import Client, InputError
from foldlink.core.errors import OutOfMemoryError
from foldlink.core.progress import Progress
from foldlink_inference.algebra import InPlace
from foldlink_inference.devices import Cuda, Device
from foldlink_inference.ensemble import Ensemble
from foldlink_inference.features import Features
from foldlink_inference.probe import choose_device
from tests.inference.cases import largest_difference, random_codes
from tests.support import PEPTIDE, serving


def gpu(test):
    return pytest.mark.gpu(
        pytest.mark.skipif(not shutil.which("nvidia-smi"), reason="needs a GPU")(test)
    )


@pytest.fixture
def alignment(tmp_path):
    (tmp_path / "q.a3m").write_text(f">q\n{PEPTIDE}\n>hit\n-{PEPTIDE[1:]}\n")
    return tmp_path / "q.a3m"


def test_cuda_is_never_replaced_by_the_processor(alignment, weights, monkeypatch, tmp_path):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")

    with (
        Client(device="cuda", weights=weights) as client,
        pytest.raises(InputError, match="CUDA cannot be used"),
    ):
        client.geometry(alignment, output=tmp_path / "q.npz")


@gpu
@pytest.mark.parametrize("precision", ["float32", "float16"])
def test_the_gpu_passes_its_probe(precision):
    assert choose_device("cuda", 2, precision).name == "cuda"


@gpu
@pytest.mark.parametrize("rows", [1, 300, 1500])
def test_features_on_the_gpu_equal_the_processors(rows):
    device, codes = Cuda(2, "float32"), random_codes(rows, 40)

    found = device.to_host(Features(codes, device.algebra, Progress()).whole())

    assert np.abs(found - Features(codes, InPlace(), Progress()).whole()).max() < 1e-3


@gpu
@pytest.mark.parametrize(("form", "tolerance"), [("float32", 1e-3), ("float16", 0.02)])
def test_geometry_on_the_gpu_equals_the_processors(networks, form, tolerance):
    ensembles = [Ensemble(networks, device) for device in (Cuda(2, form), Device(2))]

    for length in (48, 61):
        found = (e.predict(random_codes(200, length), range(5), Progress()) for e in ensembles)
        assert largest_difference(*(each.geometry for each in found)) < tolerance


@gpu
def test_a_full_gpu_fails_one_call_and_the_server_goes_on(alignment, weights, tmp_path):
    import cupy

    (tmp_path / "long.a3m").write_text(f">q\n{PEPTIDE * 40}\n")
    with (
        serving(tmp_path, "inference", "--device", "cuda", "--weights", weights) as server,
        Client(server.address) as client,
    ):
        client.geometry(alignment, output=tmp_path / "q.npz")
        ballast = cupy.cuda.Memory(cupy.cuda.Device().mem_info[0] - 2**30)

        with pytest.raises(OutOfMemoryError, match="cuda device ran out of memory"):
            client.geometry(tmp_path / "long.a3m", output=tmp_path / "long.npz")

        del ballast
        assert client.geometry(alignment, output=tmp_path / "q.npz").provenance.device == "cuda"
        assert server.metric("foldlink_device_info", device="cuda") == 1
