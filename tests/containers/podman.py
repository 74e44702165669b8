"""Containers as podman runs them, and the probes that a kubelet would make."""

import json
import subprocess
from contextlib import suppress
from dataclasses import dataclass

import requests

from tests.cluster.pods import is_serving
from tests.logs import keep
from tests.support import metric_at, until


def podman(*words, given=None):
    """Run podman, with any text `given` as its input, and return what it prints."""
    done = subprocess.run(["podman", *map(str, words)], input=given, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def remove_all():
    """Delete every container with its volumes, and keep their logs for any failure's report."""
    keep_logs()
    podman("pod", "rm", "--all", "--force", "--time=0")
    podman("rm", "--all", "--force", "--time=0")
    podman("volume", "rm", "--all", "--force")
    podman("network", "prune", "--force")


def keep_logs():
    for name in podman("ps", "--all", "--format={{.Names}}").split():
        keep(f"container {name}", Container(name).log())


@dataclass(frozen=True)
class Container:
    name: str

    def inspect(self):
        return json.loads(podman("container", "inspect", self.name))[0]

    @property
    def ip(self):
        (network,) = self.inspect()["NetworkSettings"]["Networks"].values()
        return network["IPAddress"]

    def shell(self, script):
        """Run a script in it, as its own user."""
        return podman("exec", self.name, "sh", "-c", script)

    def log(self):
        command = ["podman", "logs", self.name]
        return subprocess.run(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        ).stdout

    def exit_status(self):
        return int(podman("wait", self.name))

    def await_probe(self, probe, seconds):
        """Wait until a Kubernetes probe passes."""

        def passes():
            assert self.inspect()["State"]["Running"], self.log()
            if "grpc" in probe:
                return is_serving(self.ip, probe["grpc"]["port"])
            if "exec" in probe:
                command = ["podman", "exec", self.name, *probe["exec"]["command"]]
                return not subprocess.run(command, capture_output=True).returncode
            target = probe.get("httpGet") or probe["tcpSocket"]
            with suppress(requests.ConnectionError):
                url = f"http://{self.ip}:{target['port']}{target.get('path', '')}"
                return requests.get(url, timeout=30).ok or "tcpSocket" in probe

        until(passes, seconds, pause=0.5)

    def metric(self, name):
        return metric_at(f"http://{self.ip}:9090/metrics", name)
