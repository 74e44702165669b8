"""Compile the hot loops of the usual jobs now, side by side, so that the first job does not wait.

Each tier runs tiny jobs through its own functions. numba keeps the result beside the source.
`--record` also lists the loops that each kind of assembly calls, for servers to compile ahead.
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

from foldlink.core.assembly import AssemblySettings
from foldlink.core.effort import EFFORTS
from foldlink.core.progress import Progress
from foldlink.core.sequence import AMINO_ACIDS, Alignment
from foldlink.core.settings import load_settings
from foldlink.core.signatures import compile_ahead, describe, named
from foldlink.formats.files import InputFile
from foldlink.molecule.ideal import ideal_backbone, ideal_geometry
from foldlink.plan.job import Request, read_plan
from foldlink_assembly import api as assembly
from foldlink_assembly.compiling import SIGNATURES_FILE, signatures_of
from foldlink_folding import api as folding
from foldlink_inference.devices import Device
from foldlink_inference.ensemble import Ensemble
from foldlink_inference.probe import small_network
from foldlink_msa import diversity
from scripts.simulated_maps import simulate_map

EXAMPLE = Path(__file__).parent.parent / "examples/haemoglobin"


def assemble(has_map: bool = False, **request: Any) -> None:
    """Run a short search on the example, with any changes to its request."""
    *chains, links = (InputFile.load(EXAMPLE / f) for f in ("HBA.pdb", "HBB.pdb", "crosslinks.csv"))
    plan = read_plan(Request(**{"inputs": chains, "crosslinks": [links]} | request))
    subunits = [assembly.Subunit.of(subunit) for subunit in plan.placed]
    settings = AssemblySettings(effort=replace(EFFORTS["fast"], docking_starts=200), models=2)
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


# By the names of `foldlink_assembly.compiling.kinds_of`.
KINDS: dict[str, Callable[[], None]] = {
    "pair": assemble,
    "complex": lambda: assemble(copies={"HBB": 2}),
    "segments": lambda: assemble(domains={"HBA": "10-130"}),
    "map": lambda: assemble(has_map=True),
    "motion": move,
    "motion in a map": lambda: move(has_map=True),
}


def calls_of(kind: str) -> dict[str, list[Any]]:
    """Run a kind of assembly in a new process, and return the signatures of the loops it called."""
    KINDS[kind]()
    return {
        f"{module}:{name}": [list(map(describe, one)) for one in value.signatures]
        for module in [module for module in sys.modules if module.startswith("foldlink")]
        for name, value in vars(sys.modules[module]).items()
        if is_jitted(value) and value.__module__ == module
        if value.stats.cache_path and value.signatures
    }


def record(calls: dict[str, dict[str, list[Any]]]) -> None:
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
    SIGNATURES_FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def fold() -> None:
    helix = ideal_backbone(np.tile(np.radians([-63, -42, 180]), (len(AMINO_ACIDS), 1)))
    folding.relax_backbones(AMINO_ACIDS, ideal_geometry(helix), [helix])


def search_and_predict() -> None:
    msa = Alignment(("query", "reversed"), (AMINO_ACIDS, AMINO_ACIDS[::-1])).encode()
    diversity.non_redundant(msa, np.arange(len(msa)), 0.9)
    diversity.most_diverse(msa, 1)
    Ensemble([small_network()], Device(threads=1)).predict(msa, range(1), Progress())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--record", action="store_true")
    records, cores = parser.parse_args().record, load_settings().threads
    compile_ahead(signatures_of(set(KINDS)), cores, Progress())
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(cores, context, max_tasks_per_child=1) as pool:
        others = [pool.submit(job) for job in (fold, search_and_predict)]
        calls = dict(zip(KINDS, pool.map(calls_of, KINDS), strict=True))
        for done in others:
            done.result()
    if records:
        record(calls)


if __name__ == "__main__":
    main()
