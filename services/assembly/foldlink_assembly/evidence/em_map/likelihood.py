"""The term of an EM map.

With Gaussian noise, the log likelihood of a model is its match with the map, less half its overlap
with itself. Both are sums over beads, so each body and each pair of bodies adds its own part. The
overlap is what keeps two bodies from claiming the same density.
"""

import copy
import threading
from collections.abc import Sequence
from concurrent.futures import Executor
from typing import ClassVar, NamedTuple

import numpy as np

from foldlink.core.arrays import Floats, Ints
from foldlink.core.em_map import EM_MAP, EmMap
from foldlink_assembly.evidence.em_map.beads import (
    MASSES,
    POSITION,
    beads_of,
    centred,
    moved,
    placed_beads,
)
from foldlink_assembly.evidence.em_map.hands import HandChoice
from foldlink_assembly.evidence.em_map.kernel.lookups import Table, climb, read_at_points
from foldlink_assembly.evidence.em_map.kernel.poses import Densities, weigh
from foldlink_assembly.evidence.em_map.lattice import Lattice
from foldlink_assembly.evidence.em_map.places import Landscape, find_places, optimize
from foldlink_assembly.evidence.em_map.response import Particle, Response
from foldlink_assembly.model.bodies import RigidBody
from foldlink_assembly.model.poses import Pose, Poses
from foldlink_assembly.model.transforms import IDENTITY, compose, from_parts, invert
from foldlink_assembly.parameters import Parameters

_MOST_VOXELS = 4e6  # Of the map's table.
_ANCHORS = 40  # The places of each of two large bodies, on which whole poses are tried.
_OPTIMIZED = 4  # The best of those tries.


class _Shape(NamedTuple):
    """A body's beads, and the table of their overlap with a mass of 1 Da."""

    beads: Floats
    table: Table


class MapLikelihood:
    """How likely a map is, given the bodies' places in it.

    Attributes:
        particle: The map.
        response: How it renders a model, and its noise.
        landscape: The match of a mass of 1 Da with it.
        hand: Whether the map is mirrored; None until a search has chosen.
    """

    name: ClassVar[str] = EM_MAP
    description: ClassVar[str] = "the likelihood of the EM map, with its noise and scale inferred"

    def __init__(
        self, particle: Particle, response: Response, parameters: Parameters, cores: Executor
    ) -> None:
        self.particle, self.response = particle, response
        self._parameters, self._cores = parameters, cores
        box = particle.lattice
        self._spacing = max(
            response.shortest_wave / parameters.map_noise.oversampling,
            float(np.cbrt(box.lengths.prod() / _MOST_VOXELS)),
        )
        lattice = box.with_spacing(self._spacing)
        matched = response.on(box, response.weights / response.transfer)
        spectrum = lattice.take_over(matched * box.spectrum_of(particle.values), box)
        self.landscape = Landscape(lattice, spectrum, lattice.table_of(spectrum), self.resolution)
        self._weights = response.on(lattice, response.weights)
        self.hand: HandChoice | None = None
        self._offset = 0.0
        self._lock, self._latest = threading.Lock(), threading.local()
        self._shapes: dict[bytes, _Shape] = {}
        self._packed: tuple[dict[bytes, int], Densities] | None = None

    @classmethod
    def before_a_model(
        cls, particle: Particle, parts: Sequence[Floats], parameters: Parameters, cores: Executor
    ) -> "MapLikelihood":
        """Make the term with which a search starts, from the beads of each body."""
        guessed = Response.guessed(particle, parts, parameters.map_noise)
        return cls(particle, guessed, parameters, cores)

    def refitted(self, pose: Pose) -> "MapLikelihood":
        """Return the term whose noise and scale are those that a whole model implies.

        Its log likelihood for that model is the response's, so that two such terms compare.
        """
        beads = np.vstack(placed_beads(pose))
        response = Response.fitted(self.particle, beads, self._parameters.map_noise)
        term = MapLikelihood(self.particle, response, self._parameters, self._cores)
        term.hand = self.hand
        term._offset = response.log_likelihood - term.of_points(beads[POSITION], beads[MASSES])[0]
        return term

    def for_map(self, particle: Particle) -> "MapLikelihood":
        """Return the term for a mirrored or turned copy of the map."""
        return MapLikelihood(particle, self.response, self._parameters, self._cores)

    def with_hand(self, hand: HandChoice) -> "MapLikelihood":
        """Return the same term, once its hand has been chosen."""
        chosen = copy.copy(self)
        chosen.hand = hand
        return chosen

    @property
    def em_map(self) -> EmMap:
        """The map, in the hand that the term has."""
        return self.particle.em_map

    @property
    def resolution(self) -> float:
        """Where the agreement of model and map falls to a half, Å."""
        return self.response.resolution

    def log_likelihood(self, poses: Poses) -> Floats:
        """Return (n_poses,) values, against a map that holds no subunit."""
        return self._weigh(poses)[0] + self._offset

    def gradient(self, poses: Poses) -> Floats:
        """Return (n_poses, n_bodies, 6) the gradient on each body."""
        return self._weigh(poses)[1]

    def occupancies(self, pose: Pose) -> Floats:
        """Return (n_bodies,) how strong each body's density is in the map, against the usual."""
        shares: Floats = self._weigh(pose.alone())[2][0]
        return shares

    def of_points(self, points: Floats, masses: Floats) -> tuple[float, Floats]:
        """Weigh a whole model that need not be rigid, with all its occupancies at 1.

        Args:
            points: (n, 3) the centres of its residues, Å.
            masses: (n,) theirs, Da.

        Returns:
            Its log likelihood, and the (n, 3) gradient of that, per Å.
        """
        lattice, points = self.landscape.lattice, np.ascontiguousarray(points, float)
        own = self._weights * lattice.spectrum_of_beads(np.column_stack([points, masses]))
        match, pull = read_at_points(self.landscape.table, points)
        overlap, push = read_at_points(lattice.table_of(own), points)
        return float(masses @ (match - overlap / 2)) + self._offset, masses[:, None] * (pull - push)

    def places(self, pose: Pose, n_fixed: int, spin: int = 0) -> Floats:
        """Find where some bodies fit, as one, into the density that others leave.

        Args:
            pose: The bodies that stay, and then those that move.
            n_fixed: The number of the former, which may be 0.
            spin: Each number tries other rotations.

        Returns:
            (n, 3, 4) transforms to apply to the moving bodies, best first.
        """
        parts, landscape = placed_beads(pose), self.landscape
        if n_fixed:
            fixed = Pose(pose.bodies[:n_fixed], pose.transforms[:n_fixed])
            beads = np.vstack(parts[:n_fixed])
            beads[MASSES] *= (
                self.occupancies(fixed).clip(0, 1).repeat(list(map(len, parts[:n_fixed])))
            )
            lattice = landscape.lattice
            left = landscape.spectrum - self._weights * lattice.spectrum_of_beads(beads)
            landscape = Landscape(lattice, left, lattice.table_of(left), self.resolution)
        beads, centre = centred(parts[n_fixed:])
        found, _ = find_places(landscape, beads, self._parameters.map_scan, self._cores, spin)
        return compose(found, from_parts(np.eye(3), -centre))

    def place(self, poses: Poses) -> Poses:
        """Move each pose as a whole to where it fits best.

        It is tried where it is, and with either of its two largest bodies on the places that those
        have alone, or in the first pose as a whole.
        """
        bodies, first = poses.bodies, poses[0]
        largest = np.argsort([-len(body.ca) for body in bodies], kind="stable")[:2]
        whole = self.places(first, 0)[:_ANCHORS]
        moves: list[Floats] = [np.broadcast_to(IDENTITY, (len(poses), 1, 3, 4))]
        for k in largest:
            alone = self.places(Pose([bodies[k]], IDENTITY[None]), 0)[:_ANCHORS]
            anchors = np.concatenate([alone, compose(whole, first.transforms[k])])
            moves.append(compose(anchors, invert(poses.transforms[:, k, None])))
        return self._best_of(poses, np.concatenate(moves, axis=1))

    def settled(self, poses: Poses) -> Poses:
        """Move each pose as a whole to the nearest place where it fits best."""
        return self._best_of(poses, np.broadcast_to(IDENTITY, (len(poses), 1, 3, 4)))

    def gains(self, parts: Sequence[Floats]) -> list[float]:
        """Return what each of a model's parts, as placed beads, adds to the log likelihood."""
        lattice = self.landscape.lattice

        def overlaps(beads: Floats) -> Table:
            return lattice.table_of(self._weights * lattice.spectrum_of_beads(beads))

        whole = overlaps(np.vstack(parts))
        return [
            _sum_at(self.landscape.table, own)
            - _sum_at(whole, own)
            + _sum_at(overlaps(own), own) / 2
            for own in parts
        ]

    def _best_of(self, poses: Poses, moves: Floats) -> Poses:
        """Optimize the best few of (n_poses, n, 3, 4) moves of each whole pose, and make one."""
        best = np.empty((len(poses), 3, 4))
        for row, tried in enumerate(moves):
            own = zip(map(self._beads, poses.bodies), poses.transforms[row], strict=True)
            beads, centre = centred([moved(*placed) for placed in own])
            starts = compose(tried, from_parts(np.eye(3), centre))
            matches = climb(self.landscape.table, beads, starts, 0.0, 0)
            starts = starts[np.argsort(-matches, kind="stable")[:_OPTIMIZED]]
            peak = optimize(self.landscape, beads, starts, self._parameters.map_scan).argmax()
            best[row] = compose(starts[peak], from_parts(np.eye(3), -centre))
        return poses.moved_by(best)

    def _weigh(self, poses: Poses) -> tuple[Floats, Floats, Floats]:
        shapes, densities = self._densities(poses.bodies)
        transforms = np.ascontiguousarray(poses.transforms)
        # The minimizer asks for the gradient and then for the value, and one pass gives both.
        key = shapes.tobytes(), transforms.tobytes()
        if getattr(self._latest, "key", None) == key:
            return self._latest.found  # type: ignore[no-any-return]
        # Poses that were made from one parent follow each other, and share what has not moved.
        order = np.argsort(transforms[:, :, 0, 3] @ 0.01 ** np.arange(len(shapes)), kind="stable")
        firmness = self._parameters.map_noise.occupancy_spread**-2
        found = weigh(self.landscape.table, densities, shapes, transforms, order, firmness)
        self._latest.key, self._latest.found = key, found
        return found

    def _beads(self, body: RigidBody) -> Floats:
        return self._shape(body).beads

    def _shape(self, body: RigidBody) -> _Shape:
        if body.digest not in self._shapes:
            beads, reach = beads_of(body), self.response.reach
            low, high = beads[POSITION].min(axis=0) - reach, beads[POSITION].max(axis=0) + reach
            lattice = Lattice.covering(low, high - low, self._spacing)
            own = self.response.on(lattice, self.response.weights) * lattice.spectrum_of_beads(
                beads
            )
            self._shapes[body.digest] = _Shape(beads, lattice.table_of(own))
        return self._shapes[body.digest]

    def _densities(self, bodies: Sequence[RigidBody]) -> tuple[Ints, Densities]:
        """Return each body's place among all that have been seen, and the tables of those."""
        with self._lock:
            if not self._packed or any(body.digest not in self._packed[0] for body in bodies):
                for body in bodies:
                    self._shape(body)
                places = {digest: place for place, digest in enumerate(self._shapes)}
                self._packed = places, self._pack(list(self._shapes.values()))
            places, densities = self._packed
        return np.array([places[body.digest] for body in bodies]), densities

    def _pack(self, shapes: Sequence[_Shape]) -> Densities:
        offsets = np.cumsum([0, *(shape.table.values.size for shape in shapes)])
        return Densities(
            bead_starts=np.cumsum([0, *(len(shape.beads) for shape in shapes)]),
            beads=np.vstack([shape.beads for shape in shapes]),
            extents=np.array([np.linalg.norm(s.beads[POSITION], axis=1).max() for s in shapes]),
            overlaps=np.array([_sum_at(shape.table, shape.beads) for shape in shapes]),
            layout=np.column_stack([offsets[:-1], [shape.table.values.shape for shape in shapes]]),
            origins=np.array([shape.table.origin for shape in shapes]),
            values=np.concatenate([shape.table.values.ravel() for shape in shapes]),
            spacing=self._spacing,
            reach=self.response.reach,
        )


def _sum_at(table: Table, beads: Floats) -> float:
    """Sum a table's values at some beads, each times its mass."""
    return float(beads[MASSES] @ read_at_points(table, beads[POSITION].copy())[0])
