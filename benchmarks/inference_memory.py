"""Peak memory of an inference server, as a ratio to the estimate that admits a job.

Each case is LENGTH:ROWS, or LENGTH:ROWS:CROP. The alignments are simulated, as in cost.py.
"""

import argparse
import tempfile
import time
from pathlib import Path

from benchmarks.common import peak_memory, weights, write_long_alignment
from foldlink import Client
from foldlink.plan.estimate import inference_bytes
from tests.support import serving

CASES = ("100:1", "140:10000", "300:10000", "500:5000", "500:5000:250", "1000:5000")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES)
    folder = weights()
    for case in parser.parse_args().cases:
        length, rows, crop, *_ = *map(int, case.split(":")), 0
        with tempfile.TemporaryDirectory() as name:
            scratch = Path(name)
            write_long_alignment(length, rows, scratch / "long.a3m")
            with (
                serving(scratch, "inference", "--weights", folder, "--device", "cpu") as server,
                Client(server.address) as client,
            ):
                started = time.monotonic()
                client.geometry(scratch / "long.a3m", crop=crop or None, output=scratch / "out.npz")
                peak = peak_memory(server.process.pid)
        print(
            f"{case:14} {time.monotonic() - started:4.0f} s {peak / 1e9:5.2f} GB;",
            f"the estimate is {inference_bytes(length, rows, crop) / peak:.2f} × that",
            flush=True,
        )


if __name__ == "__main__":
    main()
