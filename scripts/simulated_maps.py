"""EM maps that are simulated from a structure, for benchmarks and tests.

They are unlike what the likelihood expects where they can be: they are made from atoms, their
occupancy is uneven within a chain, and each has a filter and a noise of its own.
"""

import gemmi
import numpy as np
from scipy import fft
from scipy.ndimage import gaussian_filter, map_coordinates
from scipy.spatial.transform import Rotation

from foldlink.core.atom_table import AtomTable
from foldlink.core.em_map import EmMap

_OVERSAMPLING = 2  # Atoms are laid on a grid that is this much finer than the map's.
_OCCUPANCY_SPREAD = 0.2  # The standard deviation of its logarithm,
_OCCUPANCY_BLUR = 10.0  # and the Å over which it is smooth.
_CHAIN_OCCUPANCY = 0.7, 1.0
_FILTER_ORDER = 4, 10  # Of a Butterworth filter that is at half power at the resolution.
_FALLOFF = -1.0, 1.0  # A Gaussian takes away so many factors of e there, or sharpening adds them.
_DIP = 0.0, 0.5  # The share that is lost at the longest wavelengths, as by defocus.
_SIGNAL_TO_NOISE = 0.4, 1.5  # In power, at the resolution. It is 1/3 where half maps have 0.143.
_SLOW_NOISE = 0.05  # Of the density inside the particle; it is smooth over the resolution.


def moved_at_random(structure: gemmi.Structure, seed: int) -> gemmi.Structure:
    """Turn and shift a structure, so that its map shares no frame with any subunit's file."""
    rng, moved = np.random.default_rng(seed), structure.clone()
    turn = gemmi.Mat33(Rotation.random(rng=rng).as_matrix().tolist())
    moved[0].transform_pos_and_adp(gemmi.Transform(turn, gemmi.Vec3(*rng.normal(0, 50, 3))))
    return moved


def simulate_map(structure: gemmi.Structure, resolution: float, seed: int = 0) -> EmMap:
    """Simulate the map of a structure, in its frame, at a resolution in Å."""
    rng, atoms = np.random.default_rng(seed), AtomTable.of(structure[0])
    spacing, margin = round(resolution / 3, 2), max(15.0, resolution) + resolution / 2
    first = np.floor((atoms.positions.min(axis=0) - margin) / spacing)
    shape = tuple(np.ceil((atoms.positions.max(axis=0) + margin) / spacing - first).astype(int))
    voxels = atoms.positions / spacing - first

    uneven = gaussian_filter(rng.normal(size=shape), _OCCUPANCY_BLUR / spacing, mode="wrap")
    masses = np.exp(_OCCUPANCY_SPREAD * map_coordinates(uneven / uneven.std(), voxels.T, order=1))
    sizes = [chain.count_atom_sites() for chain in structure[0]]
    masses *= rng.uniform(*_CHAIN_OCCUPANCY, len(sizes)).repeat(sizes) * ~atoms.is_hydrogen
    fine = np.zeros(_OVERSAMPLING * np.array(shape))
    np.add.at(fine, tuple(np.rint(_OVERSAMPLING * voxels).astype(int).T), masses)
    waves = np.ix_(*(np.rint(n * fft.fftfreq(n)).astype(int) for n in shape))
    signal = fft.fftn(fine)[waves]

    squares = (np.square(k / n) for k, n in zip(waves, shape, strict=True))
    x = resolution / spacing * np.sqrt(sum(squares))  # 1 at the resolution.
    signal *= np.exp(-(x**4))  # Errors of alignment leave little signal past the resolution.
    at_limit = np.mean(np.abs(signal[np.abs(x - 1) < 0.1]) ** 2)
    white = fft.fftn(rng.normal(size=shape), norm="ortho")
    noisy = signal + white * np.sqrt(at_limit / rng.uniform(*_SIGNAL_TO_NOISE))
    noisy /= np.sqrt(1 + x ** (2 * rng.uniform(*_FILTER_ORDER)))
    noisy *= np.exp(-rng.uniform(*_FALLOFF) * x**2)
    noisy *= 1 - rng.uniform(*_DIP) * np.exp(-np.square(x / resolution * 100))
    values = fft.ifftn(noisy).real
    inside = np.median(map_coordinates(values, voxels.T, order=1))
    slow = gaussian_filter(rng.normal(size=shape), resolution / spacing / 3, mode="wrap")
    values = values / inside + _SLOW_NOISE * slow / slow.std()
    return EmMap(
        name="simulated.mrc",
        values=(rng.uniform(0.01, 3) * (values + rng.normal(0, 0.3))).astype(np.float32),
        origin=first * spacing,
        spacing=spacing,
        resolution=resolution,
    )
