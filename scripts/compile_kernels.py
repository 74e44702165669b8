"""Compile the hot loops of the usual jobs now, side by side, so that the first job does not wait.

Each tier runs tiny jobs through its own functions. numba keeps the result beside the source.
`--record` also lists the loops that each kind of job calls, for compiling them ahead.
"""

import argparse
import json
import multiprocessing
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numba.extending import is_jitted

from foldlink.core.arrays import Ints
from foldlink.core.assembly import AssemblySettings, Minimize
from foldlink.core.effort import EFFORTS
from foldlink.core.progress import Progress
from foldlink.core.sequence import AMINO_ACIDS, Alignment
from foldlink.core.settings import load_settings
from foldlink.core.signatures import compile_ahead, describe, named, signatures_file, signatures_of
from foldlink.formats.files import InputFile
from foldlink.molecule.ideal import ideal_backbone, ideal_geometry
from foldlink.plan.job import Request, read_plan
from foldlink_assembly import api as assembly
from foldlink_folding import api as folding
from foldlink_inference.devices import Device
from foldlink_inference.ensemble import Ensemble
from foldlink_inference.probe import small_network
from foldlink_msa import diversity
from scripts.simulated_maps import simulate_map

EXAMPLE = Path(__file__).parent.parent / "examples/haemoglobin"


def assemble(
    has_map: bool = False, minimize: Minimize = Minimize.MAIN_CHAIN, **request: Any
) -> None:
    """Run a short search on the example, with any changes to its request."""
    *chains, links = (InputFile.load(EXAMPLE / f) for f in ("HBA.pdb", "HBB.pdb", "crosslinks.csv"))
    plan = read_plan(Request(**{"inputs": chains, "crosslinks": [links]} | request))
    subunits = [assembly.Subunit.of(subunit) for subunit in plan.placed]
    effort = replace(EFFORTS["fast"], docking_starts=200)
    settings = AssemblySettings(effort=effort, minimize=minimize, models=2)
    found = assembly.assemble(subunits, plan.restraints(), settings)
    if has_map:
        em_map = simulate_map(found.models[0].structure, 15.0)
        assembly.assemble(subunits, plan.restraints(), settings, em_map=em_map)


def move(has_map: bool = False) -> None:
    """Give one chain some links that it violates."""
    rows = "".join(f"HBA,{a},HBA,{b},12\n" for a, b in ((7, 90), (11, 92), (16, 90), (60, 139)))
    table = InputFile(
        "links.csv", f"protein1,residue1,protein2,residue2,max_distance\n{rows}".encode()
    )
    assemble(has_map, inputs=[InputFile.load(EXAMPLE / "HBA.pdb")], crosslinks=[table])


def fold() -> None:
    helix = ideal_backbone(np.tile(np.radians([-63, -42, 180]), (len(AMINO_ACIDS), 1)))
    geometry = ideal_geometry(helix)
    folding.relax_backbones(AMINO_ACIDS, geometry, [helix])
    folding.refine_decoys(AMINO_ACIDS, geometry, [helix], [0, 1])


def two_rows() -> Ints:
    return Alignment(("query", "reversed"), (AMINO_ACIDS, AMINO_ACIDS[::-1])).encode()


def filter_rows() -> None:
    diversity.non_redundant(two_rows(), np.arange(2), 0.9)
    diversity.most_diverse(two_rows(), 1)


def predict() -> None:
    Ensemble([small_network()], Device(threads=1)).predict(two_rows(), range(1), Progress())


# Each tier's kinds of job. `foldlink_assembly.compiling.kinds_of` uses these names.
KINDS: dict[str, dict[str, Callable[[], None]]] = {
    "assembly": {
        "pair": assemble,
        "complex": lambda: assemble(copies={"HBA": 2, "HBB": 2}),
        "segments": lambda: assemble(domains={"HBA": "10-130"}),
        "map": lambda: assemble(has_map=True),
        "motion": move,
        "motion in a map": lambda: move(has_map=True),
        "linker": lambda: assemble(domains={"HBA": "10-60,75-130"}),
        "annealed": lambda: assemble(minimize=Minimize.ANNEAL),
    },
    "folding": {"chain": fold},
    "inference": {"chain": predict},
    "msa": {"chain": filter_rows},
}


def calls_of(tier: str, kind: str) -> dict[str, list[Any]]:
    """Run a kind of job in a new process, and return the signatures of the loops it called."""
    KINDS[tier][kind]()
    return {
        f"{module}:{name}": [list(map(describe, one)) for one in value.signatures]
        for module in [module for module in sys.modules if module.startswith("foldlink")]
        for name, value in vars(sys.modules[module]).items()
        if is_jitted(value) and value.__module__ == module
        if value.stats.cache_path and value.signatures
    }


def record(tier: str, calls: dict[str, dict[str, list[Any]]]) -> None:
    """Write the signatures of each kind. The size of a loop's code stands for its time."""

    def size(name: str) -> int:
        function = named(name)
        files = Path(function.stats.cache_path).glob(f"*.{function.py_func.__qualname__}-*.nbc")
        return sum(path.stat().st_size for path in files)

    lines = []
    for name in sorted(
        {name for own in calls.values() for name in own}, key=lambda n: (-size(n), n)
    ):
        kinds = [kind for kind in calls if name in calls[kind]]
        signatures = {json.dumps(one): one for kind in kinds for one in calls[kind][name]}
        entry = {"kinds": kinds, "signatures": list(signatures.values())}
        lines.append(f"  {json.dumps(name)}: {json.dumps(entry)}")
    signatures_file(tier).write_text("{\n" + ",\n".join(lines) + "\n}\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--record", action="store_true")
    records, cores = parser.parse_args().record, load_settings().threads
    recorded = {name: calls for tier in KINDS for name, calls in signatures_of(tier).items()}
    compile_ahead(recorded, cores, Progress())
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(cores, context, max_tasks_per_child=1) as pool:
        running = {
            tier: {kind: pool.submit(calls_of, tier, kind) for kind in kinds}
            for tier, kinds in KINDS.items()
        }
        for tier, jobs in running.items():
            calls = {kind: job.result() for kind, job in jobs.items()}
            if records:
                record(tier, calls)


if __name__ == "__main__":
    main()
