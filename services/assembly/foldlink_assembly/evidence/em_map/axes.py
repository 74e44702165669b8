"""Finding the axes about which a map has a given point group."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import affine_transform
from scipy.optimize import minimize
from scipy.spatial.transform import Rotation

from foldlink.core.arrays import Floats
from foldlink_assembly.evidence.em_map.beads import centred, merged
from foldlink_assembly.evidence.em_map.kernel.lookups import climb
from foldlink_assembly.evidence.em_map.likelihood import MapLikelihood
from foldlink_assembly.evidence.em_map.places import even_rotations
from foldlink_assembly.evidence.em_map.response import Particle
from foldlink_assembly.model.transforms import (
    ROTATION,
    TRANSLATION,
    apply,
    compose,
    from_parts,
    invert,
)

_ANGULAR_STEP = 15.0  # Degrees between the frames that are tried.
_OPTIMIZED = 4  # The best of them.
_MOST_BEADS = 1000  # That stand for the density.


def find_axes(term: MapLikelihood, rotations: Floats) -> Floats:
    """Return the (3, 4) frame in which the map is most like its images under (n, 3, 4) rotations.

    The search starts at the centre of the density. It may end elsewhere, as it must if only a part
    of the complex is symmetric.
    """
    particle = term.particle
    lattice, dense = particle.lattice, particle.values > particle.contour
    voxels = lattice.origin + np.argwhere(dense) * lattice.spacings
    cell = np.cbrt(dense.sum() * lattice.voxel_volume / _MOST_BEADS)
    beads, centre = centred([merged(np.column_stack([voxels, particle.values[dense]]), cell)])
    from_beads = from_parts(np.eye(3), centre)
    radius = np.sqrt(np.square(beads[:, :3]).sum(axis=1).mean())

    def mismatch(frames: Floats) -> Floats:
        moves = compose(compose(frames[:, None], rotations[1:]), invert(frames)[:, None])
        images = compose(moves, from_beads).reshape(-1, 3, 4)
        matches = climb(term.landscape.table, beads, images, 0.0, 0).reshape(len(frames), -1)
        total: Floats = -matches.sum(axis=1)
        return total

    def nudged(frame: Floats, step: Floats) -> Floats:
        turn = Rotation.from_rotvec(step[:3] / radius).as_matrix()
        return compose(frame, from_parts(turn, step[3:]))

    def optimized(frame: Floats) -> Floats:
        simplex = np.vstack([np.zeros(6), np.eye(6) * term.resolution / 4])
        options = {"initial_simplex": simplex, "xatol": 0.05, "fatol": np.inf}
        found = minimize(
            lambda step: mismatch(nudged(frame, step)[None])[0],
            np.zeros(6),
            method="Nelder-Mead",
            options=options,
        )
        return nudged(frame, found.x)

    turns = even_rotations(_ANGULAR_STEP)
    frames = from_parts(turns, np.broadcast_to(centre, (len(turns), 3)))
    frames = np.array([optimized(frames[k]) for k in np.argsort(mismatch(frames))[:_OPTIMIZED]])
    best: Floats = frames[mismatch(frames).argmin()]
    return best


def seen_from(frame: Floats, particle: Particle) -> Particle:
    """Resample a map in the coordinates of a (3, 4) frame."""
    em_map, lattice = particle.em_map, particle.lattice
    held = np.argwhere(particle.mask_around(particle.core) > 0) * em_map.spacing + em_map.origin
    held = apply(invert(frame), held)
    origin = held.min(axis=0)
    shape = np.ceil((held.max(axis=0) - origin) / em_map.spacing).astype(int) + 1
    offset = (frame[ROTATION] @ origin + frame[TRANSLATION] - lattice.origin) / em_map.spacing
    values = affine_transform(particle.values, frame[ROTATION], offset, tuple(shape))
    return Particle(replace(em_map, values=values, origin=origin), particle.mass)
