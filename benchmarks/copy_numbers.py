"""Whether `--copies NAME=2-4` finds the true numbers of copies, with a simulated map and without.

Each subunit that has copies is tried from one fewer than it has to one more. The links are those
of the case, and the map is simulated from its reference.
"""

import argparse
import tempfile
from pathlib import Path

import foldlink
from foldlink.formats.mrc import write_em_map
from scripts.complex_cases import Case, cases
from scripts.reference_data import load_structure
from scripts.simulated_maps import moved_at_random, simulate_map


def compare(case: Case, resolution: float, seed: int, effort: str, folder: Path) -> foldlink.Result:
    """Try the numbers around a case's true ones. A resolution of 0 stands for no map."""
    folder.mkdir(parents=True)
    if resolution:
        native = moved_at_random(load_structure(case.folder / "native.pdb.gz"), seed)
        (folder / "map.mrc").write_bytes(write_em_map(simulate_map(native, resolution, seed)))
    return foldlink.assemble(
        case.inputs,
        output=folder / "result",
        crosslinks=case.folder / "crosslinks.csv",
        em_map=folder / "map.mrc" if resolution else None,
        resolution=resolution or None,
        copies={name: range(len(own) - 1, len(own) + 2) for name, own in case.copies.items()},
        effort=effort,
        seed=seed,
    )


def report(case: Case, result: foldlink.Result) -> None:
    comparison, true = result.copies, {name: len(own) for name, own in case.copies.items()}
    for trial in comparison.trials:
        values = " ".join(f"{name} {value:7.1f}" for name, value in trial.evidence.items())
        print(
            f"  {Path(trial.folder).name:14} {values}  behind {trial.behind:6.1f}"
            + "  ruled out" * trial.ruled_out
        )
    print(
        f"{case.folder.name}: the true numbers are "
        f"{'first' if comparison.trials[0].copies == true else 'not first'}, and "
        f"{'possible' if true in comparison.possible else 'ruled out'}; the data "
        f"{'tell' if comparison.decided else 'cannot tell'}; "
        f"{sum(stage.seconds for stage in result.stages):.0f} s in the assembly tier",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["measured/rvb12"])
    parser.add_argument("--resolution", type=float, default=15.0, help="Å; 0 for no map")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--effort", default="standard")
    parser.add_argument("--keep", type=Path, help="a new folder for the maps and the results")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for case in (case for case in cases(*given.patterns) if case.copies):
            folder = (given.keep or Path(scratch)) / case.folder.name
            report(case, compare(case, given.resolution, given.seed, given.effort, folder))


if __name__ == "__main__":
    main()
