"""CPU time to fold T1001 to five relaxed models, against the PyTorch port's for geometry alone.

Foldlink's time is that of all its processes during one job, with the servers started and the kernel
compiled. The port's leaves out its start-up and imports too.
"""

import subprocess
import tempfile
from pathlib import Path

import psutil

from benchmarks.common import environment, weights
from foldlink import Client
from foldlink.formats.files import InputFile
from scripts.reference_data import DATA

PORT = """
import sys, time
from tr_rosetta_pytorch.cli import get_ensembled_predictions
started = time.process_time()
get_ensembled_predictions(*sys.argv[1:])
print(time.process_time() - started)
"""


def family_seconds() -> float:
    family = [psutil.Process(), *psutil.Process().children(recursive=True)]
    return sum(sum(process.cpu_times()[:2]) for process in family)


def main() -> None:
    python = environment("port", "torch==2.13.0", "tr-rosetta-pytorch==0.0.3", "numpy")
    case = DATA / "fold/T1001"
    with Client(weights=weights()) as client, tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        alignment, geometry = scratch / "T1001.a3m", scratch / "T1001.npz"
        alignment.write_text(InputFile.load(case / "msa.a3m.gz").text)
        printed = subprocess.check_output([python, "-c", PORT, alignment, scratch / "port.npz"])
        port = float(printed.split()[-1])
        client.geometry(alignment, output=geometry)
        for run in ("first", "second"):
            started = family_seconds()
            result = client.predict(case / "query.fasta", geometry=geometry, output=scratch / run)
            ours = family_seconds() - started
    print(f"The port's geometry: {port:.1f} CPU s")
    print(f"{result.subunits[0].decoys} decoys and {len(result.models)} relaxed models: ", end="")
    print(f"{ours:.1f} CPU s, {ours / port:.2f} × the port")


if __name__ == "__main__":
    main()
