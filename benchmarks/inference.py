"""Features and five networks, against the PyTorch port on the same cores.

Both have their networks loaded and write no file. With --device cuda, Foldlink's times on the GPU
in float32 and float16 follow, as ratios to its own on the processor.
"""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
import threadpoolctl

from benchmarks.common import environment, weights
from foldlink.core.arrays import Ints
from foldlink.core.progress import Progress
from foldlink.core.sequence import AMINO_ACIDS
from foldlink.core.settings import Settings
from foldlink.formats.alignments import read_alignment
from foldlink.formats.files import InputFile
from foldlink_inference.devices import Cuda, Device
from foldlink_inference.ensemble import Ensemble
from foldlink_inference.kernel import winograd
from foldlink_inference.weights import load_model
from scripts.reference_data import DATA

PORT = """
import sys, time, torch
from tr_rosetta_pytorch import cli
torch.set_num_threads(int(sys.argv[2]))
networks = [cli.trRosettaNetwork().eval() for _ in range(5)]
for network, file in zip(networks, cli.DEFAULT_MODEL_PATH.glob("*.pt"), strict=True):
    network.load_state_dict(torch.load(file, map_location="cpu"))
with torch.no_grad():
    started = time.monotonic()
    features = cli.preprocess(sys.argv[1])
    outputs = [network(features) for network in networks]
print(time.monotonic() - started)
"""
CASES = {140: "T1001", 240: "1K1A_A"}
FLOPS_PER_PAIR = 5 * 9.0e6  # With plain convolutions.


def use_cores(cores: list[int]) -> None:
    for thread in psutil.Process().threads():
        os.sched_setaffinity(thread.id, cores)
    threadpoolctl.threadpool_limits(len(cores))


def peak_flops() -> float:
    matrix, best = np.ones((3000, 3000), np.float32), np.inf
    for _ in range(3):
        started = time.monotonic()
        matrix @ matrix
        best = min(best, time.monotonic() - started)
    return 2 * 3000**3 / best


def seconds_of(ensemble: Ensemble, codes: Ints) -> float:
    ensemble.predict(codes[:9, :20], range(5), Progress())
    started = time.monotonic()
    ensemble.predict(codes, range(5), Progress())
    return time.monotonic() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--length", type=int, choices=CASES, action="append")
    options, cores = parser.parse_args(), sorted(os.sched_getaffinity(0))
    networks = load_model(Settings(weights=weights()), Progress())[1]
    for length in options.length or CASES:
        codes = read_alignment(InputFile.load(DATA / f"fold/{CASES[length]}/msa.a3m.gz")).encode()[
            :, :length
        ]
        if options.device == "cuda":
            baseline = seconds_of(Ensemble(networks, Device(len(cores))), codes)
            for form in ("float32", "float16"):
                seconds = seconds_of(Ensemble(networks, Cuda(len(cores), form)), codes)
                print(f"L={length}, {form}: {seconds:.2f} s, {baseline / seconds:.1f} × the CPU")
            continue
        python = environment("port", "torch==2.13.0", "tr-rosetta-pytorch==0.0.3", "numpy")
        with tempfile.NamedTemporaryFile("w", suffix=".a3m") as file:
            rows = np.array([*AMINO_ACIDS, "-"])[codes]
            Path(file.name).write_text("".join(f">row\n{''.join(row)}\n" for row in rows))
            for count in (1, 2):
                use_cores(cores[:count])
                port = float(subprocess.check_output([python, "-c", PORT, file.name, str(count)]))
                ours = seconds_of(Ensemble(networks, Device(count)), codes)
                share = FLOPS_PER_PAIR * length**2 / ours / (peak := peak_flops())
                print(
                    f"L={length}, {len(codes)} rows, {count} core(s): {ours:.1f} s, the port",
                    f"{port:.1f} s: {port / ours:.2f} ×. Of the peak of {peak / 1e9:.0f} GFLOP/s,",
                    f"{share:.0%} as plain convolutions,",
                    f"{share * (winograd.SPAN / winograd.STEP / 3) ** 2:.0%} as computed",
                    flush=True,
                )


if __name__ == "__main__":
    main()
