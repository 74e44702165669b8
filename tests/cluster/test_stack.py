"""The trial overlay's containers, each with only its image's packages, under a real Prometheus."""

import functools
import json
import math
import shutil
import subprocess
import time
from contextlib import ExitStack, contextmanager

import pytest
import requests
import yaml

from foldlink import Client, InputError
from foldlink.client import transfer
from foldlink.core.settings import TIERS, Settings
from foldlink.formats.database import find_database, register
from foldlink.formats.files import InputFile
from foldlink.v1 import folding_pb2
from foldlink.v1.folding_pb2_grpc import FoldingServiceStub
from foldlink.wire.channels import Endpoint
from tests.backends import Names
from tests.cluster.pods import Node, render
from tests.logs import kept_log
from tests.support import (
    GLOBINS,
    HEADER,
    PEPTIDE,
    ROOT,
    free_port,
    inline,
    program,
    side_by_side,
    text_file,
    until,
)

IPS = {name: f"127.0.1.{k}" for k, name in enumerate(("gateway", "second", *TIERS), start=1)}


@pytest.fixture(scope="module")
def node(tmp_path_factory, secrets, postgres, s3, weights):
    folder = tmp_path_factory.mktemp("node")
    names = Names(folder / "hosts")
    names.set({name: [ip] for name, ip in IPS.items()})
    database = postgres.new_database().partition("@")[2]
    node = Node(
        folder,
        secrets,
        names.variables,
        {"postgres/foldlink": database, "s3:8333": f"127.0.0.1:{s3.port}"},
    )
    objects = render("overlays/trial")
    with node.run(objects, ("Job", "weights"), "127.0.1.100", FOLDLINK_WEIGHTS=weights) as job:
        for name in ("gateway", *TIERS):
            node.image(
                objects["Deployment", name]["spec"]["template"]["spec"]["containers"][0]["image"]
            )
        assert job.wait(300) == 0, job.log.read_text()
    register(folder / "databases", find_database(GLOBINS).model_copy(update={"name": "globins"}))
    return node


@contextmanager
def prometheus(folder):
    """Run it with the deployment's settings, but with fixed targets and a quicker pace."""
    settings = yaml.safe_load((ROOT / "deploy/monitoring/prometheus.yaml").read_text())
    (job,) = settings["scrape_configs"]
    port = job.pop("dns_sd_configs")[0]["port"]
    job |= {
        "scrape_interval": "1s",
        "static_configs": [{"targets": [f"{ip}:{port}" for ip in IPS.values()]}],
    }
    (folder / "prometheus.yml").write_text(yaml.safe_dump(settings))
    shutil.copy(ROOT / "deploy/monitoring/alerts.yaml", folder)
    address, started = f"127.0.0.1:{free_port()}", time.time()
    command = [program("prometheus"), "--config.file=prometheus.yml", "--storage.tsdb.path=data"]

    def query(expression, history=False):
        span = {"start": started, "end": time.time(), "step": 1} if history else {}
        given = {"query": expression.replace("$__rate_interval", "1m"), **span}
        try:
            answer = requests.get(
                f"http://{address}/api/v1/query{'_range' * history}", given, timeout=30
            )
        except requests.ConnectionError:
            return []
        found = answer.json()["data"]["result"] if answer.status_code != 503 else []
        points = (point for series in found for point in series.get("values") or [series["value"]])
        return [float(value) for _, value in points if math.isfinite(float(value))]

    with (
        kept_log("Prometheus") as log,
        subprocess.Popen(
            [*command, f"--web.listen-address={address}"], cwd=folder, stderr=log
        ) as process,
    ):
        try:
            yield query
        finally:
            process.kill()


def test_a_batch_wakes_every_tier_from_zero_and_fills_the_dashboard(
    node, secrets, tmp_path, monkeypatch
):
    objects, token = render("overlays/trial"), (secrets / "user-token").read_text()
    triggers = {
        t: objects["ScaledObject", t]["spec"]["triggers"][0]["metadata"]["query"] for t in TIERS
    }
    monkeypatch.setenv("FOLDLINK_TLS_CA", str(secrets / "ca.crt"))
    (tmp_path / "links.csv").write_text(HEADER + "one,7,two,9,DSS\none,16,two,14,DSS\n")
    pair = [text_file("two.fa", f">one\n{PEPTIDE}\n>two\n{PEPTIDE[2:]}\n")]
    options = {
        "database": "globins",
        "crosslinks": tmp_path / "links.csv",
        "effort": "fast",
        "models": 1,
    }

    def pod(name):
        return node.run(objects, ("Deployment", name.replace("second", "gateway")), IPS[name])

    def reads(tier, value):
        until(lambda: query(triggers[tier]) == [value], pause=0.2)

    with ExitStack() as held:
        query = held.enter_context(prometheus(tmp_path))
        pods = held.enter_context(side_by_side(pod("gateway"), pod("second")))
        forwarded = held.enter_context(node.forward(IPS["gateway"]))
        client = held.enter_context(Client(forwarded, token=token))
        until(lambda: query("count(foldlink_jobs{state='queued'})") == [2])
        for tier in TIERS:
            reads(tier, 0)

        job = client.submit(pair, **options).name
        batch = held.enter_context(
            node.run(render("examples/batch"), ("Job", "example-batch"), "127.0.1.101")
        )
        # Two gateways report each call, and the triggers count it once.
        for tier, calls in (("msa", 2), ("inference", 4), ("folding", 4), ("assembly", 1)):
            reads(tier, calls)
            pods.append(held.enter_context(pod(tier)))
        assert batch.wait(120) == 0, batch.log.read_text()
        assert client.wait(job).models[0].met_links == 2
        assert all(
            stage.cached for stage in client.wait(client.submit(pair, **options).name).stages
        )
        for times in (1, 2):  # A rate needs two scrapes.
            with pytest.raises(InputError):
                client.submit(pair)
            with pytest.raises(InputError, match="not a readable"):
                client.predict(
                    [text_file("q.fa", f">q\n{PEPTIDE}")], geometry=GLOBINS, output=tmp_path / "x"
                )
            failed = "sum(foldlink_jobs_ended_total{state='failed'})"
            until(lambda failed=failed, times=times: query(failed) == [times], pause=0.2)
        for tier in TIERS:
            reads(tier, 0)

        chains, folding = (
            node.folder / "results/designs/6MRR_A/chains",
            held.enter_context(node.forward(IPS["folding"])),
        )
        with Endpoint(folding, Settings(token=token)).open() as channel:
            geometry = transfer.upload(channel, InputFile.load(chains / "6MRR_A.npz"))
            request = folding_pb2.FoldDecoysRequest(
                geometry=geometry, sequence=inline(chains / "6MRR_A.a3m"), count=1000
            )
            direct = FoldingServiceStub(channel).FoldDecoys(request)
            reads("folding", 1)
            direct.cancel()

        dashboard = json.loads(objects["ConfigMap", "foldlink-dashboard"]["data"]["foldlink.json"])
        queries = [
            target["expr"] for panel in dashboard["panels"] for target in panel.get("targets", ())
        ]
        assert len(queries) >= 20
        for expression in queries:
            until(functools.partial(query, expression, history=True), pause=0.2)
        for ip in (IPS["gateway"], IPS["inference"]):
            text = requests.get(f"http://{ip}:9090/metrics", timeout=30).text
            subprocess.run(["promtool", "check", "metrics"], input=text, text=True, check=True)
        for process in pods:
            process.terminate()
        assert [process.wait(60) for process in pods] == [0] * 6
        logs = [process.log.read_text() for process in pods]
        assert all(job[5:] in text for text in logs[2:])
        assert not [text for text in logs if "raceback" in text]


def test_productions_gateway_starts_and_its_inference_refuses_to_without_a_gpu(node, s3):
    objects, local = render("overlays/production"), s3.variables()

    with node.run(objects, ("Deployment", "gateway"), "127.0.1.11", **local) as gateway:
        assert gateway.poll() is None
    with (
        pytest.raises(AssertionError, match="CUDA cannot be used"),
        node.run(
            objects, ("Deployment", "inference"), "127.0.1.12", "foldlink-inference-cpu", **local
        ),
    ):
        pass
