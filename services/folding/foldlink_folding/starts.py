"""Torsions to start folding from."""

import functools

import numpy as np

from foldlink.core.arrays import Floats, Ints
from foldlink.core.geometry import ANGLE_STEP, DISTANCE_STEP, Geometry
from foldlink.molecule.conformations import GRID, rama_classes, ramachandran
from foldlink.molecule.internal import bond_angle, dihedral
from foldlink_folding.kernel.chain import CA, CB, N, build_chain
from foldlink_folding.restraints import KINDS

_ANGLES = 2 * np.pi * (np.arange(GRID) / GRID - 0.5)
# The six terms of a pair measure two torsions, so together they count for less than six.
_PREDICTION_WEIGHT = 0.5


class Starts:
    """Draws torsions from the Ramachandran maps and the predictions for adjacent residues.

    How residue i + 1 lies against residue i depends on psi(i) and phi(i + 1) alone. The torsions
    thus form a Markov chain, which can be sampled exactly.
    """

    def __init__(self, geometry: Geometry, names: list[str], kind: str) -> None:
        i, j = np.arange(len(names) - 1), np.arange(1, len(names))
        predicted = [
            *(geometry.dist[i, j], geometry.omega[i, j]),
            *(geometry.theta[i, j], geometry.theta[j, i], geometry.phi[i, j], geometry.phi[j, i]),
        ]
        terms = list(zip(predicted, _adjacent_bins(), strict=True))[KINDS[kind]]
        steps = np.empty((2 * len(names) - 1, GRID, GRID))
        steps[0::2] = np.exp(-ramachandran()[rama_classes(names)])
        steps[1::2] = (
            np.prod([p[:, bins] + 1e-3 for p, bins in terms], axis=0) ** _PREDICTION_WEIGHT
        )
        ahead = np.ones(GRID)  # For each value of a torsion, the weight of all that can follow.
        for step in steps[::-1]:
            step *= ahead / ahead.sum()
            ahead = step.sum(axis=1)
        self._first, self._steps = ahead.cumsum(), steps.cumsum(axis=2)

    def draw(self, rng: np.random.Generator) -> Floats:
        """Return (n_residues, 3) phi, psi and omega."""
        points = [self._first.searchsorted(rng.random() * self._first[-1])]
        for step, chance in zip(self._steps, rng.random(len(self._steps)), strict=True):
            points.append(step[points[-1]].searchsorted(chance * step[points[-1], -1]))
        phi_psi = _ANGLES[points].reshape(-1, 2)
        return np.column_stack([phi_psi, np.full(len(phi_psi), np.pi)])


@functools.cache
def _adjacent_bins() -> list[Ints]:
    """Return, for each of the six terms, its (GRID, GRID) bins by psi(i) and phi(i + 1)."""
    pairs = [np.array([[0, psi, np.pi], [phi, 0, 0]]) for psi in _ANGLES for phi in _ANGLES]
    placed = np.array([build_chain(torsions) for torsions in pairs]).reshape(GRID, GRID, 2, -1)
    (n1, ca1, cb1), (n2, ca2, cb2) = (
        [placed[:, :, k, atom : atom + 3] for atom in (N, CA, CB)] for k in (0, 1)
    )
    dihedrals = (
        dihedral(ca1, cb1, cb2, ca2),
        dihedral(n1, ca1, cb1, cb2),
        dihedral(n2, ca2, cb2, cb1),
    )
    steps = [
        (np.linalg.norm(cb2 - cb1, axis=-1) - 2) / DISTANCE_STEP,
        *((angle + np.pi) % (2 * np.pi) / ANGLE_STEP for angle in dihedrals),
        *(bond_angle(ca1, cb1, cb2) / ANGLE_STEP, bond_angle(ca2, cb2, cb1) / ANGLE_STEP),
    ]
    return [1 + value.astype(int) for value in steps]
