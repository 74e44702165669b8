"""The fitted score of an interface, in kT. scripts/fit_interface_score.py writes its weights."""

import functools
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from foldlink.core.arrays import Floats
from foldlink_assembly.atom_types import CHARGES, KINDS
from foldlink_assembly.bodies import Body
from foldlink_assembly.kernel.contacts import CELL, Cells, pair_sums
from foldlink_assembly.kernel.grids import CURVE_STEP
from foldlink_assembly.potential import (
    CHARGE_REACH,
    SEARCH_CLASH,
    SEARCH_SHELLS,
    SHELLS,
    charge_curve,
    clash_curve,
    shell_curves,
)

WEIGHTS_FILE = Path(__file__).with_name("score.json")
KIND_PAIRS = np.triu_indices(len(KINDS))
_STEPS = np.arange(0, CHARGE_REACH + 1, CURVE_STEP)
_CURVES = np.column_stack([shell_curves(_STEPS), clash_curve(_STEPS), charge_curve(_STEPS)])


@dataclass(frozen=True, kw_only=True)
class Score:
    shape: Floats  # (n_shells,) for any pair of atoms: the reward for complementary surfaces
    desolvation: Floats  # (n_shells, n_kinds) for each atom of the partner that displaces water
    contact: Floats  # (n_shells, n_kinds, n_kinds) what is particular to a pair of kinds
    clash: Floats  # ()
    electrostatics: Floats  # ()

    def weights(self) -> Floats:
        """Return one weight for each of `features`."""
        burial = self.desolvation[:, :, None] + self.desolvation[:, None]
        table = self.shape[:, None, None] + burial + self.contact
        return np.concatenate([table[:, *KIND_PAIRS].ravel(), [self.clash, self.electrostatics]])

    def __call__(self, features: Floats) -> Floats:
        contacts = features[:, :-2].reshape(len(features), len(SHELLS), -1).sum(axis=2)
        # The fit saw only poses that the search favours, so it cannot judge a collision.
        collision = (contacts @ SEARCH_SHELLS + SEARCH_CLASH * features[:, -2]).clip(0)
        energies: Floats = features @ self.weights() + collision
        return energies


@functools.cache
def fitted_score() -> Score:
    return Score(**{key: np.array(x) for key, x in json.loads(WEIGHTS_FILE.read_text()).items()})


def to_cells(body: Body) -> Cells:
    corner = body.atoms[:, :3].min(axis=0)
    places = ((body.atoms[:, :3] - corner) // CELL).astype(np.int64)
    sizes = places.max(axis=0) + 1
    cell = np.ravel_multi_index(places.T, sizes)
    order = np.argsort(cell, kind="stable")
    starts = cell[order].searchsorted(np.arange(sizes.prod() + 1))
    atoms = np.column_stack([body.atoms, CHARGES[body.kinds]])
    return Cells(atoms[order], body.kinds[order], corner, sizes, starts)


def features(host: Cells, guest: Cells, poses: Floats) -> Floats:
    """For (n, 3, 4) poses of a guest, count contacts by shell and kinds; add clash and charge."""
    reaches = float(SHELLS.max()), CHARGE_REACH
    contacts, totals = pair_sums(
        host, guest, np.ascontiguousarray(poses), _CURVES, reaches, len(KINDS)
    )
    unordered = contacts + np.triu(np.swapaxes(contacts, 2, 3), 1)
    return np.hstack([unordered[..., *KIND_PAIRS].reshape(len(poses), -1), totals])
