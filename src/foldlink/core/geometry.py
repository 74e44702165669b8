"""Distributions over the distance and orientation of every pair of residues (Yang et al. 2020)."""

from dataclasses import dataclass

import numpy as np

from foldlink.core.arrays import Floats

# Bin 0 of every array means "no contact": Cβ atoms more than 20 Å apart.
BINS = {"dist": 37, "omega": 25, "theta": 25, "phi": 13}
NO_CONTACT = 0
REACH = 20.0  # Å
DISTANCE_STEP = 0.5  # Å
ANGLE_STEP = np.deg2rad(15.0)
# The centres of bins 1 and up, in Å and radians.
DISTANCE_CENTRES = 2.25 + DISTANCE_STEP * np.arange(36)
DIHEDRAL_CENTRES = -np.pi + ANGLE_STEP * (np.arange(24) + 0.5)
ANGLE_CENTRES = ANGLE_STEP * (np.arange(12) + 0.5)

CONTACT_BINS = slice(1, 13)  # 2 to 8 Å
MEDIUM_RANGE = 12  # The least sequence separation of a medium-range contact.


@dataclass(frozen=True, kw_only=True)
class Geometry:
    """What the network predicts: for each pair of residues (i, j), probabilities that sum to 1.

    Attributes:
        dist: (n_residues, n_residues, 37) over the Cβi-Cβj distance, 2 to 20 Å.
        omega: (n_residues, n_residues, 25) over the dihedral Cαi-Cβi-Cβj-Cαj.
        theta: (n_residues, n_residues, 25) over the dihedral Ni-Cαi-Cβi-Cβj.
        phi: (n_residues, n_residues, 13) over the angle Cαi-Cβi-Cβj.
    """

    dist: Floats
    omega: Floats
    theta: Floats
    phi: Floats

    def __len__(self) -> int:
        return len(self.dist)

    def contact_probability(self) -> float:
        """Average the L likeliest medium- and long-range contacts, the paper's sign of quality."""
        contacts = self.dist[..., CONTACT_BINS].sum(axis=-1)
        candidates = contacts[np.triu_indices(len(self), MEDIUM_RANGE)]
        return float(np.sort(candidates)[-len(self) :].mean()) if candidates.size else 0.0

    def maps(self) -> Floats:
        """Summarize the distances for a picture.

        Returns:
            (n_residues, n_residues): above the diagonal, the probability of a contact within 8 Å;
            below it, the likeliest distance in Å, or REACH where no contact is likelier.
        """
        likeliest = DISTANCE_CENTRES[self.dist[..., 1:].argmax(axis=-1)]
        distances = np.where(self.dist[..., NO_CONTACT] > 0.5, REACH, likeliest)
        contacts: Floats = np.triu(self.dist[..., CONTACT_BINS].sum(axis=-1), 1)
        contacts += np.tril(distances, -1)
        return contacts


def contact_precision(predicted: Floats, true: Floats, share: float = 1.0) -> float:
    """Measure how many of the likeliest medium- and long-range contacts are true.

    Args:
        predicted: (n_residues, n_residues) probabilities of contact.
        true: (n_residues, n_residues) 1 for a contact, 0 for none, and NaN if unknown.
        share: How many contacts to judge, as a multiple of the number of resolved residues.

    Returns:
        The precision, from 0 to 1; NaN if no pair is known.
    """
    pairs = np.triu(~np.isnan(true), MEDIUM_RANGE)
    count = max(1, round(share * (~np.isnan(true)).any(axis=1).sum()))
    likeliest = true[pairs][np.argsort(-predicted[pairs])[:count]]
    return float(likeliest.mean()) if likeliest.size else np.nan
