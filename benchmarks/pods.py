"""What a new pod's first job costs beside its next ones, in the images of `make test-containers`.

The trial overlay's pods get a chain and a dimer three times, with another residue and another seed.
It needs root.
"""

import os
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from benchmarks.common import weights
from foldlink import Client
from foldlink.core.settings import SERVICES
from tests.containers import images
from tests.containers.deployments import Kubernetes, cleared, converted
from tests.support import EXAMPLE, LINKS, STRUCTURES, text_file


def measure(site: Kubernetes, folder: Path) -> None:
    def spent() -> list[float]:
        """CPU seconds of each container, with those of any program that its server has run."""
        stats = (site.containers[name].shell("cat /proc/1/stat").split() for name in SERVICES)
        return [sum(map(int, stat[13:17])) / os.sysconf("SC_CLK_TCK") for stat in stats]

    ready = []
    for name in SERVICES:
        started = time.monotonic()
        site.replace(name)
        ready.append(time.monotonic() - started)
    letters = "".join((EXAMPLE / "haemoglobin.fasta").read_text().split(">")[1].split("\n")[1:])
    os.environ["FOLDLINK_TLS_CA"], totals = str(site.secrets / "ca.crt"), [spent()]
    with Client(site.address, token=(site.secrets / "user-token").read_text()) as client:
        for seed, last in enumerate("AGS"):
            chain = text_file("q.fa", f">q\n{letters}{last}\n")
            client.predict([chain], database="mmseqs2", effort="fast", output=folder / last)
            client.assemble(STRUCTURES, crosslinks=LINKS, seed=seed, output=folder / str(seed))
            totals.append(spent())
    for name, wait, costs in zip(SERVICES, ready, np.diff(totals, axis=0).T, strict=True):
        each = ", ".join(f"{cost:.2f}" for cost in costs)
        print(
            f"{name}: replaced in {wait:.0f} s; jobs of {each} CPU s;"
            f" the first is {costs[0] / costs[1]:.2f} × the second"
        )


def main() -> None:
    if sys.argv[1:] != ["apart"]:
        weights()  # They may have to be fetched, which needs the network.
        sys.exit(images.run_apart([sys.executable, "-m", "benchmarks.pods", "apart"]))
    with tempfile.TemporaryDirectory() as name, cleared(), ExitStack() as held:
        site = Kubernetes(folder := Path(name), held, converted(weights(), folder))
        site.start()
        measure(site, folder)


if __name__ == "__main__":
    main()
