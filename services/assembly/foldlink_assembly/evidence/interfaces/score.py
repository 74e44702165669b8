"""The fitted score of an interface, in kT."""

import numpy as np

from foldlink.core.arrays import Floats
from foldlink_assembly.evidence.interfaces.potential import (
    CHARGE_REACH,
    SHELLS,
    charge_curve,
    clash_curve,
    shell_curves,
)
from foldlink_assembly.kernel.contacts import Cells, neighbourhoods, pair_sums
from foldlink_assembly.kernel.grids import CURVE_STEP
from foldlink_assembly.model.atom_types import ATOM_TYPES, CHARGES
from foldlink_assembly.model.bodies import RigidBody
from foldlink_assembly.parameters import Parameters

INTERFACES_DESCRIPTION = "a fitted score of the interfaces"
# Columns of an interface's features. The contacts run by shell, and then by pair of atom types.
CONTACTS = slice(-2)
CLASH = -2
ELECTROSTATICS = -1
_TYPE_PAIRS = np.triu_indices(len(ATOM_TYPES))
_STEPS = np.arange(0, CHARGE_REACH + 1, CURVE_STEP)
_CURVES = np.column_stack([shell_curves(_STEPS), clash_curve(_STEPS), charge_curve(_STEPS)])


def score_interfaces(features: Floats, parameters: Parameters) -> Floats:
    """Return (n,) scores in kT for (n, n_features) interfaces. Lower is better."""
    potential = parameters.potential
    contacts = features[:, CONTACTS].reshape(len(features), len(SHELLS), -1).sum(axis=2)
    # The fit saw only poses that the search favours, so it cannot judge a collision.
    collision = (contacts @ potential.shells + potential.clash * features[:, CLASH]).clip(0)
    energies: Floats = features @ parameters.fitted.interface_score.by_feature + collision
    return energies


def to_cells(body: RigidBody) -> Cells:
    """List a body's atoms by the cells that they reach, so that neighbours are found quickly."""
    charges = CHARGES[body.types]
    return Cells(
        atoms=np.column_stack([body.positions, body.presence, body.hardness, charges]),
        types=body.types,
        near=neighbourhoods(body.positions, np.arange(len(charges)), float(SHELLS.max())),
        charged=neighbourhoods(body.positions, np.flatnonzero(charges), CHARGE_REACH),
    )


def interface_features(receptor: Cells, ligand: Cells, transforms: Floats) -> Floats:
    """Measure what the score weighs.

    Args:
        receptor: The body that stays at the origin.
        ligand: The body that is moved.
        transforms: (n, 3, 4) places of the ligand.

    Returns:
        (n, n_features) in the columns `CONTACTS`, `CLASH` and `ELECTROSTATICS`.
    """
    contacts, totals = pair_sums(
        receptor, ligand, np.ascontiguousarray(transforms), _CURVES, len(ATOM_TYPES)
    )
    first, second = _TYPE_PAIRS
    unordered = contacts[:, first, second] + (first != second)[:, None] * contacts[:, second, first]
    return np.hstack([np.swapaxes(unordered, 1, 2).reshape(len(transforms), -1), totals])
