"""The Rosetta engine: the paper's protocol in PyRosetta, on Foldlink's restraints."""

from collections.abc import Mapping
from typing import Any

import gemmi
import numpy as np

from foldlink.core.arrays import Floats
from foldlink.core.progress import Progress
from foldlink.formats.coordinates import write_pdb
from foldlink.molecule.conformations import C_O, CA_C_O
from foldlink.molecule.internal import PSI, backbone_torsions, extend
from foldlink.molecule.packing import pack
from foldlink.molecule.residues import AMINO_ACID, Atom
from foldlink.molecule.rosetta import run_task
from foldlink_folding.constraints import RELAX_CUTOFF, full_atom_constraints, write_constraints
from foldlink_folding.kernel.pairs import ActiveRestraints
from foldlink_folding.models import to_structure
from foldlink_folding.protocol import (
    REFOLD_CUTOFF,
    SCHEDULES,
    FoldedBackbone,
    RelaxedChain,
    Target,
    cutoff_and_schedule,
)
from foldlink_folding.restraints import build_restraints
from foldlink_folding.starts import peptide_torsions

# Phi and psi in degrees, and how often a start draws each.
_BASINS = np.array([(-140, 153), (-72, 145), (-122, 117), (-82, -14), (-61, -41), (57, 39)])
_BASIN_PROBABILITIES = (0.135, 0.155, 0.073, 0.122, 0.497, 0.018)


class Rosetta:
    """The Engine that calls PyRosetta, in a process for each decoy and each relaxation."""

    def __init__(self, target: Target, progress: Progress) -> None:
        self.name = "PyRosetta"
        self._target, self._progress = target, progress
        self._sequence = gemmi.one_letter_code(target.names)
        self._restraints = build_restraints(target.geometry, target.restraints)
        self._omega = np.degrees(peptide_torsions(target.geometry, target.names))

    def fold(self, index: int, seed: int) -> FoldedBackbone:
        """Minimize a centroid chain from a random start, under its schedule."""
        rng = np.random.default_rng([seed, index])
        cutoff, schedule = cutoff_and_schedule(index)
        stages = {
            f"stage{k}.cst": self._restraints.select(cutoff, separations)
            for k, separations in enumerate(SCHEDULES[schedule])
        }
        phi_psi = rng.choice(_BASINS, len(self._sequence), p=_BASIN_PROBABILITIES)
        start = np.column_stack([phi_psi, self._omega])
        return self._minimize(start, stages, int(rng.integers(2**31)), declash=True)

    def refold(self, torsions: Floats, seed: int, *, perturbed: bool) -> FoldedBackbone:
        """Minimize a centroid chain from (n_residues, 3) phi, psi and omega in radians."""
        cutoffs = (REFOLD_CUTOFF, RELAX_CUTOFF) if perturbed else (RELAX_CUTOFF,)
        stages = {f"stage{k}.cst": self._restraints.select(c) for k, c in enumerate(cutoffs)}
        # Declashing without restraints would unfold the start.
        return self._minimize(np.degrees(torsions), stages, seed, declash=False)

    def _minimize(
        self, degrees: Floats, stages: Mapping[str, ActiveRestraints], seed: int, *, declash: bool
    ) -> FoldedBackbone:
        every = {**stages, "common.cst": self._restraints.select(RELAX_CUTOFF)}
        arguments = {
            "sequence": self._sequence.replace("G", "A"),  # So that every residue has a CB.
            "torsions": degrees.tolist(),
            "stages": list(stages),
            "common": "common.cst",
            "declash": declash,
        }
        files = {
            name: write_constraints(terms, self._target.links) for name, terms in every.items()
        }
        found = self._run("fold", arguments, files, seed)
        return FoldedBackbone(backbone=np.array(found["atoms"]), energy=found["energy"])

    def relax(self, backbone: Floats, seed: int) -> RelaxedChain:
        """Run FastRelax from (n_residues, 3 or more, 3) N, CA and C, in Å."""
        names, (n, ca, c) = self._target.names, np.swapaxes(backbone[:, : Atom.O], 0, 1)
        o = extend(n, ca, c, C_O, CA_C_O, backbone_torsions(backbone)[:, PSI] + np.pi)
        backbone = np.stack([n, ca, c, o], axis=1)
        # Rosetta would look for disulfides before it has packed the side chains.
        packing = pack(names, backbone, np.random.default_rng(seed))
        atoms = [list(AMINO_ACID[name].atoms) for name in names]
        atoms[-1].append("OXT")
        arguments = {
            "model": "model.pdb",
            "constraints": "relax.cst",
            "disulfides": [[i + 1, j + 1] for i, j in packing.disulfides],
            "atoms": atoms,
        }
        files = {
            "model.pdb": write_pdb(to_structure(self._sequence, packing.atoms(backbone))),
            "relax.cst": full_atom_constraints(self._target, self._restraints),
        }
        found = self._run("relax", arguments, files, seed)
        return RelaxedChain(
            residues=[np.array(residue) for residue in found["atoms"]],
            disulfides=packing.disulfides,
            energy=found["energy"],
        )

    def _run(
        self, task: str, arguments: Mapping[str, Any], files: Mapping[str, bytes], seed: int
    ) -> dict[str, Any]:
        found = run_task(task, arguments, files, seed, self._progress)
        self.name = f"PyRosetta {found['version']}"
        return found
