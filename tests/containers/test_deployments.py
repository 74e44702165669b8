"""The real images, confined as their manifests say, with jobs sent through them over TLS."""

import os
from pathlib import Path

import pytest
import requests

from foldlink.core.settings import SERVICES, TIERS
from foldlink.formats.coordinates import read_structure
from foldlink.formats.files import InputFile
from foldlink.formats.mrc import write_em_map
from foldlink.runtime.kernels import LEVELS
from scripts.simulated_maps import simulate_map
from tests.containers.deployments import PROGRAMS, Kubernetes
from tests.containers.podman import podman
from tests.screen.cases import write_grid_study
from tests.support import LINKS, PEPTIDE, STRUCTURES, await_stage, text_file, until

QUICK = {"effort": "fast", "models": 2}
_WHAT_A_SERVER_SEES = (
    "from foldlink.core import machine, settings; given = settings.load_settings(); "
    "print(machine.memory_bytes(given), given.threads)"
)
only_kubernetes = pytest.mark.parametrize("site", [Kubernetes], ids=["kubernetes"], indirect=True)


def test_no_server_is_root_or_can_write_to_its_image(site):
    for container in (site.containers[name] for name in SERVICES):
        status = dict(
            line.split(":\t") for line in container.shell("cat /proc/1/status").split("\n")
        )

        assert status["Uid"].split() == ["10001"] * 4
        assert (int(status["CapBnd"], 16), status["NoNewPrivs"]) == (0, "1")
        assert container.shell("awk '$2 == \"/\" {print $4}' /proc/mounts").startswith("ro,")


def test_every_kind_of_job_runs_on_the_loops_that_the_images_hold(site, client, tmp_path):
    query = [text_file("q.fa", f">q\n{PEPTIDE}\n")]
    chains = [
        client.predict(query, database=name, output=tmp_path / name, **QUICK) for name in PROGRAMS
    ]
    dimer = client.assemble(STRUCTURES, crosslinks=LINKS, output=tmp_path / "dimer", **QUICK)
    shown = simulate_map(read_structure(InputFile.load(dimer.folder / "model_1.cif")), 15.0)
    in_map = client.assemble(
        STRUCTURES,
        crosslinks=LINKS,
        em_map=InputFile("dimer.mrc", write_em_map(shown)),
        resolution=15,
        output=tmp_path / "map",
        **QUICK,
    )
    improvised = client.assemble(
        STRUCTURES, crosslinks=LINKS, method="improvised", output=tmp_path / "improvised", **QUICK
    )
    screen = client.screen(**write_grid_study(tmp_path), output=tmp_path / "screen")

    for chain in chains:
        assert max(alignment.rows for alignment in chain.subunits[0].alignments) > 30
    assert in_map.assessment.em_map.correlation > 0.8
    assert improvised.models[0].met_links > 0
    assert len(screen.pairs) == 9
    for tier in TIERS:
        count = "find {} -name '*.nbc' | wc -l".format
        level = site.containers[tier].shell("ls $FOLDLINK_HOME/server/kernels")
        held = site.containers[tier].shell(count(f"$FOLDLINK_KERNELS/{level}"))
        assert site.containers[tier].shell(count("/tmp")) == held != "0"


@pytest.mark.parametrize("name", ["assembly", "gateway"])
def test_a_job_outlives_the_container_that_was_at_work_on_it(site, client, name):
    options = {"crosslinks": LINKS, "copies": {"HBA": 2, "HBB": 2}, "seed": len(name), "models": 1}
    lost = site.containers["gateway"].metric("foldlink_retries_total")
    job = client.submit(STRUCTURES, **options).name
    await_stage(client, job, "assembly")

    site.replace(name)

    assert len(client.wait(job).subunits) == 4
    if name == "assembly":
        assert site.containers["gateway"].metric("foldlink_retries_total") == lost + 1


@pytest.mark.every_image
@only_kubernetes
def test_each_tier_holds_its_loops_for_every_level_of_processor(site):
    for tier in TIERS:
        assert site.containers[tier].shell("ls $FOLDLINK_KERNELS").split() == list(LEVELS)


@only_kubernetes
def test_each_pod_has_the_memory_and_cores_of_its_manifest(site):
    for name in SERVICES:
        limits = site.spec_of("Deployment", name)["containers"][0]["resources"]["limits"]
        seen = site.containers[name].shell(f"python -c '{_WHAT_A_SERVER_SEES}'").split()

        assert int(seen[0]) == int(limits["memory"].removesuffix("Gi")) << 30
        assert int(seen[1]) <= int(limits.get("cpu", os.cpu_count()))


@only_kubernetes
def test_the_example_batch_runs_as_a_job(site):
    batch = site.play("Job", "example-batch")

    assert batch.exit_status() == 0
    results = Path(podman("volume", "inspect", "--format={{.Mountpoint}}", "results"))
    assert len(list(results.glob("designs/*/model_1.cif"))) == 2


@pytest.mark.every_image
@only_kubernetes
def test_the_gpus_image_refuses_to_start_without_a_gpu_but_can_use_the_cpu(site):
    def play(device):
        spec = site.spec_of("Deployment", "inference")
        (own,) = spec["containers"]
        own["image"] = "foldlink-inference:0.1.0"
        next(one for one in own["env"] if one["name"] == "FOLDLINK_DEVICE")["value"] = device
        podman("pod", "rm", "--force", "--time=0", "inference")
        return site.play("Deployment", "inference", spec)

    with pytest.raises(AssertionError, match="CUDA cannot be used"):
        play("cuda")
    assert play("auto").metric("foldlink_slots") == 1


def test_prometheus_finds_every_server_by_its_name(site):
    def count_up():
        url = f"http://{site.containers['prometheus'].ip}:9090/api/v1/query"
        found = requests.get(url, {"query": "sum(up)"}, timeout=30).json()["data"]["result"]
        return [series["value"][1] for series in found]

    until(lambda: count_up() == [str(len(SERVICES))], pause=1)


def test_no_server_logs_a_traceback(site):
    assert not [name for name in SERVICES if "raceback" in site.containers[name].log()]
