"""Rigid bodies as the kernel reads them: grids of energy, maps of distance, and surface points."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.ndimage import distance_transform_edt, gaussian_filter

from foldlink.core.arrays import Floats, Ints
from foldlink.core.progress import Progress
from foldlink.molecule.internal import normalized
from foldlink_assembly.evidence.interfaces.potential import (
    CHARGE_REACH,
    charge_curve,
    clash_curve,
    shell_curves,
)
from foldlink_assembly.kernel.energy import (
    CLEARANCE_SPACING,
    COARSE_SPACING,
    MOST_CLEARANCE,
    REACH,
    RUN,
    UNITS_PER_KT,
    Shapes,
)
from foldlink_assembly.kernel.grids import CURVE_STEP, lower_to_nearest, stamp
from foldlink_assembly.model.atom_types import CHARGES
from foldlink_assembly.model.bodies import RigidBody
from foldlink_assembly.model.table_cache import TableCache
from foldlink_assembly.parameters import Parameters
from foldlink_assembly.parameters.scoring import Gridding, Potential

_CHARGES = np.unique(CHARGES)
_CHANNELS = 1 + len(_CHARGES)  # Clashes, and then all else as an atom of each charge feels it.
_PADDING = CHARGE_REACH
_FURTHER = MOST_CLEARANCE - _PADDING  # Å by which the map of clearances is wider on each side.
_FARTHEST_MAPPED = 11.0  # Å


@dataclass(frozen=True)
class Grids:
    """The tables of all distinct bodies.

    Attributes:
        shapes: What the compiled minimizer reads.
        corners: (n_shapes, 3) where each shape's first voxel lies, Å.
        surface_frames: For each shape, (n_points, 3, 4) frames on its surface with z pointing out.
        rough_fields: For each shape, (nx, ny, nz) what a residue roughly feels around it, kT, on a
            grid of `COARSE_SPACING`.
    """

    shapes: Shapes
    corners: Floats
    surface_frames: list[Floats]
    rough_fields: list[Floats]


class _Tables(NamedTuple):
    """The tables of one body."""

    energies: Ints  # (n_channels, nx, ny, nz); empty unless the body is a receptor
    distances: Floats  # (nx, ny, nz) to the nearest atom, Å
    clearances: Floats  # The same, coarser and further.
    surface_frames: Floats
    rough_field: Floats


def build_grids(
    bodies: Sequence[RigidBody],
    is_receptor: Sequence[bool],
    parameters: Parameters,
    progress: Progress,
    cache: TableCache,
) -> Grids:
    """Tabulate distinct bodies. Only those marked as receptors get grids of energy."""
    gridding = parameters.grids
    corners, sizes = map(np.array, zip(*map(_box, bodies), strict=True))
    volumes = sizes.prod(axis=1) * is_receptor
    crowding = np.maximum(
        volumes / gridding.most_voxels, volumes.sum() / gridding.most_voxels_in_all
    )
    spacings = np.cbrt(np.maximum(crowding, 1.0))
    counts = _voxel_counts(sizes, spacings[:, None]) * np.array(is_receptor)[:, None]
    offsets = np.cumsum([0, *(_CHANNELS * counts.prod(axis=1))])
    grids, maps, frames, rough_fields = np.empty(offsets[-1], np.int16), [], [], []
    clearances = []
    for k, body in enumerate(bodies):
        progress.report("preparing the subunits", k / len(bodies))
        spacing = float(spacings[k]) if is_receptor[k] else None
        tables = cache.kept(_compute_tables, body, spacing, gridding, parameters.potential)
        grids[offsets[k] : offsets[k + 1]] = tables.energies.ravel()
        maps.append(tables.distances)
        clearances.append(tables.clearances)
        frames.append(tables.surface_frames)
        rough_fields.append(tables.rough_field)
    present = [body.positions[body.presence > 0] for body in bodies]
    charges = np.concatenate([CHARGES[body.types[body.presence > 0]] for body in bodies])
    scales = [np.column_stack([b.presence, b.hardness])[b.presence > 0] for b in bodies]
    reaches = np.where(charges, gridding.charged_reach, gridding.neutral_reach)
    atom_starts = np.cumsum([0, *map(len, present)])
    atoms = np.column_stack([np.vstack(present), np.vstack(scales), reaches])
    runs = [_runs_of(own) for own in np.split(atoms, atom_starts[1:-1])]
    shapes = Shapes(
        atom_starts=atom_starts,
        atoms=np.asfortranarray(np.pad(atoms, [(0, RUN), (0, 0)])),
        run_starts=np.cumsum([0, *map(len, runs)]),
        runs=np.asfortranarray(np.vstack(runs)),
        channels=1 + _CHARGES.searchsorted(charges),
        extents=np.array([np.linalg.norm(own, axis=1).max() for own in present]),
        boxes=np.column_stack([corners, spacings, corners - _FURTHER]),
        layout=np.column_stack([offsets[:-1], counts, _layout(maps), _layout(clearances)]),
        grids=grids,
        distances=np.concatenate([distances.ravel() for distances in maps]),
        clearances=np.concatenate([one.ravel() for one in clearances]),
    )
    return Grids(shapes, corners, frames, rough_fields)


def _layout(maps: Sequence[Floats]) -> Ints:
    """Return (n, 4) where each of some maps begins when they are joined, and its sizes."""
    offsets = np.cumsum([0, *(one.size for one in maps[:-1])])
    return np.column_stack([offsets, [one.shape for one in maps]])


def _runs_of(atoms: Floats) -> Floats:
    """Return one shape's rows of `Shapes.runs`, from its rows of `Shapes.atoms`."""
    runs = np.pad(atoms, [(0, -len(atoms) % RUN), (0, 0)], "edge").reshape(-1, RUN, atoms.shape[1])
    centres = (runs[..., :3].min(axis=1) + runs[..., :3].max(axis=1)) / 2
    reaches = np.linalg.norm(runs[..., :3] - centres[:, None], axis=2) + runs[..., REACH]
    return np.column_stack([centres, reaches.max(axis=1)])


def _box(body: RigidBody) -> tuple[Floats, Floats]:
    """Return the (3,) corner and the (3,) size of the space in which a body is felt, Å."""
    corner = body.positions.min(axis=0) - _PADDING
    return corner, body.positions.max(axis=0) + _PADDING - corner


def _voxel_counts(sizes: Floats, spacing: Floats | float) -> Ints:
    counts: Ints = np.ceil(sizes / spacing).astype(int) + 1
    return counts


def _compute_tables(
    body: RigidBody, spacing: float | None, gridding: Gridding, potential: Potential
) -> _Tables:
    """Tabulate a body. It gets grids of energy only if given their spacing in Å."""
    corner, size = _box(body)
    atoms = body.positions[body.presence > 0] - corner
    distances = _distance_map(atoms, size, _FARTHEST_MAPPED, COARSE_SPACING)
    wide = _distance_map(atoms + _FURTHER, size + 2 * _FURTHER, MOST_CLEARANCE, CLEARANCE_SPACING)
    energies: Ints = np.empty(0, np.int16)
    if spacing:
        energies = np.empty((_CHANNELS, *_voxel_counts(size, spacing)), np.int16)
        _tabulate(body, corner, spacing, potential, energies)
    frames = _surface_frames(corner, distances, gridding)
    return _Tables(
        energies, distances, wide.clip(0, MOST_CLEARANCE), frames, _rough_field(distances, gridding)
    )


def _tabulate(
    body: RigidBody, corner: Floats, spacing: float, potential: Potential, out: Ints
) -> None:
    """Fill (n_channels, nx, ny, nz) with the energies that an atom would have around a body."""

    def field(scales: Floats, curve: Floats) -> Floats:
        grid, counted = np.zeros(out.shape[1:], np.float32), scales != 0
        curve = UNITS_PER_KT * np.r_[np.trim_zeros(curve, "b"), 0]
        stamp(grid, body.positions[counted] - corner, scales[counted], curve, spacing)
        return grid

    steps = np.arange(0, CHARGE_REACH + CURVE_STEP, CURVE_STEP)
    clash = field(body.hardness, potential.clash * clash_curve(steps))
    fit = field(body.presence, shell_curves(steps) @ potential.shells)
    charges = body.presence * CHARGES[body.types]
    voltage = field(charges, potential.electrostatics * charge_curve(steps))
    for channel, values in enumerate([clash, *(fit + charge * voltage for charge in _CHARGES)]):
        out[channel] = np.rint(values).clip(-32767, 32767)


def _distance_map(atoms: Floats, size: Floats, reach: float, spacing: float) -> Floats:
    """Return (nx, ny, nz) Å to the nearest atom in reach, in a box of some (3,) size."""
    squares = np.full(_voxel_counts(size, spacing), np.inf)
    lower_to_nearest(squares, atoms, reach, spacing)
    squares[squares >= reach**2] = np.inf
    distances: Floats = np.sqrt(squares, out=squares).astype(np.float32)
    return distances


def _rough_field(distances: Floats, gridding: Gridding) -> Floats:
    """Reward nearness, and penalize depth, which a start must back out of."""
    depth = distance_transform_edt(distances < gridding.inside_within, sampling=COARSE_SPACING)
    nearness = np.interp(distances, gridding.rough_distances, gridding.rough_energies)
    rough: Floats = nearness + gridding.rough_clash * depth**2
    return rough.astype(np.float32)


def _surface_frames(corner: Floats, distances: Floats, gridding: Gridding) -> Floats:
    """Scatter (n_points, 3, 4) frames over a body's surface, each with z pointing out."""
    solid = (distances < gridding.inside_within).astype(np.float32)
    inside = gaussian_filter(solid, gridding.surface_blur / COARSE_SPACING)
    # Deep clefts and cavities hold no partner.
    in_shell = (distances > gridding.shell_from) & (distances < gridding.shell_to)
    voxels = np.argwhere(in_shell & (inside < gridding.deepest_cleft))
    count = min(
        max(int(gridding.points_per_voxel * len(voxels)), gridding.fewest_points),
        gridding.most_points,
    )
    rng = np.random.default_rng(0)
    at = tuple(rng.permutation(voxels)[:count].T)
    z = -np.stack([slope[at] for slope in np.gradient(inside)], axis=1)
    z = normalized(normalized(z) + rng.normal(0, 0.1, z.shape))
    x = normalized(np.cross(z, rng.normal(size=z.shape)))
    lifts = z * (gridding.surface_height - distances[at])[:, None]
    origins = corner + COARSE_SPACING * np.transpose(at) + lifts
    return np.stack([x, np.cross(z, x), z, origins], axis=2)
