"""The fit of a flexible model to an EM map, and its refinement."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from foldlink.core.arrays import Floats, Ints
from foldlink_assembly.evidence.em_map.beads import MASSES, POSITION
from foldlink_assembly.evidence.em_map.kernel.lookups import read_at_points
from foldlink_assembly.evidence.em_map.likelihood import MapLikelihood
from foldlink_assembly.evidence.em_map.places import Landscape
from foldlink_assembly.model.transforms import ROTATION, apply
from foldlink_assembly.motion.linkage import SHIFT, TURN, Shape, carried
from foldlink_assembly.motion.strain import find_ties
from foldlink_assembly.motion.trace import crossing
from foldlink_assembly.parameters import Parameters
from foldlink_assembly.refinement.springs import Acts, Energy, both, springs

_NEIGHBOURS_WITHIN = 9.0  # Å between Cα atoms that may come to overlap in one refinement.
_PROBE = 0.1  # The share of the resolution by which a model is shifted to measure the curvature.
_RIDGE = 1e-4  # Keeps freedoms that do nearly the same from making the metric singular.
_SETTLED = 0.3  # The gradient, in standard deviations, at which a refinement ends.


class Bends(NamedTuple):
    """Soft modes: (n_modes, n_residues, 3) moves in Å, and the (n_modes,) spread of each."""

    modes: Floats
    spreads: Floats


class MapEnergy:
    """Beads that ride on the residues of a trace, in a map.

    Attributes:
        term: The map.
        beads: (n_beads, 4) as in `evidence.em_map.beads`, before any motion.
        owners: (n_beads,) the residue that each moves with.
        curvature: How fast the log likelihood falls when a small body is shifted, per Da and Å².
    """

    def __init__(
        self, term: MapLikelihood, beads: Floats, owners: Ints, parameters: Parameters
    ) -> None:
        self.term, self.beads, self.owners, self._parameters = term, beads, owners, parameters
        self._weights = term.response.on(term.landscape.lattice, term.response.weights)
        step, table = _PROBE * term.resolution, term.landscape.table
        shifts = step * np.vstack([np.zeros(3), np.eye(3), -np.eye(3)])
        sums = [beads[MASSES] @ read_at_points(table, beads[POSITION] + one)[0] for one in shifts]
        self.curvature = (
            max(2 * (sums[0] - np.mean(sums[1:])) / step**2, 1e-6) / beads[MASSES].sum()
        )

    def placed(self, shape: Shape) -> Floats:
        """Return the (n_beads, 4) beads of a shape."""
        points = self.beads[POSITION] + (0 if shape.bend is None else shape.bend[self.owners])
        transforms = shape.transforms[shape.linkage.labels[self.owners]]
        return np.column_stack([carried(transforms, points), self.beads[MASSES]])

    def weigh(self, shape: Shape) -> tuple[float, Floats]:
        """Return the map's log likelihood, and its (n_beads, 3) gradient per Å."""
        return self.term.of_points(self.placed(shape)[POSITION], self.beads[MASSES])

    def strain_of(self, shape: Shape) -> float:
        """Return the cost of a shape's stretched chains and overlaps."""
        return float(self._strain(shape)(shape.ca)[0])

    def left_by(self, beads: Floats) -> Landscape:
        """Return the match of a mass of 1 Da with what some placed beads leave of the map."""
        whole = self.term.landscape
        left = whole.spectrum - self._weights * whole.lattice.spectrum_of_beads(beads)
        return whole._replace(spectrum=left, table=whole.lattice.table_of(left))

    def refined(
        self, start: Shape, parts: Sequence[int], bends: Bends | None = None
    ) -> tuple[Shape, float]:
        """Climb to the nearest best shape.

        Args:
            start: Where to begin.
            parts: The places of those of its parts that move.
            bends: Any modes along which it bends further.

        Returns:
            That shape, and its log likelihood less its strain and the cost of the bends.
        """
        modes, spreads = bends or (np.zeros((0, *start.ca.shape)), np.zeros(0))
        n_beads, strain, parts = len(self.beads), self._strain(start), list(parts)
        rows = np.concatenate([self.owners, np.arange(len(start.linkage.trace))])
        precisions = np.concatenate([np.zeros(6 * len(parts)), spreads**-2.0])

        def shape_at(changes: Floats) -> Shape:
            motion, amplitudes = start.motion.copy(), changes[6 * len(parts) :]
            motion[parts] += changes[: 6 * len(parts)].reshape(-1, 6)
            if not bends:
                return start._replace(motion=motion)
            bend = np.tensordot(amplitudes, modes, 1) + (0 if start.bend is None else start.bend)
            return Shape(start.linkage, motion, bend)

        def points_of(shape: Shape) -> Floats:
            return np.vstack([self.placed(shape)[POSITION], shape.ca])

        # In these coordinates the energy is about round, so a few steps reach its minimum.
        moves = _jacobian(start, parts, modes, points_of(start), rows)[:, :n_beads]
        metric = self.curvature * np.einsum(
            "anx,n,bnx->ab", moves, self.beads[MASSES], moves, optimize=True
        )
        metric += np.diag(_RIDGE * metric.diagonal() + precisions + 1e-9)
        whitening = np.linalg.inv(np.linalg.cholesky(metric)).T

        def energy(round_changes: Floats) -> tuple[float, Floats]:
            changes = whitening @ round_changes
            points = points_of(shape := shape_at(changes))
            fit, pulls = self.term.of_points(points[:n_beads], self.beads[MASSES])
            strained, slopes = strain(points[n_beads:])
            by_changes = np.tensordot(
                _jacobian(shape, parts, modes, points, rows), np.vstack([-pulls, slopes])
            )
            value = float(strained - fit + precisions @ changes**2 / 2)
            return value, (by_changes + precisions * changes) @ whitening

        options = {"maxfun": self._parameters.following.steps, "gtol": _SETTLED}
        found = minimize(
            energy, np.zeros(len(metric)), jac=True, method="L-BFGS-B", options=options
        )
        return shape_at(whitening @ found.x), -float(found.fun)

    def _strain(self, shape: Shape) -> Energy:
        """Return what keeps chains whole and bodies apart, as a function of all Cα atoms."""
        moving, rules = self._parameters.moving, self._parameters.following
        linkage, given = shape.linkage, shape.linkage.trace.ca
        ties, reaches = find_ties(linkage, moving)
        pairs = KDTree(shape.ca).query_pairs(_NEIGHBOURS_WITHIN, output_type="ndarray")
        pairs = pairs[crossing(pairs, linkage.labels) & (np.ptp(pairs, axis=1) > 2 * moving.play)]
        room = np.linalg.norm(given[pairs[:, 0]] - given[pairs[:, 1]], axis=1).clip(
            max=moving.touching
        )
        return both(
            springs(ties, reaches, rules.stretch_cost, Acts.IF_TOO_LONG),
            springs(pairs, room, rules.overlap_cost, Acts.IF_TOO_SHORT),
        )


def _jacobian(
    shape: Shape, parts: Sequence[int], modes: Floats, points: Floats, rows: Ints
) -> Floats:
    """Return (6 n_parts + n_modes, n, 3) how (n, 3) points on some residues follow each freedom."""
    linkage, transforms, found = shape.linkage, shape.transforms, []
    for place in parts:
        holder, motion = transforms[linkage.holders[place]], shape.motion[place]
        arms = points - apply(holder, linkage.pivots[place, None] + motion[SHIFT])
        turns = np.cross((holder[ROTATION] @ _turn_rates(motion[TURN])).T[:, None], arms)
        shifts = np.broadcast_to(holder[ROTATION].T[:, None], turns.shape)
        found.append(np.vstack([turns, shifts]) * linkage.parts[place].members[rows, None])
    rotations = transforms[linkage.labels[rows]][ROTATION]
    return np.vstack([*found, np.einsum("nxy,mny->mnx", rotations, modes[:, rows])])


def _turn_rates(turn: Floats) -> Floats:
    """Return (3, 3) in each column, the turn that follows from a change of a rotation vector."""
    small = 1e-5
    changes = Rotation.from_rotvec(turn + small * np.eye(3)) * Rotation.from_rotvec(turn).inv()
    rates: Floats = changes.as_rotvec().T / small
    return rates
