"""Bodies as the kernel reads them: grids of energy, maps of distance, and surface spots."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import distance_transform_edt, gaussian_filter
from scipy.spatial import KDTree

from foldlink.core.arrays import Floats, Ints
from foldlink.core.progress import Progress
from foldlink.molecule.internal import normalized
from foldlink_assembly.atom_types import CHARGES
from foldlink_assembly.bodies import Body
from foldlink_assembly.kernel.energy import COARSE_SPACING, UNITS_PER_KT, Shapes
from foldlink_assembly.kernel.grids import CURVE_STEP, stamp
from foldlink_assembly.potential import (
    CHARGE_REACH,
    SEARCH_CLASH,
    SEARCH_ELECTROSTATICS,
    SEARCH_SHELLS,
    charge_curve,
    clash_curve,
    shell_curves,
)

_CHARGES = np.unique(CHARGES)
_CHANNELS = 1 + len(_CHARGES)  # Clashes, and then all else as an atom of each charge feels it.
_PADDING = CHARGE_REACH
# Bodies too large for these at 1 Å get coarser grids.
_MOST_VOXELS, _MOST_VOXELS_IN_ALL = 12e6, 50e6
_FELT, _CHARGE_FELT = 5.8, 9.0  # Å from a host within which an atom's energy is worth adding
_SPOT_HEIGHT = (1.2, 3.2)  # Å from the nearest atom
_SPOTS_PER_VOXEL = 0.25
_MOST_SPOTS = 3000
_NEARNESS = (1.5, 3.0, 5.0, 8.0), (0.0, -0.25, -0.25, 0.0)  # Å, and kT
_ROUGH_CLASH = 0.13  # kT / Å²
_SURFACE_BLUR = 4.0  # Å


@dataclass(frozen=True)
class Fields:
    shapes: Shapes
    # For each shape, (n_spots, 3, 4) frames on its surface with z pointing out.
    spots: list[Floats]
    # For each shape, what a residue roughly feels at each voxel of the distance map.
    rough: list[Floats]


def build_fields(bodies: list[Body], hosts: list[bool], progress: Progress) -> Fields:
    """Tabulate distinct bodies. Only those marked as hosts get grids."""
    corners = np.array([body.atoms[:, :3].min(axis=0) - _PADDING for body in bodies])
    sizes = np.array([body.atoms[:, :3].max(axis=0) + _PADDING for body in bodies]) - corners
    volumes = sizes.prod(axis=1) * hosts
    crowding = np.maximum(volumes / _MOST_VOXELS, volumes.sum() / _MOST_VOXELS_IN_ALL)
    spacings = np.cbrt(np.maximum(crowding, 1.0))
    counts = (np.ceil(sizes / spacings[:, None]).astype(int) + 1) * np.array(hosts)[:, None]
    offsets = np.cumsum([0, *(_CHANNELS * counts.prod(axis=1))])
    grids, maps, spots = np.empty(offsets[-1], np.int16), [], []
    for k, body in enumerate(bodies):
        progress.report("preparing the subunits", k / len(bodies))
        maps.append(_distance_map(body.atoms[body.atoms[:, 3] > 0, :3] - corners[k], sizes[k]))
        spots.append(_spots(corners[k], maps[k]))
        if hosts[k]:
            view = grids[offsets[k] : offsets[k + 1]].reshape(_CHANNELS, *counts[k])
            _tabulate(body, corners[k], spacings[k], view)
    atoms = [body.atoms[body.atoms[:, 3] > 0] for body in bodies]
    kinds = np.concatenate([body.kinds[body.atoms[:, 3] > 0] for body in bodies])
    map_offsets = np.cumsum([0, *(distances.size for distances in maps[:-1])])
    shapes = Shapes(
        atom_starts=np.cumsum([0, *map(len, atoms)]),
        atoms=np.column_stack([np.vstack(atoms), np.where(CHARGES[kinds], _CHARGE_FELT, _FELT)]),
        channels=1 + _CHARGES.searchsorted(CHARGES[kinds]),
        extents=np.array([np.linalg.norm(part[:, :3], axis=1).max() for part in atoms]),
        boxes=np.column_stack([corners, spacings]),
        layout=np.column_stack([offsets[:-1], counts, map_offsets, [m.shape for m in maps]]),
        grids=grids,
        distances=np.concatenate([distances.ravel() for distances in maps]),
    )
    return Fields(shapes, spots, list(map(_rough_field, maps)))


def _tabulate(body: Body, corner: Floats, spacing: float, out: Ints) -> None:
    def field(scales: Floats, curve: Floats) -> Floats:
        grid, on = np.zeros(out.shape[1:], np.float32), scales != 0
        curve = UNITS_PER_KT * np.r_[np.trim_zeros(curve, "b"), 0]
        stamp(grid, body.atoms[on, :3] - corner, scales[on], curve, spacing)
        return grid

    steps, presence = np.arange(0, CHARGE_REACH + CURVE_STEP, CURVE_STEP), body.atoms[:, 3]
    clash = field(body.atoms[:, 4], SEARCH_CLASH * clash_curve(steps))
    fit = field(presence, shell_curves(steps) @ SEARCH_SHELLS)
    voltage = field(presence * CHARGES[body.kinds], SEARCH_ELECTROSTATICS * charge_curve(steps))
    for channel, values in enumerate([clash, *(fit + charge * voltage for charge in _CHARGES)]):
        out[channel] = np.rint(values).clip(-32767, 32767)


def _distance_map(points: Floats, size: Floats) -> Floats:
    tree = KDTree(points)
    distances = np.empty(np.ceil(size / COARSE_SPACING).astype(int) + 1, np.float32)
    slab = COARSE_SPACING * np.moveaxis(np.indices((1, *distances.shape[1:]))[:, 0], 0, -1)
    for x in range(len(distances)):
        slab[..., 0] = COARSE_SPACING * x
        distances[x] = tree.query(slab, distance_upper_bound=11.0)[0]
    return distances


def _rough_field(distances: Floats) -> Floats:
    """Reward nearness, and penalize depth, which a start must back out of."""
    depth = distance_transform_edt(distances < 2.5, sampling=COARSE_SPACING)
    rough: Floats = np.interp(distances, *_NEARNESS) + _ROUGH_CLASH * depth**2
    return rough.astype(np.float32)


def _spots(corner: Floats, distances: Floats) -> Floats:
    inside = gaussian_filter((distances < 2.5).astype(np.float32), _SURFACE_BLUR / COARSE_SPACING)
    # Deep clefts and cavities hold no partner.
    shell = (_SPOT_HEIGHT[0] < distances) & (distances < _SPOT_HEIGHT[1]) & (inside < 0.75)
    voxels = np.argwhere(shell)
    count = min(max(int(_SPOTS_PER_VOXEL * len(voxels)), 50), _MOST_SPOTS)
    rng = np.random.default_rng(0)
    at = tuple(rng.permutation(voxels)[:count].T)
    z = -np.stack([slope[at] for slope in np.gradient(inside)], axis=1)
    z = normalized(normalized(z) + rng.normal(0, 0.1, z.shape))
    x = normalized(np.cross(z, rng.normal(size=z.shape)))
    origins = corner + COARSE_SPACING * np.transpose(at) + z * (2.2 - distances[at])[:, None]
    return np.stack([x, np.cross(z, x), z, origins], axis=2)
