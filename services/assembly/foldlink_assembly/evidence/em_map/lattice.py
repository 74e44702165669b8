"""Periodic grids, and the spectra of masses on them.

A spectrum is a Fourier integral, in the layout of `rfftn`. So it does not depend on the spacing,
and moves from one grid to another of the same box by padding or cropping.
"""

import functools
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from foldlink.core.arrays import Floats
from foldlink_assembly.evidence.em_map.kernel.lookups import Table, spread
from foldlink_assembly.model.transforms import from_parts

Spectrum: TypeAlias = NDArray[np.complexfloating[Any, Any]]


@dataclass(frozen=True, eq=False)
class Lattice:
    """A periodic box of voxels.

    Attributes:
        origin: (3,) where its first voxel lies, Å.
        lengths: (3,) its edges, Å.
        shape: The voxels along each.
    """

    origin: Floats
    lengths: Floats
    shape: tuple[int, int, int]

    @classmethod
    def covering(cls, origin: Floats, lengths: Floats, spacing: float) -> "Lattice":
        """Make a box of cubic voxels, with edges of at least (3,) `lengths` in Å."""
        shape = _quick_shape(lengths / spacing)
        return cls(origin, spacing * np.array(shape), shape)

    def with_spacing(self, spacing: float) -> "Lattice":
        """Return the same box, with voxels of at most some Å."""
        return Lattice(self.origin, self.lengths, _quick_shape(self.lengths / spacing))

    @property
    def spacings(self) -> Floats:
        """(3,) the edges of a voxel, Å."""
        return self.lengths / self.shape

    @property
    def voxel_volume(self) -> float:
        """Å³."""
        return float(self.spacings.prod())

    @functools.cached_property
    def _frequencies(self) -> tuple[Floats, ...]:
        """For each axis, the waves in each voxel, shaped so that they broadcast to a spectrum."""
        nx, ny, nz = self.shape
        return np.ix_(fft.fftfreq(nx), fft.fftfreq(ny), fft.rfftfreq(nz))

    @functools.cached_property
    def wavenumbers(self) -> Floats:
        """For each coefficient of a spectrum, 1 over its wavelength in Å."""
        x, y, z = (
            np.square(waves / spacing).astype(np.float32)
            for waves, spacing in zip(self._frequencies, self.spacings, strict=True)
        )
        wavenumbers: Floats = np.sqrt(x + y + z)
        return wavenumbers

    @functools.cached_property
    def sharpening(self) -> Floats:
        """For each coefficient, the factor that undoes the blur of one trilinear interpolation."""
        x, y, z = (np.sinc(waves).astype(np.float32) ** -2 for waves in self._frequencies)
        factors: Floats = x * y * z
        return factors

    def spread(self, beads: Floats, transforms: Floats) -> Floats:
        """Return (n, nx, ny, nz) Da in each voxel, for (n, 3, 4) places from the first voxel."""
        grids = np.zeros((len(transforms), *self.shape), np.float32)
        spread(beads, np.ascontiguousarray(transforms), self.spacings, grids)
        return grids

    def spectrum_of_beads(self, beads: Floats) -> Spectrum:
        """Transform (n, 4) beads: their positions in Å, and their masses."""
        (masses,) = self.spread(beads, from_parts(np.eye(3), -self.origin)[None])
        spectrum: Spectrum = fft.rfftn(masses) * self.sharpening
        return spectrum

    def spectrum_of(self, values: Floats) -> Spectrum:
        """Transform a map. If it is smaller than the box, the rest is 0."""
        spectrum: Spectrum = fft.rfftn(values.astype(np.float32), self.shape) * self.voxel_volume
        return spectrum

    def values_of(self, spectrum: Spectrum) -> Floats:
        """Return the (nx, ny, nz) map that has a spectrum."""
        values: Floats = fft.irfftn(spectrum.astype(np.complex64), self.shape) / self.voxel_volume
        return values

    def table_of(self, spectrum: Spectrum) -> Table:
        """Return a table that has a spectrum once it is interpolated."""
        return Table(self.values_of(spectrum * self.sharpening), self.origin, self.spacings)

    def take_over(self, spectrum: Spectrum, source: "Lattice") -> Spectrum:
        """Pad or crop the spectrum of another grid of the same box."""
        x, y, z = ((min(sizes) - 1) // 2 for sizes in zip(self.shape, source.shape, strict=True))
        shared = np.ix_(np.arange(-x, x + 1), np.arange(-y, y + 1), np.arange(z + 1))
        taken = np.zeros(self.wavenumbers.shape, np.complex64)
        taken[shared] = spectrum[shared]
        return taken


def _quick_shape(voxels: Floats) -> tuple[int, int, int]:
    """Round (3,) sizes up to those for which a Fourier transform is quick."""
    nx, ny, nz = (fft.next_fast_len(max(int(np.ceil(n - 1e-6)), 4), real=True) for n in voxels)
    return nx, ny, nz
