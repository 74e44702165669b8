"""The trRosetta folding protocol: random starts, restraints in stages, and a last relaxation."""

from concurrent.futures import Executor, wait
from dataclasses import dataclass

import numpy as np

from foldlink.core.arrays import Floats
from foldlink.core.geometry import Geometry
from foldlink.core.progress import Progress
from foldlink_folding import kernel
from foldlink_folding.kernel import Weights
from foldlink_folding.restraints import CUTOFFS, Terms, build_restraints

ENGINE = "built-in"

# The sequence separations that each stage restrains; a stage keeps those of the ones before.
_ANY = range(1, 1 << 30)
SCHEDULES = (
    (range(1, 12), range(1, 24), _ANY),
    (range(3, 24), range(3, _ANY.stop)),
    (_ANY,),
)
# Phi and psi in degrees, and how often a start draws each.
_BASINS = np.array([(-140, 153), (-72, 145), (-122, 117), (-82, -14), (-61, -41), (57, 39)])
_BASIN_SHARES = (0.135, 0.155, 0.073, 0.122, 0.497, 0.018)

# The restraint weights are the authors'. Repulsion starts weak so that strands can pass each other.
_FOLD = Weights(distance=5.0, dihedral=4.0, angle=4.0, repulsion=3.0, peptide=100.0)
_RELAX = Weights(distance=5.0, dihedral=4.0, angle=4.0, repulsion=1000.0, peptide=1000.0)
_RELAX_CUTOFF = 0.15
_ITERATIONS = 1000
_TOLERANCE = 1e-4
_REPEATS = 2


@dataclass(frozen=True, kw_only=True)
class Decoy:
    index: int
    cutoff: float
    schedule: int
    atoms: Floats  # (n_residues, 5, 3), as in kernel.ATOM_NAMES
    energy: float


class Folder:
    """Folds one chain. Its methods may run in several threads at once."""

    def __init__(self, geometry: Geometry, letters: str, progress: Progress) -> None:
        self._restraints = build_restraints(geometry)
        self._has_cb = np.array([letter != "G" for letter in letters])
        self._progress = progress
        self._stop = stop = np.zeros(1, np.bool_)
        progress.on_cancel(lambda: stop.fill(True))

    def fold_range(self, indices: range, seed: int, cores: Executor) -> list[Decoy]:
        """Fold decoys side by side, and return them lowest energy first."""
        futures = [cores.submit(self.fold, index, seed) for index in indices]
        try:
            for done, future in enumerate(futures):
                self._progress.report("folding", done / len(futures))
                wait([future])
        finally:
            for future in futures:
                future.cancel()
        return sorted((future.result() for future in futures), key=lambda decoy: decoy.energy)

    def fold(self, index: int, seed: int) -> Decoy:
        # Five and three share no factor, so 15 consecutive indices give every combination.
        cutoff, schedule = CUTOFFS[index % len(CUTOFFS)], index % len(SCHEDULES)
        torsions = random_start(len(self._has_cb), np.random.default_rng([seed, index]))
        for separations in SCHEDULES[schedule]:
            terms = self._restraints.select(cutoff, separations)
            for _ in range(_REPEATS):
                torsions = self._minimize(torsions, terms, _FOLD)
        # Energies under different cut-offs cannot be compared, so all are scored under one.
        common = self._restraints.select(_RELAX_CUTOFF, _ANY)
        energy, _ = kernel.evaluate(torsions, self._has_cb, common, _FOLD)
        atoms = kernel.build_chain(torsions)
        return Decoy(index=index, cutoff=cutoff, schedule=schedule, atoms=atoms, energy=energy)

    def relax(self, torsions: Floats) -> tuple[Floats, float]:
        """Remove overlaps and flatten peptide bonds. Returns the atoms and their energy."""
        terms = self._restraints.select(_RELAX_CUTOFF, _ANY, self._has_cb)
        for _ in range(_REPEATS):
            torsions = self._minimize(torsions, terms, _RELAX)
        energy, _ = kernel.evaluate(torsions, self._has_cb, terms, _RELAX)
        return kernel.build_chain(torsions), energy

    def _minimize(self, torsions: Floats, terms: Terms, weights: Weights) -> Floats:
        torsions = kernel.minimize(
            torsions, self._has_cb, terms, weights, _ITERATIONS, _TOLERANCE, self._stop
        )
        self._progress.raise_if_cancelled()
        return torsions


def random_start(length: int, rng: np.random.Generator) -> Floats:
    """Draw (length, 3) phi, psi and omega."""
    phi_psi = np.deg2rad(rng.choice(_BASINS, length, p=_BASIN_SHARES))
    return np.column_stack([phi_psi, np.full(length, np.pi)])
