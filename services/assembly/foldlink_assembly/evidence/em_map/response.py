"""How a map renders a model, and how noisy it is, at each wavelength.

At each wavelength the map is taken to be the model's density times a factor, plus Gaussian noise.
That noise is all that the model does not explain: the noise of the measurement, the model's own
errors, and density that belongs to no subunit. Both follow from the agreement of map and model,
as in the σA likelihood of crystallography (Read, Acta Cryst A42:140, 1986). So no sharpening,
filter or scale of the map matters, and the stated resolution is only a first guess.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import distance_transform_edt, gaussian_filter1d

from foldlink.core.arrays import Bools, Floats
from foldlink.core.contour import contour_level
from foldlink.core.em_map import EmMap
from foldlink.formats.em_maps.extent import find_extent
from foldlink_assembly.evidence.em_map.beads import MASSES, POSITION
from foldlink_assembly.evidence.em_map.lattice import Lattice, Spectrum
from foldlink_assembly.parameters.em_map import MapNoise

_SHORTEST_WAVE = 5.0  # Å. A bead for each residue renders nothing finer.
_FINEST_SHARE = 0.6  # Of the stated resolution; the shortest wavelength that is looked at.
_CORE_FROM = 0.4  # Of the typical density.
_NODES = 128  # At which the response is tabulated.
_TAPER_FROM = 0.7  # The share of the highest wavenumber from which the weight fades out.
_SHELL_BLUR = 0.6  # Shells, over which the agreement is smoothed.


@dataclass(frozen=True, eq=False)
class Particle:
    """A map, with its solvent at 0, in a periodic box.

    Attributes:
        em_map: The map as it is given.
        mass: Of all the subunits, Da.
    """

    em_map: EmMap
    mass: float

    def mirrored(self) -> "Particle":
        """Return the other hand, in the same box."""
        flipped = np.ascontiguousarray(self.em_map.values[:, :, ::-1])
        return Particle(replace(self.em_map, values=flipped), self.mass)

    @functools.cached_property
    def lattice(self) -> Lattice:
        em_map = self.em_map
        lengths = em_map.spacing * np.array(em_map.values.shape)
        return Lattice.covering(np.array(em_map.origin, float), lengths, em_map.spacing)

    @functools.cached_property
    def solvent(self) -> float:
        """The map's median on the faces of its box."""
        values = self.em_map.values
        faces = [values.take([0, -1], axis).ravel() for axis in range(3)]
        return float(np.median(np.concatenate(faces)))

    @functools.cached_property
    def values(self) -> Floats:
        """The map above the solvent, on `lattice`."""
        sizes = zip(self.lattice.shape, self.em_map.values.shape, strict=True)
        return np.pad(self.em_map.values - self.solvent, [(0, box - own) for box, own in sizes])

    @functools.cached_property
    def contour(self) -> float:
        """The level of `values` that encloses the subunits' volume."""
        return contour_level(self.values, self.lattice.voxel_volume, self.mass)

    @functools.cached_property
    def core(self) -> Bools:
        """The voxels that hold density, whether the subunits can fill it or not."""
        occupied, heights = find_extent(self.values, self.em_map.spacing, self.em_map.resolution)
        return occupied & (heights > _CORE_FROM)

    @functools.cached_property
    def shells(self) -> "Shells":
        """All of that density. Every model is judged by these same data."""
        return Shells(self, self.mask_around(self.core))

    def voxels_of(self, beads: Floats) -> Bools:
        """Mark the voxels that hold a bead."""
        marked = np.zeros(self.lattice.shape, bool)
        voxels = np.rint((beads[POSITION] - self.lattice.origin) / self.lattice.spacings)
        marked[*(voxels.astype(int) % self.lattice.shape).T] = True
        return marked

    def mask_around(self, voxels: Bools) -> Floats:
        """Return a soft mask that is wide enough to hold the blur of some voxels."""
        distances = distance_transform_edt(~voxels, self.lattice.spacings)
        fading = (distances / self.em_map.resolution - 0.3) / 0.6
        mask: Floats = np.cos(np.pi / 2 * fading.clip(0, 1)).astype(np.float32) ** 2
        return mask

    def spectrum_of_beads(self, beads: Floats) -> Spectrum:
        """Transform beads on a finer grid, so that none of the map's wavelengths is aliased."""
        fine = self.lattice.with_spacing(min(self.em_map.spacing, self.em_map.resolution / 4.5))
        return self.lattice.take_over(fine.spectrum_of_beads(beads), fine)


class Shells:
    """A map within a mask, in shells of wavenumber.

    Attributes:
        wavenumbers: (n_shells,) the mean of each shell, per Å.
        elements: (n_shells,) the independent numbers that the mask holds in each.
        spectrum: That of the masked map.
        power: (n_shells,) its power for each Å³ of the mask.
    """

    def __init__(self, particle: Particle, mask: Floats) -> None:
        lattice, em_map = particle.lattice, particle.em_map
        shortest = max(_FINEST_SHARE * em_map.resolution, 2 * em_map.spacing, _SHORTEST_WAVE)
        self._volume = float(np.square(mask).sum()) * lattice.voxel_volume
        # A narrower shell would tell no more, since the mask mixes neighbouring coefficients.
        width = max(1 / lattice.lengths.min(), 0.5 * self._volume ** (-1 / 3))
        self._used = (lattice.wavenumbers > 0) & (lattice.wavenumbers < 1 / shortest)
        _, self._shell = np.unique(
            np.rint(lattice.wavenumbers[self._used] / width).clip(1), return_inverse=True
        )
        # Half of a spectrum is stored, so most coefficients stand for two.
        self._counts = np.where(np.nonzero(self._used)[2] == 0, 1.0, 2.0)
        self._totals = np.bincount(self._shell, self._counts)
        self.wavenumbers = self._mean(lattice.wavenumbers[self._used])
        self.elements = self._totals * self._volume / lattice.lengths.prod()
        self.spectrum = lattice.spectrum_of(mask * particle.values)
        self.power = self.product(self.spectrum, self.spectrum)

    def product(self, first: Spectrum, second: Spectrum) -> Floats:
        """Return (n_shells,) the cross power of two spectra, for each Å³ of the mask."""
        a, b = first[self._used].astype(complex), second[self._used]
        return self._mean((a * b.conj()).real) / self._volume

    def agreement(self, model: Spectrum) -> Floats:
        """Return (n_shells,) the Fourier shell correlation with a model, smoothed."""
        scales = np.sqrt(self.power * self.product(model, model)).clip(1e-300)
        smooth: Floats = gaussian_filter1d(self.product(self.spectrum, model) / scales, _SHELL_BLUR)
        return smooth

    def _mean(self, values: Floats) -> Floats:
        return np.bincount(self._shell, self._counts * values) / self._totals


@dataclass(frozen=True, kw_only=True, eq=False)
class Response:
    """What a model should look like in a map, and how much each wavelength counts.

    Attributes:
        wavenumbers: (n,) per Å, from 0 to past the last one that counts.
        transfer: (n,) the map's units for a density of 1 Da/Å³.
        weights: (n,) the square of that, over the power of the noise.
        resolution: Where the agreement falls to a half, Å.
        reach: The distance from which two masses do not overlap under those weights, Å.
        elements: The independent numbers that the map holds up to that resolution.
        log_likelihood: Of the map given the model that it was fitted to, against no model.
    """

    wavenumbers: Floats
    transfer: Floats
    weights: Floats
    resolution: float
    reach: float
    elements: float
    log_likelihood: float

    @classmethod
    def guessed(cls, particle: Particle, parts: Sequence[Floats], rules: MapNoise) -> "Response":
        """Expect the response before there is a model, from the beads of each of its parts."""
        shells = particle.shells
        spectra = map(particle.lattice.spectrum_of_beads, parts)
        apart = np.sum([shells.product(spectrum, spectrum) for spectrum in spectra], axis=0)
        # At long wavelengths the parts add up to the shape of the whole.
        shape = particle.values >= particle.contour
        density = sum(beads[MASSES].sum() for beads in parts) / particle.lattice.voxel_volume
        whole = particle.lattice.spectrum_of(shape * density / shape.sum())
        falloff = rules.first_agreement_at_limit / rules.first_agreement
        expected = rules.first_agreement * falloff ** np.square(
            shells.wavenumbers * particle.em_map.resolution
        )
        return cls._of(shells, np.maximum(apart, shells.product(whole, whole)), expected, rules)

    @classmethod
    def fitted(cls, particle: Particle, beads: Floats, rules: MapNoise) -> "Response":
        """Measure the response, from the beads of a model that lies in the map."""
        shells, model = particle.shells, particle.spectrum_of_beads(beads)
        return cls._of(shells, shells.product(model, model), shells.agreement(model), rules)

    @classmethod
    def _of(cls, shells: Shells, power: Floats, agreement: Floats, rules: MapNoise) -> "Response":
        """Derive it from the model's (n_shells,) power, and its agreement with the map."""
        known = shells.wavenumbers
        agreement = agreement.clip(0.01, 1.0)
        errors = rules.least_error + np.square(2 * np.pi * known * rules.least_shift) / 3
        noise_to_signal = np.maximum(agreement**-2 - 1, errors)
        limit = _falls_to(rules.resolved_from, known, agreement)
        last = _falls_to(rules.used_from, known, agreement)
        wavenumbers = np.linspace(0, 2 * last, _NODES)

        def between(values: Floats) -> Floats:
            logs: Floats = np.interp(wavenumbers, known, np.log(values.clip(1e-300)))
            return np.exp(logs)

        fading = ((wavenumbers / last - _TAPER_FROM) / (1.1 - _TAPER_FROM)).clip(0, 1)
        weights = between(1 / noise_to_signal / power) * np.cos(np.pi / 2 * fading) ** 2
        reach = rules.reach / last
        transfer = between(agreement * np.sqrt(shells.power / power))
        return cls(
            wavenumbers=wavenumbers,
            transfer=transfer,
            weights=_within_reach(wavenumbers, weights, reach) * (wavenumbers < 1.25 * last),
            resolution=1 / limit,
            reach=reach,
            elements=float(
                np.interp(limit, known, np.cumsum(shells.elements) - shells.elements / 2)
            ),
            log_likelihood=0.5 * float(shells.elements @ np.log1p(1 / noise_to_signal)),
        )

    @property
    def shortest_wave(self) -> float:
        """The shortest wavelength that counts, Å."""
        return float(2 / self.wavenumbers[-1])

    def rendering(self, lattice: Lattice) -> Floats:
        """Return for each coefficient the factor from a model's spectrum to that of its map."""
        fading = (lattice.wavenumbers * self.shortest_wave - 1).clip(0, 0.5)
        factors: Floats = self.on(lattice, self.transfer) * np.cos(np.pi * fading) ** 2
        return factors

    def on(self, lattice: Lattice, values: Floats) -> Floats:
        """Interpolate `transfer`, `weights` or the like at each coefficient of a spectrum."""
        found: Floats = np.interp(lattice.wavenumbers, self.wavenumbers, values, right=0)
        return found.astype(np.float32)


def _falls_to(level: float, wavenumbers: Floats, agreement: Floats) -> float:
    """Return the wavenumber, after the best agreement, at which that first falls to some level."""
    best = int(agreement.argmax())
    below = best + np.flatnonzero(agreement[best:] < level)
    if not len(below):
        return float(wavenumbers[-1])
    pair = [below[0], max(below[0] - 1, best)]
    return float(np.interp(level, agreement[pair], wavenumbers[pair]))


def _within_reach(wavenumbers: Floats, weights: Floats, reach: float) -> Floats:
    """Change weights as little as it takes for the overlap of two masses to end at `reach` Å."""
    radii = np.linspace(0, reach, _NODES)
    waves = np.sinc(2 * np.outer(radii, wavenumbers))  # The mean of a wave over a sphere.
    overlap = waves @ (4 * np.pi * wavenumbers**2 * weights) * wavenumbers[1]
    overlap *= np.cos(np.pi / 2 * (2 * radii / reach - 1).clip(0)) ** 2
    shortened: Floats = ((4 * np.pi * radii**2 * overlap) @ waves * radii[1]).clip(0)
    return shortened
