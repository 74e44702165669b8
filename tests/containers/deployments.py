"""The two ways to deploy, each started as the manual says, as far as podman can follow."""

import copy
import os
import shutil
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import yaml

from foldlink.core.settings import SERVICES, TIERS
from tests.backends import cable_to, make_secrets
from tests.cluster.pods import render, secret_files
from tests.containers.images import SERVERS
from tests.containers.podman import Container, podman, remove_all
from tests.logs import keep, kept_log
from tests.support import GLOBINS, ROOT, foldlink, until

_GLOBINS = f"--volume={GLOBINS.parent}:/data:ro"
PROGRAMS = "mmseqs2", "hhblits"  # Each gets a database of its own name.


def _adding(program):
    return "database", "add", program, f"/data/{GLOBINS.name}", "--version=1", f"--index={program}"


class Weights(NamedTuple):
    """What the Job `weights` is given in place of its download, and the image that it runs."""

    folder: Path
    image: str


def converted(checkpoints, folder):
    """Do without the training image: that of inference can check and copy converted weights."""
    done = foldlink("weights", "-o", folder / "model", FOLDLINK_WEIGHTS=checkpoints)
    assert done.returncode == 0, done.stderr
    return Weights(folder / "model", "foldlink-inference-cpu:0.1.0")


class Kubernetes:
    """The trial overlay's pods under `podman kube play`, with one replica of each."""

    def __init__(self, folder, held, weights):
        self.secrets, self._weights = make_secrets(folder / "secrets"), weights
        self.objects = render("overlays/trial") | render("examples/batch")
        podman("network", "create", "cluster")
        self._cable = held.enter_context(cable_to(50051))
        self.address = f"127.0.0.1:{self._cable.server_address[1]}"  # As by `kubectl port-forward`.
        self.containers = {}

    def start(self):
        for name in ("postgres", "s3"):
            self.play("StatefulSet", name)
        self.play("Deployment", "prometheus")
        self._fill_volumes()
        for name in (*TIERS, "gateway"):
            self.play("Deployment", name)

    def replace(self, name):
        """Kill a pod, and start another, which has another address."""
        keep(f"the first {name}", self.containers[name].log())
        podman("pod", "rm", "--force", "--time=0", name)
        self.play("Deployment", name)

    def spec_of(self, kind, name):
        return copy.deepcopy(self.objects[kind, name]["spec"]["template"]["spec"])

    def play(self, kind, name, spec=None):
        """Start a workload's pod, and wait until it is ready."""
        spec = spec or self.spec_of(kind, name)
        (own,) = spec["containers"]
        own.pop("ports", None)  # To Kubernetes these are only names, but podman publishes them.
        probes = {key: own.pop(key) for key in list(own) if key.endswith("Probe")}
        for claim in self.objects[kind, name]["spec"].get("volumeClaimTemplates", ()):
            volume = claim["metadata"]["name"]
            claimed = {"claimName": f"{volume}-{name}"}
            spec["volumes"].append({"name": volume, "persistentVolumeClaim": claimed})
        self._give_secrets(spec)
        for volume in spec["volumes"]:
            if volume.pop("emptyDir", None) is not None:  # podman would share it among pods.
                volume["persistentVolumeClaim"] = {"claimName": uuid.uuid4().hex}
        # It is for the test to replace a pod that dies.
        pod = {"kind": "Pod", "metadata": {"name": name}, "spec": spec | {"restartPolicy": "Never"}}
        settings = [one for (its_kind, _), one in self.objects.items() if its_kind == "ConfigMap"]
        documents = [{"apiVersion": "v1"} | one for one in (*settings, pod)]
        services = [
            f"alias={service}"
            for (its_kind, service), one in self.objects.items()
            if its_kind == "Service" and one["spec"]["selector"] == {"app": name}
        ]
        network = f"cluster:{','.join(services)}" if services else "cluster"
        podman(
            "kube",
            "play",
            "--quiet",
            f"--network={network}",
            "-",
            given=yaml.safe_dump_all(documents),
        )
        self.containers[name] = container = Container(f"{name}-{own['name']}")
        start = probes.get("startupProbe", {"periodSeconds": 2, "failureThreshold": 90})
        for probe in probes.values():
            container.await_probe(probe, start["periodSeconds"] * start["failureThreshold"])
        if name == "gateway":
            self._cable.target = container.ip, 50051
        return container

    def _give_secrets(self, spec):
        """Do a kubelet's part, since podman knows neither a Secret's `items` nor `fsGroup`."""
        for variable in spec["containers"][0].get("env", ()):
            if source := variable.pop("valueFrom", None):
                variable["value"] = (self.secrets / source["secretKeyRef"]["key"]).read_text()
        for volume in spec["volumes"]:
            if secret := volume.pop("secret", None):
                folder = Path(tempfile.mkdtemp(dir=self.secrets.parent))
                folder.chmod(0o755)
                for key, name in secret_files(secret).items():
                    shutil.copy(self.secrets / key, folder / name)
                    os.chown(folder / name, 0, spec["securityContext"]["fsGroup"])
                    (folder / name).chmod(secret.get("defaultMode", 0o644))
                volume["hostPath"] = {"path": str(folder)}

    def _fill_volumes(self):
        spec = self.spec_of("Job", "weights")
        spec["volumes"].append({"name": "given", "hostPath": {"path": str(self._weights.folder)}})
        (own,) = spec["containers"]
        own["volumeMounts"].append({"name": "given", "mountPath": "/given", "readOnly": True})
        own |= {
            "image": self._weights.image,
            "env": [{"name": "FOLDLINK_WEIGHTS", "value": "/given"}],
        }
        job = self.play("Job", "weights", spec)
        assert job.exit_status() == 0, job.log()
        mounts = _GLOBINS, "--volume=databases:/databases", "--env=FOLDLINK_DATABASES=/databases"
        for program in PROGRAMS:
            podman(
                "run", "--rm", "--network=none", *mounts, "foldlink-msa:0.1.0", *_adding(program)
            )


class Compose:
    """deploy/compose.yaml under Docker's own Compose, which takes podman for its engine."""

    address = "127.0.0.1:50051"

    def __init__(self, folder, held, weights):
        self._folder = shutil.copytree(
            ROOT / "deploy", folder / "deploy", ignore=shutil.ignore_patterns("secrets")
        )
        self.secrets = make_secrets(self._folder / "secrets")
        images = {target.removesuffix("-cpu"): f"foldlink-{target}:0.1.0" for target in SERVERS}
        changes = {name: {"image": image} for name, image in images.items()}
        changes["weights"] = {
            "image": weights.image,
            "command": ["weights", "-o", "/weights/model"],
            "environment": {"FOLDLINK_WEIGHTS": "/given"},
            "volumes": [f"{weights.folder}:/given:ro"],
        }
        (self._folder / "compose.override.yaml").write_text(yaml.safe_dump({"services": changes}))
        log = held.enter_context(kept_log("podman's service"))
        command = ["podman", "system", "service", "--time=0", "unix:///run/engine.sock"]
        engine = held.enter_context(subprocess.Popen(command, stderr=log))
        held.callback(engine.terminate)
        until(lambda: os.access("/run/engine.sock", os.W_OK))
        names = (*SERVICES, "postgres", "s3", "prometheus")
        self.containers = {name: Container(f"foldlink-{name}-1") for name in names}

    def start(self):
        for program in PROGRAMS:
            self._compose("run", "--rm", _GLOBINS, "msa", *_adding(program))
        self._up(*self.containers)

    def replace(self, name):
        """Kill a container, and start another."""
        keep(f"the first {name}", self.containers[name].log())
        podman("rm", "--force", "--time=0", self.containers[name].name)
        self._up("--no-deps", name)

    def _up(self, *words):
        """podman leaves it to systemd to run health checks, so they are run from here."""
        command = self._command("up", "--detach", "--wait", "--no-build", "--pull=never", *words)
        with (
            kept_log("docker-compose up") as log,
            subprocess.Popen(command, cwd=self._folder, stdout=log, stderr=log) as up,
        ):

            def has_ended():
                for name in podman(
                    "ps", "--filter=health=starting", "--filter=health=unhealthy", "--quiet"
                ).split():
                    subprocess.run(["podman", "healthcheck", "run", name], capture_output=True)
                return up.poll() is not None

            try:
                until(has_ended, 300, pause=1)
            finally:
                up.kill()
        assert up.returncode == 0

    def _compose(self, *words):
        subprocess.run(
            self._command(*words), cwd=self._folder, stdin=subprocess.DEVNULL, check=True
        )

    def _command(self, *words):
        given = "--host=unix:///run/engine.sock", "--env-file=secrets/compose.env"
        return ["docker-compose", *given, *words]


@contextmanager
def cleared():
    """Leave no container before or after."""
    remove_all()
    try:
        yield
    finally:
        remove_all()
