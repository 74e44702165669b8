"""The exhaustive search for the places where one rigid body fits a map.

For each rotation, one Fourier transform gives the body's match at every shift. The best of those
are then optimized, first in the blurred map of the search and then in the sharp one.
"""

import functools
from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np
from scipy import fft
from scipy.spatial.transform import Rotation

from foldlink.core.arrays import Floats
from foldlink_assembly.evidence.em_map.beads import POSITION, merged
from foldlink_assembly.evidence.em_map.kernel.lookups import Table, climb, highest_peaks
from foldlink_assembly.evidence.em_map.lattice import Lattice, Spectrum
from foldlink_assembly.model.neighbours import distinct_rows
from foldlink_assembly.model.transforms import from_parts, rmsd_coordinates
from foldlink_assembly.parameters.em_map import MapScan

_VOXELS_AT_ONCE = 400_000  # Of several rotations together, so that they stay in the cache.
_SPIRAL_RATIOS = np.sqrt(2), 1.533751168755204  # Alexa, CVPR 2022, "Super-Fibonacci spirals".
_FIRST_STEP = 0.12  # Of the wavelength.


class Landscape(NamedTuple):
    """The match of a mass of 1 Da with a map, or with what other bodies leave of it."""

    lattice: Lattice
    spectrum: Spectrum
    table: Table
    resolution: float  # Å


@functools.lru_cache(maxsize=8)
def even_rotations(angular_step: float) -> Floats:
    """Return (n, 3, 3) rotations that cover all there are, some degrees apart."""
    count = int(4 * np.pi**2 / np.radians(angular_step) ** 3)
    steps = np.arange(count) + 0.5
    inner, outer = np.sqrt(steps / count), np.sqrt(1 - steps / count)
    a, b = (2 * np.pi * steps / ratio for ratio in _SPIRAL_RATIOS)
    quaternions = [inner * np.sin(a), inner * np.cos(a), outer * np.sin(b), outer * np.cos(b)]
    rotations: Floats = Rotation.from_quat(np.transpose(quaternions)).as_matrix()
    return rotations


def find_places(
    landscape: Landscape, beads: Floats, rules: MapScan, cores: Executor, spin: int = 0
) -> tuple[Floats, Floats]:
    """Find where a body matches a landscape best.

    Args:
        landscape: The map.
        beads: (n_beads, 4) the body, about its centre.
        rules: How finely to search.
        cores: Runs the transforms.
        spin: Each number gives another set of rotations.

    Returns:
        (n, 3, 4) distinct places, best first, and their (n,) matches.
    """
    radius = np.sqrt(np.square(beads[POSITION]).sum(axis=1).mean())
    finest = np.cbrt(landscape.lattice.lengths.prod() / rules.most_voxels) * rules.oversampling
    arc = radius * np.radians(rules.angular_step)
    wavelength = max(landscape.resolution, rules.blur_by_arc * arc, finest)
    lattice = landscape.lattice.with_spacing(wavelength / rules.oversampling)
    blur = np.exp((landscape.resolution**2 - wavelength**2) * np.square(lattice.wavenumbers))
    spectrum = lattice.take_over(landscape.spectrum, landscape.lattice) * blur.astype(np.float32)
    coarse = merged(beads, wavelength / 3)

    rotations = even_rotations(rules.angular_step) @ Rotation.random(rng=spin).as_matrix()
    batches = np.array_split(rotations, 1 + len(rotations) * spectrum.size * 2 // _VOXELS_AT_ONCE)
    scan = functools.partial(_best_shifts, lattice, spectrum * lattice.sharpening, coarse, rules)
    heights, places = map(np.concatenate, zip(*cores.map(scan, batches), strict=True))
    places = places[np.argsort(-heights, kind="stable")[: rules.climbed]]

    finer = lattice.with_spacing(wavelength / 3.5)
    blurred = finer.table_of(finer.take_over(spectrum, lattice))
    places, _ = _climbed(blurred, coarse, places, wavelength, rules)
    return _climbed(landscape.table, beads, places, landscape.resolution, rules)


def optimize(landscape: Landscape, beads: Floats, places: Floats, rules: MapScan) -> Floats:
    """Move a body to the nearest peak from each of (n, 3, 4) places, which are changed."""
    return climb(landscape.table, beads, places, _FIRST_STEP * landscape.resolution, rules.steps)


def _best_shifts(
    lattice: Lattice, spectrum: Spectrum, beads: Floats, rules: MapScan, rotations: Floats
) -> tuple[Floats, Floats]:
    """Return the (n,) heights and the (n, 3, 4) places of the best shifts of some rotations."""
    turned = lattice.spread(beads, from_parts(rotations, np.zeros((len(rotations), 3))))
    product = fft.rfftn(turned, axes=(1, 2, 3))
    np.conjugate(product, out=product)
    product *= spectrum
    matches = fft.irfftn(product, lattice.shape, axes=(1, 2, 3), overwrite_x=True)
    heights, voxels = highest_peaks(matches, rules.peaks_per_rotation)
    shifts = lattice.origin + voxels.reshape(-1, 3) * lattice.spacings
    return heights.ravel(), from_parts(rotations.repeat(heights.shape[1], axis=0), shifts)


def _climbed(
    table: Table, beads: Floats, places: Floats, wavelength: float, rules: MapScan
) -> tuple[Floats, Floats]:
    matches = climb(table, beads, places, _FIRST_STEP * wavelength, rules.steps)
    order = np.argsort(-matches, kind="stable")
    kept = order[distinct_rows(rmsd_coordinates(places[order], beads[POSITION]), rules.same_place)]
    return places[kept], matches[kept]
