"""Localization: a scaffold of points that keeps each subunit's shape and satisfies the links."""

import numpy as np
from scipy.optimize import minimize
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from foldlink.core.arrays import Floats, Ints
from foldlink.core.superposition import rmsd, superpose

_LINK_SOFTNESS = 3.0  # Å of excess past which a link pulls less and less, as it may be false.


def embed(distances: Floats) -> Floats:
    """Find the (n, 3) points, up to a mirror image, that best fit (n, n) distances in Å.

    The matrix itself is indefinite and has no Cholesky factor. Its double centring is the Gram
    matrix, whose top three eigenvectors give the best fit of rank 3.
    """
    centring = np.eye(len(distances)) - 1 / len(distances)
    values, vectors = np.linalg.eigh(-0.5 * centring @ distances**2 @ centring)
    points: Floats = vectors[:, -3:] * np.sqrt(np.maximum(values[-3:], 0.0))
    return points


def localize(
    points: Floats, owners: Ints, upper: Floats, lower: Floats, rng: np.random.Generator
) -> Floats:
    """Solve for one of the many scaffolds that the bounds allow.

    Args:
        points: (n, 3) each point in the coordinates of its own subunit, Å.
        owners: (n,) the subunit of each point. Distances within one are equalities.
        upper: (n, n) bounds between subunits, Å; infinite where there is no link.
        lower: (n, n) likewise; zero where there is none.
        rng: The source of the random start.

    Returns:
        (n, 3) points in one frame, with every subunit in its true hand.
    """
    same = owners[:, None] == owners
    own = cdist(points, points)
    groups = [owners == owner for owner in np.unique(owners)]

    # The unknown distances come from a random pose, cut down to what the links allow.
    scattered = np.empty_like(points)
    for group in groups:
        shift = rng.normal(size=3) * own.max() / 2
        scattered[group] = Rotation.random(rng=rng).apply(points[group]) + shift
    reach = shortest_path(np.where(same, own + 1e-6, upper), directed=False)
    scaffold = embed(np.where(same, own, np.minimum(cdist(scattered, scattered), reach)))

    # Distances cannot tell a hand. Mirror the scaffold if that suits its subunits better. They
    # often disagree, which no mirror repairs, so each is then laid on it by a proper rotation.
    def with_true_hands(target: Floats) -> tuple[float, Floats]:
        fitted = np.empty_like(points)
        for group in groups:
            fitted[group] = superpose(points[group], target[group]).apply(points[group])
        return rmsd(fitted, target), fitted

    _, scaffold = min(with_true_hands(scaffold), with_true_hands(-scaffold), key=lambda fit: fit[0])

    def stress(flat: Floats) -> tuple[float, Floats]:
        x = flat.reshape(-1, 3)
        d = cdist(x, x)
        strain = np.where(same, d - own, np.minimum(d - lower, 0.0))
        excess = np.maximum(d - upper, 0.0)
        relative = (excess / _LINK_SOFTNESS) ** 2
        value = np.square(strain).sum() + _LINK_SOFTNESS**2 * np.log1p(relative).sum()
        pull = (strain + excess / (1 + relative)) / np.maximum(d, 1e-9)
        return value / 4, (pull.sum(axis=1)[:, None] * x - pull @ x).ravel()

    # A long step can turn a subunit inside out again, so the result is checked.
    options = {"maxiter": 100, "gtol": 1e-2}
    for _ in range(3):
        found = minimize(stress, scaffold.ravel(), jac=True, method="L-BFGS-B", options=options)
        distortion, scaffold = with_true_hands(found.x.reshape(-1, 3))
        if distortion < 1.0:
            break
    return scaffold
