"""CPU time and memory of `foldlink assemble`: against IMP on a dimer, and from 2 to 20 subunits.

The larger complexes are simulated. Subunits of data/interfaces are laid against each other at
random, and each gets eight links to its neighbour. Only their cost is of interest.
"""

import argparse
import itertools
import subprocess
import tempfile
from pathlib import Path

import gemmi
import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from benchmarks.common import conda_environment, measure_command
from foldlink.core.structure import amino_acids, ca_trace, from_model, one_letter, with_chain_names
from foldlink.formats.coordinates import write_pdb
from scripts.reference_data import DATA, interface_chains, load_structure

DIMER = DATA / "assembly/bm5_1wq1"


def imp_seconds(scratch: Path) -> float:
    python = conda_environment("imp", "imp=2.24")
    for name in "AB":
        structure = load_structure(DIMER / f"{name}.pdb.gz")
        letters = {site.residue.number: one_letter(r) for site, r in amino_acids(structure)}
        (scratch / f"{name}.pdb").write_bytes(write_pdb(structure))
        (scratch / f"{name}.txt").write_text(
            "".join(letters.get(k + 1, "A") for k in range(max(letters)))
        )
    script = Path(__file__).with_name("imp_run.py")
    command = [python, "-P", script, DIMER / "crosslinks.csv", "A.pdb", "B.pdb"]
    return float(
        subprocess.check_output(command, cwd=scratch, stderr=subprocess.DEVNULL).split()[-1]
    )


def simulate(count: int, folder: Path) -> list[str | Path]:
    rng, placed, files = np.random.default_rng(0), [], []
    rows = ["protein1,residue1,protein2,residue2,max_distance"]
    chains = (chain for _, chain in interface_chains("unbound") if 150 <= len(chain) <= 300)
    for name, chain in zip("ABCDEFGHIJKLMNOPQRST", itertools.islice(chains, count), strict=False):
        model = gemmi.Model(1)
        model.add_chain(chain)
        structure = with_chain_names(from_model(model), name)
        sites, trace = [site for site, _ in amino_acids(structure)], ca_trace(structure)
        trace = Rotation.random(rng=rng).apply(trace - trace.mean(axis=0))
        if placed:
            tree, step = (
                KDTree(np.vstack([p for _, p in placed])),
                Rotation.random(rng=rng).apply([1, 0, 0]),
            )
            trace += placed[-1][1].mean(axis=0)
            while tree.query(trace)[0].min() < 4.5:
                trace += step
            others, theirs = min(placed, key=lambda p: KDTree(p[1]).query(trace)[0].min())
            near = np.argwhere(np.linalg.norm(trace[:, None] - theirs, axis=2) < 26)
            rows += [
                f"{name},{sites[i].residue},{others[j].chain},{others[j].residue},30"
                for i, j in rng.permutation(near)[:8]
            ]
        placed.append((sites, trace))
        files.append(folder / f"{name}.pdb")
        files[-1].write_bytes(write_pdb(structure))
    (folder / "links.csv").write_text("\n".join(rows))
    return [*files, "--crosslinks", folder / "links.csv"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("counts", nargs="*", type=int, default=[2, 5, 10, 20])
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        dimer = [DIMER / "A.pdb.gz", DIMER / "B.pdb.gz", "--crosslinks", DIMER / "crosslinks.csv"]
        for run in ("compiling", "dimer"):
            ours = measure_command("assemble", *dimer, "-o", scratch / run)
        theirs = imp_seconds(scratch)
        print(
            f"{DIMER.name}: {ours.cpu:.0f} CPU s, {ours.cpu / theirs:.2f} × IMP's;",
            end=" ",
        )
        print(f"{ours.memory / 1e9:.2f} GB", flush=True)
        for count in parser.parse_args().counts:
            cost = measure_command(
                "assemble", *simulate(count, scratch), "-o", scratch / str(count)
            )
            print(
                f"{count:2} subunits: {cost.cpu:4.0f} CPU s, {cost.cpu / ours.cpu:.1f} × dimer;",
                end=" ",
            )
            print(f"{cost.wall:.0f} s, {cost.memory / 1e9:.2f} GB", flush=True)


if __name__ == "__main__":
    main()
