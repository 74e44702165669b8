"""Rigid-body minimization of an arrangement."""

import numpy as np
from scipy.optimize import minimize

from foldlink.core.arrays import Floats
from foldlink.core.superposition import Pose
from foldlink_assembly.energy import Energy, Weights
from foldlink_assembly.problem import Links

_IDENTITY = np.eye(3)
_SKEW = np.cross(_IDENTITY[:, None], _IDENTITY).transpose(0, 2, 1).reshape(3, 9)


class Objective:
    """The energy as a function of six numbers for each body: a shift, and a turn.

    Turns are scaled by the body's radius, so that every number moves atoms by about 1 Å.
    """

    def __init__(
        self,
        energy: Energy,
        radii: Floats,
        poses: list[Pose],
        links: Links,
        weights: Weights,
        attraction: float,
    ) -> None:
        self._energy, self._radii, self._links, self._weights = energy, radii, links, weights
        self._attraction = attraction
        self._rotations = np.array([pose.rotation for pose in poses])
        self._centres = np.array([pose.translation for pose in poses])

    def __call__(self, flat: Floats) -> tuple[float, Floats]:
        rotations, centres, jacobians = self._move(flat)
        value, gradient = self._energy.evaluate(rotations, centres, self._links, self._weights)
        if self._attraction:
            offsets = centres - centres.mean(axis=0)
            distances = np.sqrt(np.square(offsets).sum(axis=1, keepdims=True) + 1.0)
            pull = self._attraction * offsets / distances
            value += self._attraction * distances.sum()
            gradient[:, 0] += pull - pull.mean(axis=0)
        gradient[:, 1:] = gradient[:, 1:] @ jacobians
        return value, gradient.ravel()

    def minimize(self, iterations: int) -> tuple[list[Pose], float]:
        options = {"maxiter": iterations, "maxfun": 2 * iterations, "ftol": 1e-5}
        start = np.zeros(6 * len(self._radii))
        found = minimize(self, start, jac=True, method="L-BFGS-B", options=options)
        rotations, centres, _ = self._move(found.x)
        return list(map(Pose, rotations, centres)), float(found.fun)

    def _move(self, flat: Floats) -> tuple[Floats, Floats, Floats]:
        """Return rotations, centres, and how each rotation follows its three numbers."""
        steps, scale = flat.reshape(-1, 2, 3), 0.5 / self._radii[:, None, None]
        # Cayley's parameters: the axis times the tangent of half the angle.
        cayley = steps[:, 1:] * scale
        skew = (cayley @ _SKEW).reshape(-1, 3, 3)
        rate = 2 * (_IDENTITY + skew) / (1 + np.square(cayley).sum(axis=2, keepdims=True))
        rotations = (_IDENTITY + rate @ skew) @ self._rotations
        return rotations, self._centres + steps[:, 0], rate * scale
