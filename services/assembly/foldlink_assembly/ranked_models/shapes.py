"""How far the proteins of some models differ in their own shapes."""

from collections.abc import Sequence

import numpy as np

from foldlink.core.arrays import Floats
from foldlink.core.superposition import superpose
from foldlink_assembly.evidence.predicted_models import MeasuredModel, sureness


def shape_rmsds(models: Sequence[MeasuredModel], proteins: Sequence[int]) -> Floats:
    """Compare each two models by the protein whose shape differs most between them.

    Copies count by their mean shape, and a residue by how sure its place is.

    Args:
        models: Their bodies are the same subunits, in the same order.
        proteins: For each body, a number that the copies of one protein share.

    Returns:
        (n_models, n_models) Cα RMSDs over the residues that all the models have, Å.
    """
    largest = np.zeros((len(models), len(models)))
    for protein in set(proteins):
        copies = [body for body, own in enumerate(proteins) if own == protein]
        points, weights = common_traces(models, copies)
        if len(weights):
            means = [
                np.mean([superpose(one, own[0], weights).apply(one) for one in own], axis=0)
                for own in points
            ]
            largest = np.maximum(largest, _all_rmsds(np.array(means), weights))
    return largest


def common_traces(models: Sequence[MeasuredModel], copies: Sequence[int]) -> tuple[Floats, Floats]:
    """Gather the residues that some bodies, which are copies of a protein, have in all the models.

    Returns:
        (n_models, n_copies, n_residues, 3) their Cα atoms in Å, and (n_residues,) their weights.
    """
    bodies = [(model, body, model.rows(body)) for model in models for body in copies]
    common = sorted(set(bodies[0][2]).intersection(*(rows for *_, rows in bodies)))
    picked = [(model, body, [rows[key] for key in common]) for model, body, rows in bodies]
    points = np.array([model.trace(body)[rows] for model, body, rows in picked])
    sure = np.mean([sureness(model.bodies[body])[rows] for model, body, rows in picked], axis=0)
    return points.reshape(len(models), len(copies), len(common), 3), np.square(sure)


def _all_rmsds(points: Floats, weights: Floats) -> Floats:
    """Return (n, n) the least RMSDs in Å between (n, n_residues, 3) traces (Kabsch 1976)."""
    shares = weights / weights.sum()
    scaled = (points - (shares @ points)[:, None]) * np.sqrt(shares)[:, None]
    covariances = np.einsum("mra,nrb->mnab", scaled, scaled, optimize=True)
    values = np.linalg.svdvals(covariances)
    values[..., -1] *= np.sign(np.linalg.det(covariances))  # A mirror image is another shape.
    sizes = np.square(scaled).sum(axis=(1, 2))
    rmsds: Floats = np.sqrt((sizes[:, None] + sizes - 2 * values.sum(axis=-1)).clip(0))
    return rmsds
