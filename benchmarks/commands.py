"""CPU seconds of each command through the command line, Python and gRPC, on two sizes of input.

The command line and Python are whole processes, with the private servers that they start. Over
gRPC, a running server has already done other jobs, and its time is added to the client's. Nothing
is measured before the kernels are compiled and the weights converted.
"""

import argparse
import csv
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

import gemmi
import numpy as np
import psutil
from scipy.spatial.transform import Rotation

from benchmarks.common import FOLDLINK, weights
from foldlink import Client
from foldlink.core.structure import amino_acids, ca_trace, from_model, join
from foldlink.core.superposition import rigid_transform
from foldlink.formats.coordinates import write_mmcif
from scripts.reference_data import DATA, ROOT, load_structure
from tests.support import serving

EXAMPLE = ROOT / "examples/haemoglobin"
WAYS = ("command line", "Python", "gRPC")
N_MODELS, N_RESIDUES = 25, 1000


@dataclass(frozen=True)
class Call:
    """A command, its input files, and its options that name a file."""

    command: str
    label: str
    inputs: list[Path]
    options: dict[str, Path] = field(default_factory=dict)

    def keywords(self, scratch: Path) -> dict[str, str]:
        """Return the options, with a new output if the command writes one."""
        given = {name: str(path) for name, path in self.options.items()}
        if self.command not in ("check", "score"):
            given["output"] = f"{tempfile.mkdtemp(dir=scratch)}/out"
            given["output"] += ".npz" * (self.command == "geometry")
        return given

    @property
    def argument(self) -> str | list[str]:
        paths = list(map(str, self.inputs))
        return paths[0] if self.command in ("score", "geometry") else paths


def simulate_models(folder: Path) -> Call:
    """Write models of Rpb5 and the end of Rpb1, with Rpb5 ever further from its place."""
    case, rng = DATA / "assembly/real_polii_rpb1_rpb5", np.random.default_rng(0)
    large, small = load_structure(case / "native.pdb.gz")[0]
    del large[: len(large) + len(small) - N_RESIDUES]
    parts = [gemmi.Model(1), gemmi.Model(1)]
    for part, chain in zip(parts, (large, small), strict=True):
        part.add_chain(chain)
    fixed, mobile = map(from_model, parts)
    still, centre = rigid_transform(np.eye(3), np.zeros(3)), ca_trace(mobile).mean(axis=0)
    folder.mkdir()
    for k in range(N_MODELS):
        turn = Rotation.from_rotvec(rng.normal(0, 0.02 * k, 3))
        move = rigid_transform(turn.as_matrix(), centre - turn.apply(centre))
        (folder / f"{k}.cif").write_bytes(write_mmcif(join([fixed, mobile], [still, move])))
    first = next(amino_acids(fixed))[0].residue.number
    header, *rows = csv.reader((case / "crosslinks.csv").read_text().splitlines())
    with (folder / "links.csv").open("w") as file:
        csv.writer(file).writerows([header, *(row for row in rows if int(row[1]) >= first)])
    label, models = f"{N_MODELS} models of {N_RESIDUES:,} residues", sorted(folder.glob("*.cif"))
    return Call("rank", label, models, {"crosslinks": folder / "links.csv"})


def on_case(command: str, label: str, case: str, files: str) -> Call:
    inputs = sorted((DATA / case).glob(files))
    return Call(command, label, inputs, {"crosslinks": DATA / case / "crosslinks.csv"})


def on_chain(command: str, label: str, chain: str) -> Call:
    return Call(command, label, [DATA / "fold" / chain / "msa.a3m.gz"])


def list_calls(scratch: Path) -> list[Call]:
    example = {"database": EXAMPLE / "globins45.fasta", "crosslinks": EXAMPLE / "crosslinks.csv"}
    return [
        on_case("check", "A dimer", "assembly/bm5_1wq1", "?.pdb.gz"),
        on_case("check", "6 subunits, 3,192 residues", "assembly/multi_polii6", "?.pdb.gz"),
        on_case("score", "A dimer", "assembly/bm5_1wq1", "native.pdb.gz"),
        on_case("score", "6 subunits, 3,192 residues", "assembly/multi_polii6", "native.pdb.gz"),
        on_case("rank", "6 models of a dimer", "predicted/pair_1bkd", "predictions/*"),
        simulate_models(scratch / "models"),
        on_case("assemble", "The dimer 1WQ1", "assembly/bm5_1wq1", "?.pdb.gz"),
        on_case("assemble", "4 subunits", "assembly/multi_1akj", "?.pdb.gz"),
        on_chain("geometry", "68 residues, 1 row", "6MRR_A"),
        on_chain("geometry", "204 residues, 4,761 rows", "7ZZX_A"),
        on_chain("predict", "68 residues, 1 row", "6MRR_A"),
        Call("predict", "The example", [EXAMPLE / "haemoglobin.fasta"], example),
    ]


def process_seconds(command: list[str]) -> float:
    """Run a program, and return the CPU time of all its processes."""
    before = os.times()
    subprocess.run(command, check=True, capture_output=True)
    return sum(os.times()[2:4]) - sum(before[2:4])


def through_command_line(call: Call, scratch: Path) -> float:
    options = [f"--{name}={value}" for name, value in call.keywords(scratch).items()]
    return process_seconds([*FOLDLINK, call.command, *map(str, call.inputs), *options])


def through_python(call: Call, scratch: Path) -> float:
    made = f"client.{call.command}({call.argument!r}, **{call.keywords(scratch)!r})"
    program = f"import foldlink\nwith foldlink.Client() as client: {made}"
    return process_seconds([sys.executable, "-c", program])


def through_grpc(call: Call, scratch: Path, client: Client, server: psutil.Process) -> float:
    keywords = call.keywords(scratch)
    if "database" in keywords:  # A server knows it by name.
        keywords["database"] = call.options["database"].stem
    started = time.process_time() + sum(server.cpu_times()[:2])
    getattr(client, call.command)(call.argument, **keywords)
    return time.process_time() + sum(server.cpu_times()[:2]) - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commands", nargs="*", help="which, such as 'rank'; all if not given")
    parser.add_argument("--way", action="append", choices=WAYS, help="all of them if not given")
    arguments = parser.parse_args()
    os.environ["FOLDLINK_WEIGHTS"] = str(weights())
    # These inputs are not measured, so that the server has no result in its cache.
    warming = [
        on_case("score", "", "assembly/bm5_1gxd", "native.pdb.gz"),
        on_case("rank", "", "predicted/pair_1atn", "predictions/*"),
        on_case("assemble", "", "assembly/multi_3aaa", "?.pdb.gz"),
        on_chain("geometry", "", "T1008"),
        on_chain("predict", "", "T1008"),
    ]
    print(f"--help: {process_seconds([*FOLDLINK, '--help']):.2f}")
    print("| Command | Input |", " | ".join(arguments.way or WAYS), "|")
    with (
        tempfile.TemporaryDirectory() as name,
        serving(scratch := Path(name), "--database", EXAMPLE / "globins45.fasta") as running,
        Client(running.address) as client,
    ):
        server = psutil.Process(running.process.pid)
        ways = {
            "command line": through_command_line,
            "Python": through_python,
            "gRPC": lambda call, scratch: through_grpc(call, scratch, client, server),
        }
        chosen = arguments.commands or [call.command for call in warming] + ["check"]
        for call in (call for call in warming if call.command in chosen):
            ways["gRPC"](call, scratch)
        for call in (call for call in list_calls(scratch) if call.command in chosen):
            seconds = [f"{ways[way](call, scratch):.2f}" for way in arguments.way or WAYS]
            print(f"| `{call.command}` | {call.label} |", " | ".join(seconds), "|", flush=True)


if __name__ == "__main__":
    main()
