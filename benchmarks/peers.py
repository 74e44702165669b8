"""Foldlink beside HADDOCK3 and IMP: DockQ and CPU time on the same unbound pairs and crosslinks.

The pairs are the smallest of data/assembly/bm5_*, since HADDOCK3's time grows with size. Each
peer is installed in an environment of its own at first use. HADDOCK3's engine, CNS, is free for
non-profit use only: elsewhere, leave it out with `--programs Foldlink IMP`.
"""

import argparse
import functools
import itertools
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks import peer_haddock, peer_imp
from benchmarks.common import measure_command
from benchmarks.peer_case import CHAINS, Atoms, Case
from foldlink import read_result
from foldlink.core.superposition import rmsd, superpose
from scripts.interface_cases import ACCEPTABLE
from scripts.predicted_cases import quality
from scripts.reference_data import DATA

TOP = 10
# Ligand RMSD, Å. A sampler finds one pose many times, and that must not use up its ten places.
SAME_POSE = 4.0


class Program(NamedTuple):
    dock: Callable[[Case, Path], float]  # Works in the folder, and returns its CPU seconds.
    models: Callable[[Case, Path], Iterator[Atoms]]  # Reads them from there, best first.


class Outcome(NamedTuple):
    first: float  # DockQ of model 1.
    best: float  # The best DockQ of the first ten distinct models.
    cpu_seconds: float


def dock_with_foldlink(case: Case, folder: Path) -> float:
    """Run the whole command, with its servers, at default settings."""
    inputs = (*map(case.subunit, CHAINS), "--crosslinks", case.table)
    return measure_command("assemble", *inputs, "-o", folder / "result").cpu


def foldlink_models(case: Case, folder: Path) -> Iterator[Atoms]:
    for model in read_result(folder / "result").models:
        yield quality()["atoms"](folder / f"result/model_{model.rank}.pdb")


def distinct(models: Iterable[Atoms]) -> Iterator[Atoms]:
    """Pass over each model whose pose is that of a better one."""
    kept: list[list[np.ndarray]] = []
    for model in models:
        receptor, ligand = (
            np.array([xyz for (c, _, atom), xyz in model.items() if (c, atom) == (chain, "CA")])
            for chain in CHAINS
        )
        if all(rmsd(superpose(receptor, a).apply(ligand), b) >= SAME_POSE for a, b in kept):
            kept.append([receptor, ligand])
            yield model


def evaluate(program: Program, case: Case, folder: Path) -> Outcome:
    """Dock a pair, unless the folder has a finished run, and compare it with the reference."""
    finished = folder / "cpu_seconds"
    if not finished.exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        finished.write_text(str(program.dock(case, folder)))
    native = quality()["atoms"](case.folder / "native.pdb.gz")
    top = itertools.islice(distinct(program.models(case, folder)), TOP)
    scores = [quality()["dockq"](model, native, *CHAINS) for model in top]
    return Outcome(scores[0], max(scores), float(finished.read_text()))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    names = ["Foldlink", "IMP", "HADDOCK3"]
    parser.add_argument("--programs", nargs="+", choices=names, default=names)
    parser.add_argument("--pairs", type=int, default=5, help="how many, of 20")
    parser.add_argument("--rigid", type=int, default=50, help="HADDOCK3's; the tutorial has 1000")
    parser.add_argument("--refined", type=int, default=0, help="HADDOCK3's; the tutorial has 200")
    parser.add_argument("--frames", type=int, default=20_000, help="IMP's, as in the tutorial")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the runs, and reuse them")
    return parser.parse_args()


def main() -> None:
    given = parse_arguments()
    imp = functools.partial(peer_imp.dock, frames=given.frames)
    haddock = functools.partial(peer_haddock.dock, rigid=given.rigid, refined=given.refined)
    programs = {
        "Foldlink": ("foldlink", Program(dock_with_foldlink, foldlink_models)),
        "IMP": (f"imp-{given.frames}", Program(imp, peer_imp.models)),
        "HADDOCK3": (
            f"haddock-{given.rigid}-{given.refined}",
            Program(haddock, peer_haddock.models),
        ),
    }
    cases = sorted(map(Case, sorted(DATA.glob("assembly/bm5_*"))), key=lambda case: case.residues)
    with tempfile.TemporaryDirectory() as scratch:
        if "Foldlink" in given.programs:  # Its first use compiles, which is not counted.
            dock_with_foldlink(cases[0], Path(scratch))
        for name in given.programs:
            label, program = programs[name]
            runs, outcomes = (given.keep or Path(scratch)).absolute() / label, []
            for case in cases[: given.pairs]:
                outcomes.append(found := evaluate(program, case, runs / case.folder.name))
                print(
                    f"{name:8} {case.folder.name} ({case.residues} residues): model 1 "
                    f"{found.first:.2f}, best of ten {found.best:.2f}, "
                    f"{found.cpu_seconds:.1f} CPU s",
                    flush=True,
                )
            first, best, seconds = np.transpose(outcomes)
            print(
                f"{name:8} means: {first.mean():.2f}, {best.mean():.2f}, {seconds.mean():.1f} CPU "
                f"s; acceptable in {sum(first >= ACCEPTABLE)} and {sum(best >= ACCEPTABLE)}\n"
            )


if __name__ == "__main__":
    main()
