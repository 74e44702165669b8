"""The fitted score of an interface, in kT. scripts/fit_interface_score.py writes its weights."""

import functools
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from foldlink.core.arrays import Floats, Ints
from foldlink_assembly.kernel.contacts import CELL, Cells, pair_sums
from foldlink_assembly.kernel.grids import CURVE_STEP
from foldlink_assembly.model.atom_types import ATOM_TYPES, CHARGES
from foldlink_assembly.model.bodies import RigidBody
from foldlink_assembly.scoring.potential import (
    CHARGE_REACH,
    SEARCH_CLASH,
    SEARCH_SHELLS,
    SHELLS,
    charge_curve,
    clash_curve,
    shell_curves,
)

WEIGHTS_FILE = Path(__file__).with_name("score.json")
# Columns of an interface's features. The contacts run by shell, and then by pair of atom types.
CONTACTS, CLASH, ELECTROSTATICS = slice(-2), -2, -1
_TYPE_PAIRS = np.triu_indices(len(ATOM_TYPES))
_STEPS = np.arange(0, CHARGE_REACH + 1, CURVE_STEP)
_CURVES = np.column_stack([shell_curves(_STEPS), clash_curve(_STEPS), charge_curve(_STEPS)])


@dataclass(frozen=True, kw_only=True)
class InterfaceScore:
    """The weights of the score, in kT for each pair of atoms.

    Attributes:
        shape: (n_shells,) for any pair of atoms: the reward for complementary surfaces.
        desolvation: (n_shells, n_types) for each atom of the partner that displaces water.
        contact: (n_shells, n_types, n_types) what is particular to a pair of atom types.
        clash: () for each Å² of overlap.
        electrostatics: () for each product of charges in contact.
    """

    shape: Floats
    desolvation: Floats
    contact: Floats
    clash: Floats
    electrostatics: Floats

    def weights(self) -> Floats:
        """Return (n_features,) one weight for each column of `interface_features`."""
        burial = self.desolvation[:, :, None] + self.desolvation[:, None]
        table = self.shape[:, None, None] + burial + self.contact
        return np.concatenate([table[:, *_TYPE_PAIRS].ravel(), [self.clash, self.electrostatics]])

    def __call__(self, features: Floats) -> Floats:
        """Return (n,) scores in kT for (n, n_features) interfaces. Lower is better."""
        contacts = features[:, CONTACTS].reshape(len(features), len(SHELLS), -1).sum(axis=2)
        # The fit saw only poses that the search favours, so it cannot judge a collision.
        collision = (contacts @ SEARCH_SHELLS + SEARCH_CLASH * features[:, CLASH]).clip(0)
        energies: Floats = features @ self.weights() + collision
        return energies


@functools.cache
def fitted_score() -> InterfaceScore:
    """Return the score that Foldlink ships with."""
    weights = json.loads(WEIGHTS_FILE.read_text())
    return InterfaceScore(**{name: np.array(values) for name, values in weights.items()})


def cell_order(body: RigidBody) -> Ints:
    """Return (n_atoms,) the body's row of each atom of `to_cells`."""
    return np.argsort(_cells_of(body)[0], kind="stable")


def _cells_of(body: RigidBody) -> tuple[Ints, Floats, Ints]:
    """Return (n_atoms,) each atom's cell, the grid's (3,) corner in Å, and its (3,) sizes."""
    corner = body.positions.min(axis=0)
    places = ((body.positions - corner) // CELL).astype(np.int64)
    sizes = places.max(axis=0) + 1
    return np.ravel_multi_index(places.T, sizes), corner, sizes


def to_cells(body: RigidBody) -> Cells:
    """Sort a body's atoms into cells, so that their neighbours are found quickly."""
    (cell, corner, sizes), order = _cells_of(body), cell_order(body)
    starts = cell[order].searchsorted(np.arange(sizes.prod() + 1))
    atoms = np.column_stack([body.positions, body.presence, body.hardness, CHARGES[body.types]])
    return Cells(atoms[order], body.types[order], corner, sizes, starts)


def interface_features(receptor: Cells, ligand: Cells, transforms: Floats) -> Floats:
    """Measure what the score weighs.

    Args:
        receptor: The body that stays at the origin.
        ligand: The body that is moved.
        transforms: (n, 3, 4) places of the ligand.

    Returns:
        (n, n_features) in the columns `CONTACTS`, `CLASH` and `ELECTROSTATICS`.
    """
    reaches = float(SHELLS.max()), CHARGE_REACH
    contacts, totals = pair_sums(
        receptor, ligand, np.ascontiguousarray(transforms), _CURVES, reaches, len(ATOM_TYPES)
    )
    unordered = contacts + np.triu(np.swapaxes(contacts, 2, 3), 1)
    return np.hstack([unordered[..., *_TYPE_PAIRS].reshape(len(transforms), -1), totals])
