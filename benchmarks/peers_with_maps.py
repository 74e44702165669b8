"""Foldlink beside PowerFit, on single bodies in a map, and beside IMP, on RNA polymerase II.

Each peer is installed in an environment of its own at first use. IMP's needs micromamba.
"""

import argparse
import gzip
import shutil
import tempfile
import time
import zlib
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import gemmi
import numpy as np

from benchmarks.common import conda_environment, environment, measure_command
from benchmarks.peer_case import run_peer
from foldlink.core.arrays import Floats
from foldlink.core.contour import contour_level
from foldlink.core.crosslinks import Site
from foldlink.core.em_map import EmMap
from foldlink.core.structure import alpha_carbons, amino_acids, ca_trace, from_model
from foldlink.core.superposition import rmsd, superpose
from foldlink.formats.em_maps.reader import load_em_map
from foldlink.formats.mrc import write_em_map
from foldlink_assembly.evidence.em_map.beads import DALTONS_PER_ATOM, MASSES, beads_of
from foldlink_assembly.evidence.em_map.likelihood import MapLikelihood
from foldlink_assembly.evidence.em_map.response import Particle
from foldlink_assembly.model.bodies import to_body
from foldlink_assembly.model.poses import Pose
from foldlink_assembly.model.transforms import IDENTITY, apply
from foldlink_assembly.parameters import Parameters
from scripts.complex_cases import cases
from scripts.perturbation import perturbed
from scripts.reference_data import DATA, load_structure
from scripts.simulated_maps import moved_at_random, simulate_map

HERE = Path(__file__).parent
POLII = DATA / "measured/polii_map"
POLII_RESOLUTION = 20.9  # Å
STALK = "DG"
TUTORIAL_FRAMES = 20_000
RIGHT_WITHIN = 10.0  # Å of Cα RMSD. PowerFit does not refine, so its step leaves several Å.
CORES = ThreadPoolExecutor(1)


class Body(NamedTuple):
    """One chain of a complex, and the map of the whole."""

    name: str
    chain: str
    native: gemmi.Structure
    em_map: EmMap


def only(structure: gemmi.Structure, chains: str) -> gemmi.Structure:
    model = gemmi.Model(1)
    for name in chains:
        model.add_chain(structure[0][name])
    return from_model(model)


def bodies(n_complexes: int, resolution: float) -> Iterator[Body]:
    """Rpb1 and Rpb2 in their real map; others' largest and smallest chains in simulated ones."""
    native = load_structure(POLII / "native.pdb.gz")
    em_map = load_em_map(POLII / "map.mrc.gz", POLII_RESOLUTION)
    yield from (Body("polii_map", chain, native, em_map) for chain in "AB")
    for case in cases("hard/multi_*")[:n_complexes]:
        native, name = load_structure(case.folder / "native.pdb.gz"), case.folder.name
        em_map = simulate_map(native, resolution, zlib.crc32(name.encode()))
        by_size = sorted(native[0], key=len)
        yield from (Body(name, by_size[k].name, native, em_map) for k in (-1, 0))


def error_of(placed: Floats, body: Body) -> float:
    """Return the RMSD in Å of a body's (n, 3) Cα atoms from the nearest of its copies."""
    own = [(s.residue, r.name) for s, r in amino_acids(body.native) if s.chain == body.chain]
    errors = []
    for chain in body.native[0]:
        copy = only(body.native, chain.name)
        theirs = {(s.residue, r.name): r.get_ca().pos.tolist() for s, r in amino_acids(copy)}
        if 2 * len(rows := [k for k, key in enumerate(own) if key in theirs]) > len(own):
            errors.append(rmsd(placed[rows], np.array([theirs[own[k]] for k in rows])))
    return min(errors)


def fit_with_foldlink(folder: Path, resolution: float, step: float) -> tuple[Floats, float]:
    """From the two files to the best place in the map as given. Return the Cα atoms and CPU s."""
    started, parameters = time.process_time(), Parameters()
    parameters = replace(parameters, map_scan=replace(parameters.map_scan, angular_step=step))
    body = to_body(load_structure(folder / "body.pdb"), parameters.softness)
    beads = beads_of(body)
    particle = Particle(load_em_map(folder / "map.mrc", resolution), beads[MASSES].sum())
    term = MapLikelihood.before_a_model(particle, [beads], parameters, CORES)
    best = term.places(Pose([body], IDENTITY[None]), 0)[0]
    return apply(best, body.ca), time.process_time() - started


def fit_with_powerfit(folder: Path, resolution: float, step: float) -> tuple[Floats, float]:
    python = environment("powerfit", "powerfit-em==6.0.2")
    run_peer([python, "-P", HERE / "peer_powerfit.py", str(resolution), str(step)], folder)
    return ca_trace(load_structure(folder / "fit_1.pdb")), float((folder / "seconds").read_text())


def beside_powerfit(scratch: Path, n_complexes: int, resolution: float, step: float) -> None:
    """Each body has a backbone that is 1 Å off and repacked side chains, and starts anywhere."""
    outcomes = []
    for number, body in enumerate(bodies(n_complexes, resolution)):
        (folder := scratch / str(number)).mkdir()
        given = perturbed(only(body.native, body.chain), np.random.default_rng(number))
        moved_at_random(given, number).write_pdb(str(folder / "body.pdb"))
        # The two programs read a header's origin in different ways, so it is set to 0.
        (folder / "map.mrc").write_bytes(write_em_map(replace(body.em_map, origin=np.zeros(3))))
        if not number:  # Its first use loads the compiled loops, which is not counted.
            fit_with_foldlink(folder, body.em_map.resolution, 90.0)
        fits = (fit(folder, body.em_map.resolution, step) for fit in PROGRAMS.values())
        outcomes.append(
            [(error_of(ca + body.em_map.origin, body), seconds) for ca, seconds in fits]
        )
        figures = "; ".join(f"{error:5.1f} Å in {s:5.2f} CPU s" for error, s in outcomes[-1])
        print(f"{body.name} {body.chain}: {figures}", flush=True)
    print("| Program | Bodies | Right first | Their median RMSD, Å | CPU s each |")
    print("|---|---|---|---|---|")
    for name, (errors, seconds) in zip(PROGRAMS, np.transpose(outcomes, (1, 2, 0)), strict=True):
        right = errors[errors < RIGHT_WITHIN]
        print(f"| {name} | {len(errors)} | {len(right)} | {np.median(right):.1f} ", end="")
        print(f"| {seconds.mean():.2f} |")


PROGRAMS = {"Foldlink": fit_with_foldlink, "PowerFit": fit_with_powerfit}


def stalk_error(model: Path, native: Mapping[Site, Floats]) -> float:
    """Superpose the ten other subunits, and return the stalk's Cα RMSD, Å."""
    found = alpha_carbons(load_structure(model))
    (core, true_core), (stalk, true_stalk) = (
        np.swapaxes([(found[s], native[s]) for s in native if s in found and keep(s)], 0, 1)
        for keep in (lambda s: s.chain not in STALK, lambda s: s.chain in STALK)
    )
    return rmsd(superpose(core, true_core).apply(stalk), true_stalk)


def run_imp(folder: Path, native: gemmi.Structure, frames: int) -> float:
    """Sample some frames, unless the folder has a finished run. Return the CPU seconds."""
    if not (folder / "seconds").exists():
        folder.mkdir(parents=True, exist_ok=True)
        native.write_pdb(str(folder / "native.pdb"))
        (folder / "map.mrc").write_bytes(gzip.decompress((POLII / "map.mrc.gz").read_bytes()))
        shutil.copyfile(POLII / "sequences.fasta", folder / "sequences.fasta")
        em_map = load_em_map(folder / "map.mrc", POLII_RESOLUTION)
        mass = DALTONS_PER_ATOM * native[0].count_atom_sites()
        contour = contour_level(em_map.values, em_map.spacing**3, mass)
        python = conda_environment("imp-with-maps", "imp=2.24", "scikit-learn")
        arguments = POLII / "crosslinks.csv", str(contour), str(frames)
        run_peer([python, "-P", HERE / "peer_imp_polii.py", *arguments], folder)
    return float((folder / "seconds").read_text())


def beside_imp(scratch: Path, frames: int, keep: Path | None) -> None:
    """IMP runs some of the tutorial's frames, and its time for all of them is extrapolated."""
    native, table = load_structure(POLII / "native.pdb.gz"), POLII / "crosslinks.csv"
    folder = (keep or scratch).absolute() / f"imp-{frames}"
    seconds, ca = run_imp(folder, native, frames), alpha_carbons(native)
    whole = seconds * TUTORIAL_FRAMES / frames
    error = stalk_error(folder / "output/pdbs/model.0.pdb", ca)
    print("| Run | Stalk's RMSD, Å | CPU s | Share of IMP's whole run |\n|---|---|---|---|")
    print(f"| IMP, {frames:,} of {TUTORIAL_FRAMES:,} frames | {error:.1f} | {seconds:.0f} | |")
    print(f"| IMP, extrapolated to all | | {whole:.0f} | 1 |", flush=True)

    core = "".join(chain.name for chain in native[0] if chain.name not in STALK)
    moved_at_random(only(native, core), 0).write_pdb(str(scratch / "core.pdb"))
    inputs = {
        "the core and the stalk": [scratch / "core.pdb", *POLII.glob(f"subunits/[{STALK}].*")],
        "all 12 subunits": list(POLII.glob("subunits/*")),
    }
    evidence = "--crosslinks", table, "--sequences", POLII / "sequences.fasta"
    evidence += "--em-map", POLII / "map.mrc.gz", "--resolution", str(POLII_RESOLUTION)
    for number, (name, files) in enumerate(inputs.items()):
        output = scratch / f"foldlink_{number}"
        cpu = measure_command("assemble", *sorted(files), *evidence, "-o", output).cpu
        error = stalk_error(output / "model_1.cif", ca)
        print(f"| Foldlink, {name} | {error:.1f} | {cpu:.0f} | {cpu / whole:.3f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", nargs="+", choices=(names := ["PowerFit", "IMP"]), default=names)
    parser.add_argument("--complexes", type=int, default=19, help="for PowerFit; of 19")
    parser.add_argument("--resolution", type=float, default=10.0, help="of their maps, Å")
    parser.add_argument("--step", type=float, default=20.0, help="degrees between rotations")
    parser.add_argument("--frames", type=int, default=600, help="IMP's")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep IMP's run, and reuse it")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if "PowerFit" in given.peers:
            beside_powerfit(Path(scratch), given.complexes, given.resolution, given.step)
        if "IMP" in given.peers:
            beside_imp(Path(scratch), given.frames, given.keep)


if __name__ == "__main__":
    main()
