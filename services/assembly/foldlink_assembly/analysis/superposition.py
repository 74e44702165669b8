"""Laying the poses of an ensemble on the sure part of one of them."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from foldlink.core.arrays import Floats, Ints
from foldlink.core.superposition import superpose
from foldlink_assembly.model.bodies import RigidBody
from foldlink_assembly.model.transforms import apply, compose, invert, relative

SAME_PLACE_WITHIN = 10.0  # Å of Cα RMSD; CAPRI's limit for an acceptable pose.
_LANDMARKS = 20  # Residues of each body that stand for it in a fit.


def lay_on_reference(
    bodies: Sequence[RigidBody],
    copies: Sequence[Sequence[int]],
    poses: Floats,
    reference: Floats,
    sure: Sequence[int],
) -> Floats:
    """Superpose poses on a reference, and give each copy the role that it has there.

    Args:
        bodies: The rigid bodies.
        copies: The groups of bodies that can change places. Each body is in one.
        poses: (n_poses, n_bodies, 3, 4).
        reference: (n_bodies, 3, 4).
        sure: The bodies to superpose on. One that a pose has elsewhere does not count in its fit.

    Returns:
        (n_poses, n_bodies, 3, 4) the poses in the frame of the reference.
    """
    anchor = max(sure, key=lambda body: len(bodies[body].ca))
    if len(sure) == 1 and len(copies) == len(bodies):  # There is nothing to match or to fit.
        return compose(reference[anchor], relative(poses[:, anchor, None], poses))
    stand_ins = list(next(group for group in copies if anchor in group))
    sizes = np.array([len(body.ca) * (k in sure) for k, body in enumerate(bodies)])
    landmarks = np.array([_landmarks(body) for body in bodies])
    target = _placed(reference, landmarks)
    wanted = target.reshape(len(bodies), -1) / np.sqrt(_LANDMARKS)  # Distances in it are RMSDs.

    def match(pose: Floats) -> tuple[Ints, Floats]:
        """Return which body of a pose plays each of the reference, and (n_bodies,) their RMSDs."""
        points = apply(pose, landmarks).reshape(len(bodies), -1) / np.sqrt(_LANDMARKS)
        order, rmsds = np.arange(len(bodies)), np.linalg.norm(points - wanted, axis=1)
        for group in (np.array(group) for group in copies if len(group) > 1):
            distances = cdist(wanted[group], points[group])
            # Copies that lie right are matched first, and the others to what is nearest.
            rows, columns = linear_sum_assignment(1e-4 * distances - closeness(distances))
            order[group], rmsds[group] = group[columns], distances[rows, columns]
        return order, rmsds

    laid = np.empty_like(poses)
    for row, pose in enumerate(poses):
        tried = compose(compose(reference[anchor], invert(pose[stand_ins]))[:, None], pose)
        matches = [match(one) for one in tried]
        # Where the sure part is the anchor alone, the other bodies say which copy that is.
        best = np.argmax([closeness(rmsds) @ (sizes + 1e-3) for _, rmsds in matches])
        order, rmsds = matches[best]
        weights = np.repeat(sizes * closeness(rmsds), _LANDMARKS)
        fit = superpose(_placed(tried[best, order], landmarks), target, weights)
        laid[row] = compose(fit.as_matrix()[:3], tried[best, order])
    return laid


def closeness(rmsds: Floats, half_at: float = SAME_PLACE_WITHIN) -> Floats:
    """Turn RMSDs in Å into how far two places count as one: fully at 0, and half at `half_at` Å."""
    shares: Floats = 1 / (1 + (rmsds / half_at) ** 4)
    return shares


def _landmarks(body: RigidBody) -> Floats:
    """Return (n_landmarks, 3) Cα atoms from all along a body, Å."""
    spread: Floats = body.ca[np.linspace(0, len(body.ca) - 1, _LANDMARKS).astype(int)]
    return spread


def _placed(pose: Floats, landmarks: Floats) -> Floats:
    """Return (n_bodies * n_landmarks, 3) where a pose puts (n_bodies, n_landmarks, 3) points."""
    return apply(pose, landmarks).reshape(-1, 3)
