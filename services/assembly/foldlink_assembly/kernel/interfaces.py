"""The energy of the interfaces: each ligand's atoms, looked up in its receptor's grids."""

import math
from typing import NamedTuple

import numpy as np

from foldlink.core.arrays import Floats, Ints, Vector
from foldlink.core.compiled import add, callee, cross, dot, get, inlined, lean, minus, scale
from foldlink_assembly.kernel.energy import (
    CLEARANCE_CORNER,
    CLEARANCE_LAYOUT,
    CLEARANCE_SPACING,
    COARSE_SPACING,
    CURVES,
    DISTANCE_LAYOUT,
    GRID_LAYOUT,
    HARDNESS,
    PRESENCE,
    REACH,
    RUN,
    RUN_REACH,
    SPACING,
    UNITS_PER_KT,
    Scene,
    Shapes,
    column,
    placed,
    push,
    turned,
    turned_back,
)

# Å by which a run and its atoms together may lie from the middles of their voxels.
_OFF_CENTRE = math.sqrt(3) / 2 * (COARSE_SPACING + CLEARANCE_SPACING) + 1e-3
# Atoms are interpolated in blocks, step by step, so that the arithmetic vectorizes.
_BLOCK = 64
# Rows of `Scratch.values`. A vector takes three.
_POINT, _SCALES, _VOXEL, _ENERGY, _SLOPE, _MOMENT, _VALUE_ROWS = 0, 3, 5, 6, 7, 10, 13
# Rows of `Scratch.edges`: a voxel's four edges in two channels, and which channel is the soft one.
_SOFT, _HARD, _CHANNEL = 0, 4, 8

_ToVoxels = tuple[Vector, Vector, Vector, Vector]
_Extent = tuple[int, int, int, int]


class Scratch(NamedTuple):
    """Room for an evaluation to work in.

    Attributes:
        values: Rows of `_BLOCK` numbers. It is flat, so that the compiler sees them not to overlap.
        edges: The same, for the grid's values at both ends of an edge, packed in 32 bits.
            `find_near` keeps the voxels of a block of runs there.
        on_curves: (CURVES × n_bodies, 6) the links' wrenches on each of their curves.
    """

    values: Floats
    edges: Ints
    on_curves: Floats


@callee
def make_scratch(n_bodies: int) -> Scratch:
    """Make room for the evaluations of one thread."""
    values, edges = np.zeros(_VALUE_ROWS * _BLOCK), np.zeros((RUN + 1) * _BLOCK, np.int32)
    return Scratch(values, edges, np.zeros((CURVES * n_bodies, 6)))


@inlined
def _to_voxels(
    pose: Floats, receptor: int, ligand: int, corner: Vector, spacing: float
) -> _ToVoxels:
    """Return the columns of the map from a ligand's coordinates to its receptor's voxels."""
    offset = turned_back(pose, receptor, minus(column(pose, ligand, 3), column(pose, receptor, 3)))
    return (
        scale(turned_back(pose, receptor, column(pose, ligand, 0)), 1 / spacing),
        scale(turned_back(pose, receptor, column(pose, ligand, 1)), 1 / spacing),
        scale(turned_back(pose, receptor, column(pose, ligand, 2)), 1 / spacing),
        scale(minus(offset, corner), 1 / spacing),
    )


@inlined
def _extent(layout: Ints, shape: int, at: int) -> _Extent:
    return layout[shape, at], layout[shape, at + 1], layout[shape, at + 2], layout[shape, at + 3]


@lean
def find_near(
    shapes: Shapes, scene: Scene, pose: Floats, margin: float, near: Ints, ends: Ints, voxels: Ints
) -> None:
    """List for each pair the ligand's atoms that are within `margin` of feeling the receptor.

    The atoms are written to `near`, and `ends`, (n_pairs,), says where each pair's list stops.
    `voxels` is room to work in.
    """
    atoms, runs, count = shapes.atoms, shapes.runs, 0
    for pair in range(len(scene.pairs)):
        receptor, ligand = scene.pairs[pair, 0], scene.pairs[pair, 1]
        shape, other = scene.shapes[receptor], scene.shapes[ligand]
        apart = minus(column(pose, ligand, 3), column(pose, receptor, 3))
        ends[pair] = count
        if dot(apart, apart) >= (shapes.extents[shape] + shapes.extents[other] + 8.0) ** 2:
            continue
        corner, far_corner = get(shapes.boxes, shape), get(shapes.boxes, shape, CLEARANCE_CORNER)
        to_fine = _to_voxels(pose, receptor, ligand, corner, COARSE_SPACING)
        to_far = _to_voxels(pose, receptor, ligand, far_corner, CLEARANCE_SPACING)
        fine = _extent(shapes.layout, shape, DISTANCE_LAYOUT)
        far = _extent(shapes.layout, shape, CLEARANCE_LAYOUT)
        first_run, last_run = shapes.run_starts[other], shapes.run_starts[other + 1]
        first_atom = shapes.atom_starts[other]
        for start in range(first_run, last_run, _BLOCK):
            n_runs, n_close = min(_BLOCK, last_run - start), 0
            for n in range(n_runs):
                voxels[n] = _nearest_voxel(get(runs, np.uint64(start + n)), to_far, far)
            for n in range(n_runs):  # The list of close runs overwrites their voxels.
                clearance = shapes.clearances[np.uint64(far[0] + voxels[n])]
                voxels[np.uint64(n_close)] = start + n - first_run
                n_close += clearance < runs[np.uint64(start + n), RUN_REACH] + margin + _OFF_CENTRE
            for close in range(n_close):
                first = np.uint64(first_atom + RUN * voxels[close])
                for n in range(RUN):
                    point = get(atoms, first + np.uint64(n))
                    voxels[_BLOCK + RUN * close + n] = _nearest_voxel(point, to_fine, fine)
            for close in range(n_close):
                first = np.uint64(first_atom + RUN * voxels[close])
                for n in range(RUN):
                    atom, voxel = first + np.uint64(n), voxels[_BLOCK + RUN * close + n]
                    distance = shapes.distances[np.uint64(fine[0] + np.uint32(voxel))]
                    near[np.uint64(count)] = atom
                    count += distance < atoms[atom, REACH] + margin
        # The last run may have gone on into the next shape.
        while count > ends[pair] and near[count - 1] >= shapes.atom_starts[other + 1]:
            count -= 1
        ends[pair] = count


@inlined
def _nearest_voxel(point: Vector, to_voxels: _ToVoxels, extent: _Extent) -> np.int32:
    """Return a point's voxel in a flat map. Outside it is the first, which is far from all."""
    (u, v, w, shift), (_, nx, ny, nz) = to_voxels, extent
    x, y, z = add(add(add(shift, u, point[0]), v, point[1]), w, point[2])
    inside = (x >= 0) & (x < nx - 1) & (y >= 0) & (y < ny - 1) & (z >= 0) & (z < nz - 1)
    voxel = (np.floor(x + 0.5) * ny + np.floor(y + 0.5)) * nz + np.floor(z + 0.5)
    return np.int32(voxel if inside else 0.0)


@lean
def interface_energy(
    shapes: Shapes,
    scene: Scene,
    pose: Floats,
    clash: float,
    near: Ints,
    ends: Ints,
    wrenches: Floats,
    scratch: Scratch,
) -> float:
    """Interpolate the receptors' grids at their ligands' listed atoms, and return the sum in kT."""
    values, edges = scratch.values, scratch.edges
    energy, first = 0.0, 0
    for pair in range(len(scene.pairs)):
        if ends[pair] == first:
            continue
        receptor, ligand = scene.pairs[pair, 0], scene.pairs[pair, 1]
        shape, share = scene.shapes[receptor], scene.shares[pair] / UNITS_PER_KT
        corner, spacing = get(shapes.boxes, shape), shapes.boxes[shape, SPACING]
        to_voxels = _to_voxels(pose, receptor, ligand, corner, spacing)
        extent = _extent(shapes.layout, shape, GRID_LAYOUT)
        force = torque = (0.0, 0.0, 0.0)
        for start in range(first, ends[pair], _BLOCK):
            count = min(_BLOCK, ends[pair] - start)
            for n in range(count):
                a = np.uint64(near[np.uint64(start + n)])
                _write(values, _POINT, n, get(shapes.atoms, a))
                values[_SCALES * _BLOCK + n] = shapes.atoms[a, PRESENCE]
                values[(_SCALES + 1) * _BLOCK + n] = clash * shapes.atoms[a, HARDNESS]
                edges[_CHANNEL * _BLOCK + n] = shapes.channels[a]
            # Whole vectors are quicker than a few atoms one by one. The surplus is never read.
            padded = min((count + 7) & -8, _BLOCK)
            _find_voxels(values, padded, to_voxels, extent)
            _fetch_edges(shapes.grids, values, edges, count, extent)
            _interpolate(values, edges, padded)
            for n in range(count):
                energy += share * values[_ENERGY * _BLOCK + n]
                force = add(force, _read(values, _SLOPE, n), 1.0)
                torque = add(torque, _read(values, _MOMENT, n), 1.0)
        first = ends[pair]
        force = turned(pose, receptor, scale(force, share / spacing))
        torque = turned(pose, receptor, scale(torque, share))
        push(
            wrenches,
            ligand,
            receptor,
            force,
            add(torque, cross(placed(pose, receptor, corner), force), 1.0),
        )
    return energy


@inlined
def _read(values: Floats, row: int, n: int) -> Vector:
    return values[row * _BLOCK + n], values[(row + 1) * _BLOCK + n], values[(row + 2) * _BLOCK + n]


@inlined
def _write(values: Floats, row: int, n: int, v: Vector) -> None:
    values[row * _BLOCK + n], values[(row + 1) * _BLOCK + n], values[(row + 2) * _BLOCK + n] = v


@inlined
def _find_voxels(values: Floats, count: int, to_voxels: _ToVoxels, extent: _Extent) -> None:
    """Move a block's atoms into the grid. One that lies outside it counts for nothing."""
    (u, v, w, shift), (_, nx, ny, nz) = to_voxels, extent
    for n in range(count):
        x, y, z = _read(values, _POINT, n)
        x, y, z = add(add(add(shift, u, x), v, y), w, z)
        inside = (x >= 0) & (x < nx - 1) & (y >= 0) & (y < ny - 1) & (z >= 0) & (z < nz - 1)
        x, y, z = (x if inside else 0.0), (y if inside else 0.0), (z if inside else 0.0)
        presence, hardness, _ = _read(values, _SCALES, n)
        presence, hardness = (presence if inside else 0.0), (hardness if inside else 0.0)
        voxel = (np.floor(x) * ny + np.floor(y)) * nz + np.floor(z)
        _write(values, _POINT, n, (x, y, z))
        _write(values, _SCALES, n, (presence, hardness, voxel))


@inlined
def _fetch_edges(grids: Ints, values: Floats, edges: Ints, count: int, extent: _Extent) -> None:
    """Copy from the grids the four edges in z of each atom's voxel."""
    offset, nx, ny, nz = extent
    for n in range(count):
        hard = offset + np.int64(values[_VOXEL * _BLOCK + n])
        soft = hard + edges[_CHANNEL * _BLOCK + n] * (nx * ny * nz)
        for edge in range(4):
            step = (edge >> 1) * ny * nz + (edge & 1) * nz
            edges[(_SOFT + edge) * _BLOCK + n] = _both_ends(grids, np.uint64(soft + step))
            edges[(_HARD + edge) * _BLOCK + n] = _both_ends(grids, np.uint64(hard + step))


@inlined
def _both_ends(grids: Ints, at: np.uint64) -> np.int32:
    low, high = np.uint16(grids[at]), np.uint16(grids[at + np.uint64(1)])
    return np.int32(np.uint32(low) | np.uint32(high) << np.uint32(16))


@inlined
def _interpolate(values: Floats, edges: Ints, count: int) -> None:
    """Work out each atom's energy, its slope, and the slope's moment, in the grid's units."""
    for n in range(count):
        x, y, z = _read(values, _POINT, n)
        s, t, r = x - np.floor(x), y - np.floor(y), z - np.floor(z)
        scales = _read(values, _SCALES, n)
        v00, z00 = _along_edge(edges, n, scales, r)
        v01, z01 = _along_edge(edges, _BLOCK + n, scales, r)
        v10, z10 = _along_edge(edges, 2 * _BLOCK + n, scales, r)
        v11, z11 = _along_edge(edges, 3 * _BLOCK + n, scales, r)
        low, high = v00 + t * (v01 - v00), v10 + t * (v11 - v10)
        z_low, z_high = z00 + t * (z01 - z00), z10 + t * (z11 - z10)
        slope = high - low, v01 - v00 + s * (v11 - v10 - v01 + v00), z_low + s * (z_high - z_low)
        values[_ENERGY * _BLOCK + n] = low + s * (high - low)
        _write(values, _SLOPE, n, slope)
        _write(values, _MOMENT, n, cross((x, y, z), slope))


@inlined
def _along_edge(edges: Ints, at: int, scales: Vector, t: float) -> tuple[float, float]:
    """Return the value at `t` along one of a voxel's edges in z, and its slope."""
    soft, hard = edges[_SOFT * _BLOCK + at], edges[_HARD * _BLOCK + at]
    low = scales[0] * np.int32(np.int16(soft)) + scales[1] * np.int32(np.int16(hard))
    high = scales[0] * np.int32(soft >> 16) + scales[1] * np.int32(hard >> 16)
    return low + t * (high - low), high - low
