"""RNA polymerases II and III, built from their measured links inside their real maps."""

import argparse
import time
from collections.abc import Sequence
from dataclasses import replace

import gemmi
import numpy as np

from foldlink.core.assembly import AssemblySettings
from foldlink.core.structure import alpha_carbons
from foldlink.core.superposition import rmsd, superpose
from foldlink.crosslinks.mapping import TableOptions
from foldlink.formats.em_maps.reader import load_em_map
from foldlink.formats.files import InputFile
from scripts.complex_cases import Case, Job
from scripts.perturbation import perturbed
from scripts.reference_data import DATA, load_structure

_SAME_FOLD_WITHIN = 4.0  # Å. Residues that are further off after superposition count less.


def with_map(job: Job, study: str) -> Job:
    folder = DATA / "measured" / study
    resolution = float((folder / "resolution.txt").read_text().split()[0])
    return replace(job, em_map=load_em_map(folder / "map.mrc.gz", resolution))


def stalk(seed: int) -> Job:
    """Pol II's core of ten subunits, and the two of its stalk."""
    folder = DATA / "faults/polii"
    job = Case(folder).job(
        crosslinks=[InputFile.load(path) for path in sorted(folder.glob("*.csv"))],
        table=TableOptions(sequences=InputFile.load(folder / "1WCM.fasta"), linker="DSS"),
    )
    return with_map(job, "polii_map")


def rough(seed: int) -> Job:
    """All 12 subunits of Pol II, with backbones that are 1 Å off and repacked side chains."""
    case, rng = Case(DATA / "measured/polii_map"), np.random.default_rng(seed)
    inputs = [
        InputFile(path.stem, perturbed(load_structure(path), rng).make_pdb_string().encode())
        for path in sorted(case.folder.glob("subunits/*"))
    ]
    return with_map(case.job(inputs=inputs), "polii_map")


def poliii(seed: int) -> Job:
    """Homology models of Pol III's core and of C37 with C53, and three AlphaFold models."""
    return with_map(Case(DATA / "measured/poliii_map").job(), "poliii_map")


def errors(model: gemmi.Structure, native: gemmi.Structure, groups: Sequence[str]) -> list[str]:
    """Describe how far each group of chains is off, once the whole model is superposed.

    The first figure is the Cα RMSD. The second leaves out the errors within the given structure:
    it is that of the residues which have the reference's fold, from their own best place. The third
    is the distance between the centres.
    """
    ours, theirs = alpha_carbons(model), alpha_carbons(native)
    sites = [site for site in theirs if site in ours]
    found, true = (np.array([ca[site] for site in sites]) for ca in (ours, theirs))
    found, described = _on_common_fold(found, true)[0], []
    for group in groups:
        own = np.array([site.chain in group for site in sites])
        best, same = _on_common_fold(found[own], true[own])
        figures = (
            rmsd(found[own], true[own]),
            rmsd(found[own][same], best[same]),
            np.linalg.norm((found[own] - true[own]).mean(axis=0)),
        )
        described.append(f"{group} {'/'.join(f'{one:.1f}' for one in figures)}")
    return described


def _on_common_fold(found: np.ndarray, true: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Superpose (n, 3) atoms by those that agree. Return them, and (n,) which ones do."""
    weights = np.ones(len(found))
    for _ in range(20):
        moved = superpose(found, true, weights).apply(found)
        weights = (1 + np.square(moved - true).sum(axis=1) / _SAME_FOLD_WITHIN**2) ** -2
    return moved, weights >= np.minimum(0.25, np.median(weights))


def run(name: str, seed: int, with_cost: bool) -> None:
    job, settings, started = STUDIES[name](seed), AssemblySettings(seed=seed), time.process_time()
    found = job.run(settings)
    cpu, best, fit = time.process_time() - started, found.models[0], found.assessment.em_map
    assert fit
    native = load_structure(DATA / f"measured/{NATIVES[name]}/native.pdb.gz")
    groups = ["".join(chain.name for chain in one.structure[0]) for one in job.subunits]
    print(
        f"{name}, seed {seed}: {job.joined(best.structure)} of {len(job.chains)} chains joined;",
        f"probability {best.probability:.2f}; correlation {fit.correlation:.2f}; {cpu:.0f} CPU s",
        f"\n  Å off: {', '.join(errors(best.structure, native, groups))}",
        f"\n  Doubts: {'; '.join(found.assessment.doubts)}",
        flush=True,
    )
    if with_cost:
        started = time.process_time()
        replace(job, em_map=None).run(settings)
        print(f"  {cpu / (time.process_time() - started):.2f} of the time without the map")


STUDIES = {"stalk": stalk, "rough": rough, "poliii": poliii}
NATIVES = {"stalk": "polii_map", "rough": "polii_map", "poliii": "poliii_map"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", help=f"any of {', '.join(STUDIES)}; all if none")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--cost", action="store_true", help="also run each job without its map")
    given = parser.parse_args()
    for name in given.studies or STUDIES:
        for seed in given.seeds:
            run(name, seed, given.cost)


if __name__ == "__main__":
    main()
