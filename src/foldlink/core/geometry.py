"""Distributions over the distance and orientation of every pair of residues (Yang et al. 2020)."""

from dataclasses import dataclass

import numpy as np

from foldlink.core.arrays import Floats

# Bin 0 of every array means "no contact": Cβ atoms more than 20 Å apart.
BINS = {"dist": 37, "omega": 25, "theta": 25, "phi": 13}
REACH = 20.0
DISTANCE_STEP = 0.5
ANGLE_STEP = np.deg2rad(15.0)
# The centres of bins 1 and up.
DISTANCE_CENTRES = 2.25 + DISTANCE_STEP * np.arange(36)
DIHEDRAL_CENTRES = -np.pi + ANGLE_STEP * (np.arange(24) + 0.5)
ANGLE_CENTRES = ANGLE_STEP * (np.arange(12) + 0.5)

CONTACT_BINS = slice(1, 13)  # 2 to 8 Å
MEDIUM_RANGE = 12  # The least sequence separation of a medium-range contact.


@dataclass(frozen=True, kw_only=True)
class Geometry:
    """Four (n_residues, n_residues, n_bins) arrays of probabilities."""

    dist: Floats  # CBi-CBj
    omega: Floats  # CAi-CBi-CBj-CAj
    theta: Floats  # Ni-CAi-CBi-CBj
    phi: Floats  # CAi-CBi-CBj

    def __len__(self) -> int:
        return len(self.dist)

    def contact_probability(self) -> float:
        """Average the L likeliest medium- and long-range contacts, the paper's sign of quality."""
        contacts = self.dist[..., CONTACT_BINS].sum(axis=-1)
        candidates = contacts[np.triu_indices(len(self), MEDIUM_RANGE)]
        return float(np.sort(candidates)[-len(self) :].mean()) if candidates.size else 0.0

    def maps(self) -> Floats:
        """Return contact probabilities above the diagonal, and likeliest distances below it."""
        likeliest = DISTANCE_CENTRES[self.dist[..., 1:].argmax(axis=-1)]
        distances = np.where(self.dist[..., 0] > 0.5, REACH, likeliest)
        contacts: Floats = np.triu(self.dist[..., CONTACT_BINS].sum(axis=-1), 1)
        contacts += np.tril(distances, -1)
        return contacts


def contact_precision(chances: Floats, touching: Floats, share: float = 1.0) -> float:
    """Judge the `share` × L likeliest medium- and long-range contacts. NaN marks unknown pairs."""
    pairs = np.triu(~np.isnan(touching), MEDIUM_RANGE)
    count = max(1, round(share * (~np.isnan(touching)).any(axis=1).sum()))
    likeliest = touching[pairs][np.argsort(-chances[pairs])[:count]]
    return float(likeliest.mean()) if likeliest.size else np.nan
