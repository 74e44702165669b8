"""Running the containers of rendered manifests as plain processes, each on a loopback address."""

import functools
import os
import re
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import grpc
import yaml
from grpc_health.v1 import health_pb2, health_pb2_grpc

from tests.backends import cable_to
from tests.logs import kept_log
from tests.support import ROOT, program, until

K8S = ROOT / "deploy/k8s"


@functools.cache
def render(folder):
    """Return a kustomization's objects, by kind and name."""
    text = subprocess.check_output([program("kubectl"), "kustomize", K8S / folder], text=True)
    return {(item["kind"], item["metadata"]["name"]): item for item in yaml.safe_load_all(text)}


def dockerfile_group(image):
    """Return the dependency group that the Dockerfile installs in an image."""
    target = image.removeprefix("foldlink-").partition(":")[0]
    stage = re.search(
        rf"AS {target}-packages\nRUN .* --group (\S+)", (ROOT / "deploy/Dockerfile").read_text()
    )
    return stage[1]


def secret_files(secret):
    """Return the name of each key's file in the volume of a Secret. Only TLS's is mounted whole."""
    chosen = {item["key"]: item["path"] for item in secret.get("items", ())}
    return chosen or {name: name for name in ("ca.crt", "tls.crt", "tls.key")}


class Node:
    """`secrets` has a file for each key of a Secret. `edits` point addresses at this machine's."""

    def __init__(self, folder, secrets, variables, edits):
        self.folder, self.secrets, self.variables, self.edits = folder, secrets, variables, edits

    def image(self, name):
        """Install an image's packages alone. Editable, so that compiled kernels are shared."""
        group = dockerfile_group(name)
        if not (venv := self.folder / "images" / group).exists():
            uv, into = [sys.executable, "-m", "uv", "--quiet"], ["--python", venv]
            for words in (
                ["venv", "--python", sys.executable, venv],
                ["pip", "install", *into, "--constraint", "requirements.txt", "--group", group],
                ["pip", "install", *into, "--no-deps", "--editable", "."],
            ):
                subprocess.run([*uv, *words], cwd=ROOT, check=True)
        return venv

    @contextmanager
    def run(self, objects, key, ip, image=None, **more):
        pod = objects[key]["spec"]["template"]["spec"]
        (container,) = pod["containers"]
        volumes = {volume["name"]: volume for volume in pod["volumes"]}
        mounts = {
            mount["mountPath"]: self._volume(objects, volumes[mount["name"]], ip)
            for mount in container["volumeMounts"]
        }

        def local(text):
            text = re.sub(
                "|".join(rf"(?<![\w/]){path}\b" for path in mounts),
                lambda m: str(mounts[m[0]]),
                text,
            )
            for old, new in {"0.0.0.0": ip, **self.edits}.items():
                text = text.replace(old, new)
            return text

        variables = {}
        for source in container.get("envFrom", ()):
            variables |= objects["ConfigMap", source["configMapRef"]["name"]]["data"]
        for entry in container.get("env", ()):
            secret = entry.get("valueFrom", {}).get("secretKeyRef")
            variables[entry["name"]] = (
                (self.secrets / secret["key"]).read_text() if secret else entry["value"]
            )
        variables = {name: local(value) for name, value in variables.items()}
        variables |= {"PATH": f"{self.image(image or container['image'])}/bin:{os.defpath}"}
        variables |= {"HOME": mounts["/tmp"], "ORT_DISABLE_TELEMETRY": 1, **self.variables, **more}
        variables = {name: str(value) for name, value in variables.items()}
        for first in pod.get("initContainers", ()):
            subprocess.run(
                list(map(local, first["command"])), env=variables, check=True, timeout=60
            )
        with kept_log(f"pod {key[1]} at {ip}") as log:
            command = list(map(local, container["command"]))
            with subprocess.Popen(
                command, env=variables, stdout=log, stderr=log, cwd=mounts["/tmp"]
            ) as process:
                process.log = Path(log.name)
                try:
                    for kind in ("startupProbe", "readinessProbe", "livenessProbe"):
                        if kind in container:
                            until(
                                functools.partial(
                                    _probe, process, ip, container[kind]["grpc"]["port"]
                                ),
                                seconds=900,  # A fresh clone's pod first compiles its loops.
                            )
                    yield process
                finally:
                    process.kill()

    @contextmanager
    def forward(self, ip):
        """As `kubectl port-forward` does: the certificate names localhost, and no pod's address."""
        with cable_to(50051, ip) as cable:
            yield f"127.0.0.1:{cable.server_address[1]}"

    def _volume(self, objects, volume, ip):
        if claim := volume.get("persistentVolumeClaim"):
            folder = self.folder / claim["claimName"]
        else:
            folder = self.folder / ip / volume["name"]
        folder.mkdir(parents=True, exist_ok=True)
        if secret := volume.get("secret"):
            for key, name in secret_files(secret).items():
                (folder / name).write_bytes((self.secrets / key).read_bytes())
        if config := volume.get("configMap"):
            for name, text in objects["ConfigMap", config["name"]]["data"].items():
                (folder / name).write_text(text)
        return folder


def _probe(process, ip, port):
    assert process.poll() is None, process.log.read_text()
    return is_serving(ip, port)


def is_serving(ip, port):
    """Ask as the kubelet does: in the clear, for the server as a whole."""
    options = [("grpc.use_local_subchannel_pool", 1)]
    with grpc.insecure_channel(f"{ip}:{port}", options) as channel, suppress(grpc.RpcError):
        answer = health_pb2_grpc.HealthStub(channel).Check(
            health_pb2.HealthCheckRequest(), timeout=5
        )
        return answer.status == health_pb2.HealthCheckResponse.SERVING
