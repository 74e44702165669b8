"""The built-in engine: minimization over torsions in the kernel, then a last polish in OpenMM."""

import functools

import numpy as np

from foldlink.core.arrays import Floats
from foldlink.core.progress import Progress
from foldlink.molecule import amber
from foldlink.molecule.internal import backbone_torsions, frames_of
from foldlink.molecule.packing import Packing, pack
from foldlink_folding.kernel.chain import N, build_chain
from foldlink_folding.kernel.minimizer import minimize, restraint_energy
from foldlink_folding.kernel.pairs import Terms
from foldlink_folding.kernel.physics import Chain, Physics
from foldlink_folding.protocol import LINK_WEIGHT, SCHEDULES, Decoy, Relaxed, Target, recipe
from foldlink_folding.restraints import CUTOFFS, build_restraints
from foldlink_folding.spheres import centroid_chain, full_chain
from foldlink_folding.starts import Starts

# A residue has about 150 restraints, so physics needs large weights to be felt. They start small,
# so that strands can pass through each other and residues can cross between Ramachandran regions.
COLLAPSE = Physics(
    repulsion=1.0, hydrogen_bond=25.0, ramachandran=5.0, peptide=100.0, link=LINK_WEIGHT
)
_SETTLE = COLLAPSE._replace(repulsion=10.0, hydrogen_bond=50.0, ramachandran=30.0, peptide=800.0)
_FULL_ATOM_REPULSION = (10.0, 50.0, 300.0)  # Side chains are packed again before each.
# Under the released restraints, models come out about 5% too large. A steeper reference state and
# softer orientations undo that.
_SETTLE_EXPONENT = 2.7
_SETTLE_WEIGHTS = (5.0, 2.0, 2.0)
_ITERATIONS = 1000
_ROUGH, _FINE = 0.3, 0.1  # The least gain, per residue and ten iterations, worth going on for.


class BuiltIn:
    name = f"built-in, {amber.ENGINE}"

    def __init__(self, target: Target, progress: Progress) -> None:
        self._target, self._names, self._progress = target, target.names, progress
        self._restraints = build_restraints(target.geometry, target.restraints)
        # Energies under different cut-offs cannot be compared, so every decoy ends under one.
        settling = self._restraints.with_exponent(_SETTLE_EXPONENT).select(CUTOFFS[0])
        self._settling = settling._replace(weights=_SETTLE_WEIGHTS)
        self._trans = centroid_chain(self._names, np.full(len(self._names), np.pi), target.links)
        self._stop = stop = np.zeros(1, np.bool_)
        progress.on_cancel(lambda: stop.fill(True))

    def fold(self, index: int, seed: int) -> Decoy:
        cutoff, schedule = recipe(index)
        torsions = self._starts.draw(np.random.default_rng([seed, index]))
        for separations in SCHEDULES[schedule]:
            terms = self._restraints.select(cutoff, separations)
            torsions, _ = self._minimize(torsions, self._trans, COLLAPSE, terms, _ROUGH)
        torsions, energy = self._minimize(torsions, self._trans, _SETTLE, self._settling, _FINE)
        return Decoy(backbone=_backbone(torsions), energy=energy)

    def relax(self, backbone: Floats, seed: int) -> Relaxed:
        refined, packing, physics_energy = self.refine(backbone, seed)
        final = amber.minimize_chain(
            self._names, packing.atoms(refined), packing.disulfides, self._progress
        )
        frames = frames_of(np.array([residue[:3] for residue in final.residues]))
        energy = restraint_energy(frames.reshape(-1, 12), self._settling) + physics_energy
        return Relaxed(
            residues=final.residues, disulfides=packing.disulfides, energy=energy + final.energy
        )

    def refine(self, backbone: Floats, seed: int) -> tuple[Floats, Packing, float]:
        """Make room for side chains. Return the backbone, them, and all energy but restraints."""
        rng = np.random.default_rng(seed)
        torsions = backbone_torsions(backbone)
        peptides = np.pi * np.rint(torsions[:, 2] / np.pi)  # A cis bond stays cis.
        chain = self._trans._replace(peptides=peptides)
        torsions, _ = self._minimize(torsions, chain, _SETTLE, self._settling, _FINE)
        for repulsion in _FULL_ATOM_REPULSION:
            packing = pack(self._names, _backbone(torsions), rng)
            chain = full_chain(self._names, packing, peptides, self._target.links)
            physics = _SETTLE._replace(repulsion=repulsion)
            torsions, energy = self._minimize(torsions, chain, physics, self._settling, _FINE)
        energy -= restraint_energy(build_chain(torsions), self._settling)
        return _backbone(torsions), packing, energy

    @functools.cached_property
    def _starts(self) -> Starts:
        return Starts(self._target.geometry, self._names, self._target.restraints)

    def _minimize(
        self, start: Floats, chain: Chain, physics: Physics, terms: Terms, tolerance: float
    ) -> tuple[Floats, float]:
        found = minimize(start, chain, physics, terms, _ITERATIONS, tolerance, self._stop)
        self._progress.raise_if_cancelled()
        return found[:2]


def _backbone(torsions: Floats) -> Floats:
    return build_chain(torsions)[:, N : N + 12].reshape(-1, 4, 3)
