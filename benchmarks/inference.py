"""Features and five networks, against the PyTorch port on the same cores.

They are compared with their networks loaded, and as whole runs, of which only Foldlink's writes a
file. One core is timed by its CPU time, and more by the clock. With --device cuda, Foldlink's times
on the GPU in float32 and float16 are given instead, as ratios to its own on the processor.
"""

import argparse
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import psutil
import threadpoolctl

from benchmarks.common import environment, measure_command, weights
from foldlink.core.arrays import Ints
from foldlink.core.progress import Progress
from foldlink.core.sequence import AMINO_ACIDS
from foldlink.core.settings import Settings
from foldlink.formats.alignments import read_alignment
from foldlink.formats.files import InputFile
from foldlink_inference.architecture import Tensors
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
    clock = getattr(time, sys.argv[3])
    started = clock()
    features = cli.preprocess(sys.argv[1])
    outputs = [network(features) for network in networks]
print(clock() - started, time.process_time())
"""
CASES = {140: "T1001", 210: "1K1A_A"}
FLOPS_PER_PAIR = 5 * 9.0e6  # With plain convolutions.


def use_cores(cores: list[int]) -> None:
    for thread in psutil.Process().threads():
        os.sched_setaffinity(thread.id, cores)
    threadpoolctl.threadpool_limits(len(cores))


def peak_flops(clock: Callable[[], float]) -> float:
    matrix, best = np.ones((3000, 3000), np.float32), np.inf
    for _ in range(3):
        started = clock()
        matrix @ matrix
        best = min(best, clock() - started)
    return 2 * 3000**3 / best


def seconds_of(
    ensemble: Ensemble, codes: Ints, clock: Callable[[], float] = time.monotonic
) -> float:
    ensemble.predict(codes[:9, :20], range(5), Progress())
    started = clock()
    ensemble.predict(codes, range(5), Progress())
    return clock() - started


def compare_with_port(networks: list[Tensors], codes: Ints, n_cores: int) -> None:
    python = environment("port", "torch==2.13.0", "tr-rosetta-pytorch==0.0.3", "numpy")
    clock, length = time.process_time if n_cores == 1 else time.monotonic, codes.shape[1]
    ours = seconds_of(Ensemble(networks, Device(n_cores)), codes, clock)
    with tempfile.TemporaryDirectory() as folder:
        file, rows = Path(folder, "query.a3m"), np.array([*AMINO_ACIDS, "-"])[codes]
        file.write_text("".join(f">row\n{''.join(row)}\n" for row in rows))
        said = subprocess.check_output([python, "-c", PORT, file, str(n_cores), clock.__name__])
        whole = measure_command(
            "geometry", file, "--weights", weights(), "-o", f"{folder}/g.npz"
        ).cpu
    port, port_whole = map(float, said.split())
    share = FLOPS_PER_PAIR * length**2 / ours / (peak := peak_flops(clock))
    print(
        f"L={length}, {len(codes)} rows, {n_cores} core(s).",
        f"Loaded: {ours:.1f} s, {port / ours:.2f} × as fast as the port.",
        f"Whole: {whole:.1f} CPU s, {port_whole / whole:.2f} ×.",
        f"Of the peak of {peak / 1e9:.0f} GFLOP/s, {share:.0%} as plain convolutions,",
        f"{share * (winograd.SPAN / winograd.STEP / 3) ** 2:.0%} as computed",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--length", type=int, choices=CASES, action="append")
    parser.add_argument("--cores", type=int, choices=[1, 2], action="append")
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
        for count in options.cores or (1, 2):
            use_cores(cores[:count])
            compare_with_port(networks, codes, count)


if __name__ == "__main__":
    main()
