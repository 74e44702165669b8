"""CPU time of whole commands, beside that of another checkout and beside `check`'s estimate.

Each row is a command as a user would type it, with its private servers, on one core. `--against`
names a checkout of another commit, whose runs take turns with ours. Run scripts/compile_kernels.py
in both first. `--two-cores` compares wall times on two cores and on one, and needs an idle machine.
"""

import argparse
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import gemmi
import numpy as np

from benchmarks.commands import EXAMPLE, simulate_models
from benchmarks.common import FOLDLINK, weights
from benchmarks.large_complexes import simulate
from foldlink.formats.coordinates import write_mmcif
from foldlink.formats.tables.writer import write_csv
from scripts.complex_cases import HEADER, Case
from scripts.fit_screen import lysines, random_links
from scripts.reference_data import DATA, ROOT, load_structure

PACKAGES = "src", "gateway", *(f"services/{t}" for t in ("msa", "inference", "folding", "assembly"))
IMPORTS = [sys.executable, "-c", "import numpy, gemmi, click, scipy.spatial"]
# Of the pairs in a proteome-wide table, most have one link: the shares with 1, 2 and 3 to 8.
LINK_SHARES = 0.6, 0.2, *[0.2 / 6] * 6
Words = list[str | Path]


class Times(NamedTuple):
    cpu: float
    wall: float


def of_case(name: str, *, with_map: bool = False) -> Words:
    case = Case(DATA / name)
    files = sorted([*case.folder.glob("subunits/*"), *case.folder.glob("*.pdb.gz")])
    words: Words = ["assemble", *(path for path in files if path.name != "native.pdb.gz")]
    words += [f"--crosslinks={case.folder / 'crosslinks.csv'}"]
    words += [f"--sequences={path}" for path in case.folder.glob("sequences.fasta")]
    words += [f"--copies={unit}={len(chains)}" for unit, chains in case.copies.items()]
    if with_map:
        resolution = (case.folder / "resolution.txt").read_text().split()[0]
        words += [f"--em-map={next(case.folder.glob('*.mrc*'))}", f"--resolution={resolution}"]
    return words


def packed(count: int, folder: Path) -> Words:
    """Write a simulated complex of `benchmarks.large_complexes`."""
    case = simulate(count)
    for structure in case.structures:
        (folder / f"unit_{structure[0][0].name}.cif").write_bytes(write_mmcif(structure))
    rows = [
        (*(x for site in link.pairs[0] for x in (f"unit_{site.chain}", site.residue)), "", 30)
        for link in case.links
    ]
    (folder / "links.csv").write_bytes(write_csv([HEADER, *rows]))
    return ["assemble", *sorted(folder.glob("*.cif")), "--crosslinks", folder / "links.csv"]


def study(n_pairs: int, folder: Path) -> Words:
    """Write a screen of predicted proteins, each in about four pairs, with random links."""
    rng, sites = np.random.default_rng(0), {}
    paths = sorted(DATA.glob("predicted/pair_*/?.pdb.gz"))
    (folder / "structures").mkdir()
    for number, path in zip(range(max(n_pairs // 2, 5)), itertools.cycle(paths), strict=False):
        structure = load_structure(path)
        for place in structure[0].all():  # So that no two proteins share their grids.
            place.atom.pos += gemmi.Position(*rng.normal(0, 0.02, 3))
        structure.write_pdb(str(folder / f"structures/p{number}.pdb"))
        sites[f"p{number}"] = lysines(path)
    every, rows = list(itertools.combinations(sites, 2)), []
    for k in rng.permutation(len(every))[:n_pairs]:
        rows += random_links(sites, *every[k], 1 + rng.choice(len(LINK_SHARES), p=LINK_SHARES), rng)
    (folder / "links.csv").write_bytes(write_csv([HEADER, *rows]))
    return ["screen", "--structures", folder / "structures", "--crosslinks", folder / "links.csv"]


def ranking(folder: Path) -> Words:
    call = simulate_models(folder / "models")
    return ["rank", *call.inputs, "--crosslinks", call.options["crosslinks"]]


def words_of(row: str, folder: Path) -> Words:
    """Write a row's inputs, and return its command without an output."""
    dimer: Words = ["assemble", EXAMPLE / "HBA.pdb", EXAMPLE / "HBB.pdb"]
    links, (kind, _, detail) = f"--crosslinks={EXAMPLE / 'crosslinks.csv'}", row.partition(":")
    globins = f"--database={EXAMPLE / 'globins45.fasta'}"
    rows: dict[str, Callable[[], Words]] = {
        "dimer": lambda: [*dimer, links],
        "copies": lambda: [
            *dimer,
            links,
            *(f"--copies=HB{c}={detail}" for c in "AB"),
            "--effort=fast",
        ],
        "rank": lambda: ranking(folder),
        "example": lambda: ["predict", EXAMPLE / "haemoglobin.fasta", links, globins],
        "geometry": lambda: ["geometry", DATA / "fold/7ZZX_A/msa.a3m.gz"],
        "screen": lambda: study(int(detail), folder),
        "packed": lambda: packed(int(detail), folder),
        "map": lambda: of_case(detail, with_map=True),
    }
    return rows.get(kind, lambda: of_case(row))()


def timed(command: Words, checkout: Path, cores: int) -> Times:
    """Run a program on so many cores with a checkout's packages, and count its children too."""
    variables = {
        "PYTHONPATH": os.pathsep.join(str(checkout / package) for package in PACKAGES),
        "FOLDLINK_THREADS": str(cores),
        "OPENBLAS_NUM_THREADS": str(cores),
    }
    started, before = time.monotonic(), os.times()
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return Times(sum(os.times()[2:4]) - sum(before[2:4]), time.monotonic() - started)


def runs(words: Words, checkout: Path, cores: int, folder: Path, pin: bool) -> Iterator[Times]:
    allowed = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
    pinned = ["taskset", "-c", allowed] if pin else []
    while True:
        output = Path(tempfile.mkdtemp(dir=folder)) / ("out" + ".npz" * (words[0] == "geometry"))
        yield timed([*pinned, *FOLDLINK, *words, "-o", output], checkout, cores)


def estimated(words: Words) -> float:
    """Return the seconds that `check` expects on one core."""
    command = [*FOLDLINK, "check", "--json", *words[1:]]
    said = subprocess.check_output(command, env=os.environ | {"FOLDLINK_THREADS": "1"})
    return json.loads(said)["estimate"]["seconds"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "rows",
        nargs="*",
        default=["dimer", "assembly/bm5_1wq1", "rank", "screen:20", "example"],
        help="also geometry, packed:SUBUNITS, copies:N, map:CASE, or any case of the data folder",
    )
    parser.add_argument("--against", type=Path, metavar="CHECKOUT")
    parser.add_argument("--two-cores", action="store_true")
    parser.add_argument("--repeats", type=int, default=1, help="the median is given")
    arguments = parser.parse_args()
    if {"example", "geometry"} & set(arguments.rows):
        os.environ["FOLDLINK_WEIGHTS"] = str(weights())
    unit = statistics.median(timed(IMPORTS, ROOT, 1).cpu for _ in range(3))
    print(f"{IMPORTS[-1]}: {unit:.2f} CPU s")
    for row in arguments.rows:
        with tempfile.TemporaryDirectory() as name:
            words, ways = words_of(row, folder := Path(name)), {"ours": (ROOT, 1)}
            ways |= {"theirs": (arguments.against, 1)} if arguments.against else {}
            ways |= {"two": (ROOT, 2)} if arguments.two_cores else {}
            turns = zip(
                *(runs(words, *way, folder, arguments.two_cores) for way in ways.values()),
                strict=True,
            )
            medians = np.median(list(itertools.islice(turns, arguments.repeats)), axis=0)
            found = dict(zip(ways, map(Times._make, medians), strict=True))
            ours = found["ours"]
            parts = [f"{ours.cpu:.1f} CPU s, or {ours.cpu / unit:.1f} × those imports"]
            if theirs := found.get("theirs"):
                parts += [f"{ours.cpu / theirs.cpu:.2f} × their {theirs.cpu:.1f} s"]
            if two := found.get("two"):
                parts += [f"{ours.wall / two.wall:.2f} × as fast on two cores"]
            if words[0] not in ("rank", "geometry"):
                parts += [f"{ours.cpu / estimated(words):.2f} × the estimate"]
            print(f"{row}: {'; '.join(parts)}", flush=True)


if __name__ == "__main__":
    main()
