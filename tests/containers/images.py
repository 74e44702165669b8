"""Building the images with buildah, with none pulled, in a store of their own under .cache."""

import json
import os
import resource
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.support import ROOT

STORE = ROOT / ".cache/containers"
SERVERS = "gateway", "msa", "inference-cpu", "folding", "assembly"
LARGE = "training", "inference"
_BASE = "docker.io/library/python:3.11-slim-bookworm"
_STAND_INS = {
    "postgres": "docker.io/library/postgres:17",
    "s3": "docker.io/chrislusf/seaweedfs:4.18",
    "prometheus": "docker.io/prom/prometheus:v3.5.0",
}
_CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"
_BUILDAH = "unshare", "--mount", "buildah"  # So that not even a failed build leaves a mount.
_HERE = Path(__file__).parent


def use_store(running):
    """Point podman and buildah at the store, and at a folder for the state of what is `running`."""
    STORE.mkdir(parents=True, exist_ok=True)
    storage = f'[storage]\ndriver = "overlay"\ngraphroot = "{STORE}/graph"\nrunroot = "{running}"\n'
    # With these, neither needs systemd.
    engine = (
        f'[containers]\ndefault_ulimits = {json.dumps(_limits())}\nlog_driver = "k8s-file"\n'
        '[engine]\nruntime = "runc"\ncgroup_manager = "cgroupfs"\nevents_logger = "file"\n'
        '[network]\nnetwork_backend = "netavark"\nnetwork_config_dir = "/run/networks"\n'
    )
    for variable, text in (("CONTAINERS_STORAGE_CONF", storage), ("CONTAINERS_CONF", engine)):
        (path := STORE / variable.lower()).write_text(text)
        os.environ[variable] = str(path)


def build(targets, levels=""):
    """Build the stand-ins, and some of the Dockerfile's targets for some levels of processor."""
    if _BASE not in sizes():
        _make_base()
    with tempfile.TemporaryDirectory() as context:
        for path in (*map(shutil.which, ("weed", "prometheus")), _HERE / "start-postgres.sh"):
            shutil.copy(path, context)
        for target, name in _STAND_INS.items():
            _build(_HERE / "stand-ins.Dockerfile", target, name, context)
    for target in targets:
        name = f"docker.io/library/foldlink-{target}:0.1.0"
        _build(ROOT / "deploy/Dockerfile", target, name, f"--build-arg=LEVELS={levels}", ROOT)


def run_apart(command):
    """Run a command that starts containers, and return its exit status.

    It gets a network, mounts and processes of its own. So its bridges, firewall rules and
    containers change nothing on the machine, reach nothing outside, and end with it.
    """
    use_store("/run/containers/storage")
    apart = "unshare", "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"
    # The shell stays, as the first process, to reap what podman leaves behind.
    script = 'mount -t tmpfs none /run && ip link set lo up && "$@"; exit $?'
    return subprocess.call([*apart, "bash", "-c", script, "-", *command])


def sizes():
    """Return each image's size, as buildah words it, by its name."""
    listed = json.loads(_buildah("images", "--json")) or []
    return {name: image["size"] for image in listed for name in image["names"] or ()}


def _make_base():
    """Debian with its own Python stands in for the Dockerfile's base image."""
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder, "root")
        wanted = "--include=ca-certificates,python3-pip,python3-venv,python-is-python3"
        subprocess.run(["debootstrap", "--variant=minbase", wanted, "bookworm", root], check=True)
        for unwanted in ("usr/lib/python3*/EXTERNALLY-MANAGED", "var/cache/apt/archives/*.deb"):
            for path in root.glob(unwanted):
                path.unlink()
        draft = _buildah("from", "scratch")
        _buildah("copy", draft, root, "/")
    variables = [
        "PATH=/usr/local/bin:/usr/sbin:/usr/bin",
        # A package mirror may have a certificate that only this machine trusts.
        *(f"{name}={_CERTIFICATES}" for name in ("SSL_CERT_FILE", "PIP_CERT")),
    ]
    _buildah("config", *(f"--env={variable}" for variable in variables), draft)
    _buildah("commit", "--rm", draft, _BASE)


def _build(file, target, name, *more):
    command = [*_BUILDAH, "build", "--layers", "--pull-never", "--network=host", f"--file={file}"]
    command += [f"--ulimit={limit}" for limit in _limits()]
    command += [f"--volume={_CERTIFICATES}:{_CERTIFICATES}:ro", f"--target={target}"]
    subprocess.run([*command, f"--tag={name}", *more], check=True)


def _limits():
    """The defaults are higher than a process may ask for on some machines."""
    files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    return [f"nofile={files}:{files}", "nproc=4096:4096"]


def _buildah(*words):
    return subprocess.check_output([*_BUILDAH, *words], text=True).strip()
